"""Archives in GGF or SGF."""

import functools
from collections.abc import Iterator

from plyground.agents.othello.archive.movetext import OWN_START, Entry, Line
from plyground.envs.othello.ggf import Record, read_records
from plyground.envs.othello.notation import read_diagram
from plyground.support.errors import PlygroundError

_USUAL_START = f"{'-' * 27}OX{'-' * 6}XO{'-' * 27} X"


def ggf_entries(text: str) -> Iterator[Entry]:
    for number, record in enumerate(read_records(text), 1):
        date, black, white = (record.tags.get(key, "") for key in ("DT", "PB", "PW"))
        event = record.tags.get("EV") or record.tags.get("PC", "")
        yield Entry(f"game {number}", functools.partial(_replay, record), date, black, white, event)


def _replay(record: Record) -> Line:
    try:
        record.check(8)
        if (diagram := record.diagram(8)) and _position(diagram) != _position(_USUAL_START):
            return Line(fault=OWN_START)
    except PlygroundError as error:
        return Line(fault=f"move {1 if record.is_whole else len(record.moves) + 1}: {error}")
    return Line().extended([move for _, move in record.moves])


@functools.lru_cache(16)
def _position(diagram: str) -> tuple[bytes, int] | None:
    found = read_diagram(diagram, 8)
    return found and (found[0].tobytes(), found[1])
