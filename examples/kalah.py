"""Kalah in plain Python. A move whose last seed falls in your own store earns another move.

plyground match python:class=examples.kalah.Kalah mcts:simulations=200 random
"""

import plyground

PITS = 6
STORE, SIDE = PITS, PITS + 1


class Kalah(plyground.PythonGame):
    """A state is the seat to move and the board: its pits, its store, and then the other's."""

    name, players, zero_sum = "kalah", 2, True
    perfect_information, pays_at_end, max_return = True, True, 1
    action_count, observation_shape = PITS, (2 * SIDE,)
    opening_plies = 4

    def __init__(self, seeds=4):
        if not 1 <= seeds <= 20:
            raise plyground.PlygroundError(f"seeds must be from 1 to 20, not {seeds}")
        self.seeds = seeds

    def start(self, rng):
        return 0, ((self.seeds,) * PITS + (0,)) * 2

    def player(self, state):
        return state[0]

    def legal_actions(self, state):
        board = state[1]
        return [pit for pit in range(PITS) if board[pit]] if any(board[SIDE:-1]) else []

    def play(self, state, action, rng):
        seat, board = state[0], list(state[1])
        place, seeds, board[action] = action, board[action], 0
        for _ in range(seeds):
            place = (place + 1) % (2 * SIDE - 1)  # passes over the other's store
            board[place] += 1
        facing = 2 * PITS - place
        if place < PITS and board[place] == 1 and board[facing]:
            board[STORE] += 1 + board[facing]
            board[place] = board[facing] = 0
        rewards = [0, 0]
        if not (any(board[:PITS]) and any(board[SIDE:-1])):
            # Each player's last seeds go to their own store.
            board = [*[0] * PITS, sum(board[:SIDE]), *[0] * PITS, sum(board[SIDE:])]
            lead = board[STORE] - board[-1]
            rewards[seat] = (lead > 0) - (lead < 0)
            rewards[1 - seat] = -rewards[seat]
        if place != STORE:
            seat, board = 1 - seat, board[SIDE:] + board[:SIDE]
        return (seat, tuple(board)), rewards

    def observe(self, state, player):
        seat, board = state
        return board if player == seat else board[SIDE:] + board[:SIDE]

    def format_state(self, state):
        board = self.observe(state.value, 0)
        top, bottom = (
            " ".join(f"{n:2}" for n in row) for row in (board[-2:STORE:-1], board[:PITS])
        )
        stores = f"{board[-1]:2}{'':19}{board[STORE]:2}"
        return f"Player 2\n   {top}\n{stores}\n   {bottom}\n{'Player 1':>23}"


if __name__ == "__main__":
    plyground.check_game(Kalah)
    print(plyground.match(Kalah(), "mcts:simulations=20", "random", games=20))
