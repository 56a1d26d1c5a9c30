"""PPO (Schulman et al., 2017): play a rollout, then improve the policy on it by clipped steps."""

import contextlib
import copy
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from plyground.agents.agent import Agent
from plyground.agents.alphazero.networks import build_network, weights_of
from plyground.agents.alphazero.optimiser import Optimiser
from plyground.agents.alphazero.windows import check_boards
from plyground.agents.ppo.agent import Policy
from plyground.agents.ppo.games import AgainstAgents, SelfPlay
from plyground.agents.ppo.rollouts import Collector, Moves, evaluate, join
from plyground.agents.ppo.settings import Settings, is_mirrored
from plyground.agents.ppo.symmetric import Ties
from plyground.envs.device.batch import read_device
from plyground.envs.game import Game
from plyground.support.errors import check_integer, check_number
from plyground.support.threads import share_out

Result = TypeVar("Result")

_FIGURES = ("loss/policy", "loss/value", "policy/entropy", "policy/clipped")
# Of the value scale. Where returns hardly differ, their noise must not be magnified without end.
_LEAST_SPREAD = 0.01
# In each env, so that openings are not most of what is learnt.
_GAMES_A_ROUND = 4
# A round grows beyond this share of the run only if its games would otherwise not finish.
_SHORT_ROUND = 0.02
_TIE_BREAK = 1e-4


@dataclass
class Tally:
    """A round's games. `returns` has the learner's mean by shard and opponent, or NaN."""

    envs: int
    finished: int = 0
    truncated: int = 0
    returns: list[list[float]] = field(default_factory=list)


