"""Running a schedule: what matches and tournaments share."""

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from plyground.agents.agent import Agent
from plyground.agents.evaluation.journal import Journal
from plyground.agents.evaluation.play.entrants import Entrants, fingerprints, name_of
from plyground.agents.evaluation.play.played import Played
from plyground.agents.evaluation.play.record_writer import RecordWriter, settings_of
from plyground.agents.evaluation.play.schedule import Schedule
from plyground.agents.evaluation.play.tally import FEW_DISTINCT, Pairs, Tally
from plyground.agents.evaluation.play.worker import Chunk
from plyground.agents.evaluation.records import about
from plyground.envs.game import Game
from plyground.support.console import Progress
from plyground.support.errors import PlygroundError
from plyground.support.files import user_path
from plyground.support.task_pool import Workers

# A chunk is long enough to hide its overhead, and short enough that little is lost in a crash.
_LONGEST_SECONDS, _SHORTEST_SECONDS = 0.4, 0.03
_MOST_PAIRS = 1024
_MOST_OBSERVED_CELLS = 1 << 22
_GROWTH = 16
# Of a worker's share of what is left, so that a slow chunk can still be made up for.
_LARGEST_SHARE = 0.7
# A network's call costs about the same for one row as for many. Once such calls take this share
# of the time, a chunk has at least so many pairs, and may last this long.
_NOTABLE_SHARE, _FULL_BATCH_PAIRS, _FULL_BATCH_SECONDS = 0.1, 32, 10.0

# A path, or the open journal of a longer run of which this is one stage.
Record = str | PathLike[str] | Journal | None


def open_record(
    record: str | PathLike[str] | None,
    resume: bool,
    game: Game,
    agents: Mapping[str, str | Agent],
    settings: Mapping[str, object],
) -> contextlib.AbstractContextManager[Journal | None]:
    """The journal of a run of these agents, if it has a record."""
    if record is None:
        if resume:
            raise PlygroundError("resume needs the record to continue from")
        return contextlib.nullcontext()
    names = {"names": list(agents), "agents": list(map(name_of, agents.values()))}
    header = {**about(), **game.identity.header(), **names, **settings}
    return Journal(user_path(Path(record)), header, fingerprints(game, [*agents.values()]), resume)


class Contest:
    """The results of a schedule, which arrive in the order of its pairs.

    Args:
        listener: Gets each batch of pairs that counts.
    """

    def __init__(self, schedule: Schedule, listener: Callable[[Pairs], None] | None = None) -> None:
        self.schedule = schedule
        self.tallies = [Tally(schedule, pairing) for pairing in schedule.pairings]
        self._listener = listener
        self._done, self._forfeits, self._is_decided = 0, 0, False
        self._last_size, self._seconds_per_pair = 0, math.inf
        self._fills_batches = False

    def run(
        self,
        agents: Sequence[str | Agent],
        *,
        workers: int | None,
        ray: str | None,
        record: Record,
        resume: bool,
        progress: bool,
    ) -> None:
        """Count the games in the record, if resuming, and play the rest."""
        if any(name_of(agent).lower() == "human" for agent in agents):
            if ray is not None or self.schedule.move_time is not None:
                raise PlygroundError("a human plays at this terminal: leave out ray and move_time")
            workers, progress = 1, False
        with contextlib.ExitStack() as stack:
            log, schedule = None, self.schedule
            if isinstance(record, Journal):
                journal: Journal | None = record
            else:
                named = dict(zip(schedule.names, agents, strict=True))
                opened = open_record(record, resume, schedule.game, named, settings_of(schedule))
                journal = stack.enter_context(opened)
            if journal is not None:
                log = RecordWriter(journal, schedule)
                for played in log.recover():
                    if not self._is_decided:
                        self._count(played)
                if journal is not record and (surplus := journal.take(1)):
                    raise PlygroundError(
                        f"line {surplus[0][0]} of {journal.path} is not the next game"
                    )
            if not self._is_decided and self._done < self.schedule.pairs:
                self._play(agents, stack.enter_context(Workers(workers, ray)), log, progress)

    def _play(
        self, agents: Sequence[str | Agent], pool: Workers, log: RecordWriter | None, progress: bool
    ) -> None:
        entrants = Entrants(self.schedule, agents, pool.is_inline)
        if pool.is_local:
            pool.count = entrants.workers_that_fit(pool.count)
        with (
            Progress("games", self.schedule.pairs, self._done, shown=progress, warm_up=1) as bar,
            contextlib.closing(pool.map(entrants, self._chunks(pool.count))) as results,
        ):
            for played, seconds, share_in_calls in results:
                self._fills_batches |= share_in_calls > _NOTABLE_SHARE
                self._last_size, self._seconds_per_pair = played.pairs, seconds / played.pairs
                counted = self._count(played)
                if log is not None:
                    log.append(counted)
                bar.update(self._done, self._status())
                if self._is_decided:
                    return

    def _chunks(self, workers: int) -> Iterator[Chunk]:
        """Cut the pairs that are left by how long they take, ever finer towards the end."""
        schedule, start = self.schedule, self._done
        openings = schedule.openings()
        cells = math.prod(schedule.game.observation_shape) * schedule.size // 2
        most = min(_MOST_PAIRS, _MOST_OBSERVED_CELLS // cells)
        even_share = math.ceil((schedule.pairs - start) / workers)
        while (left := schedule.pairs - start) > 0:
            pace = max(self._seconds_per_pair, 1e-9)
            if self._fills_batches:
                wanted = min(even_share, max(_FULL_BATCH_PAIRS, _FULL_BATCH_SECONDS / pace))
            else:
                share = _LARGEST_SHARE * left / workers if workers > 1 else left
                fair = max(share, _SHORTEST_SECONDS / pace)
                wanted = min(fair, _LONGEST_SECONDS / pace, _GROWTH * self._last_size)
            size = max(round(min(left, most, wanted)), 1)
            rounds = np.arange(start, start + size) // len(schedule.pairings)
            yield Chunk(start, openings[rounds % len(openings)])
            start += size

    def _count(self, played: Played) -> Played:
        """Add these games, and return those that count: none do after the SPRT's verdict."""
        schedule, tallies = self.schedule, self.tallies
        pairs = Pairs.of(played, schedule.game.chance)
        if schedule.sprt and (needed := tallies[0].pairs_until_verdict(schedule.sprt, pairs)):
            played, pairs, self._is_decided = played.head(needed), pairs.select(slice(needed)), True
        for offset in range(min(played.pairs, len(tallies))):
            own = pairs.select(slice(offset, None, len(tallies)))
            tallies[(self._done + offset) % len(tallies)].add(own)
        for row, offence in sorted(played.offences.items()):
            pair, game = divmod(row, schedule.size)
            tallies[(self._done + pair) % len(tallies)].add_offence(game, offence)
        if self._listener is not None:
            self._listener(pairs)
        self._done += played.pairs
        self._forfeits += len(played.offences)
        return played

    def _status(self) -> str:
        parts = [f"{self._done * self.schedule.game.players:,} played"]
        if len(self.tallies) == 1:
            parts.append(self.tallies[0].describe_standing())
        distinct = sum(tally.samples for tally in self.tallies)
        if distinct < FEW_DISTINCT * self._done:
            parts.append(f"only {distinct:,} of {self._done:,} pairs differ")
        if truncated := sum(tally.truncated for tally in self.tallies):
            parts.append(f"{truncated:,} truncated")
        if self._forfeits:
            parts.append(f"{self._forfeits:,} FORFEITED")
        return ", ".join(parts)
