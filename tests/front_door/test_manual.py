import ast
import importlib
import re

import pytest

import plyground
from tests.conftest import ROOT
from tests.manual import PAGES, blocks, name_of


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each file that the page links to, and the anchor in it."""
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        yield (page.parent / path if path else page).resolve(), anchor


def public_names():
    text = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(plyground[\w.]*)` \| (.*) \|$", text, re.MULTILINE)
    return {module: set(re.findall(r"`(\w+)`", names)) for module, names in rows}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists(), target
        assert not anchor or anchor in anchors(target), f"{target}#{anchor}"


def test_every_page_is_in_the_readme_or_in_the_index_of_benchmarks():
    indexes = [ROOT / "README.md", ROOT / "docs" / "benchmarks" / "README.md"]
    listed = {target for index in indexes for target, _ in links(index)}
    assert [name_of(page) for page in PAGES[1:] if page.resolve() not in listed] == []


def test_the_public_names_exist():
    public = public_names()
    assert public["plyground"] == set(plyground.__all__)
    for module, names in public.items():
        loaded = importlib.import_module(module)
        assert [name for name in names if not hasattr(loaded, name)] == []


def test_examples_import_only_public_names():
    scripts = [path.read_text(encoding="utf-8") for path in ROOT.glob("examples/*.py")]
    scripts += [code for page in PAGES for code in blocks(page, "python")]
    public = public_names()
    for node in (node for code in scripts for node in ast.walk(ast.parse(code))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("plyground"):
            assert {each.name for each in node.names} <= public.get(node.module, set()), node.module
