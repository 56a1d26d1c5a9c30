"""The opponents of `train ppo`: fixed agents, past selves and exploiters."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from plyground.agents.agent import Agent
from plyground.envs.arrays import Array

# The member that does worst is drawn this much as often as the one that does best, so that the
# learner notices if it forgets how to beat it.
_LEAST_WEIGHT = 0.05
# The share of a member's record that each round against it replaces.
_RECENCY = 0.5


class League:
    """Members are numbered: first the fixed agents, and then the networks as they joined.

    Attributes:
        returns: By member, the learner's recent mean return against it, or NaN before they meet.
    """

    def __init__(
        self, fixed: Sequence[Sequence[Agent]], agent_with: Callable[[dict[str, Array]], Agent]
    ) -> None:
        """`fixed` has each shard's own copies."""
        self._fixed, self._agent_with = fixed, agent_with
        self.networks: list[dict[str, Array]] = []
        self.returns = [np.nan] * len(fixed[0])

    def add(self, weights: dict[str, Array]) -> None:
        self.networks.append(weights)
        self.returns.append(np.nan)

    def chances(self) -> Array:
        """By the square of a member's lead over the weakest. A new one counts as the best."""
        returns = np.array(self.returns)
        known = returns[~np.isnan(returns)]
        leads = np.ones(len(returns))
        if len(known) and known.min() < known.max():
            leads = np.nan_to_num((known.max() - returns) / np.ptp(known), nan=1)
        weights = np.maximum(leads**2, _LEAST_WEIGHT)
        return np.asarray(weights / weights.sum())

    def agent(self, member: int, shard: int) -> Agent:
        fixed = self._fixed[shard]
        if member < len(fixed):
            return fixed[member]
        return self._agent_with(self.networks[member - len(fixed)])

    def note(self, member: int, mean_return: float) -> None:
        old = mean_return if np.isnan(self.returns[member]) else self.returns[member]
        self.returns[member] = float(old + _RECENCY * (mean_return - old))

    def state_dict(self) -> dict[str, Any]:
        return {"networks": self.networks, "returns": np.array(self.returns, float)}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.networks, self.returns = state["networks"], state["returns"].tolist()
        if len(self.returns) != len(self._fixed[0]) + len(self.networks):
            raise ValueError("its league has other members")
