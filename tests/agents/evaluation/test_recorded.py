import json
from pathlib import Path

import pytest

import plyground
from plyground import PlygroundError
from plyground.agents.evaluation.records import load_game, save_game
from plyground.envs.playthrough import Playthrough
from plyground.envs.registry import GAMES

VERSION_1 = Path(__file__).parent / "record_v1.jsonl"


@pytest.mark.parametrize("game", GAMES)
def test_a_matchs_game_is_retraced_taken_back_and_saved(tmp_path, game):
    path = tmp_path / "games.jsonl"
    plyground.match(game, "random", "random", games=2, workers=1, record=path)
    recorded = load_game(path, 2)
    played = recorded.playthrough
    assert played.state.is_over
    assert played.returns() == pytest.approx(recorded.returns)
    assert [seat for seat, _ in played.turns(0)] == played.seats(0)

    again = Playthrough(played.game, played.seed, played.moves)
    again.rewind(len(played.moves) // 2)
    for move in played.moves[len(again.moves) :]:
        again.play(move)
    save_game(path, again, recorded.players)
    assert load_game(path).playthrough.states == again.states == played.states


@pytest.mark.parametrize(
    ("header", "line", "message"),
    [
        ({"game": None}, {}, "game must be text"),
        ({"game": "chess"}, {}, "unknown game"),
        ({"game_version": 9}, {}, "version 9 of tic_tac_toe's rules"),
        ({}, {"seed": 2**70}, "seed must be"),
        ({}, {"actions": [4, 4]}, "move 2: b2 is illegal"),
        ({}, {"actions": [[1, [2]]]}, "move 1: "),
        ({}, {"actions": [1.5]}, "move 1: an action must be"),
        ({}, {"actions": 3}, "damaged"),
        ({}, {"players": ["one"]}, "damaged"),
        ({}, {"returns": None}, "damaged"),
        ({}, {"forfeit": {"seat": 0}}, "damaged"),
    ],
)
def test_a_damaged_game_is_named(tmp_path, header, line, message):
    first, second, *_ = map(json.loads, VERSION_1.read_text().splitlines())
    path = tmp_path / "games.jsonl"
    path.write_text(f"{json.dumps(first | header)}\n{json.dumps(second | line)}\n")
    with pytest.raises(PlygroundError, match=f"game 1 of .*{message}"):
        load_game(path)


def test_a_game_past_the_end_is_refused():
    with pytest.raises(PlygroundError, match="no game 13: it holds 12"):
        load_game(VERSION_1, 13)
