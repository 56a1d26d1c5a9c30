import io
import re
import zipfile

import numpy as np
import pytest

from plyground import PlygroundError
from plyground.agents.othello.archive import ArchiveOptions, read_games
from plyground.agents.othello.archive.screening import parse_years
from tests.agents.othello.archive.samples import (
    GAME,
    PASS,
    PLAYERS,
    bitboards,
    database,
    header,
    samples,
    squares_of,
    write,
    wtb,
)

SAMPLES = samples()
SQUARES = [sample.squares for sample in SAMPLES]
LINES = ["".join(sample.words) for sample in SAMPLES]


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def with_passes(sample, word="pass"):
    return [word if action == PASS else GAME.format_action(action) for action in sample.actions]


def numbered(words, between):
    pairs = (" ".join(words[ply : ply + 2]) for ply in range(0, len(words), 2))
    return between.join(f"{number}. {pair}" for number, pair in enumerate(pairs, 1))


def pgn(moves, year=2000, black="Ito Ken", extra=""):
    tags = f'[Event "Open"]\n[Date "{year}.??.??"]\n[Black "{black}"]\n[White "Müller Zoé"]\n'
    return f"{tags}{extra}\n{moves}\n\n"


def test_wthor_files_give_games_names_and_scores(tmp_path):
    games = read_games(write(tmp_path, database()))
    assert squares_of(games) == SQUARES
    assert games.scores.tolist() == [sample.score for sample in SAMPLES]
    assert games.years.tolist() == [2000] * 6 + [2001] * 6
    assert games.names[:2].tolist() == [PLAYERS[1:3], PLAYERS[1::2]]
    assert games.programs[:2].tolist() == [[False, True], [False, False]]
    assert set(games.tournaments) == {"Open de Genève"}
    assert games.theoretical_scores[:3].tolist() == [-64, -62, -60]


def test_turns_are_the_positions_that_the_game_itself_reaches(tmp_path):
    games = read_games(write(tmp_path, database()))
    expected = [
        (
            bitboards(state),
            action,
            number,
            60 - (state.observation().sum(2) == 0).sum(),
            state.player,
        )
        for number, sample in enumerate(SAMPLES)
        for state, action in zip(sample.states, sample.actions, strict=False)
        if action != PASS
    ]
    assert any(PASS in sample.actions for sample in SAMPLES)
    turns, solved = games.turns(), games.theoretical_turns()
    assert list(zip(*(each.tolist() for each in vars(turns).values()), strict=True)) == expected
    assert solved.boards.tolist() == [row[0] for row in expected if row[3] == 36]
    signed = [SAMPLES[row[2]].score * (-1) ** row[4] for row in expected]
    assert turns.for_mover(games.scores).tolist() == signed


@pytest.mark.parametrize("name", ["a.wtb", "a.txt", "a.pgn"])
def test_an_unfinished_game_gives_moves_but_no_result(tmp_path, name):
    moves = LINES[0][:80]
    files = {"a.wtb": wtb([SQUARES[0][:40]]), "a.txt": moves, "a.pgn": pgn(f"{moves} 64-0")}
    games = read_games(write(tmp_path, files) / name)
    assert (len(games.turns()), games.finished.tolist()) == (40, [False])
    assert np.isnan([games.scores, games.theoretical_scores]).all()
    assert len(games.theoretical_turns()) == 0


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"all.zip": zipped(database())}, "all.zip"),
        ({"all": zipped({f"b/{name}": each for name, each in database().items()})}, "all"),
        ({f"{name}.ZIP": zipped({name: each}) for name, each in database().items()}, ""),
        ({f"deep/{name.swapcase()}": each for name, each in database().items()}, ""),
        (database() | {"again.zip": zipped(database())}, ""),
        (database() | {"._WTH_2000.wtb": b"\0", "README.txt": "f5 opens", "a.doc": b"\0"}, ""),
        (database([2000]), "WTH_2000.wtb"),
    ],
)
@pytest.mark.filterwarnings("ignore:passed over")
def test_any_packing_reads_the_same(tmp_path, files, name):
    games = read_games(write(tmp_path, files) / name)
    assert (squares_of(games), games.names[0].tolist()) == (SQUARES, PLAYERS[1:3])


