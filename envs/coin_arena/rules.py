"""The rules of the coin arena. Cell `width * row + column`; row 0 is at the top."""

import numpy as np

from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.compiled.bits import shift_right
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.lanes import load, repeat, store
from plyground.envs.compiled.streams import combine, random_below, random_word, scramble
from plyground.envs.rules import RUNNING, TERMINATED, Rules

STAY, UP, DOWN, LEFT, RIGHT = range(5)
ROW_STEPS, COLUMN_STEPS = np.array([0, -1, 1, 0, 0]), np.array([0, 0, 0, -1, 1])
OWN_PLANE, OTHER_PLANE, WALL_PLANE, COIN_PLANE, CLOCK_PLANE = range(5)
PLANES = 5
# A window also says where on the board it lies.
ROW_PLANE, COLUMN_PLANE, WINDOW_PLANES = 5, 6, 7

# A state is these words, with a row and a column for each of two players. From `WALLS` on come the
# walls and the reachable cells, a word to a row, the coins, oldest first, and any more players.
TICK, COIN_SEED, COIN_COUNT, PLACES, WALLS = 0, 1, 2, 3, 7
ROW, COLUMN, PLACE_WORDS = 0, 1, 2
# A coin is these words. It is gone before anyone can take it in tick `EXPIRY`.
CELL, VALUE, EXPIRY = range(3)
COIN_WORDS = 3

# An observation is written a vector at a time: three cells, and one entry that is written again.
_RUN, _LANES = 3, 16
_RUN_WALLS = (1 << _RUN) - 1


def _runs_showing(plane: int) -> Array:
    """Shape (8, lanes): for each set of a run's cells, 1 in their entries of a plane."""
    runs = np.zeros((1 << _RUN, _LANES), np.float32)
    runs[:, plane : PLANES * _RUN : PLANES] = (np.arange(1 << _RUN)[:, None] >> range(_RUN)) & 1
    return runs


_WALL_RUNS, _CLOCK_RUN = _runs_showing(WALL_PLANE), _runs_showing(CLOCK_PLANE)[-1]


def state_size(height: int, max_coins: int, players: int) -> int:
    return WALLS + 2 * height + COIN_WORDS * max_coins + PLACE_WORDS * (players - 2)


@kernel(inline=True)
def _below(draw: int, limit: int) -> int:
    return (shift_right(draw, 32) * limit) >> 32