class Learner:
    """It learns in rounds. Each starts new games, so a checkpoint between two need keep none.

    The games and each minibatch are cut into shards, which threads work on side by side.

    Attributes:
        scale: The largest return so far. The network's values are shares of it.
        round_length: In updates. It grows until most games finish within a round.
    """

    def __init__(self, game: Game, settings: Settings, workers: int = 1) -> None:
        self.game, self.settings = game, settings
        self._device, self._workers = read_device(settings.device), min(workers, settings.shards)
        # Once glibc has freed a block this large, it stops handing each minibatch's memory back to
        # the system and faulting it in again, which took a sixth of the time.
        np.empty(30 << 20, np.uint8)
        # Never in training mode, where dropout would change a move's chance after it was played.
        network = build_network(game, settings.design, settings.exclusive_planes)
        self.network = network.to(self._device).eval()
        self._ties = Ties(game, network, settings.symmetries) if settings.symmetries > 1 else None
        self._parameters = [each for each in network.parameters() if each.requires_grad]
        self.optimiser = Optimiser(self._parameters, settings.weight_decay)
        self.scale, self.round_length = 1e-30, 2
        # A twin has the same parameters, and its own scratch space.
        shared = {id(each): each for each in network.parameters()}
        self._twins: list[nn.Module] = [network]
        self._twins += [copy.deepcopy(network, dict(shared)) for _ in range(settings.shards - 1)]
        self._collectors: list[list[Collector]] = []

    def policy(self) -> Policy:
        """A copy, as it is now."""
        weights = {name: each.copy() for name, each in weights_of(self.network).items()}
        if self._ties:
            # On a symmetric board, rounding would choose among equal moves, by the batch's size.
            actions = self.game.action_count
            weights["head.bias"][:actions] -= _TIE_BREAK * np.arange(actions, dtype=np.float32)
        return Policy(self.settings.design, weights, self.settings.temperature, self.scale)

    def exploiter(self) -> "Learner":
        """A copy with a new optimiser. It needs one win from the start, and explores less."""
        bonus = self.settings.final_entropy
        settings = self.settings._replace(opening_plies=0, entropy=bonus, final_entropy=bonus / 10)
        other = Learner(self.game, settings, self._workers)
        other.network.load_state_dict(self.network.state_dict())
        other.load_state_dict(self.state_dict())
        return other

    def state_dict(self) -> dict[str, Any]:
        """What it has learnt besides the network and the optimiser."""
        return {"scale": self.scale, "round_length": self.round_length}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.scale = check_number("its scale", state["scale"], 0, above=True)
        self.round_length = check_integer("its round_length", state["round_length"], 1)

    @contextlib.contextmanager
    def round(
        self, seed: int, self_play: float, opponents: Sequence[Sequence[Agent]]
    ) -> Iterator[Tally]:
        """Start games for `update`. The tally is filled in when the round ends.

        Args:
            self_play: The share of envs in which the learner holds every seat.
            opponents: For each shard, the agents that its other envs draw from, if any.
        """
        self._rng, self._collectors = np.random.default_rng(seed), []
        tally = Tally(self.settings.envs)
        with contextlib.ExitStack() as exits:
            for shard, agents in enumerate(opponents):
                envs = (self.settings.envs + shard) // self.settings.shards
                own = min(round(self_play * envs), envs - 1) if agents else envs
                tables = ((own, ()), (envs - own, agents))
                self._collectors.append([self._start(exits, *each) for each in tables if each[0]])
            yield tally
        for collectors in self._collectors:
            tally.finished += sum(each.finished for each in collectors)
            tally.truncated += sum(each.truncated for each in collectors)
            games = collectors[-1].games
            tally.returns.append(games.mean_returns() if isinstance(games, AgainstAgents) else [])

    def _start(self, exits: contextlib.ExitStack, envs: int, agents: Sequence[Agent]) -> Collector:
        plies = int(self._rng.integers(self.settings.opening_plies + 1))
        seed, actions_seed = self._rng.integers(1 << 62, size=2).tolist()
        start = self.game, envs, plies, seed, self._device
        if not agents:
            return Collector(SelfPlay(*start), self.settings, is_mirrored(self.game), actions_seed)
        games = exits.enter_context(contextlib.closing(AgainstAgents(*start, agents)))
        return Collector(games, self.settings, False, actions_seed)

    def lengthen_rounds(self, tally: Tally, share: float) -> None:
        """After a round that took this share of the run."""
        if tally.finished < tally.envs * (_GAMES_A_ROUND if share < _SHORT_ROUND else 1):
            self.round_length *= 2

    def update(self, progress: float) -> dict[str, float]:
        """One rollout and its fitting, when this share of the run has passed. Returns figures."""
        settings = self.settings
        shards = self._on_shards(
            lambda shard: join(
                [each.collect(self._twins[shard], self.scale) for each in self._collectors[shard]]
            )
        )
        targets = torch.cat([each.targets for each in shards])
        if len(targets) < 2:
            return {}
        if settings.network == "table":
            self._check_some_boards(shards[0])
        most = min(self.game.max_return, settings.max_value or math.inf)
        self.scale = min(max(self.scale, targets.abs().max().item()), most)
        advantages = targets - torch.cat([each.values for each in shards])
        least = _LEAST_SPREAD * self.scale
        self._mean, self._spread = advantages.mean().item(), max(advantages.std().item(), least)
        self._target_spread = max(targets.std().item(), least)
        ratio = settings.final_entropy / settings.entropy if settings.entropy else 0.0
        self._bonus = settings.entropy * ratio**progress
        self.optimiser.param_groups[0]["lr"] = settings.learning_rate * (1 - progress)

        parts = max(round(len(targets) / settings.batch_size), 1)
        figures = []
        for _ in range(settings.epochs):
            orders = [self._rng.permutation(len(each.targets)) for each in shards]
            split = [torch.from_numpy(each).to(self._device).tensor_split(parts) for each in orders]
            figures += [self._fit(shards, rows) for rows in zip(*split, strict=True)]
        return dict(zip(_FIGURES, torch.stack(figures).mean(dim=0).tolist(), strict=True))

    def _fit(self, shards: Sequence[Moves], rows: Sequence[Tensor]) -> Tensor:
        """One step of the optimiser, on these rows of each shard."""
        count = sum(map(len, rows))

        def differentiate(shard: int) -> Any:
            if not len(rows[shard]):
                return None
            with torch.enable_grad():
                loss, figures = self._loss(self._twins[shard], shards[shard].take(rows[shard]))
                slopes = torch.autograd.grad(loss / count, self._parameters, allow_unused=True)
            return figures / count, slopes

        figures, slopes = zip(*filter(None, self._on_shards(differentiate)), strict=True)
        # In a user's network, two parameters may have one tensor as their gradient.
        add: Any = torch.add if self.settings.design.is_users else Tensor.add_
        for parameter, first, *others in zip(self._parameters, *slopes, strict=True):
            # A fused optimiser reads a gradient as if it were laid out like its parameter.
            parameter.grad = None if first is None else reduce(add, others, first).contiguous()
        if self._ties:
            self._ties.share_gradients()
        # Adam's averages for rare rows of a table decay into denormal numbers, which are very slow.
        torch.set_flush_denormal(True)
        self.optimiser.step()
        torch.set_flush_denormal(False)
        return torch.stack(figures).sum(dim=0)

    def _loss(self, network: nn.Module, moves: Moves) -> tuple[Tensor, Tensor]:
        """The sum over the moves, and the sums of `_FIGURES`."""
        settings = self.settings
        log_policy, values = evaluate(network, moves.observations, moves.masks)
        ratios = (log_policy.gather(0, moves.actions[None])[0] - moves.log_chances).exp()
        advantages = (moves.targets - moves.values - self._mean) / self._spread
        is_clipped = (ratios.detach() - 1) * advantages.sign() > settings.clip
        limited = ratios.detach().clamp(1 - settings.clip, 1 + settings.clip)
        policy = -(torch.where(is_clipped, limited, ratios) * advantages).sum()
        value = ((self.scale * values - moves.targets) / self._target_spread).square().sum()
        entropy = -(log_policy.exp() * log_policy).sum()
        loss = policy + settings.value_weight * value - self._bonus * entropy
        return loss, torch.stack([policy, value, entropy, is_clipped.sum()]).detach()

    def _check_some_boards(self, moves: Moves) -> None:
        boards = moves.observations[:: math.isqrt(len(moves.targets)) | 1].cpu().numpy()
        check_boards(self.game, self.settings.exclusive_planes, boards)

    def _on_shards(self, job: Callable[[int], Result]) -> list[Result]:
        shares = share_out(
            lambda _, first, last: [*map(job, range(first, last))],
            self.settings.shards,
            self._workers,
        )
        return [each for share in shares for each in share]
