"""`plyground replay RECORD`: a recorded game, in the terminal or as a GIF."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, cast

from tyro.conf import Positional, UseAppendAction, arg

from plyground.agents.evaluation.records import RecordedGame, load_game
from plyground.cli import commentary
from plyground.envs.drawing.raster import GIF_COMMENT, animate
from plyground.envs.registry import import_game, is_known
from plyground.support.command import parse_options
from plyground.support.console import Progress
from plyground.support.errors import PlygroundError
from plyground.support.files import check_output, user_path, write_output
from plyground.support.spec import convert_text, parse_spec


@dataclass(frozen=True)
class Options:
    """Show a recorded game move by move."""

    record: Annotated[Positional[Path], arg(metavar="RECORD")]
    """A file from --record, or from `save` in `plyground play`."""
    game: Annotated[UseAppendAction[tuple[str, ...]], arg(metavar="N|SPEC")] = ()
    """Which of the record's games, counted from 1; the first unless given. For a record of a game
    of your own, give it once more, as python:class=MODULE.CLASS."""
    gif: Path | None = None
    """A .gif file to write, instead of showing the game."""
    delay: float | None = None
    """Seconds between moves; on a terminal and in a GIF, 0.5 unless given."""
    overwrite: bool = False
    """Let --gif replace a file that Plyground did not make."""


def main(arguments: Sequence[str]) -> None:
    options = parse_options(Options, arguments, "plyground replay")
    seconds = commentary.check_delay(options.delay)
    if options.gif is not None and options.gif.suffix.lower() != ".gif":
        raise PlygroundError(f"the name of a GIF ends in .gif, which {options.gif} does not")
    recorded = load_game(user_path(options.record), _choose(options.game))
    if options.gif is None:
        _tell(recorded, options.delay)
    else:
        path = user_path(options.gif)
        check_output(path, "a GIF that Plyground made", _is_our_gif, options.overwrite)
        _write_gif(recorded, path, seconds)


def _is_our_gif(start: bytes) -> bool:
    return start.startswith(b"GIF8") and GIF_COMMENT in start


def _choose(given: Sequence[str]) -> int:
    """The number among them. Naming a user's class is what lets the record's name for it load."""
    number = 1
    for text in given:
        name, options = parse_spec(text)
        if options.get("class") and name == "python":
            import_game(options["class"])
        elif not is_known(name):
            number = cast(int, convert_text("--game", text, int))
    return number


def _tell(recorded: RecordedGame, delay: float | None) -> None:
    played = recorded.playthrough
    names = commentary.seat_names(played.game, recorded.players)
    start, *views = (played.game.format_view(state, state.player) for state in played.states)
    print(f"{played.game.spec}: {' against '.join(names)}\n{start}")
    for step, view in enumerate(views):
        commentary.pause(delay)
        print(f"\n{commentary.describe_step(played, step, names)}\n{view}")
    if forfeit := recorded.forfeit:
        print(f"{names[forfeit.seat]} forfeits: {forfeit.reason}")
    if forfeit or played.state.is_over:
        print(commentary.describe_result(played.state, names, recorded.returns))
    else:
        print("The game is not finished.")


def _write_gif(recorded: RecordedGame, path: Path, seconds: float) -> None:
    states = recorded.playthrough.states
    with Progress("drawing", len(states)) as progress:
        content = animate(states, seconds, progress.update)
    write_output(path, content)
    print(f"Wrote {path}")
