"""Learn any two-player game by self-play, as AlphaZero does: `python -m train.alphazero`.

Each generation plays games with the last generation's network, and meanwhile fits the network to
the games that came before. Read it from the top: options, self-play, fitting, measuring, the loop.
"""

import collections
import contextlib
import copy
import dataclasses
import functools
import math
import shlex
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

import plyground
from plyground.agents.alphazero import model as models
from plyground.agents.alphazero.table import compile_table
from plyground.agents.alphazero.windows import find_windows
from plyground.agents.evaluation.grading.grade import has_grade
from plyground.agents.evaluation.rate import performance
from plyground.agents.evaluation.report.text import format_score
from plyground.agents.ladder.ladders import has_ladder, load_ladder
from plyground.agents.learning.symmetries import check_symmetries
from plyground.agents.profile import profile_of
from plyground.agents.search.searchable import check_searchable
from plyground.envs.arrays import Array
from plyground.envs.compiled.streams import derive_seed
from plyground.envs.game import Game
from plyground.support.command import run_as_script
from plyground.support.console import Progress, format_duration, print_table
from plyground.support.errors import PlygroundError, check_integer, check_number, unknown
from plyground.support.spec import format_spec
from plyground.support.task_pool import Workers
from plyground.support.tensor_files import TensorFormat
from plyground.support.threads import count_workers
from plyground.train.options import RunOptions, read_options
from plyground.train.run import CHECKPOINT_FILE, Run, command, open_run

if TYPE_CHECKING:
    import torch

CHECKPOINT = TensorFormat("alphazero checkpoint", 1)
POSITIONS = TensorFormat("alphazero positions", 1)
# What each seed is derived for.
NETWORK, SELF_PLAY, SAMPLES, MATCHES, CLOSING_MATCHES = range(5)
MOST_WINDOW_BYTES = 4 << 30
CLOSING_SIMULATIONS = 200
MEASUREMENTS = 10
VALUE_LOSS_WEIGHT = 3.0
# Higher rungs of a ladder think for longer than the training takes.
MOST_RUNG_NODES = 10_000


