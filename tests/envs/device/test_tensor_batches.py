import functools
import math
import shutil
import subprocess
import sys
import types
from unittest import mock

import numpy as np
import pytest
import torch

import plyground
from examples.hex import Hex
from plyground.envs.compiled.kernel import kernel
from plyground.envs.connect_four.game import ConnectFour
from plyground.envs.device import cuda
from plyground.envs.device.batch import CudaBatch, build_tensor_batch
from plyground.envs.device.one_game import NeedsHostError, make_one_game
from plyground.envs.device.ptx import compile_ptx, kernel_code
from plyground.envs.dice.game import Dice
from plyground.envs.engine.runner import Runner
from plyground.envs.game import Game
from plyground.envs.rules import RUNNING, TERMINATED, Rules
from plyground.envs.tsp.distances import GEOGRAPHICAL, ROUNDED
from plyground.envs.tsp.instance import Instance
from plyground.support.errors import PlygroundWarning
from tests.agents.search.test_general import Gamble
from tests.envs.device import no_gpu
from tests.envs.episodes import COPIERS, legal_choices, refused
from tests.envs.test_truncation import CompiledCircle

OTHERS = [
    "othello",
    "isolation",
    "tic_tac_toe",
    "dice",
    "coin_arena:ticks=9",
    "coin_arena:ticks=9,players=3,reward=team,sight=2",
    "tsp:cities=6",
    "connect_four:rows=5,columns=9,connect=5",
    "tic_tac_toe:rows=9,columns=9,connect=3",
    "othello:size=6",
    Hex(size=5),
]
GAMES = [
    "connect_four",
    *(pytest.param(each, marks=pytest.mark.slow, id=str(each)) for each in OTHERS),
]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.fixture(
    params=["cpu", "the GPU's kernel on the CPU", pytest.param("cuda", marks=needs_gpu)]
)
def make(request, monkeypatch):
    if request.param in ("cpu", "cuda"):
        return functools.partial(plyground.make_batch, device=request.param)
    return functools.partial(no_gpu.make_batch, monkeypatch)


def assert_same(step, expected):
    for tensor, array in zip(step, expected, strict=True):
        assert (tensor is None) == (array is None)
        if array is not None:
            np.testing.assert_array_equal(tensor.cpu().numpy(), array, strict=True)


def play_side_by_side(tensors, arrays, steps, **reset):
    rng, step = np.random.default_rng(0), arrays.reset(**reset)
    assert_same(tensors.reset(**reset), step)
    ended = 0
    for number in range(steps):
        actions = legal_choices(rng, step.action_mask)
        if number % 7 == 6:
            actions[:3] = step.action_mask[:3].argmin(axis=-1)
        step = arrays.step(actions)
        assert_same(tensors.step(torch.tensor(actions, device=tensors.device)), step)
        ended += (step.terminated | step.truncated).sum()
    assert tensors.game_state(1) == arrays.game_state(1)
    if arrays.game.compiled:
        assert tensors.state_words()[1].tolist() == arrays.game_state(1).words.tolist()
    return ended


@pytest.mark.parametrize("options", [{}, {"opening_plies": 2, "final_observation": True}])
@pytest.mark.parametrize("game", GAMES)
def test_tensors_play_the_games_that_arrays_play(make, game, options):
    arrays = plyground.make_batch(game, 131, seed=5, **options)
    tensors = make(game, 131, seed=5, **options)
    assert play_side_by_side(tensors, arrays, 70) > 100
    # Without a seed the streams run on, wherever they are kept.
    play_side_by_side(tensors, arrays, 3)
    play_side_by_side(tensors, arrays, 3, seed=1)


def test_each_env_can_start_from_its_own_position(make):
    tensors, arrays = make("connect_four", 3), plyground.make_batch("connect_four", 3)
    play_side_by_side(tensors, arrays, 30, options={"positions": ["4", "444444", "1212"]})


def test_a_game_in_plain_python_gives_tensors_too():
    tensors, arrays = plyground.make_batch(Gamble, 9, device="cpu"), plyground.make_batch(Gamble, 9)
    assert play_side_by_side(tensors, arrays, 20, seed=0) > 9
    positions = [Gamble().initial_state().play(1, seed) for seed in range(9)]
    assert tensors.reset(options={"positions": positions}).player.tolist() == [
        each.player for each in positions
    ]


def test_looked_up_tic_tac_toe_and_shared_threads_play_the_same_games(monkeypatch):
    for shared in (False, True):
        if shared:
            monkeypatch.setattr("plyground.envs.engine.runner._BYTES_A_THREAD", 1)
        tensors = plyground.make_batch("tic_tac_toe", 40, device="cpu", workers=2)
        assert play_side_by_side(tensors, plyground.make_batch("tic_tac_toe", 40), 20) > 40


