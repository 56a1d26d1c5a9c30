"""The kernel cache, tried on a scratch copy of the package in separate processes."""

import os
import shutil
import subprocess
import sys
import textwrap
import types

import numba
import pytest

from plyground.envs.compiled.user_code import Dependencies, UncacheableError
from tests.conftest import ROOT

CALLER = """
from plyground.envs.compiled.kernel import kernel
from plyground.envs.probe_callee import step

@kernel
def descend(depth, total):
    return total if depth == 0 else descend(depth - 1, total + step()) + descend(0, 0)

@kernel
def entry():
    return descend(3, 0)

@kernel
def ask(holder):
    return holder.answer()
"""
CALLEE = """
from plyground.envs.compiled.kernel import kernel
from plyground.envs.probe_constant import STEP

@kernel
def step():
    return STEP
"""
HOLDER = """
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled

class Holder(Compiled):
    @kernel
    def answer(self):
        return {}
"""
ENTRY = (
    "from plyground.envs.probe_caller import entry; {}"
    "print(entry(), sum(entry.stats.cache_hits.values()))"
)


class Scratch:
    def __init__(self, folder):
        self.folder = folder
        self.envs = folder / "plyground" / "envs"
        self.cache = folder / "cache"
        shutil.copytree(ROOT / "envs", self.envs, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copytree(ROOT / "plyground" / "support", self.envs.parent / "support")
        (self.envs.parent / "__init__.py").touch()
        (self.envs / "probe_caller.py").write_text(CALLER)
        (self.envs / "probe_callee.py").write_text(CALLEE)
        (self.envs / "probe_constant.py").write_text("STEP = 1")

    def start(self, code):
        settings = {"NUMBA_CACHE_DIR": str(self.cache), "PYTHONPATH": str(self.folder)}
        return subprocess.Popen(
            [sys.executable, "-B", "-c", code],
            cwd=self.folder,
            env=os.environ | settings,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, code=None):
        return self.start(code or ENTRY.format("")).communicate()[0].strip()


@pytest.fixture
def scratch(tmp_path):
    return Scratch(tmp_path)


def test_two_cold_processes_compile_once_then_a_warm_one_then_a_changed_constant(scratch):
    racers = [scratch.start(ENTRY.format("")) for _ in range(2)]
    assert sorted(racer.communicate()[0].strip() for racer in racers) == ["3 0", "3 1"]
    assert scratch.run() == "3 1"
    sizes = {each.name.split("-")[0]: each.stat().st_size for each in scratch.cache.rglob("*-*")}
    assert all(sizes[name] for name in ("entry", "descend", "step"))
    (scratch.envs / "probe_constant.py").write_text("STEP = 2")
    assert scratch.run() == "6 0"


FORKS = """
import os
from plyground.envs.compiled.kernel import kernel

twice = kernel(lambda number: number + number)
for number in (3, 0.25):
    if os.fork() == 0:
        twice(number)
        os._exit(0)
    os.wait()
print(kernel(lambda: (twice(3), twice(0.25)))(), sum(twice.callee.stats.cache_hits.values()))
"""


def test_what_two_forks_compiled_does_not_share_a_name(scratch):
    assert scratch.run(FORKS) == "(6, 0.5) 2"


HANG = (
    "import time; from numba.core import event; from unittest.mock import Mock; "
    "hang = lambda _: print(flush=True) or time.sleep(600); "
    "event.register('numba:compile', Mock(event.Listener, notify=hang)); "
)


def test_a_process_that_hangs_or_is_killed_while_it_compiles_blocks_no_other(scratch):
    with scratch.start(ENTRY.format(HANG)) as holder:
        try:
            holder.stdout.readline()
            patience = (
                "from plyground.envs.compiled import cache; cache._SECONDS_OF_PATIENCE = {}; "
            )
            assert scratch.run(ENTRY.format(patience.format(0.1))) == "3 0"
            for entry in scratch.cache.rglob("entry-*"):
                entry.unlink()
            waiter = scratch.start(ENTRY.format(patience.format(600) + "print(flush=True); "))
            waiter.stdout.readline()
        finally:
            holder.kill()
    assert waiter.communicate(timeout=120)[0].strip() == "3 0"


def test_a_cache_that_cannot_be_written_is_still_read(scratch):
    scratch.run()
    # Permissions do not bind root, who may be running this.
    read_only = (
        "import os, sys\n"
        "def refuse(event, args):\n"
        "    writes = event == 'open' and args[2] & (os.O_WRONLY | os.O_RDWR)\n"
        "    if writes or event in ('os.mkdir', 'os.utime', 'os.rename', 'os.remove'):\n"
        "        raise OSError(30, 'Read-only file system')\n"
        "sys.addaudithook(refuse)\n"
    )
    entries = sorted(scratch.cache.rglob("*"))
    new = "from plyground.envs.probe_caller import descend; print(descend(2.0, 0)); "
    assert scratch.run(read_only + ENTRY.format(new)).split() == ["2", "3", "1"]
    assert sorted(scratch.cache.rglob("*")) == entries


CIRCLE = """
from plyground.envs.compiled.kernel import kernel

@kernel
def is_even(number):
    return True if number == 0 else is_odd(number - 1)

@kernel
def is_odd(number):
    return False if number == 0 else is_even(number - 1)

@kernel(allocates=True)
def announce(number):
    print("even" if is_even(number) else "odd")

@kernel(allocates=True)
def say(number):
    print("it is")

@kernel(allocates=True)
def first(number):
    say(number)
    announce(number)

@kernel(allocates=True)
def second(number):
    say(number)
"""


def test_callees_that_print_or_call_in_a_circle_run_from_any_caller(scratch):
    (scratch.envs / "probe_circle.py").write_text(CIRCLE)
    code = "from plyground.envs.probe_circle import *; first(7); first(4); "
    said = ["it is", "odd", "it is", "even"]
    assert scratch.run(code).splitlines() == said
    # A new caller, of a callee that comes from the cache.
    assert scratch.run(code + "second(1)").splitlines() == [*said, "it is"]


HALVES = """
from plyground.envs.compiled.kernel import kernel

@kernel
def halves(count, weight):
    return 0.0 if count == 0 else weight + halves(count - 1, weight / 2)

@kernel
def total(weight):
    return halves(3, weight)
"""


def test_a_callee_may_call_itself_with_other_types(scratch):
    (scratch.envs / "probe_halves.py").write_text(HALVES)
    code = "from plyground.envs.probe_halves import total; print(total({}), total.stats.cache_hits)"
    # Cold, with only the version for floats in the cache, and warm.
    said = [scratch.run(code.format(weight)) for weight in (4, True, 4)]
    assert [each.split()[0] for each in said] == ["7.0", "1.75", "7.0"]
    assert said[-1].endswith(": 1})")


def test_an_edit_between_import_and_compiling_is_not_cached(scratch):
    edit = "open('plyground/envs/probe_constant.py', 'w').write('STEP = 5'); "
    assert scratch.run(ENTRY.format(edit)) == "3 0"
    assert scratch.run() == "15 0"


@pytest.mark.parametrize("module", ["plyground.envs.probe_holder", "users_holder"])
def test_a_change_to_an_arguments_class_is_seen(scratch, module):
    code = (
        f"from plyground.envs.probe_caller import ask; import {module} as m; print(ask(m.Holder()))"
    )
    for answer in ("7", "8"):
        (scratch.folder / f"{module.replace('.', '/')}.py").write_text(HOLDER.format(answer))
        assert scratch.run(code) == answer


def test_a_class_that_a_function_makes_never_runs_stale(scratch):
    body = textwrap.indent(HOLDER.format("number"), "    ")
    (scratch.envs / "probe_maker.py").write_text(f"def make(number):{body}    return Holder()")
    code = (
        "from plyground.envs import probe_caller as c, probe_maker as m; print(c.ask(m.make({})))"
    )
    assert [scratch.run(code.format(answer)) for answer in "78"] == ["7", "8"]


def test_a_user_without_a_home_has_no_cache(scratch):
    homeless = "import os; os.environ.clear(); os.path.expanduser = str; "
    assert scratch.run(ENTRY.format(homeless)) == "3 0"


def test_damaged_entries_and_an_unusable_folder_only_cost_time(scratch):
    scratch.run()
    entries = list(scratch.cache.rglob("*.kernel"))
    assert entries
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:-100])
    assert scratch.run() == "3 0"
    scratch.cache = scratch.envs / "rules.py"
    assert scratch.run() == "3 0"


