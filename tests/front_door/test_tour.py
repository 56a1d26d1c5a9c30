import json
import signal
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from plyground.agents.tsp.edge_assembly.population import EdgeAssembly
from plyground.cli.main import main
from plyground.envs.tsp.formats.tour_file import read_tour
from plyground.envs.tsp.game import load_instance


@pytest.fixture(autouse=True)
def square(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("square.csv").write_text("name;x;y\nA;0;0\n[b]C;4;3\nB;4;0\nD;0;3,0\n")


def test_the_length_the_gap_and_both_files(capsys):
    main(["tour", "square.csv", "--optimum", "10"])
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "length 14, gap 40.000% from 10"
    assert lines[2] in ("A > B > [b]C > D", "A > D > [b]C > B")
    assert load_instance("square.csv").tour_length(read_tour("square.tour", 4)) == 14
    with Image.open("square.png") as image:
        assert len(image.getcolors(1 << 20)) > 20


def test_json_and_an_earlier_tour_as_the_optimum_which_is_kept(capsys):
    Path("square.tour").write_text(crossed := "TOUR_SECTION\n1 2 3 4")
    main(["tour", "square.csv", "--agent", "nearest", "--optimum", "square.tour", "--json"])
    result = json.loads(capsys.readouterr().out)
    assert (result["length"], result["tour"], result["optimum"]) == (14, [0, 3, 1, 2], 16)
    assert (result["gap"], result["names"][1], result["tour_file"]) == (
        -0.125,
        "D",
        "square-2.tour",
    )
    assert Path("square.tour").read_text() == crossed


def test_ctrl_c_gives_the_best_tour_so_far(capsys, monkeypatch):
    np.savetxt("many.csv", np.random.default_rng(0).random((300, 2)), delimiter=",")
    advance, lengths = EdgeAssembly.advance, []

    def advance_until_ctrl_c(search):
        if search.generation == 3:
            lengths.append(search.best_length)
            signal.default_int_handler(signal.SIGINT, None)
        advance(search)

    monkeypatch.setattr(EdgeAssembly, "advance", advance_until_ctrl_c)
    with pytest.raises(SystemExit, match="130"):
        main(["tour", "many.csv", "--json", "--output", "out/best.tour"])
    printed = capsys.readouterr()
    result = json.loads(printed.out)
    assert [result["length"]] == pytest.approx(lengths)
    assert read_tour("out/best.tour", 300) == result["tour"]
    assert "best so far" in printed.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("nowhere.tsp", "nowhere.tsp: cannot be read"),
        ("square.csv --agent mcts", "agent 'mcts' does not suit tsp; valid choices:"),
        ("square.csv --optimum nan", "--optimum must be a finite number"),
        ("square.csv --optimum best.tour", "best.tour: cannot be read"),
        ("square.csv --seed -1", "seed must be"),
        ("square.csv --output square.csv", "--output must end in .tour"),
        ("square.csv --output square.csv/a.tour", "cannot write in"),
        ("square.csv --output old.tour", "old.png exists: add --overwrite"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(capsys, arguments, cause):
    Path("old.png").touch()
    with pytest.raises(SystemExit, match="2"):
        main(["tour", *arguments.split()])
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert sorted(path.name for path in Path().iterdir()) == ["old.png", "square.csv"]
