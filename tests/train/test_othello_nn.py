import json
import shlex
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import plyground
from plyground.agents.othello.archive import read_games
from plyground.agents.othello.nn.evaluator import compile_network
from plyground.agents.othello.nn.weights import FORMAT, SHIPPED_WEIGHTS, load_weights
from plyground.agents.othello.training.learner import Learner
from plyground.agents.othello.training.positions import count_empties, load_positions
from plyground.cli.main import main
from plyground.train.othello_nn_parts.options import OthelloOptions
from plyground.train.othello_nn_parts.replay import make_masters
from tests.agents.othello.archive.samples import database, samples, write
from tests.conftest import ROOT

TINY = shlex.split("--preset smoke --generations 8 --window 2 --self-play-games 128 --steps 10")
TINY += ["--match-games", "2"]


def train(folder, *flags):
    main(["train", "othello_nn", "--run-dir", str(folder), *flags])
    return json.loads((folder / "result.json").read_text())


def hear_ctrl_c():
    """A shell's background job ignores it, and its children inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def model_bytes(folder):
    return (folder / "model.safetensors").read_bytes()


def scalars(folder):
    events = EventAccumulator(str(folder / "events")).Reload()
    return {tag: events.Scalars(tag) for tag in events.Tags()["scalars"]}


def refusal(capsys, folder, *flags):
    with pytest.raises(SystemExit) as stop:
        train(folder, *flags)
    assert stop.value.code == 2
    return capsys.readouterr().err.splitlines()[-1]


@pytest.fixture(scope="module")
def tiny_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    train(folder, *TINY, "--workers", "1", "--save-positions")
    return folder


def test_the_smoke_preset_learns_logs_and_reports(tmp_path, capsys):
    result = train(tmp_path, "--preset", "smoke")
    agent = f"alphabeta:depth=2,weights={tmp_path}"
    greedy = "alphabeta:depth=2,eval=discs"
    assert plyground.match("othello", agent, greedy, games=200, seed=1, workers=1).interval[0] > 0.6
    logged = scalars(tmp_path)
    assert {"loss/training", "loss/validation", "error/empties_21-30"} <= logged.keys()
    assert {"speed/positions_per_second", "score/depth4_vs_classic_depth4"} <= logged.keys()
    assert logged["error/empties_01-10"][-1].value < logged["error/empties_01-10"][0].value
    printed = capsys.readouterr().out
    assert f"{result['matches'][0]['score']:.1%}" in printed
    assert "match othello" in printed
    assert "serve --runs" in printed
    advice = shlex.split(next(line for line in printed.splitlines() if " play othello " in line))
    assert str(tmp_path) in plyground.make_agent(advice[-1], "othello").name
    assert not list((tmp_path / "positions").iterdir())


def test_workers_do_not_change_the_result_and_the_seed_does(tmp_path, tiny_run):
    train(tmp_path, *TINY, "--workers", "3")
    assert model_bytes(tmp_path) == model_bytes(tiny_run)
    train(tmp_path, *TINY, "--seed", "1", "--overwrite")
    assert model_bytes(tmp_path) != model_bytes(tiny_run)


def test_ctrl_c_says_how_to_resume_to_the_same_weights(tmp_path, tiny_run):
    command = [sys.executable, "-m", "train.othello_nn", *TINY, "--run-dir", str(tmp_path)]
    with subprocess.Popen(
        command, cwd=ROOT, stderr=subprocess.PIPE, text=True, preexec_fn=hear_ctrl_c
    ) as process:
        while process.poll() is None and not list(tmp_path.glob("positions/gen*00004*")):
            time.sleep(0.005)
        process.send_signal(signal.SIGINT)
        complaint = process.communicate()[1]
    assert not (tmp_path / "result.json").exists()
    assert (process.returncode, "train othello_nn --resume" in complaint) == (130, True)
    train(tmp_path, "--resume", "--workers", "1")
    assert model_bytes(tmp_path) == model_bytes(tiny_run)
    assert [event.step for event in scalars(tmp_path)["loss/training"]] == list(range(2, 9))


def test_a_run_stopped_between_checkpoints_resumes_to_the_same_weights(
    tmp_path, tiny_run, monkeypatch
):
    calls, fit = [], Learner.fit

    def interrupted_fit(learner, draw, rates):
        calls.append(None)
        if len(calls) == 7:
            raise KeyboardInterrupt
        return fit(learner, draw, rates)

    monkeypatch.setattr(Learner, "fit", interrupted_fit)
    with pytest.raises(SystemExit):
        train(tmp_path, *TINY, "--checkpoint-every", "5")
    assert FORMAT.load(tmp_path / "model.safetensors")[1]["generation"] == 5
    train(tmp_path, "--resume", "--checkpoint-every", "2")
    assert model_bytes(tmp_path) == model_bytes(tiny_run)
    assert [event.step for event in scalars(tmp_path)["loss/training"]] == list(range(2, 9))


def test_labels_deepen_towards_the_end_and_lean_less_on_the_result():
    options = OthelloOptions(generations=100, depth=3, exact=10, deepen=2, blend=0.6)
    settings = [options.self_play_settings(generation) for generation in (1, 50, 70, 100)]
    assert [(each.depth, each.exact) for each in settings] == [(3, 10), (3, 10), (4, 11), (5, 12)]
    assert OthelloOptions(depth=12, deepen=2).self_play_settings(70).depth == 12
    assert settings[0].blend > 0.95
    assert settings[-1].blend == pytest.approx(0.6, abs=0.01)
    assert OthelloOptions(init="shipped", blend=0.6).self_play_settings(1).blend == 0.6


def test_saved_positions_train_another_run(tmp_path, tiny_run):
    assert len(load_positions(tiny_run)) > 7 * 128 * 45
    result = train(tmp_path, *TINY, "--self-play-games", "0", "--positions", str(tiny_run))
    errors = scalars(tmp_path)["error/empties_01-10"]
    assert result["positions"] == 0
    saved = load_positions(tiny_run)
    late = saved.values[saved.held_out & (count_empties(saved.boards) <= 10)]
    assert errors[-1].value < 0.75 * np.abs(late).mean()


def test_a_run_starts_from_earlier_weights_and_takes_their_width(tmp_path, tiny_run):
    train(tmp_path, *TINY, "--init", "shipped", "--generations", "2", "--learning-rate", "1e-9")
    shipped, trained = load_weights(SHIPPED_WEIGHTS), load_weights(tmp_path)
    np.testing.assert_allclose(trained.table, shipped.table, atol=1e-4)
    np.testing.assert_allclose(trained.heads, shipped.heads, atol=1e-4)
    train(tmp_path, "--resume")
    train(
        tmp_path,
        *TINY,
        "--init",
        str(tiny_run),
        "--width",
        "48",
        "--generations",
        "2",
        "--overwrite",
    )
    assert load_weights(tmp_path).table.shape[1] == 48


@pytest.mark.reference_data
def test_master_games_teach_and_their_test_years_do_not(tmp_path, tiny_run, reference_data):
    wthor = reference_data / "othello" / "wthor"
    flags = ["--games", str(wthor), "--years", "2017-2018", "--test-years", "2018"]
    result = train(tmp_path, *TINY, *flags)
    static, searched = result["test_years"]
    assert (static["depth"], searched["depth"]) == (0, 4)

    masters = make_masters(read_games(wthor, years="2017"), read_games(wthor, years="2018"))
    assert static["positions"] == len(masters.test) > 1000
    without = masters.test_error(compile_network(load_weights(tiny_run)), 0)
    assert static["interval"][1] < without.interval[0]
    assert len(scalars(tmp_path)["masters/test_error"]) == 3


@pytest.mark.reference_data
def test_the_shipped_network_is_near_the_theoretical_scores_on_its_test_years(reference_data):
    games = read_games(reference_data / "othello" / "wthor", years="2019-2021")
    error = make_masters(games[:0], games).test_error(
        compile_network(load_weights(SHIPPED_WEIGHTS)), 4
    )
    assert error.samples > 3000
    assert error.value < 3.3


def test_games_without_theoretical_scores_only_start_self_play(tmp_path, capsys):
    pgn = (f'[Date "{2000 + n}"]\n{" ".join(each.words)}\n' for n, each in enumerate(samples()))
    flags = [*TINY, "--games", str(write(tmp_path / "games", {"a.pgn": "".join(pgn)}))]
    run = tmp_path / "run"
    assert "--test-years have no theoretical" in refusal(
        capsys, run, *flags, "--test-years", "2001"
    )
    assert "no self-play would start" in refusal(capsys, run, *flags, "--master-starts", "0")
    assert "would delete --games" in refusal(capsys, tmp_path, *flags, "--overwrite")
    assert not run.exists()
    train(run, *flags, "--generations", "2")
    assert "serve only to start self-play" in capsys.readouterr().err


def test_a_run_says_what_could_spoil_its_test_and_refuses_other_data(tmp_path, tiny_run, capsys):
    games, run = write(tmp_path / "games", database()), tmp_path / "run"
    flags = ["--games", str(games), "--test-years", "2001", "--init", str(tiny_run)]
    train(run, *TINY, *flags, "--generations", "2")
    assert "never learnt from --test-years" in capsys.readouterr().err
    train(run, "--resume", "--games", str(games.rename(tmp_path / "moved")))
    grown = str(write(games, database((2000, 2001, 2002))))
    assert "--games or --positions changed" in refusal(capsys, run, "--resume", "--games", grown)


def test_a_loss_that_is_not_finite_keeps_the_last_good_checkpoint(
    tmp_path, tiny_run, capsys, monkeypatch
):
    calls, fit = [], Learner.fit

    def poisoned_fit(learner, draw, rates):
        calls.append(None)
        return fit(learner, draw, [1e38] * len(rates) if len(calls) == 3 else rates)

    with monkeypatch.context() as patch:
        patch.setattr(Learner, "fit", poisoned_fit)
        assert "generation 4" in refusal(capsys, tmp_path, *TINY)
    assert abs(load_weights(tmp_path).table).max() < 1
    train(tmp_path, "--resume")
    assert model_bytes(tmp_path) == model_bytes(tiny_run)


def test_a_run_is_never_overwritten_unasked(tmp_path, tiny_run, capsys):
    before = model_bytes(tiny_run)
    assert "already holds a run" in refusal(capsys, tiny_run, *TINY)
    assert "--depth 1" in refusal(capsys, tiny_run, "--resume", "--depth", "2")
    assert "does not exist" in refusal(capsys, tiny_run, "--overwrite", "--positions", "nowhere")
    assert "would delete" in refusal(capsys, tiny_run, "--overwrite", "--positions", str(tiny_run))
    assert model_bytes(tiny_run) == before
    (tmp_path / "thesis.tex").touch()
    assert "other files" in refusal(capsys, tmp_path, "--overwrite")
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def test_a_cut_off_checkpoint_is_named(tmp_path, tiny_run, capsys):
    shutil.copy(tiny_run / "options.json", tmp_path)
    (tmp_path / "checkpoint.safetensors").write_bytes(model_bytes(tiny_run)[:5000])
    assert "checkpoint.safetensors is cut off" in refusal(capsys, tmp_path, "--resume")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--depth 0", "--depth must be"),
        ("--deepen -1", "--deepen must be"),
        ("--checkpoint-every 0", "--checkpoint-every must be"),
        ("--width 20", "multiple of 16"),
        ("--learning-rate nan", "--learning-rate must be"),
        ("--self-play-games 100000000", "held in memory"),
        ("--games nowhere.wtb", "nowhere.wtb"),
        ("--test-years 2020", "need --games"),
        ("--init nowhere", "does not exist"),
        ("--init shipped --width 32", "cannot start a --width 32"),
        ("--seed -1", "--seed must be"),
        ("--device abacus", "abacus"),
        ("--preset huge", "huge"),
        ("--generatons 3", "--generatons"),
        ("--resume", "nothing to resume"),
    ],
)
def test_an_impossible_option_is_one_line_and_writes_nothing(tmp_path, capsys, flags, cause):
    line = refusal(capsys, tmp_path / "run", *flags.split())
    assert line.startswith("error: ")
    assert cause in line
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_self_play_on_ray_makes_the_same_positions(tiny_run, tmp_path, ray_address):
    train(tmp_path, *TINY, "--save-positions", "--ray", ray_address)
    local, remote = (load_positions(folder) for folder in (tiny_run, tmp_path))
    assert len(local) > 10_000
    for field in ("boards", "values", "held_out"):
        assert getattr(remote, field).tobytes() == getattr(local, field).tobytes()
    assert model_bytes(tmp_path) == model_bytes(tiny_run)
