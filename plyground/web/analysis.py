"""What each game's engine makes of a position, and of each move in it."""

import functools
import math
from collections.abc import Sequence
from typing import ClassVar, NamedTuple, cast

import numpy as np

from plyground.agents.dice.value_iteration import value_iteration
from plyground.agents.search.depth_first import DepthFirstSearch
from plyground.agents.search.searcher import Searcher
from plyground.envs.arrays import Bytes, Floats, Words
from plyground.envs.board_game import BoardGame
from plyground.envs.coin_arena.rules import COIN_SEED
from plyground.envs.compiled.streams import new_stream
from plyground.envs.dice.game import Dice
from plyground.envs.dice.model import TransitionModel
from plyground.envs.playthrough import Playthrough
from plyground.envs.rules import RUNNING
from plyground.envs.state import State
from plyground.support.errors import PlygroundError
from plyground.web.agents import AgentPool

# One depth for all moves makes their values comparable. The nodes only cap the wait.
_SEARCHES = {
    "othello": ("alphabeta:depth=7,nodes=2000000,exact=14,eval=nn", "in discs"),
    "connect_four": ("alphabeta:depth=12,nodes=1000000", "by a search of up to 12 moves"),
    "isolation": ("alphabeta:depth=8,nodes=200000,eval=reach", "by a search of up to 8 moves"),
    "tic_tac_toe": ("alphabeta:depth=9", "and exact"),
}


class Value(NamedTuple):
    """More is better. `text` is short enough for a square."""

    value: float
    text: str


class Engine:
    """
    Attributes:
        about: What a move's value means.
        graph_title: What a position's value means.
    """

    about: str
    graph_title: ClassVar[str]

    def __init__(self, playthrough: Playthrough, pool: AgentPool) -> None:
        self.game, self.state, self.pool = playthrough.game, playthrough.state, pool
        self.returns = playthrough.returns()

    def position(self) -> Value:
        """For seat 0, also in a game that is over."""
        raise NotImplementedError

    def moves(self, seat: int) -> Sequence[Value]:
        """For `seat`, in the order of its legal actions."""
        raise NotImplementedError


class _Search(Engine):
    """Values run from -1, a sure loss, to 1. Their text is in the evaluator's unit."""

    game: BoardGame
    graph_title = "The first player's advantage"

    def __init__(self, playthrough: Playthrough, pool: AgentPool) -> None:
        super().__init__(playthrough, pool)
        self._spec, remark = _SEARCHES[self.game.name]
        self.about = f"Values are for the player to move, {remark}"

    def position(self) -> Value:
        state = self.state
        sign = -1 if state.player else 1
        if not state.is_over:
            return self._search(state.action_mask(), sign)
        score = sign * self.game.score(state)
        text = f"{score:+}" if not self.game.rules.win_bonus else "win" if score > 0 else "loss"
        return Value(float(np.sign(score)), text if score else "draw")

    def moves(self, seat: int) -> Sequence[Value]:
        masks = np.eye(self.game.action_count, dtype=np.int8)[self.state.legal_actions()]
        return [self._search(mask, 1) for mask in masks]

    def _search(self, mask: Bytes, sign: int) -> Value:
        with self.pool.lend(self._spec, self.game, seed=0) as agent:
            searcher = cast(Searcher, agent)
            value = sign * searcher.analyse(self.state.observation(), mask).value
            scale = cast(DepthFirstSearch, searcher.policy).evaluator.scale
        if 0 < self.game.rules.win_bonus <= abs(value):
            return Value(math.copysign(1, value), "win" if value > 0 else "loss")
        is_draw = self.game.name == "tic_tac_toe"
        return Value(math.tanh(value / scale), "draw" if is_draw else _signed(value))


