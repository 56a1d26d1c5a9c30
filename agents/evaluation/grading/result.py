"""What `grade` returns."""

from dataclasses import dataclass
from typing import Any

from plyground.agents.evaluation.results import format_estimate, plain
from plyground.agents.evaluation.statistics import Interval
from plyground.agents.terminal import format_table


@dataclass(frozen=True)
class Grade:
    """An agent's distance from perfect play, which has a `value` of 0.

    Attributes:
        measure: `exploitability`, `regret`, `blunder_rate` or `gap`.
        interval: 95%; both ends are `value` where that is exact.
        samples: The games, tries of each position, or positions behind an estimate; 0 if exact.
        details: Further figures by name, which depend on the game.
    """

    game: str
    agent: str
    measure: str
    value: float
    interval: Interval
    samples: int
    seed: int
    details: dict[str, float]

    @property
    def exact(self) -> bool:
        return self.samples == 0

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON takes them: a number that is not finite becomes None."""
        return {**plain(self), "exact": self.exact}

    def __str__(self) -> str:
        style = {"blunder_rate": ".1%", "gap": ".2%"}.get(self.measure, ".4f")
        figure = f"{self.value:{style}} (exact)"
        if not self.exact:
            estimate = format_estimate(self.value, self.interval, style)
            figure = f"{estimate}, 95% interval from {self.samples:,} samples, seed {self.seed}"
        rows = [(name.replace("_", " "), f"{value:.6g}") for name, value in self.details.items()]
        headline = f"{self.agent} at {self.game}\n{self.measure.replace('_', ' ')}: {figure}"
        return f"{headline}\n\n{format_table(('detail', 'value'), rows)}"
