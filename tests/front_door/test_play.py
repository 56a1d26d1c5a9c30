import io
import json
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from PIL import Image

import plyground
from plyground.agents.evaluation.records import load_game
from plyground.cli.main import main
from plyground.envs.drawing import raster
from plyground.envs.drawing.raster import rasterise
from plyground.envs.registry import GAMES
from plyground.support.spec import format_spec
from tests.shipped import AGENTS, EVALUATORS

SMALL = {"coin_arena": "coin_arena:ticks=6", "tsp": "tsp:cities=6"}
# Black must pass after these eight moves.
BEFORE_A_PASS = ["d3", "c3", "b3", "b2", "f5", "a3", "a1", "c1"]


class Follower(plyground.Agent):
    """Knows the position only from what it is told, as an outside engine does."""

    def reset(self, seed=None):
        self.state = self.game.initial_state()

    def observe(self, player, action):
        assert player == self.state.player
        self.state = self.state.play(action)

    def act(self, observation, action_mask):
        assert np.array_equal(self.state.observation(), observation)
        return self.state.legal_actions()[0]


class Stubborn(plyground.Agent):
    def act(self, observation, action_mask):
        return 4


class Draw(plyground.PythonGame):
    """Each takes one of three cards, which lie face down. It declares nothing about that."""

    name, players, zero_sum, action_count, observation_shape = "draw", 2, True, 3, (1,)

    def start(self, rng):
        return (701, 702, 703), ()

    def player(self, state):
        return len(state[1])

    def legal_actions(self, state):
        return [] if len(state[1]) == 2 else [card for card in range(3) if card not in state[1]]

    def play(self, state, action, rng):
        won = np.sign(state[1][0] - action) if state[1] else 0
        return (state[0], (*state[1], action)), (won, -won)

    def observe(self, state, player):
        return [state[0][state[1][player]] if player < len(state[1]) else 0]


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(command, *typed):
        lines = "".join(f"{line}\n" for line in typed).encode(errors="surrogateescape")
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(lines)))
        main(command.split())
        return capsys.readouterr().out

    return run


def moves_in(path):
    played = load_game(path).playthrough
    return [played.game.format_action(move) for move in played.moves]


@pytest.mark.parametrize("name", GAMES)
def test_a_watched_game_can_be_typed_saved_and_replayed(run, name):
    command = f"play {SMALL.get(name, name)} --opponent random --seed 3"
    watched = run(f"{command} --player random --record watched.jsonl")
    played = load_game("watched.jsonl").playthrough
    turns = [turn for step in range(len(played.moves)) for turn in played.turns(step)]
    typed = [played.game.format_action(action) for seat, action in turns if seat == 0]
    typed = [move.upper() for move in typed if move != "pass"]
    shown = run(command, "help", "", "what?", "\udcff\x1b[A", typed[0], "undo", *typed, "save")
    assert shown.count("Game over") == watched.count("Game over") == 1
    assert "\x1b" not in shown
    assert load_game(f"{name}-1.jsonl").playthrough.states == played.states

    replayed = run(f"replay {name}-1.jsonl")
    assert all(str(state) in replayed for state in played.states)
    assert replayed.splitlines()[-1] in shown

    run("replay watched.jsonl --gif out/game.gif --delay 0.1")
    with Image.open("out/game.gif") as gif:
        assert gif.info["duration"] == 100
        for frame, state in ((0, played.states[0]), (gif.n_frames - 1, played.state)):
            gif.seek(frame)
            wanted = rasterise(played.game.picture(state)).astype(int)
            assert np.abs(np.array(gif.convert("RGB")) - wanted).mean() < 2


@pytest.mark.parametrize("player", ["human", "python:class=tests.players.Lowest"])
@pytest.mark.parametrize("opponent", ["human", "python:class=tests.players.Lowest"])
def test_nobody_is_shown_a_hidden_deck(run, player, opponent):
    command = f"play python:class={__name__}.Draw --player {player} --opponent {opponent} --seed 1"
    shown = run(command, "hint", "0", "1", "undo")
    assert "Game over" in shown
    assert "703" not in shown


