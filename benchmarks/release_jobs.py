"""The jobs of `benchmarks.release`, which either checkout can run."""

import random
from functools import partial

import plyground

POSITIONS = 8
# name -> its spec, the plies before a search and before a solve, a search's nodes, a match's games
GAMES = {
    "othello": ("othello", 20, 44, 100_000, 4000),
    "connect_four": ("connect_four", 4, 12, 100_000, 4000),
    "tic_tac_toe": ("tic_tac_toe", 0, 0, 100_000, 20_000),
    "isolation": ("isolation", 4, 16, 100_000, 4000),
    "hex": ("python:class=examples.hex.Hex,size=7", 4, 35, 50_000, 100),
    "gomoku": ("tic_tac_toe:rows=15,columns=15,connect=5", 4, None, 50_000, 20),
    "kalah": ("python:class=examples.kalah.Kalah", 4, 60, 1000, 20),
}
# These games' default evaluators differ between versions, and the searches are what is timed.
UNEVALUATED = ("hex", "gomoku", "kalah")
# A simulation plays a whole game, so it costs about as much as this many nodes.
NODES_A_SIMULATION = 20


def positions(game, plies):
    """Unfinished games after that many random moves, which are the same in every version."""
    rng, found = random.Random(0), []
    while len(found) < POSITIONS:
        state = game.initial_state(0)
        for _ in range(plies):
            state = state if state.is_over else state.play(rng.choice(state.legal_actions()))
        found += [] if state.is_over else [state]
    return found


def search(name, spec, plies):
    agent = plyground.make_agent(spec, name, 0)
    views = [
        (
            state if getattr(agent, "needs_states", False) else state.observation(),
            state.action_mask(),
        )
        for state in positions(agent.game, plies)
    ]
    return lambda: sum(agent.analyse(*view).nodes for view in views)


def network_search():
    agent = plyground.make_agent("alphazero:simulations=200", "connect_four", 0)
    states = 16 * positions(agent.game, 4)
    return lambda: int(agent.search(states).visits.sum())


def othello_self_play():
    from plyground.agents.othello.nn.evaluator import make_network
    from plyground.agents.othello.training import self_play

    network = make_network(plyground.make_game("othello"))
    settings = self_play.SelfPlaySettings(3, 0.7, 10, 0.05, 0.6)
    return lambda: self_play.play_games(network, settings, 0, self_play.NO_STARTS, range(200))


def match(name, a, b, games):
    return lambda: plyground.match(name, a, b, games=games, seed=0, workers=1)


def searches():
    for name, (game, plies, late_plies, nodes, games) in GAMES.items():
        budget = f"nodes={nodes}" + ",eval=none" * (name in UNEVALUATED)
        for kind in ("minimax", "alphabeta", "mtdf", "prefer"):
            yield f"{kind} {name}", partial(search, game, f"{kind}:{budget}", plies)
        simulations = nodes // NODES_A_SIMULATION
        yield f"mcts {name}", partial(search, game, f"mcts:simulations={simulations}", plies)
        if late_plies is not None:
            yield f"perfect {name}", partial(search, game, "perfect", late_plies)
        yield f"tactical {name}", partial(match, game, "tactical", "tactical", games)


# Each makes a function to time, and a search's function returns its nodes.
JOBS = {
    **dict(searches()),
    "probcut othello": partial(search, "othello", "alphabeta:nodes=100000,eval=nn", 20),
    "alphazero connect_four": network_search,
    "self-play othello": othello_self_play,
    "short match connect_four": partial(match, "connect_four", "tactical", "random", 200),
}
