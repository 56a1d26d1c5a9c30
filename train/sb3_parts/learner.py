"""SB3's model with its env and its opponents, learning a stage at a time."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule

from plyground.agents.opponents import AgentFactory
from plyground.agents.sb3.agent import agent_with
from plyground.agents.sb3.callback import SNAPSHOT_NAME, SelfPlayCallback
from plyground.agents.sb3.models import make_model
from plyground.agents.sb3.pool import SnapshotPool
from plyground.agents.sb3.raw_network import reads_planes_first
from plyground.agents.sb3.weights import load_weights
from plyground.envs.adapters.sb3 import GameVecEnv
from plyground.envs.compiled.streams import derive_seed
from plyground.envs.engine.runner import Runner
from plyground.envs.engine.versus import Versus
from plyground.envs.game import Game
from plyground.support.tensor_files import MODEL_FILE
from plyground.train.sb3_parts.metered_env import MeteredEnv
from plyground.train.sb3_parts.options import Sb3Options

_WEIGHTS, _STAGE = range(2)
_DIVERGED = "its numbers are not finite, which a large --reward-scale can also cause"
_REPLAY_STEPS, _UPDATES_A_TARGET = 50_000, 50


class Learner:
    def __init__(self, game: Game, options: Sb3Options) -> None:
        # A second thread gains little on so small a network, and would change the weights.
        torch.set_num_threads(1)
        self.options, self.game = options, game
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
            **_algorithm_settings(game, options),
        )
        self.model.set_logger(Logger(None, []))
        self.callback = SelfPlayCallback(
            self.pool, every=options.snapshot_every, opening_plies=options.opening_plies
        )

    def learn(
        self, stage: int, steps: int, left: float, show_progress: Callable[[int], None]
    ) -> dict[str, float]:
        """A stage starts from its own seed and new games, so a resumed run is exact.

        Args:
            left: The share of the run that is left, which scales the rates.
        """
        model, options = self.model, self.options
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
        callbacks = [self.callback, _Watch(show_progress)]
        try:
            model.learn(steps, callbacks, log_interval=None, reset_num_timesteps=False)
        except ValueError as error:
            # This is how torch refuses scores that are not finite, with a page of numbers.
            if "to satisfy the constraint" in str(error):
                raise FloatingPointError(_DIVERGED) from None
            raise
        scalars = dict(model.logger.name_to_value)
        model.logger.dump()
        scalars.pop("train/n_updates", None)
        return scalars

    @property
    def snapshots(self) -> list[dict[str, Any]]:
        """The pool, as a checkpoint holds it."""
        held: Any = self.pool.snapshots
        return [
            {"step": step, "temperature": a.temperature, "weights": a.weights} for step, a in held
        ]

    def add_snapshots(self, snapshots: list[dict[str, Any]], source: Path) -> None:
        for each in snapshots:
            agent = agent_with(source, each["weights"], self.game, float(each["temperature"]))
            agent.name = SNAPSHOT_NAME
            self.pool.add(agent, each["step"])


class _Watch(BaseCallback):
    """Shows progress, and stops a run that has diverged."""

    def __init__(self, show_progress: Callable[[int], None]) -> None:
        super().__init__()
        self._show_progress = show_progress

    def _on_training_start(self) -> None:
        self._first_step = self.model.num_timesteps

    def _on_rollout_start(self) -> None:
        if not torch.nn.utils.parameters_to_vector(self.model.policy.parameters()).isfinite().all():
            raise FloatingPointError(_DIVERGED)

    def _on_rollout_end(self) -> None:
        self._show_progress(self.model.num_timesteps - self._first_step)

    def _on_step(self) -> bool:
        return True


def _make_env(game: Game, options: Sb3Options) -> GameVecEnv:
    plies, workers = options.opening_plies, options.workers
    runner = Runner(game, options.envs, opening_plies=plies, workers=workers, records_openings=True)
    opponents = list(options.opponents) or "random"
    return GameVecEnv(Versus(runner, AgentFactory(game, workers), opponents))


def _small_seed(seed: int, *purpose: int) -> int:
    """SB3 seeds NumPy's global generator, which takes 32 bits."""
    return derive_seed(seed, *purpose) % (1 << 32)


def _stored_design(game: Game, options: Sb3Options) -> dict[str, Any]:
    """A resumed `cnn` keeps its planes on the axis where it has had them."""
    path = Path(options.run_dir) / MODEL_FILE
    if not (options.resume and options.policy == "cnn" and path.is_file()):
        return {}
    planes_first = reads_planes_first(load_weights(path, game), game)
    design = {"policy": "cnn", "width": options.width, "planes_first": planes_first}
    return {"features_extractor_kwargs": design}


def _algorithm_settings(game: Game, options: Sb3Options) -> dict[str, Any]:
    adam = {"optimizer_kwargs": {"eps": 1e-5, "fused": True}}
    settings = {"gamma": options.gamma, "policy_kwargs": adam | _stored_design(game, options)}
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
