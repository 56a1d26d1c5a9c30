"""The server's answers, asked for in this process."""

import json
import lzma
import os
import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import plyground
from plyground.agents.evaluation.records import load_game, read_record
from plyground.agents.registry import agents_for
from plyground.agents.tic_tac_toe.td import SHIPPED_TABLE
from plyground.envs.registry import GAMES
from plyground.web.app import make_app
from plyground.web.games import GameStore
from tests.conftest import ROOT

START = {"game": "othello", "seed": 0, "actions": []}
CITIES = """TYPE: TSP
DIMENSION: 4
EDGE_WEIGHT_TYPE: EUC_2D
NODE_COORD_SECTION
1 0 0
2 30 0
3 30 40
4 0 40
"""


@pytest.fixture
def runs(tmp_path):
    (tmp_path / "runs").mkdir()
    return tmp_path / "runs"


@pytest.fixture
def client(runs):
    return make_app(GameStore(runs)).test_client()


def ask(client, route, game, actions=(), seed=0, **fields):
    body = {"game": game, "seed": seed, "actions": list(actions), **fields}
    response = client.post(f"/api/{route}", json=body)
    assert response.status_code == 200, response.text
    return response.json


def offered(client, game):
    return [
        each["id"] for each in client.get("/api/menu", query_string={"game": game}).json["agents"]
    ]


def assert_refused(response, status, words):
    assert (response.status_code, list(response.json)) == (status, ["error"])
    assert words in response.json["error"]
    assert "\n" not in response.json["error"]


def make_run(folder, trainer, model):
    folder.mkdir(parents=True)
    (folder / "options.json").write_text(json.dumps({"trainer": trainer, "options": {}}))
    (folder / "model.safetensors").write_bytes(model)


@pytest.mark.parametrize("name", GAMES)
def test_a_recorded_game_replays_to_its_result(client, runs, name):
    plyground.match(name, "random", "random", games=2, seed=1, record=runs / "a.jsonl")
    _, line, *_ = read_record(runs / "a.jsonl")
    (runs / "curves.jsonl").write_text('{"format": "plyground curves", "version": 1}')
    [record] = client.get("/api/menu").json["records"]
    first, *_ = client.get("/api/record", query_string={"name": record}).json["games"]
    view = ask(client, "position", name, first["actions"], first["seed"])
    assert view["returns"] == pytest.approx(line["returns"])
    assert (view["movers"], view["legal"], len(view["history"])) == ([], [], len(line["actions"]))


@pytest.mark.parametrize("name", GAMES)
def test_the_shipped_agents_are_offered_and_no_outsider(client, name):
    names = {each.partition(":")[0] for each in offered(client, name)}
    left_out = set(agents_for(plyground.make_game(name))) - names
    assert not names & {"gtp", "nboard", "python", "human"}
    assert ("perfect" in left_out) == (name in ("othello", "isolation"))
    for agent in left_out - {"gtp", "nboard", "python", "human", "perfect"}:
        with pytest.raises(plyground.PlygroundError):
            plyground.make_agent(agent, name)


