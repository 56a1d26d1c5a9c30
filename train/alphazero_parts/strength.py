"""How strong a network is: its rating where the game has a ladder, and else a match."""

import functools

from plyground.agents.agent import Agent
from plyground.agents.evaluation.grading.grade import grade, has_grade
from plyground.agents.evaluation.match import match
from plyground.agents.evaluation.rate import performance
from plyground.agents.ladder.ladders import has_ladder, load_ladder
from plyground.envs.compiled.streams import derive_seed
from plyground.train.measures import Measure, mishaps, of_grade, of_match

# Higher rungs of a ladder think for longer than the training takes.
_MOST_RUNG_NODES = 10_000
_PROBE_GAMES = 10


def measure_strength(name: str, agent: Agent, games: int, seed: int) -> dict[str, Measure]:
    """A tag names its opponent, unless it is a rating, which means the same against any rung."""
    game = agent.game
    play = functools.partial(match, game, agent, workers=1)
    if has_ladder(game):
        ladder, rung = load_ladder(game), 0
        top = sum(each.nodes <= _MOST_RUNG_NODES for each in ladder.rungs) - 1
        # Other games choose the rung, so that the choice does not bias the rating.
        probe = functools.partial(play, games=min(games, _PROBE_GAMES), seed=derive_seed(seed, 0))
        while rung < top and probe(ladder.spec(rung)).score > 0.7:
            rung = min(rung + 2, top)
        played, base = play(ladder.spec(rung), games=games, seed=seed), ladder.rungs[rung].elo
        # A clean sweep counts as half a game less, which keeps the rating finite.
        elo = performance(min(max(played.score, 0.5 / games), 1 - 0.5 / games), [base])
        low, high = (base + each for each in played.elo_interval)
        measures = {f"elo/{name}": Measure(elo, (low, high), games, "z.0f", played)}
    else:
        rival = f"mcts:simulations={1000 if game.compiled else 50}"
        played = play(rival, games=games, seed=seed)
        measures = {f"{played.judged_by}/{name}/{rival}": of_match(played)}
    measures |= {f"{kind}/{name}": each for kind, each in mishaps(played).items()}
    if has_grade(game):
        graded = grade(game, agent, seed=seed)
        measures[f"{graded.measure}/{name}"] = of_grade(graded)
    return measures
