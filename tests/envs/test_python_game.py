"""Games in plain Python: the envs and matches on them, and one line for each mistake."""

import collections
import dataclasses
import pickle
import random
import traceback

import numpy as np
import pytest

import plyground
from examples.kalah import Kalah
from plyground import PlygroundError, make_agent, make_batch, make_game
from plyground.agents.evaluation.records import read_record, replay
from plyground.cli.main import main
from plyground.conformance.traits import check_traits
from plyground.environments import make_gymnasium


class Race(plyground.PythonGame):
    """Add 1 to 3, and reach the goal first. Opening with 3 earns another move."""

    name, players, zero_sum = "race", 2, True
    perfect_information = True
    action_count, observation_shape = 3, (14,)

    def __init__(self, goal=11):
        self.goal = goal

    def start(self, rng):
        return 0, 0

    def player(self, state):
        return state[1]

    def legal_actions(self, state):
        return [add - 1 for add in (3, 2, 1) if state[0] + add <= self.goal]

    def play(self, state, action, rng):
        total, seat = state[0] + action + 1, state[1]
        won = (total == self.goal) * (1 - 2 * seat)
        return (total, seat if (total, action) == (3, 2) else 1 - seat), (won, -won)

    def observe(self, state, player):
        return np.eye(14)[state[0]]


class Pig(plyground.PythonGame):
    """Three players roll in turn, and each is paid the face, or 3 for not rolling."""

    name, players, chance, action_count, observation_shape = "pig", 3, True, 2, (2,)

    def start(self, rng):
        return 0, int(rng.integers(6))

    def player(self, state):
        return state[0] % 3

    def legal_actions(self, state):
        return range(2 if state[0] < 6 else 0)

    def play(self, state, action, rng):
        face = int(rng.integers(1, 7)) if action else 3
        return (state[0] + 1, face), [face * (seat == state[0] % 3) for seat in range(3)]

    def observe(self, state, player):
        return state


@pytest.mark.parametrize("game", [Race, Pig])
def test_it_passes_every_check(game):
    plyground.check_game(game)


def test_a_batch_plays_as_the_methods_do():
    game, rng = Kalah(3), np.random.default_rng(0)
    batch = make_batch(game, 8, final_observation=True)
    step, states, ended = batch.reset(), [game.start(None)] * 8, 0
    for _ in range(200):
        actions = (rng.random((8, 6)) + step.action_mask).argmax(axis=1)
        step = batch.step(actions)
        for row, action in enumerate(actions.tolist()):
            state, rewards = game.play(states[row], action, None)
            is_over = not game.legal_actions(state)
            assert (step.rewards[row].tolist(), step.terminated[row]) == (rewards, is_over)
            states[row] = state = game.start(None) if is_over else state
            assert step.player[row] == state[0]
            assert tuple(step.observation[row]) == state[1]
            assert np.flatnonzero(step.action_mask[row]).tolist() == game.legal_actions(state)
            ended += is_over
    assert ended > 20


def test_an_illegal_action_forfeits_and_one_out_of_range_changes_nothing():
    batch = make_batch(Race(2), 2)
    batch.reset()
    with pytest.raises(PlygroundError, match="outside the action space"):
        batch.step([0, 3])
    step = batch.step([0, 2])
    assert step.rewards.tolist() == [[0, 0], [-1, 1]]
    assert step.illegal_action.tolist() == [False, True]
    assert [batch.game_state(row).value for row in range(2)] == [(1, 1), (0, 0)]


def test_chance_is_fair_and_follows_the_seed():
    def faces(seed):
        batch = make_batch(Pig, 600, seed=seed)
        batch.reset()
        return np.array([batch.step(np.ones(600, int)).rewards.sum(axis=1) for _ in range(2)], int)

    assert np.array_equal(faces(1), faces(1))
    assert not np.array_equal(faces(1), faces(2))
    first, second = faces(1) - 1
    counts = np.bincount(6 * first + second, minlength=36)
    assert ((counts - 600 / 36) ** 2 / (600 / 36)).sum() < 66  # chi-squared at 0.1%


