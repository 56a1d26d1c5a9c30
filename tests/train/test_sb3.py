import json
import shutil

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import plyground
from plyground.agents.sb3.models import ALGORITHMS
from plyground.cli.main import main
from plyground.envs.registry import GAMES
from plyground.train.checkpoint import FORMAT
from plyground.train.options import read_options
from plyground.train.sb3 import Sb3
from tests.agents.sb3.test_network import positions
from tests.conftest import ROOT

TINY = ["--steps=2048", "--stages=4", "--envs=32", "--rollout=8", "--batch-size=128"]
TINY += ["--snapshot-every=256", "--pool-size=3", "--match-games=0"]


def train(folder, *arguments):
    main(["train", "sb3", "--run-dir", str(folder), *arguments])
    return json.loads((folder / "result.json").read_text())


def model_bytes(folder):
    return (folder / "model.safetensors").read_bytes()


@pytest.mark.parametrize(
    ("game", "algorithm"),
    [
        *(
            pytest.param(name, "maskable_ppo", marks=[pytest.mark.slow] * (name != "connect_four"))
            for name in GAMES
        ),
        ("othello", "ppo"),
        ("tsp", "a2c"),
        ("dice", "dqn"),
    ],
)
def test_a_run_saves_one_policy_for_us_and_for_sb3(tmp_path, game, algorithm):
    train(tmp_path, *TINY, "--stages=1", "--steps=1024", "--game", game, "--algorithm", algorithm)
    observations, masks = positions(game, steps=5)
    rows = np.arange(len(masks))
    ours, zipped = (
        plyground.make_agent(f"sb3:path={path},temperature=1", game).action_probabilities(
            observations, masks
        )
        for path in (tmp_path, tmp_path / "model.zip")
    )
    assert (ours == zipped).all()
    model = ALGORITHMS[algorithm][0].load(tmp_path / "model.zip", plyground.make_sb3(game))
    actions = model.predict(observations, deterministic=True)[0]
    assert masks[rows, actions].all()
    np.testing.assert_allclose(ours[rows, actions], ours.max(1), atol=1e-5)


@pytest.mark.parametrize(
    ("game", "policy", "algorithm"),
    [
        ("connect_four", "mlp", "maskable_ppo"),
        ("othello", "cnn", "maskable_ppo"),
        pytest.param("connect_four:rows=5,columns=9", "cnn", "ppo", marks=pytest.mark.slow),
        ("dice", "cnn", "dqn"),
        ("tsp:cities=5", "cnn", "a2c"),
        ("python:class=examples.kalah.Kalah", None, "maskable_ppo"),
    ],
)
def test_a_raw_policy_learns_any_game_and_plays_as_in_sb3(tmp_path, game, policy, algorithm):
    flags = ["--game", game, "--algorithm", algorithm, *(["--policy", policy] if policy else [])]
    train(tmp_path, *TINY, "--stages=1", "--steps=512", "--width=32", *flags)
    assert json.loads((tmp_path / "options.json").read_text())["options"]["policy"] == (
        policy or "mlp"
    )
    observations, masks = positions(game, steps=4)
    model = ALGORITHMS[algorithm][0].load(tmp_path / "model.zip")
    masked = {"action_masks": masks} if algorithm == "maskable_ppo" else {}
    theirs = model.predict(observations, deterministic=True, **masked)[0]
    is_legal = masks[np.arange(len(masks)), theirs] == 1
    assert is_legal.any()
    for path in (tmp_path, tmp_path / "model.zip"):
        ours = plyground.make_agent(f"sb3:path={path}", game).act_batch(observations, masks)
        assert (ours == theirs)[is_legal].all()


def test_the_stored_raw_policy_still_plays():
    folder = ROOT / "tests" / "formats" / "sb3-mlp-v2"
    for path in (folder, folder / "model.zip"):
        result = plyground.grade("tic_tac_toe", f"sb3:path={path}")
        assert result.details["first_win_against_random"] == pytest.approx(0.8646, abs=1e-3)


