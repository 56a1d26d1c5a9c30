import shutil

import numpy as np
import pytest

import plyground
from plyground.agents.othello.book_tree import BookTree
from plyground.agents.search.book import Symmetries, Tables
from plyground.train.othello_book import BookBuilder, main
from tests.conftest import ROOT

GAME = plyground.make_game("othello")
STORED = ROOT / "tests" / "formats" / "othello_book-run-v1"


def build(folder, *flags):
    main(["--run-dir", str(folder), "--nodes", "500", "--wide-plies", "2", *map(str, flags)])
    return Tables.load(folder / "model.safetensors", GAME)


def images(state):
    return [GAME.transform(state.observation(), None, each)[0].tobytes() for each in range(8)]


def test_values_are_the_negamax_of_the_book_and_no_position_is_there_twice(tmp_path):
    book = build(tmp_path, "--searches", 120)
    states = [GAME.state_from_observation(np.unpackbits(b).reshape(8, 8, 2)) for b in book.boards]
    number_of = {image: number for number, state in enumerate(states) for image in images(state)}
    assert len(set(number_of.values())) == len(states) > 50
    beyond = 0
    for parent, action, searched, value, playable in zip(
        book.parents, book.actions.tolist(), book.searched, book.values, book.playable, strict=True
    ):
        child = number_of.get(states[parent].play(action).observation().tobytes())
        if child is None:
            assert value == searched
        elif book.playable[book.parents == child].any():
            assert -value == pytest.approx(book.values[book.parents == child].max(), abs=0.31)
            beyond += 1
        assert not playable or value > book.values[book.parents == parent].max() - 1.21
    assert beyond > 40
    # After the first move, all three replies are prepared for.
    assert (book.parents == 1).sum() == 3


def test_of_two_sound_moves_it_plays_the_one_after_which_a_search_goes_wrong():
    def playable(cost):
        tree = BookTree(0)
        first = min(Symmetries(GAME).images(GAME.initial_state().observation()))

        def add(board, value):
            action, child = next(iter(tree.waiting(board).items()))
            tree.add(board, action, value, 1)
            return child

        board = add(first, 0)
        plain, trap = add(board, 0), add(board, -cost)
        add(plain, 0)
        # The reply that seems best loses 5 discs, and the next is even.
        add(add(trap, cost + 1), 5)
        add(trap, cost)
        tables = tree.tables()
        return tables.playable[tables.parents == 1].tolist()

    assert playable(cost=0.5) == [False, True]
    assert playable(cost=2) == [True, False]


def test_neither_workers_nor_a_stop_change_the_book(tmp_path, monkeypatch):
    whole = build(tmp_path / "whole", "--searches", 100, "--workers", 1)
    train = BookBuilder.train

    def stop_late(self):
        if self.step > 60:
            raise KeyboardInterrupt
        return train(self)

    with monkeypatch.context() as patch:
        patch.setattr(BookBuilder, "train", stop_late)
        with pytest.raises(KeyboardInterrupt):
            build(tmp_path / "stopped", "--searches", 100)
    np.testing.assert_equal(build(tmp_path / "stopped", "--resume", "--workers", 2), whole)


def test_a_stored_run_plays_resumes_and_is_deepened(tmp_path):
    """It was stopped after half of its 40 searches."""
    run = shutil.copytree(STORED, tmp_path / "run")
    before = Tables.load(run / "model.safetensors", GAME)
    agent = plyground.make_agent(f"alphabeta:depth=1,book={run}", GAME, seed=0)
    assert GAME.format_action(agent.act(GAME.parse_position("f5"))) in ("d6", "f6")
    assert agent.budget.nodes == 0
    deeper = build(tmp_path / "deeper", "--init", run, "--searches", 10)
    np.testing.assert_equal(deeper.boards[: len(before.boards)], before.boards)
    assert (len(before.actions), len(deeper.actions)) == (20, 30)
    assert len(build(run, "--resume").actions) == 40
