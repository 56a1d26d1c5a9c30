"""Each rung's games against itself. `python -m tests.agents.ladder.golden_moves` pins new ladders.

A file that exists is never rewritten: where it no longer matches, the code must change.
"""

import hashlib
from pathlib import Path

import numpy as np

from plyground import make_agent, make_game
from plyground.agents.ladder.ladders import load_ladder, stored_ladders

FOLDER = Path(__file__).parent / "golden"


def golden_path(name, version):
    return FOLDER / f"{name}-v{version}.txt"


def describe_ladder(name, version):
    """A line a rung: its first game, and a digest of all its games' moves and node counts."""
    game = make_game(name)
    ladder = load_ladder(game, version)
    lines = []
    for n, rung in enumerate(ladder.rungs):
        agent = make_agent(ladder.spec(n), game)
        count = min(max(50_000 // (rung.nodes + 1), 1), 12)
        games = [self_play(game, agent, seed) for seed in range(count)]
        digest = hashlib.sha256(repr(games).encode()).hexdigest()[:12]
        moves = game.format_moves(action for action, _ in games[0])
        lines.append(f"{n} {rung.nodes} {rung.random_percent}% elo={rung.elo} {digest} {moves}")
    return lines


def self_play(game, agent, seed):
    state, moves, costs = game.initial_state(), [], np.zeros((1, 2), np.int64)
    while not state.is_over:
        view = state.observation()[None], state.action_mask()[None]
        action = int(agent.act_metered(*view, [100 * seed + len(moves)], costs)[0])
        moves.append((action, int(costs[0, 1])))
        state = state.play(action)
    return moves


if __name__ == "__main__":
    for ladder in stored_ladders():
        if not golden_path(*ladder).exists():
            golden_path(*ladder).write_text("\n".join(describe_ladder(*ladder)) + "\n")
