import shutil

import numpy as np
import pytest
import torch

import plyground
from plyground.agents.ppo.agent import FORMAT
from plyground.cli.main import main
from plyground.train import checkpoint
from plyground.train.ppo import Ppo
from plyground.train.ppo_parts.league import League
from plyground.train.run import read_run
from plyground.web.agents import agent_choices
from tests.agents.alphazero.games import Takeaway
from tests.agents.ppo import toys
from tests.conftest import ROOT
from tests.envs.episodes import refused
from tests.train.test_othello_nn import model_bytes

STORED = ROOT / "tests" / "formats" / "ppo-run-v1"
SMALL = "--width 16 --depth 1 --envs 32 --rollout 4 --batch-size 64 --learning-rate 0.02"


def spec_of(kind):
    return f"python:class={kind.__module__}.{kind.__name__}"


def train(folder, game, flags, named=""):
    game = game if isinstance(game, str) else spec_of(game)
    Ppo.main(["--run-dir", str(folder), "--game", game, "--match-games", "0", *flags.split()])
    return plyground.make_agent(f"ppo:path={folder}{named}", game)


def heads(agent):
    """Each seat's chance of showing heads."""
    return agent.action_probabilities(np.eye(2), np.ones((2, 2)))[:, 0]


def test_it_values_a_game_that_is_always_cut_off_as_if_it_went_on(tmp_path):
    agent = train(tmp_path, toys.Treadmill, f"{SMALL} --steps 8000 --gamma 0.8")
    logits, value = agent.network(torch.ones(1, 1), None)
    assert logits.argmax() == 1
    assert agent.value_scale * value.item() == pytest.approx(5, abs=0.5)
    assert read_run(tmp_path).result["truncated"] == 8064 // 2


def test_values_are_shares_of_no_more_than_max_value(tmp_path):
    assert train(tmp_path, toys.Secrets, f"{SMALL} --steps 256 --max-value 4").value_scale == 4


def test_rounds_grow_until_the_games_end(tmp_path):
    agent = train(
        tmp_path, toys.Corridor, f"{SMALL} --steps 12000 --gae-lambda 0", ",temperature=1"
    )
    assert agent.action_probabilities([[0, 1]], [[1, 1]])[0, 1] > 0.9


def test_three_seats_each_learn_from_their_own_cards(tmp_path):
    agent = train(tmp_path, toys.Secrets, f"{SMALL} --steps 6000", ",temperature=0")
    views = np.eye(3)[[(card, seat) for card in range(3) for seat in range(3)]]
    assert agent.act_batch(views, [[1, 1, 1, 0]] * 9).tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]


def test_self_play_finds_a_mixed_equilibrium_and_the_agent_draws_from_it(tmp_path):
    flags = "--envs 64 --batch-size 256 --entropy 0.5 --final-entropy 0.5 --learning-rate 0.01"
    agent = train(tmp_path, toys.Pennies, f"{SMALL} --steps 8000 {flags}")
    # The quantal response equilibrium at this bonus, where the returns' deviation is 1.3.
    np.testing.assert_allclose(heads(agent), [0.43, 0.3], atol=0.1)
    drawn = agent.act_batch(np.eye(2)[[0] * 2000], np.ones((2000, 2)), np.arange(2000))
    assert (drawn == 0).mean() == pytest.approx(heads(agent)[0], abs=0.04)


def test_with_opponents_alone_it_learns_the_best_response(tmp_path):
    rival = spec_of(toys.Heads)
    agent = train(
        tmp_path, toys.Pennies, f"{SMALL} --steps 3000 --opponents {rival} --match-games 4"
    )
    assert heads(agent).tolist() == [1, 0]
    assert read_run(tmp_path).result["measures"][f"match/{rival}/return"]["value"] == 2


def test_self_play_learns_who_gains_when_a_player_moves_twice(tmp_path):
    agent = train(tmp_path, Takeaway, f"{SMALL} --steps 10000")
    assert plyground.match(agent.game, agent, "random", games=200, seed=0, workers=1).score > 0.8


