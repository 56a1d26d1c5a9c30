"""The agents that the page may choose from. A request picks one by its id, and never spells one."""

import functools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from plyground.agents.catalogue import find_factory, names_for
from plyground.agents.evaluators.registry import EVALUATORS
from plyground.agents.ladder.ladders import load_ladder
from plyground.agents.registry import AGENTS, make_agent, strongest
from plyground.agents.storage import MODEL_FILE
from plyground.envs.board_game import BoardGame
from plyground.envs.errors import PlygroundError, check_text
from plyground.envs.game import Game
from plyground.envs.registry import make_game
from plyground.envs.spec import format_spec, option_parameters, parse_spec
from plyground.train.options import OPTIONS_FILE
from plyground.web.folders import files_under

_OUTSIDERS = ("gtp", "python", "human")
# Solving Othello's opening would hold a thread for good.
_ENDLESS = {("othello", "perfect")}
# name -> the options of each form that is offered in place of the plain one
_FORMS = {
    "best": [{}, {"time": 1}],
    "partition": [{"version": version} for version in range(1, 6)],
}
# A newcomer can beat these.
_GENTLE = ("level:n=3", "partition:version=5")
# The options by which a learned agent or evaluator is given its weights.
_WEIGHTS = {"path", "weights"}


class _RunPlayer(NamedTuple):
    """`key` takes the run's folder. Without a `game`, the run's options name it."""

    game: str | None
    agent: str
    key: str
    evaluator: str | None = None


# By trainer.
_RUN_PLAYERS = {
    "othello_nn": _RunPlayer("othello", "alphabeta", "weights", "nn"),
    "othello_imitation": _RunPlayer("othello", "imitation", "path"),
    "tic_tac_toe_td": _RunPlayer("tic_tac_toe", "td", "path"),
    "sb3": _RunPlayer(None, "sb3", "path"),
}


@dataclass(frozen=True)
class Offer:
    """`edition` changes when a run saves new weights."""

    id: str
    label: str
    group: str
    spec: str
    edition: int = 0


def offers_for(game: Game, runs: Path) -> dict[str, Offer]:
    offers = [*_rungs(game), *_shipped(game), *_evaluators(game), *_runs(game, runs)]
    return {offer.id: offer for offer in offers}


def suggestion(game: Game, offers: dict[str, Offer]) -> str:
    return next(name for name in (*_GENTLE, strongest(game), "random") if name in offers)


def _rungs(game: Game) -> Iterator[Offer]:
    try:
        rungs = load_ladder(game).rungs
    except PlygroundError:
        return
    for number, rung in enumerate(rungs):
        spec = f"level:n={number}"
        yield Offer(spec, f"level {number} ({rung.elo:.0f} Elo)", "The ladder", spec)


def _shipped(game: Game) -> Iterator[Offer]:
    for name in names_for(AGENTS, game):
        if name in _OUTSIDERS or (game.name, name) in _ENDLESS:
            continue
        options = option_parameters(find_factory("agent", AGENTS, name, game))
        if any(each.default is each.empty for each in options.values()):
            continue
        for form in _FORMS.get(name, [{}]):
            # Elsewhere `best` has no use for more time.
            if "time" in form and not isinstance(game, BoardGame):
                continue
            spec = format_spec(name, form)
            if not _WEIGHTS & set(options) or _ships(spec, game):
                yield Offer(spec, spec, "Agents", spec)


def _evaluators(game: Game) -> Iterator[Offer]:
    for name in names_for(EVALUATORS, game):
        spec = f"alphabeta:eval={name}"
        options = option_parameters(find_factory("evaluator", EVALUATORS, name, game))
        if not _WEIGHTS & set(options) or _ships(spec, game):
            yield Offer(spec, spec, "Evaluators", spec)


@functools.cache
def _ships(spec: str, game: Game) -> bool:
    """Whether a learned agent comes with weights for this game."""
    try:
        make_agent(spec, game)
    except PlygroundError:
        return False
    return True


def _runs(game: Game, runs: Path) -> Iterator[Offer]:
    for model in files_under(runs, MODEL_FILE):
        try:
            stored = json.loads(model.with_name(OPTIONS_FILE).read_bytes())
            player = _RUN_PLAYERS[stored["trainer"]]
            played = player.game or stored["options"]["game"]
            if (
                parse_spec(check_text("game", played)).name != game.name
                or make_game(played) != game
            ):
                continue
            edition = model.stat().st_mtime_ns
        except (OSError, ValueError, KeyError, TypeError, RecursionError):
            continue
        folder = model.parent.absolute()
        name = model.parent.relative_to(runs).as_posix() if model.parent != runs else folder.name
        options = {"eval": player.evaluator} if player.evaluator else {}
        spec = format_spec(player.agent, {**options, player.key: folder})
        yield Offer(f"run:{name}", name, "Your runs", spec, edition)