class _Dice(Engine):
    game: Dice
    about = "Values are the final score to expect with perfect play"
    graph_title = "The final score to expect"

    def position(self) -> Value:
        return self._total(0) if self.state.is_over else max(self.moves(0))

    def moves(self, seat: int) -> Sequence[Value]:
        model, action_values = _solve_dice(self.game)
        values = action_values[model.index(self.state.observation())]
        return [self._total(values[action]) for action in self.state.legal_actions()]

    def _total(self, to_come: float) -> Value:
        total = float(self.returns[0] + to_come)
        return Value(total, f"{total:.2f}")


@functools.lru_cache(maxsize=4)
def _solve_dice(game: Dice) -> tuple[TransitionModel, Floats]:
    model = game.transition_model()
    return model, value_iteration(model).action_values


class _Tour(Engine):
    # It never needs this time, but with a clock it plans once a row and not once a move.
    _AGENT, _MOST_CITIES = "ga:time=60", 60
    about = "Values are the tour's length if ga finishes it"
    graph_title = "The tour's length; higher is shorter"

    def position(self) -> Value:
        return self._finish([None])[0]

    def moves(self, seat: int) -> Sequence[Value]:
        return self._finish(self.state.legal_actions())

    def _finish(self, firsts: Sequence[int | None]) -> list[Value]:
        if self.game.action_count > self._MOST_CITIES:
            raise PlygroundError(f"the engine gives values for at most {self._MOST_CITIES} cities")
        starts = np.tile(self.state.words, (len(firsts), 1))
        paid = _play_on(self, self._AGENT, starts, 0, firsts, self.game.action_count)
        lengths = (-self.returns[0] - paid).tolist()
        return [Value(-each, f"{each:.2f}" if each < 100 else f"{each:.0f}") for each in lengths]


class _Arena(Engine):
    _AGENT, _TICKS, _SAMPLES = "planner", 15, 24
    about = f"Values are the score to expect from the next {_TICKS} ticks"
    graph_title = "The first player's lead"

    def position(self) -> Value:
        lead = self.returns[0] - self.returns[1]
        return Value(lead, _signed(lead))

    def moves(self, seat: int) -> Sequence[Value]:
        starts = np.tile(self.state.words, (self._SAMPLES, 1))
        # Each sample draws other coins, so the values give nothing away.
        starts[:, COIN_SEED] = 0
        paid = (
            _play_on(self, self._AGENT, starts.copy(), seat, [action] * len(starts), self._TICKS)
            for action in self.state.legal_actions(seat)
        )
        return [Value(float(each.mean()), f"{each.mean():.1f}") for each in paid]


def make_engine(playthrough: Playthrough, pool: AgentPool) -> Engine:
    kinds: dict[str, type[Engine]] = {"dice": _Dice, "tsp": _Tour, "coin_arena": _Arena}
    return kinds.get(playthrough.game.name, _Search)(playthrough, pool)


def _play_on(
    engine: Engine, spec: str, rows: Words, seat: int, firsts: Sequence[int | None], steps: int
) -> Floats:
    """What `seat` earns in each row, starting with that row's first action. Rows end together."""
    game = engine.game
    streams = [new_stream(row) for row in range(len(rows))]
    earned, rewards = np.zeros(len(rows)), np.zeros(game.players)
    with engine.pool.lend(spec, game, seed=0) as agent:
        for step in range(steps):
            if game.rules.status(rows[0]) != RUNNING:
                break
            states = [State.from_words(game, words) for words in rows]
            actions = np.empty((len(rows), game.players), np.int64)
            for player in range(game.players):
                observations = np.array([state.observation(player) for state in states])
                masks = np.array([state.action_mask(player) for state in states])
                actions[:, player] = agent.act_batch(observations, masks)
            for row, (words, stream, first) in enumerate(zip(rows, streams, firsts, strict=True)):
                if step == 0 and first is not None:
                    actions[row, seat] = first
                game.rules.step(words, actions[row], rewards, stream)
                earned[row] += rewards[seat]
    return earned


def _signed(value: float) -> str:
    rounded = round(value, 1 if abs(value) < 10 else 0)
    return f"{rounded:+g}" if rounded else "0"