@pytest.mark.slow
@pytest.mark.parametrize("name", GAMES)
def test_every_offered_agent_moves(client, name):
    # Late enough for Connect Four's solver to be quick.
    actions = [3, 3, 3, 3, 2, 4, 4, 2, 2, 4, 0, 6] if name == "connect_four" else []
    legal = [move["action"] for move in ask(client, "position", name, actions)["legal"]]
    for agent in offered(client, name):
        assert ask(client, "move", name, actions, agent=agent)["action"] in legal, agent


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"actions": [0]}, "move 1: a1 is illegal; legal: d3 c4 f5 e6"),
        ({"actions": [37, 37]}, "move 2: f5 is illegal"),
        ({"actions": [64]}, "pass is illegal"),
        ({"actions": [65]}, "from 0 to 64"),
        ({"actions": [-1]}, "from 0 to 64"),
        ({"actions": [10**30]}, "from 0 to 64"),
        ({"actions": ["f5"]}, "whole number"),
        ({"actions": [37.0]}, "whole number"),
        ({"actions": [None]}, "whole number"),
        ({"actions": [{}]}, "whole number"),
        ({"actions": [[37, 37]]}, "takes 1 action"),
        ({"actions": [[[37], 1]]}, "a move is a number"),
        ({"actions": "37"}, "must be a list"),
        ({"actions": [0] * 2001}, "at most 2,000"),
        ({"game": "tic_tac_toe", "actions": [0, 3, 1, 4, 2, 5]}, "move 6: the game is over"),
        ({"game": "coin_arena", "actions": [1]}, "takes 2 action"),
        ({"seed": None}, "seed must be a whole number"),
        ({"seed": 2**53}, "seed must be a whole number"),
        ({"game": "chess"}, "valid choices: othello"),
        ({"game": ["othello"]}, "game must be text"),
        ({"game": "isolation:width=5"}, "unknown game"),
        ({"colour": 1}, "unknown field 'colour'"),
    ],
)
def test_a_mistake_is_named(client, change, words):
    assert_refused(client.post("/api/position", json=START | change), 400, words)


@pytest.mark.parametrize("route", ["position", "move", "values", "save"])
def test_a_malformed_body_is_refused(client, route):
    def post(data, kind="application/json"):
        return client.post(f"/api/{route}", data=data, content_type=kind)

    for body in (b"", b"{", b"[]", b"null", b"\xff\xfe\xfd", b"[" * 50_000, b"1" * 5000):
        assert_refused(post(body), 400, "JSON object")
    assert_refused(post(b'{"seed": 0}'), 400, "lacks game, actions")
    assert_refused(post(json.dumps(START), "text/plain"), 415, "application/json")
    assert_refused(post(b" " * 70_000), 413, "65,536 bytes")
    assert_refused(client.get(f"/api/{route}"), 405, "not allowed")


def test_only_a_seat_that_is_to_move_can(client):
    over = {"game": "tic_tac_toe", "seed": 0, "actions": [0, 3, 1, 4, 2]}
    for body, words in [
        (START | {"seat": 1}, "seat 1 is not to move"),
        (START | {"seat": 2}, "from 0 to 1"),
        (over | {"seat": 1}, "the game is over"),
    ]:
        assert_refused(client.post("/api/move", json=body | {"agent": "random"}), 400, words)
        assert_refused(client.post("/api/values", json=body), 400, words)


def test_no_request_names_a_command_a_module_or_a_path(client, tmp_path, monkeypatch):
    trace = tmp_path / "trace"
    (tmp_path / "tracing.py").write_text(f"open({str(trace)!r}, 'w')")
    monkeypatch.syspath_prepend(tmp_path)
    for agent in [
        f"gtp:command=touch {trace}",
        f"nboard:command=touch {trace}",
        "python:class=tracing.Agent",
        "alphabeta:eval=tracing.evaluate",
        f"alphabeta:eval=nn,weights={tmp_path}",
        "alphabeta:depth=60",
        "run:..",
        "human",
    ]:
        assert_refused(
            client.post("/api/move", json=START | {"agent": agent}), 400, "unknown agent"
        )
    assert not trace.exists()

    (tmp_path / "four.tsp").write_text(CITIES)
    game, record = f"tsp:instance={tmp_path / 'four.tsp'}", tmp_path / "outside.jsonl"
    plyground.match(game, "random", "random", games=2, record=record)
    assert_refused(client.post("/api/position", json=START | {"game": game}), 400, "unknown game")
    assert_refused(client.get("/api/menu", query_string={"game": game}), 400, "unknown game")
    assert_refused(client.post("/api/record", data=record.read_bytes()), 400, "does not offer")
    for name in (record, tmp_path / "runs" / ".." / record.name):
        assert_refused(client.get("/api/record", query_string={"name": name}), 400, "no record")
    assert_refused(client.get("/static/../app.py"), 404, "not found")

    # The command line may.
    for store in (
        GameStore(tmp_path / "runs", [game]),
        GameStore(tmp_path / "runs", records=[record]),
    ):
        assert ask(make_app(store).test_client(), "position", game, [0, 1, 2, 3])["returns"] == [
            -140
        ]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "127.0.0.1:8765", "Origin": "http://127.0.0.1:8765"}, 200),
        ({"Host": "localhost:9000", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "site.example"}, 403),
        ({"Host": "localhost.site.example"}, 403),
        ({"Host": "site.example", "Origin": "http://site.example"}, 403),
        ({"Host": "localhost:8765", "Origin": "http://site.example"}, 403),
        ({"Host": "localhost:8765", "Origin": "http://localhost:3000"}, 403),
        ({"Host": "localhost:8765", "Origin": "null"}, 403),
    ],
)
def test_foreign_hosts_and_origins_are_refused(client, headers, status):
    for path in ("/", "/static/main.js", "/api/menu"):
        assert client.get(path, headers=headers, buffered=True).status_code == status
    assert client.post("/api/position", json=START, headers=headers).status_code == status


