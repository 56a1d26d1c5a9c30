import json

import numpy as np
import pytest
import torch

import plyground
from plyground import PlygroundError, load_moves
from plyground.agents.evaluation.records import read_record, replay
from tests.agents.othello.archive.samples import PASS, database, samples, write
from tests.agents.search.test_general import Gamble
from tests.envs.test_simultaneous import Auction
from tests.envs.test_truncation import GO_ON, LIMIT, Circle, CompiledCircle

FORFEIT = {"seat": 1, "fault": "illegal", "reason": ""}


def record(folder, game, **options):
    path = folder / "games.jsonl"
    plyground.match(game, "random", "random", games=6, record=path, workers=1, **options)
    return path


def rewrite(path, number, **fields):
    lines = list(read_record(path))
    lines[number] |= fields
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return path


@pytest.mark.parametrize(
    "game", ["connect_four", "dice", "coin_arena", Gamble(), Auction()], ids=str
)
def test_a_record_gives_the_rows_that_its_states_show(tmp_path, game):
    path = record(tmp_path, game)
    header, *lines = read_record(path)
    rows, expected = load_moves(path, None if isinstance(game, str) else game), []
    for index, line in enumerate(lines):
        for ply, (state, move) in enumerate(zip(replay(game, line), line["actions"], strict=False)):
            for seat, action in enumerate(np.ravel(move), start=state.player):
                view = state.observation(seat), state.action_mask(seat)
                is_opening = ply < header["opening_plies"]
                expected.append((*view, action, seat, line["returns"][seat], index, is_opening))
    names = "observation action_mask action player final_return game_index is_opening"
    for name, column in zip(names.split(), zip(*expected, strict=True), strict=True):
        assert np.allclose(getattr(rows, name), column), name
    assert len(rows[rows.game_index == 0]) == np.size(lines[0]["actions"])


def test_master_games_get_their_passes(tmp_path):
    rows = load_moves(write(tmp_path, database()))
    turns = [(each, state) for each in samples() for state in each.states[:-1]]
    assert rows.action.tolist() == [action for each in samples() for action in each.actions]
    assert PASS in rows.action
    assert np.array_equal(rows.observation, [state.observation() for _, state in turns])
    assert np.array_equal(rows.action_mask, [state.action_mask() for _, state in turns])
    results = [each.states[-1].rewards[state.player] for each, state in turns]
    assert rows.final_return.tolist() == results
    assert load_moves(tmp_path, years=2001).game_index.max() == len(samples()) // 2 - 1


def test_a_forfeit_after_the_last_move_stands_over_the_board(tmp_path):
    class Stacker(plyground.Agent):
        def act(self, observation, action_mask):
            return 1

    class DeafWinner(plyground.Agent):
        def reset(self, seed=None):
            self.heard = 0

        def act(self, observation, action_mask):
            return 0

        def observe(self, player, action):
            self.heard += 1
            if self.heard == 7:
                raise RuntimeError("deaf")

    game, path = plyground.make_game("connect_four"), tmp_path / "games.jsonl"
    options = {"games": 2, "record": path, "workers": 1, "opening_plies": 0}
    plyground.match(game, DeafWinner(game), Stacker(game), **options)
    _, first, _ = read_record(path)
    assert (len(first["actions"]), first["forfeit"]["seat"]) == (7, 0)
    assert load_moves(path).final_return[:2].tolist() == [-1, 1]