def test_its_options_are_its_arguments():
    assert [Race(7).spec, Race(goal=7).spec, Race(11).spec] == ["race:goal=7"] * 2 + ["race"]
    assert make_game(f"python:class={__name__}.Race,goal=7") == Race(7) != Race()
    assert pickle.loads(pickle.dumps(Race(7).initial_state())) == Race(7).initial_state()
    with pytest.raises(PlygroundError, match="no option 'gaol'; valid choices: goal"):
        make_game(Race, gaol=7)
    for inherits_init in (Pig, broken()):
        with pytest.raises(PlygroundError, match="no option 'gaol'"):
            make_game(inherits_init, gaol=7)


def test_a_game_may_be_a_frozen_dataclass():
    @dataclasses.dataclass(frozen=True)
    class Frozen(Race):
        goal: int = 11

    assert Frozen(3).spec == "race:goal=3"
    assert make_agent("mcts", Frozen(3)).act(Frozen(3).initial_state()) == 2


@pytest.mark.parametrize(
    ("name", "line"), [("connect_four", "belongs to another game"), ("My Race", "lower-case")]
)
def test_a_name_that_a_record_would_misread_is_refused(name, line):
    for game in (kind := broken(name=name), kind()):
        with pytest.raises(PlygroundError, match=line):
            make_game(game)


@pytest.mark.parametrize("dtype", [np.uint8, bool])
def test_observations_may_have_a_type_without_a_sign(dtype):
    env = plyground.make(broken(observation_dtype=dtype))
    env.reset()
    assert env.observation_space("player_0").contains(env.last()[0])


def test_a_forfeit_keeps_a_game_for_three_zero_sum():
    batch = make_batch(broken(players=3)(2), 1)
    batch.reset()
    assert batch.step([2]).rewards.tolist() == [[-1, 0.5, 0.5]]


@pytest.mark.parametrize("paid", [-1, [-1], [-1, None]])
def test_what_a_forfeit_pays_is_checked(paid):
    batch = make_batch(broken(forfeit_rewards=lambda *_: paid)(2), 2)
    batch.reset()
    with pytest.raises(PlygroundError, match=r"^Broken\.forfeit_rewards must return .* 2 finite"):
        batch.step([2, 2])


def test_a_match_is_recorded_and_is_the_same_on_any_workers(tmp_path):
    records = []
    for workers in (1, 2):
        path = tmp_path / f"{workers}.jsonl"
        options = {"games": 20, "opening_plies": 1, "workers": workers, "record": path}
        plyground.match(Race(), "mcts:simulations=20", "random", **options)
        records.append([(each["actions"], each["returns"]) for each in list(read_record(path))[1:]])
    assert records[0] == records[1]
    for line in list(read_record(path))[1:]:
        assert list(replay(Race(), line)[-1].rewards) == line["returns"]


