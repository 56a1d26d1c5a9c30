"""Many search trees at once, whose leaves a network evaluates together.

A round is one call of the network, and then `advance`. A node is numbered like the simulator's
slot that holds its state, and each tree owns `capacity` numbers in a row, its root's first.
A value is the rewards still to come, divided by the settings' `reward_scale`.
"""

import math
from typing import Any

import numpy as np

from plyground.agents.alphazero.matrices import small_exp
from plyground.agents.alphazero.noise import add_dirichlet_noise
from plyground.agents.spaces.simulator import OVER, Simulator
from plyground.envs.arrays import Array, Bytes, Words
from plyground.envs.compiled import lanes
from plyground.envs.compiled.bits import prefetch
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.compiled.streams import random_gumbel

# One cache line.
NODE = np.dtype(
    [
        ("value", "f4"),  # for the parent's mover, with the reward; at a root, for its own mover
        ("prior", "f4"),  # of the move into it; under a Gumbel root, the log of that plus noise
        ("visits", "i4"),
        ("pending", "i4"),  # simulations through it that still wait for the network
        ("sibling", "u4"),  # 0 ends the list, since no root is a child
        ("child", "u4"),
        ("parent", "u4"),
        ("untried", "i4"),  # how many moves have no child yet
        ("untried_prior", "f4"),  # the sum of their priors
        ("next_prior", "f4"),  # the highest of them; until `_softmax`, the highest logit
        ("guess", "f4"),  # the network's value, for this node's mover
        ("reward", "f4"),  # what the move into it paid the parent's mover
        ("action", "i4"),
        ("quota", "i4"),  # under a Gumbel root: the visits that it is due by the end of this phase
        ("key", "i4"),  # in a game of chance: tells a move's outcomes apart
        ("mover", "i1"),
        ("sign", "i1"),  # 1 if its mover is also its parent's, else -1
        ("solved", "?"),
        ("lost", "?"),  # whether the move into it is proven to lose all that can be lost
    ]
)
TREE = np.dtype(
    [
        ("size", "i8"),
        ("exploration", "f8"),  # PUCT's constant, times the largest reward met if that is above 1
        ("to_open", "i8"),
        ("width", "i8"),
        ("phases", "i8"),
    ]
)

# What a selection returns in place of a child.
_OPEN, _BLOCKED = 0, -1
# What a check of many rows returns in place of the first bad one.
ALL_SOUND = -1
# Half precision can round a value of 1 up a little.
LARGEST_VALUE = 1.01

_LOWEST_LOGIT = np.float32(-1e30)
# A row of priors is padded to a multiple of this.
LANES = 8
_MOST_PREFETCHED = 33
# Gumbel MuZero's c_visit: by this many visits, values count twice as much against priors.
_DOUBLING_VISITS = 50.0
# Values that lie close together, as a new network's do, count more, down to this spread.
_SMALLEST_SPREAD = 0.2
_BEFORE_ALL_OTHERS = 1e20
# An untried move is taken to be this much worse than its position.
_FIRST_PLAY_REDUCTION = 0.1
# A move that is better by 1 counts about e ** _GREED times more in its position's value.
_GREED, _SQUARINGS = 4.0, 4


class Settings(Compiled):
    """`NetworkAgent` explains most of these.

    Attributes:
        score_scale: The margin beyond which a win is worth little more.
        win: No move is better than one that is proven to be worth this, so it settles a node.
            It is infinite unless the game's traits give such a bound.
        looks_ahead: A new leaf tries each move for a win at once, which spares the network.
    """

    simulations: int
    gumbel: bool
    candidates: int
    value_weight: float
    exploration: float
    score_weight: float
    score_scale: float
    reward_scale: float
    win: float
    looks_ahead: bool
    leaves: int = 1
    temperature: float = 0.0
    explore: bool = False


