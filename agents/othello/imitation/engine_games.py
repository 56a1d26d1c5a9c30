"""Games of one of our own agents against itself, for those who have no master games."""

import numpy as np

from plyground.agents.compiled_agent import CompiledAgent
from plyground.agents.opponents import ThreadedAgent
from plyground.agents.othello.archive.games import Games, games_from_moves
from plyground.agents.othello.archive.replay import MOST_MOVES, NO_MOVE
from plyground.agents.registry import make_agent
from plyground.envs.board_rules import PASS
from plyground.envs.compiled.streams import derive_seed
from plyground.envs.engine.batch import Batch
from plyground.envs.engine.runner import Runner
from plyground.envs.othello.game import Othello
from plyground.support.console import Progress
from plyground.support.errors import PlygroundError
from plyground.support.threads import core_count

# These are random, so that games differ. Nothing should learn from them.
OPENING_PLIES = 8


def play_engine_games(spec: str, count: int, seed: int) -> Games:
    """All games are played in step, on every core."""
    game, rng = Othello(), np.random.default_rng(derive_seed(seed))
    opener, engine = make_agent("random", game), make_agent(spec, game)
    if not isinstance(engine, CompiledAgent):
        raise PlygroundError(f"the engine must be one of Plyground's own agents, not {spec}")
    threaded, batch = ThreadedAgent(engine, core_count()), Batch(Runner(game, count), 0, False)
    moves, lengths = np.full((count, MOST_MOVES), NO_MOVE, np.uint8), np.zeros(count, np.int64)
    step, live, ply = batch.reset(), np.arange(count), 0
    with Progress("playing", count * MOST_MOVES) as progress:
        while len(live):
            # A game that is over restarts, and any legal move keeps it in step.
            actions = step.action_mask.argmax(axis=1)
            actions[live] = (opener if ply < OPENING_PLIES else threaded).act_batch(
                step.observation[live],
                step.action_mask[live],
                rng.integers(1 << 62, size=len(live)),
            )
            placing = live[actions[live] != PASS]
            moves[placing, lengths[placing]] = actions[placing]
            lengths[placing] += 1
            step, ply = batch.step(actions), ply + 1
            live = live[~step.terminated[live]]
            progress.update(int(lengths.sum()))
    return games_from_moves(moves)
