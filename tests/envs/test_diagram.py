"""Boards as positions, and Connect Four's lines with a score."""

import numpy as np
import pytest

from plyground import PlygroundError, make_game

FOUR = make_game("connect_four")
ROWS = ["-------"] * 3 + ["---X---", "---O---", "OX-XOOX"]
BY_COLUMNS = "".join(row[column] for column in range(7) for row in reversed(ROWS))
UCI = ",".join(BY_COLUMNS.lower().replace("-", "b"))
DIGITS = [["-XO".index(cell) for cell in row] for row in ROWS]


@pytest.mark.parametrize(
    "spec",
    [
        *["connect_four", "connect_four:rows=4,columns=11", "othello", "isolation"],
        *["tic_tac_toe", "tic_tac_toe:rows=10,columns=16,connect=5"],
    ],
)
def test_a_printed_board_is_read_back(spec):
    game = make_game(spec)
    state = game.initial_state()
    for ply in range(70):
        read = game.parse_position(str(state))
        assert (str(read), read.legal_actions()) == (str(state), state.legal_actions())
        if state.is_over:
            break
        state = state.play(state.legal_actions()[7 * ply % len(state.legal_actions())])


@pytest.mark.parametrize(
    "text",
    [
        UCI,
        f"{UCI.upper().replace(',', ';')};win\r\n",
        str([cell for row in DIGITS for cell in row]),
        str(DIGITS),
        repr(np.array(DIGITS, float)),
        "\n-------------\n".join("|".join(row).replace("-", " ").rstrip() for row in ROWS),
        "\n".join(" ".join(map(str, row)) for row in DIGITS),
        "\r\n".join(ROWS).replace("-", "."),
        "/".join(ROWS),
        "\n".join(
            [*(f"|{'|'.join(row)}|".replace("-", " ") for row in ROWS), "+-+", "0 1 2 3 4 5 6"]
        ),
    ],
    ids=range(10),
)
def test_other_programs_boards_of_connect_four(text):
    assert FOUR.parse_position(text) == FOUR.parse_position("44417526")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (UCI[2:], "6 rows of 7 cells, and this has 41"),
        ("\n".join(map("".join, zip(*ROWS, strict=True))), "42 cells on 7 lines"),
        ("\n".join(reversed(ROWS)), "a stone floats in column 1"),
        (UCI.replace("x", "o", 1), "3 X and 5 O cannot arise"),
        ("\n".join([*ROWS, "O to move"]), "cannot arise with O to move"),
        ("4453 2", "write 4453 if it is a score, or else 44532"),
        ("4453,11", "may be a score or more moves"),
        ("4,4,5,3 2", "may be a score or more moves"),
        ("4 4 5 3\t2", "may be a score or more moves"),
    ],
    ids=range(9),
)
def test_what_is_impossible_or_in_doubt_is_refused(text, cause):
    with pytest.raises(PlygroundError, match=cause):
        FOUR.parse_position(text)


@pytest.mark.filterwarnings("error")
def test_moves_in_groups_end_in_no_score():
    assert FOUR.parse_position("44 53 12") == FOUR.parse_position("445312")
