"""How far a knight can go on its own."""

from plyground.envs.compiled.bits import lowest_bit, lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.isolation.rules import IsolationRules


@kernel
def longest_path(rules: IsolationRules, square: int, blocked: int, enough: int) -> int:
    """The most moves in a row from `square`, counting no further than `enough`."""
    moves = rules.moves(square, blocked)
    longest = 0
    while moves and longest < enough:
        onward = longest_path(rules, lowest_index(moves), blocked | lowest_bit(moves), enough - 1)
        longest = max(longest, 1 + onward)
        moves = without_lowest(moves)
    return longest