USERS_GAME = """
import os
from typing import NamedTuple
import numpy as np
import users_helpers
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled

TABLE = np.array([int(os.environ["PROBE"])])

class Pair(NamedTuple):
    first: int

class Holder(Compiled):
    BONUS = 0

    @kernel
    def pair(self):
        return Pair(TABLE[0] + users_helpers.step() + self.BONUS)

    @kernel
    def answer(self):
        return self.pair().first
"""
USERS_HELPERS = """
from plyground.envs.compiled.kernel import kernel

@kernel
def step():
    return {}
"""
ASK = (
    "from plyground.envs.probe_caller import ask; import users_game as m; {}"
    "print(ask(m.Holder()), sum(ask.stats.cache_hits.values()))"
)


def test_a_users_kernels_are_cached_and_never_stale(scratch, monkeypatch):
    (scratch.folder / "users_game.py").write_text(USERS_GAME)
    (helpers := scratch.folder / "users_helpers.py").write_text(USERS_HELPERS.format(10))
    monkeypatch.setenv("PROBE", "1")
    assert [scratch.run(ASK.format("")) for _ in range(2)] == ["11 0", "11 1"]
    monkeypatch.setenv("PROBE", "2")
    assert scratch.run(ASK.format("")) == "12 0"
    helpers.write_text(USERS_HELPERS.format(20))
    assert scratch.run(ASK.format("")) == "22 0"
    assert scratch.run(ASK.format("m.Holder.BONUS = 100; ")) == "122 0"
    # A callee that compiled before the change keeps the old value, which must not be stored.
    scratch.run(ASK.format("ask(m.Holder()); m.TABLE[0] = 5; print(m.Holder().answer()); "))
    monkeypatch.setenv("PROBE", "5")
    assert scratch.run(ASK.format("")) == "25 0"


