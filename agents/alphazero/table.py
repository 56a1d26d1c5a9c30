"""The table network, compiled: for play, and with its gradient for fitting. It needs no torch.

Its first layer is the sum of the table's rows for the board's windows.
"""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from plyground.agents.alphazero.layers import BLOCK, Layers, run_block
from plyground.agents.alphazero.matrices import add_to_rows, floats, sum_rows
from plyground.agents.alphazero.windows import Windows
from plyground.envs.arrays import Array, Words, aligned_array
from plyground.envs.compiled.bits import lowest_index, prefetch, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.masks import mask_bits
from plyground.envs.compiled.objects import Compiled
from plyground.envs.compiled.streams import combine

_REMEMBERED = 1 << 14
_LARGEST_SUM = 32_000


class WindowReader(Compiled):
    digits: Array  # those of `Windows`, after a row of zeros
    sizes: Array
    offsets: Array
    entries: Array
    codes: Array

    @kernel
    def find_rows(self, observation: Array, rows: Array) -> int:
        """List the table's rows for a flattened board, and count them."""
        self.entries[0] = rows[0] = 0
        count = 1
        for first in range(0, len(observation), 64):
            bits = mask_bits(observation, first)
            while bits:
                self.entries[np.uint64(count)] = 1 + first + lowest_index(bits)
                bits, count = without_lowest(bits), count + 1
        sum_rows(self.digits, self.entries, count, self.codes)
        count = 1
        for first in range(0, len(self.codes), 64):
            bits = mask_bits(self.codes, first)
            while bits:
                window = np.uint64(first + lowest_index(bits))
                # Planes that were thought never to meet could add up to more than a window has.
                code = min(self.codes[window], self.sizes[window] - 1)
                rows[np.uint64(count)] = self.offsets[window] + code
                bits, count = without_lowest(bits), count + 1
        return count


def make_reader(windows: Windows) -> WindowReader:
    entries, count = windows.digits.shape
    return WindowReader(
        digits=aligned_copy(np.pad(windows.digits, ((1, 0), (0, 0))), np.uint16),
        sizes=windows.sizes.astype(np.int32),
        offsets=windows.offsets,
        entries=np.zeros(entries + 1, np.int32),
        codes=aligned_copy(np.zeros(count), np.uint16),
    )


class CompiledTable(Compiled):
    """A network for `NetworkAgent`, fixed at the weights that it was made from.

    The table is rounded to 16-bit integers, which halves what a board reads. Outputs are remembered
    by a hash of the board, because a search meets many of the last search's positions again.
    """

    reader: WindowReader
    table: Array
    unit: float
    layers: Array
    biases: Array
    head: Array
    head_bias: Array
    actions: int

    keys: Words
    remembered: Array

    rows: Array
    sums: Array
    hidden: Array
    active: Array
    outputs: Array
    board_keys: Words
    missing: Words

    def __call__(self, observations: Array, action_masks: Array) -> tuple[Array, Array]:
        count = len(observations)
        boards = (np.asarray(observations) != 0).view(np.int8)
        logits, values = np.empty((count, self.actions), np.float32), np.empty(count, np.float32)
        self.evaluate(boards.reshape(count, len(self.reader.entries) - 1), count, logits, values)
        return logits, values

    @kernel
    def evaluate(self, observations: Array, count: int, logits: Array, values: Array) -> None:
        for first in range(0, count, BLOCK):
            size, missed = min(BLOCK, count - first), 0
            for row in range(size):
                self.board_keys[row] = key = _hash(observations[first + row])
                prefetch(self.keys, key & _REMEMBERED - 1)
                prefetch(self.remembered, (key & _REMEMBERED - 1) * self.remembered.shape[1])
            for row in range(size):
                place = self.board_keys[row] & _REMEMBERED - 1
                if self.keys[place] == self.board_keys[row]:
                    self._answer(self.remembered[place], logits, values, first + row)
                else:
                    self._sum_rows(observations[first + row], self.hidden[missed])
                    self.missing[missed], missed = row, missed + 1
            dense = Layers(self.layers, self.biases, self.head, self.head_bias)
            run_block(dense, self.hidden, self.active, self.outputs, missed)
            for index in range(missed):
                row, outputs = self.missing[index], self.outputs[index]
                outputs[self.actions] = 1 - 2 / (
                    1 + math.exp(np.float32(2) * outputs[self.actions])
                )
                self._answer(outputs, logits, values, first + row)
                place = self.board_keys[row] & _REMEMBERED - 1
                self.keys[place] = self.board_keys[row]
                for column in range(self.actions + 1):
                    self.remembered[place, column] = outputs[column]

    @kernel(inline=True)
    def _sum_rows(self, observation: Array, hidden: Array) -> None:
        sum_rows(self.table, self.rows, self.reader.find_rows(observation, self.rows), self.sums)
        unit = np.float32(self.unit)
        for column in range(len(hidden)):
            hidden[column] = unit * np.float32(self.sums[column])

    @kernel(inline=True)
    def _answer(self, outputs: Array, logits: Array, values: Array, row: int) -> None:
        for action in range(self.actions):
            logits[row, action] = outputs[action]
        values[row] = outputs[self.actions]

    def __reduce__(self) -> Any:
        return _assemble, vars(self)["recipe"]

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return _assemble(*vars(self)["recipe"])  # type: ignore[return-value]


