"""What a review reads, what masters played, and the command."""

import gzip
import io
import json
import random
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import plyground
from plyground import PlygroundError
from plyground.agents.othello.archive import read_games
from plyground.agents.review.masters import Masters
from plyground.agents.review.moves import scoresheet_numbers
from plyground.agents.review.review import find_games
from plyground.agents.review.written import list_games
from plyground.cli.main import main
from plyground.envs.notation import stone_marks
from plyground.envs.othello.ggf import format_ggf
from plyground.support.errors import PlygroundWarning
from tests.agents.othello.archive.samples import GAME, PASS, database, play, samples, write, wtb

WITH_PASS = next(each for each in samples() if PASS in each.actions)
TRANSCRIPT = "".join(WITH_PASS.words)


def replayed(content, name="the text", game=GAME):
    content = content.encode() if isinstance(content, str) else content
    return [each.replay() for each in list_games(plyground.make_game(game), Path(name), content)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("the text", TRANSCRIPT),
        ("the text", " ".join(map(GAME.format_action, WITH_PASS.actions)).upper() + " pass pass"),
        ("a.txt", "\r\n".join(WITH_PASS.words).encode("utf-16")),
        ("a.pgn", f'[Black "Ann"]\n[White "Bo"]\n1. {" ".join(WITH_PASS.words)} 30-34'),
        ("a.ggf", format_ggf(WITH_PASS.states[0], WITH_PASS.actions)),
        ("a.csv", f"black;moves\nAnn;{TRANSCRIPT}\n"),
        ("a.wtb.gz", gzip.compress(wtb([WITH_PASS.squares]), mtime=0)),
    ],
    ids=range(7),
)
def test_every_kind_of_file_gives_the_game_with_its_passes(name, content):
    [played] = replayed(content, name)
    assert played.moves == WITH_PASS.actions
    numbers = scoresheet_numbers(played)
    assert [each is None for each in numbers] == [each == PASS for each in played.moves]
    assert list(filter(None, numbers)) == list(range(1, len(WITH_PASS.squares) + 1))


@pytest.mark.parametrize("moves", [WITH_PASS.actions, np.array(WITH_PASS.squares), WITH_PASS.words])
def test_a_list_may_leave_out_passes(moves):
    assert next(find_games(GAME, moves)).replay().moves == WITH_PASS.actions


@pytest.mark.parametrize("form", ["ggf", "fen", "diagram", "option"])
def test_a_game_from_a_set_position(form, tmp_path):
    start, actions = WITH_PASS.states[21], WITH_PASS.actions[21:]
    rows, moves = ["".join(row) for row in stone_marks(start)], GAME.format_moves(actions)
    diagram = f"{''.join(rows)} {'XO'[start.player]}"
    text = {
        "ggf": format_ggf(start, actions),
        "fen": f'[FEN "{"/".join(rows)} {"bw"[start.player]}"]\n{moves}',
        "diagram": f"{diagram}\n{moves[:20]}\n{moves[20:]}",
        "option": moves,
    }[form]
    [written] = find_games(GAME, text, diagram * (form == "option"))
    assert (written.replay().states[0], written.replay().moves) == (start, actions)
    if form != "option":
        with pytest.raises(PlygroundError, match="position of its own"):
            read_games(write(tmp_path, {"a.txt": text}))


def test_a_remark_on_a_move_starts_no_game():
    [played] = replayed("1. f5\n2. d6\n3. c3\n4. d3 good\n5. c4 Tiger\n6. f4\n")
    assert GAME.format_moves(played.moves) == "f5d6c3d3c4f4"
    assert [len(each.moves) for each in replayed("f5 East\nd3 North\nc4 West\n")] == [1, 1, 1]


def test_a_bad_game_keeps_its_number_and_spoils_no_other():
    first, bad, third = list_games(GAME, Path("a.txt"), b"f5d6c3d3\nf5d6c3d3a1\nf5f6e6f4")
    assert (len(first.replay().moves), len(third.replay().moves)) == (4, 4)
    with pytest.raises(PlygroundError, match=r"a\.txt, line 2, game 2, move 5: a1 is illegal"):
        bad.replay()
    with pytest.warns(PlygroundWarning, match="game 1, move 1: a1 is illegal"):
        assert len(replayed(wtb([[0], WITH_PASS.squares]), "a.wtb")) == 1


@pytest.mark.parametrize(
    ("text", "games"),
    [
        ("4453\r\n\r\n# another\r\n1 2 3\r\n", [[3, 3, 4, 2], [0, 1, 2]]),
        ("1. 4 4\n2. 5 3\n1. 1 2\n", [[3, 3, 4, 2], [0, 1]]),
        ("1) 4 4\n2) 5 3\n", [[3, 3, 4, 2]]),
        ("4\n4\n5\n", [[3, 3, 4]]),
    ],
)
def test_transcripts_of_a_game_without_archives(text, games):
    assert [each.moves for each in replayed(text, game="connect_four")] == games


def test_a_record_brings_its_chance_and_its_names(tmp_path, capsys):
    path = tmp_path / "games.jsonl"
    plyground.match("dice", "value_iteration", "random", games=2, workers=1, record=path)
    lines = [json.loads(line) for line in path.read_text().splitlines()[1:]]
    again = replayed(path.read_bytes(), game="dice")
    assert [each.returns() for each in again] == [line["returns"] for line in lines]
    main(["review", str(path), "--game", "1", "--json"])
    [player] = json.loads(capsys.readouterr().out)["players"]
    assert player == {"name": "Player 1 (value_iteration)", "total": 0, "exact": True, "worst": []}
    with pytest.raises(PlygroundError, match="is a record of dice"):
        plyground.review("tic_tac_toe", path)


