"""Build an opening book for Othello, or deepen one: `python -m train.othello_book`."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, cast

import numpy as np

from plyground.agents.othello.book_tree import BookTree
from plyground.agents.registry import make_agent
from plyground.agents.search.book import Tables, find_book
from plyground.agents.search.result import Analysis
from plyground.agents.search.searcher import Searcher
from plyground.envs.othello.game import Othello
from plyground.envs.state import State
from plyground.support.errors import PlygroundError, check_integer
from plyground.support.spec import format_spec
from plyground.support.tensor_files import MODEL_FILE, model_file
from plyground.support.threads import count_workers, share_out
from plyground.train.options import RunOptions
from plyground.train.trainer import Trainer

# A round adds this share of the book, since choosing its searches takes a pass over all of it.
_GROWTH, _LONGEST_ROUND = 0.025, 1024


@dataclass(frozen=True)
class BookOptions(RunOptions):
    """Build an opening book for Othello from the engine's own searches, or deepen one."""

    searches: int = 12_000
    """How many to make. Each adds a move to the book, and about 30 bytes to its file."""
    nodes: int = 1_000_000
    """The size of each search."""
    wide_plies: int = 4
    """For this many plies, the book prepares for every move alike, and not only for good ones."""
    init: str | None = None
    """Deepen this book: a file, a run, or the word shipped."""
    weights: str | None = None
    """The pattern network to search with: a file or a run. By default the shipped one."""
    workers: int | None = None
    """Threads; one for each core by default. The result does not depend on them."""

    free_on_resume: ClassVar[tuple[str, ...]] = ("workers",)
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "smoke": {"searches": 300, "nodes": 5_000},
        "long": {"searches": 50_000, "nodes": 20_000_000},
    }

    def check(self) -> None:
        super().check()
        check_integer("--searches", self.searches, 1, 1_000_000)
        check_integer("--nodes", self.nodes, 100, 4_000_000_000)
        check_integer("--wide-plies", self.wide_plies, 0, 8)
        count_workers(self.workers)
        self.check_not_overwritten("--init", self.init)
        self.check_not_overwritten("--weights", self.weights)


class BookBuilder(Trainer):
    Options = BookOptions
    options: BookOptions
    state = ("tree",)
    unit = "move"

    def __init__(self, options: BookOptions) -> None:
        super().__init__(options)
        self.game, self.tree, self.steps = Othello(), BookTree(options.wide_plies), options.searches
        search = {"eval": "nn", "nodes": options.nodes, "weights": options.weights}
        spec = format_spec("alphabeta", {key: each for key, each in search.items() if each})
        self._searchers = [cast(Searcher, make_agent(spec, self.game, options.seed))]
        self._sources = model_file(options.weights).read_bytes() if options.weights else b""
        if options.init is not None:
            path = find_book(self.game, None) if options.init == "shipped" else None
            tables = Tables.load(path or model_file(options.init), self.game)
            self._sources += b"".join(each.tobytes() for each in tables)
            try:
                self.tree.load_state_dict(tables._asdict())
                self.tree.tables()
            except (KeyError, PlygroundError):
                raise PlygroundError(f"{options.init} is damaged: it has an illegal move") from None
        self._first_size = sum(len(each.moves) for each in self.tree.positions.values())

    def inputs(self) -> dict[str, str | None]:
        return {"--init or --weights": hashlib.sha256(self._sources).hexdigest()[:16]}

    def stride(self) -> int:
        size = min(1 + int(_GROWTH * (self._first_size + self.step)), _LONGEST_ROUND)
        return min(size, self.steps - self.step)

    def train(self) -> dict[str, float]:
        tree, searchers = self.tree, self._searchers
        boards = tree.most_wanted(self.stride())
        tasks = [(tree.state(board), [*tree.waiting(board)]) for board in boards]
        workers = min(count_workers(self.options.workers), len(tasks))
        searchers += [searchers[0].clone() for _ in range(len(searchers), workers)]

        def search(worker: int, first: int, last: int) -> list[Analysis]:
            return [_best_of(searchers[worker], *task) for task in tasks[first:last]]

        results = (each for part in share_out(search, len(tasks), workers) for each in part)
        for board, found in zip(boards, results, strict=True):
            tree.add(board, found.action, found.value, found.nodes)
        return {}

    def measure(self, closing: bool) -> dict[str, float]:
        tables = self.tree.tables()
        plies = np.bitwise_count(tables.boards).sum(axis=1) - 4
        return {
            "book/positions": len(tables.boards),
            "book/mean_plies": float(plies.mean()),
            "book/most_plies": int(plies.max()),
            "book/value_of_the_start": float(tables.values[0]),
        }

    def publish(self) -> None:
        self.tree.tables().save(self.folder / MODEL_FILE, self.game)

    def suggestions(self) -> list[list[str]]:
        ours = format_spec("best", {"time": 0.01, "book": self.folder})
        return [["match", "othello", ours, "best:time=0.01,book=false", "--opening-plies", "4"]]


def _best_of(searcher: Searcher, state: State, actions: list[int]) -> Analysis:
    return searcher.analyse(state, np.isin(np.arange(state.game.action_count), actions))


main = BookBuilder.main

if __name__ == "__main__":
    main()
