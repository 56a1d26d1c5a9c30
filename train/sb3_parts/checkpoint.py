"""What a stopped run needs: the policy, Adam's state and the pool."""

from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm

from plyground.agents.sb3.agent import agent_with
from plyground.agents.sb3.callback import SNAPSHOT_NAME
from plyground.agents.sb3.pool import SnapshotPool
from plyground.agents.sb3.weights import check_same_game, under
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError, check_integer, check_number
from plyground.support.tensor_files import TensorFormat

FORMAT = TensorFormat("sb3 checkpoint", 1)
_ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")


class Tally(NamedTuple):
    """`seconds` is on the clock, and of those `learning_seconds` leave out matches and files."""

    stage: int = 0
    steps: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    learning_seconds: float = 0.0
    env_seconds: float = 0.0


def save_checkpoint(
    path: Path, model: BaseAlgorithm, pool: SnapshotPool, game: Game, tally: Tally
) -> None:
    tensors, states = {}, model.policy.optimizer.state
    for name, parameter in model.policy.named_parameters():
        tensors[f"policy.{name}"] = parameter.detach().numpy()
        for key, value in states.get(parameter, {}).items():
            tensors[f"adam.{name}.{key}"] = value.numpy()
    snapshots = []
    for index, (step, agent) in enumerate(cast(Any, pool.snapshots)):
        tensors |= {f"snapshot.{index}.{name}": each for name, each in agent.weights.items()}
        snapshots.append({"step": step, "temperature": agent.temperature})
    FORMAT.save(path, tensors, game=game.spec, tally=tally._asdict(), snapshots=snapshots)


def load_checkpoint(path: Path, model: BaseAlgorithm, pool: SnapshotPool, game: Game) -> Tally:
    """Fill a new model and an empty pool."""
    tensors, notes = FORMAT.load(path)
    check_same_game(path, notes.get("game"), game)

    def read(name: str, shape: Any) -> torch.Tensor:
        return torch.tensor(FORMAT.check_tensor(path, tensors, name, np.float32, tuple(shape)))

    for name, parameter in model.policy.named_parameters():
        parameter.data.copy_(read(f"policy.{name}", parameter.shape))
        # DQN's target network is not fitted.
        if not name.startswith("q_net_target."):
            model.policy.optimizer.state[parameter] = {
                key: read(f"adam.{name}.{key}", () if key == "step" else parameter.shape)
                for key in _ADAM_STATE
            }
    try:
        tally = Tally(**{name: notes["tally"][name] for name in Tally._fields})
        for name, value in tally._asdict().items():
            (check_integer if name in ("stage", "steps") else check_number)(name, value, 0)
        snapshots = [(each["step"], float(each["temperature"])) for each in notes["snapshots"]]
    except (KeyError, TypeError, ValueError):
        raise PlygroundError(f"{path} is damaged: its header is incomplete") from None
    for index, (step, temperature) in enumerate(snapshots):
        agent = agent_with(path, under(f"snapshot.{index}.", tensors), game, temperature)
        agent.name = SNAPSHOT_NAME
        pool.add(agent, step)
    model.num_timesteps = tally.steps
    return tally
