"""The torch model, its compiled twin and its file."""

import numpy as np
import pytest
import torch

from plyground import PlygroundError
from plyground.agents.othello.archive import read_games
from plyground.agents.othello.imitation.accuracy import measure
from plyground.agents.othello.imitation.examples import Examples, list_candidates
from plyground.agents.othello.imitation.model import ImitationModel
from plyground.agents.othello.imitation.predictor import load_predictor, log_chances, make_predictor
from plyground.agents.othello.imitation.weights import FORMAT, SHIPPED_MODEL, load_model, save_model
from plyground.envs.othello.bitboards import position_keys
from tests.agents.othello.archive.samples import sample_games

TURNS = sample_games()[:4].turns()


@pytest.fixture(scope="module")
def model():
    """Every parameter differs from its start, so that a twin that drops one is found out."""
    model, generator = ImitationModel(0), torch.Generator().manual_seed(0)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += (0.03 if len(parameter) > 100 else 0.1) * torch.randn(
                parameter.shape, generator=generator
            )
    return model


def test_the_compiled_twin_agrees_with_torch(model):
    style, candidates = 3, list_candidates(model.begin_step(), TURNS.boards)
    phases = torch.from_numpy((59 - TURNS.plies.astype(int)) // 4)
    with torch.no_grad():
        scores, _ = model(candidates, phases, torch.full_like(phases, style))
    expected = torch.full((len(TURNS), 64), -torch.inf)
    expected[candidates.parents, candidates.squares] = scores
    found = log_chances(make_predictor(model.weights(style)), TURNS.boards)
    np.testing.assert_allclose(found, expected.log_softmax(1), atol=1e-4)
    assert found[np.isfinite(found)].std() > 0.5


def test_the_file_rounds_each_row_to_a_byte(model, tmp_path):
    weights = model.weights(0)
    save_model(tmp_path / "model.safetensors", weights)
    for loaded, exact in zip(load_model(tmp_path), weights, strict=True):
        assert (np.abs(loaded - exact) <= np.abs(exact).max(axis=-1, keepdims=True) / 253).all()


def test_a_wrong_file_is_refused_by_its_cause(tmp_path):
    tensors, _ = FORMAT.load(SHIPPED_MODEL)
    FORMAT.save(tmp_path / "short", tensors | {"moves": tensors["moves"][:9]})
    (tmp_path / "cut").write_bytes(SHIPPED_MODEL.read_bytes()[:5000])
    for name, cause in [("short", "'moves' has shape"), ("cut", "cut off"), ("no", "not exist")]:
        with pytest.raises(PlygroundError, match=cause):
            load_model(tmp_path / name)


def test_accuracy_is_counted_as_one_would_by_hand():
    predictor, is_seen = load_predictor(), (TURNS.games == 0) | (TURNS.plies < 12)
    measured = measure(predictor, TURNS, np.unique(position_keys(TURNS.boards[is_seen])))
    order = np.argsort(-log_chances(predictor, TURNS.boards), kind="stable")
    for summary, rows in [
        (measured["all"]["overall"], TURNS.plies >= 0),
        (measured["unseen"]["overall"], ~is_seen),
        (measured["unseen"]["moves_11-20"], ~is_seen & (TURNS.plies < 20)),
    ]:
        hits = (order == TURNS.moves[:, None])[rows]
        expected = (rows.sum(), hits[:, 0].mean(), hits[:, :3].any(axis=1).mean())
        assert (summary["positions"], summary["top1"], summary["top3"]) == expected
    assert "moves_01-10" not in measured["unseen"]


@pytest.mark.reference_data
@pytest.mark.parametrize("years", ["2021", pytest.param("2019-2021", marks=pytest.mark.slow)])
def test_the_shipped_model_predicts_masters_in_unseen_positions(reference_data, years):
    folder = reference_data / "othello" / "wthor"
    seen = Examples(read_games(folder, years="-2018")).seen
    unseen = measure(load_predictor(), read_games(folder, years=years).turns(), seen)["unseen"]
    assert unseen["overall"]["positions"] > 10_000
    assert unseen["overall"]["top1"] >= 0.60