def test_filters(tmp_path):
    write(tmp_path, database() | {"WTH_1990.wtb": wtb(SQUARES, 1990)[:99]})
    assert squares_of(read_games(tmp_path, years=2001)) == SQUARES[6:]
    assert squares_of(read_games(tmp_path, years="1995-", players="humans")) == SQUARES[1::2]
    assert squares_of(read_games(tmp_path, years=[2000], players="programs")) == SQUARES[:6:2]
    learning, testing = ArchiveOptions(str(tmp_path), "2000-", test_years="2001").read_archive()
    assert (squares_of(learning), squares_of(testing)) == (SQUARES[:6], SQUARES[6:])


def test_years_as_people_write_them():
    assert parse_years("years", "1999 - 2001, 2005 2007") == {1999, 2000, 2001, 2005, 2007}
    assert max(parse_years("years", "-2018")) + 1 == min(parse_years("years", "2019-"))
    for text in ("", "-", "19", "2001-1999", "2019..2021"):
        with pytest.raises(PlygroundError, match="years must be years such as"):
            parse_years("years", text)


WRITINGS = {
    "plain": lambda sample: "".join(sample.words),
    "upper case and spaces": lambda sample: " ".join(sample.words).upper(),
    "black in upper case": lambda sample: re.sub(
        "(..)(..)", lambda pair: pair[1].upper() + pair[2], "".join(sample.words)
    ),
    "commas and a score": lambda sample: f'"{", ".join(sample.words)}",33-31',
    "signs": lambda sample: "".join(f"{'+-'[n % 2]}{w}" for n, w in enumerate(sample.words)),
    "passes": lambda sample: "".join(with_passes(sample)),
    "short passes": lambda sample: "".join(with_passes(sample, "PA")),
    "dashes for passes": lambda sample: "\t".join(with_passes(sample, "--")),
    "closing passes": lambda sample: " ".join([*with_passes(sample, "PS"), "pass", "pass"]),
    "numbered": lambda sample: numbered(sample.words, " "),
    "numbered tightly": lambda sample: numbered(sample.words, "").replace(" ", ""),
    "numbered lines": lambda sample: numbered(with_passes(sample), "\n"),
    "a move a line": lambda sample: "\n".join(with_passes(sample)),
    "wrapped": lambda sample: re.sub("(.{20})", "\\1\n", "".join(sample.words)),
    "captions": lambda sample: f"Round 3: Anna against Bob\n{''.join(sample.words)} # a1\n",
}