def test_a_league_draws_those_who_still_win():
    league = League([["fixed"]], None)
    for _ in range(3):
        league.add({})
    for member, mean_return in enumerate([1.0, 0.0, -1.0]):
        league.note(member, mean_return)
    np.testing.assert_allclose(league.chances(), np.array([0.05, 0.25, 1, 1]) / 2.3)


def test_a_league_grows_and_threads_change_nothing(tmp_path):
    flags = "--preset smoke --league 2 --opponents random --opening-plies 2 --workers"
    for workers in "12":
        train(tmp_path / workers, "tic_tac_toe", f"{flags} {workers}")
    assert model_bytes(tmp_path / "1") == model_bytes(tmp_path / "2")
    run = read_run(tmp_path / "1")
    assert (run.result["step"], len(run.curves["opponents/exploiter_return"])) == (4096, 2)


@pytest.mark.parametrize("network", ["table", "mlp"])
def test_with_symmetries_a_turned_board_gets_the_turned_policy(tmp_path, network):
    flags = f"--preset smoke --steps 1024 --network {network} --symmetries 8"
    agent = train(tmp_path, "tic_tac_toe", flags, ",temperature=1")
    step = plyground.make_batch(agent.game, 40, opening_plies=3).reset(0)
    policy = agent.action_probabilities(step.observation, step.action_mask)
    assert policy[step.action_mask != 0].std() > 0.003
    for symmetry in range(8):
        turned = agent.game.transform(step.observation, step.action_mask, symmetry)
        expected = agent.game.transform(None, policy, symmetry)[1]
        np.testing.assert_allclose(agent.action_probabilities(*turned), expected, atol=4e-4)


@pytest.mark.parametrize(
    ("given", "opponents", "share"),
    [
        ({}, ("greedy", "random"), 0.25),
        ({"self_play": 1}, (), 1),
        ({"opponents": ()}, (), 1),
        ({"opponents": ("planner",)}, ("planner",), 0),
    ],
)
def test_a_games_own_partners_give_way_to_the_flags(given, opponents, share):
    options = Ppo.Options(game="coin_arena", **given).tuned()
    options.check()
    assert (options.opponents, options.self_play) == (opponents, share)


def test_a_users_network_repeats_exactly_and_must_be_named_to_play(tmp_path):
    name = f"{toys.__name__}.Dropping"
    flags = f"--preset smoke --steps 1024 --league 1 --network {name}:width=5 --workers"
    for workers in "12":
        agent = train(tmp_path / workers, "tic_tac_toe", f"{flags} {workers}", f",network={name}")
    assert model_bytes(tmp_path / "1") == model_bytes(tmp_path / "2")
    assert agent.network.body[1].out_features == 5
    with refused("a file imports nothing"):
        plyground.make_agent(f"ppo:path={tmp_path / '1'}", "tic_tac_toe")


