"""Proves what a clean kernel claims of its intermediate values, for every input."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from amxgen.audit.decision import Decider
from amxgen.audit.reals.constants import number_text
from amxgen.audit.reals.examples import RealDifference
from amxgen.audit.reals.prover import RealProver
from amxgen.audit.requirement import Difference, Requirement, Undecided
from amxgen.audit.specification import execute
from amxgen.audit.symbolic import Symbolic
from amxgen.audit.terms import NotProved, Terms
from amxgen.audit.verdict import Finding, Status
from amxgen.audit.witnesses import example_of_inputs
from amxgen.ir.claims import Claiming, Occasion
from amxgen.ir.interpreter import interpret
from amxgen.ir.kernel import Array, Kernel
from amxgen.ir.storage import Source
from amxgen.ir.trials import trials, whole_numbers
from amxgen.isa import ElementType
from amxgen.isa.domain import Bytes


class _Equation(NamedTuple):
    """The two sides of one claim. They are forms over the reals if it is about floats, and terms otherwise."""

    occasion: Occasion
    got: Terms
    wanted: Terms


class _Collecting(Claiming):
    """Formulas over the reals wait until the end, when all the kernel's constants are known."""

    def __init__(self, graph: Symbolic, kernel: Kernel, inputs: Mapping[str, Bytes]) -> None:
        super().__init__(graph, kernel, inputs)
        self.graph, self.decider = graph, Decider(graph, kernel)
        self.equations: dict[tuple[Source, Requirement], list[_Equation]] = {}
        self.open_questions: list[Finding] = []
        self.waiting: list[Occasion] = []

    def check(self, occasion: Occasion) -> None:
        if any(dtype.is_float for dtype in (occasion.claim.value.dtype, *self._given_types(occasion))):
            self.waiting.append(occasion)
        else:
            self.equate(occasion, None)

    def _given_types(self, occasion: Occasion) -> list[ElementType]:
        return [one.dtype for one in (self.kernel.inputs if occasion.claim.given is None else occasion.claim.given)]

    def equate(self, occasion: Occasion, reals: RealProver | None) -> None:
        claim, given = occasion.claim, list(zip(occasion.given, self._given_types(occasion), strict=True))
        if reals and claim.value.dtype.is_float:
            occasion = occasion._replace(value=reals.array(occasion.value, claim.value.dtype).terms)
        try:
            results = execute(self.graph, occasion.formula, given, [claim.value.dtype], reals)
        except NotProved as limit:
            finding = Finding(Status.NOT_PROVED, f"{claim.title} cannot be run symbolically: {limit}")
            self.open_questions.append(finding.placed(claim.at))
        else:
            equation = _Equation(occasion._replace(given=[]), *occasion.paired(results[0]))
            requirement = Requirement(claim.value.dtype, claim.bits, claim.promise)
            self.equations.setdefault((claim.at, requirement), []).append(equation)


def prove_claims(kernel: Kernel) -> Finding:
    """The first false claim, or else the first that is not proved."""
    interpret(kernel, next(_tests(kernel)))  # refuses a formula that is no formula for its value
    try:
        finding = _symbolically(kernel)
    except NotProved as limit:
        finding = Finding(Status.NOT_PROVED, f"its claims: {limit}")
    for inputs in _tests(kernel) if finding.status is Status.NOT_PROVED else ():
        if false := interpret(kernel, inputs).false_claim:
            return Finding(Status.FAILED, false.detail, examples=(example_of_inputs(kernel, inputs),)).placed(false.at)
    return finding


def _tests(kernel: Kernel) -> Iterator[dict[str, Array]]:
    """Nothing is claimed of a NaN or an infinity. A run checks only the claims about integers."""
    return iter([whole_numbers(kernel)]) if kernel.has_floats else (trial.inputs for trial in trials(kernel))


def _symbolically(kernel: Kernel) -> Finding:
    graph = Symbolic()
    variables = {one: graph.input(one) for one in kernel.inputs}
    inputs = {one.name: graph.write(terms.ravel(), one.dtype.width) for one, terms in variables.items()}
    run = _Collecting(graph, kernel, inputs)
    run.run()
    reals = RealProver(graph, run.decider)
    for occasion in run.waiting:
        run.equate(occasion, reals)
    for (at, requirement), equations in run.equations.items():
        got = np.concatenate([one.got.ravel() for one in equations])
        wanted = np.concatenate([one.wanted.ravel() for one in equations])
        outcome = (
            reals.decide(got, wanted) if requirement.dtype.is_float else run.decider.decide(got, wanted, requirement)
        )
        if isinstance(outcome, Difference | RealDifference):
            return Finding(Status.FAILED, _falsity(equations, outcome), examples=(outcome.example,)).placed(at)
        if isinstance(outcome, Undecided):
            detail = f"comparing {equations[0].occasion.claim.title} with its value: {outcome.reason}"
            run.open_questions.append(Finding(Status.NOT_PROVED, detail).placed(at))
    lines = len({at for at, _ in run.equations})
    manner = f" over the reals{reals.constants.remark}" * bool(run.waiting)
    proved = Finding(Status.PROVED, f"the claims on {lines} line{'s' * (lines > 1)} hold{manner}")
    return next(iter(run.open_questions), proved)


def _falsity(equations: list[_Equation], difference: Difference | RealDifference) -> str:
    position, values = difference.position, (difference.got, difference.wanted)
    for equation in equations:
        if position < equation.got.size:
            break
        position -= equation.got.size
    shown = values if isinstance(difference, Difference) else map(number_text, values)
    return equation.occasion.falsity(equation.got.shape, position, *shown)
