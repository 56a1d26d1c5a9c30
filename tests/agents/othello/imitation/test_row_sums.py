"""The compiled sums of table rows, against torch."""

import numpy as np
import pytest
import torch

from plyground.agents.othello.imitation.row_sums import gather, scatter


@pytest.mark.parametrize("width", [16, 48, 64])
def test_row_sums_and_their_gradients_equal_torchs(width):
    rng = np.random.default_rng(0)
    table = torch.tensor(rng.normal(size=(20, width)), dtype=torch.float32, requires_grad=True)
    rows = rng.integers(20, size=(30, 7), dtype=np.int32)
    terms = rng.random((30, width), np.float32)
    expected = table[rows.astype(int)].sum(1)
    expected.backward(torch.from_numpy(terms))
    sums, gradient = np.empty_like(terms), np.zeros((20, width), np.float32)
    gather(table.detach().numpy(), rows, sums)
    scatter(gradient, rows, terms)
    np.testing.assert_allclose(sums, expected.detach(), atol=1e-5)
    np.testing.assert_allclose(gradient, table.grad, atol=1e-5)