def test_another_site_may_link_to_the_page_and_no_more(client):
    headers = {"Sec-Fetch-Site": "cross-site"}
    page = client.get("/", headers=headers, buffered=True)
    assert page.status_code == 200
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    assert_refused(client.get("/api/menu", headers=headers), 403, "only its own page")


def test_games_at_once_go_as_they_do_alone(client):
    def play(seed):
        own, actions = client.application.test_client(), []
        while ask(own, "position", "tic_tac_toe", actions, seed)["movers"]:
            actions.append(ask(own, "move", "tic_tac_toe", actions, seed, agent="random")["action"])
        return tuple(actions)

    alone = [play(seed) for seed in range(12)]
    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(play, range(12))) == alone
    assert len(set(alone)) == 12


@pytest.mark.slow
def test_runs_are_found_and_play_with_their_own_weights(client, runs):
    stored = ROOT / "tests" / "formats" / "othello_nn-run-v1" / "model.safetensors.xz"
    make_run(runs / "old" / 'a, "b"', "othello_nn", lzma.decompress(stored.read_bytes()))
    make_run(runs / "table", "tic_tac_toe_td", SHIPPED_TABLE.read_bytes())
    shutil.copytree(ROOT / "tests" / "formats" / "sb3-run-v1", runs / "policy")
    make_run(runs / "study", "dice", b"")
    make_run(runs / "damaged", "othello_nn", b"")
    (runs / "damaged" / "options.json").write_text("[")
    found = {name: [id for id in offered(client, name) if "run:" in id] for name in GAMES}
    assert {name: ids for name, ids in found.items() if ids} == {
        "othello": ['run:old/a, "b"'],
        "tic_tac_toe": ["run:policy", "run:table"],
    }
    assert ask(client, "move", "othello", agent='run:old/a, "b"')["action"] in (19, 26, 37, 44)
    assert ask(client, "move", "tic_tac_toe", [0, 3, 1, 4], agent="run:table")["action"] == 2
    last_square = [0, 1, 2, 4, 3, 5, 7, 6]
    assert ask(client, "move", "tic_tac_toe", last_square, agent="run:policy")["action"] == 8

    # New weights are read, though an agent with the old ones is at hand.
    (runs / "table" / "model.safetensors").write_bytes(b"cut off")
    os.utime(runs / "table" / "model.safetensors", (1, 1))
    body = START | {"game": "tic_tac_toe", "agent": "run:table"}
    assert_refused(client.post("/api/move", json=body), 400, "model.safetensors")
    shutil.rmtree(runs / "table")
    assert_refused(client.post("/api/move", json=body), 400, "unknown agent")


def naive_value(state):
    """For the mover, by trying everything."""
    if state.is_over:
        return state.game.score(state)
    return max(-naive_value(state.play(action)) for action in state.legal_actions())


def test_tic_tac_toes_values_are_exact(client):
    game, words = plyground.make_game("tic_tac_toe"), {1: "win", 0: "draw", -1: "loss"}
    for moves in ("b2 a2 a1", "a1 c3 c1", "a1 b2 c3 a3"):
        state, actions = game.parse_position(moves), game.parse_moves(moves)
        scores = [-naive_value(state.play(action)) for action in state.legal_actions()]
        signs = [(score > 0) - (score < 0) for score in scores]
        judged = ask(client, "values", game.name, actions, seat=state.player)["moves"]
        assert [(each["value"], each["text"]) for each in judged] == [(s, words[s]) for s in signs]
        for_first = max(signs) * (-1) ** state.player
        assert ask(client, "values", game.name, actions)["value"] == for_first