class CoinArenaRules(Rules):
    """Two players who see the whole board, and are each paid their own coins."""

    width: int
    height: int
    walls: int
    ticks: int
    start_row: int
    start_column: int
    coin_values: Words
    lifetimes: Words
    max_coins: int
    collision_penalty: float

    @kernel(inline=True)
    def reachable_at(self) -> int:
        return WALLS + self.height

    @kernel(inline=True)
    def coins_at(self) -> int:
        return WALLS + 2 * self.height

    @kernel(inline=True)
    def player_count(self) -> int:
        return 2

    @kernel(inline=True)
    def place_at(self, player: int) -> int:
        return PLACES + PLACE_WORDS * player

    @kernel(inline=True)
    def cell(self, state: Words, player: int) -> int:
        place = self.place_at(player)
        return int(self.width * state[place + ROW] + state[place + COLUMN])

    @kernel(inline=True)
    def collision_cost(self, state: Words, player: int) -> float:
        """What it costs to share this player's cell."""
        place = self.place_at(player)
        is_costly = bool(state[place + ROW] > 0 and state[place + COLUMN] > 0)
        return self.collision_penalty * is_costly

    @kernel
    def reset(self, state: Words, stream: Words) -> None:
        state[:] = 0
        for player in range(self.player_count()):
            place = self.place_at(player)
            state[place + ROW], state[place + COLUMN] = self.start_row, self.start_column
        walls = state[WALLS:]
        for _ in range(self.walls):
            row = 1 + random_below(stream, self.height - 2)
            walls[row] |= 2 << random_below(stream, self.width - 2)
        self.mark_reachable(state)
        state[COIN_SEED] = random_word(stream) | 1
        self.add_coin(state)

    @kernel
    def mark_reachable(self, state: Words) -> None:
        """Flood outward from the players until no row grows."""
        walls, reached = state[WALLS:], state[self.reachable_at() :]
        for player in range(self.player_count()):
            place = self.place_at(player)
            reached[state[place + ROW]] |= 1 << state[place + COLUMN]
        grown = True
        while grown:
            grown = False
            for row in range(self.height):
                near = reached[max(row - 1, 0)] | reached[min(row + 1, self.height - 1)]
                near |= reached[row] | (reached[row] << 1) | (reached[row] >> 1)
                near &= ~walls[row] & ((1 << self.width) - 1)
                grown |= near != reached[row]
                reached[row] = near

    @kernel(inline=True)
    def add_coin(self, state: Words) -> None:
        """This tick's coin depends on the seed and the tick alone, never on the play so far."""
        if state[COIN_COUNT] == self.max_coins:
            return
        reachable, coins = state[self.reachable_at() :], state[self.coins_at() :]
        draw = combine(state[COIN_SEED], state[TICK])
        coin = COIN_WORDS * state[COIN_COUNT]
        state[COIN_COUNT] += 1
        # One hash serves two choices, a half each.
        coins[coin + VALUE] = self.coin_values[_below(draw, len(self.coin_values))]
        coins[coin + EXPIRY] = state[TICK] + self.lifetimes[_below(draw << 32, len(self.lifetimes))]
        attempt = 0
        while True:
            attempt += 1
            place = scramble(draw ^ attempt)
            row, column = _below(place, self.height), _below(place << 32, self.width)
            if (reachable[row] >> column) & 1:
                coins[coin + CELL] = self.width * row + column
                return

    @kernel(inline=True)
    def step(self, state: Words, actions: Words, rewards: Floats, stream: Words) -> None:
        if state[COIN_SEED] == 0:
            # A position that was given as text has no coins to come until it is played.
            state[COIN_SEED] = random_word(stream) | 1
        for player in range(self.player_count()):
            self.move(state, player, actions[player])
        self.pay(state, rewards)
        state[TICK] += 1
        if state[TICK] < self.ticks:
            self.add_coin(state)

    @kernel(inline=True)
    def pay(self, state: Words, rewards: Floats) -> None:
        first, second = self.cell(state, 0), self.cell(state, 1)
        rewards[0], rewards[1] = self.take_coins(state, first, second)
        if first == second:
            rewards[0] = rewards[1] = rewards[0] / 2 - self.collision_cost(state, 0)

    @kernel(inline=True)
    def is_team(self) -> bool:
        return False

    @kernel(inline=True)
    def forfeit(self, state: Words, offender: int, rewards: Floats) -> None:
        """Less than a collision in every tick that is left. Only a team shares the loss."""
        loss = self.collision_penalty * (self.ticks - state[TICK]) + 1
        for player in range(self.player_count()):
            rewards[player] = -loss if player == offender or self.is_team() else 0.0

    @kernel(inline=True)
    def move(self, state: Words, player: int, action: int) -> None:
        place = self.place_at(player)
        row = min(max(state[place + ROW] + ROW_STEPS[action], 0), self.height - 1)
        column = min(max(state[place + COLUMN] + COLUMN_STEPS[action], 0), self.width - 1)
        if not (state[WALLS + row] >> column) & 1:
            state[place + ROW], state[place + COLUMN] = row, column

    @kernel(inline=True)
    def take_coins(self, state: Words, first: int, second: int) -> tuple[int, int]:
        """Remove the coins that expire and those on two cells. Returns what each cell held."""
        coins, count, tick = state[self.coins_at() :], state[COIN_COUNT], state[TICK]
        on_first = on_second = kept = 0
        for index in range(count):
            coin, slot = coins[COIN_WORDS * index :], coins[COIN_WORDS * kept :]
            cell, value, expiry = coin[CELL], coin[VALUE], coin[EXPIRY]
            lives = expiry > tick
            on_first += value * (lives & (cell == first))
            on_second += value * (lives & (cell == second))
            slot[CELL], slot[VALUE], slot[EXPIRY] = cell, value, expiry
            kept += lives & (cell != first) & (cell != second)
        # Empty slots hold zeros, so that equal states have equal words.
        coins[COIN_WORDS * kept : COIN_WORDS * count] = 0
        state[COIN_COUNT] = kept
        return on_first, on_second

    @kernel(inline=True)
    def status(self, state: Words) -> int:
        return RUNNING if state[TICK] < self.ticks else TERMINATED

    @kernel(inline=True)
    def observe(self, state: Words, player: int, observation: Array) -> None:
        self.observe_floor(state, observation)
        for seat in range(self.player_count()):
            plane = OWN_PLANE if seat == player else OTHER_PLANE
            observation[PLANES * self.cell(state, seat) + plane] += 1
        coins = state[self.coins_at() :]
        for coin in range(0, COIN_WORDS * state[COIN_COUNT], COIN_WORDS):
            observation[PLANES * coins[coin + CELL] + COIN_PLANE] += coins[coin + VALUE]

    @kernel(inline=True)
    def observe_floor(self, state: Words, observation: Array) -> None:
        """Write the walls, the clock and zeros in one pass, with no branch that depends on them."""
        share_left = (self.ticks - state[TICK]) / self.ticks
        clocks = load(_CLOCK_RUN, 0, _LANES)
        clocks *= repeat(share_left, clocks)
        width, walls, waiting, at = self.width, 0, 0, 0
        for row_walls in state[WALLS : self.reachable_at()]:
            walls |= row_walls << waiting
            waiting += width
            while waiting > _RUN:
                run = load(_WALL_RUNS, _LANES * (walls & _RUN_WALLS), _LANES)
                store(observation, at, run + clocks)
                walls, waiting, at = walls >> _RUN, waiting - _RUN, at + PLANES * _RUN
        for cell in range(waiting):
            entries = observation[at + PLANES * cell :]
            entries[OWN_PLANE] = entries[OTHER_PLANE] = entries[COIN_PLANE] = 0
            entries[WALL_PLANE], entries[CLOCK_PLANE] = (walls >> cell) & 1, share_left

    @kernel(inline=True)
    def mask(self, state: Words, player: int, mask: Bytes) -> None:
        for action in range(len(ROW_STEPS)):
            mask[action] = state[TICK] < self.ticks