def test_a_game_for_three_is_played_and_replayed(run):
    game = "python:class=tests.agents.evaluation.test_any_game.Convention"
    shown = run(f"play {game},players=3 --opponent python:class=tests.players.Lowest --seat 2", "1")
    assert "B (python:class=tests.players.Lowest) has -1, C (human) has -2" in shown
    run(f"match {game},players=3 random random --games 3 --workers 1 --record three")
    told = run(f"replay three --game {game} --game 3").splitlines()
    assert told[0].endswith("A (random #2) against B (random #2) against C (random)")
    assert told[-1].startswith("Game over")


def test_a_game_without_end_is_played_to_its_limit(run):
    lowest = "python:class=tests.players.Lowest"
    game = "python:class=tests.agents.evaluation.test_any_game.Stall"
    last = run(f"play {game} --player {lowest} --opponent {lowest} --record stall").splitlines()[-1]
    assert last == "Game truncated at its limit of length: a draw"
    assert run(f"replay stall --game {game}").splitlines()[-1] == last


def test_a_long_game_keeps_its_first_and_last_frames(monkeypatch):
    monkeypatch.setattr(raster, "MOST_FRAMES", 3)
    game, drawn = plyground.make_game("tic_tac_toe"), []
    states = [game.parse_position("a1b1c1a2"[:length]) for length in range(0, 9, 2)]
    gif = Image.open(io.BytesIO(raster.animate(states, 0, drawn.append)))
    assert (drawn, gif.n_frames) == ([0, 2, 4], 3)


def test_a_forced_pass_is_played_and_undo_goes_past_it(run):
    command = "play othello --opponent human --record game.jsonl --resume"
    assert "9. X (human) plays pass" in run(command, *BEFORE_A_PASS)
    run(command, "undo")
    assert moves_in("game.jsonl") == BEFORE_A_PASS[:-1]


def test_an_agent_that_follows_the_game_survives_undo_and_resuming(run):
    command = f"play tic_tac_toe --opponent python:class={__name__}.Follower --record g --resume"
    shown = run(f"{command} --seat 1", "undo", "c3", "undo", "a1", "b2")
    assert "no move to take back" in shown
    assert "a1 is illegal" in shown
    assert "X (python" in run(command, "c3", "undo", "c1").splitlines()[0]
    assert moves_in("g") == ["a1", "b2", "b1", "c1", "a2"]


def test_a_hint_finds_the_win_and_a_finished_game_can_be_taken_back(run):
    typed = ["a1", "a2", "b1", "b2", "hint", "c1", "c2", "undo", "c3", "c2"]
    shown = run("play tic_tac_toe --opponent human", *typed)
    assert "would play c1" in shown
    assert "The game is over." in shown
    assert shown.index("X (human) wins") < shown.index("O (human) wins")


def test_several_moves_fit_on_a_line_until_one_is_illegal(run):
    run("play tsp:cities=6 --opponent random --record tour", "2 0 2 1", "3 x", "4")
    assert moves_in("tour") == ["2", "0", "4"]
    run("play coin_arena --opponent random --record coins", "r d,Stay")
    assert [own for own, _ in load_game("coins").playthrough.moves] == [4, 2, 0]


def test_in_a_game_for_one_the_opponent_gets_the_same_dice(run):
    shown = run(
        "play dice --player value_iteration --opponent value_iteration --seed 5"
    ).splitlines()
    assert f"{shown[-2].removeprefix('Game over: ')}:" in shown[-1]