@pytest.mark.slow
def test_othellos_last_values_are_final_scores(client):
    game = plyground.make_game("othello")
    state, actions = game.initial_state(), []
    while state.observation().sum() < 59:
        actions.append(state.legal_actions()[len(actions) % len(state.legal_actions())])
        state = state.play(actions[-1])
    judged = ask(client, "values", "othello", actions, seat=state.player)["moves"]
    scores = [-naive_value(state.play(action)) for action in state.legal_actions()]
    assert [each["text"] for each in judged] == [f"{each:+}" if each else "draw" for each in scores]


def test_the_value_of_stopping_at_dice_is_the_final_score(client):
    *_, stop = ask(client, "values", "dice", [0, 1], 5, seat=0)["moves"]
    assert [stop["value"]] == ask(client, "position", "dice", [0, 1, 7], 5)["returns"]
    assert ask(client, "values", "dice", [0, 1, 7], 5)["value"] == stop["value"]


def test_the_value_of_a_city_is_the_shortest_tour_through_it(runs, tmp_path):
    (tmp_path / "four.tsp").write_text(CITIES)
    game = f"tsp:instance={tmp_path / 'four.tsp'}"
    client = make_app(GameStore(runs, [game, "tsp:cities=61"])).test_client()
    judged = ask(client, "values", game, [0], seat=0)["moves"]
    assert [each["text"] for each in judged] == ["140", "160", "140"]
    assert ask(client, "values", game, [0, 2, 1, 3])["value"] == -180
    body = START | {"game": "tsp:cities=61"}
    assert_refused(client.post("/api/values", json=body), 400, "at most 60 cities")


@pytest.mark.slow
def test_the_arenas_values_count_the_coins(runs):
    # With one tick left, a move is worth the coins on the cell that it reaches.
    spec = "coin_arena:width=3,height=3,walls=0,ticks=4,lifetimes=40"
    client, checked = make_app(GameStore(runs, [spec])).test_client(), 0
    # B keeps to the far corner, out of A's way.
    opening = [[0, 2], [0, 2], [0, 4]]
    for seed in range(6):
        before = ask(client, "position", spec, opening, seed)["returns"]
        for move in ask(client, "values", spec, opening, seed, seat=0)["moves"]:
            if move["action"] in (0, 4):
                after = ask(client, "position", spec, [*opening, [move["action"], 0]], seed)
                assert move["value"] == after["returns"][0] - before[0]
                checked += move["value"] > 0
        assert ask(client, "values", spec, opening, seed)["value"] == before[0] - before[1]
    assert checked


def test_a_long_record_comes_in_pages(client, runs):
    plyground.match("tic_tac_toe", "random", "random", games=60, record=runs / "a.jsonl")
    content = b"\xef\xbb\xbf" + (runs / "a.jsonl").read_bytes().replace(b"\n", b"\r\n")
    for first, numbers, more in [
        (1, range(1, 51), True),
        (11, range(11, 61), False),
        (61, [], False),
    ]:
        page = client.get(
            "/api/record", query_string={"name": runs / "a.jsonl", "first": first}
        ).json
        assert ([each["number"] for each in page["games"]], page["more"]) == (list(numbers), more)
        assert client.post(f"/api/record?first={first}", data=content).json == page


def test_a_bad_record_is_refused(client):
    saved = client.post("/api/save", json=START | {"actions": [37], "players": ["a", "b"]}).data
    for content, words in [
        (b"", "the file is not a game record"),
        (saved + b"{\n", "line 3 of the file is damaged"),
        (saved.replace(b"[37]", b"[0]"), "game 1 of the file: move 1: a1 is illegal"),
        (saved.replace(b'"othello"', b"[]"), "must be text"),
        (saved.replace(b'"game_version": 0', b'"game_version": 9'), "version 9"),
    ]:
        assert_refused(client.post("/api/record", data=content), 400, words)
    assert_refused(client.post("/api/record?first=x", data=saved), 400, "whole number")
    assert_refused(client.post("/api/record", data=bytes((16 << 20) + 1)), 413, "16,777,216")


