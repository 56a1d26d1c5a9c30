"""Seeded play through the public interface. Each case gives a digest of all that it saw.

Only `random` and the ladders' rungs take part, since no other agent need keep its seeded moves.
"""

import hashlib
import json
import tempfile
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np

import plyground
from plyground.agents.evaluation.records import read_record, replay
from tests.release.interface import GAMES

IDS = ["Othello", "ConnectFour", "TicTacToe", "Isolation", "Dice", "CoinArena", "TSP"]
STEPS = 130


class Listener(plyground.Agent):
    """Its moves depend on its seed, on all that it has heard, and on the order of that."""

    def reset(self, seed=None):
        super().reset(seed)
        self.heard = self.seed % 1009

    def observe(self, player, action):
        self.heard = (self.heard * 31 + 7 * player + action) % 1009

    def act(self, observation, action_mask):
        legal = np.flatnonzero(action_mask)
        return legal[self.heard % len(legal)]


class Batcher(plyground.Agent):
    """Its moves depend on the seeds that it is handed."""

    stateless = True

    def act_batch(self, observations, action_masks, seeds=None):
        legal = [np.flatnonzero(mask) for mask in action_masks]
        return np.array([each[seed % len(each)] for each, seed in zip(legal, seeds, strict=True)])


class Stubborn(plyground.Agent):
    def act(self, observation, action_mask):
        return 0


def digest(value):
    return hashlib.sha256(json.dumps(_plain(value)).encode()).hexdigest()[:16]


def _plain(value):
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, str) or value is None:
        return value
    # Rounded, because the last bits of a distance may differ between processors.
    return (np.asarray(value, np.float64).round(4) + 0.0).tolist()


