"""Which game is meant: its name, the version of its rules, and its options."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from plyground.support.errors import PlygroundError, check_text

_SPEC = re.compile(r"\s*([^:]*?)(?:-v(\d{1,9}))?\s*(?::(.*))?", re.DOTALL | re.IGNORECASE)

# The version that each registered name means when a spec gives none.
DEFAULT_VERSIONS: dict[str, int] = {}


class GameId(NamedTuple):
    """Records, weights and ladders store this, and suit only a game with an equal one.

    Attributes:
        options: Those that differ from their defaults, as a spec spells them after the colon.
    """

    name: str
    version: int = 0
    options: str = ""

    @classmethod
    def parse(cls, spec: str, default_versions: Mapping[str, int] | None = None) -> Self:
        """Read `name`, `name-v1` or `name-v1:key=value`. By default the version is 0."""
        found = _SPEC.fullmatch(spec)
        assert found is not None
        name, version, options = found[1].lower(), found[2], found[3] or ""
        return cls(name, int(version or (default_versions or {}).get(name, 0)), options.strip())

    @classmethod
    def from_header(cls, header: Mapping[str, Any]) -> Self:
        named = cls.parse(check_text("the header's game", header.get("game")))
        if type(version := header.get("game_version", named.version)) is not int:
            raise PlygroundError(f"game_version must be a whole number, not {version!r}")
        return named._replace(version=version)

    def header(self) -> dict[str, Any]:
        """The fields by which a stored file names its game."""
        return {"game": self.spec(self.version), "game_version": self.version}

    def spec(self, implied_version: int | None = 0) -> str:
        version = "" if self.version == implied_version else f"-v{self.version}"
        return f"{self.name}{version}{':' if self.options else ''}{self.options}"

    def __str__(self) -> str:
        return self.spec()
