"""Self-play for any SB3 model, with the logs that show when it goes wrong."""

import numpy as np
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from plyground.agents.evaluation.callback import MatchCallback
from plyground.agents.sb3.pool import SnapshotPool
from plyground.agents.sb3.torch_agent import as_agent, game_of, note_training
from plyground.envs.arrays import Array
from plyground.envs.engine.runner import MAX_OPENING_PLIES
from plyground.support.errors import PlygroundError, check_integer, check_number

SNAPSHOT_NAME = "snapshots"
_OUTCOMES = (("win", 1), ("draw", 0), ("loss", -1))
# Action values lie far closer together than logits do.
_Q_TEMPERATURE = 0.05


class SelfPlayCallback(BaseCallback):
    """Adds a frozen copy of the learner to its env's opponents now and then, and logs its games.

    The learner holds one seat in each game, and only its own moves and rewards reach the buffer.
    In a game for one player there is no pool, and the callback only logs.

    Args:
        pool: By default snapshots alone.
        every: Steps between snapshots. They are taken between rollouts.
        temperature: The snapshots'. By default 1, as an actor plays in training; for DQN 0.05.
        opening_plies: Games open with from 0 to this many random plies. With 0 the env decides.
        matches: Called with the learner, as an agent, between rollouts and at the end.
    """

    def __init__(
        self,
        pool: SnapshotPool | None = None,
        *,
        every: int = 50_000,
        temperature: float | None = None,
        opening_plies: int = 0,
        matches: MatchCallback | None = None,
    ) -> None:
        super().__init__()
        if pool is not None and not isinstance(pool, SnapshotPool):
            raise PlygroundError(f"pool must be a SnapshotPool, not {pool!r}")
        self.pool = SnapshotPool() if pool is None else pool
        self._every = check_integer("every", every, 1)
        self._temperature = temperature and check_number("temperature", temperature, 0)
        self._opening_plies = check_integer("opening_plies", opening_plies, 0, MAX_OPENING_PLIES)
        self._matches = matches
        self._endings: list[tuple[float, ...]] = []
        self._earlier_steps = self._step = 0

    def _init_callback(self) -> None:
        # Each `learn` may count from 0 again, but snapshots and matches need one rising count.
        reached = max([self._step, *(each.step for each in self.pool.snapshots)])
        self._earlier_steps = max(self._earlier_steps, reached - self.model.num_timesteps)
        self._step = self._earlier_steps + self.model.num_timesteps
        self._game = game_of(self.training_env)
        note_training(self.model, self._game)
        if self._temperature is None:
            has_values = isinstance(self.model, DQN) or hasattr(self.model, "quantile_net")
            self._temperature = _Q_TEMPERATURE if has_values else 1.0
        self._vary_openings()
        if self._game.players > 1:
            self._take_snapshot()
            self._offer_pool()

    def _on_rollout_start(self) -> None:
        if self._game.players > 1 and self._take_snapshot():
            self._offer_pool()
        self._play_matches()

    def _on_training_end(self) -> None:
        self._play_matches()

    def _on_step(self) -> bool:
        self._step = self._earlier_steps + self.model.num_timesteps
        self._vary_openings()
        infos = self.locals["infos"]
        for row in np.flatnonzero(self.locals["dones"]).tolist():
            info = infos[row]
            if episode := info.get("episode"):
                facts = info["illegal_action"], info["seat"], info["opponent"]
                self._endings.append((episode["r"], episode["l"], *facts))
        return True

    def _on_rollout_end(self) -> None:
        if self._endings:
            self._log_games()
            self._endings.clear()

    def _take_snapshot(self) -> bool:
        step, snapshots = self._step, self.pool.snapshots
        is_due = not snapshots or step // self._every > snapshots[-1].step // self._every
        if is_due and self.pool.self_play:
            agent = as_agent(self.model, self._game, temperature=self._temperature or 0)
            agent.name = SNAPSHOT_NAME
            self.pool.add(agent, step)
            return True
        return False

    def _offer_pool(self) -> None:
        self.training_env.env_method("set_opponent", self.pool.opponents())

    def _vary_openings(self) -> None:
        if self._opening_plies:
            turn = self.model.num_timesteps // self.training_env.num_envs
            self.training_env.env_method("set_opening_plies", turn % (self._opening_plies + 1))

    def _play_matches(self) -> None:
        if self._matches is not None and self._matches.is_due(self._step):
            self._matches(as_agent(self.model, self._game), self._step)

    def _log_games(self) -> None:
        totals, lengths, illegal, seats, opponents = np.array(self._endings, float).T
        columns = {"games/return": totals, "games/length": lengths, "games/illegal": illegal}
        if self._game.players > 1:
            names = self.training_env.get_attr("opponent_names", 0)[0]
            faced = np.array(names)[opponents.astype(int)]
            columns |= {f"against/{name}": totals[faced == name] for name in np.unique(faced)}
            for seat in np.unique(seats):
                columns[f"seat_{seat:.0f}/return"] = own = totals[seats == seat]
                if self._game.zero_sum:
                    signs = np.sign(own)
                    columns |= {
                        f"seat_{seat:.0f}/{name}": signs == sign for name, sign in _OUTCOMES
                    }
        for tag, values in columns.items():
            _record_means(self.logger, tag, values)


def _record_means(logger: Logger, tag: str, values: Array) -> None:
    """`record_mean` for each value, at the cost of one call."""
    mean, count = logger.name_to_value[tag], logger.name_to_count[tag]
    logger.record(tag, float(mean * count + values.sum()) / (count + len(values)))
    logger.name_to_count[tag] += len(values)
