"""Training in stages. Each starts from its own seed and new games, so a resumed run is exact."""

import io
import math
import sys
import time
from typing import Any

import torch
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule

from plyground.agents.evaluation.callback import MatchCallback
from plyground.agents.evaluation.grading.grade import MOVE_LOSS, grade, has_grade, has_move_loss
from plyground.agents.evaluation.match import match
from plyground.agents.opponents import AgentFactory
from plyground.agents.sb3.callback import SelfPlayCallback
from plyground.agents.sb3.models import make_model
from plyground.agents.sb3.pool import SnapshotPool
from plyground.agents.sb3.torch_agent import as_agent
from plyground.agents.sb3.weights import save_weights
from plyground.envs.adapters.sb3 import GameVecEnv
from plyground.envs.compiled.streams import derive_seed
from plyground.envs.engine.runner import Runner
from plyground.envs.engine.versus import Versus
from plyground.envs.game import Game
from plyground.envs.registry import make_game
from plyground.support.console import Progress
from plyground.support.errors import PlygroundError
from plyground.support.files import write_atomically
from plyground.train.run import Run
from plyground.train.sb3_parts.baselines import baselines
from plyground.train.sb3_parts.checkpoint import Tally, load_checkpoint, save_checkpoint
from plyground.train.sb3_parts.metered_env import MeteredEnv

ZIP_FILE = "model.zip"
_WEIGHTS, _STAGE, _CURVES, _CLOSING = range(4)
_CLOSING_FACTOR = 10
_DIVERGED = "training diverged: its numbers are not finite; lower --learning-rate or --reward-scale"
_NO_GAME_ENDED = (
    "warning: no game ended in the first stage, and each stage starts new ones, so the learner "
    "may never see an end; raise --steps, or lower --stages or --envs"
)
_REPLAY_STEPS, _UPDATES_A_TARGET = 50_000, 50


class Training:
    """Making one checks the options against the game, and writes nothing.

    `options` is an `Options` with no None left.
    """

    def __init__(self, options: Any) -> None:
        # A second thread gains little on so small a network, and would change the weights.
        torch.set_num_threads(1)
        self.options, self.game = options, make_game(options.game)
        self.pool = SnapshotPool(
            options.opponents, self_play=options.self_play, size=options.pool_size
        )
        self.env = MeteredEnv(_make_env(self.game, options), options.reward_scale)
        self.model: Any = make_model(
            self.env,
            options.algorithm,
            policy=options.policy,
            width=options.width,
            seed=_small_seed(options.seed, _WEIGHTS),
            **_algorithm_settings(options),
        )
        self.model.set_logger(Logger(None, []))
        self.callback = SelfPlayCallback(
            self.pool, every=options.snapshot_every, opening_plies=options.opening_plies
        )
        self.rollouts: int = math.ceil(options.steps / (options.envs * options.rollout))
        self.stages: int = min(options.stages, self.rollouts)
        self.is_graded = bool(options.match_games) and has_grade(self.game)

    def train(self, run: Run) -> dict[str, Any]:
        options, tally = self.options, Tally()
        if options.resume and run.checkpoint_path.exists():
            tally = load_checkpoint(run.checkpoint_path, self.model, self.pool, self.game)
        events = run.events(first_step=tally.steps + 1)
        matches = None
        if options.match_games:
            seed, rivals = derive_seed(options.seed, _CURVES), baselines(self.game)
            matches = MatchCallback(
                self.game,
                rivals,
                events,
                grade=self.is_graded,
                games=options.match_games,
                seed=seed,
            )
        with Progress("training", self._steps_by(self.stages), tally.steps, warm_up=1) as progress:
            watch = _Watch(progress)
            while tally.stage < self.stages:
                tally = self._run_stage(run, tally, matches, watch)
        # A kill can come between the checkpoint and the files that are made from it.
        self._publish(run)
        return {"game": self.game.spec, **tally._asdict(), **self._closing_results()}

    def close(self) -> None:
        self.env.close()

    def _steps_by(self, stage: int) -> int:
        size: int = self.options.envs * self.options.rollout
        return self.rollouts * stage // self.stages * size

    def _run_stage(
        self, run: Run, before: Tally, matches: MatchCallback | None, watch: "_Watch"
    ) -> Tally:
        model, end = self.model, self._steps_by(before.stage + 1)
        started, cpu_started, self.env.seconds = time.perf_counter(), time.process_time(), 0.0
        self._begin_stage(before.stage)
        callbacks = [self.callback, watch]
        try:
            model.learn(end - before.steps, callbacks, log_interval=None, reset_num_timesteps=False)
        except ValueError as error:
            # This is how torch refuses scores that are not finite, with a page of numbers.
            if "to satisfy the constraint" in str(error):
                raise PlygroundError(_DIVERGED) from None
            raise
        _check_finite(model)
        seconds = time.perf_counter() - started

        scalars = dict(model.logger.name_to_value)
        model.logger.dump()
        if before.stage == 0 and "games/length" not in scalars:
            print(_NO_GAME_ENDED, file=sys.stderr)
        scalars["speed/steps_per_second"] = (end - before.steps) / seconds
        scalars["speed/env_share"] = self.env.seconds / seconds
        scalars.pop("train/n_updates", None)
        run.log(end, {tag: value for tag, value in scalars.items() if math.isfinite(value)})
        if matches is not None:
            name, result = list(matches(as_agent(model), end).items())[-1]
            is_scored = result.judged_by == "score"
            figure = f"{result.score:.0%}" if is_scored else f"{result.mean_returns[0]:.4g}"
            watch.note = f"{figure} against {name}"
        tally = Tally(
            stage=before.stage + 1,
            steps=end,
            seconds=before.seconds + time.perf_counter() - started,
            cpu_seconds=before.cpu_seconds + time.process_time() - cpu_started,
            learning_seconds=before.learning_seconds + seconds,
            env_seconds=before.env_seconds + self.env.seconds,
        )
        save_checkpoint(run.checkpoint_path, model, self.pool, self.game, tally)
        self._publish(run)
        return tally

    def _begin_stage(self, stage: int) -> None:
        model, options, left = self.model, self.options, 1 - stage / self.stages
        model.learning_rate = options.learning_rate * left
        model.lr_schedule = ConstantSchedule(model.learning_rate)
        if isinstance(model, DQN):
            model.exploration_rate = options.exploration * left
            model.exploration_schedule = ConstantSchedule(model.exploration_rate)
            assert model.replay_buffer is not None
            model.replay_buffer.reset()
            model._n_calls = 0
        else:
            model.ent_coef = options.exploration * left
        # The pool must be in place before `learn` starts the new games.
        self.callback.init_callback(model)
        model.set_random_seed(_small_seed(options.seed, _STAGE, stage))
        model._last_obs = None

    def _publish(self, run: Run) -> None:
        agent: Any = as_agent(self.model)
        options = self.options.stored()
        for name in self.options.free_on_resume:
            del options[name]
        steps = self.model.num_timesteps
        save_weights(run.model_path, agent.weights, self.game, steps=steps, options=options)
        archive = io.BytesIO()
        self.model.save(archive, exclude=["_last_obs", "_last_original_obs"])
        write_atomically(run.folder / ZIP_FILE, archive.getvalue())

    def _closing_results(self) -> dict[str, Any]:
        agent, games = as_agent(self.model), _CLOSING_FACTOR * self.options.match_games
        seed, matches = derive_seed(self.options.seed, _CLOSING), []
        for rival in baselines(self.game) if games else []:
            result = match(self.game, agent, rival, games=games, seed=seed, workers=1)
            value, interval = result.score, result.interval
            if result.judged_by != "score":
                value, interval = result.mean_returns[0], result.return_intervals[0]
            entry = {"opponent": rival, "games": games, "measure": result.judged_by}
            matches.append(entry | {"value": value, "interval": interval})
        graded = grade(self.game, agent).to_dict() if self.is_graded else None
        by_phase = None
        if self.is_graded and has_move_loss(self.game):
            by_phase = grade(self.game, agent, measure=MOVE_LOSS).to_dict()
        return {"matches": matches, "grade": graded, MOVE_LOSS: by_phase}


