"""BitBully's half of `benchmarks.solvers`. It imports no Plyground, so any Python can run it.

Reads a position a line, and answers each with its score, nodes and seconds.
"""

import sys
import time

from bitbully.bitbully_core import BitBullyCore, BoardCore

solver = BitBullyCore()
for moves in sys.stdin:
    board = BoardCore()
    board.play([int(column) - 1 for column in moves.strip()])
    solver.resetNodeCounter()
    started = time.perf_counter()
    score = solver.mtdf(board, 0)
    seconds = time.perf_counter() - started
    print(score, solver.getNodeCounter(), seconds, flush=True)