def test_a_saved_game_is_a_record(client, tmp_path):
    body = {"game": "dice", "seed": 7, "actions": [0, 7], "players": ["human"]}
    (tmp_path / "saved.jsonl").write_bytes(client.post("/api/save", json=body).data)
    loaded = load_game(tmp_path / "saved.jsonl")
    assert (loaded.players, loaded.playthrough.moves) == (["human"], [0, 7])
    assert loaded.returns == ask(client, "position", "dice", [0, 7], 7)["returns"]
    assert_refused(client.post("/api/save", json=body | {"players": []}), 400, "list of 1")


FORFEIT = {"seat": 0, "fault": "timeout", "reason": "too slow"}


def test_a_saved_game_keeps_its_forfeit_holders_and_rival(client):
    holders = [{"step": 0, "seat": 0, "name": "a"}, {"step": 1, "seat": 0, "name": "b"}]
    rival = {"players": ["c"], "actions": [7]}
    body = {"game": "dice", "seed": 7, "actions": [0, 0], "players": ["a, then b"]}
    body |= {"forfeit": FORFEIT, "holders": holders, "rival": rival}
    [read] = client.post("/api/record", data=client.post("/api/save", json=body).data).json["games"]
    assert (read["forfeit"], read["holders"], read["finished"]) == (FORFEIT, holders, True)
    assert read["returns"] == ask(client, "position", "dice", [0, 0], 7, forfeit=FORFEIT)["returns"]
    assert read["rival"]["returns"] == ask(client, "position", "dice", [7], 7)["returns"]
    for change, words in [
        ({"forfeit": FORFEIT | {"seat": 1}}, "forfeit must have"),
        ({"forfeit": 3}, "forfeit must have"),
        ({"holders": [{"step": -1}]}, "holders must be"),
        ({"holders": 3}, "holders must be"),
        ({"rival": []}, "a rival has"),
        ({"rival": rival | {"actions": [7, 7]}}, "the game is over"),
    ]:
        assert_refused(client.post("/api/save", json=body | change), 400, words)


def test_a_stored_game_with_holders_and_a_rival_opens():
    loaded = load_game(ROOT / "tests" / "formats" / "saved-game-v1.jsonl")
    assert [each.name for each in loaded.holders] == ["human", "random"]
    assert (loaded.rival.players, loaded.rival.is_finished) == (["best"], True)
    assert loaded.rival.returns == loaded.rival.playthrough.returns()


@pytest.mark.slow
def test_connect_fours_best_moves_are_the_solvers(client):
    game = plyground.make_game("connect_four")
    solver, rng, proven = plyground.make_agent("perfect", game), random.Random(0), 0
    for _ in range(12):
        state, actions = game.initial_state(), []
        while len(actions) < 14:
            actions.append(rng.choice(state.legal_actions()))
            if (state := state.play(actions[-1])).is_over:
                state, actions = game.initial_state(), []
        masks = np.eye(game.action_count, dtype=np.int8)[state.legal_actions()]
        scores = [solver.analyse(state.observation(), mask).value for mask in masks]
        judged = ask(client, "values", game.name, actions, seat=state.player)["moves"]
        for move, score in zip(judged, scores, strict=True):
            assert not move["exact"] or move["value"] == np.sign(score)
        if all(move["exact"] for move in judged):
            proven += 1
            assert [move["best"] for move in judged] == [each == max(scores) for each in scores]
    assert proven >= 6


def test_the_manual_lists_every_route(client):
    manual = (ROOT / "docs" / "browser.md").read_text(encoding="utf-8")
    for rule in client.application.url_map.iter_rules():
        for method in rule.methods & {"GET", "POST", "PUT"}:
            assert f"`{method} {rule.rule.partition('<')[0]}" in manual