def test_tensorboard_shows_what_the_manual_says(tmp_path, capsys):
    result = train(tmp_path, "--game=tic_tac_toe", "--preset=smoke", "--opponents", "tactical")
    events = EventAccumulator(str(tmp_path / "events")).Reload()
    tags = set(events.Tags()["scalars"])
    assert {"match/level:n=2/score", "grade/exploitability", "games/length"} <= tags
    assert {"seat_0/win", "seat_1/loss", "against/snapshots", "against/tactical"} <= tags
    assert [event.step for event in events.Scalars("seat_1/loss")] == [8192, 16384]
    manual = (ROOT / "docs" / "sb3.md").read_text(encoding="utf-8")
    own = [tag for tag in tags if tag.startswith(("games/", "speed/", "train/"))]
    assert [tag for tag in own if f"`{tag}`" not in manual] == []
    against_random = result["matches"][0]
    assert (against_random["opponent"], against_random["games"]) == ("random", 200)
    assert against_random["interval"][0] > 0.6
    assert f"{against_random['value']:.1%}" in capsys.readouterr().out


@pytest.mark.parametrize(
    "flags",
    [
        ["--game=connect_four", "--opponents", "tactical"],
        ["--game=connect_four", "--policy=mlp", "--width=32"],
        ["--game=coin_arena", "--algorithm=dqn", "--rollout=2", "--steps=512"],
    ],
)
def test_a_resumed_run_equals_an_unbroken_one_pool_included(tmp_path, monkeypatch, flags):
    train(tmp_path / "whole", *TINY, *flags)
    learn, calls = Sb3.train, iter(range(100))

    def interrupted(trainer):
        scalars = learn(trainer)
        if next(calls) == 3:
            raise KeyboardInterrupt
        return scalars

    monkeypatch.setattr(Sb3, "train", interrupted)
    with pytest.raises(SystemExit, match="130"):
        train(tmp_path / "broken", *TINY, *flags)
    assert (
        len(
            FORMAT.load(tmp_path / "broken" / "checkpoint.safetensors")[1]["state"]["snapshots"][
                "list"
            ]
        )
        > 1
    )
    train(tmp_path / "broken", "--resume", "--workers=2")
    assert model_bytes(tmp_path / "whole") == model_bytes(tmp_path / "broken")


def test_a_changed_opponent_does_not_resume(tmp_path, capsys):
    flags = [*TINY, "--game=tic_tac_toe", "--steps=1", "--match-games=0", "--overwrite"]
    rival, run = tmp_path / "rival", tmp_path / "run"
    train(rival, *flags)
    train(run, *flags, "--opponents", f"sb3:path={rival}")
    train(run, "--resume")
    train(rival, *flags, "--seed=1")
    for more, cause in (([], f"={rival} changed"), (["--opponents", "random"], "resume with")):
        with pytest.raises(SystemExit, match="2"):
            train(run, "--resume", *more)
        assert cause in capsys.readouterr().err


def test_a_run_that_version_1_stored_still_resumes(tmp_path):
    """Stopped after one stage of two. Never regenerate its files."""
    folder = shutil.copytree(ROOT / "tests" / "formats" / "sb3-run-v1", tmp_path / "run")
    board, mask = np.zeros((1, 3, 3, 2)), np.ones((1, 9))
    for name in ("model.safetensors", "model.zip"):
        agent = plyground.make_agent(f"sb3:path={folder / name},temperature=1", "tic_tac_toe")
        assert agent.action_probabilities(board, mask)[0, [0, 1, 4]] == pytest.approx(
            [0.1133, 0.1034, 0.1331], abs=1e-4
        )
    result = train(folder, "--resume")
    assert (result["stage"], result["steps"]) == (2, 2048)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--game=chess"], "unknown game 'chess'"),
        (["--algorithm=dqn"], "suits only dice and coin_arena"),
        (["--steps=0"], "--steps must be"),
        (["--gamma=nan"], "--gamma must be"),
        (["--width=40"], "multiple of 32"),
        (["--match-games=3"], "must be even"),
        (["--envs=3", "--rollout=1", "--batch-size=2"], "a batch of one"),
        (["--opponents", "greedy"], "'greedy' does not suit connect_four"),
        (["--opponents", "human"], "cannot be human"),
        (["--self-play=0.5"], "needs fixed opponents"),
        (["--game=dice", "--opponents", "random"], "one player"),
        (["--game=tic_tac_toe", "--opening-plies=9"], "opening"),
        (["--game=tsp:cities=500"], "takes 200 cities"),
    ],
)
def test_a_mistake_is_one_line_and_nothing_is_written(tmp_path, capsys, flags, cause):
    with pytest.raises(SystemExit, match="2"):
        train(tmp_path / "run", *flags)
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "run").exists()


