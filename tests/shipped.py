"""The names of the agents and evaluators that some shipped game has."""

from plyground import make_game
from plyground.agents.evaluators.registry import evaluators_for
from plyground.agents.registry import agents_for
from plyground.envs.registry import GAMES

AGENTS = sorted({name for game in GAMES for name in agents_for(make_game(game))})
EVALUATORS = sorted({name for game in GAMES for name in evaluators_for(make_game(game))})