@pytest.mark.parametrize("writing", WRITINGS)
@pytest.mark.parametrize(
    ("ending", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r", "utf-16")]
)
def test_a_transcript_reads_the_same_however_it_is_written(tmp_path, writing, ending, encoding):
    text = "\n".join(map(WRITINGS[writing], SAMPLES)).replace("\n", ending)
    assert squares_of(read_games(write(tmp_path, {"a.txt": text.encode(encoding)}))) == SQUARES


@pytest.mark.parametrize(
    "game",
    ["e6f4f3d6 c4c5f6f5 b6e3d3b5", "f5d6c4d3 e6f4e3f6 c5c3d2e2", "f5d6c5f4 d3e3f6e6 g4c4b5f3"],
)
def test_a_game_is_not_split_at_a_line_that_could_also_open_one(tmp_path, game):
    lines = game.split()
    assert read_games(write(tmp_path, {"a.txt": lines[1]})).lengths.tolist() == [4]
    assert read_games(write(tmp_path, {"a.txt": "\n".join(2 * lines)})).lengths.tolist() == [12, 12]
    openings = "\n".join(2 * lines[:2])
    assert read_games(write(tmp_path, {"a.txt": openings})).lengths.tolist() == [4, 4, 4, 4]


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
@pytest.mark.filterwarnings("ignore:passed over")
def test_a_zip_file_with_any_byte_damaged_is_read_or_skipped(tmp_path, monkeypatch, method):
    monkeypatch.setattr("plyground.agents.othello.archive.sources.MAX_BYTES", 1 << 32)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        archive.writestr("é.txt", LINES[0])
    write(tmp_path, {"good.txt": LINES[1]})
    for index in range(packed.tell()):
        damaged = bytearray(packed.getvalue())
        damaged[index] ^= 0xFF
        games = read_games(write(tmp_path, {"a.zip": damaged}), skip_bad=True)
        assert squares_of(games) in (SQUARES[:2], SQUARES[1:2])


def test_a_zip_file_inside_another_is_named_as_such(tmp_path):
    write(tmp_path, {"all.zip": zipped({"2000.zip": zipped(database())})})
    with pytest.raises(PlygroundError, match=r"all\.zip/2000\.zip is a zip file inside another"):
        read_games(tmp_path)


def test_openings_one_a_line_stay_apart(tmp_path):
    write(tmp_path, {"a.txt": "\n".join(line[:12] for line in LINES)})
    assert squares_of(read_games(tmp_path)) == [squares[:6] for squares in SQUARES]


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1", "utf-16"])
def test_pgn_with_comments_variations_and_odd_tags(tmp_path, encoding):
    first, *rest = with_passes(SAMPLES[0])
    annotated = f'1. {first}! $1 {{see [Event "x"]; a1}} (1. a1 (b2) h8) ; c3\n{" ".join(rest)} 1-0'
    text = pgn(annotated, black=r"The \"Bot\" (ito)") + pgn(numbered(SAMPLES[1].words, "\n"), 1999)
    text = f"My games\n{text}".replace("[Date", "[ DATE ").replace("\n", "\r\n")
    games = read_games(write(tmp_path, {"a.pgn": text.encode(encoding)}))
    assert (squares_of(games), games.years.tolist()) == (SQUARES[:2], [2000, 1999])
    assert games.names.tolist() == [['The "Bot" (ito)', "Müller Zoé"], ["Ito Ken", "Müller Zoé"]]
    assert squares_of(read_games(tmp_path, players="humans", years="-2000")) == SQUARES[1:2]


def spoiled(code):
    content = bytearray(wtb(SQUARES[:3]))
    content[16 + 68 + 8 + 4] = code
    return bytes(content)


def between(line):
    return f"{LINES[0]}\n{line}\n{LINES[2]}\n"


A1_FIFTH = f"{LINES[1][:8]}a1{LINES[1][10:]}"


@pytest.mark.parametrize(
    ("name", "content", "cause", "kept", "skipped"),
    [
        ("a.wtb", wtb(SQUARES[:3])[:100], " is cut off at game 2 of 3, move 9", [0], 2),
        ("a.wtb", wtb(SQUARES[:3])[:9], " is cut off in its header", [], 1),
        ("a.wtb", wtb(SQUARES[:1]) + bytes(68), " goes on after game 1", [0], 1),
        ("a.wtb", wtb(SQUARES[:3], size=10), " is for a board of 10 x 10 from game 1", [], 3),
        ("a.wtb", wtb(SQUARES[:1], puzzles=1), " is not a WTHOR file of games", [], 1),
        ("a.wtb", spoiled(11), ", game 2, move 5: a1 is illegal", [0, 2], 1),
        ("a.wtb", spoiled(99), ", game 2, move 5: 99 is no square", [0, 2], 1),
        ("a.wtb", spoiled(0), ", game 2, move 5: it is missing", [0, 2], 1),
        ("a.txt", between(A1_FIFTH), ", line 2, game 2, move 5: a1 is illegal", [0, 2], 1),
        ("a.txt", between(f"a1{LINES[1]}"), ", line 2, game 2, move 1: a1 is illegal", [0, 2], 1),
        ("a.txt", between("f5 pass d6"), ", line 2, game 2, move 2: a pass is illegal", [0, 2], 1),
        ("a.txt", between("f5d6a10"), ", line 2, game 2, move 3: a10 is no square", [0, 2], 1),
        ("a.txt", between("f5d6c"), ", line 2, game 2, move 3: 'c' is cut off", [0, 2], 1),
        (
            "a.txt",
            between(re.sub("(....)", "\\1\n", A1_FIFTH)),
            ", line 4, game 2, move 5: a1 is illegal",
            [0, 2],
            1,
        ),
        ("a.txt", wtb(SQUARES[:1]), " is not text", [], 1),
        ("a.pgn", pgn(LINES[0]) + pgn(A1_FIFTH), ", game 2, move 5: a1 is illegal", [0], 1),
        ("a.pgn", pgn(LINES[0]) + '[Event "Op', ", game 2, move 1: a tag is cut off", [0], 1),
        ("a.pgn", pgn(LINES[0]) + pgn("")[:25], ", game 2, move 1: a tag is cut off", [0], 1),
        ("a.pgn", pgn(LINES[0]) + pgn(""), ", game 2, move 1: the moves are cut off", [0], 1),
        ("a.pgn", pgn("f5 {so"), ", game 1, move 2: a comment is cut off", [], 1),
        ("a.pgn", pgn("f5", extra='[Size "10"]'), ", game 1, move 1: the board's size", [], 1),
        ("a.pgn", pgn("f5", extra='[FEN "8/xo6"]'), ", game 1, move 1: it starts from", [], 1),
        ("a.zip", zipped(database())[:200], " is cut off, or is not a zip file", [], 1),
        ("a.zip", zipped({"b.wtb": spoiled(11)}), "/b.wtb, game 2, move 5: a1 is", [0, 2], 1),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_a_bad_game_is_named_or_counted(tmp_path, name, content, cause, kept, skipped):
    write(tmp_path, {name: content, "good.txt": LINES[3]})
    with pytest.raises(PlygroundError, match=re.escape(f"{tmp_path / name}{cause}")):
        read_games(tmp_path)
    games = read_games(tmp_path, skip_bad=True)
    assert (squares_of(games), games.skipped) == ([SQUARES[n] for n in (*kept, 3)], skipped)


@pytest.mark.parametrize(
    ("files", "options", "cause"),
    [
        ({}, {}, "games does not exist"),
        ({"a.doc": "f5"}, {}, "holds no games; games are read from .wtb, "),
        ({"a.txt": ""}, {}, "holds no games; the formats are WTHOR, "),
        ({"a.txt": "a1"}, {"skip_bad": True}, "only bad games; the first: .*a1 is illegal"),
        (database(), {"years": 1999}, "holds no games in those years"),
        (database(), {"players": "cats"}, "valid choices: all, humans, programs"),
        ({"a.wtb": wtb(SQUARES)}, {"players": "humans"}, "12 games .* lack a player's name"),
        (database() | {"WTHOR.JOU": header(names=4)}, {}, "WTHOR.JOU is cut off"),
    ],
)
def test_nothing_to_read_says_why(tmp_path, files, options, cause):
    with pytest.raises(PlygroundError, match=cause):
        read_games(write(tmp_path / "games", files), **options)


@pytest.mark.reference_data
def test_the_whole_database_replays_to_its_recorded_scores(reference_data):
    folder = reference_data / "othello" / "wthor"
    games = read_games(folder)
    files = (np.fromfile(path, np.uint8, offset=16) for path in sorted(folder.glob("*.wtb")))
    records = np.concatenate(list(files)).reshape(-1, 68)
    assert (len(games), (~games.finished).sum()) == (len(records), 413)
    assert (games.scores == 2.0 * records[:, 6] - 64)[games.finished].all()
    assert len(games.turns()) == np.count_nonzero(records[:, 8:])


@pytest.mark.reference_data
def test_the_pgn_years_equal_their_wtb(reference_data):
    written = read_games(reference_data / "othello" / "pgn")
    packed = read_games(reference_data / "othello" / "wthor", years="2020-2021")
    assert len(written) == 1200
    for column in ("moves", "years", "scores", "names", "tournaments"):
        assert np.array_equal(getattr(written, column), getattr(packed, column))
