import itertools
import math

import numpy as np
import pytest
from scipy import optimize, stats

from plyground.agents.evaluation.stats.counters import Distinct, Moments, Reach
from plyground.agents.evaluation.stats.intervals import (
    PAIR_SCORES,
    Sprt,
    elo_from_score,
    lowest_scores,
    score_from_elo,
    score_interval,
    student_95,
)
from plyground.agents.evaluation.stats.ratings import cycles, groups
from tests.simulation import (
    EVEN_SCORES,
    MODELS,
    exact_coverage,
    model_distributions,
    rate,
    rating_coverage,
    sprt_outcomes,
)


def test_elo_is_logistic():
    assert elo_from_score(10 / 11) == pytest.approx(400)
    assert score_from_elo(-400) == pytest.approx(1 / 11)
    assert (elo_from_score(0), elo_from_score(0.5), elo_from_score(1)) == (-math.inf, 0, math.inf)


@pytest.mark.parametrize("freedom", [1, 2, 5, 6, 9, 30, 1000])
def test_student_matches_scipy(freedom):
    assert student_95(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-3)


@pytest.mark.parametrize(("won", "pairs"), [(0, 20), (0, 50), (1, 50), (20, 50), (50, 50)])
def test_with_two_outcomes_the_interval_spans_wilsons_and_the_likelihood_ratios(won, pairs):
    low, high = stats.binomtest(won, pairs).proportion_ci(method="wilson")
    scores = np.linspace(0, 1, 200_001)
    fit = stats.binom.logpmf(won, pairs, scores)
    likely = scores[2 * (fit.max() - fit) <= 1.82**2]
    expected = min(low, likely[0]), max(high, likely[-1])
    assert score_interval([pairs - won, 0, 0, 0, won]) == pytest.approx(expected, abs=1e-5)


def test_an_interval_keeps_a_width_when_every_pair_is_level():
    low, high = score_interval([0, 0, 100, 0, 0])
    assert 0.47 < low < 0.49
    assert high == pytest.approx(1 - low)


@pytest.mark.parametrize("pairs", [1, 2, 3, 4, 6, 11, 20])
def test_exact_coverage_with_draws_and_correlated_pairs(pairs):
    named = np.concatenate([model_distributions(model) for model in MODELS.values()])
    arbitrary = np.random.default_rng(0).dirichlet(np.full(5, 0.2), 200)
    held = exact_coverage(np.concatenate([named, arbitrary]), pairs)
    assert held.min() >= 0.92
    averages = held[: len(named)].reshape(len(MODELS), -1)[:, : len(EVEN_SCORES)].mean(axis=1)
    assert pairs < 20 or averages.max() <= 0.97


def test_coverage_where_a_pairs_games_agree_never_dips_below_92_percent():
    for pairs in range(1, 101):
        won = np.arange(pairs + 1)[:, None]
        low = lowest_scores(np.hstack([pairs - won, 0 * won, 0 * won, 0 * won, won]))
        # Coverage is lowest just outside an interval's end.
        truths = low[1:] - 1e-9
        is_held = (low[:, None] <= truths) & (truths <= 1 - low[::-1, None])
        assert (stats.binom.pmf(won, pairs, truths) * is_held).sum(axis=0).min() >= 0.92


@pytest.mark.parametrize("agreement", [0, 1])
def test_a_rating_from_four_games_against_each_rung_covers_the_truth(agreement):
    rounds = list(itertools.product(range(3), repeat=2))
    results = list(itertools.combinations_with_replacement(range(len(rounds)), 2))
    intervals = [
        rate(3, [(0, 1), (0, 2)], 2 * np.array([rounds[i], rounds[j]])).score_interval(0)
        for i, j in results
    ]
    for chances in itertools.combinations(np.linspace(0.01, 0.99, 25), 2):
        apart = np.outer(*(stats.binom.pmf(range(3), 2, each) for each in chances)).ravel()
        # The opening alone decides all four games of a round.
        together = np.zeros(9)
        together[[0, 2, 8]] = 1 - chances[1], chances[1] - chances[0], chances[0]
        shares = together if agreement else apart
        held = sum(
            shares[i] * shares[j] * (1 + (i != j))
            for (i, j), (low, high) in zip(results, intervals, strict=True)
            if low <= np.mean(chances) <= high
        )
        assert held >= 0.92


def test_a_difference_of_scores_stays_in_its_range():
    rng = np.random.default_rng(0)
    for rounds in [1, 2, 3, 10] * 5:
        half_points = rng.binomial(4, [0.9, 1, 0.9], (rounds, 3))
        lead, (low, high) = rate(3, [(0, 1), (0, 2), (1, 2)], half_points).score_difference(0, 2)
        assert -1 <= low < lead <= high <= 1