class Forest(Compiled):
    simulator: Simulator  # its last slot is spare
    settings: Settings
    capacity: int

    nodes: Array
    moves: Array  # (nodes, actions): the untried moves, with the one to try next at their end
    priors: Array  # the same, with each row padded to a multiple of `LANES`

    trees: Array
    streams: Words  # (trees, 1)
    allowed: Bytes  # (trees, actions): the moves that each root may choose from
    log_priors: Array  # (trees, actions): the root's, without noise
    noise: Array  # (trees, actions): the root's Gumbel noise, times the temperature

    # One row for each leaf that waits for the network.
    waiting: int = 0
    leaves: Words
    observations: Array
    masks: Bytes

    @kernel
    def plant(self, trees: int) -> int:
        """Queue the roots, whose states are loaded. Returns the first with no move to make."""
        self.waiting = 0
        for tree in range(trees):
            slot = tree * self.capacity
            root, moves = self._node(slot), self.moves[slot]
            self._reset(slot, slot)
            root.pending, root.mover = 1, self.simulator.mover(slot)
            for index in range(0 if root.mover == OVER else self.simulator.legal(slot, moves)):
                moves[root.untried] = moves[index]
                root.untried += self.allowed[tree, moves[index]] != 0
            if root.untried == 0:
                return tree
            self.trees[tree].size, self.trees[tree].exploration = 1, self.settings.exploration
            self._queue(slot)
        return ALL_SOUND

    @kernel
    def advance(self, leaves: Words, logits: Array, values: Array) -> int:
        """Take in the network's answers for `leaves`, and simulate until each tree has new ones.

        Returns the first row that is unsound. It finishes one tree before the next, and meanwhile
        fetches that one, because the network has pushed the trees out of the cache.
        """
        self.waiting, tree, end = 0, -1, 0
        for row, slot in enumerate(leaves):
            if slot >= end:
                while slot >= end:
                    tree, end = tree + 1, end + self.capacity
                self._prefetch(min(tree + 1, len(self.trees) - 1))
            if not (abs(values[row]) <= LARGEST_VALUE and self._take_logits(slot, logits[row])):
                return row
            self._expand(tree, slot, values[row])
            if row + 1 == len(leaves) or leaves[row + 1] >= end:
                self._gather(tree)
        return ALL_SOUND

    @kernel(inline=True)
    def _node(self, slot: int) -> Any:
        """An index without a sign spares numba's check for a negative one."""
        return self.nodes[np.uint64(slot)]

    @kernel(inline=True)
    def _prefetch(self, tree: int) -> None:
        root, size = tree * self.capacity, self.trees[tree].size
        for slot in range(root, root + min(size + 1, _MOST_PREFETCHED)):
            prefetch(self.nodes, slot)
        # The leaf that waits, and the next one.
        for slot in (root + size - 1, root + size):
            prefetch(self.moves, slot * self.moves.shape[1])
            prefetch(self.priors, slot * self.priors.shape[1])
            self.simulator.prefetch(slot)

    @kernel(inline=True)
    def _expand(self, tree: int, slot: int, value: float) -> None:
        node = self._node(slot)
        node.guess = min(max(value, -1.0), 1.0)
        node.value = node.reward + node.sign * node.guess
        self._back_up(slot)
        # Not sooner: a vector is slow to load while its numbers are still being stored.
        self._softmax(slot)
        if node.parent == slot:
            self._prepare_root(tree)

    @kernel(inline=True)
    def _gather(self, tree: int) -> None:
        settings, root = self.settings, self._node(tree * self.capacity)
        while root.pending < settings.leaves and root.visits + root.pending <= settings.simulations:
            leaf = _BLOCKED if root.solved else self._descend(tree)
            if leaf == _BLOCKED:
                return
            if self._node(leaf).solved:
                self._back_up(leaf)
            else:
                self._queue(leaf)

    @kernel(inline=True)
    def _reset(self, slot: int, parent: int) -> None:
        node = self._node(slot)
        node.visits = node.pending = node.untried = node.quota = node.child = node.sibling = 0
        node.value = node.reward = 0.0
        node.solved = node.lost = False
        node.parent, node.sign, node.untried_prior = parent, 1, 1.0

    @kernel(inline=True)
    def _queue(self, slot: int) -> None:
        row, self.waiting = self.waiting, self.waiting + 1
        self.leaves[row] = slot
        self.simulator.observe(slot, self.observations[row])
        mask, moves = self.masks[row], self.moves[slot]
        for action in range(len(mask)):
            mask[action] = 0
        for index in range(self._node(slot).untried):
            mask[np.uint32(moves[index])] = 1

    @kernel(inline=True)
    def _take_logits(self, slot: int, logits: Array) -> bool:
        """Keep the legal moves' logits in place of their priors. False if one is NaN or +inf."""
        moves, priors, count = self.moves[slot], self.priors[slot], self._node(slot).untried
        # Only faulty rules leave an unfinished game without a move.
        if count == 0:
            return True
        last_lanes = (count - 1) & -LANES
        lanes.store(priors, last_lanes, lanes.repeat(-np.inf, lanes.load(priors, 0, LANES)))
        is_sound, best, highest = True, 0, _LOWEST_LOGIT
        for index in range(count):
            logit = logits[np.uint32(moves[index])]
            is_sound &= logit < np.inf
            priors[index] = max(logit, _LOWEST_LOGIT)
            best, highest = (index if logit > highest else best), max(highest, logit)
        self._make_next(slot, best)
        return is_sound

    @kernel(inline=True)
    def _softmax(self, slot: int) -> None:
        """No prior is 0, so its log is finite, and a long search tries every move in the end."""
        node, priors = self._node(slot), self.priors[slot]
        highest = lanes.repeat(node.next_prior, lanes.load(priors, 0, LANES))
        totals = lanes.repeat(0, highest)
        for first in range(0, node.untried, LANES):
            powers = small_exp(lanes.load(priors, first, LANES) - highest)
            lanes.store(priors, first, powers)
            totals += powers
        node.next_prior = np.float32(1) / lanes.float_sum(totals)
        share = lanes.repeat(node.next_prior, totals)
        for first in range(0, node.untried, LANES):
            lanes.store(priors, first, lanes.load(priors, first, LANES) * share)

    @kernel(inline=True)
    def _find_next(self, slot: int) -> None:
        """Untried moves differ only in their priors, so a selection looks at just the highest."""
        priors, count = self.priors[slot], self._node(slot).untried
        if count:
            best, highest = 0, priors[0]
            for index in range(1, count):
                best = index if priors[index] > highest else best
                highest = max(highest, priors[index])
            self._make_next(slot, best)

    @kernel(inline=True)
    def _make_next(self, slot: int, index: int) -> None:
        node, moves, priors = self._node(slot), self.moves[slot], self.priors[slot]
        best, last = np.uint32(index), np.uint32(node.untried - 1)
        node.next_prior = priors[best]
        moves[best], moves[last] = moves[last], moves[best]
        priors[best], priors[last] = priors[last], node.next_prior

    @kernel
    def _prepare_root(self, tree: int) -> None:
        """Draw this search's noise, and put a move that wins at once before all others."""
        settings, slot, stream = self.settings, tree * self.capacity, self.streams[tree]
        moves, priors, count = self.moves[slot], self.priors[slot], self._node(slot).untried
        log_priors, noise = self.log_priors[tree], self.noise[tree]
        for action in range(len(log_priors)):
            log_priors[action], noise[action] = -np.inf, 0.0
        for index in range(count):
            action = moves[index]
            log_priors[action] = math.log(priors[index])
            if settings.temperature > 0:
                noise[action] = settings.temperature * random_gumbel(stream)
            if settings.gumbel:
                priors[index] = log_priors[action] + noise[action]
        if settings.explore and not settings.gumbel:
            add_dirichlet_noise(priors[:count], stream)
        if settings.win < np.inf and settings.simulations:
            winner = self._find_win(tree, slot)[0]
            if winner >= 0:
                priors[winner] = _BEFORE_ALL_OTHERS
        self._find_next(slot)
        halving = self.trees[tree]
        halving.to_open = halving.width = max(min(settings.candidates, count), 2)
        halving.phases = math.ceil(math.log2(halving.width))

    @kernel
    def _find_win(self, tree: int, slot: int) -> tuple[int, float]:
        """The index of a move that wins at once, or -1, and its value."""
        node, simulator, spare = self._node(slot), self.simulator, len(self.nodes)
        wins = self._possible_wins(slot)
        for index in range(node.untried):
            if not wins >> (self.moves[slot, index] & 63) & 1:
                continue
            lead = simulator.play(slot, spare, self.moves[slot, index], self.streams[tree])
            reward = lead * (1 - 2 * node.mover)
            if reward > 0 and simulator.mover(spare) == OVER:
                rounded = np.float32(reward / self.settings.reward_scale)
                value = self._final_value(spare, np.float64(rounded))
                if value >= self.settings.win:
                    return index, value
        return -1, 0.0

    @kernel(inline=True)
    def _possible_wins(self, slot: int) -> int:
        """A bit for each move that may win at once, modulo 64."""
        return -1

    @kernel
    def _final_value(self, slot: int, reward: float) -> float:
        """What a game's last move is worth. A share of a win's worth grows with its margin."""
        settings = self.settings
        margin = abs(self.simulator.margin(slot)) if settings.score_weight else 0
        size = math.tanh(margin / settings.score_scale) if margin else 1.0
        return float(reward * (1 - settings.score_weight * (1 - size)))

    @kernel(inline=True)
    def _descend(self, tree: int) -> int:
        """A new or a solved leaf, or `_BLOCKED` if the way leads only to leaves that wait."""
        slot, gumbel = tree * self.capacity, self.settings.gumbel
        chosen = self._select_by_halving(tree) if gumbel else self._select(tree, slot)
        while chosen != _BLOCKED:
            slot = self._follow(tree, self._open(tree, slot) if chosen == _OPEN else chosen)
            node = self._node(slot)
            if node.solved or node.visits + node.pending == 0:
                self._mark_pending(slot)
                return slot
            chosen = self._select(tree, slot) if node.visits else _BLOCKED
        return _BLOCKED

    @kernel(inline=True)
    def _mark_pending(self, slot: int) -> None:
        self._node(slot).pending += 1
        while self._node(slot).parent != slot:
            slot = self._node(slot).parent
            self._node(slot).pending += 1

    @kernel(inline=True)
    def _select(self, tree: int, slot: int) -> int:
        """PUCT over the unsolved moves. A simulation that waits counts as a visit of no news."""
        node = self._node(slot)
        curiosity = self.trees[tree].exploration * math.sqrt(node.visits + node.pending)
        chosen, best = _BLOCKED, -np.inf
        if node.untried:
            first_play = (node.value - node.reward) * node.sign - _FIRST_PLAY_REDUCTION
            chosen, best = _OPEN, first_play + curiosity * node.next_prior
        number = node.child
        while number:
            child = self._node(number)
            score = child.value + curiosity * child.prior / (1 + child.visits + child.pending)
            is_better = (score > best) & (child.visits > 0) & (not child.solved)
            chosen, best = (number if is_better else chosen), (score if is_better else best)
            number = child.sibling
        return chosen

    @kernel(inline=True)
    def _select_by_halving(self, tree: int) -> int:
        """Sequential halving: each phase shares its simulations among half as many moves."""
        root, halving = self._node(tree * self.capacity), self.trees[tree]
        if halving.to_open and root.untried:
            halving.to_open -= 1
            return _OPEN
        while True:
            chosen, most, unsolved, number = _BLOCKED, 0, 0, root.child
            while number:
                child = self._node(number)
                due = child.quota - child.visits - child.pending
                unsolved += not child.solved
                due *= (child.visits > 0) & (not child.solved)
                chosen, most = (number if due > most else chosen), max(most, due)
                number = child.sibling
            if chosen != _BLOCKED or root.pending:
                return chosen
            if unsolved == 0:
                return _OPEN
            self._start_phase(tree, unsolved)

    @kernel
    def _start_phase(self, tree: int, unsolved: int) -> None:
        halving, weight = self.trees[tree], self.weight_of_values(tree)
        halving.width = max(halving.width // 2, 2)
        for _ in range(min(halving.width, unsolved)):
            chosen, best, number = 0, -np.inf, self._node(tree * self.capacity).child
            while number:
                child = self._node(number)
                score = child.prior + weight * child.value
                if not child.solved and child.quota <= child.visits and score >= best:
                    chosen, best = number, score
                number = child.sibling
            self._node(chosen).quota = self._node(chosen).visits + self._share(tree)

    @kernel(inline=True)
    def _share(self, tree: int) -> int:
        """The simulations that each remaining move gets in this phase."""
        halving = self.trees[tree]
        return int(max(self.settings.simulations // (halving.phases * halving.width), 1))

    @kernel
    def weight_of_values(self, tree: int) -> float:
        """How much a move's value counts at a Gumbel root, beside the log of its prior."""
        most, low, high, number = 0, np.inf, -np.inf, self._node(tree * self.capacity).child
        while number:
            child = self._node(number)
            low, high = min(low, child.value), max(high, child.value)
            most, number = max(most, child.visits), child.sibling
        spread = min(max(high - low, _SMALLEST_SPREAD), 1.0)
        return self.settings.value_weight * (1 + most / _DOUBLING_VISITS) / spread

    @kernel(inline=True)
    def _add_child(self, tree: int, above: int) -> int:
        slot = tree * self.capacity + self.trees[tree].size
        self.trees[tree].size += 1
        self._reset(slot, above)
        self._node(slot).sibling, self._node(above).child = self._node(above).child, slot
        return int(slot)

    @kernel(inline=True)
    def _open(self, tree: int, above: int) -> int:
        """Give a node's next untried move a child."""
        slot = self._add_child(tree, above)
        parent, node = self._node(above), self._node(slot)
        parent.untried -= 1
        node.action, node.prior = self.moves[above, parent.untried], parent.next_prior
        parent.untried_prior = min(max(parent.untried_prior - node.prior, 0.0), parent.untried)
        self._find_next(above)
        if parent.parent == above:
            node.quota = self._share(tree)
        return slot

    @kernel(inline=True)
    def _follow(self, tree: int, slot: int) -> int:
        """The node of the position that a move leads to. Without chance, that is the move's own."""
        node = self._node(slot)
        if node.visits == 0:
            lead = self.simulator.play(node.parent, slot, node.action, self.streams[tree])
            self._arrive(tree, slot, self._node(node.parent).mover, lead)
        return slot

    @kernel(inline=True)
    def _arrive(self, tree: int, slot: int, last_mover: int, lead: float) -> None:
        """Fill in a new node, whose state is in its slot."""
        node, settings = self._node(slot), self.settings
        node.mover = self.simulator.mover(slot)
        node.sign = 1 if node.mover == last_mover else -1
        if lead:
            node.reward = lead * (1 - 2 * last_mover) / settings.reward_scale
            # Or else one piece of bad luck of that size would keep a move from being tried again.
            wider = settings.exploration * abs(node.reward)
            self.trees[tree].exploration = max(self.trees[tree].exploration, wider)
        if node.mover == OVER:
            node.value, node.solved = self._final_value(slot, node.reward), True
            return
        node.untried = self.simulator.legal(slot, self.moves[slot])
        if settings.looks_ahead and self._possible_wins(slot):
            winner, value = self._find_win(tree, slot)
            node.value, node.solved = node.reward + node.sign * value, winner >= 0

    @kernel(inline=True)
    def _back_up(self, slot: int) -> None:
        brings_proof = False
        while True:
            node = self._node(slot)
            node.visits += 1
            node.pending -= 1
            # Halving never reads the root's own value, so only a proof can matter there.
            is_idle = self.settings.gumbel and node.parent == slot and not brings_proof
            if node.child and not (node.solved or is_idle):
                self._revalue(slot)
            node.lost = node.solved & (node.value <= -self.settings.win)
            if node.parent == slot:
                return
            slot, brings_proof = node.parent, node.solved

    @kernel(inline=True)
    def _revalue(self, slot: int) -> None:
        self._weigh_moves(slot)

    @kernel(inline=True)
    def _weigh_moves(self, slot: int) -> None:
        """A mean that leans to the better moves, worked out afresh so that a proof acts at once.

        The network's guess counts as one visit, and also stands in for the untried moves.
        """
        node, settings = self._node(slot), self.settings
        weight = node.untried_prior * _appeal(node.guess) + 1e-30
        total, visits, proven, is_open = weight * node.guess, 0, -np.inf, node.untried > 0
        number = node.child
        while number:
            child = self._node(number)
            is_open |= not child.solved
            proven = max(proven, child.value if child.solved else -np.inf)
            counted = child.visits * (not child.lost)
            share = counted * _appeal(child.value)
            total, weight, visits = total + share * child.value, weight + share, visits + counted
            number = child.sibling
        node.solved = not is_open or proven >= settings.win
        mean = (node.guess * weight + visits * total) / (weight * (1 + visits))
        value = proven if node.solved else mean
        if proven > -settings.win:
            value = max(value, proven)
        node.value = node.reward + node.sign * value


@kernel(inline=True)
def _appeal(value: float) -> float:
    """About `exp(_GREED * value)`, and much quicker."""
    power = max(1 + value * _GREED / (1 << _SQUARINGS), 0.25)
    for _ in range(_SQUARINGS):
        power *= power
    return power
