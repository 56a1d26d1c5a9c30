"""Writing a record while its games are played, and taking it up again after a stop."""

import contextlib
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import filelock
import numpy as np

from plyground.agents.evaluation.play.played import MOVES, NANOSECONDS, NO_ACTION, NODES, Played
from plyground.agents.evaluation.play.schedule import Schedule
from plyground.agents.evaluation.records import about, read_lines, read_offence, read_returns
from plyground.support.errors import PlygroundError
from plyground.support.version import VERSION

_COSTS = {NANOSECONDS: "nanoseconds", NODES: "nodes", MOVES: "moves"}
_GAMES_AT_ONCE = 2048


class RecordWriter:
    """The file of a running match or tournament. Call `recover`, and then `append`.

    Args:
        fingerprints: The game's, and then each agent's.
    """

    def __init__(
        self,
        path: Path,
        schedule: Schedule,
        specs: Sequence[str],
        fingerprints: Sequence[str | None],
        resume: bool,
    ) -> None:
        self._path, self._schedule, self._resume = path, schedule, resume
        self._settings = {
            **schedule.game.identity.header(),
            "names": list(schedule.names),
            "agents": list(specs),
            "pairings": [list(pairing) for pairing in schedule.pairings],
            "games": schedule.games,
            "seed": schedule.seed,
            "opening_plies": schedule.opening_plies,
            "move_time": schedule.move_time,
            "sprt": schedule.sprt and asdict(schedule.sprt),
        }
        self._fingerprints = list(fingerprints)
        header = about() | self._settings | {"fingerprints": self._fingerprints}
        self._header = json.dumps(header).encode() + b"\n"
        self._names = [json.dumps(name) for name in schedule.names]
        # Where the whole pairs end. Whatever follows is cut off by the first `append`.
        self._keep: int | None = 0

    def __enter__(self) -> Self:
        path = self._path
        if path.exists() and not path.is_file():
            raise PlygroundError(f"cannot write to {path}: a record must be a plain file")
        with contextlib.ExitStack() as stack:
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                stack.enter_context(_locked(path))
                if not path.exists():
                    # After the file is closed, since Windows cannot remove an open one.
                    stack.callback(self._remove_if_unused)
                self._file = stack.enter_context(path.open("a+b"))
            except OSError as error:
                raise PlygroundError(f"cannot write to {path}: {error.strerror}") from None
            if self._file.seek(0, os.SEEK_END) and not self._resume:
                raise PlygroundError(f"{path} exists: resume it, or name another record")
            self._open = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._open.close()

    def _remove_if_unused(self) -> None:
        if self._keep == 0:
            self._path.unlink(missing_ok=True)

    def recover(self) -> Iterator[Played]:
        """The whole pairs that are in the file already."""
        self._file.seek(0)
        if self._header.startswith(self._file.read(len(self._header) + 1)):
            return
        lines = read_lines(self._path)
        _, self._keep, header = next(lines)
        for key, wanted in self._settings.items():
            if header.get(key) != wanted:
                raise PlygroundError(
                    f"cannot resume {self._path}: it was played with {key} = "
                    f"{json.dumps(header.get(key))}, not {json.dumps(wanted)}"
                )
        self._check_fingerprints(header)
        games: list[tuple[int, dict[str, Any]]] = []
        done = 0
        for number, end, fields in lines:
            games.append((number, fields))
            if len(games) % 2 == 0:
                self._keep = end
            if len(games) == _GAMES_AT_ONCE:
                yield self._parse(done, games)
                games, done = [], done + _GAMES_AT_ONCE // 2
        if whole := games[: len(games) // 2 * 2]:
            yield self._parse(done, whole)

    def _check_fingerprints(self, header: dict[str, Any]) -> None:
        """A user may take them out, to vouch for the agents."""
        if (stored := header.get("fingerprints")) is None:
            return
        if not isinstance(stored, list) or len(stored) != len(self._fingerprints):
            raise PlygroundError(f"the fingerprints in the header of {self._path} are damaged")
        agents = (f"the weights or code of {name}" for name in self._schedule.names)
        owners = f"the code or files of the game {self._schedule.game.name}", *agents
        for owner, then, now in zip(owners, stored, self._fingerprints, strict=True):
            if then is None or now is None:
                problem = (
                    f"nothing shows that {owner} are what they were; from the start of a record, "
                    "give it by a spec, or set its `fingerprint` to a text that changes with it"
                )
            elif then != now:
                problem = f"{owner} have changed since it was started; put them back"
                if header.get("plyground") != VERSION:
                    problem = f"{owner} have changed, or another version of Plyground hashed them"
            else:
                continue
            raise PlygroundError(
                f"cannot resume {self._path}: {problem}. If you are sure that play is the same, "
                'delete "fingerprints" from the first line'
            )

    def _parse(self, first_pair: int, games: list[tuple[int, dict[str, Any]]]) -> Played:
        schedule, rows = self._schedule, len(games)
        seats = schedule.seating(first_pair, rows // 2)[1].tolist()
        players = schedule.game.players
        played = Played(
            first_pair,
            seeds=np.zeros(rows, np.int64),
            actions=np.zeros(0),
            returns=np.zeros((rows, players)),
            costs=np.zeros((rows, players, len(_COSTS)), np.int64),
            offences={},
        )
        moves = []
        for row, (number, fields) in enumerate(games):
            pair, names = first_pair + row // 2, [schedule.names[each] for each in seats[row]]
            is_expected = fields.get("pair") == pair and fields.get("players") == names
            if not is_expected or pair >= schedule.pairs:
                raise PlygroundError(f"line {number} of {self._path} is not the next game")
            try:
                played.seeds[row] = fields["seed"]
                played.returns[row] = read_returns(fields["returns"], players)
                played.costs[row].T[:] = [fields[key] for key in _COSTS.values()]
                moves.append(np.array(fields["actions"], np.int32).ravel())
                if forfeit := fields.get("forfeit"):
                    played.offences[row] = read_offence(forfeit, players)
            except (KeyError, TypeError, ValueError, OverflowError):
                raise PlygroundError(f"line {number} of {self._path} is damaged") from None
        lengths = np.array([len(each) for each in moves])
        played.actions = np.full((rows, lengths.max()), NO_ACTION, np.int32)
        played.actions[np.arange(lengths.max()) < lengths[:, None]] = np.concatenate(moves)
        return played

    def append(self, played: Played) -> None:
        """Add these games. Once this returns, killing the process cannot lose them."""
        file = self._file
        if self._keep is not None:
            file.truncate(self._keep)
            file.seek(max(self._keep - 1, 0))
            file.write({b"": self._header, b"\n": b""}.get(file.read(1), b"\n"))
            self._keep = None
        file.write("".join(self._format(played)).encode())
        file.flush()

    def _format(self, played: Played) -> Iterator[str]:
        # A list of numbers prints as JSON, several times faster than `json.dumps` writes it.
        game = self._schedule.game
        seats = self._schedule.seating(played.first_pair, played.pairs)[1].tolist()
        lengths = (played.actions != NO_ACTION).sum(axis=1)
        actions = played.actions[:, : lengths.max()]
        if game.simultaneous:
            actions = actions.reshape(len(actions), lengths.max() // game.players, game.players)
            lengths //= game.players
        columns = (played.seeds, lengths, actions, played.returns, played.costs.swapaxes(1, 2))
        rows = zip(*(column.tolist() for column in columns), strict=True)
        for row, (seed, length, moves, returns, costs) in enumerate(rows):
            offence = played.offences.get(row)
            forfeit = f', "forfeit": {json.dumps(offence._asdict())}' if offence else ""
            names = ", ".join([self._names[agent] for agent in seats[row]])
            yield (
                f'{{"pair": {played.first_pair + row // 2}, "players": [{names}], "seed": {seed}, '
                f'"actions": {moves[:length]}, "returns": {returns}, "moves": {costs[MOVES]}, '
                f'"nodes": {costs[NODES]}, "nanoseconds": {costs[NANOSECONDS]}{forfeit}}}\n'
            )


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    """The lock is a file beside the record, since a locked file cannot be read on Windows."""
    record = path.resolve()
    lock = filelock.FileLock(record.with_name(f".{record.name}.lock"), timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise PlygroundError(f"another run is writing to {path}") from None
    except (OSError, NotImplementedError):
        # The folder takes no new file, or it is on a network that has no locks.
        pass
    try:
        yield
    finally:
        if lock.is_locked:
            # While it is still held, so that no other run can have it. Windows removes it itself.
            with contextlib.suppress(OSError):
                Path(lock.lock_file).unlink()
            lock.release()