class GroupRules(CoinArenaRules):
    """Any number of players, who may be a team."""

    players: int
    team: bool

    @kernel(inline=True)
    def player_count(self) -> int:
        return self.players

    @kernel(inline=True)
    def is_team(self) -> bool:
        return self.team

    @kernel(inline=True)
    def place_at(self, player: int) -> int:
        if player < 2:
            return PLACES + PLACE_WORDS * player
        return self.coins_at() + COIN_WORDS * self.max_coins + PLACE_WORDS * (player - 2)

    @kernel
    def pay(self, state: Words, rewards: Floats) -> None:
        rewards[:] = 0
        total = 0.0
        for player in range(self.players):
            cell, sharers = self.cell(state, player), 0
            for seat in range(self.players):
                sharers += self.cell(state, seat) == cell
            # The first player on a cell takes its coins for all who are there.
            taken = self.take_coins(state, cell, cell)[0]
            for seat in range(self.players):
                rewards[seat] += taken / sharers * (self.cell(state, seat) == cell)
            cost = self.collision_cost(state, player) * (sharers > 1)
            rewards[player] -= cost
            total += taken - cost
        if self.team:
            rewards[:] = total / self.players


class WindowRules(GroupRules):
    """Each player sees the cells within `sight` rows and columns of its own."""

    sight: int

    @kernel
    def observe(self, state: Words, player: int, observation: Array) -> None:
        side, place = 2 * self.sight + 1, self.place_at(player)
        own_row, own_column = state[place + ROW], state[place + COLUMN]
        top, left = own_row - self.sight, own_column - self.sight
        observation[:] = 0
        for row in range(top, top + side):
            for column in range(left, left + side):
                entries = observation[WINDOW_PLANES * (side * (row - top) + column - left) :]
                is_inside = 0 <= row < self.height and 0 <= column < self.width
                entries[WALL_PLANE] = (state[WALLS + row] >> column) & 1 if is_inside else 1
                entries[CLOCK_PLANE] = (self.ticks - state[TICK]) / self.ticks
                entries[ROW_PLANE] = own_row / (self.height - 1)
                entries[COLUMN_PLANE] = own_column / (self.width - 1)
        for seat in range(self.players):
            plane = OWN_PLANE if seat == player else OTHER_PLANE
            self.show(observation, top, left, self.cell(state, seat), plane, 1)
        coins = state[self.coins_at() :]
        for coin in range(0, COIN_WORDS * state[COIN_COUNT], COIN_WORDS):
            self.show(observation, top, left, coins[coin + CELL], COIN_PLANE, coins[coin + VALUE])

    @kernel(inline=True)
    def show(self, window: Array, top: int, left: int, cell: int, plane: int, amount: int) -> None:
        side, row, column = 2 * self.sight + 1, cell // self.width - top, cell % self.width - left
        if 0 <= row < side and 0 <= column < side:
            window[WINDOW_PLANES * (side * row + column) + plane] += amount
