"""The agents that the page may choose from. A request picks one by its id, and never spells one."""

import functools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from plyground.agents.evaluators.registry import evaluators_for
from plyground.agents.ladder.ladders import load_ladder
from plyground.agents.profile import profile_of
from plyground.agents.registry import agents_for, make_agent, strongest
from plyground.envs.board_game import BoardGame
from plyground.envs.game import Game
from plyground.envs.registry import spec_means
from plyground.support.errors import PlygroundError, check_text
from plyground.support.spec import format_spec, load_object, option_parameters, parse_spec
from plyground.support.tensor_files import MODEL_FILE
from plyground.train.options import OPTIONS_FILE
from plyground.web.games import files_under

_OUTSIDERS = ("gtp", "nboard", "python", "human")
# The options by which a learned agent or evaluator is given its weights.
_WEIGHTS = {"path", "weights"}
# By trainer, as a profile's `runs` are.
_RUN_AGENTS = {name: f"{name}:path=RUN" for name in ("sb3", "alphazero", "ppo")}


class AgentChoice(NamedTuple):
    """`edition` changes when a run saves new weights."""

    id: str
    label: str
    group: str
    spec: str
    edition: int = 0


def agent_choices(game: Game, runs: Path) -> dict[str, AgentChoice]:
    return {each.id: each for each in (*_rungs(game), *_shipped(game), *_runs(game, runs))}


def suggestion(game: Game, choices: dict[str, AgentChoice]) -> str:
    wanted = (profile_of(game).page.opponent, strongest(game), "random")
    return next(name for name in wanted if name in choices)


def _rungs(game: Game) -> Iterator[AgentChoice]:
    try:
        rungs = load_ladder(game).rungs
    except PlygroundError:
        return
    for number, rung in enumerate(rungs):
        spec = f"level:n={number}"
        yield AgentChoice(spec, f"level {number} ({rung.elo:.0f} Elo)", "The ladder", spec)


def _shipped(game: Game) -> Iterator[AgentChoice]:
    profile, agents = profile_of(game), agents_for(game)
    # Outside board games, `best` has no use for more time.
    forms: dict[str, tuple[str, ...]] = dict.fromkeys(_OUTSIDERS, ())
    if isinstance(game, BoardGame):
        forms["best"] = ("best", "best:time=1")
    # A solver whose reach is unknown might hold a thread for good.
    if not profile.solver_reach and "perfect" not in profile.agents:
        forms["perfect"] = ()
    forms |= profile.page.menu
    listed = [("Agents", spec, agents[name]) for name in agents for spec in forms.get(name, [name])]
    # Off a board, a search of the default depth may take minutes.
    for name, factory in evaluators_for(game).items() if isinstance(game, BoardGame) else ():
        listed.append(("Evaluators", f"alphabeta:eval={name}", factory))
    for group, spec, factory in listed:
        options = option_parameters(load_object(factory))
        may_refuse = _WEIGHTS & set(options) or parse_spec(spec).name in profile.agents
        if all(each.default is not each.empty for each in options.values()) and (
            not may_refuse or _can_play(spec, game)
        ):
            yield AgentChoice(spec, spec, group, spec)


@functools.cache
def _can_play(spec: str, game: Game) -> bool:
    """A learned agent may have no weights for this game, and a game's own may have a size limit."""
    try:
        make_agent(spec, game)
    except PlygroundError:
        return False
    return True


def _runs(game: Game, runs: Path) -> Iterator[AgentChoice]:
    agents = {**_RUN_AGENTS, **profile_of(game).page.runs}
    for model in files_under(runs, MODEL_FILE):
        try:
            stored = json.loads(model.with_name(OPTIONS_FILE).read_bytes())
            agent, options = parse_spec(agents[stored["trainer"]])
            played = check_text("game", dict(stored["options"]).get("game", game.name))
            if not spec_means(played, game):
                continue
            edition = model.stat().st_mtime_ns
        except (OSError, ValueError, KeyError, TypeError, RecursionError):
            continue
        folder = model.parent.absolute()
        name = model.parent.relative_to(runs).as_posix() if model.parent != runs else folder.name
        filled = {key: folder if value == "RUN" else value for key, value in options.items()}
        yield AgentChoice(f"run:{name}", name, "Your runs", format_spec(agent, filled), edition)
