import json

import pytest

import plyground
from plyground.agents.evaluation.records import read_record
from plyground.cli.main import main

SETTINGS = """
game = "tic_tac_toe"
Games = 20
opening-plies = 2
anchor = "básico"
csv = "out/table.csv"

[agents]
"básico" = "random"
deep = "alphabeta:depth=2"
"""


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(command):
        main(command.split())
        return capsys.readouterr().out

    return run


def test_match_prints_a_table_or_json(run):
    command = "match tic_tac_toe alphabeta:depth=2 random --seed 3 --sprt -10 40"
    expected = plyground.match("tic_tac_toe", "alphabeta:depth=2", "random", seed=3, sprt=(-10, 40))
    fields = json.loads(run(f"{command} --json"))
    assert (fields["games"], fields["interval"]) == (expected.games, list(expected.interval))
    table = run(command)
    assert f"{expected.score:.1%} ({expected.interval[0]:.1%} to" in table
    assert "H1 accepted" in table
    assert "lead in mean return" in run("match dice random random --games 1")


def test_long_specs_do_not_widen_the_tables_of_a_match(run):
    spec = f"alphabeta:depth=2,nodes={10**15},time=1000000.000000000000"
    lines = run(f"match tic_tac_toe {spec} {spec} --opening-plies 4").splitlines()
    assert lines[1:3] == [f"A: {spec}", f"B: {spec} #2"]
    assert max(map(len, lines)) <= 80


def test_a_tournament_writes_its_reports_and_resumes(run, tmp_path):
    command = "tournament tic_tac_toe random random alphabeta:depth=2 --games 10 --record g.jsonl"
    table = run(f"{command} --gauntlet 1")
    assert run(f"{command} --gauntlet 1 --resume --html report.html") == table
    assert "<svg" in (tmp_path / "report.html").read_text()


def test_a_tilde_that_the_shell_left_means_the_home_folder(run, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    run("tournament tic_tac_toe random random --games 2 --record=~/g.jsonl --csv=~/t.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    assert {path.name for path in (tmp_path / "home").iterdir()} == {"g.jsonl", "t.csv"}
    assert len(list(read_record("~/g.jsonl"))) == 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_toml_file_describes_a_tournament(run, tmp_path, encoding):
    (tmp_path / "t.toml").write_text(SETTINGS, encoding, newline="\r\n")
    fields = json.loads(run("tournament t.toml --seed 4 --games 8 --json"))
    assert (fields["games"], fields["seed"], fields["opening_plies"]) == (8, 4, 2)
    assert {each["name"]: each["elo"] for each in fields["standings"]}["básico"] == 0
    assert (tmp_path / "out/table.csv").read_text().startswith("rank,name,games")


@pytest.mark.parametrize(
    ("command", "settings", "message"),
    [
        ("match tic_tac_toe random", "", "equired"),
        ("match tic_tac_toe random random --games many", "", "--games"),
        ("match tic_tac_toe random random --sprt 5", "", "sprt is"),
        ("match chess random random", "", "unknown game 'chess'"),
        ("tournament dice random random --csv a --record a", "", "named twice"),
        ("tournament dice random random --html .", "", "not a plain file"),
        ("tournament dice random random --html t.toml/a", "", "cannot write in"),
        ("tournament dice random nobody --html new/a", "", "unknown agent"),
        ("match tic_tac_toe td:path=~no-such-user/a random", "", "home folder"),
        ("tournament missing.toml", "", "missing.toml"),
        ("tournament t.toml random", SETTINGS, "not both"),
        ("tournament t.toml", "game = ", "not valid TOML"),
        ("tournament t.toml", "game = 'dice'", "needs the key 'agents'"),
        ("tournament t.toml", "rounds = 4", "unknown key 'rounds' in t.toml"),
        ("tournament t.toml", "record = 4", "must be text"),
        ("tournament t.toml", "game = 'dice'\nagents = [1, 2]", "an agent is a spec"),
    ],
)
def test_a_mistake_is_one_line(run, capsys, tmp_path, command, settings, message):
    (tmp_path / "t.toml").write_text(settings)
    with pytest.raises(SystemExit) as stop:
        run(command)
    output, complaint = capsys.readouterr()
    assert (stop.value.code, output, complaint.count("\n")) == (2, "", 1)
    assert message in complaint
    assert [path.name for path in tmp_path.iterdir()] == ["t.toml"]
