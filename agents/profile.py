"""A game's profile: all that agents, trainers and commands know about that one game."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from plyground.envs.game import Game
from plyground.envs.registry import GAMES, make_game
from plyground.support.errors import PlygroundError, unknown
from plyground.support.spec import load_object

# A function or a class, or "module:name", which is imported only when it is needed.
Factory = str | Callable[..., Any]


@dataclass(frozen=True)
class Page:
    """How the browser page shows a game. docs/browser.md describes each field."""

    title: str = ""
    rules: str = ""
    controls: Literal["spots", "digits", "map", "holding", "steering"] = "spots"
    score: Literal["", "score", "length"] = ""
    analyser: Factory | None = None
    search: str = "alphabeta:depth=8,nodes=200000"
    unit: str = ""
    menu: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    opponent: str = "level:n=3"
    runs: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Profile:
    """Every field has a default that works, so a profile lists only what its game adds.

    Attributes:
        agents: By name, `factory(game, **options)`. One may replace a generic agent.
        evaluators: Likewise, for a search's `eval=`. It may give a function of (state, seat).
        default_evaluator: What a search uses without `eval=`.
        learned_evaluator: The one that `weights=` is for. `best` prefers it.
        priors: By name, `factory(path)` for a model of moves, which may be a function of the
            state. No path means the shipped one.
        solver: `factory(game, budget, empties)`, for `perfect` and `exact=`, in place of the
            general solver.
        solver_reach: The empty squares that the solver usually manages in a second, and how many
            times longer one more takes. With it, `best` turns exact as soon as it has time to.
        puzzle_plies: The lengths of random games after which the solver is quick. With them, a
            board game is graded by its blunders in such positions.
        graded_positions: A file of positions from good play, with what each move loses there. With
            it, the game is also graded by `move_loss`.
        balanced_openings: A file of about even openings, for `openings="balanced"`.
        book: The file of the opening book for `book=true`, which `best` uses.
        grader: `function(probe, samples)`, for another kind of grade.
        can_grade: `function(game)`, false where the game's options are beyond the grade's limits.
        master_games: `function(path, **filters)`, which reads the game's own kinds of archive for
            `load_moves`, and for the masters' moves in a review.
        written_games: `function(game, file, content)`, which lists the games in those kinds of
            file for `review`. `list_games` in agents/review/written.py describes it.
        features: `factory(game)`, for the inputs of `train sb3`'s network.
        network_game: `function(game)`: the spec of a simpler game that has the same features.
        baselines: Specs of agents that a learner is measured against, beside the generic ones.
        training: By trainer, the defaults of its options. `sb3 mlp` and `sb3 cnn` add to `sb3`.
    """

    agents: Mapping[str, Factory] = field(default_factory=dict)
    evaluators: Mapping[str, Factory] = field(default_factory=dict)
    default_evaluator: str = "none"
    learned_evaluator: str | None = None
    priors: Mapping[str, Factory] = field(default_factory=dict)
    solver: Factory | None = None
    solver_reach: tuple[float, float] | None = None
    puzzle_plies: range | None = None
    graded_positions: Path | None = None
    grader: Factory | None = None
    can_grade: Factory | None = None
    master_games: Factory | None = None
    features: Factory | None = None
    network_game: Factory | None = None
    baselines: tuple[str, ...] = ()
    training: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    page: Page = Page()
    written_games: Factory | None = None
    balanced_openings: Path | None = None
    book: Path | None = None


def profile_of(game: Game) -> Profile:
    """A user's game names its own. A shipped game's is `profile` in `agents/NAME/profile.py`.

    Either may be a function of the game, where what it offers depends on the game's options.
    """
    source = type(game).profile
    if source is None and game.name in GAMES:
        source = f"plyground.agents.{game.name}.profile:profile"
    found = Profile() if source is None else load_object(source)
    profile = found(game) if callable(found) else found
    if not isinstance(profile, Profile):
        raise PlygroundError(f"the profile of {game.name} must be a Profile, not {profile!r}")
    return profile


def shipped_games_with(has: Callable[[Game], object]) -> str:
    """For an error that lists the valid choices."""
    return ", ".join(name for name in GAMES if has(make_game(name)))


def find_factory(
    kind: str, name: str, game: Game, factories_for: Callable[[Game], Mapping[str, Factory]]
) -> Callable[..., Any]:
    """The agent or evaluator of this name, or an error that lists those that suit the game."""
    factories = factories_for(game)
    if name in factories:
        factory: Callable[..., Any] = load_object(factories[name])
        return factory
    if not shipped_games_with(lambda other: name in factories_for(other)):
        raise unknown(kind, name, factories)
    # The options are named only where they are the cause.
    is_options = game.name in GAMES and name in factories_for(make_game(game.name))
    played, choices = game.spec if is_options else game.name, ", ".join(factories)
    raise PlygroundError(f"{kind} {name!r} does not suit {played}; valid choices: {choices}")
