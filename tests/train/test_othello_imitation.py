import json
import lzma
import shutil

import numpy as np
import pytest

from plyground import PlygroundError
from plyground.agents.othello.imitation.engine_games import play_engine_games
from plyground.agents.othello.imitation.predictor import load_predictor, log_chances
from plyground.train.othello_imitation import Imitation, main
from plyground.train.othello_imitation_parts.options import ImitationOptions
from plyground.train.othello_imitation_parts.splits import make_splits
from tests.agents.othello.archive.samples import database, sample_games, write
from tests.conftest import ROOT

ENGINE = "alphabeta:depth=2,eval=classic"


def train(folder, *arguments):
    main(["--run-dir", str(folder), *map(str, arguments)])
    return json.loads((folder / "result.json").read_text())


@pytest.fixture
def games(tmp_path):
    return write(tmp_path / "games", database((2000, 2001, 2002)))


@pytest.mark.slow
def test_without_games_it_learns_from_the_engine_and_says_so(tmp_path, capsys):
    options = ("--preset", "smoke", "--engine-games", 200, "--most-steps", 25)
    result = train(tmp_path, "--engine", ENGINE, *options)
    printed = capsys.readouterr()
    assert f"our own engine ({ENGINE}), not masters" in printed.err
    assert f"our own engine ({ENGINE}), not of masters" in printed.out
    assert result["curve"][-1]["step"] == 25
    assert (result["teacher"], sum(result["games"].values())) == ("engine", 200)
    # A random guess is right about one time in five.
    assert result["test"]["unseen"]["with_choice"]["top1"] > 0.4
    assert result["test"]["all"]["moves_01-10"]["positions"] == 2 * result["games"]["test"]


def test_engine_games_are_whole_and_follow_the_seed():
    first, again, other = (play_engine_games(ENGINE, 20, seed) for seed in (0, 0, 1))
    assert first.finished.all()
    assert np.array_equal(first.moves, again.moves)
    assert len(np.unique(np.r_[first.moves, other.moves], axis=0)) == 40


def test_games_are_split_by_year_or_else_by_game(games):
    by_year = make_splits(ImitationOptions(games=games, test_years="2002", validation_years="2000"))
    assert [set(part.years) for part in by_year[:3]] == [{2001}, {2000}, {2002}]
    by_game = make_splits(ImitationOptions(games=games))
    assert [len(part) for part in by_game[:3]] == [10, 1, 1]
    assert len(np.unique(np.concatenate([part.moves for part in by_game[:3]]), axis=0)) == 12


def test_an_interrupted_run_resumes_to_the_same_bytes(games, tmp_path, monkeypatch):
    options = ("--games", games, "--test-years", 2002, "--batch-size", 200, "--epochs", 2)
    whole = train(tmp_path / "whole", *options)
    with monkeypatch.context() as patch:
        patch.setattr(Imitation, "publish", lambda _: (_ for _ in ()).throw(KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt, match="--resume"):
            train(tmp_path / "parts", *options, "--checkpoint-every", 2)
    others = write(tmp_path / "others", database((2001, 2002)))
    with pytest.raises(PlygroundError, match="data of --games changed"):
        train(tmp_path / "parts", "--resume", "--games", others)
    resumed = train(tmp_path / "parts", "--resume", "--games", games.rename(tmp_path / "moved"))
    assert resumed["test"] == whole["test"]
    assert len({path.read_bytes() for path in tmp_path.glob("*/model.safetensors")}) == 1


def test_a_run_resumes_though_its_engine_would_play_other_games(tmp_path, monkeypatch):
    options = ("--engine", ENGINE, "--engine-games", 70, "--batch-size", 100, "--most-steps", 2)
    train(tmp_path / "whole", *options)
    with monkeypatch.context() as patch:
        patch.setattr(Imitation, "publish", lambda _: (_ for _ in ()).throw(KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            train(tmp_path / "parts", *options, "--checkpoint-every", 1)
    monkeypatch.setattr(
        "plyground.train.othello_imitation_parts.splits.play_engine_games",
        lambda *_: sample_games(),
    )
    train(tmp_path / "parts", "--resume")
    assert len({path.read_bytes() for path in tmp_path.glob("*/model.safetensors")}) == 1


def test_overwriting_a_run_spares_the_games_in_its_folder(games, tmp_path):
    with pytest.raises(PlygroundError, match="would delete --games"):
        train(tmp_path, "--games", games, "--overwrite")


def test_a_bad_game_stops_the_run_before_it_starts_or_is_counted(games, tmp_path, capsys):
    write(games, {"more.txt": "f5d6\nf5a1"})
    with pytest.raises(PlygroundError, match=r"more\.txt, line 2, game 2, move 2: a1 is illegal"):
        train(tmp_path / "run", "--games", games)
    assert not (tmp_path / "run").exists()
    assert train(tmp_path / "run", "--games", games, "--skip-bad")["skipped"] == 1
    assert "; 1 unfinished; 1 bad and left out." in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--years 2000", "need --games"),
        ("--validation-years 2000", "needs --games"),
        ("--engine python:class=plyground.Agent", "one of Plyground's own agents"),
        ("--games GAMES --test-years 1999", "none of the games is from --test-years 1999"),
        ("--games GAMES --test-years 2000-", "leaves no games to learn from"),
        ("--games GAMES --test-years 2001- --validation-years 2002", "must not overlap"),
        ("--games GAMES --years 20", "--years must be years such as"),
        ("--games GAMES --epochs 0", "--epochs must be"),
        ("--games GAMES/two.log", "at least 3 different games"),
        ("--games GAMES --batch-size 50 --learning-rate 1e30", "diverged at step"),
    ],
)
def test_a_mistake_gets_one_line(games, tmp_path, arguments, cause):
    write(games, {"two.log": "f5d6\nf5f6"})
    with pytest.raises(PlygroundError, match=cause):
        train(tmp_path / "run", *(word.replace("GAMES", str(games)) for word in arguments.split()))


def test_a_run_in_version_1_of_the_formats_keeps_its_meaning_and_resumes(games, tmp_path):
    """Stopped after one step of two. Its tables repeat, so that they compress. Never regenerate."""
    stored = ROOT / "tests" / "formats" / "othello_imitation-run-v1"
    folder = shutil.copytree(stored, tmp_path / "run", ignore=shutil.ignore_patterns("*.xz"))
    for name in ("model.safetensors", "checkpoint.safetensors"):
        (folder / name).write_bytes(lzma.decompress((stored / f"{name}.xz").read_bytes()))
    turns = sample_games().turns()[5:60:10]
    found = log_chances(load_predictor(folder), turns.boards)[np.arange(6), turns.moves]
    assert found == pytest.approx([-2.206, -2.177, -2.223, -1.562, -2.294, -0.51], abs=0.002)
    result = train(folder, "--resume", "--games", games)
    assert [point["step"] for point in result["curve"]] == [1, 2]
