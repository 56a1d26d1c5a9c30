"""The options of `ppo`."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from plyground.agents.ppo.settings import Settings, usual_settings
from plyground.agents.profile import profile_of
from plyground.envs.engine.runner import Runner
from plyground.envs.registry import make_game
from plyground.support.errors import PlygroundError, check_integer, check_number
from plyground.support.threads import count_workers
from plyground.train.alphazero_parts.options import check_design
from plyground.train.options import TUNED, TrainerOptions, flag_of

_MOST_ROLLOUT_BYTES, _MOST_LEAGUE, _MOST_SHARDS = 2 << 30, 50, 64


@dataclass(frozen=True)
class PpoOptions(TrainerOptions):
    """Learn any game from its raw observations. A default of None is chosen for each game."""

    steps: int = TUNED
    """Steps of the envs in all, an exploiter's included."""
    opponents: tuple[str, ...] = TUNED
    """Agents to learn against. Alone, they are met equally often, with no self-play."""
    league: int = 0
    """This many times, a past self and an exploiter of it join the opponents."""
    self_play: float = TUNED
    """The share of envs where the learner holds every seat: 0.5 in a league."""
    exploiter_share: float = 0.2
    """The share of a league's training that goes to exploiters. With 0 there are none."""
    network: str = TUNED
    """table (for boards), mlp, resnet, centred:plane=N, or your own as module.Class:key=value."""
    width: int = TUNED
    """Units in a layer, or a resnet's channels. For table and centred, a multiple of 64."""
    depth: int = TUNED
    """Residual layers, or a resnet's blocks."""
    exclusive_planes: tuple[int, ...] = TUNED
    """For a table: the planes of which at most one is set in any cell, such as two colours."""
    symmetries: int = TUNED
    """For a table or an mlp: tie its weights by so many of the game's symmetries. 1 ties none."""
    envs: int = TUNED
    """Games that are played side by side."""
    rollout: int = TUNED
    """Steps of each env between updates."""
    batch_size: int = TUNED
    """About this many moves make a step of the optimiser."""
    epochs: int = TUNED
    """How many times each move is fitted."""
    gamma: float = TUNED
    """The discount from one value of a seat to its next."""
    gae_lambda: float = TUNED
    """From 0, which trusts the next value, to 1, which waits for the rewards."""
    clip: float = TUNED
    """An update stops pushing a move's chance once it has changed by this share."""
    entropy: float = TUNED
    """The bonus for a varied policy at the start, in standard deviations of the advantages."""
    final_entropy: float = TUNED
    """The bonus at the end. It falls by the same factor in each update."""
    value_weight: float = TUNED
    """The weight of the values' loss."""
    max_value: float = TUNED
    """Values are shares of the largest return so far, or of this if it is less and not 0."""
    learning_rate: float = TUNED
    """At the start. It falls in a straight line to zero."""
    weight_decay: float = TUNED
    """The share of each weight that a step takes away, times the learning rate."""
    opening_plies: int = TUNED
    """Training games open with from 0 to this many random plies."""
    temperature: float = TUNED
    """How the finished agent plays: 0 takes the likeliest action, and 1 draws as in training."""
    shards: int = TUNED
    """Parts of the work, for that many threads. More of them want a larger --batch-size."""
    device: str = "cpu"
    """Where torch runs the network, such as cuda. Self-play steps there too, if the game can."""
    workers: int | None = None
    """Threads, up to --shards; one for each core by default. The result does not depend on them."""

    free_on_resume: ClassVar[tuple[str, ...]] = ("device", "workers", "match_games")

    @property
    def settings(self) -> Settings:
        return Settings(**{name: getattr(self, name) for name in Settings._fields})

    def tuned(self) -> Self:
        game = make_game(self.game)
        own = profile_of(game).training.get("ppo", {})
        share, opponents = (0.5 if self.league else float(not self.opponents)), ()
        # A game's own partners give way to the user's, and to self-play alone.
        if self.opponents is TUNED and self.self_play != 1 and own.get("opponents"):
            share, opponents = own.get("self_play", 0), own["opponents"]
        share = share if self.self_play is TUNED else self.self_play
        chosen = {name: getattr(self, name) for name in ("network", "exclusive_planes", "device")}
        given = {name: each for name, each in chosen.items() if each is not TUNED}
        usual: dict[str, Any] = {"steps": 10_000_000 if game.compiled else 2_000_000}
        usual |= usual_settings(game, share > 0, **given)
        usual |= {"self_play": share, "opponents": opponents}
        if self.resume:
            # A stored run that lacks these learnt without them, whatever its game's profile says.
            usual |= {"symmetries": 1, "max_value": 0.0}
        if self.preset == "smoke":
            usual |= {"steps": 4096, "envs": 32, "rollout": 8, "batch_size": 128}
        elif self.preset == "long":
            usual["steps"] *= 10
        return self.filled(usual)

    def check(self) -> None:
        super().check()
        game = make_game(self.game)
        check_design(self.settings.design)
        for name in ("steps", "envs", "rollout", "epochs", "batch_size", "symmetries"):
            check_integer(flag_of(name), getattr(self, name), 1)
        for name in ("gamma", "gae_lambda", "self_play"):
            check_number(flag_of(name), getattr(self, name), 0, 1)
        for name in ("entropy", "final_entropy", "value_weight", "weight_decay", "temperature"):
            check_number(flag_of(name), getattr(self, name), 0)
        check_number("--max-value", self.max_value, 0)
        for name in ("clip", "learning_rate"):
            check_number(flag_of(name), getattr(self, name), 0, above=True)
        if self.entropy and not self.final_entropy:
            raise PlygroundError("--final-entropy must be above 0, as the bonus falls by a factor")
        check_integer("--shards", self.shards, 1, min(self.envs, _MOST_SHARDS))
        check_integer("--league", self.league, 0, _MOST_LEAGUE)
        check_number("--exploiter-share", self.exploiter_share, 0, 0.9)
        check_integer("--opening-plies", self.opening_plies, 0)
        count_workers(self.workers)
        has_rivals = bool(self.opponents or self.league)
        if has_rivals and game.players == 1:
            raise PlygroundError(f"{game.name} has one player, so it takes no opponents")
        if has_rivals == (self.self_play == 1):
            raise PlygroundError(
                "--self-play must be below 1 with --opponents or --league, and 1 without them"
            )
        movers = Runner(game, 1, opening_plies=self.opening_plies).movers
        view = math.prod(game.observation_shape) * np.dtype(game.observation_dtype).itemsize
        # Each step's observation, its final observation, and their copy for fitting.
        size = self.envs * self.rollout * movers * (3 * view + 2 * game.action_count + 100)
        if size > _MOST_ROLLOUT_BYTES:
            raise PlygroundError(
                f"a rollout would take {size / 2**30:,.1f} GB of memory, and the limit is "
                f"{_MOST_ROLLOUT_BYTES >> 30} GB: lower --envs or --rollout"
            )
