"""What every trainer gets from the one loop."""

import collections
import errno
import importlib
import json
import shlex
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numba
import numpy as np
import pytest
import torch

import plyground
from plyground import PlygroundError
from plyground.cli.main import main
from plyground.envs.game import Game
from plyground.train.checkpoint import FORMAT
from plyground.train.run import read_run
from tests.conftest import ROOT
from tests.manual import python_environment
from tests.train.test_othello_nn import model_bytes, scalars

AZ = "--game tic_tac_toe --preset smoke --generations 4 --window 2 --width 64 --match-games 0"
TRAINERS = {
    "examples.reinforce.Reinforce": "--steps 4 --envs 16 --match-games 0",
    "alphazero": AZ,
    "ppo": "--game tic_tac_toe --preset smoke --league 4 --opponents random --match-games 0",
    "tsp_policy": "--preset smoke --round-samples 512 --test-instances 0",
    "tic_tac_toe_td": "--games 500",
    "examples.alphazero_entropy.WithEntropy": AZ,
    "sb3": "--game tic_tac_toe --steps 1024 --stages 4 --envs 32 --snapshot-every 256 "
    "--match-games 0",
    "othello_nn": "--preset smoke --self-play-games 64 --steps 5 --match-games 2",
    "othello_imitation": "--preset smoke --most-steps 4 --checkpoint-every 1 --engine-games 70 "
    "--engine alphabeta:depth=2,eval=classic",
}
QUICK = ("alphazero",)
STRANGERS = ["notes.txt", "figure.png", "table.md", "trials.json", ".notes.partial"]
STRANGERS += ["games/mine.jsonl", "positions/mine.safetensors", "events/notes.txt"]
# It dies after it has logged its third round, and before that round's checkpoint.
KILLED = """
import os, signal, sys
from plyground.cli.main import main
from plyground.train.run import Run

log, calls = Run.log, iter(range(100))

def log_and_die(*arguments):
    log(*arguments)
    if next(calls) == 2:
        os.kill(os.getpid(), signal.SIGKILL)

Run.log = log_and_die
main(sys.argv[1:])
"""


