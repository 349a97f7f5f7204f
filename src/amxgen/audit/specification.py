"""Runs a specification or a claim's formula on symbolic inputs, to get the terms of its results."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from amxgen.audit.arrays import SymbolicArray
from amxgen.audit.formulas import FORMULAS
from amxgen.audit.terms import Graph, NotProved, Terms
from amxgen.ir.kernel import Kernel


def execute_specification(graph: Graph, kernel: Kernel, inputs: Mapping[str, Terms]) -> dict[str, Terms]:
    """Each output in row-major order. Raises NotProved if the function does what cannot be followed."""
    values = [
        graph.wrap(inputs[one.name], one.dtype.bits, True) if one.dtype.signed else inputs[one.name]
        for one in kernel.inputs
    ]
    try:
        results = execute(graph, kernel.specification.function, values)
    except NotProved as limit:
        raise NotProved(f"the specification cannot be run symbolically: {limit}") from None
    if [terms.shape for terms in results] != [output.shape for output in kernel.outputs]:
        raise NotProved("the specification cannot be run symbolically: its results have the wrong shapes")
    return {output.name: terms.ravel() for output, terms in zip(kernel.outputs, results, strict=True)}


def execute(graph: Graph, function: Callable[..., Any], values: Sequence[Terms]) -> list[Terms]:
    """The results of any NumPy function. Raises NotProved if it does what cannot be followed."""
    lift, reason = SymbolicArray(graph, np.zeros(0, np.int64)).lift, ""
    for with_stand_in in False, True:
        attempt = _with_symbolic_arrays(function, _NumPy(lift), {}) if with_stand_in else function
        try:
            results = attempt(*(SymbolicArray(graph, terms.copy()) for terms in values))
            return [lift(result).terms for result in (results if isinstance(results, tuple) else (results,))]
        except NotProved as error:
            reason = str(error)
        except Exception as error:  # a user's function may raise anything at an array that it was not written for
            reason = f"{type(error).__name__}: {error}"
    raise NotProved(reason)


class _NumPy:
    """NumPy, except that new arrays are symbolic, so that data can be put in them."""

    def __init__(self, lift: Callable[[Any], SymbolicArray]) -> None:
        self._lift = lift

    def __getattr__(self, name: str) -> Any:
        if name in ("zeros", "ones", "full"):
            return lambda *arguments, **options: self._lift(getattr(np, name)(*arguments, **options))
        found = getattr(np, name)
        # NumPy would not look inside a list for symbolic arrays.
        return partial(FORMULAS[found], self._lift) if callable(found) and found in FORMULAS else found

    def array(self, values: Any, dtype: Any = None) -> SymbolicArray:
        lifted = self._lift(values)
        return lifted.astype(dtype or lifted.dtype)

    def asarray(self, values: Any, dtype: Any = None) -> SymbolicArray:
        same = isinstance(values, SymbolicArray) and values.dtype == (dtype or values.dtype)
        return self._lift(values) if same else self.array(values, dtype)


def _with_symbolic_arrays(function: Any, numpy: _NumPy, copies: dict[int, dict[str, Any]]) -> Any:
    """A copy of a function that finds the stand-in under NumPy's name, as do the global functions that it calls."""

    def replaced(value: Any) -> Any:
        if isinstance(value, FunctionType) and any(one is np for one in value.__globals__.values()):
            return _with_symbolic_arrays(value, numpy, copies)
        return numpy if value is np else value

    if not isinstance(function, FunctionType):
        return function
    if id(function.__globals__) not in copies:
        copies[id(function.__globals__)] = {}
        copies[id(function.__globals__)] |= {name: replaced(value) for name, value in function.__globals__.items()}
    names = copies[id(function.__globals__)]
    copy = FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy
