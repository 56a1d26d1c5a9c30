"""The compiled optimiser, against torch's gradients and against itself on other threads."""

import numpy as np
import pytest
import torch

from plyground.agents.othello.training.learner import Learner
from plyground.agents.othello.training.model import all_fragment_rows, groups, make_model
from plyground.agents.othello.training.positions import Positions
from plyground.agents.othello.training.torch_learner import TorchLearner
from tests.agents.othello.test_network import BOARDS

LABELS = np.random.default_rng(0).normal(0, 10, len(BOARDS)).astype(np.float32)
POSITIONS = Positions(BOARDS, LABELS, np.zeros(len(BOARDS), bool))
DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


def draw(step):
    return POSITIONS.take(np.random.default_rng(step).integers(len(POSITIONS), size=64))


@pytest.mark.parametrize("device", DEVICES)
def test_torch_takes_the_same_steps(device):
    compiled = Learner(make_model(32, 0), 64, 0.01, 1)
    by_torch = TorchLearner(make_model(32, 0), 64, 0.01, 2, device)
    for rates in ([0.0002, 0.0004, 0.0006], [0.001] * 4):
        assert compiled.fit(draw, rates) == pytest.approx(by_torch.fit(draw, rates), rel=1e-4)
    assert np.abs(compiled.model.own_rows).max() > 0.01
    for name, array in vars(compiled.model).items():
        np.testing.assert_allclose(array, getattr(by_torch.model, name), rtol=0.01, atol=1e-4)


@pytest.mark.parametrize("threads", [2, 3, 4, 16])
def test_threads_do_not_change_a_bit(threads):
    alone, together = (Learner(make_model(32, 0), 64, 0.01, each) for each in (1, threads))
    assert alone.fit(draw, [0.001] * 40) == together.fit(draw, [0.001] * 40)
    np.testing.assert_equal(vars(together.model), vars(alone.model))


def test_no_two_groups_share_a_fragment():
    for (_, row, first), (_, end, last) in zip(groups(), groups()[1:], strict=False):
        assert (
            first <= all_fragment_rows()[row:end].min() <= all_fragment_rows()[row:end].max() < last
        )


def test_it_learns_a_few_labels_by_heart():
    learner = Learner(make_model(16, 0), 64, 0.0, 1)
    learner.fit(draw, np.linspace(0.001, 0, 300).tolist())
    assert np.median(np.abs(learner.predict(BOARDS) - LABELS)) < 0.5
