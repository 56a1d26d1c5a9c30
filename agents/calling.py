"""The one way to ask any agent for its moves, which also measures what they cost."""

import contextlib
import time
import traceback
from collections.abc import Iterator
from typing import TypeGuard

import numpy as np

from plyground.agents.agent import SEED_MASK, Agent, check_action
from plyground.agents.compiled_agent import UNMETERED, CompiledAgent
from plyground.agents.process_agent import AGENT_FAILURES, AgentError, ProcessAgent, as_agent_error
from plyground.envs.arrays import Words
from plyground.envs.engine.opponents import Turns
from plyground.envs.state import State
from plyground.support.errors import PlygroundError
from plyground.support.threads import lock_of


def takes_batches(agent: Agent) -> bool:
    """Whether the agent gains from getting the turns of many games at once."""
    if isinstance(agent, ProcessAgent):
        return agent.takes_batches
    if isinstance(agent, CompiledAgent) and type(agent).act is not CompiledAgent.act:
        return False
    return agent.stateless and (agent.needs_states or type(agent).act_batch is not Agent.act_batch)


def is_all_kernel(agent: Agent) -> TypeGuard[CompiledAgent]:
    """Whether no code of a subclass stands between `act_batch` and the agent's policy."""
    return type(agent).act_batch is CompiledAgent.act_batch


def start_game(agent: Agent, seed: int) -> None:
    """`reset`, which also seeds an agent whose own `reset` does not pass the seed on."""
    with lock_of(agent):
        # Not by assignment, which would replace a subclass's own method of that name.
        vars(Agent)["seed"].fset(agent, seed)
        agent.reset(seed)


def ask(agent: Agent, turns: Turns, costs: Words = UNMETERED) -> Words:
    """An action for each turn, legal or not. `costs` gets each one's nanoseconds and nodes."""
    observations, masks, seeds, states = turns
    if isinstance(agent, ProcessAgent):
        actions, spent = agent.answer(turns)
        costs[:] = spent[: len(costs)]
        return actions
    if states is None and seeds is not None and is_all_kernel(agent):
        return agent.act_metered(observations, masks, seeds, costs)
    started = time.perf_counter_ns()
    answer: object
    if states is not None and seeds is not None:
        answer, nodes = agent.act_on_states(states, seeds)
        costs[:, 1] = nodes[: len(costs)]
    elif seeds is not None:
        answer = agent.act_batch(observations, masks, seeds)
    else:
        answer = agent.act(observations[0], masks[0])
    if len(costs):
        costs[:, 0] = (time.perf_counter_ns() - started) // len(masks)
    if seeds is None:
        try:
            return np.array([check_action("an agent", answer, masks.shape[1])])
        except PlygroundError:
            raise AgentError("illegal", f"returned {answer!r}, which is not an action") from None
    actions = np.asarray(answer)
    if actions.shape != (len(masks),) or actions.dtype.kind not in "iu":
        raise AgentError("illegal", "act_batch must return one whole number a row")
    return actions.astype(np.int64)


def ask_or_refuse(agent: Agent, turns: Turns, role: str = "the agent") -> Words:
    """`ask` outside a match, where an answer that is no action is an error and not a forfeit."""
    try:
        # A match gives each thread its own agents, but users may share one between their envs.
        with lock_of(agent):
            return ask(agent, turns)
    except AgentError as error:
        raise AgentError(error.fault, f"{role} {agent.name} failed: {error}") from error


@contextlib.contextmanager
def reporting_failures(agent: Agent) -> Iterator[None]:
    """Outside a match, report an exception from one of the agent's methods in a match's words."""
    try:
        yield
    except AGENT_FAILURES as error:
        is_its_own = any(
            frame.f_locals.get(first) is agent
            for frame, _ in traceback.walk_tb(error.__traceback__)
            if "." in frame.f_code.co_qualname
            for first in frame.f_code.co_varnames[:1]
        )
        if isinstance(error, PlygroundError) or not is_its_own:
            raise
        cause = f"the agent {agent.name} failed: {as_agent_error(error)}"
        raise AgentError("error", cause) from error


def ask_in_state(agent: Agent, state: State, seat: int, seed: int | None = None) -> int:
    """One move. Only an agent that takes batches gets `seed`: any other follows its own stream."""
    if seed is None and agent.needs_states:
        seed = int(agent.rng.integers(SEED_MASK))
    seeds = np.array([seed]) if seed is not None and takes_batches(agent) else None
    states = [state] if agent.needs_states else None
    turns = Turns(state.observation(seat)[None], state.action_mask(seat)[None], seeds, states)
    return int(ask(agent, turns)[0])
