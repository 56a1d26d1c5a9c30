import json
import shutil

import numpy as np
import pytest
from PIL import Image

import plyground
from plyground.agents.evaluation.records import read_record, replay
from plyground.cli.main import main
from tests.agents.coin_arena.arenas import cells, distances, manhattan

GAME = "coin_arena:width=7,height=10,ticks=36,collision_penalty=2"
INCURSION = slice(12, 21)


class Counter(plyground.Agent):
    """Has state: it walks down and right by the number of moves that it has heard of."""

    def reset(self, seed=None):
        self.heard = 0

    def observe(self, player, action):
        self.heard += 1

    def act(self, observation, action_mask):
        assert self.heard / 2 == round(36 * (1 - observation[0, 0, 4]))
        return 2 + self.heard % 4


def study(folder, *flags):
    main(["train", "coin_partitions", "--run-dir", str(folder), "--workers", "1", *flags])
    return json.loads((folder / "result.json").read_text())


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("coins")
    flags = ["--agents", "partition:version=1", "greedy", "--opponents", "greedy", "itself"]
    return folder, study(folder, "--game", GAME, "--games", "8", *flags)


@pytest.mark.parametrize(("game", "has_policy"), [("coin_arena", True), (GAME, False)])
def test_the_shipped_policy_is_studied_in_its_own_arena_alone(tmp_path, game, has_policy):
    study(tmp_path, "--game", game, "--games", "4", "--opponents", "greedy")
    table = (tmp_path / "table.md").read_text()
    assert "planner" in table
    assert ("sb3" in table) == has_policy


def ticks_of(folder, stage):
    """For each game and tick: the agent's view before it and after it, and its reward."""
    _, *games = read_record(folder / "games" / f"{stage}.jsonl")
    for number, line in enumerate(games):
        seat, states = number % 2, replay(GAME, line)
        views = [state.observation(seat) for state in states]
        yield list(zip(views, views[1:], [s.rewards[seat] for s in states[1:]], strict=False))


def places(board):
    return cells(board[..., 0])[0], cells(board[..., 1])[0]


def measure(ticks):
    """By tick: coins, collisions, whether apart, and the distance."""
    for _, board, reward in ticks:
        own, other = places(board)
        collides = own == other and 0 not in own
        is_shared = all(
            any(low <= own[axis] <= high and low <= other[axis] <= high for low, high in bands)
            for axis, bands in enumerate([[(0, 3), (3, 6), (6, 9)], [(0, 2), (2, 4), (4, 6)]])
        )
        yield reward + 2 * collides, collides, not is_shared, manhattan(own, other)


@pytest.mark.parametrize("number", [1, 2, 3])
def test_the_figures_are_those_of_the_recorded_games(small, number):
    folder, result = small
    calm, pursued = (
        np.array([list(measure(game)) for game in ticks_of(folder, f"{kind}-{number}")], float).T
        for kind in ("calm", "incursion")
    )
    coins, collisions, apart, distance = calm
    expected = {
        "coins": coins.sum(0),
        "score": (coins - 2 * collisions).sum(0),
        "collisions": collisions.sum(0),
        "ticks_to_separate": [[*game[:-1], 1].index(1) + 1 for game in apart.T],
        "never_separate": ~apart.any(0),
        "share_apart": apart,
        "distance": distance,
        "calm_coins": coins[INCURSION].sum(0),
        "incursion_coins": pursued[0, INCURSION].sum(0),
        "incursion_collisions": pursued[1, INCURSION].sum(0),
    }
    meeting = result["meetings"][number - 1]
    assert {name: meeting[name]["value"] for name in expected} == pytest.approx(
        {name: np.mean(values) for name, values in expected.items()}
    )


def test_the_opponent_pursues_in_the_incursion_and_not_before(small):
    folder, result = small
    assert result["incursion"] == [12, 20]
    for calm, pursued in zip(
        *(ticks_of(folder, f"{k}-1") for k in ("calm", "incursion")), strict=True
    ):
        assert np.array_equal(calm[11][1], pursued[11][1])
        for before, after, _ in pursued[INCURSION]:
            steps = distances(before, places(before)[0])
            assert steps[places(after)[1]] == max(steps[places(before)[1]] - 1, 0)


def test_a_stopped_study_resumes_to_the_same_result(small, tmp_path):
    folder, result = small
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / "games" / "calm-4.jsonl").unlink()
    record = copy / "games" / "incursion-1.jsonl"
    record.write_bytes(record.read_bytes()[:2500])
    assert study(copy, "--resume", "--workers", "2") == result
    assert "| greedy | itself |" in (copy / "table.md").read_text()
    assert len(Image.open(copy / "figure.png").getcolors(1 << 24)) > 100


def test_an_opponent_with_state_hears_every_move(tmp_path):
    flags = ["--agents", "greedy", "--opponents", f"python:class={__name__}.Counter"]
    (meeting,) = study(tmp_path, "--game", GAME, "--games", "4", *flags)["meetings"]
    assert meeting["distance"]["value"] > 2


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--game", "dice"], "--game must be coin_arena"),
        (["--agents", "mcts"], "does not suit coin_arena"),
        (["--opponents", "greedy", "greedy"], "none twice"),
        (["--games", "7"], "must be even"),
        (["--games", "1000000"], "from 4 to 100000"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(tmp_path, capsys, flags, cause):
    with pytest.raises(SystemExit, match="2"):
        study(tmp_path / "run", *flags)
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "run").exists()