def test_a_matchs_opening_counts_against_nobody(tmp_path):
    path, lost = tmp_path / "games.jsonl", 0
    plyground.match(
        "tic_tac_toe", "perfect", "perfect", games=6, opening_plies=3, workers=1, record=path
    )
    for number in range(1, 7):
        looked = plyground.review("tic_tac_toe", path, number=number)
        lost += sum(move.loss for move in looked.moves)
        assert [(looked.total(seat), looked.worst(seat)) for seat in (0, 1)] == [(0, [])] * 2
        assert "opening, which ends at move 3." in str(looked)
    assert lost


@pytest.mark.parametrize(
    ("text", "listed"),
    [
        ('[Event "Open - 2020"][Date "2020"][Black "Al"][White "?"] f5', "1. Al, Open, 2020"),
        ('[Event "?"][Date "????.??.??"] 1. F5 D6 *', "1. f5d6"),
        ("f5d6c3d3\nf5d6c3a1", "1. f5d6c3d3\n2. the text, line 2, game 2, move 4: a1 is illegal"),
    ],
)
def test_the_list_tells_games_apart(text, listed, capsys):
    main(["review", "othello", text, "--list"])
    assert capsys.readouterr().out == f"{listed}\n"


@pytest.mark.parametrize(
    ("game", "moves", "options", "cause"),
    [
        ("othello", "f5d6a1", {}, "move 3: a1 is illegal"),
        ("othello", "games/f5d6.txt", {}, "does not exist"),
        ("othello", "", {}, "holds no games"),
        ("othello", [], {}, "no moves"),
        ("othello", [37, 64], {}, "move 2: pass is illegal"),
        ("othello", 37, {}, "not int"),
        ("othello", "f5d6", {"number": 2}, "no game 2"),
        ("othello", "f5d6", {"effort": 0}, "effort must be"),
        ("othello", "f5d6", {"years": "2001"}, "among masters"),
        ("tic_tac_toe", "b2 b2", {}, "line 1: move 2: b2 is illegal"),
        ("tic_tac_toe", "b2", {"masters": "."}, "no master games"),
        ("tic_tac_toe", "b2\0", {}, "is not text"),
        ("connect_four", "4 4 5 3.", {}, "move 5: '.' is not a move"),
        ("connect_four", "1. 4 4 2. 5 3.", {}, "move 5: '.' is not a move"),
        ("connect_four", "4 4. 5 3", {}, "move 3: '.' is not a move"),
        ("dice", "hhh", {}, "has chance"),
    ],
)
def test_bad_input_names_its_cause(game, moves, options, cause):
    with pytest.raises(PlygroundError, match=cause):
        plyground.review(game, moves, **options)


def test_masters_are_counted_through_transpositions_and_symmetries(tmp_path):
    rng = random.Random(1)
    games = [play(rng) for _ in range(60)]
    masters = Masters(GAME, write(tmp_path, {"a.wtb": wtb([each.squares for each in games])}))

    def images(board):
        turned = [np.rot90(board, quarters) for quarters in range(4)]
        return turned + [each[::-1] for each in turned]

    squares, transposed = images(np.arange(64).reshape(8, 8)), 0
    for step in range(5):
        for state in {each.states[step] for each in games[:12]}:
            board, counts, points, reached = state.observation(), Counter(), Counter(), 0
            for other in games:
                seen = zip(images(other.states[step].observation()), squares, strict=True)
                turns = [order.ravel().tolist() for image, order in seen if (image == board).all()]
                reached += bool(turns)
                transposed += bool(turns) and other.states[step] != state
                for action in {order.index(other.actions[step]) for order in turns}:
                    counts[action] += 1
                    points[action] += (1 + np.sign(other.score) * (1 - 2 * state.player)) / 2
            found = masters.at(state)
            assert (found.games, found.counts) == (reached, counts)
            assert found.scores == pytest.approx({a: points[a] / counts[a] for a in counts})
    assert transposed

    masters = Masters(GAME, write(tmp_path / "orders", {"a.txt": "d3c3c4e3f4\nc4c3d3e3f4\n"}))
    assert masters.at(GAME.parse_position("d3c3c4e3")) == (2, {GAME.parse_action("f4"): 2}, {})


def test_the_command_shows_masters_and_chooses_a_game(tmp_path, capsys):
    folder = str(write(tmp_path, database()))
    main(["review", "othello", folder, "--list"])
    listed = capsys.readouterr().out.splitlines()
    assert (len(listed), listed[1]) == (12, "2. Müller Zoé against Ito Ken, Open de Genève, 2000")
    main(
        ["review", "othello", "f5", "d6", "--masters", folder, "--years", "2001", "--effort", ".01"]
    )
    assert "6 of 6" in capsys.readouterr().out


def test_the_command_prints_losses_a_graph_and_totals(capsys, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"b2 b1 a1 c3 a3\nb2 a1\n")))
    main(["review", "tic_tac_toe", "-"])
    out, err = capsys.readouterr()
    assert "first of several games" in err
    assert ["2", "O", "b1", "-1", "1"] in [line.split()[:5] for line in out.splitlines()]
    assert "     +1 | ####\n" in out
    assert "X lost 0 in all.\nO lost 1 in all. Worst: 2. b1 (1, best " in out