@dataclass(frozen=True)
class Options(RunOptions):
    """Learn any two-player game by self-play. A default of None is chosen for each game."""

    game: str = "connect_four"
    """A game's name or spec."""
    network: str | None = None
    """table (for boards), mlp, resnet, or module.Class: a torch module that takes the game."""
    width: int | None = None
    """Units in a layer, or a resnet's channels. For a table, a multiple of 64."""
    depth: int | None = None
    """Residual layers, or a resnet's blocks."""
    init: str | None = None
    """Start from these weights: a run, its model's file, or the word shipped."""
    generations: int | None = None
    """Rounds of self-play and fitting. Each ends with a checkpoint."""
    minutes: float | None = None
    """Train for this long instead. The clock then decides, so the result does not repeat."""
    positions: int | None = None
    """New positions in a generation, rounded to whole batches of games."""
    envs: int | None = None
    """Games in a batch, whose leaves share each call of the network. A GPU wants thousands."""
    simulations: int | None = None
    """For each move of self-play."""
    opening_plies: int | None = None
    """Each batch's games open with from 0 to this many random plies."""
    score_weight: float | None = None
    """The share of a win's value that depends on its margin, such as discs."""
    blend: float | None = None
    """TD(lambda): how far a value's target follows the rest of the game."""
    window: int = 32
    """The network is fitted to this many of the latest generations."""
    reuse: float = 2.5
    """How many times a position is fitted, on average."""
    batch_size: int | None = None
    """Positions in a step of the optimiser."""
    learning_rate: float | None = None
    """At the start. It falls in a straight line to zero."""
    weight_decay: float = 0.03
    """The share of each weight that a step takes away, times the learning rate."""
    match_games: int | None = None
    """Games in each match that measures progress. 0 turns off matches and grades."""
    device: str = "cpu"
    """Where torch runs the network, such as cuda. A table plays on the CPU in any case."""
    workers: int | None = None
    """Threads; one for each core by default. The result does not depend on them."""
    ray: str | None = None
    """The address of a Ray cluster, whose cores then do the self-play. The result is the same."""

    trainer: ClassVar[str] = "alphazero"
    free_on_resume: ClassVar[tuple[str, ...]] = ("device", "workers", "ray", "match_games")

    def tuned(self) -> Any:
        """These options, with the game's own default for each None."""
        game = plyground.make_game(self.game)
        network = self.network or ("mlp" if find_windows(game) is None else "table")
        usual: dict[str, Any] = {"network": network, "width": 128, "depth": 2, "match_games": 100}
        usual |= {"generations": 80, "positions": 32_768, "envs": 128, "simulations": 16}
        usual |= {"batch_size": 1024, "learning_rate": 0.008, "score_weight": 0.0, "blend": 0.9}
        usual["opening_plies"] = random_length(game) // 2
        usual |= profile_of(game).training.get(self.trainer, {})
        if network == "resnet":
            usual |= {"width": 64, "depth": 5}
        if network != "table":
            usual["learning_rate"] = 0.003
        # Rules in Python, or a large network on a CPU, play far fewer games in the same time.
        if not game.compiled or (network not in ("table", "mlp") and self.device == "cpu"):
            usual |= {"generations": 40, "positions": 2048, "envs": 32, "batch_size": 128}
            usual["match_games"] = 20
        elif network != "table" and self.device != "cpu":
            usual["envs"] = 2048
        if self.preset == "smoke":
            usual |= {"generations": 3, "positions": 512, "envs": 16, "batch_size": 128}
            usual |= {"simulations": 8, "match_games": 4}
        elif self.preset == "long":
            usual["generations"] *= 10
        missing = {name: value for name, value in usual.items() if getattr(self, name) is None}
        return dataclasses.replace(self, **missing)

    def check(self) -> None:
        super().check()
        game = plyground.make_game(self.game)
        check_searchable(game, "alphazero")
        check_symmetries(game)
        tuned = self.tuned()
        if tuned.network not in models.NETWORKS and "." not in tuned.network:
            raise unknown("--network", tuned.network, (*models.NETWORKS, "module.Class"))
        check_integer("--width", tuned.width, 1, models.MOST_WIDTH)
        if tuned.network == "table" and tuned.width % 64:
            raise PlygroundError(f"a table's --width is a multiple of 64, not {tuned.width}")
        check_integer("--depth", tuned.depth, 1, models.MOST_DEPTH)
        check_integer("--generations", tuned.generations, 2)
        check_integer("--opening-plies", tuned.opening_plies, 0)
        check_integer("--batch-size", tuned.batch_size, 2, 1 << 16)
        for name in ("positions", "envs", "simulations", "window"):
            check_integer(f"--{name}", getattr(tuned, name), 1)
        check_number("--score-weight", tuned.score_weight, 0, 1)
        check_number("--blend", tuned.blend, 0, 1)
        check_number("--reuse", self.reuse, 0, 100, above=True)
        check_number("--learning-rate", tuned.learning_rate, 0, above=True)
        check_number("--weight-decay", self.weight_decay, 0)
        if self.minutes is not None:
            check_number("--minutes", self.minutes, 0, above=True)
        if check_integer("--match-games", tuned.match_games, 0) % 2:
            raise PlygroundError(f"--match-games must be even, not {tuned.match_games}")
        count_workers(self.workers)
        self.check_not_overwritten("--init", self.init)
        plyground.make_batch(game, opening_plies=tuned.opening_plies)
        board = math.prod(game.observation_shape) * np.dtype(game.observation_dtype).itemsize
        positions = max(tuned.positions, tuned.envs * moves_a_batch(game))
        size = positions * (self.window + 2 * self.reuse) * (board + 5 * game.action_count)
        if size > MOST_WINDOW_BYTES:
            raise PlygroundError(
                f"the positions would take {size / 2**30:,.1f} GB of memory, and the limit is "
                f"{MOST_WINDOW_BYTES >> 30} GB: lower --positions, --envs or --window"
            )


@functools.cache
def random_length(game: Game) -> int:
    """The mean number of plies in a random game."""
    rng, plies, games = np.random.default_rng(0), 0, 32
    for seed in range(games):
        state = game.initial_state(seed)
        while not state.is_over:
            state, plies = state.play(int(rng.choice(state.legal_actions())), plies), plies + 1
    return round(plies / games)


