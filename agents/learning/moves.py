"""`plyground.load_moves`: recorded games as arrays for supervised learning."""

import dataclasses
import itertools
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from plyground.agents.evaluation.records import (
    game_of,
    is_record,
    read_game,
    read_lines,
    read_offence,
    read_record,
    read_returns,
)
from plyground.agents.profile import profile_of
from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.game import Game
from plyground.envs.identity import GameId
from plyground.envs.playthrough import MAX_SEED
from plyground.envs.registry import GAMES, is_known, make_game
from plyground.envs.rules import RUNNING, Rules
from plyground.envs.wrapped.wrapped_game import WrappedGame
from plyground.support.errors import PlygroundError, check_integer, warn
from plyground.support.files import user_path
from plyground.support.spec import build, load_object
from plyground.support.tensors import library_of, to_array

MAX_BYTES = 8 << 30
_ALL_LEGAL = -1


@dataclass(frozen=True, repr=False)
class Moves:
    """One row a move, game after game. Index it, as in `rows[rows.player == 0]`, to choose rows.

    Attributes:
        observation: What the mover saw.
        action_mask: The mover's legal actions.
        action: The move, which may be a pass.
        player: The mover's seat.
        final_return: That seat's return from the whole game. NaN if the game was not finished.
        game_index: The game's place in the file, from 0.
        is_opening: Whether the move is part of the opening that a match gave its game.
    """

    game: Game
    observation: Array
    action_mask: Bytes
    action: Words
    player: Words
    final_return: Array
    game_index: Words
    is_opening: Array

    def __len__(self) -> int:
        return len(self.action)

    def __getitem__(self, rows: Array | slice) -> "Moves":
        # NumPy would take a tensor of one number for that number, and drop the axis.
        chosen = rows if library_of(rows) is np else to_array("rows", rows)
        columns = {name: each[chosen] for name, each in vars(self).items() if name != "game"}
        return dataclasses.replace(self, **columns)

    def __repr__(self) -> str:
        return f"<{self.action.size:,} moves of {self.game.spec}>"


class Transcripts(NamedTuple):
    """Games as a file gives them.

    Attributes:
        actions: Those of all games in one row, with one for each seat that moves in a step.
        lengths: How many of them each game has.
        seeds: The start of each game's stream of chance.
        returns: Shape (games, seats). Those of a game that its actions alone end are checked.
        forfeited: Whether a forfeit ended the game.
        opening_plies: How many steps open every game, or each.
    """

    actions: Words
    lengths: Words
    seeds: Words
    returns: Floats
    forfeited: Array
    opening_plies: Words | int = 0


def load_moves(
    path: str | os.PathLike[str], game: str | Game | None = None, **filters: Any
) -> Moves:
    """Replay a record of games, or master games, into one row a move. Every move is checked.

    Args:
        game: Needed only for a record of a game of your own, which a file never imports.
        filters: For master games: `years`, `players` and `skip_bad`, as `read_games` has them.
    """
    if not isinstance(path, str | os.PathLike):
        raise PlygroundError(f"load_moves needs a path, not {path!r}")
    location, named = user_path(Path(path)), None if game is None else make_game(game)
    try:
        if not is_record(location):
            return _replay(location, *_read_master_games(location, named, filters))
        if filters:
            raise PlygroundError(f"{location} is a record, so it takes no {' or '.join(filters)}")
        return _replay(location, *_read_record(location, named))
    except OSError as error:
        raise PlygroundError(f"cannot read {location}: {error.strerror}") from None


def _read_master_games(
    path: Path, named: Game | None, filters: Mapping[str, Any]
) -> tuple[Game, Transcripts]:
    for game in map(make_game, GAMES) if named is None else [named]:
        if (reader := profile_of(game).master_games) is not None:
            return game, build("load_moves", load_object(reader), filters, path)
    raise PlygroundError(f"{path} is not a game record, and {game.spec} has no other kind of file")


def _read_record(path: Path, named: Game | None) -> tuple[Game, Transcripts]:
    lines = read_lines(path)
    _, end, header = next(lines)
    recorded = GameId.from_header(header)
    if named is None and not is_known(recorded.name):
        raise PlygroundError(
            f"{path} is a record of {recorded}, and a record imports nothing: "
            "give load_moves the game as its second argument"
        )
    game = game_of(header) if named is None else named
    twin = named.twin() if isinstance(named, WrappedGame) else None
    if named is not None and recorded not in (named.identity, twin and twin.identity):
        raise PlygroundError(f"{path} is a record of {recorded}, not of {named.identity}")
    plies = check_integer(f"opening_plies in {path}", header.get("opening_plies", 0), 0, 2**31)
    move_shape = (game.players,) if game.simultaneous else ()
    actions, seeds, returns, forfeited, openings = [], [], [], [], []
    for number, (_, line_end, line) in enumerate(lines, start=1):
        try:
            moves = np.array(line["actions"])
            if len(moves) and (moves.dtype != np.int64 or moves.shape[1:] != move_shape):
                raise ValueError(line)
            seeds.append(check_integer("seed", line["seed"], 0, MAX_SEED))
            openings.append(
                check_integer("opening_plies", line.get("opening_plies", plies), 0, plies)
            )
            returns.append(read_returns(line["returns"], game.players))
            offence = read_offence(line["forfeit"], game.players) if line.get("forfeit") else None
        except (KeyError, TypeError, ValueError, OverflowError):
            raise PlygroundError(f"game {number} of {path}: its line is damaged") from None
        if offence and game.zero_sum and returns[-1][offence.seat] > 0:
            raise PlygroundError(f"game {number} of {path}: the seat that forfeits has won")
        actions.append(moves.astype(np.int64).ravel())
        forfeited.append(offence is not None)
        end = line_end
    if not actions:
        raise PlygroundError(f"{path} holds no games")
    with path.open("rb") as file:
        file.seek(end)
        if file.read().strip():
            warn(f"{path} is cut off in game {len(actions) + 1}, which is left out")
    lengths = np.array([len(each) for each in actions])
    columns = np.array(seeds), np.array(returns, float), np.array(forfeited)
    return game, Transcripts(np.concatenate(actions), lengths, *columns, np.array(openings))


