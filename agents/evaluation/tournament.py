"""Many agents, rated against each other."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike

from plyground.agents.agent import Agent
from plyground.agents.evaluation.play.contest import Contest, Record
from plyground.agents.evaluation.play.entrants import name_agents
from plyground.agents.evaluation.play.openings import choose_openings
from plyground.agents.evaluation.play.schedule import Schedule
from plyground.agents.evaluation.standings import Scoreboard, TournamentResult, may_have_ratings
from plyground.envs.game import Game
from plyground.envs.registry import make_game
from plyground.support.errors import PlygroundError, check_choice, check_integer, check_number

MAX_AGENTS = 200


def tournament(
    game: str | Game,
    agents: Iterable[str | Agent] | Mapping[str, str | Agent],
    *,
    games: int = 200,
    seed: int = 0,
    opening_plies: int | None = None,
    openings: str | PathLike[str] | None = None,
    gauntlet: int = 0,
    pairings: Sequence[Sequence[str]] | None = None,
    self_play: bool = False,
    judged_by: str | None = None,
    anchor: str | None = None,
    anchor_elo: float = 0.0,
    move_time: float | None = None,
    workers: int | None = None,
    ray: str | None = None,
    record: Record = None,
    resume: bool = False,
    progress: bool = False,
) -> TournamentResult:
    """Play a round robin, in which each pairing plays the games that `match` would.

    All pairings share their openings and seeds. The options not listed here are those of `match`.
    In a game for three or more, two agents meet twice: each plays among copies of the other.

    Args:
        agents: Specs or objects, or a mapping from names to them.
        games: For each pairing.
        gauntlet: Instead, each of the first so many agents plays each of the rest.
        pairings: Instead, just these pairs of names play.
        self_play: Each agent also meets itself. Those games do not count in the standings.
        anchor: The name of the agent that is rated `anchor_elo`; by default the mean rating is.
    """
    game = make_game(game)
    named = name_agents(agents)
    names, entrants = tuple(named), list(named.values())
    if not 2 <= len(names) <= MAX_AGENTS:
        raise PlygroundError(f"a tournament takes 2 to {MAX_AGENTS} agents, not {len(names)}")
    if anchor is not None:
        check_choice("anchor", anchor, names)
        if not may_have_ratings(game, judged_by):
            raise PlygroundError(f"{game.name} gets no ratings here, so it has no anchor")
    anchor_elo = check_number("anchor_elo", anchor_elo)
    plies, listed = choose_openings(game, opening_plies, openings)
    chosen = _choose_pairings(names, gauntlet, pairings)
    if game.players > 2:
        chosen += tuple((second, first) for first, second in chosen)
    check_choice("value of self_play", self_play, (False, True))
    if self_play and game.players == 1:
        raise PlygroundError(f"{game.name} is a game for one, so it has no self_play")
    chosen += tuple((agent, agent) for agent in range(len(names)) if self_play)
    schedule = Schedule(game, names, chosen, games, seed, plies, move_time, None, judged_by, listed)
    scoreboard = Scoreboard(schedule)
    contest = Contest(schedule, scoreboard.add)
    contest.run(entrants, workers=workers, ray=ray, record=record, resume=resume, progress=progress)
    return scoreboard.result(contest.tallies, anchor, anchor_elo)


def _choose_pairings(
    names: tuple[str, ...], gauntlet: int, pairings: Sequence[Sequence[str]] | None
) -> tuple[tuple[int, int], ...]:
    gauntlet = check_integer("gauntlet", gauntlet, 0, len(names) - 1)
    if pairings is None:
        if gauntlet:
            return tuple(itertools.product(range(gauntlet), range(gauntlet, len(names))))
        return tuple(itertools.combinations(range(len(names)), 2))
    if gauntlet:
        raise PlygroundError("give either gauntlet or pairings, not both")
    chosen: dict[frozenset[str], tuple[int, int]] = {}
    for pairing in pairings if isinstance(pairings, Iterable) else [pairings]:
        if not isinstance(pairing, list | tuple) or len(pairing) != 2 or pairing[0] == pairing[1]:
            raise PlygroundError(f"a pairing is the names of two different agents, not {pairing!r}")
        for name in pairing:
            check_choice("agent", name, names)
        if frozenset(pairing) in chosen:
            raise PlygroundError(f"the pairing {pairing!r} is given twice")
        chosen[frozenset(pairing)] = names.index(pairing[0]), names.index(pairing[1])
    for name in names:
        if not any(name in pairing for pairing in chosen):
            raise PlygroundError(f"{name} is in no pairing")
    return tuple(chosen.values())