DECLARED = """
import numba
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled

class Ordered(Compiled):
    {fields}

    @kernel
    def answer(self):
        return self.first

class Typed(Compiled):
    only: {kind}

    @kernel
    def answer(self):
        return self.only

@numba.njit("{width}(int64)")
def signed(number):
    return number

@numba.njit(locals=dict(kept=numba.{width}))
def narrowed(number):
    kept = number
    return kept

@numba.experimental.jitclass([])
class Jitted:
    def __init__(self):
        pass

    def answer(self):
        return {answer}

kernels = lambda: signed(300), lambda: narrowed(300), lambda: Jitted().answer()
print(Ordered(first=1, second=2).answer(), Typed(only=3).answer(), end=" ")
print(*(kernel(allocates=True)(each)() for each in kernels))
"""


def test_a_changed_declaration_is_seen_though_no_code_changes(scratch):
    for fields, kind, width, answer, printed in [
        ("first: int; second: int", "int", "int8", 7, "1 3 44 44 7"),
        ("second: int; first: int", "float", "int64", 8, "1 3.0 300 300 8"),
    ]:
        code = DECLARED.format(fields=fields, kind=kind, width=width, answer=answer)
        assert scratch.run(code) == printed


def test_two_cached_versions_of_a_users_module_run_side_by_side(scratch):
    code = "import users_helpers as m; print(m.step()); "
    for answer in (1, 2):
        (scratch.folder / "users_helpers.py").write_text(USERS_HELPERS.format(answer))
        scratch.run(code)
    edit = f"open(m.__file__, 'w').write({USERS_HELPERS.format(1)!r}); "
    reload = "import importlib; print(importlib.reload(m).step(), len(m.step.stats.cache_hits))"
    assert scratch.run(code + edit + reload).split() == ["2", "1", "1"]


NOTEBOOK = """
import numba
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled

def make_helper(number):
    return kernel(lambda: number)

GOAL, helper = 2, make_helper(2)
plain = numba.njit(lambda: GOAL)
inner = kernel(lambda: GOAL + 0)
through = kernel(lambda: helper())

class Holder(Compiled):
    GOAL = 2

    @kernel
    def answer(self):
        return self.GOAL

if {is_edited}:
    GOAL, helper, Holder.GOAL = 1, make_helper(1), 1
    plain()
    kernel(lambda holder: inner() + through() + holder.answer())(Holder())
    GOAL, helper, Holder.GOAL = 2, make_helper(2), 2
print(*(kernel(each)() for each in (lambda: plain(), lambda: inner(), lambda: through())), end=" ")
print(kernel(lambda holder: holder.answer())(Holder()))
"""


def test_code_that_was_compiled_before_an_edit_is_not_stored_under_the_new_values(scratch):
    assert scratch.run(NOTEBOOK.format(is_edited=True)) == "1 1 1 1"
    assert scratch.run(NOTEBOOK.format(is_edited=False)) == "2 2 2 2"


def test_a_function_that_numba_caches_or_compiled_unseen_is_not_vouched_for():
    def answer():
        return 1

    unseen = numba.njit(lambda: 1)  # noqa: TID251
    unseen.overloads = {(): None}
    for helper in (numba.njit(cache=True)(answer), unseen):  # noqa: TID251
        with pytest.raises(UncacheableError):
            Dependencies([lambda helper=helper: helper()])


def test_a_slice_among_a_kernels_constants_is_hashed():
    """Python 3.14 keeps `mask[:]` so."""

    def digest(constant):
        code = (lambda: None).__code__.replace(co_consts=(None, constant))
        return Dependencies([types.FunctionType(code, {})]).digest()

    assert digest(slice(None)) == digest(slice(None)) != digest(slice(1, None))


GENERATOR = """
from plyground.envs.compiled.kernel import kernel

@kernel(allocates=True)
def count(limit):
    for number in range(limit):
        yield number

@kernel(allocates=True)
def total(limit, start):
    for number in count(limit):
        start += number
    return start
"""


def test_a_generator_serves_a_new_caller_in_a_later_process(scratch):
    (scratch.folder / "counting.py").write_text(GENERATOR)
    code = "import counting; print(counting.total(4, {}))"
    assert [scratch.run(code.format(start)) for start in (1, 0.5)] == ["7", "6.5"]
