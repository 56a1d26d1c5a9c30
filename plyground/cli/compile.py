"""`plyground compile`: fill the kernel cache, in a process for each core."""

import contextlib
import json
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from tyro.conf import Positional, arg

from plyground.agents.agent import Agent
from plyground.agents.calling import ask_in_state
from plyground.agents.evaluation.match import match
from plyground.agents.human import Human
from plyground.agents.registry import agents_for, make_agent
from plyground.environments import make, make_batch, make_gymnasium, make_gymnasium_vector
from plyground.envs.compiled.cache import cache_folder
from plyground.envs.game import Game
from plyground.envs.registry import GAMES, make_game
from plyground.support.command import friendly_exits, parse_options
from plyground.support.console import Progress
from plyground.support.errors import PlygroundError
from plyground.support.processes import ProcessGroup, describe_exit, free_memory
from plyground.support.threads import count_workers

_JOBS_FILE = "jobs.json"
_BYTES_A_WORKER = 700 << 20
_SECONDS_BETWEEN_LOOKS = 0.1


@dataclass(frozen=True)
class Options:
    """Compile games' envs, matches and agents ahead of their first use, and print the folder."""

    games: Annotated[Positional[tuple[str, ...]], arg(metavar="GAME ...")] = ()
    """Names or specs; by default every shipped game."""
    agents: tuple[str, ...] | None = None
    """These specs, in place of every agent that plays the game with its default options."""
    workers: int | None = None
    """Processes; by default one a core, as far as memory allows."""


def main(arguments: Sequence[str]) -> None:
    options = parse_options(Options, arguments, "plyground compile")
    workers = count_workers(options.workers)
    if options.workers is None:
        workers = min(workers, max(free_memory() // _BYTES_A_WORKER, 1))
    folder = _writable_cache()
    # A game, an agent or None for the envs, and whether the user named that agent.
    jobs: list[tuple[str, str | None, bool]] = []
    for spec in options.games or GAMES:
        game = make_game(spec)
        agents = agents_for(game) if options.agents is None else options.agents
        jobs += [(spec, agent, options.agents is not None) for agent in (*agents, None)]
    with tempfile.TemporaryDirectory() as board, contextlib.closing(ProcessGroup()) as group:
        Path(board, _JOBS_FILE).write_text(json.dumps(jobs))
        processes = [group.start_module(__name__, board) for _ in jobs[:workers]]
        with Progress("compiling", len(jobs)) as progress:
            while None in (ends := [each.poll() for each in processes]) and not any(ends):
                progress.update(len(list(Path(board).glob("*/done"))))
                time.sleep(_SECONDS_BETWEEN_LOOKS)
        group.kill()
        for process in processes:
            process.wait()
        for refusal in Path(board).glob("*/refusal"):
            raise PlygroundError(json.loads(refusal.read_text()))
        for status in filter(None, ends):
            raise PlygroundError(f"a process that was compiling ended with {describe_exit(status)}")
    print(folder)


def _writable_cache() -> Path:
    advice = "set NUMBA_CACHE_DIR to a folder that you can write to"
    if (folder := cache_folder()) is None:
        raise PlygroundError(f"there is no home folder for the kernel cache: {advice}")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise PlygroundError(f"cannot write to {folder} ({error.strerror}): {advice}") from None
    return folder


def _take_jobs(board: Path) -> None:
    """A job belongs to the process that makes its folder."""
    for number, (game, agent, is_named) in enumerate(json.loads((board / _JOBS_FILE).read_text())):
        try:
            (job := board / str(number)).mkdir()
        except FileExistsError:
            continue
        try:
            if agent is None:
                _use_envs(make_game(game))
            else:
                _use_agent(make_game(game), agent, is_named)
        except PlygroundError as error:
            (job / "refusal").write_text(json.dumps(str(error)))
            sys.exit(1)
        (job / "done").touch()


def _use_envs(game: Game) -> None:
    state = game.initial_state(0)
    movers = range(game.players) if game.simultaneous else [state.player]
    moves = [state.legal_actions(seat)[0] for seat in movers]
    state.play(moves if game.simultaneous else moves[0], seed=0)
    state.observation(), state.action_mask()

    (env := make(game)).reset(0)
    env.step(env.last()[0]["action_mask"].argmax())
    for learner in (make_gymnasium(game), make_gymnasium_vector(game, 2)):
        learner.step(learner.reset(seed=0)[1]["action_mask"].argmax(-1))
    batch = make_batch(game, 2)
    batch.step(np.argmax(batch.reset(0).action_mask, -1))
    match(game, "random", "random", games=2 * game.players, seed=0, workers=1)


def _use_agent(game: Game, spec: str, is_named: bool) -> None:
    try:
        agent = make_agent(spec, game, 0)
    except PlygroundError:
        # Some need an option, or weights that do not ship for this game.
        if is_named:
            raise
        return
    with contextlib.closing(agent):
        # A move is the last resort, since a solver's first one could take years.
        if type(agent).prepare is not Agent.prepare:
            agent.prepare()
        elif not isinstance(agent, Human):
            state = game.initial_state(0)
            agent.reset(0)
            ask_in_state(agent, state, state.player, 0)


if __name__ == "__main__":
    with friendly_exits():
        _take_jobs(Path(sys.argv[1]))
