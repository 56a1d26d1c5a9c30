"""GGF, SGF, tables, and folders that hold several kinds."""

import bz2
import gzip
import json
import lzma
import re

import pytest

from plyground import PlygroundError
from plyground.agents.othello.archive import read_games
from tests.agents.othello.archive.samples import GAME, PASS, samples, squares_of, write

pytestmark = pytest.mark.filterwarnings("error")

SAMPLES = samples()
SQUARES = [sample.squares for sample in SAMPLES]
LINES = ["".join(sample.words) for sample in SAMPLES]
BOARD = "8 -------- -------- -------- ---O*--- ---*O--- -------- -------- -------- *"
FACTS = "PB[Zoé]PW[bob]DT[2003.12.15_13:24:03.MST]PC[Club]"


def coloured(sample, write_move, pass_word):
    return [
        f"{'BW'[ply % 2]}[{pass_word if action == PASS else write_move(action)}]"
        for ply, action in enumerate(sample.actions)
        if action != PASS or pass_word is not None
    ]


def ggf(sample, pass_word="PA", tags=f"TY[8]BO[{BOARD}]"):
    moves = coloured(sample, lambda action: f"{GAME.format_action(action)}/-1.5/0.2", pass_word)
    return f"(;GM[Othello]{FACTS}{tags}{''.join(moves)};)"


def sgf(sample, head="GM[2]", pass_word=""):
    moves = coloured(
        sample, lambda action: "abcdefgh"[action % 8] + "abcdefgh"[action // 8], pass_word
    )
    comment = r"C[a smile :) and B[a1\] (;]"
    return (
        f"(;FF[4]{head}SZ[8]{FACTS}\n;{moves[0]}{comment}\n(;{';'.join(moves[1:])})(;W[aa];B[bb]))"
    )


GAMES = {
    "an archive": lambda sample: f"1 {ggf(sample)}\r\n",
    "one line": lambda sample: ggf(sample, "pass").upper().replace("ZOÉ]PW[BOB", "Zoé]PW[bob"),
    "no passes": lambda sample: ggf(sample, None, tags=""),
    "seconds since 1970": lambda sample: re.sub(r"DT\[.*?\]", "DT[1071494643]", ggf(sample)),
    "sgf": sgf,
    "sgf without GM": lambda sample: sgf(sample, "", "tt"),
    "sgf with a set-up": lambda sample: sgf(sample, "GM[2]AB[de][ed]\nAW[dd] [ee]PL[B]"),
}


@pytest.mark.parametrize("writing", GAMES)
def test_ggf_and_sgf_give_moves_players_and_years(tmp_path, writing):
    games = read_games(write(tmp_path, {"a.ggf": "".join(map(GAMES[writing], SAMPLES))}))
    assert squares_of(games) == SQUARES
    assert {*games.years, *map(tuple, games.names)} == {2003, ("Zoé", "bob")}


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (ggf(SAMPLES[1])[:190], "the game is cut off"),
        (ggf(SAMPLES[1], tags="TY[s10r18]"), "size is 10"),
        (ggf(SAMPLES[1], tags="TY[8a]"), "anti-Othello"),
        (ggf(SAMPLES[1], tags=f"BO[{BOARD.replace('O*', '*O')}]"), "a position of its own"),
        (ggf(SAMPLES[1], tags="B[a1]"), "move 1: a1 is illegal"),
        (sgf(SAMPLES[1], "GM[1]"), r"GM\[1\] is not Othello"),
        (sgf(SAMPLES[1], "AB[dd][ee]AW[de][ed]"), "a position of its own"),
    ],
    ids=range(7),
)
def test_a_bad_game_does_not_spoil_its_neighbours(tmp_path, bad, cause):
    write(tmp_path, {"a.ggf": f"{ggf(SAMPLES[0])}\n{bad}\n{ggf(SAMPLES[2])}"})
    with pytest.raises(PlygroundError, match=f"a.ggf, game 2, .*{cause}"):
        read_games(tmp_path)
    games = read_games(tmp_path, skip_bad=True)
    assert (squares_of(games), games.skipped) == (SQUARES[:3:2], 1)


TABLES = {
    "plain": ("id,black,white,date,moves", "g1,Zoé,bob,2003-12-15,{line}"),
    "semicolons": (
        "sep=;\nMy games;;;\n\nMoves;Black Player;White Player;Year",
        "{line};Zoé;bob;2003",
    ),
    "tabs": (
        "blackName\tblackScore\twhiteName\tdate\tplay",
        "Zoé\t33\tbob\t15/12/2003\t{line} 33-31",
    ),
    "days as a spreadsheet counts them": ("black,white,date,moves", "Zoé,bob,37970,{line}"),
    "a list": ("black,white,year,x", 'Zoé,bob,2003,"{words}"'),
    "a move a cell": ("black,white,year,move1,move2", "Zoé,bob,2003,{cells},,"),
    "an opening too": ("opening,black,white,year,moves", "f5d6c3,Zoé,bob,2003,{line}"),
}


