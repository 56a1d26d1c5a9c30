"""The agents by name. A factory takes the game, and the spec's options as keywords."""

import functools

from plyground.agents.agent import Agent
from plyground.agents.profile import Factory, find_factory, profile_of
from plyground.agents.search.searchable import check_searchable, is_searchable, takes_turns
from plyground.agents.twin import build_for
from plyground.envs.board_game import BoardGame
from plyground.envs.game import Game
from plyground.envs.registry import make_game
from plyground.support.errors import PlygroundError
from plyground.support.spec import build, parse_spec
from plyground.support.tensor_files import noting_loads

_FOR_BOARD_GAMES = {
    "tactical": "plyground.agents.baselines:make_tactical",
    "minimax": "plyground.agents.search.minimax:make_minimax",
    "alphabeta": "plyground.agents.search.alphabeta:make_alphabeta",
    "mtdf": "plyground.agents.search.mtdf:make_mtdf",
    "prefer": "plyground.agents.search.prefer:make_prefer",
    "mcts": "plyground.agents.search.mcts:make_mcts",
    "best": "plyground.agents.search.best:make_best",
    "perfect": "plyground.agents.search.exact:make_perfect",
    "level": "plyground.agents.ladder.level:make_level",
    "gtp": "plyground.agents.external.gtp:GtpAgent",
}
_GENERAL = "plyground.agents.search.general"
_FOR_GAMES_OF_CHANCE = {name: f"{_GENERAL}.mcts:make_{name}" for name in ("mcts", "best")}
_GENERAL_SEARCHES = _FOR_GAMES_OF_CHANCE | {
    name: f"{_GENERAL}.negamax:make_{name}"
    for name in ("tactical", "minimax", "alphabeta", "perfect")
}
_FOR_ANY_GAME = {
    "human": "plyground.agents.human:Human",
    "python": "plyground.agents.external.python_class:make_python_agent",
    "sb3": "plyground.agents.sb3.agent:make_sb3_agent",
}


def agents_for(game: Game) -> dict[str, Factory]:
    """The generic agents that suit the game, and those of its profile."""
    profile = profile_of(game)
    agents: dict[str, Factory] = {"random": "plyground.agents.baselines:make_random"}
    if isinstance(game, BoardGame):
        agents |= _FOR_BOARD_GAMES
    elif is_searchable(game):
        agents |= _FOR_GAMES_OF_CHANCE if game.chance else _GENERAL_SEARCHES
    if is_searchable(game):
        agents["alphazero"] = "plyground.agents.alphazero.spec:make_alphazero"
    return {**agents, **_FOR_ANY_GAME, **profile.agents}


def _explain_missing_search(name: str, game: Game) -> None:
    is_search = name in (*_GENERAL_SEARCHES, "alphazero")
    if is_search and takes_turns(game) and name not in agents_for(game):
        check_searchable(game, name)
        if game.chance:
            raise PlygroundError(f"{name} cannot search {game.spec}, which has chance: use mcts")


def strongest(game: Game) -> str:
    """The strongest shipped agent that suits the game."""
    return "best" if "best" in agents_for(game) else "random"


def make_agent(agent: str | Agent, game: str | Game, seed: int | None = None) -> Agent:
    """The agent that a spec such as `alphabeta:depth=6,eval=nn` describes, ready to play `game`.

    An `Agent` object passes through, after it is told the game and the seed.
    """
    game = make_game(game)
    if isinstance(agent, str):
        name, options = parse_spec(agent)
        if "/" in name or "." in name:
            raise PlygroundError(
                f"unknown agent {agent!r}; a class of yours is python:class=module.Class, and a "
                "run goes in an option, as in alphabeta:weights=FOLDER or sb3:path=FOLDER"
            )
        _explain_missing_search(name, game)
        with noting_loads() as weights:
            factory = find_factory("agent", name, game, agents_for)
            made = build_for(game, functools.partial(build, name, factory, options))
        made.name = agent.strip()
        made._made_from = agent.strip(), tuple(weights)
    elif isinstance(agent, Agent):
        made = agent
    else:
        raise PlygroundError(f"an agent is a spec or an instance of plyground.Agent, not {agent!r}")
    known = getattr(made, "game", None)
    if known is not None and make_game(known) != game:
        raise PlygroundError(f"{made.name} plays {make_game(known).spec}, not {game.spec}")
    made.game = game
    if seed is not None:
        made.seed = seed
    return made
