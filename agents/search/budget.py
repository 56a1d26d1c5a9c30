"""How much a search may do for one move."""

from plyground.agents.spaces.space import MAX_DEPTH as MAX_DEPTH
from plyground.envs.compiled.host import check_signals, nanoseconds
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.support.errors import check_integer, check_number

UNLIMITED = 1 << 61
_MAX_SECONDS = 10**7
_NANOSECONDS_A_NODE = 100

# The clock is read about this often, whatever a node costs.
_NANOSECONDS_BETWEEN_LOOKS = 100_000
_NANOSECONDS_BETWEEN_SIGNALS = 100_000_000
_MOST_NODES_BETWEEN_LOOKS = 4096


class Budget(Compiled):
    """Limits of depth, nodes and time, and the count of nodes spent on the current move.

    Another thread may read `nodes` to show progress, or set `halted` to end the search.
    """

    max_depth: int = MAX_DEPTH
    max_nodes: int = UNLIMITED
    max_nanoseconds: int = UNLIMITED

    nodes: int = 0
    exhausted: bool = False
    halted: bool = False
    started: int = 0
    node_limit: int = 0
    deadline: int = 0
    next_look: int = 0
    last_look: int = 0
    stride: int = 1
    next_signal_check: int = 0

    @kernel
    def begin(self) -> None:
        """Start a move. The clock starts here, inside the kernel, so compiling is not on it."""
        self.nodes = 0
        self.started = self.last_look = nanoseconds()
        # Kept across moves, so that a long batch of short searches also answers Ctrl-C.
        self._answer_signals(self.started)
        self.allow(1.0)

    @kernel
    def allow(self, share: float) -> None:
        """Let the move go on until this share of its whole budget is spent."""
        self.exhausted = False
        self.node_limit = int(share * self.max_nodes)
        self.deadline = self.started + int(share * self.max_nanoseconds)
        # The nodes that follow may cost far more than the last ones did.
        self.next_look, self.stride = self.nodes, 1

    @kernel
    def share_spent(self) -> float:
        elapsed = nanoseconds() - self.started
        return max(self.nodes / self.max_nodes, elapsed / self.max_nanoseconds)

    @kernel(inline=True)
    def give_up(self) -> None:
        """Refuse every node until the next `allow`."""
        self.exhausted, self.node_limit, self.next_look = True, 0, 0

    @kernel(inline=True)
    def can_run_out(self) -> bool:
        return self.max_nodes != UNLIMITED or self.max_nanoseconds != UNLIMITED

    @kernel(inline=True)
    def spend(self) -> bool:
        """Count a node if there is budget for it. On False, the search must unwind."""
        if self.nodes >= self.next_look and not self._look():
            return False
        self.nodes += 1
        return True

    @kernel
    def _look(self) -> bool:
        now = nanoseconds()
        self._answer_signals(now)
        if self.nodes >= self.node_limit or now >= self.deadline or self.halted:
            self.exhausted = True
            return False
        if now - self.last_look < _NANOSECONDS_BETWEEN_LOOKS:
            self.stride = min(2 * self.stride, _MOST_NODES_BETWEEN_LOOKS)
        else:
            self.stride = max(self.stride // 2, 1)
        self.last_look = now
        self.next_look = min(self.nodes + self.stride, self.node_limit)
        return True

    @kernel(inline=True)
    def _answer_signals(self, now: int) -> None:
        if now >= self.next_signal_check:
            self.next_signal_check = now + _NANOSECONDS_BETWEEN_SIGNALS
            check_signals()


def usual_nodes(budget: Budget) -> int:
    """About how many nodes its limits of nodes and time allow."""
    return min(budget.max_nodes, budget.max_nanoseconds // _NANOSECONDS_A_NODE)


def make_budget(depth: int | None, nodes: int | None, time: float | None) -> Budget:
    """The budget that a spec asks for. Whichever limit comes first ends the search."""
    budget = Budget()
    if depth is not None:
        budget.max_depth = check_integer("depth", depth, 1, MAX_DEPTH)
    if nodes is not None:
        budget.max_nodes = check_integer("nodes", nodes, 1, 10**18)
    if time is not None:
        budget.max_nanoseconds = int(1e9 * check_number("time", time, 0, _MAX_SECONDS, above=True))
    return budget
