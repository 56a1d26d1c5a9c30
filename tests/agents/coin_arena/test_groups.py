"""The agents among more players, and with limited sight."""

import numpy as np
import pytest

import plyground
from plyground.agents.evaluation.records import read_record, replay
from plyground.agents.sb3.features import describe_batch, make_encoder
from tests.agents.coin_arena.arenas import ALL, DOWN, LEFT, RIGHT, UP, on_map

AGENTS = ["greedy", *(f"partition:version={version}" for version in range(1, 6)), "planner"]


def views(game):
    """Each seat's observations in a random game."""
    rng, state, seen = np.random.default_rng(0), game.initial_state(0), []
    while not state.is_over:
        seen += map(state.observation, range(game.players))
        state = state.play(rng.integers(5, size=game.players).tolist())
    return np.array(seen)


@pytest.mark.parametrize("players", [2, 5])
def test_a_window_that_holds_the_whole_board_reads_as_the_board(players):
    spec = f"coin_arena:width=7,height=5,ticks=40,players={players}"
    games = plyground.make_game(spec), plyground.make_game(spec, sight=6)
    seen = list(map(views, games))
    masks, seeds = np.tile(ALL, (len(seen[0]), 1)), range(len(seen[0]))
    whole, window = (
        plyground.make_agent("planner", game).act_batch(rows, masks, seeds)
        for game, rows in zip(games, seen, strict=True)
    )
    assert np.array_equal(whole, window)
    features = (
        describe_batch(make_encoder(game), rows.reshape(len(rows), -1))
        for game, rows in zip(games, seen, strict=True)
    )
    assert all(map(np.array_equal, *features))


def test_the_planner_keeps_clear_of_a_player_who_is_not_the_nearest():
    rows = "..B../..A../..9../..{}../....."
    alone, seen = on_map("planner", rows.format("."))
    assert alone.act(seen, ALL) == DOWN
    agent, seen = on_map("planner", rows.format("C"), players=3)
    assert agent.act(seen, ALL) != DOWN


def test_a_partition_is_drawn_against_the_nearest_player():
    for rows in ("......../C...A.B./........", "......../B...A.C./........"):
        agent, seen = on_map("partition:version=1", rows, players=3)
        assert agent.intent(seen).region[1].tolist() == [True] * 6 + [False] * 2


@pytest.mark.parametrize("spec", AGENTS)
def test_with_nobody_in_sight_the_whole_window_is_its_own(spec):
    agent, seen = on_map(spec, ".......9/..A...../.5....../......../.......B", sight=2)
    assert agent.act(seen, ALL) in (DOWN, LEFT)
    assert agent.intent(seen).target == (2, 1)


def test_with_no_coin_in_sight_greedy_looks_for_one():
    agent, seen = on_map("greedy", "....9/.A.../...../....B", sight=1)
    assert set(agent.act_batch([seen] * 50, [ALL] * 50, range(50))) >= {UP, DOWN, LEFT, RIGHT}


@pytest.mark.parametrize("odd", [np.nan, -1, 2])
def test_a_window_off_the_board_is_refused(odd):
    agent, seen = on_map("planner", "A../.../..B", sight=1)
    seen[..., 5] = odd
    with pytest.raises(plyground.PlygroundError):
        agent.act(seen, ALL)


@pytest.mark.slow
@pytest.mark.parametrize("options", ["players=4", "players=4,reward=team,sight=3"])
def test_four_players_play_a_recorded_match_that_replays(tmp_path, options):
    game, path = f"coin_arena:ticks=30,{options}", tmp_path / "games.jsonl"
    plyground.match(game, "planner", "partition", games=8, record=path, workers=1)
    header, *lines = read_record(path)
    assert sorted(line["players"].index("planner") for line in lines) == [0, 0, 1, 1, 2, 2, 3, 3]
    for line in lines:
        states = replay(header["game"], line)
        assert states[-1].is_over
        assert np.sum([state.rewards for state in states], axis=0) == pytest.approx(line["returns"])
    assert len(plyground.load_moves(path)) == 8 * 30 * 4