@kernel(inline=True)
def _hash(observation: Array) -> int:
    key = 0
    for first in range(0, len(observation), 64):
        key = combine(key, mask_bits(observation, first))
    return key


def compile_table(tensors: Mapping[str, Array], actions: int, depth: int) -> CompiledTable:
    """From the tensors of a `TableNetwork`, which are copied."""
    windows = Windows(tensors["digits"], tensors["sizes"])
    table = tensors["table"].astype(np.float32, copy=False)
    # No sum can overflow, even of the largest row of every window.
    starts = np.unique([0, *(1 + windows.offsets[windows.sizes > 1])])
    largest = np.maximum.reduceat(np.abs(table), starts).sum(axis=0).max()
    unit = max(float(largest), 1e-9) / (_LARGEST_SUM - len(starts))
    layers = np.array([tensors[f"layers.{layer}.weight"].T for layer in range(depth)])
    biases = np.array([tensors[f"layers.{layer}.bias"] for layer in range(depth)])
    parts = layers, biases, tensors["head.weight"].T, tensors["head.bias"]
    dense = Layers(*(aligned_copy(part, np.float32) for part in parts))
    return _assemble(windows, aligned_copy(np.rint(table / unit), np.int16), unit, dense, actions)


def _assemble(
    windows: Windows, table: Array, unit: float, dense: Layers, actions: int
) -> CompiledTable:
    depth, width = dense.biases.shape
    network = CompiledTable(
        reader=make_reader(windows),
        table=table,
        **dense._asdict(),
        unit=unit,
        actions=actions,
        keys=np.zeros(_REMEMBERED, np.int64),
        remembered=aligned_array((_REMEMBERED, actions + 1), np.float32),
        rows=np.zeros(len(windows.sizes) + 1, np.int32),
        sums=aligned_array((width,), np.int16),
        hidden=floats(BLOCK, width),
        active=floats(depth + 1, BLOCK, width),
        outputs=floats(BLOCK, len(dense.head_bias)),
        board_keys=np.zeros(BLOCK, np.int64),
        missing=np.zeros(BLOCK, np.int64),
    )
    vars(network)["recipe"] = windows, table, unit, dense, actions
    return network


def aligned_copy(array: Array, dtype: type) -> Array:
    copy = aligned_array(array.shape, dtype)
    copy[...] = array
    return copy


@kernel
def sum_table(
    reader: WindowReader, table: Array, boards: Array, rows: Array, counts: Array, sums: Array
) -> None:
    """The first layer, for fitting. `rows` and `counts` are kept for `add_gradient`."""
    for board in range(len(boards)):
        counts[board] = reader.find_rows(boards[board], rows[board])
        sum_rows(table, rows[board], counts[board], sums[board])


@kernel
def add_gradient(gradient: Array, rows: Array, counts: Array, slopes: Array) -> None:
    for board in range(len(counts)):
        add_to_rows(gradient, rows[board], counts[board], slopes[board])