@pytest.mark.parametrize(
    ("actions", "cause"),
    [
        (np.zeros(3, np.int64), "not ndarray"),
        (torch.zeros(4, dtype=torch.int64), r"shape \(3,\) .* not torch.int64 of \(4,\)"),
        (torch.zeros(3, 1, dtype=torch.int64), r"of \(3, 1\)"),
        (torch.zeros(3), "not torch.float32"),
        (torch.zeros(3, dtype=torch.bool), "not torch.bool"),
        (torch.zeros(3, dtype=torch.int64).to_sparse(), "a sparse one"),
        (torch.zeros(3, dtype=torch.int64, device="meta"), "not one on meta"),
    ],
)
def test_bad_actions_leave_the_batch_as_it_was(make, actions, cause):
    batch = make("connect_four", 3, position="4")
    with refused("call reset"):
        batch.step(torch.zeros(3, dtype=torch.int64, device=batch.device))
    batch.reset()
    with refused(cause):
        batch.step(actions.to(batch.device) if getattr(actions, "is_cpu", False) else actions)
    assert {batch.game_state(row) for row in range(3)} == {batch.game.parse_position("4")}


def test_any_tensor_of_whole_numbers_will_do(make):
    batch = make("connect_four", 3)
    wide = torch.tensor([[1, 0], [2, 0], [3, 0]], device=batch.device)
    for actions in (wide[:, 0], wide[:, 0].to(torch.uint8), wide[:, 0].int()):
        batch.reset()
        assert batch.step(actions).observation.sum((1, 3)).argmax(1).tolist() == [1, 2, 3]


def test_an_action_out_of_range_is_refused_on_the_cpu_and_forfeits_on_a_gpu(make):
    batch = make("connect_four", 3)
    batch.reset()
    actions = torch.tensor([7, 0, -(2**40)], device=batch.device)
    if isinstance(batch, CudaBatch):
        assert batch.step(actions).rewards.tolist() == [[-1, 1], [0, 0], [-1, 1]]
    else:
        with refused("action 7 in env 0 is outside"):
            batch.step(actions)


@pytest.mark.parametrize("device", ["cuda:99", "gpu", "meta", "xla", 1.5])
def test_a_missing_device_is_named(device):
    with refused(rf"^the device {device!r} is not available: [^\n]+$"):
        plyground.make_batch("connect_four", device=device)


def test_a_step_never_writes_to_what_the_caller_still_holds(make):
    batch = make("connect_four", 4)
    batch.reset()
    steps = [batch.step(torch.full((4,), column, device=batch.device)) for column in range(7)]
    assert [step.observation.sum() for step in steps] == [4 * stones for stones in range(1, 8)]


@pytest.mark.parametrize("copier", COPIERS)
def test_a_copy_on_the_cpu_plays_on_by_itself(copier):
    batch, actions = plyground.make_batch("connect_four", 2, device="cpu"), torch.tensor([0, 1])
    batch.reset()
    batch.step(actions)
    twin = copier(batch)
    assert twin.step(actions).observation.sum() == batch.step(actions).observation.sum() == 4


@pytest.mark.parametrize("game", GAMES)
def test_the_rules_compile_to_ptx_that_needs_nothing_from_the_host(game, tmp_path):
    code = kernel_code(make_one_game(Runner(plyground.make_game(game)), keeps_finals=True))
    text = compile_ptx(code, "sm_80")
    assert ".entry step(" in text
    assert ".extern" not in text
    if shutil.which("ptxas"):
        (tmp_path / "step.ptx").write_text(text)
        subprocess.run(["ptxas", "-arch=sm_90", "step.ptx"], cwd=tmp_path, check=True)


@pytest.mark.parametrize("metric", [ROUNDED, GEOGRAPHICAL])
def test_a_tour_of_given_cities_steps_on_the_device(monkeypatch, metric):
    """Its rules call `math.sqrt`."""
    instance = Instance(np.random.default_rng(0).uniform(0, 60, (6, 2)), metric)
    game = plyground.make_game("tsp", instance=instance)
    code = kernel_code(make_one_game(Runner(game), keeps_finals=False))
    assert ".extern" not in compile_ptx(code, "sm_80")
    tensors, arrays = no_gpu.make_batch(monkeypatch, game, 5), plyground.make_batch(game, 5)
    assert play_side_by_side(tensors, arrays, 13, seed=0) >= 10


