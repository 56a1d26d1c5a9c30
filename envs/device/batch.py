"""Batches that take and give torch tensors. Importing this loads torch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from plyground.envs.arrays import Array, Words
from plyground.envs.compiled.objects import Compiled
from plyground.envs.device.cuda import load_kernel
from plyground.envs.device.one_game import NeedsHostError, make_one_game
from plyground.envs.device.ptx import kernel_code
from plyground.envs.engine.batch import Batch, Step, build_batch
from plyground.envs.engine.inputs import Seeds
from plyground.envs.engine.runner import Runner
from plyground.envs.state import State
from plyground.support.errors import PlygroundError, check_choice, check_integer, warn

_WHOLE = (torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8)


class TensorBatch:
    """A `Batch` whose actions and results are tensors on `device`. Its games step on the CPU."""

    def __init__(self, host: Batch, device: torch.device) -> None:
        self.game, self.num_envs, self.device = host.game, host.num_envs, device
        self._host, self._kind = host, device.type
        self._axes = (self.num_envs, *([self.game.players] if self.game.simultaneous else []))

    def reset(self, seed: Seeds = None, options: Mapping[str, Any] | None = None) -> Step:
        """Start every game afresh. Without a seed, the random streams run on."""
        return self._to_tensors(self._host.reset(seed, options))

    def step(self, actions: Tensor) -> Step:
        """Play one action a game, or in a simultaneous game one a player."""
        return self._to_tensors(self._host.step(self._check(actions).numpy(force=True)))

    def game_state(self, index: int = 0) -> State:
        """One of the games, as a state of the forward model."""
        return self._host.game_state(index)

    def state_words(self) -> Words:
        """A copy of every compiled game's `State.words`, for a search of them all."""
        return self._host.state_words()

    def _check(self, actions: Tensor) -> Tensor:
        """This looks at no action, so it never waits for the device."""
        if not isinstance(actions, Tensor):
            given = type(actions).__name__
        elif actions.device != self.device:
            given = f"one on {actions.device}"
        elif actions.layout != torch.strided:
            given = "a sparse one"
        elif actions.dtype not in _WHOLE or actions.shape != self._axes:
            given = f"{actions.dtype} of {tuple(actions.shape)}"
        else:
            return actions
        raise PlygroundError(
            f"actions must be a tensor of whole numbers of shape {self._axes} on {self.device}, "
            f"not {given}"
        )

    def _to_tensors(self, step: Step) -> Step:
        if self._kind == "mps":
            # Apple's GPUs have no float64.
            step = step._replace(rewards=step.rewards.astype(np.float32))
        tensors = [each if each is None else torch.from_numpy(each) for each in step]
        if self._kind != "cpu":
            tensors = [each if each is None else each.to(self.device) for each in tensors]
        return Step._make(tensors)


class CudaBatch(TensorBatch):
    """The games live on the GPU, and a step is one launch. Only a reset goes through the host."""

    def __init__(self, runner: Runner, host: Batch, device: torch.device, finals: bool) -> None:
        super().__init__(host, device)
        self._runner, self._one = runner, make_one_game(runner, finals)
        self._launch = load_kernel(kernel_code(self._one), device)
        self._copies: dict[int, Tensor] = {}
        self._address = self._copy_to_device(self._one)
        self._outputs: list[Any] = [
            None if each is None else (each.shape, torch.from_numpy(each).dtype)
            for each in host.empty_step()
        ]

    def __reduce__(self) -> Any:
        raise PlygroundError("a batch on a GPU cannot be copied or pickled: make another")

    def reset(self, seed: Seeds = None, options: Mapping[str, Any] | None = None) -> Step:
        games = self._one.games
        for stream in (games.chance, games.draws):
            torch.from_numpy(stream).copy_(self._copies[id(stream)])
        step = super().reset(seed, options)
        # In place, so that a CUDA graph which was captured before still steps these games.
        for array in (games.states, games.steps, games.chance, games.draws):
            self._copies[id(array)].copy_(torch.from_numpy(array))
        return step

    def step(self, actions: Tensor) -> Step:
        self._runner.require_ready()
        chosen, device = self._check(actions).long().contiguous(), self.device
        outputs = [
            each and torch.empty(each[0], dtype=each[1], device=device) for each in self._outputs
        ]
        addresses = [0 if each is None else each.data_ptr() for each in (chosen, *outputs)]
        self._launch(self.num_envs, (self._address, *addresses))
        return Step._make(outputs)

    def game_state(self, index: int = 0) -> State:
        self._runner.require_ready()
        row = check_integer("index", index, 0, self.num_envs - 1)
        words = self._copies[id(self._one.games.states)][row]
        return State.from_words(self.game, words.cpu().numpy())

    def state_words(self) -> Words:
        self._runner.require_ready()
        return self._copies[id(self._one.games.states)].to("cpu", copy=True).numpy()

    def _copy_to_device(self, value: Compiled | Array) -> int:
        """Returns the copy's address. An object's copy points to the copies of its fields."""
        if id(value) not in self._copies:
            content: Any = value
            if isinstance(value, Compiled):
                content, offsets = vars(value)["_block"].copy(), vars(value)["_numba_type_"].offsets
                for name, offset in offsets.items():
                    if isinstance(field := getattr(value, name), Compiled | np.ndarray):
                        content[offset] = self._copy_to_device(field)
            self._copies[id(value)] = torch.tensor(content, device=self.device)
        return self._copies[id(value)].data_ptr()


def read_device(device: object) -> torch.device:
    """The device with its index, if torch can keep a tensor there."""
    try:
        probe = torch.zeros(1, device=torch.device(device))  # type: ignore[call-overload]
        probe.cpu()
    # torch has several ways of saying that it was built without a kind of device.
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        cause = str(error).strip().splitlines()[0].split(". ")[0]
        raise PlygroundError(f"the device {device!r} is not available: {cause}") from None
    return probe.device


def build_tensor_batch(
    runner: Runner, seed: Seeds, final_observation: bool, device: torch.device
) -> TensorBatch:
    if device.type == "cpu":
        return TensorBatch(build_batch(runner, seed, final_observation), device)
    check_choice("value of final_observation", final_observation, (False, True))
    try:
        if device.type != "cuda" or torch.version.hip:
            raise NeedsHostError("the rules are compiled only for NVIDIA's GPUs")
        return build_cuda_batch(runner, seed, final_observation, device)
    except NeedsHostError as reason:
        warn(f"{runner.game.spec} steps on the CPU, and is copied to {device}: {reason}")
        return TensorBatch(build_batch(runner, seed, final_observation), device)


def build_cuda_batch(runner: Runner, seed: Seeds, finals: bool, device: torch.device) -> CudaBatch:
    if not runner.game.compiled:
        raise NeedsHostError("its rules are plain Python")
    if runner.illegal == "raise":
        raise NeedsHostError('illegal="raise" has to look at every action')
    return CudaBatch(runner, Batch(runner, seed, finals), device, finals)