def _replay(path: Path, game: Game, games: Transcripts) -> Moves:
    count, cells = len(games.actions), math.prod(game.observation_shape)
    size = count * (cells * np.dtype(game.observation_dtype).itemsize + game.action_count)
    if size > MAX_BYTES:
        raise PlygroundError(
            f"the {count:,} moves in {path} would take {size / 2**30:.1f} GiB, and the limit is "
            f"{MAX_BYTES >> 30} GiB: split the file"
        )
    observations = np.empty((count, cells), game.observation_dtype)
    masks, players = np.empty((count, game.action_count), np.int8), np.empty(count, np.int64)
    ends, paid = games.lengths.cumsum(), np.zeros(games.returns.shape)
    ended = np.zeros(len(ends), np.bool_)
    movers = game.players if game.simultaneous else 1
    outputs: tuple[Any, ...] = observations, masks, players, paid, ended
    if game.compiled:
        scratch = np.zeros(game.state_size, np.int64), np.zeros(game.players)
        inputs = game.rules, games.actions, ends, movers, games.seeds.copy()
        faulty = _fill_rows(*inputs, *scratch, *outputs)
    else:
        faulty = _fill_rows_in_python(game, games, *outputs)
    if faulty != _ALL_LEGAL:
        _explain_fault(path, game, faulty)
    ended |= games.lengths >= game.endless_after * movers
    # An agent may fail on hearing the last move, and a file may be written with fewer digits.
    is_wrong = ended & ~games.forfeited & ~np.isclose(games.returns, paid, atol=1e-6).all(axis=1)
    if is_wrong.any():
        number = is_wrong.argmax()
        raise PlygroundError(
            f"game {number + 1} of {path}: its returns are {games.returns[number].tolist()}, "
            f"but its moves pay {paid[number].tolist()}"
        )

    index = np.repeat(np.arange(len(ends)), games.lengths)
    returns = np.where((ended | games.forfeited)[:, None], games.returns, np.nan).astype(np.float32)
    openings_end = ends - games.lengths + games.opening_plies * movers
    return Moves(
        game=game,
        observation=observations.reshape(count, *game.observation_shape),
        action_mask=masks,
        action=games.actions,
        player=players,
        final_return=returns[index, players],
        game_index=index,
        is_opening=np.arange(count) < openings_end[index],
    )


def _explain_fault(path: Path, game: Game, index: int) -> None:
    """Only a record can hold an illegal move: the readers of master games check theirs."""
    try:
        read_game(game, next(itertools.islice(read_record(path), index + 1, None)))
    except PlygroundError as error:
        raise PlygroundError(f"game {index + 1} of {path}: {error}") from None
    raise PlygroundError(f"{path} changed while it was read")


def _fill_rows_in_python(
    game: Game,
    games: Transcripts,
    observations: Array,
    masks: Bytes,
    players: Words,
    paid: Floats,
    ended: Array,
) -> int:
    """`_fill_rows` for a game that has no compiled rules."""
    moves, movers = enumerate(games.actions.tolist()), game.players if game.simultaneous else 1
    for index, stream in enumerate(games.seeds[:, None].copy()):
        state = game.draw_start(stream)
        for _ in range(games.lengths[index] // movers):
            chosen = []
            for seat, (row, action) in enumerate(itertools.islice(moves, movers), state.player):
                if action not in state.legal_actions(seat):
                    return index
                observations[row] = state.observation(seat).ravel()
                masks[row], players[row] = state.action_mask(seat), seat
                chosen.append(action)
            state = state.step(chosen, stream)
            paid[index] += state.rewards
        ended[index] = state.is_over
    return _ALL_LEGAL


@kernel
def _fill_rows(
    rules: Rules,
    actions: Words,
    ends: Words,
    movers: int,
    streams: Words,
    state: Words,
    rewards: Floats,
    observations: Array,
    masks: Bytes,
    players: Words,
    paid: Floats,
    ended: Array,
) -> int:
    """Returns the first game that has an illegal move, or `_ALL_LEGAL`."""
    start = 0
    for game in range(len(ends)):
        stream = streams[game : game + 1]
        rules.reset(state, stream)
        for first in range(start, ends[game], movers):
            for row in range(first, first + movers):
                players[row] = rules.player(state) + row - first
                rules.observe(state, players[row], observations[row])
                rules.mask(state, players[row], masks[row])
                if not (0 <= actions[row] < masks.shape[1] and masks[row, actions[row]]):
                    return game
            rules.step(state, actions[first : first + movers], rewards, stream)
            for seat in range(len(rewards)):
                paid[game, seat] += rewards[seat]
        ended[game] = rules.status(state) != RUNNING
        start = ends[game]
    return _ALL_LEGAL
