"""A game in words, as `play` and `replay` tell it."""

import sys
import time
from collections.abc import Sequence

from plyground.envs.board_game import GridGame
from plyground.envs.game import Game
from plyground.envs.playthrough import Playthrough
from plyground.envs.state import State
from plyground.support.errors import check_number

_USUAL_DELAY, _LONGEST_DELAY = 0.5, 60


def seat_names(game: Game, players: Sequence[str]) -> list[str]:
    """Each player, with the mark that it has on the board."""
    if game.players == 1:
        return list(players)
    marks = "XO" if isinstance(game, GridGame) else [chr(ord("A") + n) for n in range(game.players)]
    return [f"{mark} ({player})" for mark, player in zip(marks, players, strict=True)]


def describe_step(
    playthrough: Playthrough, step: int, names: Sequence[str], people: Sequence[int] = ()
) -> str:
    """The move from `states[step]`, and what it paid unless the game pays only a win.

    Where a game hides information, a move may be a secret from the seats of the `people`.
    """
    game, parts = playthrough.game, []
    for seat, action in playthrough.turns(step):
        if not game.perfect_information and any(person != seat for person in people):
            parts.append(f"{names[seat]} moves")
            continue
        reward = 0 if game.zero_sum else playthrough.states[step + 1].rewards[seat]
        paid = f" for {round(reward, 3):+.12g}" if reward else ""
        parts.append(f"{names[seat]} plays {game.format_action(action)}{paid}")
    return f"{step + 1}. {', '.join(parts)}"


def describe_returns(names: Sequence[str], returns: Sequence[float]) -> str:
    scores = zip(names, returns, strict=True)
    return ", ".join(f"{name} has {round(total, 3):.12g}" for name, total in scores)


def describe_result(last: State, names: Sequence[str], returns: Sequence[float]) -> str:
    game, best = last.game, max(returns)
    ending = "Game truncated at its limit of length" if last.is_truncated else "Game over"
    if not game.zero_sum or returns.count(best) not in (1, game.players):
        return f"{ending}: {describe_returns(names, returns)}"
    stake = "" if best == 1 else f" {round(best, 3):.12g}"
    return f"{ending}: {names[returns.index(best)]} wins{stake}" if best else f"{ending}: a draw"


def check_delay(delay: float | None) -> float:
    return _USUAL_DELAY if delay is None else check_number("delay", delay, 0, _LONGEST_DELAY)


def pause(delay: float | None) -> None:
    """Let a move be seen. By default, only where somebody is looking."""
    if delay is not None or sys.stdout.isatty():
        sys.stdout.flush()
        time.sleep(check_delay(delay))
