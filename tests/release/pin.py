"""Wrote `release.json`, once, with release 0.1.0 as the installed package and its docs at hand:

    python -m tests.release.pin DOCS_FOLDER

The file is never written again. A test that fails against it has found a broken promise.
"""

import json
import re
import sys
from pathlib import Path

from tests.release import episodes, interface

SB3_NETWORK = ["MoveExtractor", "MaskableMovePolicy", "MovePolicy", "MoveQPolicy"]


def public_names(docs):
    section = (docs / "architecture.md").read_text().split("## What is public")[1].split("\n## ")[0]
    rows = [re.findall(r"`([\w.]+)`", row) for row in section.splitlines() if row.startswith("| `")]
    rows.append(["plyground.agents.sb3.network", *SB3_NETWORK])
    return [f"{module}:{name}" for module, *names in rows for name in names]


def documented_words(docs):
    text = "\n".join(page.read_text() for page in docs.rglob("*.md"))
    code = " ".join(re.findall(r"```python.*?```|`[^`\n]+`", text, re.DOTALL))
    # The docs use these two words, but not for members.
    return set(re.findall(r"\w+", code)) - {"policy", "weights"}


def describe(reference):
    thing = interface.find(reference)
    return {"value": thing} if isinstance(thing, int) else interface.parameters(thing)


def members(name, words):
    """The documented members, less those that come from other libraries."""
    thing = interface.make_object(name)
    kind = thing if isinstance(thing, type) else type(thing)
    foreign = [base for base in kind.__mro__ if not base.__module__.startswith("plyground")]
    names = interface.member_names(thing) & words - {each for base in foreign for each in dir(base)}
    return {each: interface.member_parameters(thing, each) for each in sorted(names)}


def main(docs):
    names, words = public_names(docs), documented_words(docs)
    classes = [name for name in names if isinstance(interface.find(name), type)]
    trainers = [f"train {name}" for name in interface.subcommands("train")]
    pinned = {
        "names": {name: describe(name) for name in names},
        "members": {name: members(name, words) for name in [*classes, *interface.OBJECTS]},
        "flags": {name: interface.flags(name) for name in [*interface.subcommands(), *trainers]},
        "specs": {game: interface.specs(game) for game in interface.GAMES},
        "ids": interface.ids(),
        "seeded": {name: episodes.digest(case()) for name, case in episodes.CASES.items()},
    }
    sections = [
        f' "{title}": {{\n'
        + ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in part.items())
        + "\n }"
        for title, part in pinned.items()
    ]
    Path(__file__).with_name("release.json").write_text("{\n" + ",\n".join(sections) + "\n}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
