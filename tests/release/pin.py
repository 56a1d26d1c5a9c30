"""Writes `release.json`, with the last release as the imported package and its docs at hand:

    python -m tests.release.pin DOCS_FOLDER

Between releases the file changes only by hand, and only for a break that the changelog names.
"""

import json
import re
import sys
from pathlib import Path

from tests.release import episodes, interface

# The manual uses these words, but not for members: of anything, or of these objects.
UNSHOWN = {
    None: {"anchor", "compiled", "fault", "final_score", "options", "position", "spec", "weights"},
    "agent": {"policy"},
    "search": {"policy"},
    "network agent": {"leaves", "network", "simulations", "temperature"},
    "plyground:NetworkAgent": {"simulations"},
    "plyground.envs.board_rules:BoardRules": {"is_over"},
    "plyground.envs.stone_rules:StoneRules": {"state_size"},
    "state": {"step"},
    "batch": {"num_envs"},
}


def public_names(docs):
    section = (docs / "architecture.md").read_text().split("## What is public")[1].split("\n## ")[0]
    rows = [re.findall(r"`([\w.]+)`", row) for row in section.splitlines() if row.startswith("| `")]
    return [f"{module}:{name}" for module, *names in rows for name in names]


def shown_words(pages):
    """The words that those pages use in code. The page for developers promises nothing."""
    text = "\n".join(page.read_text() for page in pages if page.name != "architecture.md")
    return set(re.findall(r"\w+", " ".join(re.findall(r"(?s)```py.*?```|`[^`\n]+`", text))))


def shown_parameters(parameters, words):
    """Less the optional ones that are never shown. Those that follow one can only be named."""
    if parameters is None:
        return None
    kept, skipped = [], False
    for name, kind, default in parameters:
        if default is not None and name not in words:
            skipped = True
        else:
            is_named = skipped and kind == "POSITIONAL_OR_KEYWORD"
            kept.append([name, "KEYWORD_ONLY" if is_named else kind, default])
    return kept


def describe(reference, words):
    thing = interface.find(reference)
    if isinstance(thing, int):
        return {"value": thing}
    return shown_parameters(interface.parameters(thing), words)


def members(name, words):
    """The members that the manual shows, less those that come from other libraries."""
    thing = interface.make_object(name)
    kind = thing if isinstance(thing, type) else type(thing)
    foreign = [base for base in kind.__mro__ if not base.__module__.startswith("plyground")]
    names = interface.member_names(thing) & words - {each for base in foreign for each in dir(base)}
    return {
        each: shown_parameters(interface.member_parameters(thing, each), words)
        for each in sorted(names - UNSHOWN[None] - UNSHOWN.get(name, set()))
    }


def main(docs):
    names, words = public_names(docs), shown_words([*docs.rglob("*.md"), docs.parent / "README.md"])
    classes = [name for name in names if isinstance(interface.find(name), type)]
    trainers = [f"train {name}" for name in interface.subcommands("train")]
    pinned = {
        "names": {name: describe(name, words) for name in names},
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
