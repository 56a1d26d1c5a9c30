"""What a learner is measured against. It never trains on these games."""

from plyground.agents.evaluation.grading.grade import GRADERS
from plyground.agents.ladder.ladders import load_ladder
from plyground.agents.tsp.one_trees import MAX_CITIES
from plyground.envs.board_game import BoardGame
from plyground.envs.dice.game import Dice
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError

# Higher rungs would take longer than the training does.
_MOST_NODES = 1000
_RIVALS = {"coin_arena": ["greedy", "partition"], "tsp": ["nearest"]}


def baselines(game: Game) -> list[str]:
    """`random` and the game's baselines. For a board game, every second of the lower rungs too."""
    if not isinstance(game, BoardGame):
        return ["random", *_RIVALS.get(game.name, [])]
    rungs = () if game.options else load_ladder(game).rungs
    quick = [number for number, rung in enumerate(rungs) if rung.nodes <= _MOST_NODES]
    return ["random", "tactical", *(f"level:n={number}" for number in quick[2::2])]


def has_grade(game: Game) -> bool:
    if isinstance(game, Dice):
        try:
            game.transition_model()
        except PlygroundError:
            return False
    if game.name == "tsp":
        return game.action_count <= MAX_CITIES
    return game.name in GRADERS