def test_a_game_is_truncated_on_the_device_too(make):
    tensors, arrays = make(CompiledCircle, 200), plyground.make_batch(CompiledCircle, 200)
    play_side_by_side(tensors, arrays, 8, seed=0)
    actions = torch.zeros(200, dtype=torch.int64, device=tensors.device)
    tensors.reset()
    assert [tensors.step(actions).truncated.sum() for _ in range(10)] == [0, 0, 0, 0, 200] * 2


class SineRules(Rules):
    @kernel
    def reset(self, state, stream):
        state[0] = RUNNING

    @kernel
    def step(self, state, actions, rewards, stream):
        state[0], rewards[0] = TERMINATED, math.sin(actions[0])

    @kernel
    def status(self, state):
        return state[0]

    @kernel
    def observe(self, state, player, observation):
        observation[0] = 0

    @kernel
    def mask(self, state, player, mask):
        mask[:] = state[0] == RUNNING


class Sine(Game):
    name, players, state_size, action_count, observation_shape = "sine", 1, 1, 2, (1,)
    rules = SineRules()


@kernel
def fibonacci(index):
    return index if index < 2 else fibonacci(index - 1) + fibonacci(index - 2)


class RecursiveRules(SineRules):
    @kernel
    def step(self, state, actions, rewards, stream):
        state[0], rewards[0] = TERMINATED, fibonacci(actions[0])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rules", "cause"), [(SineRules, "use llvm.sin.f64, which"), (RecursiveRules, "are recursive")]
)
def test_rules_that_only_the_host_can_run_are_found_out(rules, cause):
    game = Sine()
    game.rules = rules()
    with pytest.raises(NeedsHostError, match=cause):
        compile_ptx(kernel_code(make_one_game(Runner(game), False)), "sm_80")


class HarshDice(Dice):
    def forfeit_rewards(self, words, offender):
        return [-1000.0]


@pytest.mark.parametrize(
    ("game", "illegal", "device", "cause"),
    [
        (ConnectFour, "raise", "cuda", "has to look at every action"),
        (Gamble, "forfeit", "cuda", "its rules are plain Python"),
        (HarshDice, "forfeit", "cuda", "its forfeit_rewards is Python"),
        (ConnectFour, "forfeit", "meta", "only for NVIDIA's GPUs"),
    ],
)
def test_games_that_cannot_step_on_the_device_say_so_once(game, illegal, device, cause):
    with pytest.warns(PlygroundWarning, match=f"steps on the CPU.*{cause}") as warned:
        batch = build_tensor_batch(Runner(game(), illegal=illegal), 0, False, torch.device(device))
    assert len(warned) == 1
    if device == "meta":
        assert batch.reset().observation.is_meta


def test_a_step_is_one_launch_of_enough_threads_on_torch_s_stream(monkeypatch):
    driver = mock.Mock()
    success = driver.CUresult.CUDA_SUCCESS
    driver.cuModuleLoadData.return_value = success, "module"
    driver.cuModuleGetFunction.return_value = success, "function"
    driver.cuCtxGetCurrent.return_value = success, "context"
    driver.cuLaunchKernel.return_value = driver.cuCtxPushCurrent.return_value = (success,)
    monkeypatch.setitem(sys.modules, "cuda.bindings", types.SimpleNamespace(driver=driver))
    monkeypatch.setattr(cuda, "compile_ptx", lambda code, architecture: architecture)
    monkeypatch.setattr(cuda, "torch", mock.MagicMock())
    cuda.torch.cuda.get_device_capability.return_value = 9, 0
    cuda.torch.cuda.current_stream().cuda_stream = 77
    cuda.load_kernel.__wrapped__("code", "cuda:0")(129, [8, 16])
    driver.cuModuleLoadData.assert_called_once_with(b"sm_80\0")
    *launch, (values, _), _ = driver.cuLaunchKernel.call_args.args
    assert (launch, values) == (["function", 2, 1, 1, 128, 1, 1, 0, 77], (129, 8, 16))
    # The thread that launches may be new, and then has no context of its own.
    assert driver.mock_calls[-3::2] == [
        mock.call.cuCtxPushCurrent("context"),
        mock.call.cuCtxPopCurrent(),
    ]


@needs_gpu
def test_a_cuda_graph_captures_a_step():
    tensors = plyground.make_batch("othello", 300, seed=0, device="cuda")
    arrays, graph = plyground.make_batch("othello", 300, seed=0), torch.cuda.CUDAGraph()
    actions = torch.zeros(300, dtype=torch.int64, device="cuda")
    tensors.reset()
    with torch.cuda.graph(graph):
        captured = tensors.step(actions)
    rng, step = np.random.default_rng(0), arrays.reset()
    for _ in range(70):
        chosen = legal_choices(rng, step.action_mask)
        actions.copy_(torch.from_numpy(chosen))
        graph.replay()
        assert_same(captured, step := arrays.step(chosen))
