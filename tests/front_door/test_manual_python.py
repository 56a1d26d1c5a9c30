"""Every Python example in the manual runs. A page's blocks make one script, in an empty folder."""

import pytest

from tests.conftest import ROOT
from tests.manual import (
    PAGES,
    blocks,
    fenced_blocks,
    name_of,
    run_python,
    with_examples,
    write_modules,
)

# What must hold after a page's last block.
CHECKS = {
    "README.md": "assert result.interval[0] > 0.5",
    "docs/environments.md": "assert step.observation.shape == (1024, 8, 8, 2)",
    "docs/learners.md": "assert len(solution.changes) == 7",
    "docs/tours.md": "assert sorted(result.tour) == list(range(200))",
    "docs/adding-a-game.md": """
import pettingzoo
assert repr(pettingzoo.make("aec", "plyground/bust-v0", limit=5).game) == "<game bust:limit=5>"
""",
}


@pytest.mark.parametrize("page", with_examples("python"))
def test_the_python_on_a_page_runs(page, tmp_path):
    write_modules(page, tmp_path)
    script = "\n".join([*blocks(page, "python"), CHECKS.get(name_of(page), ""), "print('done')"])
    (tmp_path / "page.py").write_text(script, encoding="utf-8")
    assert run_python("page.py", cwd=tmp_path).endswith("done\n")


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_no_example_escapes_under_another_label(page):
    # tests/envs/test_game_pages.py runs the games' sessions.
    sessions = {"pycon"} if page.parent == ROOT / "docs" / "games" else set()
    for language, code in fenced_blocks(page):
        assert language in {"python", "sh", "toml", "json", "text", "", *sessions}, code
