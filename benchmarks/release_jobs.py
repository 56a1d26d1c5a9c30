"""The jobs of `benchmarks.release`. Either checkout runs this, and times each job on request."""

import sys
import time

import gymnasium

import plyground

try:
    from plyground.agents.othello.nn.evaluator import make_network
    from plyground.agents.othello.training import self_play
except ImportError:
    # Where release 0.1.0 keeps them.
    from plyground.agents.othello import self_play
    from plyground.agents.othello.network import make_network


def batch(name):
    games = plyground.make_batch(name, 1024, workers=1)
    step, actions = games.reset(0), []
    for _ in range(300):
        actions.append(step.action_mask.argmax(-1))
        step = games.step(actions[-1])
    return lambda: (games.reset(0), [games.step(each) and None for each in actions])


def vector_env():
    env = gymnasium.make_vec("plyground/Othello-v0", 1024, workers=1)

    def play():
        _, info = env.reset(seed=0)
        for _ in range(100):
            *_, info = env.step(info["action_mask"].argmax(1))

    return play


def aec_env():
    env = plyground.make("connect_four")

    def play():
        for seed in range(100):
            env.reset(seed)
            for _ in env.agent_iter():
                seen, _, is_over, *_ = env.last()
                env.step(None if is_over else seen["action_mask"].argmax())

    return play


def search(name, spec, position):
    agent, state = plyground.make_agent(spec, name, 0), plyground.make_game(name)
    state = state.parse_position(position)
    return lambda: agent.act(state.observation(), state.action_mask())


def othello_self_play():
    network = make_network(plyground.make_game("othello"))
    settings = self_play.SelfPlaySettings(4, 1.0, 10, 0.05, 0.5)
    return lambda: self_play.play_games(network, settings, 0, self_play.NO_STARTS, range(20))


def match(name, a, b, games):
    return lambda: plyground.match(name, a, b, games=games, workers=1)


JOBS = {
    "batch: Othello": lambda: batch("othello"),
    "batch: Connect Four": lambda: batch("connect_four"),
    "batch: tic-tac-toe": lambda: batch("tic_tac_toe"),
    "vector env: Othello": vector_env,
    "AEC env: Connect Four": aec_env,
    "alphabeta: Othello": lambda: search("othello", "alphabeta:nodes=500000,eval=nn", "f5d6c3"),
    "mcts: Connect Four": lambda: search("connect_four", "mcts:simulations=100000", "44"),
    "self-play: Othello": othello_self_play,
    "match: 20,000 games": lambda: match("connect_four", "tactical", "tactical", 20_000),
    "match: 200 games": lambda: match("connect_four", "tactical", "random", 200),
}


if __name__ == "__main__":
    made = {}
    print("\t".join(JOBS), flush=True)
    for line in sys.stdin:
        started, name = time.process_time(), line.strip()
        if name not in made:
            made[name] = JOBS[name]()
        made[name]()
        print(time.process_time() - started, flush=True)