def test_a_mean_that_never_varied_is_not_taken_for_exact():
    moments = Moments(2)
    moments.add(np.array([[0.1 + 0.2, 0.0]] * 19 + [[0.3, 1.0]]))
    assert moments.interval(0, 20, Reach(0, 1)) == (-math.inf, math.inf)
    assert moments.interval(0, 20, Reach(0, 1), spread=4) == pytest.approx(
        (0.3 - 0.2093, 0.3 + 0.2093), abs=1e-3
    )
    # Student's interval would end at 0.155, which one success in 20 does not rule out.
    assert moments.interval(1, 20, Reach(0, 1))[1] > 0.2


@pytest.mark.parametrize("counts", [[3, 10, 40, 14, 6], [0, 0, 12, 3, 5], [0, 0, 0, 0, 9]])
def test_the_llr_matches_a_general_optimiser(counts):
    def likeliest(elo):
        goals = np.array([1, score_from_elo(elo)])
        constraint = optimize.LinearConstraint([np.ones(5), PAIR_SCORES], goals, goals)
        return -optimize.minimize(
            lambda shares: -np.dot(counts, np.log(shares)),
            np.full(5, 0.2),
            bounds=[(1e-12, 1)] * 5,
            constraints=constraint,
            tol=1e-12,
        ).fun

    assert Sprt(-10, 30).llr(counts) == pytest.approx(likeliest(30) - likeliest(-10), abs=1e-4)


@pytest.mark.parametrize("model", [(0.1, 2, 0), (0.1, 0, 2)])
def test_the_sprt_keeps_its_error_rates(model):
    sprt, rng = Sprt(0, 90, alpha=0.05, beta=0.1), np.random.default_rng(0)
    assert 0.025 < sprt_outcomes(sprt, 0, model, 1500, rng)[0] < 0.06
    assert 0.06 < 1 - sprt_outcomes(sprt, 90, model, 1500, rng)[0] < 0.115


def test_ratings_match_a_general_optimiser():
    pairings, rng = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 0)], np.random.default_rng(0)
    half_points = rng.binomial(4, [0.7, 1.0, 0.6, 0.2, 0.45], (12, 5))
    scores, design = half_points.mean(axis=0) / 4, np.zeros((5, 4))
    for row, (first, second) in enumerate(pairings):
        design[row, first], design[row, second] = 1, -1

    def firth_loss(logits):
        p = stats.logistic.cdf(design[:, 1:] @ logits)
        information = design[:, 1:].T @ np.diag(p * (1 - p)) @ design[:, 1:]
        fit = 24 * (scores @ np.log(p) + (1 - scores) @ np.log(1 - p))
        return -fit - np.linalg.slogdet(information)[1] / 2

    expected = optimize.minimize(firth_loss, np.zeros(3)).x * 400 / np.log(10)
    elo = rate(4, pairings, half_points).elo
    assert elo[1:] - elo[0] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("repeats", [1, 5])
def test_rating_intervals_cover_the_truth_on_shared_openings(repeats):
    held = rating_coverage([0, 100, 150, 300], 60, 600, np.random.default_rng(0), repeats=repeats)
    assert 0.93 <= min(held) <= max(held) <= 0.97


@pytest.mark.parametrize("rounds", [50, 500_000])
def test_a_whitewash_gets_a_finite_rating_clear_of_zero(rounds):
    lead, (low, high) = rate(2, [(0, 1)], np.full((rounds, 1), 4)).elo_difference(0, 1)
    assert lead == pytest.approx(400 * np.log10(4 * rounds + 1))
    assert 300 < low < lead < high == math.inf


def test_cycles_and_groups():
    beats = np.zeros((6, 6), bool)
    for winner, loser in [(5, 0), (0, 1), (1, 2), (2, 3), (3, 0), (2, 0), (3, 4)]:
        beats[winner, loser] = True
    assert cycles(beats) == [[0, 1, 2]]
    assert groups(beats) == [[5], [0, 1, 2, 3], [4]]


@pytest.mark.parametrize("limit", [20, 1000])
def test_counters_do_not_depend_on_the_batches(limit):
    words = np.random.default_rng(0).integers(-40, 40, 300)
    remembered, expected = set(), []
    for word in words:
        expected.append(word not in remembered)
        if len(remembered) < limit:
            remembered.add(word)
    values, result = 1e9 + words[:, None] / 7, set()
    for batches in (1, 7, 300):
        distinct, moments = Distinct(limit), Moments(1)
        new = np.concatenate([distinct.add(part) for part in np.array_split(words, batches)])
        assert new.tolist() == expected
        for part in np.array_split(values, batches):
            moments.add(part)
        result.add((moments.means[0], moments.variances[0]))
    assert len(result) == 1
    assert result.pop() == pytest.approx((values.mean(), values.var(ddof=1)))