def moves_a_batch(game: Game) -> int:
    """Enough for most games to finish."""
    return max(3 * random_length(game) // 2, 16)


# Self-play.


class Examples(NamedTuple):
    """Positions, with the targets for the network's policy and value."""

    observations: Array
    masks: Array
    policies: Array
    values: Array


def join(parts: Sequence[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def self_play(
    agent: "plyground.NetworkAgent", options: Any, task: tuple[int, int]
) -> tuple[Examples, Array]:
    """Play one batch. Also counts its games, simulations, seconds, and the network's seconds."""
    (seed, opening_plies), started = task, time.perf_counter()
    agent = agent.clone()
    agent.seed, game, rows = seed, agent.game, np.arange(options.envs)
    batch = plyground.make_batch(game, len(rows), seed=seed, opening_plies=opening_plies, workers=1)
    steps, searches = [batch.reset()], []
    for _ in range(moves_a_batch(game)):
        searches.append(agent.search(batch, explore=True))
        steps.append(batch.step(searches[-1].actions))

    # A value's target is the search's value, corrected by what the next search found that this one
    # did not foresee. So a move that only explores does not spoil the positions before it.
    examples: list[Examples] = []
    for move in reversed(range(len(searches))):
        before, found, after = steps[move], searches[move], steps[move + 1]
        target = found.values / agent.reward_scale
        if examples:
            mover, played = before.player, (rows, found.actions)
            reward = (after.rewards[rows, mover] - after.rewards[rows, 1 - mover]) / 2
            later = np.where(after.player == mover, 1, -1) * examples[-1].values
            surprise = (reward - found.action_values[played]) / agent.reward_scale + later
            is_settled = found.proven | after.terminated | after.truncated
            target = target + np.where(is_settled, 0, options.blend * surprise)
        target = target.clip(-1, 1).astype(np.float32)
        examples.append(Examples(before.observation, before.action_mask, found.policy, target))

    games = sum((step.terminated | step.truncated).sum() for step in steps)
    simulations = sum(found.visits.sum() for found in searches)
    seconds = time.perf_counter() - started
    return join(examples), np.array([games, simulations, seconds, agent.network_seconds])


# Fitting.


def draw_samples(window: Sequence[Examples], game: Game, count: int, seed: int) -> Examples:
    """Random positions of the window, each turned by a random symmetry of the board."""
    rng, parts = np.random.default_rng(seed), []
    for examples in window:
        rows = rng.integers(len(examples.values), size=math.ceil(count / len(window)))
        parts.append(Examples(*(each.take(rows, axis=0) for each in examples)))
    order = rng.permutation(count)
    observations, masks, policies, values = (each.take(order, axis=0) for each in join(parts))
    symmetries = rng.integers(len(game.symmetries), size=count)
    observations, policies = game.transform(observations, policies, symmetries)
    return Examples(observations, game.transform(None, masks, symmetries)[1], policies, values)


def fit(
    network: "torch.nn.Module", optimiser: "torch.optim.Optimizer", samples: Examples, options: Any
) -> dict[str, float]:
    """One pass over the samples. Returns the mean losses."""
    import torch

    tensors = [torch.from_numpy(each).to(options.device) for each in samples]
    losses = []
    # Adam's averages for rare rows of a table decay into denormal numbers, which are very slow.
    torch.set_flush_denormal(True)
    batches = zip(*(each.split(options.batch_size) for each in tensors), strict=True)
    for observations, masks, policies, targets in batches:
        logits, values = network(observations.float(), masks != 0)
        # With few actions, a CPU takes the softmax much faster down columns than along rows.
        log_policies = logits.masked_fill(masks == 0, -1e9).T.contiguous().log_softmax(dim=0)
        policy_loss = -(policies.T * log_policies).sum() / len(targets)
        value_loss = (values.flatten() - targets).square().mean()
        optimiser.zero_grad()
        (policy_loss + VALUE_LOSS_WEIGHT * value_loss).backward()
        optimiser.step()
        losses.append(torch.stack([policy_loss, value_loss]).detach())
    torch.set_flush_denormal(False)
    policy, value = torch.stack(losses).mean(dim=0).tolist()
    if not (
        math.isfinite(policy + value) and all(p.isfinite().all() for p in network.parameters())
    ):
        raise FloatingPointError
    return {"loss/policy": policy, "loss/value": value}


# Measuring.


def measure(agents: Mapping[str, plyground.Agent], games: int, seed: int) -> dict[str, Any]:
    """For each agent: a match, its rating where the game has a ladder, and its grade."""
    results: dict[str, Any] = {}
    rung = 0
    for name, agent in agents.items():
        game = agent.game
        play = functools.partial(plyground.match, game, agent, games=games, seed=seed, workers=1)
        result = results[name] = dict[str, Any]()
        if has_ladder(game):
            ladder = load_ladder(game)
            top = sum(each.nodes <= MOST_RUNG_NODES for each in ladder.rungs) - 1
            while (played := play(ladder.spec(rung))).score > 0.75 and rung < top:
                rung = min(rung + 2, top)
            # A clean sweep counts as half a game less, which keeps the rating finite.
            score = min(max(played.score, 0.5 / games), 1 - 0.5 / games)
            result["elo"] = performance(score, [ladder.rungs[rung].elo])
        else:
            played = play(f"mcts:simulations={1000 if game.compiled else 50}")
        result |= {"opponent": played.agents[1], "games": games, "score": played.score}
        result["interval"] = list(played.interval)
        if has_grade(game):
            grade = plyground.grade(game, agent, seed=seed)
            result["grade"] = {"measure": grade.measure, "value": grade.value}
    return results


def curves(results: Mapping[str, Any]) -> dict[str, float]:
    scalars = {}
    for name, result in results.items():
        kind = "elo" if "elo" in result else "score"
        scalars[f"{kind}/{name}"] = result[kind]
        if grade := result.get("grade"):
            scalars[f"{grade['measure']}/{name}"] = grade["value"]
    return scalars


# The run.


@dataclass
class Tally:
    """What the run has done so far."""

    generation: int = 0
    games: int = 0
    positions: int = 0
    measurements: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0


class Training:
    def __init__(self, options: Any) -> None:
        import torch

        from plyground.agents.alphazero.networks import build_network
        from plyground.agents.alphazero.optimiser import Optimiser
        from plyground.envs.device.batch import read_device

        self.options, self.game = options, plyground.make_game(options.game)
        self.design = models.Design(options.network, options.width, options.depth)
        # Threads play batches side by side, which gains more than threads inside torch would.
        torch.set_num_threads(1)
        torch.manual_seed(derive_seed(options.seed, NETWORK))
        self.network = build_network(self.game, self.design).to(read_device(options.device))
        self.optimiser = Optimiser(self.network.parameters(), options.weight_decay)
        self.tally = Tally()
        self.window: list[Examples] = []
        if options.init and not (options.resume and (options.run_dir / CHECKPOINT_FILE).exists()):
            self.start_from(None if options.init == "shipped" else options.init)
        # A faulty network, or a search too large for memory, is refused before the run starts.
        trial = self.agent(options.simulations)
        trial.check_memory(options.envs)
        trial.prepare()

    def agent(self, simulations: int) -> "plyground.NetworkAgent":
        """An agent with a copy of the network as it is now."""
        from plyground.agents.alphazero.networks import weights_of

        options, game = self.options, self.game
        frozen: Any
        if options.network == "table":
            frozen = compile_table(weights_of(self.network), game.action_count, options.depth)
        else:
            frozen = copy.deepcopy(self.network).to("cpu" if options.ray else options.device)
        settings = {
            "candidates": min(max(simulations // 2, 4), 16),
            "score_weight": options.score_weight,
        }
        return plyground.NetworkAgent(frozen, game, simulations, **settings)

    def measure(self, simulations: int, games: int, purpose: int) -> Callable[[], dict[str, Any]]:
        agents = {"network_alone": self.agent(0), "with_search": self.agent(simulations)}
        return functools.partial(measure, agents, games, derive_seed(self.options.seed, purpose))

    def train(self, run: Run, cluster: Workers | None) -> dict[str, Any]:
        options = self.options
        if run.checkpoint_path.exists():
            self.restore(run)
        run.events(first_step=self.tally.generation + 1)
        pool = ThreadPoolExecutor(count_workers(options.workers))
        try:
            with Progress("training", 1000, 1000 * self.done(), warm_up=1) as progress:
                while self.done() < 1:
                    scalars = self.run_generation(pool, cluster)
                    run.log(self.tally.generation, scalars)
                    self.save(run)
                    note = f"generation {self.tally.generation}, {self.tally.games:,} games"
                    progress.update(1000 * self.done(), note)
        except FloatingPointError:
            raise PlygroundError(
                f"the loss is not finite in generation {self.tally.generation + 1}, so the run "
                f"stops; the last good checkpoint stays in {run.folder}; try a lower "
                "--learning-rate"
            ) from None
        finally:
            # The pool writes no files, so Ctrl-C need not wait for it.
            pool.shutdown(wait=False, cancel_futures=True)
        self.publish(run)
        games = 2 * options.match_games
        closing = self.measure(CLOSING_SIMULATIONS, games, CLOSING_MATCHES)() if games else {}
        return {"game": options.game, **dataclasses.asdict(self.tally), "agents": closing}

    def done(self) -> float:
        options, tally = self.options, self.tally
        if options.minutes is None:
            return float(tally.generation / options.generations)
        # The first generation has nothing to fit yet.
        return min(tally.seconds / (60 * options.minutes), 1.0) if tally.generation > 1 else 0.0

    def run_generation(self, pool: ThreadPoolExecutor, cluster: Workers | None) -> dict[str, float]:
        options, tally, done = self.options, self.tally, self.done()
        started, cpu_started = time.perf_counter(), time.process_time()
        play = functools.partial(self_play, self.agent(options.simulations), options)
        rng = np.random.default_rng(derive_seed(options.seed, SELF_PLAY, tally.generation))
        count = max(round(options.positions / (options.envs * moves_a_batch(self.game))), 1)
        # Spread evenly, so that each generation has short openings and long ones.
        plies = (np.arange(count) + rng.random()) / count * (options.opening_plies + 1)
        tasks = [(int(rng.integers(1 << 62)), int(each)) for each in plies]

        measuring = None
        if options.match_games and done >= tally.measurements / MEASUREMENTS:
            tally.measurements += 1
            measuring = pool.submit(self.measure(options.simulations, options.match_games, MATCHES))
        fitting = pool.submit(self.fit, done)
        played = list(cluster.map(lambda: play, tasks) if cluster else pool.map(play, tasks))
        scalars = fitting.result() | (curves(measuring.result()) if measuring else {})

        examples = join([each for each, _ in played])
        self.window = [*self.window, examples][-options.window :]
        games, simulations, playing, in_network = np.sum([each for _, each in played], axis=0)
        seconds = time.perf_counter() - started
        tally.generation += 1
        tally.games += int(games)
        tally.positions += len(examples.values)
        tally.seconds += seconds
        tally.cpu_seconds += time.process_time() - cpu_started
        return scalars | {
            "speed/games_per_second": games / seconds,
            "speed/simulations_per_second": simulations / seconds,
            "speed/network_share": in_network / playing,
        }

    def fit(self, done: float) -> dict[str, float]:
        import torch

        if not self.window:
            return {}
        options, seed = self.options, derive_seed(self.options.seed, SAMPLES, self.tally.generation)
        steps = math.ceil(options.reuse * len(self.window[-1].values) / options.batch_size)
        # The network changes fast at first, so the window starts short.
        recent = self.window[-math.ceil(self.tally.generation / 4) :]
        samples = draw_samples(recent, self.game, steps * options.batch_size, seed)
        for group in self.optimiser.param_groups:
            group["lr"] = options.learning_rate * (1 - done)
        # For dropout in a network of the user's.
        torch.manual_seed(seed)
        return fit(self.network, self.optimiser, samples, options)

    def start_from(self, location: str | None) -> None:
        from plyground.agents.alphazero.networks import set_weights

        path, model = models.load_model(location, self.game)
        if model.design != self.design:
            flags = "--network {} --width {} --depth {}".format(*model.design)
            raise PlygroundError(f"--init {path} needs {flags}")
        set_weights(self.network, model.weights, path)

    def save(self, run: Run) -> None:
        """The checkpoint comes after all that it needs, so a kill at any moment is safe."""
        from plyground.agents.alphazero.networks import weights_of

        path = positions_path(run, self.tally.generation)
        path.parent.mkdir(exist_ok=True)
        POSITIONS.save(path, self.window[-1]._asdict())
        tensors = {f"network/{name}": each for name, each in weights_of(self.network).items()}
        for number, state in self.optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{name}": each.cpu().numpy() for name, each in state.items()}
        CHECKPOINT.save(run.checkpoint_path, tensors, tally=dataclasses.asdict(self.tally))
        self.publish(run)

    def publish(self, run: Run) -> None:
        """Write the model, and delete the positions that will not be fitted again."""
        from plyground.agents.alphazero.networks import weights_of

        model = models.Model(self.design, self.options.score_weight, weights_of(self.network))
        models.save_model(run.model_path, self.game, model)
        for path in set(run.folder.glob("positions/*.safetensors")) - set(self.window_paths(run)):
            path.unlink()

    def window_paths(self, run: Run) -> list[Path]:
        generations = range(1, self.tally.generation + 1) if self.done() < 1 else ()
        return [positions_path(run, each) for each in generations[-self.options.window :]]

    def restore(self, run: Run) -> None:
        import torch

        from plyground.agents.alphazero.networks import set_weights

        tensors, header = CHECKPOINT.load(run.checkpoint_path)
        parts: dict[str, dict[str, Any]] = collections.defaultdict(dict)
        for key, array in tensors.items():
            owner, _, name = key.partition("/")
            parts[owner][name] = array
        set_weights(self.network, parts.pop("network", {}), run.checkpoint_path)
        state = {
            int(number): {name: torch.tensor(each) for name, each in part.items()}
            for number, part in parts.items()
        }
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": state})
        self.tally = Tally(**header["tally"])
        self.window = [Examples(**POSITIONS.load(path)[0]) for path in self.window_paths(run)]


def positions_path(run: Run, generation: int) -> Path:
    return run.folder / "positions" / f"{generation:06}.safetensors"


def main(arguments: Sequence[str] | None = None) -> None:
    asked = read_options(Options, arguments)
    # The run stores every option, so that it resumes alike on another device or a later release.
    options = asked.tuned()
    training = Training(options)
    cluster = contextlib.nullcontext() if options.ray is None else Workers(ray=options.ray)
    with cluster as remote, open_run(options) as run:
        print(f"Training in {run.folder}.", file=sys.stderr)
        result = training.train(run, remote)
        run.write_result(result)
    print_report(run, result, training.design, options.game)


def print_report(run: Run, result: Mapping[str, Any], design: models.Design, spec: str) -> None:
    took = f"{format_duration(result['seconds'])} ({format_duration(result['cpu_seconds'])} of CPU)"
    print(f"{result['generation']} generations and {result['games']:,} games in {took}.\n")
    rows = []
    for simulations, each in zip((0, CLOSING_SIMULATIONS), result["agents"].values(), strict=False):
        row = {"simulations": simulations, "opponent": each["opponent"], "games": each["games"]}
        row["score (95% interval)"] = format_score(each["score"], each["interval"])
        if "elo" in each:
            row["Elo"] = f"{each['elo']:.0f}"
        if grade := each.get("grade"):
            row[grade["measure"].replace("_", " ")] = f"{grade['value']:.4f}"
        rows.append(row)
    if rows:
        print_table(list(rows[0]), [list(row.values()) for row in rows])
    named = {"network": design.network} if design.is_users else {}
    agent = shlex.quote(format_spec("alphazero", {"path": run.folder, **named}))
    game = shlex.quote(spec)
    print(f"\nThe network is in {run.model_path}. Next:")
    print(f"  {run.tensorboard_command}")
    print(f"  {command()} play {game} --opponent {agent}")
    print(f"  {command()} match {game} {agent} mcts:simulations=10000")


if __name__ == "__main__":
    run_as_script(main)
