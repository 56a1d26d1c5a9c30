"""The agents that the page may choose from. A request picks one by its id, and never spells one."""

import contextlib
import functools
import json
import threading
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from plyground.agents.agent import Agent
from plyground.agents.evaluators.registry import evaluators_for
from plyground.agents.ladder.ladders import load_ladder
from plyground.agents.registry import agents_for, make_agent, strongest
from plyground.envs.board_game import BoardGame
from plyground.envs.game import Game
from plyground.envs.registry import make_game
from plyground.support.errors import PlygroundError, check_text
from plyground.support.spec import format_spec, load_object, option_parameters, parse_spec
from plyground.support.tensor_files import MODEL_FILE
from plyground.train.options import OPTIONS_FILE
from plyground.web.games import files_under

_OUTSIDERS = ("gtp", "python", "human")
# Solving Othello's opening would hold a thread for good.
_ENDLESS = {("othello", "perfect")}
# name -> the options of each form that is offered in place of the plain one
_FORMS = {
    "best": [{}, {"time": 1}],
    "partition": [{"version": version} for version in range(1, 6)],
}
# A newcomer can beat these.
_GENTLE = ("level:n=3", "partition:version=5")
# The options by which a learned agent or evaluator is given its weights.
_WEIGHTS = {"path", "weights"}


class _RunPlayer(NamedTuple):
    """`key` takes the run's folder. Without a `game`, the run's options name it."""

    game: str | None
    agent: str
    key: str
    evaluator: str | None = None


# By trainer.
_RUN_PLAYERS = {
    "othello_nn": _RunPlayer("othello", "alphabeta", "weights", "nn"),
    "othello_imitation": _RunPlayer("othello", "imitation", "path"),
    "tic_tac_toe_td": _RunPlayer("tic_tac_toe", "td", "path"),
    "sb3": _RunPlayer(None, "sb3", "path"),
}


@dataclass(frozen=True)
class AgentChoice:
    """`edition` changes when a run saves new weights."""

    id: str
    label: str
    group: str
    spec: str
    edition: int = 0


def agent_choices(game: Game, runs: Path) -> dict[str, AgentChoice]:
    choices = [*_rungs(game), *_shipped(game), *_evaluators(game), *_runs(game, runs)]
    return {choice.id: choice for choice in choices}


def suggestion(game: Game, choices: dict[str, AgentChoice]) -> str:
    return next(name for name in (*_GENTLE, strongest(game), "random") if name in choices)


def _rungs(game: Game) -> Iterator[AgentChoice]:
    try:
        rungs = load_ladder(game).rungs
    except PlygroundError:
        return
    for number, rung in enumerate(rungs):
        spec = f"level:n={number}"
        yield AgentChoice(spec, f"level {number} ({rung.elo:.0f} Elo)", "The ladder", spec)


def _shipped(game: Game) -> Iterator[AgentChoice]:
    for name, factory in agents_for(game).items():
        if name in _OUTSIDERS or (game.name, name) in _ENDLESS:
            continue
        options = option_parameters(load_object(factory))
        if any(each.default is each.empty for each in options.values()):
            continue
        for form in _FORMS.get(name, [{}]):
            # Elsewhere `best` has no use for more time.
            if "time" in form and not isinstance(game, BoardGame):
                continue
            spec = format_spec(name, form)
            if not _WEIGHTS & set(options) or _ships(spec, game):
                yield AgentChoice(spec, spec, "Agents", spec)


def _evaluators(game: Game) -> Iterator[AgentChoice]:
    for name, factory in evaluators_for(game).items():
        spec = f"alphabeta:eval={name}"
        options = option_parameters(load_object(factory))
        if not _WEIGHTS & set(options) or _ships(spec, game):
            yield AgentChoice(spec, spec, "Evaluators", spec)


@functools.cache
def _ships(spec: str, game: Game) -> bool:
    """Whether a learned agent comes with weights for this game."""
    try:
        make_agent(spec, game)
    except PlygroundError:
        return False
    return True


def _runs(game: Game, runs: Path) -> Iterator[AgentChoice]:
    for model in files_under(runs, MODEL_FILE):
        try:
            stored = json.loads(model.with_name(OPTIONS_FILE).read_bytes())
            player = _RUN_PLAYERS[stored["trainer"]]
            played = player.game or stored["options"]["game"]
            if (
                parse_spec(check_text("game", played)).name != game.name
                or make_game(played) != game
            ):
                continue
            edition = model.stat().st_mtime_ns
        except (OSError, ValueError, KeyError, TypeError, RecursionError):
            continue
        folder = model.parent.absolute()
        name = model.parent.relative_to(runs).as_posix() if model.parent != runs else folder.name
        options = {"eval": player.evaluator} if player.evaluator else {}
        spec = format_spec(player.agent, {**options, player.key: folder})
        yield AgentChoice(f"run:{name}", name, "Your runs", spec, edition)


MOST_IDLE = 8


class AgentPool:
    """An agent is lent to one request at a time and reset for it, so tabs never meet in one."""

    def __init__(self) -> None:
        self._idle: list[tuple[Hashable, Agent]] = []
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def lend(self, spec: str, game: Game, seed: int, edition: int = 0) -> Iterator[Agent]:
        """An agent of another `edition` has stale weights, and is not used again."""
        key = (spec, game, edition)
        agent = self._take(key) or make_agent(spec, game)
        agent.reset(seed)
        yield agent
        with self._lock:
            self._idle = [(key, agent), *self._idle[: MOST_IDLE - 1]]

    def _take(self, key: Hashable) -> Agent | None:
        with self._lock:
            for index, (kept, _) in enumerate(self._idle):
                if kept == key:
                    return self._idle.pop(index)[1]
        return None
