"""The table and the curves of docs/baselines.md. A run that has finished is not made again."""

import argparse
import functools
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

import plyground
from benchmarks.tour_policy import kool_instances, mean_gap, solve_all
from plyground.agents.tsp.solve_set import lengths_of
from plyground.train.measures import Measure, of_grade, of_match
from plyground.train.ppo import Ppo
from plyground.train.run import read_run
from plyground.train.sb3 import Sb3
from plyground.train.tsp_policy import TourPolicy

PAGE = Path(__file__).parents[1] / "docs" / "baselines.md"
SEEDS = (0, 1, 2)
# Of the games that measure. No tuning saw it.
MATCH_SEED = 2718
GAMES, GAMES_OF_BEST, GAMES_A_POINT = 1000, 200, 100
BEST = "best:time=0.002"


class Row(NamedTuple):
    """`measure(game, agent, games)` gives a `Measure`."""

    name: str
    measure: Callable
    style: str = ".1%"
    lower_is_better: bool = False
    games: int = GAMES


class Env(NamedTuple):
    """Its first row is the one that gets a curve."""

    title: str
    rows: tuple[Row, ...]
    seeds_of_sb3: tuple[int, ...] = SEEDS[:1]
    best: str | None = BEST


def play(rival, game, agent, games):
    """With no rival, the agent meets itself."""
    rival = rival or (agent if isinstance(agent, str) else agent.clone())
    return of_match(plyground.match(game, agent, rival, games=games, seed=MATCH_SEED, workers=1))


def against(rival):
    return Row(f"Score against `{rival}`", functools.partial(play, rival))