def test_overwrite_spares_an_opponent_in_the_run_s_folder(tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        train(tmp_path, "--overwrite", "--opponents", f"sb3:path={tmp_path}")
    assert "--overwrite would delete --opponents" in capsys.readouterr().err


def test_a_tour_beyond_the_solver_trains_ungraded_and_short_stages_warn(tmp_path, capsys):
    flags = ["--game=tsp:cities=51", "--envs=2", "--steps=80", "--stages=2", "--match-games=2"]
    assert train(tmp_path, *flags)["grade"] is None
    assert capsys.readouterr().err.count("no game ended in the first stage") == 1


def test_by_default_a_stage_holds_a_whole_game():
    def stages(*flags):
        return read_options(Sb3.Options, flags, "sb3").stages

    assert {stages(f"--game={name}") for name in GAMES} == {20}
    assert stages("--game=tsp:cities=120") == 1_000_000 // 512 // 120
    assert stages("--game=coin_arena:ticks=300") == 2_000_000 // 512 // 300
    assert stages("--steps=1") == 1


def test_flags_override_a_games_tuned_settings():
    def chosen(*flags):
        options = read_options(Sb3.Options, ["--game=coin_arena:ticks=50", *flags], "sb3")
        return options.opponents, options.self_play, options.steps

    assert chosen() == (("greedy", "partition"), 0.5, 2_000_000)
    assert chosen("--opponents", "--preset=long") == ((), 1, 20_000_000)
    assert chosen("--preset=smoke", "--steps=5", "--self-play=0")[1:] == (0, 5)


def test_a_run_that_diverges_says_so_and_saves_nothing(tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        train(tmp_path, *TINY, "--learning-rate=1e6", "--reward-scale=1e6")
    assert "diverged" in capsys.readouterr().err
    assert not (tmp_path / "model.safetensors").exists()


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["ppo", "a2c", "dqn"])
def test_the_other_algorithms_learn_dice(tmp_path, algorithm):
    """Always stopping has a regret of 2.85."""
    flags = ["--game=dice", "--algorithm", algorithm, "--steps=300000", "--stages=6"]
    assert train(tmp_path, *flags, "--match-games=2")["grade"]["value"] < 1


@pytest.mark.slow
def test_a_default_run_makes_a_tic_tac_toe_policy_that_perfect_play_does_not_beat(tmp_path):
    train(tmp_path, "--game=tic_tac_toe", "--match-games=0")
    assert plyground.match("tic_tac_toe", f"sb3:path={tmp_path}", "perfect").losses == 0


def test_a_game_for_three_trains_and_is_measured_by_return(tmp_path, capsys):
    game = "python:class=tests.envs.test_python_game.Pig"
    flags = [f"--game={game}", "--steps=64", "--envs=8", "--rollout=8", "--batch-size=32"]
    (match,) = train(tmp_path / "run", *flags, "--match-games=2")["matches"]
    assert (match["measure"], match["games"]) == ("return", 21)
    assert f"match {game} sb3:" in capsys.readouterr().out
