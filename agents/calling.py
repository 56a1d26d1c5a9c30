"""Asking any agent for moves, and measuring the nanoseconds and nodes that they take."""

import time

import numpy as np

from plyground.agents.agent import Agent, check_action
from plyground.agents.compiled_agent import CompiledAgent
from plyground.agents.process_agent import AgentError, ProcessAgent
from plyground.envs.arrays import Array, Words
from plyground.support.errors import PlygroundError


def takes_batches(agent: Agent) -> bool:
    """Whether the agent gains from getting the turns of many games at once."""
    if isinstance(agent, ProcessAgent):
        return agent.takes_batches
    if isinstance(agent, CompiledAgent) and type(agent).act is not CompiledAgent.act:
        return False
    return agent.stateless and type(agent).act_batch is not Agent.act_batch


def start_game(agent: Agent, seed: int) -> None:
    """`reset`, which also seeds an agent whose own `reset` does not pass the seed on."""
    # Not by assignment, which would replace a subclass's own method of that name.
    vars(Agent)["seed"].fset(agent, seed)
    agent.reset(seed)


def act_on_batch(
    agent: Agent, observations: Array, masks: Array, seeds: Words
) -> tuple[Words, Words]:
    """The actions, and a row of nanoseconds and nodes for each."""
    if isinstance(agent, ProcessAgent):
        return agent.act_on_batch(observations, masks, seeds)
    spent = np.zeros((len(masks), 2), np.int64)
    if isinstance(agent, CompiledAgent) and type(agent).act_batch is CompiledAgent.act_batch:
        return agent.act_metered(observations, masks, seeds, spent), spent
    started = time.perf_counter_ns()
    # Copies, which the agent may keep or change.
    answer = agent.act_batch(observations.copy(), masks.copy(), seeds.copy())
    spent[:, 0] = (time.perf_counter_ns() - started) // len(masks)
    actions = np.asarray(answer)
    if actions.shape != (len(masks),) or actions.dtype.kind not in "iu":
        raise AgentError("illegal", "act_batch must return one whole number a row")
    return actions.astype(np.int64), spent


def act_on_turn(
    agent: Agent, observation: Array, mask: Array, seed: int
) -> tuple[int, tuple[int, int]]:
    """The action, with its nanoseconds and nodes. `seed` is for an agent that takes batches."""
    if isinstance(agent, ProcessAgent):
        return agent.act_on_turn(observation, mask, seed)
    if takes_batches(agent):
        actions, spent = act_on_batch(agent, observation[None], mask[None], np.array([seed]))
        return int(actions[0]), (int(spent[0, 0]), int(spent[0, 1]))
    started = time.perf_counter_ns()
    answer = agent.act(observation.copy(), mask.copy())
    nanoseconds = time.perf_counter_ns() - started
    try:
        action = check_action("an agent", answer, len(mask))
    except PlygroundError:
        raise AgentError("illegal", f"returned {answer!r}, which is not an action") from None
    return action, (nanoseconds, 0)
