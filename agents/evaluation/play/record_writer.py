"""A match's or a tournament's games as the lines of a record."""

import itertools
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from plyground.agents.evaluation.journal import Journal
from plyground.agents.evaluation.play.openings import NO_MOVE
from plyground.agents.evaluation.play.played import MOVES, NANOSECONDS, NODES, Played
from plyground.agents.evaluation.play.schedule import Schedule
from plyground.agents.evaluation.records import read_offence, read_returns
from plyground.support.errors import PlygroundError

_COSTS = {NANOSECONDS: "nanoseconds", NODES: "nodes", MOVES: "moves"}
_PAIRS_AT_ONCE = 1024


def settings_of(schedule: Schedule) -> dict[str, object]:
    """What the header holds, after the game and the agents."""
    return {
        "pairings": [list(pairing) for pairing in schedule.pairings],
        "games": schedule.games,
        "seed": schedule.seed,
        "opening_plies": schedule.opening_plies,
        "openings": schedule.listed and schedule.listed.summary(),
        "move_time": schedule.move_time,
        "sprt": schedule.sprt and asdict(schedule.sprt),
    }


class RecordWriter:
    """Call `recover`, and then `append`."""

    def __init__(self, journal: Journal, schedule: Schedule) -> None:
        self._journal, self._schedule = journal, schedule
        self._names = [json.dumps(name) for name in schedule.names]
        # By round, what a line says if its opening is shorter than the header's.
        lengths = (schedule.openings() != NO_MOVE).sum(axis=1).tolist() if schedule.listed else []
        self._short = [
            f', "opening_plies": {plies}' * (plies < schedule.opening_plies) for plies in lengths
        ]

    def recover(self) -> Iterator[Played]:
        """The schedule's whole pairs that are in the file already."""
        schedule = self._schedule
        for done in range(0, schedule.pairs, _PAIRS_AT_ONCE):
            wanted = min(schedule.pairs - done, _PAIRS_AT_ONCE)
            if not (games := self._journal.take(wanted, schedule.size)):
                return
            yield self._parse(done, games)

    def _parse(self, first_pair: int, games: Sequence[tuple[int, dict[str, Any]]]) -> Played:
        schedule, rows, path = self._schedule, len(games), self._journal.path
        seats = schedule.seating(first_pair, rows // schedule.size)[1].tolist()
        players = schedule.game.players
        played = Played(
            first_pair,
            seeds=np.zeros(rows, np.int64),
            actions=np.zeros(0, np.int64),
            lengths=np.zeros(rows, np.int64),
            returns=np.zeros((rows, players)),
            costs=np.zeros((rows, players, len(_COSTS)), np.int64),
            truncated=np.array([fields.get("truncated") is True for _, fields in games]),
            offences={},
        )
        moves = []
        for row, (number, fields) in enumerate(games):
            pair, names = first_pair + row // schedule.size, [schedule.names[i] for i in seats[row]]
            if fields.get("pair") != pair or fields.get("players") != names:
                raise PlygroundError(f"line {number} of {path} is not the next game")
            try:
                played.seeds[row] = fields["seed"]
                played.returns[row] = read_returns(fields["returns"], players)
                played.costs[row].T[:] = [fields[key] for key in _COSTS.values()]
                moves.append(np.array(fields["actions"], np.int64).ravel())
                if forfeit := fields.get("forfeit"):
                    played.offences[row] = read_offence(forfeit, players)
            except (KeyError, TypeError, ValueError, OverflowError):
                raise PlygroundError(f"line {number} of {path} is damaged") from None
        played.actions, played.lengths[:] = np.concatenate(moves), list(map(len, moves))
        return played

    def append(self, played: Played) -> None:
        self._journal.append(self._format(played))

    def _format(self, played: Played) -> Iterator[str]:
        # A list of numbers prints as JSON, several times faster than `json.dumps` writes it.
        game, actions, ends = self._schedule.game, played.actions, played.lengths.cumsum()
        one_round = min(played.pairs, len(self._schedule.pairings))
        seats = self._schedule.seating(played.first_pair, one_round)[1].tolist()
        players = itertools.cycle(", ".join(self._names[agent] for agent in row) for row in seats)
        if game.simultaneous:
            actions, ends = actions.reshape(-1, game.players), ends // game.players
        moves, start, size = actions.tolist(), 0, played.size
        columns = played.seeds, ends, played.returns, played.costs.swapaxes(1, 2), played.truncated
        rows = zip(*(column.tolist() for column in columns), strict=True)
        for row, (seed, end, returns, costs, is_truncated) in enumerate(rows):
            ending = ', "truncated": true' if is_truncated else ""
            if offence := played.offences.get(row):
                ending = f', "forfeit": {json.dumps(offence._asdict())}'
            pair = played.first_pair + row // size
            if self._short:
                ending += self._short[pair // len(self._schedule.pairings) % len(self._short)]
            yield (
                f'{{"pair": {pair}, "players": [{next(players)}], '
                f'"seed": {seed}, "actions": {moves[start:end]}, "returns": {returns}, '
                f'"moves": {costs[MOVES]}, "nodes": {costs[NODES]}, '
                f'"nanoseconds": {costs[NANOSECONDS]}{ending}}}\n'
            )
            start = end