def add_strangers(folder, names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("mine")


def edit_options(folder, **changes):
    record = json.loads((folder / "options.json").read_text())
    record["options"] |= changes
    (folder / "options.json").write_text(json.dumps(record))


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


@pytest.mark.parametrize(
    "name",
    [pytest.param(each, marks=[pytest.mark.slow] * (each not in QUICK)) for each in TRAINERS],
)
def test_every_trainer_resumes_exactly_and_loses_nothing(name, tmp_path, capsys, monkeypatch):
    def train(folder, *flags):
        main(["train", name, "--run-dir", str(folder), *flags])

    def refusal(*flags):
        before = files(run)
        with pytest.raises(SystemExit, match="2"):
            train(run, *flags)
        assert files(run) == before
        return capsys.readouterr().err.splitlines()[-1]

    whole, run, flags = tmp_path / "whole", tmp_path / "run", TRAINERS[name].split()
    # The killed process starts with a thread for each core, which must change nothing.
    torch.set_num_threads(1)
    train(whole, *flags)
    command = [sys.executable, "-c", KILLED, "train", name, "--run-dir", str(run), *flags]
    killed = subprocess.run(command, cwd=ROOT, env=python_environment(), check=False)
    assert killed.returncode == -signal.SIGKILL
    assert model_bytes(run) != model_bytes(whole)
    # TensorBoard reads in the order of names, which give the time only to the second.
    next(run.glob("events/*")).rename(run / "events" / "events.out.tfevents.0")
    strangers = STRANGERS + ["model.zip"] * (name != "sb3")
    add_strangers(run, strangers)

    with monkeypatch.context() as patch:
        identity = Game.identity.fget
        patch.setattr(Game, "identity", property(lambda game: identity(game)._replace(version=1)))
        patch.setattr(Game, "spec", property(lambda game: game.name))
        assert "the game changed" in (line := refusal("--resume")) or "was trained for" in line
    stored = (run / "options.json").read_bytes()
    edit_options(run, momentum=0.9)
    assert "--momentum, which this trainer does not know" in refusal("--resume")
    (run / "options.json").write_bytes(stored)
    assert "already holds a run" in refusal(*flags)

    train(run, "--resume")
    assert model_bytes(run) == model_bytes(whole)
    curves, unbroken = read_run(run).curves, read_run(whole).curves
    assert curves.keys() == unbroken.keys() == scalars(run).keys()
    for tag, points in unbroken.items():
        steps = [event.step for event in scalars(run)[tag]]
        assert steps == [step for step, *_ in curves[tag]] == [step for step, *_ in points]
        assert "speed/" in tag or [each[2] for each in curves[tag]] == [each[2] for each in points]

    train(run, *flags, "--seed", "1", "--overwrite")
    assert model_bytes(run) != model_bytes(whole)
    assert len(list(run.glob("events/events.*"))) == 1
    assert [(run / each).read_text() for each in strangers] == ["mine"] * len(strangers)


@pytest.mark.parametrize(
    "flags",
    [
        "tsp --preset smoke --planners nearest",
        pytest.param("dice --preset smoke", marks=pytest.mark.slow),
        pytest.param("coin_partitions --preset smoke --agents random", marks=pytest.mark.slow),
        pytest.param("isolation_heuristics --preset smoke", marks=pytest.mark.slow),
        pytest.param("prefer_search --preset smoke", marks=pytest.mark.slow),
    ],
)
def test_a_study_removes_all_its_own_files_and_no_others(tmp_path, flags, monkeypatch, capsys):
    arguments = ["train", *flags.split(), "--run-dir", str(tmp_path)]
    main(arguments)
    strangers = ["games/mine.jsonl", "model.safetensors", "events/notes.txt", "positions/1"]
    strangers += [f"games/{name}-copy.jsonl" for name in ("final", "tuning", "nodes-50", "calm-1")]
    add_strangers(tmp_path, strangers)
    edit_options(tmp_path, momentum=0.9)
    with pytest.raises(SystemExit, match="2"):
        main([*arguments, "--resume"])
    assert "does not know" in capsys.readouterr().err
    monkeypatch.setattr("plyground.train.run.Run.write_options", lambda *_: sys.exit(3))
    with pytest.raises(SystemExit, match="3"):
        main([*arguments, "--overwrite"])
    assert set(files(tmp_path)) == {tmp_path / name for name in (*strangers, "options.json")}


class Counter(plyground.Trainer):
    """Its network is a count of its steps."""

    @dataclass(frozen=True)
    class Options(plyground.Trainer.Options):
        game: str = "tic_tac_toe"
        rival: str = "random"
        rivals: tuple[str, ...] = ()
        network: str = "mlp"
        ray: str | None = None
        data: Path | None = None
        noisy: bool = True

    state, steps = ("count", "draws"), 25

    def __init__(self, options):
        super().__init__(options)
        self.count, self.draws = np.zeros(1), []

    def train(self):
        self.count += 1
        self.draws.append((np.random.random(), torch.rand(1)))
        return {"loss": torch.ones(())}

    def measure(self, closing):
        return {"count": self.count[0], "twice": (2 * self.count[0], (0, np.inf), 7)}


class Heir(Counter):
    pass


def count(folder, *flags, kind=Counter):
    return kind.main(["--run-dir", str(folder), *flags])


def stop_at(monkeypatch, step):
    train = Counter.train

    def interrupted(trainer):
        if trainer.step == step and not trainer.options.resume:
            raise KeyboardInterrupt
        return train(trainer)

    monkeypatch.setattr(Counter, "train", interrupted)


def test_a_point_measures_its_own_step_and_the_last_is_the_end(tmp_path, capsys):
    count(tmp_path)
    run = read_run(tmp_path)
    points = [(step, value) for step, _, value in run.curves["count"]]
    assert points == [(step, step) for step in (3, 5, 8, 10, 13, 15, 18, 20, 23, 25)]
    assert run.result["measures"]["twice"] == {"value": 50, "interval": [0, None], "samples": 7}
    assert (run.trainer, "match_games" in run.options) == ("test_trainer.Counter", False)
    assert "50 (0 to inf)" in capsys.readouterr().out


def test_minutes_count_training_and_not_measuring(tmp_path, monkeypatch):
    clock = [0.0]

    def spend(seconds):
        return lambda *_: clock.append(clock[-1] + seconds) or {}

    monkeypatch.setattr(time, "perf_counter", lambda: clock[-1])
    monkeypatch.setattr(Counter, "train", spend(2))
    monkeypatch.setattr(Counter, "measure", spend(100))
    result = count(tmp_path, "--minutes", "1")
    assert (result["step"], result["seconds"]) == (30, 60)


def test_minutes_do_not_count_compiling(tmp_path, monkeypatch):
    clock = [0.0]

    def train(trainer):
        def slow_to_compile():
            raise NotImplementedError

        @numba.extending.overload(slow_to_compile)
        def compile_it():
            clock[0] += 100
            return lambda: 1

        numba.njit(lambda: slow_to_compile())()  # noqa: TID251
        clock[0] += 30

    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(Counter, "train", train)
    result = count(tmp_path, "--minutes", "1")
    assert (result["step"], result["seconds"]) == (2, 60)
    assert clock[0] >= 260


def test_ctrl_c_does_not_wait_for_tensorboards_thread(tmp_path, monkeypatch):
    """An interrupt inside the queue can cost the thread its wake-up."""
    closed = []
    writer = "tensorboard.summary.writer.event_file_writer.EventFileWriter"
    monkeypatch.setattr(f"{writer}.close", closed.append)
    stop_at(monkeypatch, 2)
    with pytest.raises(KeyboardInterrupt):
        count(tmp_path)
    assert not closed
    assert len(scalars(tmp_path)["loss"]) == 2


class Tabular(Counter):
    state = ("visits", "mean", "log.count")

    def __init__(self, options):
        super().__init__(options)
        self.visits, self.mean = collections.defaultdict(int), np.zeros(1, int)
        self.log = type("Log", (), {"count": 0})()

    def train(self):
        self.visits[self.step, "a"] += 1
        self.mean, self.log.count = self.mean + 0.25, self.log.count + 1
        return super().train()

    def measure(self, closing):
        return {"visits": len(self.visits), "mean": self.mean[0], "count": self.log.count}


def test_a_default_dict_a_widened_array_and_an_inner_number_resume(tmp_path, monkeypatch):
    stop_at(monkeypatch, 11)
    with pytest.raises(KeyboardInterrupt):
        count(tmp_path, kind=Tabular)
    measures = count(tmp_path, "--resume", kind=Tabular)["measures"]
    assert [each["value"] for each in measures.values()] == [25, 6.25, 25]


def test_the_global_generators_resume_and_so_do_switches_and_paths(tmp_path, monkeypatch):
    flags = "--no-noisy", "--data", "a/b.txt", "--rival", "sb3:path=a.zip,temperature=0.5"
    count(tmp_path / "whole", *flags)
    stop_at(monkeypatch, 9)
    with pytest.raises(KeyboardInterrupt, match=r"train tests\.train\.test_trainer\.Counter --res"):
        count(tmp_path / "parts", *flags)
    count(tmp_path / "parts", "--resume")
    whole, parts = (tmp_path / name / "checkpoint.safetensors" for name in ("whole", "parts"))
    (tensors, header), (others, other_header) = FORMAT.load(whole), FORMAT.load(parts)
    assert header["state"] == other_header["state"]
    assert len({float(each[0]) for each in tensors.values()}) == 26
    assert all(tensors[name] == others[name] for name in tensors)
    assert read_run(tmp_path / "parts").options == read_run(tmp_path / "whole").options


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("game", "python:class=trap.Game"),
        ("game", " PYTHON : class = trap.Game"),
        ("network", "trap.Net:width=3"),
        ("network", "trap.1"),
        ("rival", "alphabeta:eval=trap."),
        ("rival", "alphazero:path=run,network=trap.Net"),
        ("rival", "alphabeta:eval=trap.value"),
        ("rival", "mcts:priors=trap.guess"),
        ("rival", 'mcts:eval="python:function=trap.value"'),
        ("rival", "sb3:path=model.zip,trust=true"),
        ("rivals", ["random", "gtp:command=touch sprung"]),
        ("rivals", ["nboard:command=touch sprung"]),
    ],
)
def test_a_folder_runs_no_code(tmp_path, monkeypatch, name, value):
    (tmp_path / "trap.py").write_text("open('sprung', 'w')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("run").mkdir()
    record = {"trainer": Counter.name(), "version": 1, "options": {name: value}}
    Path("run/options.json").write_text(json.dumps(record))
    with pytest.raises(PlygroundError, match=f"has --{name} .* give it again"):
        count("run", "--resume")
    with pytest.raises(PlygroundError, match="cannot resume with"):
        count("run", "--resume", f"--{name}", "other")
    assert not Path("sprung").exists()


GAME = """
import plyground
from tests.agents.alphazero.games import Takeaway

class Mine(Takeaway):
    name, stake = "mine", {}
"""


def test_the_printed_command_names_code_again_and_edited_rules_are_refused(tmp_path, monkeypatch):
    (source := tmp_path / "my_edited_game.py").write_text(GAME.format(1))
    monkeypatch.syspath_prepend(tmp_path)
    stop_at(monkeypatch, 9)
    flags = ["--game", "python:class=my_edited_game.Mine", "--rivals", "gtp:command=a b", "random"]
    with pytest.raises(KeyboardInterrupt) as stop:
        count(tmp_path / "run", *flags)
    words = shlex.split(str(stop.value))
    again = words[words.index("--resume") :]
    source.write_text(GAME.format(-1))
    with pytest.raises(PlygroundError, match="the game changed"):
        Counter.main(again)
    source.write_text(GAME.format("1  # as it was"))
    assert Counter.main(again)["step"] == 25


SCRIPT = """
from {} import Counter
WEIGHT = {}
class Mine(Counter):
    weight = WEIGHT
if __name__ == "__main__":
    Mine.main({})
"""


def test_an_edited_trainer_or_network_does_not_resume(tmp_path, monkeypatch):
    source, network = tmp_path / "my_edited_trainer.py", tmp_path / "my_edited_network.py"
    source.write_text(SCRIPT.format(__name__, 1, []))
    network.write_text("Net = 1")
    monkeypatch.syspath_prepend(tmp_path)
    kind = importlib.import_module(source.stem).Mine
    run = tmp_path / "run", "--network", f"{importlib.import_module(network.stem).__name__}.Net:a=1"
    count(*run, kind=kind)
    source.write_text(SCRIPT.format(__name__, "1  # as it was", ["--resume"]))
    assert count(*run, "--resume", kind=kind)["step"] == 25
    for weight, net in ((0.5, 1), (1, 2)):
        source.write_text(SCRIPT.format(__name__, weight, []))
        network.write_text(f"Net = {net}")
        with pytest.raises(PlygroundError, match="your code changed"):
            count(*run, "--resume", kind=kind)


def test_a_stored_cluster_is_not_joined(tmp_path):
    count(tmp_path, "--ray", "127.0.0.1:9")
    with pytest.warns(UserWarning, match="on this machine alone"):
        count(tmp_path, "--resume")
    assert json.loads((tmp_path / "options.json").read_text())["options"]["ray"] is None


def test_resuming_refuses_what_is_not_its_own_run(tmp_path):
    (tmp_path / ".lock").touch()
    with pytest.raises(PlygroundError, match="nothing to resume"):
        count(tmp_path, "--resume")
    count(tmp_path)
    for flag in ("--resume", "--overwrite"):
        with pytest.raises(PlygroundError, match=r"trainer\.Counter, not of test_trainer\.Heir"):
            count(tmp_path, flag, kind=Heir)
    (tmp_path / "checkpoint.safetensors").unlink()
    with pytest.raises(PlygroundError, match="has no checkpoint"):
        count(tmp_path, "--resume")
    edit_options(tmp_path, rivals="random")
    with pytest.raises(PlygroundError, match="cannot have --rivals 'random'"):
        count(tmp_path, "--resume")


def test_a_run_that_stopped_before_its_first_checkpoint_keeps_its_options(tmp_path, monkeypatch):
    stop_at(monkeypatch, 1)
    with pytest.raises(KeyboardInterrupt):
        count(tmp_path, "--seed", "5")
    count(tmp_path, "--resume")
    run = read_run(tmp_path)
    assert (run.options["seed"], len(run.curves["loss"])) == (5, 25)


def test_a_failed_write_names_its_file(tmp_path, monkeypatch, capsys):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(SystemExit, match="2"):
        main(["train", f"{__name__}.Counter", "--run-dir", str(tmp_path)])
    assert f"No space left on device: '{tmp_path}/options.json'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"state": ()}, "state must be a tuple"),
        ({"state": ("netwrok",)}, "has no attribute 'netwrok'"),
        ({"state": ("game",)}, "cannot hold game"),
        ({"state": ("nets",), "nets": [torch.nn.Linear(1, 1)]}, "cannot restore nets/0"),
        ({"state": ("nets",), "nets": {"w": torch.ones(1).requires_grad_()}}, "cannot restore"),
        ({"outputs": "plot*"}, "outputs must be a tuple"),
        ({"train": plyground.Trainer.train}, "train is not defined"),
        ({"steps": None}, "steps must be"),
        ({"Options": type("Options", (Counter.Options,), {})}, "needs the decorator"),
    ],
)
def test_a_slip_in_a_subclass_is_one_line_and_writes_nothing(tmp_path, members, cause):
    with pytest.raises(PlygroundError, match=cause):
        count(tmp_path / "run", kind=type("Slip", (Counter,), members))
    assert not (tmp_path / "run").exists()


