"""What every game promises: fixed rules, notation, options and start positions."""

import pickle

import numpy as np
import pytest

from plyground import PlygroundError, make_game
from plyground.envs.compiled.streams import new_stream
from plyground.envs.game import Game
from plyground.envs.registry import GAMES
from tests.envs.playthroughs import golden_path, random_game, transcript, variants

every_game = pytest.mark.parametrize("name", GAMES)


@every_game
def test_rules_and_observations_are_those_of_this_version(name):
    assert transcript(name) == golden_path(name).read_text()


@every_game
def test_actions_survive_notation_in_any_case(name):
    for game in variants(name):
        actions = list(range(min(game.action_count, 64)))
        written = game.format_moves(actions)
        for text in (written, f" {written.upper()}\r\n"):
            assert list(map(game.parse_action, game.split_moves(text))) == actions
        with pytest.raises(PlygroundError, match="'z99' is not a"):
            game.parse_action("z99")


@every_game
def test_options_survive_specs_and_pickling(name):
    games = variants(name)
    assert len(set(games)) == len(games)
    for game in games:
        twin = pickle.loads(pickle.dumps(game))
        assert list(random_game(twin, 0)) == list(random_game(game, 0))
        if "instance" not in game.options:
            assert make_game(game.spec) == game


@every_game
def test_kernels_write_every_entry_and_nothing_beyond(name):
    for game in variants(name):
        size = int(np.prod(game.observation_shape))
        for _, state in random_game(game, 2):
            observation = np.full(size + 256, -7, game.observation_dtype)
            mask = np.full(game.action_count + 256, -7, np.int8)
            game.rules.observe(state.words, 0, observation[128:-128])
            game.rules.mask(state.words, 0, mask[128:-128])
            for written, high in ((observation, game.observation_high), (mask, 1)):
                assert (written[:128] == -7).all()
                assert (written[-128:] == -7).all()
                assert 0 <= written[128:-128].min() <= written.max() <= high
        assert not mask[128:-128].any()


@every_game
def test_reset_forgets_the_last_game(name):
    for game in variants(name):
        *_, (_, last) = random_game(game, 3)
        used, fresh = last.words, np.zeros(game.state_size, np.int64)
        for words in (used, fresh):
            game.rules.reset(words, np.array([5]))
        assert np.array_equal(used, fresh)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("othello:rows=6", "no option 'rows'"),
        ("isolation:width=9,height=9", "from 6 to 64 squares, not 9 x 9"),
        ("isolation:width=2,height=2", "from 6 to 64 squares"),
        ("isolation:width=0", "width must be a whole number from 2 to 32"),
        ("isolation:height=4.5", "height must be a whole number"),
        ("dice:dice=40", "dice must be a whole number from 1 to 10"),
        ("dice:sides=1", "sides must be"),
        ("dice:sides=2,bias=0.5 0.6", "bias must sum to 1, not 1.1"),
        ("dice:sides=2,bias=1.5 -0.5", "each of bias must be"),
        ("dice:sides=2,bias=nan 1", "each of bias must be"),
        ("dice:values=1 2 3", "values has 3 numbers, but sides is 6"),
        ("dice:sides=2,values=4 4", "values must all differ"),
        ("dice:values=", "values must be a list"),
        ("dice:penalty=-1", "penalty must be"),
        ("dice:max_rolls=0", "max_rolls must be"),
        ("coin_arena:width=2", "width must be a whole number from 3 to 32"),
        ("coin_arena:height=33", "height must be"),
        ("coin_arena:walls=-1", "walls must be"),
        ("coin_arena:ticks=0", "ticks must be"),
        ("coin_arena:start=5 5", "on the border"),
        ("coin_arena:start=0 11", "on the border"),
        ("coin_arena:start=0", "a row and a column"),
        ("coin_arena:lifetimes=10 0", "each of lifetimes must be"),
        ("coin_arena:coin_values=", "coin_values must be a list"),
        ("coin_arena:max_coins=0", "max_coins must be"),
        ("coin_arena:collision_penalty=inf", "collision_penalty must be"),
        ("tsp:cities=0", "cities must be a whole number from 1 to 100000"),
        ("tsp:instance=nowhere.tsp", "nowhere.tsp: cannot be read"),
    ],
)
def test_bad_options_name_their_cause(spec, cause):
    with pytest.raises(PlygroundError, match=cause):
        make_game(spec)


