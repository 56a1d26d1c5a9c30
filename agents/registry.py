"""The agents by name. A factory takes the game, and the spec's options as keywords."""

from plyground.agents.agent import Agent
from plyground.agents.catalogue import ANY_GAME, BOARD_GAMES, Catalogue, find_factory, names_for
from plyground.envs.game import Game
from plyground.envs.registry import make_game
from plyground.support.errors import PlygroundError
from plyground.support.spec import build, parse_spec

AGENTS: Catalogue = {
    "random": {ANY_GAME: "plyground.agents.baselines:make_random"},
    "tactical": {BOARD_GAMES: "plyground.agents.baselines:make_tactical"},
    "minimax": {BOARD_GAMES: "plyground.agents.search.minimax:make_minimax"},
    "alphabeta": {BOARD_GAMES: "plyground.agents.search.alphabeta:make_alphabeta"},
    "mtdf": {BOARD_GAMES: "plyground.agents.search.mtdf:make_mtdf"},
    "prefer": {BOARD_GAMES: "plyground.agents.search.prefer:make_prefer"},
    "mcts": {BOARD_GAMES: "plyground.agents.search.mcts:make_mcts"},
    "best": {
        "coin_arena": "plyground.agents.coin_arena.planner:make_best",
        "isolation": "plyground.agents.isolation.best:make_best",
        "othello": "plyground.agents.best:make_best",
        "connect_four": "plyground.agents.best:make_best",
        "tic_tac_toe": "plyground.agents.best:make_best",
        "dice": "plyground.agents.dice.value_iteration:make_best",
        "tsp": "plyground.agents.tsp.specs:make_best",
    },
    "level": {BOARD_GAMES: "plyground.agents.ladder.level:make_level"},
    "gtp": {BOARD_GAMES: "plyground.agents.gtp.client:GtpAgent"},
    "human": {ANY_GAME: "plyground.agents.human:Human"},
    "python": {ANY_GAME: "plyground.agents.external.python_class:make_python_agent"},
    "imitation": {"othello": "plyground.agents.othello.imitation.player:make_imitation"},
    "td": {"tic_tac_toe": "plyground.agents.tic_tac_toe.td:make_td"},
    "sb3": {ANY_GAME: "plyground.agents.sb3.agent:make_sb3_agent"},
    "value_iteration": {"dice": "plyground.agents.dice.value_iteration:make_value_iteration"},
    "greedy": {"coin_arena": "plyground.agents.coin_arena.greedy:make_greedy"},
    "partition": {"coin_arena": "plyground.agents.coin_arena.partition:make_partition"},
    "planner": {"coin_arena": "plyground.agents.coin_arena.planner:make_planner"},
    "ga": {"tsp": "plyground.agents.tsp.specs:make_ga"},
    "aco": {"tsp": "plyground.agents.tsp.specs:make_aco"},
    "nearest": {"tsp": "plyground.agents.tsp.specs:make_nearest"},
    "perfect": {
        "tsp": "plyground.agents.tsp.specs:make_perfect",
        "othello": "plyground.agents.search.perfect:make_perfect",
        "connect_four": "plyground.agents.search.perfect:make_perfect",
        "tic_tac_toe": "plyground.agents.search.perfect:make_perfect",
    },
}
_STRONGEST_FIRST = ("best", "mcts", "random")


def strongest(game: Game) -> str:
    """The strongest shipped agent that suits the game."""
    return next(name for name in _STRONGEST_FIRST if name in names_for(AGENTS, game))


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
        made: Agent = build(name, find_factory("agent", AGENTS, name, game), options, game)
        made.name = agent.strip()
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
