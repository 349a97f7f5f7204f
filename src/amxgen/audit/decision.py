"""Decides whether a result keeps its promise for every legal input, by trying each method in turn.

Normal forms modulo 2^bits suit kernels that only wrap. Where an input has a range or a result has a modulus, intervals
and congruences come first. Whatever is left is swept, searched for a counterexample, and last given to the SMT solver.
"""

import gc
from collections import Counter
from contextlib import suppress
from functools import cache

import numpy as np

from amxgen.audit.bit_vectors import solve
from amxgen.audit.comparison import SUSPECTS, UNEXPLAINED, compare, lane_wise, sweep
from amxgen.audit.cone import Cone
from amxgen.audit.integers.prover import IntegerProver
from amxgen.audit.requirement import Agreement, Difference, Outcome, Requirement, Undecided
from amxgen.audit.terms import Graph, NotProved, Numbers, Terms
from amxgen.audit.witnesses import difference, random_trials, search
from amxgen.ir.kernel import Kernel
from amxgen.ir.promises import EXACT, Limits, Promise


class Decider:
    """Answers questions about one graph, and keeps what it learns from one question to the next."""

    def __init__(self, graph: Graph, kernel: Kernel) -> None:
        self.graph, self._has_ranges = graph, any(buffer.limits for buffer in kernel.inputs)
        self.prover = cache(lambda thorough: IntegerProver(graph, thorough=thorough))

    def decide(self, got: Terms, wanted: Terms, requirement: Requirement) -> Outcome:
        """Decides first whether the result has the right value, and then whether it stays within its limits."""
        if requirement.dtype.is_float:
            return compare(self.graph, got, wanted, requirement)
        modulus, limits = requirement.promise
        value = requirement._replace(promise=Promise(modulus))
        outcome = _Question(self, got, wanted, value).decide(integers_first=self._has_ranges or bool(modulus))
        if limits and not isinstance(outcome, Difference):
            bound = _Question(self, got, 0 * got, requirement._replace(promise=Promise(None, limits)))
            if not isinstance(verdict := bound.decide(integers_first=True), Agreement):
                return verdict
        return outcome

    def limits(self, got: Terms, requirement: Requirement) -> Limits:
        """The narrowest limits that are known for a result that keeps its promise."""
        low, high = requirement.promise.limits or Limits.of(requirement.dtype)
        with suppress(NotProved):
            lows, highs = zip(*(self.prover(False).interval(term, requirement) for term in got.tolist()), strict=True)
            return Limits(max(low, min(lows)), min(high, max(highs)))
        return Limits(low, high)


class _Question:
    def __init__(self, decider: Decider, got: Terms, wanted: Terms, requirement: Requirement) -> None:
        self._decider, self._graph, self._requirement = decider, decider.graph, requirement
        self._pairs, self._is_equality = np.stack([got, wanted], axis=1), requirement.promise == EXACT
        self._open = np.flatnonzero(got != wanted) if self._is_equality else np.arange(len(got))
        self._proved: Counter[str] = Counter()
        self._reason = UNEXPLAINED

    def decide(self, *, integers_first: bool) -> Outcome:
        quick = [self._at_random, self._over_integers]
        plain = [self._by_normal_forms] if self._is_equality else [self._by_sweeping, self._by_searching]
        first = [*quick, *plain] if integers_first else [*plain, self._over_integers]
        for method in (*first, self._thoroughly, self._by_solver):
            try:
                if len(self._open) and (found := method()):
                    return found
            except NotProved as limit:
                self._reason = str(limit)
        if len(self._open):
            return Undecided(int(self._open[0]), self._reason + self._interval_reached())
        return Agreement(len(self._pairs), **self._proved)

    def _settle(self, method: str, proved: Numbers) -> None:
        self._proved[method] += len(proved)
        self._open = np.setdiff1d(self._open, proved)

    def _at_random(self) -> Difference | None:
        """Most mistakes show at once, and a proof takes far longer to fail."""
        cone = Cone(self._graph, self._pairs[self._open])
        trials = random_trials(self._graph, cone, 2, np.random.default_rng(0))
        results = cone.evaluate(trials)
        if not len(wrong := np.argwhere(self._requirement.broken(results[:, 0], results[:, 1]))):
            return None
        position = int(self._open[wrong[0, 0]])
        one = Cone(self._graph, self._pairs[position])
        trial = trials[np.isin(cone.variables, one.variables), wrong[0, 1]]
        return difference(self._graph, one, position, trial, self._requirement)

    def _over_integers(self, *, thorough: bool = False) -> None:
        prover, proved, failures = self._decider.prover(thorough), [], 0
        collects = gc.isenabled()
        gc.disable()  # forms are millions of objects with no cycles, which the collector would visit again and again
        try:
            for position, (got, wanted) in zip(self._open.tolist(), self._pairs[self._open].tolist(), strict=True):
                if prover.proves(got, wanted, self._requirement):
                    proved.append(position)
                elif (failures := failures + 1) >= SUSPECTS:
                    break
        finally:
            if collects:
                gc.enable()
            self._settle("over_integers", np.array(proved, np.int64))

    def _thoroughly(self) -> None:
        self._over_integers(thorough=True)

    def _by_normal_forms(self) -> Difference | None:
        got, wanted = self._pairs.T
        is_open = np.isin(np.arange(len(got)), self._open)
        outcome = compare(self._graph, got, np.where(is_open, wanted, got), self._requirement)
        if isinstance(outcome, Agreement):
            self._proved["swept"], self._open = outcome.swept, self._open[:0]
        elif isinstance(outcome, Undecided):  # the other methods start where this one failed
            self._reason = outcome.reason
            self._open = np.roll(self._open, -np.searchsorted(self._open, outcome.position))
        return outcome if isinstance(outcome, Difference) else None

    def _by_sweeping(self) -> Difference | None:
        chosen = self._open[lane_wise(self._graph, self._pairs[self._open])]
        found = sweep(self._graph, self._pairs, chosen, self._requirement) if len(chosen) else None
        self._settle("swept", chosen)
        return found

    def _by_searching(self) -> Difference | None:
        for number, position in enumerate(self._open[:SUSPECTS].tolist()):
            if found := search(self._graph, self._pairs[position], position, self._requirement, sweep=number < 2):
                return found
        return None

    def _by_solver(self) -> Difference | None:
        proved, found = solve(self._graph, self._pairs, self._open, self._requirement)
        self._settle("solved", proved)
        return found

    def _interval_reached(self) -> str:
        got, prover = int(self._pairs[self._open[0], 0]), self._decider.prover(False)
        with suppress(NotProved):
            if limits := self._requirement.promise.limits:
                shown = Limits(*prover.interval(got, self._requirement))
                return f"; it must be {limits}, and is only shown to be {shown}"
            if overflow := prover.possible_overflow(got, self._requirement):
                return f"; a value may overflow: it is only shown to be {overflow[0]}, and must be {overflow[1]}"
        return ""
