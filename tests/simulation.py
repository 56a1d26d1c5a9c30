"""Pairs of games between players of known strength, to hold the statistics against the truth."""

import functools
import itertools
from types import SimpleNamespace

import numpy as np
from scipy import special

from plyground.agents.evaluation.judging import estimate_return
from plyground.agents.evaluation.stats.intervals import PAIR_SCORES, lowest_scores, score_from_elo
from plyground.agents.evaluation.stats.ratings import Ratings, RoundTotals, incidence


def pair_distribution(score, draw_share, opening_bias, affinity):
    """The pentanomial with this mean, in a model whose openings correlate a pair's games.

    An opening favours one seat by `opening_bias` logits, which makes its games differ, and one
    agent by `affinity`, which makes them agree.
    """

    def distribution(lead):
        shares = np.zeros(5)
        for suits in (-affinity, affinity):
            games = []
            for seat in (-opening_bias, opening_bias):
                expected = 1 / (1 + np.exp(-(lead + suits + seat)))
                draw = 4 * draw_share * expected * (1 - expected)
                games.append([1 - expected - draw / 2, draw, expected - draw / 2])
            shares += np.convolve(*games) / 2
        return shares

    low, high = -20.0, 20.0
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if distribution(middle) @ PAIR_SCORES < score else (low, middle)
    return distribution(low)


# Share of draws, an opening's bias towards a seat, and its bias towards an agent.
MODELS = {
    "independent games, no draws": (0, 0, 0),
    "openings favour a seat, no draws": (0, 2, 0),
    "a pair's games always agree": None,
    "independent games": (0.1, 0, 0),
    "openings favour a seat": (0.1, 2, 0),
    "openings favour an agent": (0.1, 0, 2),
    "drawish, both": (0.5, 1, 1),
}
# Evenly spaced for the average, and then ever closer to 0, where the dips are narrow. Scores
# above a half mirror these.
EVEN_SCORES = np.linspace(0.0025, 0.4975, 100)
SCORES = np.concatenate([EVEN_SCORES, np.geomspace(1e-4, 0.05, 100)])


@functools.cache
def model_distributions(model):
    """The pentanomial at each of `SCORES`."""
    if model is None:
        return np.outer(1 - SCORES, [1, 0, 0, 0, 0]) + np.outer(SCORES, [0, 0, 0, 0, 1])
    return np.array([pair_distribution(score, *model) for score in SCORES])


def exact_coverage(distributions, pairs, negligible=1e-9):
    """For each pentanomial, the chance that a match's interval holds its mean.

    It sums over every result that the match can have. One that is `negligible` under every
    distribution counts as a miss, which spares working out its interval.
    """
    possible = np.flatnonzero(distributions.any(axis=0))
    bars = itertools.combinations(range(pairs + len(possible) - 1), len(possible) - 1)
    cuts = np.fromiter(bars, (np.int16, (len(possible) - 1,)))
    results = np.diff(cuts, prepend=-1, append=pairs + len(possible) - 1) - 1
    logs = np.log(np.maximum(distributions[:, possible], 1e-300)).T
    truths, held = distributions @ PAIR_SCORES, np.zeros(len(distributions))
    for part in np.array_split(results, len(results) // 2000 + 1):
        ways = special.gammaln(pairs + 1) - special.gammaln(part + 1).sum(axis=1)
        chances = ways[:, None] + part @ logs
        likely = chances.max(axis=1) > np.log(negligible)
        counts = np.zeros((likely.sum(), 5))
        counts[:, possible] = part[likely]
        low, high = lowest_scores(counts)[:, None], 1 - lowest_scores(counts[:, ::-1])[:, None]
        held += (np.exp(chances[likely]) * ((low <= truths) & (truths <= high))).sum(axis=0)
    return held


def return_coverage(stakes, players, rotations, is_shared, trials, rng, declared="max_return"):
    """How often a match's interval holds the true mean of `stakes`, a chance for each return.

    The games of a rotation have the same luck if it `is_shared`, and otherwise their own. The game
    has `declared` its "max_return", its "return_range", or neither.
    """
    values, chances = list(stakes), list(stakes.values())
    game = SimpleNamespace(max_return=np.abs(values).max() if declared == "max_return" else np.inf)
    has_range = declared == "return_range"
    game.return_range = (min(values), max(values)) if has_range else (-np.inf, np.inf)
    matches = rng.choice(values, (trials, rotations, 1 if is_shared else players), p=chances)
    low, high = np.array([estimate_return(game, each)[1] for each in matches]).T
    truth = np.dot(values, chances)
    return np.mean((low <= truth) & (truth <= high))


def sprt_outcomes(sprt, elo, model, trials, rng):
    """The share of tests that accept H1, and the mean number of games, testing after every pair."""
    shares = pair_distribution(score_from_elo(elo), *model)
    counts, accepted, pairs = np.zeros((trials, 5)), 0, 0
    while len(counts):
        counts += rng.multinomial(1, shares, len(counts))
        pairs += len(counts)
        llr = sprt.llr(counts)
        accepted += (llr >= sprt.bounds[1]).sum()
        counts = counts[(sprt.bounds[0] < llr) & (llr < sprt.bounds[1])]
    return accepted / trials, 2 * pairs / trials


def rate(agents, pairings, half_points, distinct=None):
    totals = RoundTotals(incidence(agents, pairings))
    totals.add(half_points)
    pentanomials = np.array([np.bincount(column, minlength=5) for column in half_points.T])
    return Ratings(totals, pentanomials, np.full(len(pairings), distinct or len(half_points)))


def rating_coverage(elos, rounds, trials, rng, pairings=None, repeats=1):
    """How often intervals hold the true lead over the first agent, and the true overall score.

    A game goes to the higher of strength plus Gumbel noise, which is the Bradley-Terry model. In
    half of its games an agent's noise is its form on that round's opening, whoever it meets.
    """
    pairings = pairings or list(itertools.combinations(range(len(elos)), 2))
    first, second = np.array(pairings).T
    logits, signs = np.array(elos) * np.log(10) / 400, incidence(len(elos), pairings)
    scores = 0.5 + (1 / (1 + np.exp(-signs @ logits)) - 0.5) @ signs / np.abs(signs).sum(axis=0)
    leads_held, scores_held = [], []
    for _ in range(trials):
        form, shape = rng.gumbel(size=(rounds, len(elos))), (2, rounds, len(pairings))
        ours, theirs = (
            logits[side] + np.where(rng.random(shape) < 0.5, form[:, side], rng.gumbel(size=shape))
            for side in (first, second)
        )
        half_points = np.tile(2 * (ours > theirs).sum(axis=0), (repeats, 1))
        ratings = rate(len(elos), pairings, half_points, rounds)
        for agent in range(1, len(elos)):
            low, high = ratings.elo_difference(agent, 0)[1]
            leads_held.append(low <= elos[agent] - elos[0] <= high)
            low, high = ratings.score_interval(agent)
            scores_held.append(low <= scores[agent] <= high)
    return np.mean(leads_held), np.mean(scores_held)
