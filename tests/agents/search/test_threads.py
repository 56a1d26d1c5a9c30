import pickle

import numpy as np
import pytest

import plyground
from plyground.agents.search.budget import UNLIMITED
from plyground.agents.search.sharing import Claims
from plyground.agents.search.transpositions import MISSING, make_table
from tests.positions import random_state, view


def compare(game, spec, plies, seeds):
    """A team finds one thread's value, and a move that has it."""
    game = plyground.make_game(game)
    joiner = "," if ":" in spec else ":"
    alone, team = (
        plyground.make_agent(spec + more, game, 0) for more in ("", f"{joiner}threads=3")
    )
    for seed in range(seeds):
        state = random_state(game, plies, seed)
        found = team.analyse(*view(state))
        only = np.arange(game.action_count) == found.action
        assert found.value == alone.analyse(*view(state)).value
        assert found.value == alone.analyse(state.observation(), only).value


def test_alphabeta_has_minimaxs_value():
    compare("connect_four", "alphabeta:depth=9", 6, 12)


@pytest.mark.parametrize(
    ("game", "plies"),
    [
        ("connect_four", 12),
        pytest.param("othello", 43, marks=pytest.mark.slow),
        pytest.param("othello:size=6", 16, marks=pytest.mark.slow),
        pytest.param("tic_tac_toe", 1, marks=pytest.mark.slow),
    ],
)
def test_perfect_is_exact(game, plies):
    compare(game, "perfect", plies, 10)


@pytest.mark.slow
def test_the_selective_search_ends_on_the_exact_score():
    compare("othello", "best:time=1000", 44, 10)


@pytest.mark.parametrize(
    ("name", "spec", "plies"),
    [
        pytest.param("othello:size=6", "perfect", 24, marks=pytest.mark.slow),
        pytest.param(
            "othello", "alphabeta:depth=20,probcut=1.25,eval=nn", 49, marks=pytest.mark.slow
        ),
        pytest.param("connect_four", "perfect", 22, marks=pytest.mark.slow),
    ],
)
def test_a_thread_that_is_stopped_at_any_node_ends_and_misleads_no_other(name, spec, plies):
    game = plyground.make_game(name)
    team = plyground.make_agent(f"{spec}{',' if ':' in spec else ':'}threads=2", game, 0)
    first, second = team._members

    def value(member, position, nodes):
        member.budget.begin()
        member.budget.node_limit = nodes
        if spec == "perfect":
            member.solver.solve(position, game.rules.legal(position), member.result)
        else:
            member.search(position, game.rules.legal(position))
        return member.result.value

    def forget():
        for table, views in team._views.items():
            table.forget()
            for each in views:
                each.age = table.age

    for seed in range(3):
        position = game.rules.decode(random_state(game, plies, seed).observation().flatten())
        forget()
        expected = value(first, position, UNLIMITED)
        for nodes in range(0, first.budget.nodes, 1 + first.budget.nodes // 300):
            forget()
            value(second, position, nodes)
            assert value(first, position, UNLIMITED) == expected


def test_a_team_plays_batches_and_its_copies_work():
    game = plyground.make_game("connect_four")
    team = plyground.make_agent("alphabeta:nodes=2000,threads=2", game)
    states = [random_state(game, 8, seed) for seed in range(5)]
    observations, masks = map(np.array, zip(*map(view, states), strict=True))
    for each in (team, team.clone(), pickle.loads(pickle.dumps(team))):
        assert masks[range(5), each.act_batch(observations, masks)].all()
        assert each.analyse(*view(game.initial_state())).nodes in range(2000, 4001)
    masks[3] = 0
    with pytest.raises(plyground.PlygroundError, match="cannot move in row 3"):
        team.act_batch(observations, masks)


def test_an_entry_that_two_threads_wrote_at_once_matches_nothing():
    table = make_table(4)
    writer, reader = table.share(Claims()), table.share(Claims())
    writer.age = reader.age = 1
    writer.store(5, 3, 1.0, 0.0, 2.0, 7)
    assert reader.entries[reader.find(5)]["action"] == 7
    data = writer.shared[0, 1]
    writer.store(6, 3, -1.0, 0.0, 2.0, 2)
    writer.shared[0, 1] = data
    assert reader.find(5) == reader.find(6) == MISSING


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("perfect:threads=0", "threads must be"),
        ("best:threads=65", "threads must be"),
        ("alphabeta:threads=2,table=false", "needs the table"),
    ],
)
def test_threads_that_cannot_work_are_refused(spec, cause):
    with pytest.raises(plyground.PlygroundError, match=cause):
        plyground.make_agent(spec, "connect_four")
