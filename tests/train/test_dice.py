import json

import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from plyground.cli.main import main


def test_the_sweep_logs_hparams_and_draws_both_plots(tmp_path, capsys):
    main(["train", "dice", "--preset", "smoke", "--run-dir", str(tmp_path)])
    assert "13.348121 (7)" in capsys.readouterr().out
    trials = json.loads((tmp_path / "result.json").read_text())["trials"]
    scores = {(trial["gamma"], trial["theta"]): trial["score"] for trial in trials}
    assert scores[0.9, 1e-9] < scores[1, 0.1] < scores[1, 1e-9] == pytest.approx(103369 / 7744)
    events = EventAccumulator(str(tmp_path / "events" / "gamma=1.0,theta=0.1")).Reload()
    assert "_hparams_/session_start_info" in events.PluginTagToContent("hparams")
    assert events.Scalars("sweeps")[0].value == 7
    for name in ("score_by_gamma.png", "score_by_time.png"):
        with Image.open(tmp_path / name) as image:
            assert len(image.getcolors(1 << 20)) > 50


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--gammas", "0.5", "2"], "each of --gammas must be"),
        (["--thetas"], "--thetas must be a list"),
        (["--game", "othello"], "--game must be dice"),
        (["--game", "dice:dice=9,sides=50"], "the exact model holds at most"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(tmp_path, capsys, arguments, cause):
    with pytest.raises(SystemExit, match="2"):
        main(["train", "dice", "--run-dir", str(tmp_path / "run"), *arguments])
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "run").exists()
