"""The games of the Isolation study: a screening of all heuristics, and then fresh openings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plyground.agents.isolation.profile import ISOLATION_HEURISTICS
from plyground.train.studies.estimates import Estimate
from plyground.train.studies.stages import Stages

BASELINE = "improved"
# AB_Improved's wins in Christine Payne's study, pooled over its runs.
PUBLISHED = {
    "Random": 0.925,
    "MM_Open": 0.732,
    "MM_Center": 0.739,
    "MM_Improved": 0.706,
    "AB_Open": 0.518,
    "AB_Center": 0.566,
}
# weight -> heuristic. Some weights give a heuristic that has a name of its own.
W_SWEEP = {0: BASELINE} | {
    w: f"diff_dist_sum,w={w}" for w in (-3, -2.5, -2, -1, -0.6, -0.5, -0.3, 0.3, 0.5, 0.8)
}
K_SWEEP = {0: "open", 1: BASELINE} | {k: f"weighted,k={k}" for k in (0.5, 1.5, 2, 3)}
_UNWEIGHTED = (name for name in ISOLATION_HEURISTICS if name not in ("weighted", "diff_dist_sum"))
HEURISTICS = tuple(dict.fromkeys([*_UNWEIGHTED, *W_SWEEP.values(), *K_SWEEP.values()]))


@dataclass(frozen=True)
class Entry:
    """One heuristic in one stage.

    Attributes:
        games: Against each opponent.
        against: Its win rate against each of `StudyResult.opponents`.
        lead: Over the baseline, opening by opening. A stage's leads hold together at 95%.
    """

    heuristic: str
    games: int
    win_rate: Estimate
    against: tuple[Estimate, ...]
    lead: Estimate


@dataclass(frozen=True)
class StudyResult:
    """Each stage lists its entries best first.

    Attributes:
        final: The screening's leaders, with more games on fresh openings.
        recheck: Any others that differed from the baseline, on fresh openings.
    """

    opponents: tuple[str, ...]
    screening: tuple[Entry, ...]
    final: tuple[Entry, ...]
    recheck: tuple[Entry, ...]


class Study:
    def __init__(self, stages: Stages, nodes: int, minimax_depth: int) -> None:
        self._stages = stages
        self._alphabeta = f"alphabeta:nodes={nodes},table=false,ordering=false,eval="
        minimax = f"minimax:nodes={nodes},depth={minimax_depth},eval="
        self._opponents = {"Random": "random"} | {
            f"{family}_{name}": search + name.lower()
            for family, search in (("MM", minimax), ("AB", self._alphabeta))
            for name in ("Open", "Center", "Improved")
        }

    def play(self, games: int, finalists: int, final_games: int) -> StudyResult:
        challengers = [name for name in HEURISTICS if name != BASELINE]
        screening = self._compare("screening", challengers, games, Stages.EXPLORING)
        ranked = [each for each in screening if each.heuristic != BASELINE]
        leaders = [each.heuristic for each in ranked[:finalists]]
        different = [each.heuristic for each in ranked[finalists:] if each.lead.side_of(0)]
        return StudyResult(
            tuple(self._opponents),
            screening,
            self._compare("final", leaders, final_games, Stages.FRESH),
            self._compare("recheck", different, min(games, final_games), Stages.FRESH),
        )

    def _compare(
        self, stage: str, challengers: Sequence[str], games: int, openings: int
    ) -> tuple[Entry, ...]:
        if not challengers:
            return ()
        candidates = {name: self._alphabeta + name for name in (BASELINE, *challengers)}
        # A seed for each opponent: the three MM never finish a search that reaches their
        # heuristics, so on one seed they would play the very same games.
        gauntlets = [
            self._stages.gauntlet(f"{stage}-{name}", candidates, {name: spec}, games, openings)
            for name, spec in self._opponents.items()
        ]
        by_opening = np.mean([each.scores for each in gauntlets], axis=0)
        entries = [
            Entry(
                name,
                games,
                Estimate.of_mean(by_opening[row]),
                tuple(Estimate.of_match(each.matches[row]) for each in gauntlets),
                Estimate.of_mean(by_opening[row] - by_opening[0]).among(len(challengers)),
            )
            for row, name in enumerate(candidates)
        ]
        return tuple(sorted(entries, key=lambda each: -each.win_rate.value))
