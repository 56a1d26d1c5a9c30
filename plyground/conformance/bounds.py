"""Playing a user's compiled rules through copies of their kernels that check every index.

This comes before any other check, since a stray index can overwrite whatever is near.
"""

import functools
import itertools
import math
from pathlib import Path
from types import CellType, FunctionType, ModuleType
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import caching, cgutils, compiler, compiler_machinery, lowering, typed_passes
from numba.core.dispatcher import Dispatcher
from numba.core.registry import CPUDispatcher

from plyground.conformance.sampling import TRIES
from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.board_rules import BoardRules
from plyground.envs.compiled.kernel import Kernel, kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.compiled.streams import combine, new_stream, random_below, random_word
from plyground.envs.compiled.user_code import is_in_package, nested_code
from plyground.envs.game import Game
from plyground.envs.rules import RUNNING, Rules
from plyground.support.errors import PlygroundError

GUARD_ITEMS = 512

# For each way of playing. Large games get fewer steps, by the entries that a step handles.
_MOST_STEPS, _FEWEST_STEPS, _ENTRIES = 100_000, 1000, 30_000_000


def check_bounds(game: Game, seed: int) -> None:
    if is_in_package(type(game.rules)):
        return
    cells, movers = math.prod(game.observation_shape), game.players if game.simultaneous else 1
    entries = game.state_size + game.players * (cells + game.action_count)
    player = _Player(
        rules=_checked_object(game.rules),
        state=_padded(game.state_size, np.int64),
        child=_padded(game.state_size, np.int64),
        move=_padded(movers, np.int64),
        rewards=_padded(game.players, np.float64),
        observation=_padded(cells, game.observation_dtype),
        mask=_padded(game.action_count, np.int8),
        stream=new_stream(seed),
    )
    steps = min(max(_ENTRIES // entries, _FEWEST_STEPS), _MOST_STEPS)
    probe = _probe_board if isinstance(game.rules, BoardRules) else _probe_nothing
    for tries, has_habit in itertools.product((1, TRIES), (False, True)):
        try:
            player.play(probe, steps, game.endless_after, tries, has_habit)
        except IndexError as error:
            raise PlygroundError(str(error)) from None


def _padded(size: int, dtype: type[np.generic]) -> Array:
    """Vector stores check no bounds. The contract's own checks find those that overrun."""
    return np.zeros(size + 2 * GUARD_ITEMS, dtype)[GUARD_ITEMS:-GUARD_ITEMS]


class _Player(Compiled):
    """It leaves a game that breaks the contract, as later checks name such faults."""

    rules: Rules
    state: Words
    child: Words
    move: Words
    rewards: Floats
    observation: Array
    mask: Bytes
    stream: Words

    @kernel
    def play(self, probe: Any, steps: int, longest: int, tries: int, has_habit: bool) -> None:
        rules, state, child = self.rules, self.state, self.child
        while steps > 0:
            rules.reset(state, self.stream)
            habit = random_word(self.stream)
            for length in range(longest + 1):
                steps -= 1
                for seat in range(len(self.rewards)):
                    rules.observe(state, seat, self.observation)
                    rules.mask(state, seat, self.mask)
                probe(rules, state, self.observation)
                if length == longest or steps < 0 or rules.status(state) != RUNNING:
                    break
                for attempt in range(tries):
                    if not self._choose(habit, has_habit and attempt == 0):
                        return
                    for index in range(len(state)):
                        child[index] = state[index]
                    rules.step(child, self.move, self.rewards, self.stream)
                    if rules.status(child) == RUNNING:
                        break
                for index in range(len(state)):
                    state[index] = child[index]

    @kernel
    def _choose(self, habit: int, follows_habit: bool) -> bool:
        """Fill `move` with the actions that the habit ranks first, or else with random ones."""
        for mover in range(len(self.move)):
            seat, found, best = self.rules.player(self.state) + mover, 0, 0
            if not 0 <= seat < len(self.rewards):
                return False
            self.rules.mask(self.state, seat, self.mask)
            for action in range(len(self.mask)):
                if self.mask[action]:
                    found, rank = found + 1, combine(habit, action)
                    is_drawn = random_below(self.stream, found) == 0
                    if found == 1 or (rank > best if follows_habit else is_drawn):
                        self.move[mover], best = action, rank
            if not (found and self.rules.allows(self.state, seat, self.move[mover], self.mask)):
                return False
        return True


@kernel
def _probe_nothing(rules: Rules, state: Words, observation: Array) -> None:
    pass


@kernel
def _probe_board(rules: BoardRules, state: Words, observation: Array) -> None:
    """What only the searches call."""
    rules.key(rules.position(state))
    rules.decode(observation)


class _CheckingLower(lowering.Lower):
    def lower_inst(self, inst: Any) -> None:
        """numba's own check names neither the kernel nor the index. Its lock is held here."""
        verb = "writes" if "SetItem" in type(inst).__name__ else "reads"
        place = f"line {inst.loc.line} of {Path(inst.loc.filename).name}".replace("%", "%%")
        name = self.func_ir.func_id.func_qualname
        message = f"{name} {verb} outside its %lld entries, at index %lld ({place})"
        usual, cgutils.do_boundscheck = cgutils.do_boundscheck, functools.partial(_emit, message)
        try:
            super().lower_inst(inst)
        finally:
            cgutils.do_boundscheck = usual


def _emit(message: str, context: Any, builder: Any, index: Any, size: Any, axis: Any = 0) -> None:
    with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", index, size)):
        # numba has added the size to a negative index already.
        is_negative = builder.icmp_signed("<", index, ir.Constant(index.type, 0))
        given = builder.select(is_negative, builder.sub(index, size), index)
        python = context.get_python_api(builder)
        lock = python.gil_ensure()
        python.err_format("PyExc_IndexError", message, size, given)
        python.gil_release(lock)
        context.call_conv.return_exc(builder)


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _CheckingLowering(typed_passes.NativeLowering):
    _name = "checking_lowering"
    lowering_class = _CheckingLower


class _CheckingCompiler(compiler.Compiler):
    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        pipeline.add_pass_after(_CheckingLowering, typed_passes.NativeLowering)
        pipeline.passes = [
            each for each in pipeline.passes if each[0] is not typed_passes.NativeLowering
        ]
        pipeline.finalize()
        return [pipeline]


def _checked_object(value: Any) -> Any:
    if not isinstance(value, Compiled):
        return value
    kind: type = type(value)
    twin = object.__new__(_checked_class(kind))
    twin.__setstate__({name: _checked_object(each) for name, each in value.__getstate__().items()})
    return twin


@functools.lru_cache(maxsize=32)
def _checked_class(kind: type) -> Any:
    twins: dict[Any, Any] = {}
    members = {name: getattr(kind, name) for name in dir(kind)}
    kernels = {
        name: _checked(each, (), twins)
        for name, each in members.items()
        if isinstance(each, Kernel)
    }
    # As a class of this module, it also keeps all that is compiled for it out of the cache.
    return type(f"Checked{kind.__name__}", (kind,), kernels | {"__module__": __name__})


def _checked(value: Any, names: Any, twins: dict[Any, Any]) -> Any:
    """`value`, with checked copies of the compiled functions that it reaches by these names."""
    if isinstance(value, ModuleType) and value not in names:
        used = {name: vars(value)[name] for name in names if name in vars(value)}
        copies = {name: _checked(each, (*names, value), twins) for name, each in used.items()}
        if all(copies[name] is each for name, each in used.items()):
            return value
        vars(module := ModuleType(value.__name__)).update(vars(value) | copies)
        return module
    if not isinstance(value, Dispatcher):
        return value
    if value not in twins:
        _copy_function(value, twins)
    return twins[value]


def _copy_function(original: Any, twins: dict[Any, Any]) -> None:
    function, closure = original.py_func, original.py_func.__closure__ or ()
    scope, cells = dict(function.__globals__), tuple(CellType() for _ in closure)
    copy = FunctionType(function.__code__, scope, None, function.__defaults__, cells)
    options = original.targetoptions | {"boundscheck": True, "no_cpython_wrapper": True}
    if isinstance(original, Kernel):
        twin = Kernel(copy, options | {"forceinline": original.callee.targetoptions["forceinline"]})
        callee = twin.callee
    else:
        twin = callee = CPUDispatcher(copy, original.locals, options | {"no_cfunc_wrapper": True})
    callee._compiler.pipeline_class, callee._cache = _CheckingCompiler, caching.NullCache()
    # Before its callees, which may call it back.
    twins[original] = twin
    names = [name for code in nested_code(function.__code__) for name in code.co_names]
    scope.update({name: _checked(scope[name], names, twins) for name in names if name in scope})
    for cell, old in zip(cells, closure, strict=True):
        cell.cell_contents = _checked(old.cell_contents, names, twins)
    if not original._can_compile:
        for signature in original.nopython_signatures:
            callee.compile(signature)
        callee.disable_compile()
