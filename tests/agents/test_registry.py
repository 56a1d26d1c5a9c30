import numpy as np
import pettingzoo
import pytest

from plyground import Agent, PlygroundError, make_agent, make_game
from plyground.agents.registry import agents_for
from plyground.envs.registry import GAMES
from plyground.support.spec import format_spec, parse_spec
from tests.conftest import ROOT
from tests.positions import view
from tests.shipped import AGENTS, EVALUATORS

SEARCHES = ["minimax", "alphabeta", "mtdf", "prefer", "mcts"]


@pytest.mark.parametrize(
    ("spec", "game", "cause"),
    [
        ("alfabeta", "othello", "unknown agent 'alfabeta'; valid choices: random, .*alphabeta"),
        ("mcts", "dice", "agent 'mcts' does not suit dice; valid choices: random"),
        ("mtdf:eval=improved", "othello", "'improved' does not suit othello; .*classic"),
        ("prefer:eval=nope", "isolation", "unknown evaluator 'nope'; .*improved"),
        ("alphabeta:deep=3", "isolation", "no option 'deep'; valid choices: depth, nodes"),
        ("alphabeta:eval=improved,w=1", "isolation", "eval=improved has no option 'w'"),
        ("alphabeta:eval=weighted,k=nan", "isolation", "k must be a finite number"),
        ("alphabeta:depth=two", "othello", "depth must be a whole number, not 'two'"),
        ("alphabeta:depth", "othello", "expected key=value"),
        ("alphabeta:depth=1,depth=2", "othello", "given twice"),
        ("alphabeta:table=maybe", "othello", "true or false"),
        ("alphabeta:eval=rollout,samples=0", "othello", "samples must be a whole number from 1"),
        ("mcts:simulations=0", "othello", "simulations must be a whole number from 1"),
        ("mcts:simulations=5,nodes=5", "othello", "give only one"),
        ("mcts:exploration=-1", "othello", "exploration must be"),
        ("prefer:temperature=0", "othello", "temperature must be"),
        ("prefer:nodes=100000000", "othello", "nodes must be a whole number from 1 to 8388608"),
        ("best:time=0", "isolation", "time must be"),
        ("best:time=-1", "othello", "time must be"),
        ("best:time=0", "tsp", "time must be"),
        (Agent, "othello", "a spec or an instance"),
        *(
            (f"{search}:{budget}=0", "othello", f"{budget} must be")
            for search in SEARCHES
            for budget in ("depth", "nodes", "time")
        ),
    ],
)
def test_a_bad_spec_gets_one_line(spec, game, cause):
    with pytest.raises(PlygroundError, match=cause) as raised:
        make_agent(spec, game)
    assert "\n" not in str(raised.value)


def test_every_game_has_a_best():
    assert all("best" in agents_for(make_game(name)) for name in GAMES)


@pytest.mark.parametrize(
    "text", ["a,b", 'say "so"', " padded ", "C:\\runs\\x=1", "__import__('os')"]
)
def test_any_value_survives_a_spec(text):
    assert parse_spec(format_spec("name", {"key": text, "n": 1})) == (
        "name",
        {"key": text, "n": "1"},
    )


def test_spacing_and_the_case_of_names_do_not_matter():
    agent = make_agent(" AlphaBeta: depth = 3 , eval = Open ", "isolation")
    assert agent.policy.budget.max_depth == 3


def test_an_agent_is_refused_for_another_game():
    with pytest.raises(PlygroundError, match="plays isolation, not isolation:width=5"):
        make_agent(make_agent("mcts", "isolation"), "isolation:width=5")


class Dicer(Agent):
    def __init__(self):
        self.calls = 0

    def act(self, observation, action_mask):
        self.calls += 1
        return self.rng.choice(np.flatnonzero(action_mask))


def test_a_users_agent_needs_only_act():
    game = make_game("connect_four")
    observation, mask = view(game.initial_state())
    agent = make_agent(Dicer(), game, seed=0)
    batch = agent.act_batch([observation] * 20, [mask] * 20, seeds=range(20))
    singles = [make_agent(Dicer(), game, seed).act(observation, mask) for seed in range(20)]
    assert (batch.tolist(), agent.game, agent.name) == (singles, game, "Dicer")
    twin = agent.clone()
    assert twin.act(observation, mask) == agent.act(observation, mask)
    assert (twin.calls, agent.calls) == (21, 21)


def test_an_action_outside_the_space_is_refused():
    with pytest.raises(PlygroundError, match="the action of Wild must be a whole number from 0"):
        type("Wild", (Agent,), {"act": lambda *_: 7})().act_batch([None], [np.ones(7)])


@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.parametrize(
    ("name", "spec"),
    [
        ("connect_four", "alphabeta:depth=6"),
        ("connect_four", "mcts:simulations=3000"),
        ("tic_tac_toe", "alphabeta:depth=6"),
        ("tic_tac_toe", "mcts:simulations=3000"),
        ("tic_tac_toe", "perfect"),
        ("tic_tac_toe", "td"),
    ],
)
def test_whole_games_inside_pettingzoos_own(name, spec, seat):
    peer = {"connect_four": "classic/connect_four-v3", "tic_tac_toe": "classic/tictactoe-v3"}[name]
    env = pettingzoo.make("aec", peer)
    env.reset(seed=0)
    ours = env.possible_agents[seat]
    strong, weak = make_agent(spec, name, seed=0), make_agent("random", name, seed=0)
    returns = []
    for _ in range(10):
        env.reset()
        for player in env.agent_iter():
            obs, reward, terminated, truncated, _ = env.last()
            over = terminated or truncated
            if over and player == ours:
                returns.append(reward)
            action = None if over else (strong if player == ours else weak).act(**obs)
            assert over or obs["action_mask"][action]
            env.step(action)
    assert len(returns) == 10
    assert min(returns) >= 0
    assert sum(returns) >= 6


@pytest.mark.parametrize(
    ("pages", "names"),
    [(["agents.md"], AGENTS), (["search.md", "studies/isolation-heuristics.md"], EVALUATORS)],
)
def test_the_manual_lists_every_name(pages, names):
    text = "".join((ROOT / "docs" / page).read_text(encoding="utf-8") for page in pages)
    assert [name for name in names if f"`{name}`" not in text] == []
