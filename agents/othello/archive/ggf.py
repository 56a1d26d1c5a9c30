"""Archives in GGF or SGF."""

import functools
from collections.abc import Iterator

from plyground.agents.othello.archive.movetext import Entry, Line, line_from
from plyground.envs.othello.ggf import Record, read_records
from plyground.support.errors import PlygroundError


def ggf_entries(text: str) -> Iterator[Entry]:
    for number, record in enumerate(read_records(text), 1):
        date, black, white = (record.tags.get(key, "") for key in ("DT", "PB", "PW"))
        event = record.tags.get("EV") or record.tags.get("PC", "")
        yield Entry(f"game {number}", functools.partial(_replay, record), date, black, white, event)


def _replay(record: Record) -> Line:
    try:
        record.check(8)
    except PlygroundError as error:
        return Line(fault=f"move {1 if record.is_whole else len(record.moves) + 1}: {error}")
    return line_from(record.diagram(8)).extended([move for _, move in record.moves])
