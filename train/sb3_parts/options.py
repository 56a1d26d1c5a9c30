"""The options of the `sb3` trainer, and what they are for each game unless a flag says so."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

from plyground.agents.profile import profile_of
from plyground.agents.sb3.features import has_features
from plyground.agents.sb3.pool import MAX_SNAPSHOTS
from plyground.envs.registry import make_game
from plyground.support.errors import PlygroundError, check_integer, check_number
from plyground.support.spec import parse_spec
from plyground.train.options import TUNED, TrainerOptions, flag_of

MAX_ROLLOUT = 1 << 20


@dataclass(frozen=True)
class Sb3Options(TrainerOptions):
    """Learn any game with Stable-Baselines3. A default of None is tuned for each game."""

    algorithm: Literal["maskable_ppo", "ppo", "a2c", "dqn"] = "maskable_ppo"
    """dqn suits only dice and the coin arena, where every action is legal."""
    policy: Literal["features", "mlp", "cnn"] = TUNED
    """features is the move network, on hand-made features. mlp and cnn see only the observation,
    and so serve as baselines. By default features, or mlp for a game that has none."""
    steps: int = TUNED
    """The learner's moves in all, rounded up to whole rollouts."""
    stages: int = TUNED
    """Each stage ends with matches and a checkpoint, and lowers the learning rate."""
    opponents: tuple[str, ...] = TUNED
    """Specs of fixed agents to train against, beside the snapshots."""
    self_play: float = TUNED
    """The share of games against snapshots: all, or half if there are fixed opponents."""
    pool_size: int = 8
    """The most snapshots to keep."""
    snapshot_every: int = TUNED
    """Steps between snapshots."""
    opening_plies: int = TUNED
    """Training games open with from 0 to this many random plies."""
    width: int = TUNED
    """Of the network's first layers: a multiple of 32."""
    envs: int = TUNED
    """Games that are played side by side."""
    rollout: int = TUNED
    """Steps of each env between updates."""
    batch_size: int = TUNED
    """Samples for one step of the optimiser. a2c takes the whole rollout."""
    epochs: int = TUNED
    """Passes over a rollout; for dqn, samples from its buffer for each new one. Not for a2c."""
    learning_rate: float = TUNED
    """Adam's, at the start. It falls toward zero, stage by stage."""
    exploration: float = TUNED
    """The entropy bonus, or dqn's share of random actions, at the start. It falls likewise."""
    gamma: float = TUNED
    """The discount."""
    gae_lambda: float = TUNED
    """How far an advantage looks ahead. Not for dqn."""
    reward_scale: float = TUNED
    """The learner gets rewards times this. The logs show them as they are."""
    match_games: int = TUNED
    """Games against each baseline after a stage. 0 turns off matches and grades."""
    workers: int = 1
    """Threads for fixed opponents. More pay only against slow searches."""

    free_on_resume: ClassVar[tuple[str, ...]] = ("workers", "match_games")

    def check(self) -> None:
        super().check()
        for name, low, high in _WHOLE_RANGES:
            check_integer(flag_of(name), getattr(self, name), low, high)
        for name, most, above in _REAL_RANGES:
            check_number(flag_of(name), getattr(self, name), 0, most, above=above)
        size = self.envs * self.rollout
        check_integer("--envs times --rollout", size, 2, MAX_ROLLOUT)
        if self.algorithm.endswith("ppo") and size % self.batch_size == 1:
            raise PlygroundError(f"--batch-size leaves a batch of one of a rollout's {size} steps")
        if make_game(self.game).players == 1 and (self.opponents or self.self_play < 1):
            raise PlygroundError(f"{self.game} has one player, so it takes no opponents")
        for opponent in map(parse_spec, self.opponents):
            if opponent.name.lower() == "human":
                raise PlygroundError(
                    "--opponents cannot be human: training plays thousands of games"
                )
            for option in ("path", "weights"):
                self.check_not_overwritten("--opponents", opponent.options.get(option))

    def tuned(self) -> Self:
        game = make_game(self.game)
        policy = self.policy or ("features" if has_features(game) else "mlp")
        by_game = profile_of(game).training
        usual = {**_COMMON, **by_game.get("sb3", {}), "policy": policy}
        usual |= {**_BY_POLICY.get(policy, {}), **by_game.get(f"sb3 {policy}", {})}
        usual |= _BY_ALGORITHM.get(self.algorithm, {})
        if self.preset == "smoke":
            usual |= _SMOKE
        elif self.preset == "long":
            usual |= {"steps": _LONG_STEPS * usual["steps"], "stages": 100}
            usual["width"] = 256 if policy == "mlp" else 64
            usual["snapshot_every"] *= 4
        opponents = usual["opponents"] if self.opponents is TUNED else self.opponents
        usual["self_play"] = 0.5 if opponents else 1.0
        tuned = self.filled(usual)
        if self.stages is TUNED and self.preset != "smoke" and min(tuned.envs, tuned.rollout) > 0:
            # Each stage starts new games, so it must be long enough to finish them.
            rollouts = math.ceil(tuned.steps / (tuned.envs * tuned.rollout))
            most = rollouts // math.ceil(game.usual_moves() / tuned.rollout)
            return dataclasses.replace(tuned, stages=max(min(tuned.stages, most), 1))
        return tuned


_WHOLE_RANGES = (
    ("steps", 1, 10**12),
    ("stages", 1, 10**6),
    ("pool_size", 1, MAX_SNAPSHOTS),
    ("snapshot_every", 1, None),
    ("opening_plies", 0, None),
    ("envs", 1, None),
    ("rollout", 1, None),
    ("batch_size", 2, MAX_ROLLOUT),
    ("epochs", 1, 1000),
    ("workers", 1, None),
)
# the name, the most, and whether 0 is refused
_REAL_RANGES = (
    ("self_play", 1, False),
    ("learning_rate", 1e6, True),
    ("exploration", 1, False),
    ("gamma", 1, False),
    ("gae_lambda", 1, False),
    ("reward_scale", 1e6, True),
)

_COMMON: dict[str, Any] = {
    "steps": 2_000_000,
    "stages": 20,
    "opponents": (),
    "snapshot_every": 50_000,
    "opening_plies": 0,
    "width": 32,
    "envs": 1024,
    "rollout": 16,
    "batch_size": 1024,
    "epochs": 2,
    "learning_rate": 3e-3,
    "exploration": 0.03,
    "gamma": 1.0,
    "gae_lambda": 0.8,
    "reward_scale": 1.0,
    "match_games": 100,
}
_BY_POLICY: dict[str, dict[str, Any]] = {
    "mlp": {"width": 192, "learning_rate": 3e-3},
    "cnn": {"width": 32, "learning_rate": 2e-3},
}
_BY_ALGORITHM: dict[str, dict[str, Any]] = {
    "a2c": {"envs": 256, "rollout": 5},
    "dqn": {
        "envs": 128,
        "rollout": 1,
        "batch_size": 256,
        "exploration": 0.3,
        "learning_rate": 2e-3,
    },
}
_SMOKE = {"steps": 16_384, "stages": 2, "envs": 128, "snapshot_every": 4096, "match_games": 20}
_LONG_STEPS = 10
