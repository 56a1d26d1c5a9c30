"""AlphaZero with a changed loss. python examples/alphazero_entropy.py --entropy 0.05"""

from dataclasses import dataclass

from plyground.train.alphazero import AlphaZero


class WithEntropy(AlphaZero):
    @dataclass(frozen=True)
    class Options(AlphaZero.Options):
        entropy: float = 0.02
        """The weight of a bonus for keeping several moves likely."""

    def losses(self, log_policies, values, batch):
        entropy = -(log_policies.exp() * log_policies).sum(1).mean()
        bonus = {"entropy": -self.options.entropy * entropy}
        return super().losses(log_policies, values, batch) | bonus


if __name__ == "__main__":
    WithEntropy.main()