def _choose(masks, step):
    """A legal action for each mask, with no random generator whose stream might change."""
    masks = np.asarray(masks)
    rows = [np.flatnonzero(mask) for mask in masks.reshape(-1, masks.shape[-1])]
    chosen = [
        legal[(step * step + 3 * row + step // 3) % len(legal)] if len(legal) else 0
        for row, legal in enumerate(rows)
    ]
    return np.reshape(chosen, masks.shape[:-1])


def aec(game, **options):
    env, seen = plyground.make(game, **options), []
    env.reset(seed=5)
    for step in range(STEPS):
        if not env.agents:
            env.reset()
        view, reward, terminated, truncated, _ = env.last()
        mask = view["action_mask"]
        seen.append([env.agent_selection, view["observation"], mask, reward, terminated, truncated])
        env.step(None if terminated or truncated else int(_choose(mask, step)))
    return seen


def parallel():
    env, seen = plyground.make_parallel("coin_arena"), []
    views, _ = env.reset(seed=5)
    while env.agents:
        actions = {name: int(_choose(views[name]["action_mask"], len(seen))) for name in env.agents}
        views, rewards, *_ = env.step(actions)
        seen.append([[views[name]["observation"], rewards[name]] for name in sorted(rewards)])
    return seen


def single(name, opponent=lambda: "random", **options):
    env = gymnasium.make(f"plyground/{name}-v0", opponent=opponent(), **options)
    seen, (observation, info) = [], env.reset(seed=5)
    for step in range(STEPS):
        seen.append([observation, info["action_mask"], info["seat"], info["opponent"]])
        observation, *outcome, info = env.step(int(_choose(info["action_mask"], step)))
        seen.append(outcome)
        if any(outcome[1:]):
            seen.append(observation)
            observation, info = env.reset()
    return seen


def vector(name, opponent=lambda: "random", **options):
    env = gymnasium.make_vec(f"plyground/{name}-v0", 3, opponent=opponent(), **options)
    seen, (_, info) = [], env.reset(seed=5)
    for step in range(STEPS):
        *outcome, info = env.step(_choose(info["action_mask"], step))
        seen.append([*outcome, info["seat"]])
    return seen


def sb3(game):
    env = plyground.make_sb3(game, 3, seed=5)
    seen = [env.reset()]
    for step in range(STEPS):
        seen.append(env.step(_choose(env.env_method("action_masks"), step))[:3])
    return seen


def batch(game, forfeits=False, **options):
    games = plyground.make_batch(game, 3, seed=5, **options)
    step, seen = games.reset(), []
    for number in range(STEPS):
        masks = np.ones_like(step.action_mask) if forfeits else step.action_mask
        step = games.step(_choose(masks, number))
        seen.append(step[:8])
    return seen


def states(name):
    game, seen = plyground.make_game(name), []
    state = game.initial_state(seed=5)
    while not state.is_over:
        seats = range(game.players) if game.simultaneous else [state.player]
        actions = [int(_choose(state.action_mask(seat), len(seen))) for seat in seats]
        seen.append([state.player, state.observation(), state.legal_actions(), state.rewards])
        seen.append([game.format_action(action) for action in actions])
        state = state.play(actions if game.simultaneous else actions[0], seed=len(seen))
    return [*seen, state.rewards, state.is_truncated]


def _recorded(game, play):
    with tempfile.TemporaryDirectory() as folder:
        result = play(record=Path(folder) / "games.jsonl", seed=5)
        header, *lines = read_record(Path(folder) / "games.jsonl")
    settings = ["format", "game", "game_version", "names", "pairings", "games", "opening_plies"]
    seen = [[header[key] for key in settings]]
    for line in lines:
        seen.append([line[key] for key in ("pair", "players", "seed", "actions", "returns")])
        # A seed has more digits than rounding should touch.
        seen.append([str(line["seed"]), line["moves"], line["nodes"]])
        seen.append([line.get("forfeit", {}).get(key) for key in ("seat", "fault")])
        seen.append(replay(game, line)[-1].observation(0))
    return result, seen


def match(game, *agents, games=12, workers=1, **options):
    agents = [each if isinstance(each, str) else each() for each in agents]
    play = partial(plyground.match, game, *agents, games=games, workers=workers, **options)
    result, seen = _recorded(game, play)
    return [*seen, result.wins, result.draws, result.losses, result.score, result.mean_returns]


def tournament():
    agents = ["random", "level:n=1", "level:n=3"]
    play = partial(plyground.tournament, "tic_tac_toe", agents, games=6, workers=1)
    return _recorded("tic_tac_toe", play)[1]


def _pool():
    return {"random": 1, "level:n=2": 2, "level:n=4": 1}


CASES = {
    **{f"aec {game}": partial(aec, game) for game in GAMES},
    **{f"batch {game}": partial(batch, game) for game in GAMES},
    **{f"states {game}": partial(states, game) for game in GAMES},
    **{f"match {game}": partial(match, game, "random", "random") for game in GAMES},
    **{f"gymnasium {name}": partial(single, name) for name in IDS},
    **{f"vector {name}": partial(vector, name) for name in IDS},
    "aec from a position": partial(aec, "connect_four", position="4453", opening_plies=2),
    "parallel": parallel,
    "sb3": partial(sb3, "connect_four"),
    "batch with openings": partial(batch, "othello", opening_plies=4, final_observation=True),
    "batch with forfeits": partial(batch, "tic_tac_toe", forfeits=True),
    "batch of tours with forfeits": partial(batch, "tsp", forfeits=True),
    "gymnasium against a pool": partial(single, "ConnectFour", _pool, opening_plies=2),
    "gymnasium against a listener": partial(
        single, "ConnectFour", Listener, position="44", opening_plies=2, seat="random"
    ),
    "gymnasium against a listener, at once": partial(single, "CoinArena", Listener),
    "vector against a pool": partial(vector, "ConnectFour", _pool, autoreset_mode="SameStep"),
    "vector against a listener": partial(vector, "TicTacToe", Listener),
    "vector against a batcher": partial(vector, "TicTacToe", Batcher, seat=1),
    "match of rungs": partial(match, "connect_four", "level:n=5", "level:n=3"),
    "match at othello": partial(match, "othello", "level:n=6", "level:n=2", games=4),
    "match on two workers": partial(
        match, "connect_four", "level:n=1", "random", games=200, workers=2
    ),
    "match whose openings run out": partial(
        match, "tic_tac_toe", "level:n=1", "random", games=40, opening_plies=1
    ),
    "match with long openings": partial(match, "tic_tac_toe", "random", "random", opening_plies=7),
    "match with a listener": partial(match, "connect_four", Listener, "random"),
    "match with a listener, at once": partial(match, "coin_arena", Listener, "random", games=2),
    "match with a listener, alone": partial(match, "dice", Listener, Batcher),
    "match with a batcher": partial(match, "connect_four", Batcher, "level:n=1"),
    "match of a batcher and a listener": partial(match, "othello", Batcher, Listener, games=4),
    "match with forfeits": partial(match, "tic_tac_toe", Stubborn, "random"),
    "match of tours with forfeits": partial(match, "tsp", Stubborn, "random", games=2),
    "tournament": tournament,
}
