"""The residual layers and the head of a small network, compiled, and their gradients.

hidden += relu(hidden) @ layers[i] + biases[i], for each layer
outputs = relu(hidden) @ head + head_bias: the logits, then the value before its tanh
"""

from typing import NamedTuple

import numpy as np

from plyground.agents.alphazero.matrices import add_product
from plyground.envs.arrays import Array
from plyground.envs.compiled.kernel import kernel

# Boards that go through the layers together, so that their activations stay in the cache.
BLOCK = 32


class Layers(NamedTuple):
    layers: Array  # (depth, width, width)
    biases: Array  # (depth, width)
    head: Array  # (width, outputs)
    head_bias: Array


@kernel
def run_block(dense: Layers, hidden: Array, active: Array, outputs: Array, count: int) -> None:
    """`active` gets what each layer and the head read. `hidden` is used up."""
    depth, width = dense.biases.shape
    for layer in range(depth + 1):
        is_head, inputs = layer == depth, active[layer]
        for row in range(count):
            for column in range(width):
                inputs[row, column] = max(hidden[row, column], np.float32(0))
        sums, bias = (outputs, dense.head_bias) if is_head else (hidden, dense.biases[layer])
        for row in range(count):
            for column in range(len(bias)):
                sums[row, column] = bias[column] + (np.float32(0) if is_head else sums[row, column])
        add_product(inputs, dense.head if is_head else dense.layers[layer], sums, count)


@kernel
def run_blocks(dense: Layers, hidden: Array, active: Array, outputs: Array) -> None:
    """Each array has a first axis of whole blocks. One block of `active` will do for all."""
    for block in range(len(hidden)):
        run_block(dense, hidden[block], active[block % len(active)], outputs[block], BLOCK)


@kernel
def add_gradients(
    dense: Layers, gradients: Layers, active: Array, slopes: Array, hidden: Array, spare: Array
) -> None:
    """From the `slopes` of the outputs to those of the weights, and of `hidden`.

    The matrices of `dense` and `gradients` are transposed, as torch keeps them.
    """
    depth, width = dense.biases.shape
    for block in range(len(slopes)):
        below = hidden[block]
        below[:] = 0
        for layer in range(depth, -1, -1):
            is_head, inputs = layer == depth, active[block, layer]
            above = slopes[block] if is_head else below
            matrix = gradients.head if is_head else gradients.layers[layer]
            bias = gradients.head_bias if is_head else gradients.biases[layer]
            add_product(above.T, inputs, matrix, len(matrix))
            for row in range(BLOCK):
                for column in range(len(bias)):
                    bias[column] += above[row, column]
            add_product(above, dense.head if is_head else dense.layers[layer], spare, BLOCK)
            for row in range(BLOCK):
                for column in range(width):
                    below[row, column] += spare[row, column] * np.float32(inputs[row, column] > 0)
                    spare[row, column] = 0
