"""Sweep value iteration's gamma and theta at dice: `python -m train.dice`."""

import itertools
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from plyground.agents.dice.exact import best_score, evaluate_policy
from plyground.agents.dice.value_iteration import value_iteration
from plyground.envs.dice.game import Dice
from plyground.envs.dice.model import TransitionModel
from plyground.envs.registry import make_game
from plyground.support.command import run_as_script
from plyground.support.console import Progress, print_table
from plyground.support.errors import PlygroundError, check_integer, check_list, check_number
from plyground.support.files import write_figure
from plyground.train.options import RunOptions, read_options
from plyground.train.run import EVENT_FILES, Run, event_writer, open_run

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PLOTS = ("score_by_gamma.png", "score_by_time.png")
_MARKERS = "os^Dvx+"
_NAME = "dice"
_OUTPUTS = (*PLOTS, f"events/{EVENT_FILES}", f"events/gamma=*/{EVENT_FILES}")


@dataclass(frozen=True)
class Options(RunOptions):
    """Solve the dice game for each gamma and theta, and score each policy exactly."""

    game: str = "dice"
    """The game and its options, such as dice:dice=4,penalty=2."""
    gammas: tuple[float, ...] = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.925, 0.95, 0.975, 0.99, 1.0)
    """Discounts, from 0 to 1. Scores are never discounted."""
    thetas: tuple[float, ...] = (100.0, 10.0, 1.0, 0.1, 0.001, 1e-9)
    """Sweeps stop once no value changes by this much."""
    repeats: int = 20
    """Each solve is timed this often, and the fastest counts."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "smoke": {"gammas": (0.9, 1.0), "thetas": (0.1, 1e-9), "repeats": 1},
        "long": {"gammas": tuple(step / 100 for step in range(50, 101)), "repeats": 200},
    }

    def check(self) -> None:
        super().check()
        for gamma in check_list("--gammas", self.gammas):
            check_number("each of --gammas", gamma, 0, 1)
        for theta in check_list("--thetas", self.thetas):
            check_number("each of --thetas", theta, 0, above=True)
        check_integer("--repeats", self.repeats, 1)


class Trial(NamedTuple):
    gamma: float
    theta: float
    score: float
    regret: float
    rerolls: float
    sweeps: int
    seconds: float


def sweep(options: Options, model: TransitionModel, best: float, run: Run) -> list[Trial]:
    grid = sorted(set(itertools.product(options.gammas, options.thetas)))
    # Compiling stays off the clock.
    value_iteration(model, gamma=0.0)
    trials = []
    with event_writer(run.folder / "events") as events, Progress("solving", len(grid)) as bar:
        for gamma, theta in grid:
            times = []
            for _ in range(options.repeats):
                started = time.perf_counter()
                solution = value_iteration(model, gamma, theta)
                times.append(time.perf_counter() - started)
            score, rerolls, _ = evaluate_policy(model, solution.actions)
            regret, sweeps = max(best - score, 0.0), len(solution.changes)
            trials.append(Trial(gamma, theta, score, regret, rerolls, sweeps, min(times)))

            metrics = trials[-1]._asdict()
            settings = {name: metrics.pop(name) for name in ("gamma", "theta")}
            events.add_hparams(settings, metrics, run_name=f"gamma={gamma},theta={theta}")
            bar.update(len(trials))
    return trials


def draw_by_gamma(axes: "Axes", trials: Sequence[Trial]) -> None:
    thetas = sorted({trial.theta for trial in trials}, reverse=True)
    for theta, marker in zip(thetas, itertools.cycle(_MARKERS)):
        points = [(trial.gamma, trial.score) for trial in trials if trial.theta == theta]
        axes.plot(*zip(*points, strict=True), marker=marker, fillstyle="none", label=f"{theta:g}")
    axes.set_xlabel("gamma")
    axes.legend(title="theta")


def draw_by_time(axes: "Axes", trials: Sequence[Trial]) -> None:
    points = axes.scatter(
        [1000 * trial.seconds for trial in trials],
        [trial.score for trial in trials],
        c=[trial.gamma for trial in trials],
    )
    axes.set(xlabel="time to solve, ms (one point for each gamma and theta)", xlim=(0, None))
    axes.figure.colorbar(points, label="gamma")


def save_plots(run: Run, game: Dice, trials: Sequence[Trial], best: float) -> None:
    from matplotlib.figure import Figure

    for name, draw in zip(PLOTS, (draw_by_gamma, draw_by_time), strict=True):
        figure = Figure(figsize=(7, 4.5), layout="constrained")
        axes = figure.add_subplot(ylabel="expected score")
        axes.set_title(f"Value iteration at {game.spec} (dashed: the best, {best:.4f})", wrap=True)
        axes.axhline(best, color="grey", linestyle="--", linewidth=1, zorder=0)
        draw(axes, trials)
        write_figure(run.folder / name, figure)


def main(arguments: Sequence[str] | None = None) -> None:
    options = read_options(Options, arguments, _NAME)
    game = make_game(options.game)
    if not isinstance(game, Dice):
        raise PlygroundError(f"--game must be dice, with any options, not {game.name}")
    model = game.transition_model()
    best = best_score(model)
    with open_run(options, _NAME, _OUTPUTS) as run:
        trials = sweep(options, model, best, run)
        save_plots(run, game, trials, best)
        run.write_result({"best_score": best, "trials": [trial._asdict() for trial in trials]})

    print(f"Expected scores at {game.spec}, and sweeps. The best possible is {best:.10f}.\n")
    rows = [
        (f"{gamma:g}", *(f"{trial.score:.6f} ({trial.sweeps})" for trial in row))
        for gamma, row in itertools.groupby(trials, lambda trial: trial.gamma)
    ]
    print_table(("gamma", *(f"theta {theta:g}" for theta in sorted(set(options.thetas)))), rows)
    plots = " and ".join(str(run.folder / name) for name in PLOTS)
    print(f"\nThe plots are {plots}. For TensorBoard's HParams tab:")
    print(f"  {run.tensorboard_command}")


if __name__ == "__main__":
    run_as_script(main)