@pytest.mark.parametrize("values", [3, "12", np.array(3), np.ones((2, 2)), []])
def test_a_list_option_must_be_a_list(values):
    with pytest.raises(PlygroundError, match=r"^values must be a list of numbers, not .*$"):
        make_game("dice", sides=2, values=values)


@pytest.mark.parametrize(
    ("spec", "text", "cause"),
    [
        ("othello", "f5f5", "move 2 of 'f5f5': f5 is illegal"),
        ("othello", "-" * 64 + " X", "cannot arise"),
        ("connect_four", "1111111", "move 7 .* 1 is illegal"),
        ("connect_four", "48", "'8' is not a move"),
        ("connect_four", "12121212", "move 8 .* the game is over"),
        ("connect_four", 4453, "must be text"),
        ("tic_tac_toe", "b2 b2", "b2 is illegal"),
        ("isolation", "d4 a1 d5", "d5 is illegal"),
        ("dice", "1 2", "the 3 values"),
        ("dice", "1 2 7", "cannot show '7'"),
        ("dice", "1 2 x", "cannot show 'x'"),
        ("dice:sides=2,bias=0 1", "1 2 2", "cannot show '1'; valid choices: 2"),
        ("coin_arena", "A.B", "11 rows of 11"),
        ("coin_arena:width=3,height=3", "A../.../...", "one A and one B"),
        ("coin_arena:width=3,height=3", "A.@/.../...", "one A and one B"),
        ("coin_arena:width=3,height=3", "@.0/.../...", "not '0'"),
        ("coin_arena:width=3,height=3,max_coins=1", "@12/.../...", "max_coins is 1"),
        ("coin_arena:width=3,height=3,coin_values=1", "@.2/.../...", "not among coin_values"),
        ("tsp", "0 1", "random cities cannot start from a given position"),
    ],
)
def test_bad_positions_name_their_cause(spec, text, cause):
    with pytest.raises(PlygroundError, match=cause):
        make_game(spec).parse_position(text)


def test_a_game_of_chance_without_a_notation_for_positions_says_so():
    class Pig(Game):
        name, chance = "pig", True

    with pytest.raises(PlygroundError, match="pig cannot start from a given position"):
        Pig().parse_position("3 4 5")


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda game: game.perft(2, "44"), "expected a State"),
        (lambda game: game.parse_action(4), "must be text"),
        (lambda game: game.state_from_observation([[0], [0, 1]]), "one length"),
        (lambda game: make_game("dice", penalty=10**400), "finite number"),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named(mistake, cause):
    with pytest.raises(PlygroundError, match=cause):
        mistake(make_game("connect_four"))


@pytest.mark.parametrize("name", ["dice", "coin_arena", "tsp"])
def test_a_seed_gives_a_move_the_stream_that_numpy_derives_from_it(name):
    game = make_game(name)
    seeds = [0, 2**32 - 1, 2**32, 2**63 - 1, 2**63, 2**70]
    seeds += list(np.random.default_rng(0).integers(2**63, size=40))
    state = game.initial_state(0)
    for seed in seeds:
        state = game.initial_state(seed) if state.is_over else state
        moves = [state.legal_actions(seat)[0] for seat in range(game.players)]
        expected = state.step(moves, new_stream(seed))
        state = state.play(moves if game.simultaneous else np.int64(moves[0]), seed)
        assert (state, state.rewards) == (expected, expected.rewards)


def test_a_move_without_a_seed_draws_afresh_and_is_still_checked():
    dice, tour = (make_game(name).initial_state(0) for name in ("dice", "tsp"))
    assert len({dice.play(0) for _ in range(20)}) > 1
    for action, seed, cause in [(2, 0, "is illegal"), (True, 0, "action"), (1, -1, "seed")]:
        with pytest.raises(PlygroundError, match=cause):
            tour.play(2).play(action, seed)
