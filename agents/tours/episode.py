"""One episode of the travelling salesman, played by any agent."""

import numpy as np

from plyground.agents.agent import Agent, check_action
from plyground.agents.outside.metering import start_game
from plyground.agents.tours.position import read_position
from plyground.envs.arrays import Words
from plyground.envs.compiled.streams import new_stream
from plyground.envs.errors import PlygroundError
from plyground.envs.tsp.game import TravellingSalesman
from plyground.envs.tsp.instance import Instance


def play_episode(
    game: TravellingSalesman, agent: Agent, agent_seed: int, cities_seed: int = 0
) -> tuple[Instance, Words]:
    """The episode's cities, and the agent's tour of them. An illegal move is an error."""
    words, stream = np.zeros(game.state_size, np.int64), new_stream(cities_seed)
    observation = np.zeros(game.observation_shape, game.observation_dtype)
    mask, tour = np.ones(game.cities, np.int8), np.zeros(game.cities, np.int64)
    game.rules.reset(words, stream)
    game.rules.observe(words, 0, observation.reshape(-1))
    instance = read_position(game, agent.name, observation, mask).instance(game)
    start_game(agent, agent_seed)
    for stop in range(game.cities):
        city = check_action(agent.name, agent.act(observation.copy(), mask.copy()), game.cities)
        if not mask[city]:
            raise PlygroundError(f"{agent.name} went to city {city} twice, which is illegal")
        tour[stop], mask[city] = city, 0
        agent.observe(0, city)
        game.rules.step(words, tour[stop : stop + 1], np.zeros(1), stream)
        game.rules.observe(words, 0, observation.reshape(-1))
    return instance, tour
