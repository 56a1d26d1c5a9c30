import json

import numpy as np
import pytest

import plyground
from plyground import PlygroundError
from plyground.agents.evaluation.play.openings import NO_MOVE, choose_openings, draw_openings
from plyground.agents.evaluation.records import read_record
from plyground.agents.othello.nn.weights import FIRST_WEIGHTS
from plyground.cli.main import main
from plyground.envs.othello.bitboards import position_keys
from plyground.envs.playthrough import Playthrough
from tests.players import Tracker, without_timings

OTHELLO, CONNECT_FOUR = plyground.make_game("othello"), plyground.make_game("connect_four")
LINES = ["f5d6c3", "f5f6e6f4", "f5f4e3f6"]


def written(tmp_path, text, name="openings.txt"):
    path = tmp_path / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def read(game, openings):
    rows = choose_openings(game, None, openings)[1].moves.tolist()
    return [game.format_moves(each for each in row if each != NO_MOVE) for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        "f5d6c3\nf5f6e6f4\nf5f4e3f6",
        "F5d6C3    First line\nF5f6E6f4    Second line, with a comma\nF5f4E3f6 Third\n",
        "Openings of 2024\n\n# a note\nTiger: f5 d6 c3\nHeath (c4)\tf5-f6-e6-f4\nf5,f4,e3,f6\n",
        "1. f5d6c3 +0.5\n2) f5f6e6f4;-1\n3,f5f4e3f6,0.25\n",
        "1. f5 d6  2. c3\n1.f5 f6 2.e6 f4\nNo Cat f5 f4 e3 f6 // odd\n",
        'id;Opening;Moves\nc1;"The; c4";f5d6c3\nc2;x;f5 f6 e6 f4\n;;\nc3;y;f5f4e3f6\n',
        "; lines from f5d6\n% f5d6c5\nf5d6c3\n;f5f6e6f4\nf5f4e3f6\n",
        "\ufefff5d6c3\r\nf5f6e6f4\r\n\r\nf5f4e3f6\r\n",
        "f5d6c3 Ça va\rf5f6e6f4\rf5f4e3f6".encode("utf-16"),
    ],
)
def test_a_list_reads_alike_however_it_was_saved(tmp_path, text):
    assert read(OTHELLO, written(tmp_path, text)) == LINES


def test_each_line_is_an_opening_even_where_it_could_go_on_from_the_last(tmp_path):
    assert read(OTHELLO, written(tmp_path, "f5d6\nc4\nd3\n")) == ["f5d6", "c4", "d3"]


def test_a_position_opens_once_by_whatever_moves_it_is_reached(tmp_path):
    path = written(tmp_path, "f5d6c3d3c4\nf5f6\nf5d6c4d3c3\nf5f6\n")
    with pytest.warns(UserWarning, match="earlier one are left out: 2"):
        assert read(OTHELLO, path) == ["f5d6c3d3c4", "f5f6"]


def test_other_games_and_archives_are_read(tmp_path):
    path = written(tmp_path, "Top 5 openings\n4453\nEdge play: 1 1 7\n4,4,5\n44 0\n")
    assert read(CONNECT_FOUR, path) == ["4453", "117", "445", "44"]
    assert read(CONNECT_FOUR, written(tmp_path, "number,moves\n1,4453\n")) == ["4453"]
    pgn = '[Event "a"]\n\n1. f5 d6 2. c3 *\n\n[Event "b"]\n\n1. f5 f6 2. e6 f4 *\n'
    assert read(OTHELLO, written(tmp_path, pgn, "two.pgn")) == LINES[:2]


@pytest.mark.parametrize(
    ("game", "text", "cause"),
    [
        (OTHELLO, "f5d6\nf5a1\n", "line 2 of .*move 2"),
        (OTHELLO, "f5d6\nf5d6z3\n", "line 2 of .*no list of othello's moves"),
        (OTHELLO, "f5f4d3ooe3d6\nf5\n", "line 1 of .*no list of othello's moves"),
        (OTHELLO, "f5\nf5ood3c4e3\n", "line 2 of .*no list of othello's moves"),
        (OTHELLO, "f5 d6 z3\n", "line 1 of .*no list of othello's moves"),
        (OTHELLO, "f5d6z3  Tiger\nf5", "line 1 of .*no list of othello's moves"),
        (OTHELLO, "f5,d6,z3\n", "line 1 of .*no list of othello's moves"),
        (OTHELLO, "f5d6c3 oops d3c4\n", "line 1 of .*no list of othello's moves"),
        (OTHELLO, "d3c3b3d2e1d6d7e3f4\n", "the game is over"),
        (OTHELLO, "Nothing here\n", "holds no openings"),
        (CONNECT_FOUR, "1,4453\n", "several ways"),
        (CONNECT_FOUR, "4453 2\n", "several ways"),
        (CONNECT_FOUR, "4483\n", "no list of connect_four's moves"),
    ],
)
def test_a_doubtful_file_is_refused_by_its_line(tmp_path, game, text, cause):
    with pytest.raises(PlygroundError, match=cause):
        read(game, written(tmp_path, text))


