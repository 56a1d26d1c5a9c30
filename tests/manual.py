"""The manual's pages, and the examples on them."""

import os
import re
import shlex
import string
import subprocess
import sys
import textwrap

import pytest

from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# Their examples train, or compile searches that no quick test needs.
SLOW_PAGES = {
    f"docs/{name}.md"
    for name in ("alphazero", "benchmarks/othello", "othello-imitation", "sb3", "search")
}


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def with_examples(language):
    """The pages that have such blocks, as a test's parameters."""
    return [
        pytest.param(page, id=name, marks=[pytest.mark.slow] * (name in SLOW_PAGES))
        for page, name in zip(PAGES, map(name_of, PAGES), strict=True)
        if blocks(page, language)
    ]


def fenced_blocks(page):
    """Each block's language and text."""
    text = page.read_text(encoding="utf-8")
    found = re.findall(r"^ *```(\w*)\n(.*?)^ *```", text, re.DOTALL | re.MULTILINE)
    return [(language, textwrap.dedent(code)) for language, code in found]


def blocks(page, language):
    return [code for found, code in fenced_blocks(page) if found == language]


def write_modules(page, folder):
    """A block whose first line is a comment such as `# my_agents.py` is that file."""
    for code in blocks(page, "python"):
        if named := re.match(r"# (\w+\.py)\n", code):
            (folder / named[1]).write_text(code, encoding="utf-8")


def commands(page):
    """The words of each command in the `sh` blocks, with variables filled in."""
    variables = {}
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        for command in string.Template(line).safe_substitute(variables).split(" && "):
            words = shlex.split(command, comments=True)
            while words and (setting := re.fullmatch(r"(\w+)=(.*)", words[0])):
                variables[setting[1]] = setting[2]
                del words[0]
            ends = [at for at, word in enumerate(words) if word in ("|", ">", "<", "&")]
            if words:
                yield words[: min(ends, default=None)]


def python_environment(first_on_path=()):
    """In which another Python imports this checkout."""
    paths = [*map(str, first_on_path), str(ROOT), os.environ.get("PYTHONPATH", "")]
    return os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}


def run_python(*arguments, first_on_path=(), cwd=ROOT):
    environment = python_environment(first_on_path)
    done = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, cwd=cwd, env=environment
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