def beside(name, *rivals):
    def worst(game, agent, games):
        return min((play(each, game, agent, games // 2) for each in rivals), key=lambda m: m.value)

    return Row(f"Return beside {name}", worst, ".0f")


def exploitability(game, agent, games):
    found = plyground.exploit(game, agent)
    return Measure(found.value, None if found.exact else found.interval)


def regret(game, agent, games):
    return of_grade(plyground.grade(game, agent))


@functools.cache
def shortest(count):
    return solve_all("ga", kool_instances(count, 100))


def tour_gap(game, agent, games):
    instances = kool_instances(games, 100)
    batch, player = plyground.make_batch(game, games), plyground.make_agent(agent, game, 0)
    step, stops = batch.reset(options={"instances": instances.points}), []
    for _ in range(100):
        stops.append(player.act_batch(step.observation, step.action_mask))
        step = batch.step(stops[-1])
    return Measure(*mean_gap(lengths_of(instances, np.transpose(stops)), shortest(games)))


TOURS = "tsp:cities=100"
EXPLOITABILITY = Row("Exploitability", exploitability, ".3f", lower_is_better=True)
MCTS = against("mcts:simulations=100")
PARTITIONS = [f"partition:version={version}" for version in range(1, 6)]
ENVS = {
    "connect_four": Env("Connect Four", (MCTS, against("tactical")._replace(games=20_000))),
    "othello": Env("Othello", (MCTS,)),
    "isolation": Env("Isolation", (MCTS,)),
    "tic_tac_toe": Env("Tic-tac-toe", (EXPLOITABILITY,), SEEDS, "best"),
    "dice": Env("Dice", (Row("Regret", regret, ".4f", lower_is_better=True),), SEEDS, "best"),
    "coin_arena": Env(
        "Coin arena",
        (
            beside("`greedy`", "greedy"),
            beside("itself", None),
            beside("`planner`", "planner"),
            beside("the worst `partition`", *PARTITIONS),
        ),
        best="best",
    ),
    TOURS: Env("Salesman", (Row("Gap at 100 cities", tour_gap, ".2%", True),), best="best"),
    "openspiel:name=kuhn_poker": Env("Kuhn poker", (EXPLOITABILITY,), best=None),
    "openspiel:name=leduc_poker": Env("Leduc poker", (EXPLOITABILITY,), best=None),
}


def measure_rows(rows, game, agent, games=None):
    return {row.name: row.measure(game, agent, games or row.games) for row in rows}


class Measured:
    """A trainer that is measured by its env's rows. Measuring changes no training."""

    measure_every = None

    def measure(self, closing):
        rows = ENVS[self.options.game].rows
        if closing:
            return measure_rows(rows, self.game, self.agent())
        return measure_rows(rows[:1], self.game, self.agent(), GAMES_A_POINT)

    @property
    def done(self):
        """`--minutes` are of CPU, so that a busy machine shortens no run."""
        minutes = self.options.minutes
        return super().done if minutes is None else min(self.cpu_seconds / 60 / minutes, 1)


class MeasuredPpo(Measured, Ppo):
    pass


class MeasuredSb3(Measured, Sb3):
    pass


def train(trainer, folder, flags):
    """The finished run."""
    is_begun = (folder / "options.json").exists()
    if not is_begun or read_run(folder).result is None:
        words = ["--resume"] if is_begun else [*flags.split(), "--workers", "1"]
        trainer.main([*words, "--run-dir", str(folder)])
    return read_run(folder)


def measure_once(path, game, agent, games=None):
    """As a run's result holds its measures."""
    if not path.exists():
        found = measure_rows(ENVS[game].rows, game, agent, games)
        path.write_text(json.dumps({name: each.stored() for name, each in found.items()}))
    return json.loads(path.read_text())


def train_tours(folder, seed):
    """Seed 0 made the shipped weights. The curve is the trainer's own."""
    run, (row,) = train(TourPolicy, folder, f"--seed {seed}"), ENVS[TOURS].rows
    agent = f"attention:path={folder}"
    run.result["measures"] = measure_once(folder.with_suffix(".json"), TOURS, agent)
    run.curves[row.name] = run.curves["grade/gap"]
    return run


def gather(game, root):
    """The runs of `ppo` and of SB3, and the measures of `random` and of any `best`."""
    env, folder = ENVS[game], root / game.removeprefix("openspiel:name=").partition(":")[0]
    if game == TOURS:
        ours = [train_tours(folder / f"tsp_policy-{n}", n) for n in (1, 2, 3)]
    else:
        ours = [train(MeasuredPpo, folder / f"ppo-{n}", f"--game {game} --seed {n}") for n in SEEDS]
    flags = f"--game {game} --policy mlp --minutes {mean(ours, 'cpu_seconds') / 60:.3f} --seed"
    theirs = [train(MeasuredSb3, folder / f"sb3-{n}", f"{flags} {n}") for n in env.seeds_of_sb3]
    random = measure_once(folder / "random.json", game, "random")
    best = env.best and measure_once(folder / "best.json", game, env.best, GAMES_OF_BEST)
    return ours, theirs, random, best


def mean(runs, name):
    return sum(run.result[name] for run in runs) / len(runs)


def cell(row, measures):
    """The worst with its interval, and then the others."""
    found = [each[row.name] for each in measures]
    worst, *others = sorted(found, key=lambda each: each["value"], reverse=row.lower_is_better)
    show = f"{{:z,{row.style}}}".format
    interval = " ({} to {})".format(*map(show, worst["interval"])) if worst["interval"] else ""
    return ", ".join([show(worst["value"]) + interval, *(show(each["value"]) for each in others)])


def table(results):
    lines = [
        "| Env | Million steps, CPU seconds | Measure | Ours | SB3's `mlp` | `random` | `best` |"
    ]
    lines.append("|---" * 7 + "|")
    for game, (ours, theirs, random, best) in results.items():
        head = (
            f"{ENVS[game].title} | {mean(ours, 'step') / 1e6:.2g}, {mean(ours, 'cpu_seconds'):.0f}"
        )
        for row in ENVS[game].rows:
            cells = [cell(row, [run.result["measures"] for run in runs]) for runs in (ours, theirs)]
            cells += [cell(row, [each]) if each else "" for each in (random, best)]
            lines.append(f"| {head} | {row.name} | {' | '.join(cells)} |")
            head = " | "
    return "\n".join(lines)


def draw(results):
    figure = Figure(figsize=(9, 6.6), dpi=90, layout="constrained")
    for number, (game, (ours, theirs, *_)) in enumerate(results.items(), 1):
        axes, row = figure.add_subplot(3, 3, number), ENVS[game].rows[0]
        for runs, colour, label in ((ours, "C0", "ours"), (theirs, "C1", "SB3's mlp")):
            for run in runs:
                steps, _, values = zip(*run.curves[row.name], strict=True)
                pace = run.result["cpu_seconds"] / run.result["step"]
                seconds, named = [pace * step for step in steps], label if run is runs[0] else None
                axes.plot(seconds, values, color=colour, linewidth=1, label=named)
        axes.set_title(f"{ENVS[game].title}\n{row.name.replace('`', '')}", fontsize=9)
        axes.set_xlim(0)
        axes.set_yscale("log" if game == TOURS else "linear")
        axes.tick_params(labelsize=8)
    named = figure.axes[0].get_legend_handles_labels()
    figure.legend(*named, loc="outside upper center", ncols=2, fontsize=9)
    figure.supxlabel("CPU seconds", fontsize=9)
    figure.savefig(PAGE.with_suffix(".png"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=Path("runs/baselines"))
    parser.add_argument("--only", nargs="+", choices=ENVS, help="print these, and leave the page")
    options = parser.parse_args()
    results = {game: gather(game, options.runs) for game in options.only or ENVS}
    print(rows := table(results))
    if not options.only:
        draw(results)
        text = re.sub(r"(?m)^\| Env .*(\n\|.*)*", lambda _: rows, PAGE.read_text("utf-8"), count=1)
        PAGE.write_text(text, "utf-8")


if __name__ == "__main__":
    main()
