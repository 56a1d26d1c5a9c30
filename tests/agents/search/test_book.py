"""`book=` and `clock=`, which a searcher attends to before it searches."""

import numpy as np
import pytest

import plyground
from plyground import PlygroundError
from plyground.agents.profile import profile_of
from plyground.agents.search import searcher
from plyground.agents.search.book import Symmetries, Tables
from plyground.agents.search.clock import Clock
from tests.positions import view

OTHELLO, CONNECT_FOUR = plyground.make_game("othello"), plyground.make_game("connect_four")


@pytest.fixture
def book(tmp_path):
    """After a stone in column 2, it plays column 1 or 7, as no search would."""
    board = Symmetries(CONNECT_FOUR).images(CONNECT_FOUR.parse_position("2").observation())[0]
    moves = [(0, 0, 1.0, 9, 5.0, True), (0, 6, 1.0, 9, 5.0, True), (0, 2, 9.0, 9, 0.0, False)]
    tables = Tables.of(np.frombuffer(board, np.uint8)[None], [1e6], moves)
    tables.save(tmp_path / "book.safetensors", CONNECT_FOUR)
    return tmp_path / "book.safetensors"


def choices(spec, game, moves, mask=None, seeds=12):
    agent, state = plyground.make_agent(spec, game), game.parse_position(moves)
    masks = [state.action_mask() if mask is None else mask] * seeds
    actions = agent.act_batch(
        np.array([state.observation()] * seeds), np.array(masks), range(seeds)
    )
    return [game.format_action(action) for action in actions]


@pytest.mark.parametrize(
    "spec", ["minimax:", "alphabeta:", "mtdf:", "prefer:", "mcts:", "best:time=0.01,"]
)
def test_every_search_plays_from_a_book_as_its_seed_decides(book, spec):
    played = choices(f"{spec}book={book}", CONNECT_FOUR, "2")
    assert set(played) == {"1", "7"}
    assert played == choices(f"alphabeta:depth=1,book={book}", CONNECT_FOUR, "2")


def test_a_mirror_image_gets_the_mirrored_moves_that_the_mask_allows(book):
    spec = f"alphabeta:book={book}"
    assert set(choices(spec, CONNECT_FOUR, "2", np.arange(7) < 6)) == {"1"}
    assert set(choices(spec, CONNECT_FOUR, "6", np.arange(7) > 0)) == {"7"}
    assert set(choices(spec, CONNECT_FOUR, "2", np.arange(7) == 3)) == {"4"}


def test_other_positions_and_analyses_and_greater_searches_go_without_it(book):
    def analysis(spec):
        agent = plyground.make_agent(spec, CONNECT_FOUR, seed=0)
        return agent.analyse(CONNECT_FOUR.parse_position("2"))

    with_book = f"alphabeta:book={book}"
    assert choices(with_book, CONNECT_FOUR, "33") == choices("alphabeta", CONNECT_FOUR, "33")
    assert analysis(with_book) == analysis("alphabeta")
    assert choices(f"{with_book},nodes=400000", CONNECT_FOUR, "2", seeds=1)[0] in "2345"


def test_a_book_that_cannot_serve_is_refused(book):
    for spec, game, cause in [
        (f"alphabeta:book={book}", "othello", "is a book of connect_four"),
        ("alphabeta:book=true", "connect_four", "comes with no book"),
        ("best:book=nowhere", "othello", "nowhere does not exist"),
        (f"mcts:book={book}", "python:class=examples.kalah.Kalah", "needs a game on a grid"),
    ]:
        with pytest.raises(PlygroundError, match=cause):
            plyground.make_agent(spec, game)
    tables = Tables.load(book, CONNECT_FOUR)
    tables._replace(actions=tables.actions + 1).save(book, CONNECT_FOUR)
    with pytest.raises(PlygroundError, match="is damaged"):
        plyground.make_agent(f"alphabeta:book={book}", CONNECT_FOUR)


def test_a_book_s_illegal_move_is_never_played(tmp_path):
    state = CONNECT_FOUR.parse_position("111111")
    board = np.frombuffer(Symmetries(CONNECT_FOUR).images(state.observation())[0], np.uint8)
    Tables.of(board[None], [1e6], [(0, 0, 1.0, 9, 1.0, True)]).save(tmp_path / "b", CONNECT_FOUR)
    agent = plyground.make_agent(f"alphabeta:book={tmp_path / 'b'}", CONNECT_FOUR)
    assert agent.act(state) in state.legal_actions()


def test_best_opens_from_othello_s_book_unless_it_is_told_not_to():
    assert profile_of(OTHELLO).book.stat().st_size < 2_000_000
    assert set(choices("best", OTHELLO, "", seeds=40)) == {"d3", "c4", "f5", "e6"}
    for spec, has_book in (("best", True), ("best:time=0.001,book=false", False)):
        agent = plyground.make_agent(spec, OTHELLO, seed=0)
        # The same position by two orders of moves, and turned over.
        for moves in ("f5d6c3d3c4", "f5d6c4d3c3", "e6f4c3c4d3"):
            state = OTHELLO.parse_position(moves)
            assert agent.act(*view(state)) in state.legal_actions()
            assert (agent.budget.nodes == 0) == has_book


def test_a_clock_is_shared_out_over_a_game_and_wound_for_the_next(monkeypatch):
    """The searches here take just the time that they are allowed."""
    now, spent = [0], []

    def search(agent, boards, masks, seeds, actions, costs):
        spent.append(agent.budget.max_nanoseconds / 1e9)
        now[0] += agent.budget.max_nanoseconds
        actions[:] = masks.argmax(axis=1)
        return -1

    monkeypatch.setattr(searcher.Searcher, "_search", search)
    monkeypatch.setattr(searcher.time, "perf_counter_ns", lambda: now[0])
    agent = plyground.make_agent("best:clock=60,book=false", OTHELLO)
    assert not agent.stateless
    for _ in range(2):
        agent.reset()
        spent.clear()
        state = OTHELLO.initial_state()
        while not state.is_over:
            action = state.legal_actions()[0] if state.player else agent.act(*view(state))
            state = state.play(action)
        # The last moves need none, so the others get more than an even share.
        assert 2.2 < min(spent[:18]) <= max(spent) < 3
        assert 57 < sum(spent) < 60


def test_a_clock_that_has_run_out_still_allows_a_move():
    assert 0 < Clock(-1).allowance(20) < 0.001


@pytest.mark.parametrize(
    ("spec", "game", "cause"),
    [
        ("best:clock=0", "othello", "clock must be"),
        ("best:clock=5,time=1", "isolation", "either time, for a move, or clock"),
        ("best:clock=5", "python:class=examples.kalah.Kalah", "needs a game on a grid"),
    ],
)
def test_a_clock_that_cannot_serve_is_refused(spec, game, cause):
    with pytest.raises(PlygroundError, match=cause):
        plyground.make_agent(spec, game)