def test_an_unfinished_game_has_no_return_but_a_forfeit_has(tmp_path):
    path = rewrite(record(tmp_path, "connect_four"), 1, actions=[3, 3])
    rows = load_moves(rewrite(path, 2, actions=[3, 3, 3], returns=[1, -1], forfeit=FORFEIT))
    assert np.array_equal(rows.final_return[:5], [np.nan, np.nan, 1, -1, 1], equal_nan=True)
    assert np.isnan(load_moves(write(tmp_path, {"a.txt": "f5d6"}) / "a.txt").final_return).all()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"actions": [0] * 7}, "game 2 of .*move 7: 1 is illegal"),
        ({"actions": [0, 1, 0, 1, 0, 1, 0, 1]}, "game 2 of .*move 8: the game is over"),
        ({"actions": [-1]}, "game 2 of .*move 1: an action must be"),
        ({"actions": [7]}, "game 2 of .*move 1: an action must be"),
        ({"actions": [0.5]}, "game 2 of .*damaged"),
        ({"actions": [[0, 1]]}, "game 2 of .*damaged"),
        ({"actions": None}, "game 2 of .*damaged"),
        ({"returns": [1]}, "game 2 of .*damaged"),
        ({"actions": [0, 1] * 3 + [0], "returns": [-1, 1]}, r"game 2 of .*moves pay \[1.0, -1.0"),
        ({"returns": [1, -1], "forfeit": FORFEIT | {"seat": 0}}, "game 2 of .*forfeits has won"),
        ({"seed": -1}, "game 2 of .*damaged"),
    ],
)
def test_a_bad_game_is_named(tmp_path, fields, message):
    with pytest.raises(PlygroundError, match=message):
        load_moves(rewrite(record(tmp_path, "connect_four"), 2, **fields))


@pytest.mark.parametrize("game", ["dice", "coin_arena", Gamble()], ids=str)
def test_returns_must_be_what_the_moves_pay(tmp_path, game):
    path = record(tmp_path, game)
    _, first, *_ = read_record(path)
    rewrite(path, 1, returns=[paid + 0.5 for paid in first["returns"]])
    with pytest.raises(PlygroundError, match=r"game 1 of .*but its moves pay"):
        load_moves(path, game)


@pytest.mark.filterwarnings("error")
def test_a_game_that_is_cut_off_is_left_out_with_a_warning(tmp_path):
    path = record(tmp_path, "connect_four")
    whole = path.read_bytes()
    for ending in (b"", b"\r\n\r\n "):
        path.write_bytes(whole.rstrip() + ending)
        assert load_moves(path).game_index.max() == 5
    path.write_bytes(whole[:-20])
    with pytest.warns(UserWarning, match="cut off in game 6, which is left out"):
        assert load_moves(path).game_index.max() == 4


@pytest.mark.parametrize("game", [Circle(), CompiledCircle()], ids=str)
def test_a_truncated_game_returns_what_it_paid(tmp_path, game):
    path = rewrite(record(tmp_path, game), 1, actions=[GO_ON] * LIMIT, returns=[5, 10])
    assert load_moves(path, game).final_return[:LIMIT].tolist() == [5, 10, 5, 10, 5]


def test_a_minibatch_of_one_keeps_its_axis(tmp_path):
    rows = load_moves(record(tmp_path, "connect_four"))
    for one in (torch.tensor([1]), torch.arange(len(rows)) == 1, np.array([1]), [1]):
        assert np.array_equal(rows[one].observation, rows.observation[1:2])
        assert len(rows[one]) == 1


def test_other_bad_input_is_named(tmp_path, monkeypatch):
    path = record(tmp_path, "connect_four")
    masters = write(tmp_path / "masters", database())
    for arguments, options, message in [
        ([tmp_path / "none"], {}, "cannot read"),
        ([None], {}, "needs a path"),
        ([path, "othello"], {}, "record of connect_four, not of othello"),
        ([path], {"years": 2000}, "takes no years"),
        ([masters], {"year": 2000}, "no option 'year'"),
        ([masters, "dice"], {}, "is not a game record"),
    ]:
        with pytest.raises(PlygroundError, match=message):
            load_moves(*arguments, **options)
    monkeypatch.setattr("plyground.agents.learning.moves.MAX_BYTES", 100)
    with pytest.raises(PlygroundError, match="split the file"):
        load_moves(path)
    with pytest.raises(PlygroundError, match="give load_moves the game"):
        load_moves(rewrite(path, 0, game="somebody_elses"))


@pytest.mark.slow
@pytest.mark.reference_data
def test_every_move_of_wthor_is_legal_in_its_mask(reference_data):
    rows = load_moves(reference_data / "othello" / "wthor")
    assert len(rows) > 7_000_000
    assert rows.action_mask[np.arange(len(rows)), rows.action].all()