def test_save_overwrites_only_its_own_files(run):
    Path("notes").write_text("keep")
    typed = ["save notes", "save notes/under", "save a\0b", 'save "my game"', "b2", "save"]
    shown = run("play tic_tac_toe --opponent human", *typed)
    assert "notes exists" in shown
    assert shown.count("cannot write") == 2
    assert (Path("notes").read_text(), moves_in("my game")) == ("keep", ["b2"])


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("play chess", "unknown game"),
        ("play dice --opponent mcts", "does not suit"),
        ("play othello --opponent runs/othello_nn-1", "alphabeta:weights=FOLDER"),
        ("play othello --opponent my_agent.Corners", "python:class=module.Class"),
        ("play dice --seat 1", "seat must be"),
        ("play dice --seed -1", "seed must be"),
        ("play dice --delay nan", "delay must be"),
        ("play dice --resume", "needs the record"),
        ("play dice --record one", "exists"),
        ("play dice --record one --resume", "holds tic_tac_toe, not dice"),
        ("play tic_tac_toe --record one --resume --seed 2", "has the seed 1"),
        ("play tic_tac_toe --record match --resume", "a match's record"),
        ("play dice --record one/under", "cannot write"),
        (f"play tic_tac_toe --player python:class={__name__}.Stubborn", "failed: b2 is illegal"),
        ("replay missing", "cannot read"),
        ("replay match --game 3", "it holds 2"),
        ("replay match --game 0", "from 1"),
        ("replay match --gif match", "ends in .gif"),
        ("replay match --gif one/game.gif", "cannot write"),
        ("match dice human random --move-time 1", "leave out"),
        ("list chess", "unknown game"),
    ],
)
def test_a_mistake_is_one_line_and_harms_no_record(run, capsys, command, cause):
    run("match tic_tac_toe random random --games 2 --workers 1 --record match")
    run("play tic_tac_toe --opponent human --record one --seed 1", "b2")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(SystemExit, match="2"):
        run(command)
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_replay_tells_of_a_forfeit_and_of_an_unfinished_game(run):
    plyground.match("tic_tac_toe", Stubborn(), "random", games=2, workers=1, record="match")
    assert run("replay match").splitlines()[-2:] == [
        "X (Stubborn) forfeits: played the illegal move b2",
        "Game over: O (random) wins",
    ]
    run("play tic_tac_toe --opponent human --record one", "b2")
    assert run("replay one").endswith("not finished.\n")


@pytest.mark.parametrize(
    ("game", "typed", "seen"),
    [
        ("dice", "hhh", "] ["),
        ("coin_arena:ticks=2", "u", "you are A"),
        ("tsp:cities=2", "0\n1", "nearest to 0: 1 at"),
        ("tic_tac_toe", "a1\nb1\nc1\na2\nb2\nc2\na3\nb3\nc3", "O to move"),
    ],
)
def test_a_human_plays_a_match_from_observations(monkeypatch, capsys, game, typed, seen):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(f"{typed}\n".encode() * 20)))
    result = plyground.match(game, "human", "random", games=2, workers=2, progress=True)
    shown = capsys.readouterr()
    assert seen in shown.err
    assert not shown.out
    assert not any("forfeit" in warning for warning in result.warnings)


def test_a_human_opponent_stops_at_the_end_of_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"zz\nb2\nc3\n")))
    env = gymnasium.make("plyground/TicTacToe-v0", opponent="human", seat=0)
    env.reset(seed=0)
    assert env.step(4)[0][2, 2, 1] == 1
    with pytest.raises(KeyboardInterrupt, match="input ended"):
        env.step(0)


def test_the_list_has_every_name_and_its_defaults_build_the_game(run):
    listing, text = json.loads(run("list --json")), run("list")
    for key, registry in {"games": GAMES, "agents": AGENTS, "evaluators": EVALUATORS}.items():
        assert {entry["name"] for entry in listing[key]} == set(registry)
        assert all(f"\n  {name}" in text for name in registry)
    assert all(entry["summary"] for entry in listing["agents"] + listing["evaluators"])
    for entry in listing["games"]:
        given = {key: value for key, value in entry["options"].items() if value is not None}
        assert plyground.make_game(format_spec(entry["name"], given)).spec == entry["name"]
        assert entry["id"] in gymnasium.registry
    agents = {each["name"]: each for each in json.loads(run("list isolation --json"))["agents"]}
    assert "imitation" not in agents
    assert (agents["level"]["required"], agents["best"]["options"]["time"]) == (["n"], 0.1)


def test_help_is_also_a_word(run):
    assert run("help") == run("--help") != ""
