"""`alphazero`: the agent that plays with a trained network."""

from plyground.agents.alphazero.agent import NetworkAgent
from plyground.agents.alphazero.model import Design, load_model
from plyground.agents.alphazero.network_calls import Network
from plyground.agents.alphazero.table import CompiledTable, compile_table
from plyground.envs.arrays import Array
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError


def make_alphazero(
    game: Game,
    *,
    path: str | None = None,
    simulations: int = 600,
    temperature: float = 0.0,
    network: str | None = None,
) -> NetworkAgent:
    """A network that learnt by self-play, in AlphaZero's search.

    Args:
        path: A run's folder, or its `model.safetensors`. By default the shipped network.
        simulations: For each move. 0 plays the network's own first choice.
        temperature: Above 0, the move is drawn from the policy to the power of 1 over this.
        network: The `module.Class` of a run that trained a class of yours.
    """
    file, (design, score_weight, weights) = load_model(path, game)
    played = network_for_play(game, design, weights, file, network)
    # A compiled network gains nothing from several leaves at once.
    leaves = 1 if isinstance(played, CompiledTable) else None
    return NetworkAgent(
        played, game, simulations, temperature=temperature, leaves=leaves, score_weight=score_weight
    )


def network_for_play(
    game: Game, design: Design, weights: dict[str, Array], file: object, named: str | None
) -> Network:
    """`named` is the class that the user gave, if any."""
    if named is None and design.is_users:
        raise PlygroundError(
            f"{file} holds a network of the class {design.network!r}, and a file imports nothing "
            "by itself: name the class with network="
        )
    if named is None and design.network == "table":
        return compile_table(weights, game.action_count, design.depth)
    from plyground.agents.alphazero.networks import load_network

    # The class alone stands for the arguments that it was trained with.
    if named not in (None, design.network.partition(":")[0]):
        design = design._replace(network=str(named))
    return load_network(game, design, weights, file)
