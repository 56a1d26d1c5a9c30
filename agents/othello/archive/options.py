"""The command-line options of a trainer that reads recorded games."""

import sys
from dataclasses import dataclass

import numpy as np

from plyground.agents.othello.archive.games import Games
from plyground.agents.othello.archive.reading import Players, read_games
from plyground.agents.othello.archive.screening import parse_years
from plyground.support.errors import PlygroundError


@dataclass(frozen=True)
class ArchiveOptions:
    """A trainer's options extend these beside `RunOptions`, and call `check_archive`."""

    games: str | None = None
    """Master games: a WTHOR, PGN, GGF, SGF, CSV or transcript file, a zip file, or a folder."""
    years: str | None = None
    """Read only these years, such as 1990-2018 or 2001,2005-."""
    players: Players = "all"
    """Read only the games between humans, or only those in which a program plays."""
    skip_bad: bool = False
    """Count the games that are cut off or illegal and go on, where one would stop the run."""
    test_years: str | None = None
    """Keep these years out of training, and measure on them at the end."""

    def check_archive(self) -> None:
        for flag, years in (("--years", self.years), ("--test-years", self.test_years)):
            if years is not None:
                parse_years(flag, years)
        filters = (self.years, self.players != "all", self.skip_bad, self.test_years)
        if self.games is None and any(filters):
            raise PlygroundError("--years, --players, --skip-bad and --test-years need --games")

    def read_archive(self) -> tuple[Games, Games]:
        """The games to learn from, and those of `test_years`. Reports what it read."""
        assert self.games is not None
        games = read_games(
            self.games, years=self.years, players=self.players, skip_bad=self.skip_bad
        )
        counts = {"unfinished": int((~games.finished).sum()), "bad and left out": games.skipped}
        notes = "".join(f"; {count:,} {what}" for what, count in counts.items() if count)
        print(f"Read {len(games):,} games from {self.games}{notes}.", file=sys.stderr)
        if self.test_years is None:
            return games, games[:0]
        return split_by_years(games, "--test-years", self.test_years)


def split_by_years(games: Games, flag: str, years: str) -> tuple[Games, Games]:
    """The games of other years, and those of `years`. Neither may be empty."""
    chosen = np.isin(games.years, list(parse_years(flag, years)))
    if not chosen.any():
        raise PlygroundError(f"none of the games is from {flag} {years}")
    if chosen.all():
        raise PlygroundError(f"{flag} {years} leaves no games to learn from")
    return games[~chosen], games[chosen]
