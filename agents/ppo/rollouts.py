"""Playing a policy for some steps, and what each of its moves turned out to be worth."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from plyground.agents.alphazero.networks import TableNetwork
from plyground.agents.ppo.games import AgainstAgents, Outcome, SelfPlay
from plyground.agents.ppo.settings import Settings
from plyground.support.threads import check_stop

UNKNOWN = math.nan


class Moves(NamedTuple):
    """One row a move. `values` are the returns that the mover expected, and `targets` got."""

    observations: Tensor
    masks: Tensor
    actions: Tensor
    log_chances: Tensor
    values: Tensor
    targets: Tensor

    def take(self, rows: Tensor) -> "Moves":
        return Moves(*(each.index_select(0, rows) for each in self))


def join(parts: Sequence[Moves]) -> Moves:
    return parts[0] if len(parts) == 1 else Moves(*map(torch.cat, zip(*parts, strict=True)))


def evaluate(network: nn.Module, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    """The log of the policy, of shape (actions, rows), and the values."""
    # A table reads bytes on a CPU. Any other network gets copies, which it may change.
    if isinstance(network, TableNetwork) and observations.is_cpu:
        logits, values = network(observations, masks)
    else:
        logits, values = network(observations.to(torch.float32, copy=True), masks.clone())
    # With few actions, a CPU takes the softmax much faster down columns than along rows.
    by_column = logits.T.contiguous().masked_fill(~masks.T.contiguous(), -1e9)
    return by_column.log_softmax(dim=0), values.reshape(-1)


def lambda_returns(
    values: Tensor, sides: Tensor, rewards: Tensor, done: Tensor, ends: Tensor, settings: Settings
) -> Tensor:
    """Each move's TD(lambda) return, of shape (steps, streams), or `UNKNOWN`.

    A move is judged by the next value that speaks for its own seat, since another player's value
    rests on other cards. Without one before the steps end or the game is cut off, it is unknown.

    Args:
        values: Shape (steps, streams): the movers'.
        sides: Shape (steps, seats, streams): 1 for the mover, -1 for a seat whose value is the
            mover's negated, and otherwise 0.
        rewards: Shape (steps, seats, streams).
        ends: Shape (steps, seats, streams), read where a step is `done` and at the last step: what
            the position after it is worth, or `UNKNOWN`.
    """
    targets, moved, is_valued = torch.empty_like(values), sides > 0, sides != 0
    worth = ends[-1]
    for step in reversed(range(len(values))):
        worth = rewards[step] + torch.where(done[step], ends[step], worth)
        targets[step] = torch.where(moved[step], worth, 0).sum(dim=0)
        surprise = (targets[step] - values[step]).nan_to_num()
        blend = settings.gamma * (values[step] + settings.gae_lambda * surprise)
        worth = torch.where(is_valued[step], sides[step] * blend, worth)
    return targets


class _Row(NamedTuple):
    moves: Moves
    sides: Tensor
    rewards: Tensor
    done: Tensor
    ends: Tensor


class Collector:
    """Its games run on from one rollout to the next.

    Attributes:
        finished, truncated: Counts of its games so far.
    """

    def __init__(
        self, games: SelfPlay | AgainstAgents, settings: Settings, mirrored: bool, seed: int
    ) -> None:
        self.games, self._settings, device = games, settings, games.turn.masks.device
        self.finished = self.truncated = 0
        self._rng = torch.Generator(device).manual_seed(seed)
        self._seats = torch.arange(games.seats, device=device)[:, None]
        self._others_side = -1.0 if mirrored else 0.0
        self._waiting: list[_Row] = []

    @torch.no_grad()
    def collect(self, network: nn.Module, scale: float) -> Moves:
        """The moves whose worth is now known. `scale` turns the network's values into returns."""
        games, played, outcomes = self.games, [], []
        for _ in range(self._settings.rollout):
            check_stop()
            observations, masks, seats = games.turn
            log_policy, values = evaluate(network, observations, masks)
            actions = self._draw(log_policy)
            log_chances, values = log_policy.gather(0, actions[None])[0], scale * values
            played.append((Moves(observations, masks, actions, log_chances, values, values), seats))
            outcomes.append(games.step(actions))

        cuts = torch.stack([each.truncated for each in outcomes]).sum(dim=1).tolist()
        rows = self._waiting
        for (moves, seats), outcome, cut in zip(played, outcomes, cuts, strict=True):
            ends = self._ends(network, scale, outcome) if cut else torch.zeros_like(outcome.rewards)
            rows.append(_Row(moves, self._sides(seats), outcome.rewards, outcome.done, ends))
        moves = join([row.moves for row in rows])
        sides, rewards, done, ends = map(torch.stack, zip(*(row[1:] for row in rows), strict=True))
        ahead = self._worth(scale * evaluate(network, *games.turn[:2])[1], games.turn.seats)
        ends[-1] = torch.where(done[-1], ends[-1], ahead)
        if not (moves.values.sum() + moves.log_chances.sum()).isfinite():
            raise FloatingPointError("the network's outputs are not finite")
        values = moves.values.view(done.shape)
        targets = lambda_returns(values, sides, rewards, done, ends, self._settings)

        self.finished += int(done.sum()) // games.streams_a_game
        self.truncated += sum(cuts) // games.streams_a_game
        self._waiting = []
        moves = moves._replace(targets=targets.flatten())
        if games.seats == 1 or self._others_side:
            return moves
        self._waiting = self._carry(moves, sides > 0, rewards, done, ahead.isnan())
        is_known = (sides > 0).any(dim=1) & ~targets.isnan()
        return moves.take(is_known.flatten().nonzero()[:, 0])

    def _draw(self, log_policy: Tensor) -> Tensor:
        totals = log_policy.exp().cumsum(dim=0)
        fractions = torch.rand(totals.shape[1], generator=self._rng, device=totals.device)
        return (totals <= fractions * totals[-1]).sum(dim=0)

    def _sides(self, seats: Tensor) -> Tensor:
        return torch.where(seats == self._seats, 1.0, self._others_side)

    def _worth(self, values: Tensor, seats: Tensor) -> Tensor:
        """What a position that `seats` value so adds to the step before it, for each seat."""
        sides = self._sides(seats)
        return torch.where(sides != 0, self._settings.gamma * sides * values, UNKNOWN)

    def _ends(self, network: nn.Module, scale: float, outcome: Outcome) -> Tensor:
        """A game that was cut off is worth what its last position is, and any other nothing."""
        rows, ends = outcome.truncated.nonzero()[:, 0], torch.zeros_like(outcome.rewards)
        masks = torch.ones_like(self.games.turn.masks[rows])
        values = evaluate(network, outcome.final_observations[rows], masks)[1]
        ends[:, rows] = self._worth(scale * values, outcome.final_seats[rows])
        return ends

    def _carry(
        self, moves: Moves, moved: Tensor, rewards: Tensor, done: Tensor, is_open: Tensor
    ) -> list[_Row]:
        """For each seat, a row of its last moves that await its next turn, and their pay so far.

        To drop them would favour the moves that end a game, whose worth is known at once.
        """
        steps, streams = (torch.arange(size, device=done.device) for size in done.shape)
        rows = []
        for seat, is_seat in enumerate(torch.eye(len(is_open), device=done.device)[:, :, None]):
            last = (moved[:, seat] * steps[:, None]).amax(dim=0)
            since = steps[:, None] >= last
            waits = is_open[seat] & moved[:, seat].any(dim=0) & ~(done & since).any(dim=0)
            sides: Any = is_seat * waits
            paid = sides * (rewards[:, seat] * since).sum(dim=0)
            kept = moves.take(last * len(streams) + streams)
            rows.append(_Row(kept, sides, paid, torch.zeros_like(waits), torch.zeros_like(paid)))
        return rows