def test_a_module_that_fails_to_import_is_named_with_its_line(tmp_path, monkeypatch):
    (tmp_path / "half_written.py").write_text("ROWS = 3\nSQUARES = ROWS * COLUMNS\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(PlygroundError, match=r"NameError.*\(line 2 of .*half_written.py\)$"):
        make_game("python:class=half_written.Game")


def test_a_records_header_imports_nothing():
    with pytest.raises(PlygroundError, match="a file cannot have"):
        replay(f"python:class={__name__}.Race", {"seed": 0, "actions": []})


def test_an_opponent_hears_who_made_the_moves_of_a_position():
    class Listener(plyground.Agent):
        def observe(self, player, action):
            heard.append((player, action))

    heard = []
    make_gymnasium(Race, opponent=Listener(), position="2 0 1").reset()
    assert heard == [(0, 2), (0, 0), (1, 1)]


@pytest.mark.parametrize("device", [None, "cpu"])
def test_each_env_of_a_batch_starts_from_its_own_position(device):
    batch = make_batch(Race, 2, device=device)
    step = batch.step(batch.reset(options={"positions": ["0", "1 1"]}).action_mask.argmax(1))
    assert step.observation.argmax(1).tolist() == [2, 5]


@pytest.mark.slow
def test_a_search_is_an_opponent_and_plays_in_a_process_of_its_own():
    env = plyground.make_sb3(Race(12), 4, opponent="perfect", seat=1, seed=0)
    env.reset()
    rewards = [env.step(env.action_masks().argmax(axis=1))[1] for _ in range(12)]
    assert np.max(rewards) == 0 > np.min(rewards)
    result = plyground.match(Race(), "perfect", "perfect", games=2, move_time=60, workers=1)
    assert (result.wins, result.losses) == (1, 1)


def broken(**members):
    return type("Broken", (Race,), members)


class Board:
    total = 0

    def __getitem__(self, index):
        return (self.total, 0)[index]


def change_board(game, board, action, rng):
    board.total += 1
    return board, (0, 0)


@pytest.mark.parametrize(
    ("members", "line"),
    [
        ({"observe": lambda *_: [0] * 13}, r"observe must .* shape \(14,\), not shape \(13,\)"),
        ({"observe": lambda *_: None}, "observe must return numbers"),
        ({"observe": lambda *_: [np.nan] * 14}, "observe returned nan"),
        ({"observe": lambda *_: [0.5] * 14, "observation_dtype": np.int8}, "observe .* int8"),
        ({"legal_actions": lambda *_: [3]}, "legal_actions returned 3, not an action from 0 to 2"),
        ({"legal_actions": lambda *_: [-1]}, "legal_actions returned -1"),
        ({"legal_actions": lambda *_: [1, 1, 0]}, "legal_actions .* not a mask"),
        ({"legal_actions": lambda *_: None}, "legal_actions must return a list"),
        ({"legal_actions": lambda *_: []}, "legal_actions is empty at the start"),
        ({"player": lambda *_: 2}, "player returned 2"),
        ({"play": lambda _, state, *__: (state, (1, 1))}, "play .* breaks zero_sum"),
        ({"play": lambda _, state, *__: (state, 1)}, "play must return .* 2 finite"),
        ({"play": lambda _, state, *__: (state, (0,))}, "play must return .* 2 finite"),
        ({"play": lambda _, state, *__: (state, (np.inf, 0))}, "play must return .* 2 finite"),
        ({"play": lambda _, state, *__: (list(state), (0, 0))}, "play must return an immutable"),
        ({"play": lambda _, state, action, rng: rng.random()}, "play draws from rng"),
        ({"start": lambda *_: [0, 0]}, "start must return an immutable"),
        ({"perfect_information": "no"}, "perfect_information must be True or False"),
        ({"max_return": -1}, "max_return must be a number above 0"),
        ({"endless_after": 0}, "endless_after must be"),
        ({"observation_shape": 14}, "observation_shape must be a tuple"),
        ({"observation_high": np.ones(14)}, "observation_high must be one number"),
        ({"__hash__": None}, "__hash__ is missing"),
        (
            {"play": lambda _, state, *__: (state, collections.Counter({0: 1, 1: -1}))},
            "play must return .* 2 finite",
        ),
        ({"start": lambda *_: Board(), "play": change_board}, "play must return a new state"),
    ],
)
@pytest.mark.parametrize("agent", ["random", "mcts:simulations=5"])
def test_a_fault_is_one_line_that_names_the_method(members, line, agent):
    with pytest.raises(PlygroundError, match=f"^Broken.{line}") as raised:
        plyground.match(broken(**members), agent, "random", games=2, workers=1)
    assert "\n" not in str(raised.value)


def test_an_exception_deep_in_a_search_is_the_games_and_keeps_its_traceback():
    class Late(Race):
        is_armed = False

        def play(self, state, action, rng):
            return super().play(state, action // (not self.is_armed), rng)

    agent = make_agent("perfect", game := Late())
    agent.prepare()
    agent.prepare, game.is_armed = lambda: None, True
    with pytest.raises(ZeroDivisionError) as raised:
        plyground.match(game, agent, agent.clone(), games=2, workers=1)
    assert traceback.extract_tb(raised.tb)[-1].name == "play"


def test_nor_is_it_a_forfeit_when_the_search_has_a_process_of_its_own():
    class Elsewhere(Race):
        def play(self, state, action, rng):
            is_searching = any(
                "act_on_states" in frame.f_code.co_name for frame, _ in traceback.walk_stack(None)
            )
            return super().play(state, action // (not is_searching), rng)

    with pytest.raises(RuntimeError, match=r"(?s)line \d+, in play\n.*ZeroDivisionError"):
        plyground.match(Elsewhere(), "perfect", "random", games=2, move_time=60, workers=1)


class Tenths(Race):
    """Seat 0 is paid 0.1 and 0.2, and then pays 0.3 back. The last state has no text."""

    name = "tenths"

    def legal_actions(self, state):
        return [0] if state[0] < 3 else []

    def play(self, state, action, rng):
        paid = (0.1, 0.2, -0.3)[state[0]]
        return (state[0] + 1, 0), (paid, -paid)

    def format_state(self, state):
        return "." * (3 - state.value[0])


def test_solve_takes_fractions_and_a_blank_board(capsys):
    main(["solve", f"python:class={__name__}.Tenths", "--json"])
    assert '"value": 0, "result": "draw"' in capsys.readouterr().out
    with pytest.raises(SystemExit, match="2"):
        main(["solve", f"python:class={__name__}.Tenths", "0 0 0"])
    assert "nothing to solve" in capsys.readouterr().err


def test_check_game_finds_chance_that_no_seed_repeats():
    game = broken(play=lambda self, state, *_: Race.play(self, state, random.randrange(2), None))
    with pytest.raises(PlygroundError, match="play is not repeatable"):
        plyground.check_game(game)


class Guess(plyground.PythonGame):
    """Seat 1 guesses a coin that it cannot see. Its class does not say that anything is hidden."""

    name, players, zero_sum, action_count, observation_shape = "guess", 2, True, 2, (2,)

    def __init__(self, is_tossed):
        self.chance = is_tossed

    def start(self, rng):
        return 0, int(rng.integers(2)) if self.chance else 0

    def player(self, state):
        return state[0] % 2

    def legal_actions(self, state):
        return [0, 1] if state[0] < 2 else []

    def play(self, state, action, rng):
        if state[0] == 0:
            return (1, state[1] if self.chance else action), (0, 0)
        return (2, 0), (-1, 1) if action == state[1] else (1, -1)

    def observe(self, state, player):
        return state[0], 0 if self.chance or player else state[1]


@pytest.mark.parametrize("game", [Guess(True), Guess(False), broken(perfect_information=False)()])
def test_a_game_that_hides_something_is_not_searched(game):
    with pytest.raises(PlygroundError, match="mcts cannot search"):
        make_agent("mcts", game)
    assert plyground.match(game, "random", "random", games=4).games == 4


@pytest.mark.parametrize(("is_tossed", "secret"), [(True, "what chance"), (False, "the last move")])
def test_check_game_finds_a_secret_in_a_game_that_declares_none(is_tossed, secret):
    game = type("Open", (Guess,), {"perfect_information": True})(is_tossed)
    with pytest.raises(PlygroundError, match=f"perfect_information is True, .* see {secret}"):
        plyground.check_game(game)


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"pays_at_end": True}, "pays_at_end is True, but an earlier move pays"),
        ({"max_return": 11.5}, "max_return is 11.5, but a return is 12"),
        ({"allows_every_action": True, "action_count": 3}, "allows_every_action is True"),
        ({"most_steps": 5}, "lasts longer than most_steps"),
        ({"zero_sum": True}, "breaks zero_sum"),
        ({"chance": False}, "must set chance = True"),
        ({"endless_after": 5}, "legal_actions is not empty after 5 steps"),
    ],
)
def test_check_game_refutes_a_false_trait(members, cause):
    with pytest.raises(PlygroundError, match=cause):
        plyground.check_game(type("Claimed", (Pig,), members))


def test_true_traits_stand_even_where_the_observation_leaves_out_what_does_not_matter():
    members = {"perfect_information": True, "max_return": 12, "observe": lambda _, s, __: (s[0], 0)}
    assert check_traits(type("Claimed", (Pig,), members)(), 0) is None
