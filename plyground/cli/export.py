"""`plyground export GAME AGENT FILE`: an agent's network as ONNX."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from plyground.agents.registry import make_agent
from plyground.envs.registry import make_game
from plyground.support.command import parse_options
from plyground.support.files import check_output, user_path, write_output


@dataclass(frozen=True)
class Options:
    """Write a network as ONNX: observations and masks in, and logits and values out."""

    game: Annotated[Positional[str], arg(metavar="GAME")]
    """A name or a spec."""
    agent: Annotated[Positional[str], arg(metavar="AGENT")]
    """alphazero, ppo, or sb3:path=RUN for a policy that reads raw observations."""
    file: Annotated[Positional[Path], arg(metavar="FILE")]
    """Where to write it, such as model.onnx."""
    overwrite: bool = False
    """Replace a file that is not an earlier export."""


def main(arguments: Sequence[str]) -> None:
    options = parse_options(Options, arguments, "plyground export")
    game, path = make_game(options.game), user_path(options.file)
    agent = make_agent(options.agent, game, seed=0)
    # This loads torch, which takes seconds that a mistake above need not wait for.
    from plyground.agents.export import export_onnx, is_export

    check_output(path, "an export", is_export, options.overwrite)
    write_output(path, export_onnx(agent, game))
    rows = ", ".join(map(str, ("batch", *game.observation_shape)))
    print(
        f"wrote {path}: observation ({rows}) and action_mask (batch, {game.action_count}) in, "
        "logits and value out"
    )
