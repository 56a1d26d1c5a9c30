"""Othello's transcripts, diagrams and GGF, wherever a position is asked for."""

import pytest

from plyground import PlygroundError, make_game
from plyground.envs.othello.ggf import format_ggf, parse_ggf
from tests.agents.othello.archive.samples import GAME, PASS, samples

MUST_PASS = "d3c3b3b2f5a3a1c1"
AFTER_F5 = "-" * 27 + "OX" + "-" * 6 + "XXX" + "-" * 26
OWN_START = f"(;GM[Othello]PB[a (b)]BO[8 {AFTER_F5.replace('X', '*')} O]"


@pytest.mark.parametrize("word", ["pass", "PA", "ps", "p"])
def test_a_pass_reads_the_same_everywhere(word):
    assert GAME.parse_action(word) == PASS
    assert GAME.parse_position(MUST_PASS + word) == GAME.parse_position(MUST_PASS).play(PASS)
    for sample in samples():
        words = [word if each == PASS else GAME.format_action(each) for each in sample.actions]
        assert GAME.parse_moves(" ".join([*words, word, word])) == sample.actions


@pytest.mark.parametrize(
    "text",
    [
        "1. F5",
        f"{AFTER_F5} O; D6:+0; F4:-4;\r\n",
        f"{AFTER_F5.replace('X', 'b').replace('O', 'w').replace('-', '.')}\nWhite to move\n% one",
        "1 (;GM[Othello]B[F5/0.00/1.2];)",
        "(;GM[2]SZ[8];B[fe])",
        f"{OWN_START};)",
    ],
)
def test_every_way_to_write_a_position(text):
    assert GAME.parse_position(text) == GAME.parse_position("f5")


def test_ggf_is_read_back_from_any_start_and_with_passes_left_out():
    for sample in samples():
        for ply in (0, 31):
            start, actions = sample.states[ply], sample.actions[ply:]
            text = format_ggf(start, actions)
            for each in (text, text.replace("B[PA]", "").replace("W[PA]", "")):
                found = parse_ggf(GAME, each)
                assert (str(found[0]), found[1]) == (str(start), actions)
                assert str(found[2]) == str(sample.states[-1])
    small = make_game("othello:size=6").initial_state()
    assert parse_ggf(small.game, format_ggf(small, [])) == (small, [], small)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("19", "'19' is not a move"),
        ("f5 pa", "pass is illegal"),
        (AFTER_F5, "and then the side to move; this one has 64 marks"),
        (f"{AFTER_F5} O; D6:+0;\n" * 2, "several positions"),
        (f"{OWN_START}B[d6];)", "move 1 of the game: it is not black's turn"),
        (f"{OWN_START}W[a1];)", "move 1 of the game: a1 is illegal"),
        (f"{OWN_START}W[d6", "cut off"),
        (f"{OWN_START};)" * 2, "found 2"),
        ("(;GM[Othello]TY[10];)", "size is 10"),
    ],
    ids=range(9),
)
def test_a_bad_position_names_its_cause(text, cause):
    with pytest.raises(PlygroundError, match=cause):
        GAME.parse_position(text)