@pytest.mark.parametrize(
    ("game", "flags", "cause"),
    [
        ("dice", "--opponents random", "has one player"),
        ("dice", "--league 3", "has one player"),
        ("tic_tac_toe", "--self-play 0.5", "--self-play must be"),
        ("tic_tac_toe", "--opponents nobody", "nobody"),
        ("tic_tac_toe", "--network transformer", "valid choices"),
        ("tic_tac_toe", "--opponents gtp:command=true", "at most 32"),
        ("tic_tac_toe", "--final-entropy 0", "must be above 0"),
        ("tic_tac_toe", "--symmetries 9", "--symmetries must be"),
        ("tic_tac_toe", "--symmetries 3 --network mlp --width 48", "form no group"),
        ("tic_tac_toe", "--symmetries 8 --network mlp --width 20", "multiple"),
        ("tic_tac_toe", "--symmetries 2 --network resnet", "a table or an mlp"),
        ("tic_tac_toe", "--network centred", "centred:plane=N"),
        ("tic_tac_toe", "--network centred:plane=0 --width 32", "multiple of 64"),
        ("dice", "--network centred:plane=0", "rows, columns and planes"),
        ("tic_tac_toe", "--gamma 2", "--gamma"),
        ("tic_tac_toe", "--envs 1 --shards 2", "--shards"),
        ("tic_tac_toe", "--envs 100000000", "limit is 2 GB"),
        ("tic_tac_toe", "--device cuda:99", "not available"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(tmp_path, game, flags, cause):
    with refused(cause):
        train(tmp_path / "run", game, flags)
    assert not (tmp_path / "run").exists()


def test_a_run_that_diverges_says_so(tmp_path):
    with refused("diverged"):
        train(tmp_path, toys.Treadmill, f"{SMALL} --steps 2000 --learning-rate 1e30")


def test_version_1_plays_resumes_and_is_offered_in_the_page(tmp_path):
    """Stopped halfway, with a past self and an exploiter in its league."""
    game, run = plyground.make_game("tic_tac_toe"), shutil.copytree(STORED, tmp_path / "run")
    agent, start = plyground.make_agent(f"ppo:path={run},temperature=1", game), game.initial_state()
    chances = agent.action_probabilities([start.observation()], [start.action_mask()])
    np.testing.assert_allclose(chances[0, :5], [0.127, 0.085, 0.147, 0.078, 0.158], atol=1e-3)
    assert agent_choices(game, tmp_path)["run:run"].spec.startswith("ppo:path=")
    assert Ppo.main(["--resume", "--run-dir", str(run)])["step"] == 4096


def test_a_damaged_league_is_refused(tmp_path):
    path = shutil.copytree(STORED, tmp_path / "run") / "checkpoint.safetensors"
    tensors, header = checkpoint.FORMAT.load(path)
    tensors["league/networks/1/head.bias"] = np.zeros(3, np.float32)
    checkpoint.FORMAT.save(path, tensors, **header)
    with refused("league .* is damaged"):
        Ppo.main(["--resume", "--run-dir", str(path.parent)])


@pytest.mark.parametrize("dtype", [np.bool_, np.uint16, np.int64, np.float16, np.float64])
def test_observations_may_have_any_type(tmp_path, monkeypatch, dtype):
    monkeypatch.setattr(toys.Secrets, "observation_dtype", dtype)
    monkeypatch.setattr(toys.Secrets, "endless_after", 2)
    train(tmp_path, toys.Secrets, f"{SMALL} --steps 256")
    assert read_run(tmp_path).result["truncated"] == 128


def test_the_agent_refuses_what_it_cannot_play(tmp_path):
    with refused("was trained for tic_tac_toe"):
        plyground.make_agent(f"ppo:path={STORED}", "connect_four")
    weights, header = FORMAT.load(STORED / "model.safetensors")
    FORMAT.save(tmp_path / "model.safetensors", weights, **header | {"temperature": -1})
    with refused("is damaged: its temperature"):
        plyground.make_agent(f"ppo:path={tmp_path}", "tic_tac_toe")


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags",
    [
        "--game dice",
        "--game tsp",
        "--game othello --network resnet --width 8 --depth 1",
        "--game isolation --league 1 --exploiter-share 0",
        "--game coin_arena:players=3,sight=2 --opponents greedy --self-play 0.5",
        "--game openspiel:name=goofspiel --league 1",
        "--game openspiel:name=kuhn_poker,players=3 --minutes 0.02 --league 2",
        pytest.param(
            "--game connect_four --device cuda --league 1",
            marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU"),
        ),
    ],
)
def test_every_kind_of_game_trains_and_is_measured(tmp_path, flags):
    words = f"train ppo --preset smoke --match-games 2 {flags}".split()
    main([*words, "--run-dir", str(tmp_path)])
    assert any(tag.startswith("match/random/") for tag in read_run(tmp_path).result["measures"])


@pytest.mark.parametrize(("game", "count"), [("isolation", 8), ("isolation:width=5,height=4", 4)])
def test_a_profile_ties_by_no_more_symmetries_than_its_board_has(game, count):
    assert Ppo.Options(game=game).tuned().symmetries == count


@pytest.mark.parametrize("game", ["isolation", "coin_arena"])
def test_a_stored_run_gains_no_ties_and_no_cap_on_resuming(game):
    options = Ppo.Options(game=game, resume=True).tuned()
    assert (options.symmetries, options.max_value) == (1, 0)