@pytest.mark.parametrize(
    ("game", "options", "cause"),
    [
        ("othello", {"openings": "even"}, "'balanced' or a file, and even does not exist"),
        ("othello", {"openings": ["f5"]}, "or the path of a file"),
        ("othello", {"openings": "balanced", "opening_plies": 4}, "not both"),
        ("othello:size=6", {"openings": "balanced"}, "these games do: othello, connect_four"),
        ("dice", {"openings": "balanced"}, "has no openings"),
    ],
)
def test_openings_that_cannot_be_played_are_refused(game, options, cause):
    with pytest.raises(PlygroundError, match=cause):
        plyground.match(game, "random", "random", **options)


def test_openings_of_several_lengths_are_played_told_recorded_and_resumed(tmp_path):
    path, record = written(tmp_path, "4\n4453\n12\n"), tmp_path / "games.jsonl"
    options = {"games": 12, "openings": path, "record": record, "workers": 1}
    # A tracker forfeits if the moves that it was told do not lead to the board that it sees.
    assert not plyground.match("connect_four", Tracker(), "random", **options).forfeits
    record.unlink()
    result = plyground.match("connect_four", "random", "random", **options)
    header, *games = read_record(record)
    lengths = [each.get("opening_plies", header["opening_plies"]) for each in games]
    starts = [
        CONNECT_FOUR.format_moves(g["actions"][:n]) for g, n in zip(games, lengths, strict=True)
    ]
    assert sorted(starts) == ["12"] * 4 + ["4"] * 4 + ["4453"] * 4
    assert [len(each["actions"]) - sum(each["moves"]) for each in games] == lengths
    assert plyground.load_moves(record).is_opening.sum() == sum(lengths)

    whole = without_timings(record)
    record.write_text("".join(record.read_text().splitlines(keepends=True)[:5]))
    for other in (
        {"openings": None, "opening_plies": 4},
        {"openings": written(tmp_path, "4\n4453\n13", "b")},
    ):
        with pytest.raises(PlygroundError, match="it was played with openings"):
            plyground.match("connect_four", "random", "random", **options | other, resume=True)
    moved = {"openings": path.rename(tmp_path / "moved.txt"), "workers": 2}
    resumed = plyground.match("connect_four", "random", "random", **options | moved, resume=True)
    assert (without_timings(record), resumed.pentanomial) == (whole, result.pentanomial)


def test_the_commands_take_them_and_the_seed_chooses_among_them(tmp_path, capsys):
    starts = []
    for seed, command in enumerate(("match", "tournament")):
        record = tmp_path / f"{command}.jsonl"
        flags = f"--openings balanced --games 20 --seed {seed} --workers 1 --json --record".split()
        main([command, "connect_four", "random", "random", *flags, str(record)])
        assert json.loads(capsys.readouterr().out)["openings"] == "balanced"
        games = [*read_record(record)][1:]
        starts.append({CONNECT_FOUR.format_moves(each["actions"][:12]) for each in games})
    assert len(starts[0]) == len(starts[1]) == 10
    assert starts[0] != starts[1]
    assert starts[0] | starts[1] <= {*read(CONNECT_FOUR, "balanced")}


def test_the_lists_are_frozen():
    summaries = [choose_openings(g, None, "balanced")[1].summary() for g in (OTHELLO, CONNECT_FOUR)]
    assert summaries == [
        {"count": 6000, "hash": "8ee8fb0aa0e24afb"},
        {"count": 1000, "hash": "7cfcb0434be3ccac"},
    ]


def test_othello_s_are_distinct_and_far_more_even_than_random_ones():
    boards, listed = [], choose_openings(OTHELLO, None, "balanced")[1].moves.tolist()
    for moves in listed:
        state = OTHELLO.initial_state()
        for action in moves:
            state = state.play(action)
        boards.append(state.words[:2])
    assert len(set(position_keys(np.array(boards)).tolist())) == len(boards)
    # A judge that did not choose them: a full search, with the ladder's older network.
    judge = plyground.make_agent(f"alphabeta:depth=4,weights={FIRST_WEIGHTS}", OTHELLO, seed=0)
    even, random = (
        np.mean([abs(judge.analyse(Playthrough(OTHELLO, 0, each).state).value) for each in lines])
        for lines in (listed[::30], draw_openings(OTHELLO, 8, 200, 0).tolist())
    )
    assert even < random / 3


def test_connect_four_s_are_draws():
    perfect = plyground.make_agent("perfect", CONNECT_FOUR)
    for moves in choose_openings(CONNECT_FOUR, None, "balanced")[1].moves[::100].tolist():
        assert perfect.analyse(Playthrough(CONNECT_FOUR, 0, moves).state).value == 0
