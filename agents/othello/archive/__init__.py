"""Othello's recorded games: the WTHOR database, PGN, GGF, SGF, tables and transcripts."""

from plyground.agents.othello.archive.games import Games, Turns
from plyground.agents.othello.archive.options import ArchiveOptions
from plyground.agents.othello.archive.reading import read_games

__all__ = ["ArchiveOptions", "Games", "Turns", "read_games"]