def test_the_examples_are_short():
    for name, most in (("reinforce", 80), ("alphazero_entropy", 25)):
        assert len((ROOT / "examples" / f"{name}.py").read_text().splitlines()) < most


class Guess(plyground.PythonGame):
    """The first guess earns 1, and the last never ends the game."""

    name, players, action_count, observation_shape, endless_after = "guess", 1, 3, (1,), 2

    def start(self, rng):
        return True

    def legal_actions(self, state):
        return [0, 1, 2] if state else []

    def play(self, state, action, rng):
        return action == 2, [action == 0]

    def observe(self, state, player):
        return [1]


def test_the_example_learns_and_shows_a_baselines_own_return_and_truncations(tmp_path, capsys):
    from examples.reinforce import Reinforce

    flags = f"--game python:class={__name__}.Guess --steps 10 --envs 64 --match-games 50"
    result = count(tmp_path, *flags.split(), kind=Reinforce)
    found = {tag.removeprefix("match/random/"): each for tag, each in result["measures"].items()}
    assert found["return"]["value"] == 1
    assert found["opponent_return"]["interval"][0] < 4 / 9 < found["opponent_return"]["interval"][1]
    assert found["truncated"]["value"] > 0
    assert f"{result['truncated']} training games were truncated" in capsys.readouterr().out
