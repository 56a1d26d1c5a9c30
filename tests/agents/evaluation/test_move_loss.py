import hashlib
import itertools
import json

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import plyground
from plyground.agents.evaluation.grading.move_loss import PHASES, load_positions
from plyground.agents.ladder.ladders import load_ladder
from plyground.agents.profile import profile_of
from plyground.cli.main import main
from tests.envs.episodes import First, refused

HASHES = {"connect_four": "4dc7b4a28b59488d", "othello": "d74ef24bc762f2fe"}


def positions_of(name):
    game = plyground.make_game(name)
    return load_positions(profile_of(game).graded_positions, game)


@pytest.mark.parametrize("name", HASHES)
def test_the_positions_never_change_and_each_has_a_choice_that_matters(name):
    path = profile_of(plyground.make_game(name)).graded_positions
    assert hashlib.sha256(path.read_bytes()).hexdigest().startswith(HASHES[name])
    histories, observations, masks, losses, phases = positions_of(name)
    assert np.bincount(phases).tolist() == [500] * 3
    assert len({each.tobytes() for each in observations}) == 1500
    assert (np.where(masks, losses, np.inf).min(axis=1) == 0).all()
    assert ((losses * masks).max(axis=1) > 0).all()
    assert min(map(len, histories)) <= 6


@pytest.mark.parametrize(("name", "most_empty"), [("connect_four", 7), ("othello", 8)])
def test_the_last_positions_agree_with_plain_minimax(name, most_empty):
    def value(state, seat):
        if state.is_over:
            board = state.observation(seat)
            lead = int(board[..., 0].sum()) - int(board[..., 1].sum())
            discs = lead + np.sign(lead) * (64 - board.sum())
            return discs if name == "othello" else state.rewards[seat] / 2
        values = [value(state.play(action), seat) for action in state.legal_actions()]
        return max(values) if state.player == seat else min(values)

    game, (_, observations, _, losses, _) = plyground.make_game(name), positions_of(name)
    late = np.flatnonzero((~observations.any(axis=-1)).sum(axis=(1, 2)) <= most_empty)[:5]
    assert len(late) == 5
    for row in late:
        state = game.state_from_observation(observations[row], observations[row].sum() % 2)
        values = np.array([value(state.play(each), state.player) for each in state.legal_actions()])
        assert losses[row, state.legal_actions()].tolist() == (values.max() - values).tolist()


def test_the_grade_is_the_mean_loss_in_all_and_by_phase(capsys):
    _, _, masks, losses, phases = positions_of("connect_four")
    lost = losses[np.arange(len(masks)), masks.argmax(axis=1)]
    result = plyground.grade("connect_four", First(), measure="move_loss")
    assert result.interval[0] < result.value == pytest.approx(lost.mean())
    for index, phase in enumerate(PHASES):
        assert result.details[f"{phase}_loss"] == pytest.approx(lost[phases == index].mean())
    main(["grade", "connect_four", "random", "--measure=move_loss", "--samples=30", "--json"])
    assert json.loads(capsys.readouterr().out)["samples"] == 30


def test_the_callback_logs_both_grades(tmp_path):
    with plyground.MatchCallback("connect_four", [], tmp_path, grade=True) as callback:
        callback("random", 1)
    tags = set(
        itertools.chain(
            *map(EventAccumulator(str(tmp_path)).Reload().Tags().get, ["scalars", "tensors"])
        )
    )
    assert {"grade/blunder_rate", "grade/move_loss", "grade/opening_loss"} <= tags


@pytest.mark.slow
@pytest.mark.parametrize("name", HASHES)
def test_it_orders_the_lower_rungs_as_their_ratings_do(name):
    quick = [
        n
        for n, rung in enumerate(load_ladder(plyground.make_game(name)).rungs)
        if rung.nodes <= 10_000
    ]
    losses = [plyground.grade(name, f"level:n={n}", measure="move_loss").value for n in quick]
    assert losses == sorted(losses, reverse=True)


@pytest.mark.parametrize(
    ("game", "options", "cause"),
    [
        ("dice", {}, "dice is not graded by move_loss; these are: "),
        ("connect_four:rows=5", {}, "is not graded by move_loss"),
        ("connect_four", {"samples": 1501}, "samples must be"),
        ("connect_four", {"measure": "loss"}, "unknown measure"),
    ],
)
def test_bad_input_is_named(game, options, cause):
    with refused(cause):
        plyground.grade(game, "random", **{"measure": "move_loss"} | options)