class _Watch(BaseCallback):
    """Shows progress, and stops a run that has diverged."""

    def __init__(self, progress: Progress) -> None:
        super().__init__()
        self._progress, self.note = progress, ""

    def _on_rollout_start(self) -> None:
        _check_finite(self.model)

    def _on_rollout_end(self) -> None:
        self._progress.update(self.model.num_timesteps, self.note)

    def _on_step(self) -> bool:
        return True


def _make_env(game: Game, options: Any) -> GameVecEnv:
    plies, workers = options.opening_plies, options.workers
    runner = Runner(game, options.envs, opening_plies=plies, workers=workers, records_openings=True)
    opponents = list(options.opponents) or "random"
    return GameVecEnv(Versus(runner, AgentFactory(game, workers), opponents))


def _check_finite(model: Any) -> None:
    if not torch.nn.utils.parameters_to_vector(model.policy.parameters()).isfinite().all():
        raise PlygroundError(_DIVERGED)


def _small_seed(seed: int, *purpose: int) -> int:
    """SB3 seeds NumPy's global generator, which takes 32 bits."""
    return derive_seed(seed, *purpose) % (1 << 32)


def _algorithm_settings(options: Any) -> dict[str, Any]:
    adam = {"optimizer_kwargs": {"eps": 1e-5, "fused": True}}
    settings = {"gamma": options.gamma, "policy_kwargs": adam}
    if options.algorithm == "dqn":
        fresh = options.envs * options.rollout
        updates = math.ceil(options.epochs * fresh / options.batch_size)
        return settings | {
            "buffer_size": max(_REPLAY_STEPS, fresh),
            "learning_starts": 0,
            "batch_size": options.batch_size,
            "train_freq": options.rollout,
            "gradient_steps": updates,
            "target_update_interval": fresh * math.ceil(_UPDATES_A_TARGET / updates),
        }
    settings |= {"n_steps": options.rollout, "gae_lambda": options.gae_lambda}
    if options.algorithm == "a2c":
        return settings | {"use_rms_prop": False, "normalize_advantage": True}
    batch_size = min(options.batch_size, options.envs * options.rollout)
    return settings | {"batch_size": batch_size, "n_epochs": options.epochs}