@pytest.mark.parametrize("table", TABLES)
def test_a_table_gives_its_column_of_moves(tmp_path, table):
    header, row = TABLES[table]
    rows = [
        row.format(line="".join(each.words), words=each.words, cells=",".join(each.words))
        for each in SAMPLES
    ]
    text = "\r\n".join([header, *rows[:5], "", header.splitlines()[-1], *rows[5:]])
    games = read_games(write(tmp_path, {"a.csv": text.encode("cp1252")}))
    assert squares_of(games) == SQUARES
    assert {*games.years, *map(tuple, games.names)} == {2003, ("Zoé", "bob")}


@pytest.mark.parametrize(
    ("text", "lengths"),
    [
        ("ann,bob,f5d6c3\ncy,dee,d3c5", [3, 2]),
        ("id,winner,moves\n1,1,f5d6\n2,-1,c4e3", [2, 2]),
        ("No,Black,White\n1,f5,d6\n2,c3,d3\n3,c4,f4", [6]),
        ("Ann, Bob\nf5d6, c3d3, c4f4", [6]),
        ("f5d6 # Perpendicular, the main line\nc3d3 # Tiger, too", [4]),
    ],
)
def test_a_table_is_told_from_a_transcript_with_commas(tmp_path, text, lengths):
    assert read_games(write(tmp_path, {"a.csv": text})).lengths.tolist() == lengths


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("who,first,second\nann,f5d6,d3c5", "moves in columns 2 and 3"),
        ("who,moves\nann,f5d6\nbob,f5a1", "line 3, move 2: a1 is illegal"),
        (
            'who,moves\nann,f5d6\n"bob' + ",f5d6\n" * 30_000,
            "line 3: a quote that opens here is not closed",
        ),
        ("who,moves\nann,f5d6\nbob,d3c5\ncy, jr,f5f6", "line 4: the moves are not in column 2"),
        ("f5d6 oops c3d3", "'oops' is no move"),
        ("f5  d6  oops  c3", "'oops' is no move"),
        ("f5d6 z9 Tiger", "z9 is no square"),
        (json.dumps({"moves": [{"m": "f5"}]}), "is JSON, .* WTHOR, PGN, GGF, SGF, CSV"),
        ('<?xml version="1.0"?>\n<game>f5d6</game>', "is XML"),
    ],
    ids=range(9),
)
def test_what_cannot_be_read_says_why(tmp_path, text, cause):
    with pytest.raises(PlygroundError, match=cause):
        read_games(write(tmp_path, {"games": text}) / "games")


@pytest.mark.parametrize(
    "line",
    [
        *["{moves:16}{name}", "{moves} {name}", "{moves}\t{name}", "{moves} ({name})"],
        *["{name}: {moves}", "{name} = {moves}", "{moves};{name}", '"{name}",{moves}'],
    ],
)
@pytest.mark.parametrize("title", ["", "Openings to learn\n\n"])
def test_an_opening_may_have_a_name(tmp_path, line, title):
    openings = {
        "Passive line, with a comma": "F5d6",
        "No Cat": "C4e3",
        "虎": "f5 d6 c3 d3 c4",
        "Parallel 2": "F5f4",
        "Comp'Oth": "F5f6E6f4",
    }
    text = title + "\n".join(line.format(name=name, moves=each) for name, each in openings.items())
    games = read_games(write(tmp_path, {"a.txt": text.encode()}))
    assert squares_of(games) == [GAME.parse_moves(each) for each in openings.values()]


def test_a_game_is_not_dropped_for_its_name_and_an_open_quote_costs_one_game(tmp_path):
    text = 'who,moves\n# 1 seed,f5d6\n# a comment\n"bob,f5f6\ncy,d3c5c6'
    games = read_games(write(tmp_path, {"a.csv": text}), skip_bad=True)
    assert (games.lengths.tolist(), games.skipped) == ([2, 3], 1)


def test_a_date_without_a_whole_year_is_remarked_on(tmp_path):
    with pytest.warns(UserWarning, match="dates such as '3/1/20' give no year"):
        assert read_games(write(tmp_path, {"a.csv": "date,moves\n3/1/20,f5d6"})).years == [0]
    with pytest.raises(PlygroundError, match="line 2: '3/1/20' gives no whole year"):
        read_games(tmp_path, years="2020")


def test_a_folder_gives_every_game_and_names_what_it_passes_over(tmp_path):
    read = {
        "a.txt": LINES[0],
        "b.csv": f"who,moves\nann,{LINES[1]}\nbob,\n",
        "c.GGF.bz2": bz2.compress(ggf(SAMPLES[2]).encode()),
        "d/e.sgf.gz": gzip.compress(sgf(SAMPLES[3]).encode()),
        "f.txt.xz": lzma.compress(LINES[4].encode()),
        ".DS_Store": b"\0",
    }
    others = {"g.json": "{}", "h.txt": LINES[0], "i.csv": "id,name\nb2,ann", "README": "", ".j": ""}
    with pytest.warns(UserWarning, match="passed over") as caught:
        games = read_games(write(tmp_path, read | others))
    assert squares_of(games) == SQUARES[:5]
    said = " ".join(str(each.message) for each in caught)
    assert {name for name in read | others if str(tmp_path / name) in said} == {*others, "b.csv"}
    assert "line 3: no moves in column 2" in said
    with pytest.raises(PlygroundError, match=r"c\.GGF\.bz2 is cut off"):
        read_games(write(tmp_path, {"c.GGF.bz2": read["c.GGF.bz2"][:50]}))
