"""The agents by name. A factory takes the game, and the spec's options as keywords."""

import functools

from plyground.agents.agent import Agent
from plyground.agents.profile import Factory, find_factory, profile_of
from plyground.agents.spaces.traits import (
    NO_CHANCE,
    SEARCHABLE,
    ZERO_SUM,
    Trait,
    check_searchable,
    takes_turns,
)
from plyground.agents.twin import build_for
from plyground.envs.board_game import BoardGame
from plyground.envs.game import Game
from plyground.envs.registry import make_game
from plyground.support.errors import PlygroundError
from plyground.support.spec import build, parse_spec
from plyground.support.tensor_files import noting_loads

_ON_A_BOARD = (Trait(lambda game: isinstance(game, BoardGame), "is no board game"),)
_EXHAUSTIVE = (*SEARCHABLE, NO_CHANCE)
# By name, the factory and the traits that it needs of a game.
_AGENTS: dict[str, tuple[str, tuple[Trait, ...]]] = {
    "random": ("baselines:make_random", ()),
    "tactical": ("baselines:make_tactical", _EXHAUSTIVE),
    "minimax": ("search.minimax:make_minimax", _EXHAUSTIVE),
    "alphabeta": ("search.alphabeta:make_alphabeta", _EXHAUSTIVE),
    "mtdf": ("search.mtdf:make_mtdf", (*_EXHAUSTIVE, ZERO_SUM)),
    "prefer": ("search.prefer:make_prefer", (*_EXHAUSTIVE, ZERO_SUM)),
    "mcts": ("search.mcts:make_mcts", SEARCHABLE),
    "best": ("search.best:make_best", SEARCHABLE),
    "perfect": ("search.exact:make_perfect", _EXHAUSTIVE),
    "level": ("ladder.level:make_level", _ON_A_BOARD),
    "gtp": ("external.gtp:GtpAgent", _ON_A_BOARD),
    "alphazero": ("alphazero.spec:make_alphazero", (*SEARCHABLE, ZERO_SUM)),
    "ppo": ("ppo.agent:make_ppo", ()),
    "human": ("human:Human", ()),
    "python": ("external.python_class:make_python_agent", ()),
    "sb3": ("sb3.agent:make_sb3_agent", ()),
}


def agents_for(game: Game) -> dict[str, Factory]:
    """The generic agents that suit the game, and those of its profile."""
    suited = {
        name: f"plyground.agents.{factory}"
        for name, (factory, needs) in _AGENTS.items()
        if all(trait.holds(game) for trait in needs)
    }
    return {**suited, **profile_of(game).agents}


def _explain_missing_search(name: str, game: Game) -> None:
    needs = _AGENTS.get(name, ("", ()))[1]
    if SEARCHABLE[0] in needs and takes_turns(game) and name not in agents_for(game):
        check_searchable(game, name, *needs)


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
