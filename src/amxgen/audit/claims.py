"""Proves what a clean kernel claims of its intermediate values, for every input."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from amxgen.audit.decision import Decider
from amxgen.audit.replay import listed
from amxgen.audit.requirement import Difference, Requirement, Undecided
from amxgen.audit.specification import execute
from amxgen.audit.symbolic import Symbolic
from amxgen.audit.terms import NotProved, Terms
from amxgen.audit.verdict import Finding, Status
from amxgen.ir.claims import Claiming, Occasion
from amxgen.ir.interpreter import interpret
from amxgen.ir.kernel import Kernel
from amxgen.ir.storage import Source
from amxgen.ir.trials import trials
from amxgen.isa.domain import Bytes


class _Equation(NamedTuple):
    occasion: Occasion
    got: Terms
    wanted: Terms


class _Collecting(Claiming):
    def __init__(self, graph: Symbolic, kernel: Kernel, inputs: Mapping[str, Bytes]) -> None:
        super().__init__(graph, kernel, inputs)
        self.graph = graph
        self.equations: dict[tuple[Source, Requirement], list[_Equation]] = {}
        self.open_questions: list[Finding] = []

    def check(self, occasion: Occasion) -> None:
        claim = occasion.claim
        try:
            results = execute(self.graph, occasion.formula, occasion.given)
        except NotProved as limit:
            finding = Finding(Status.NOT_PROVED, f"{claim.title} cannot be run symbolically: {limit}")
            self.open_questions.append(finding.placed(claim.at))
        else:
            equation = _Equation(occasion._replace(given=[]), *occasion.paired(results[0]))
            requirement = Requirement(claim.value.dtype, claim.bits, claim.promise)
            self.equations.setdefault((claim.at, requirement), []).append(equation)


def prove_claims(kernel: Kernel) -> Finding:
    """The first false claim, or else the first that is not proved."""
    interpret(kernel, next(trials(kernel)).inputs)  # refuses a formula that is no formula for its value
    try:
        finding = _symbolically(kernel)
    except NotProved as limit:
        finding = Finding(Status.NOT_PROVED, f"its claims: {limit}")
    for trial in trials(kernel) if finding.status is Status.NOT_PROVED else ():
        if false := interpret(kernel, trial.inputs).false_claim:
            return Finding(Status.FAILED, false.detail, examples=(listed(trial.inputs),)).placed(false.at)
    return finding


def _symbolically(kernel: Kernel) -> Finding:
    graph = Symbolic()
    variables = {one: graph.input(one) for one in kernel.inputs}
    inputs = {one.name: graph.write(terms.ravel(), one.dtype.width) for one, terms in variables.items()}
    run = _Collecting(graph, kernel, inputs)
    run.run()
    decider = Decider(graph, kernel)
    for (at, requirement), equations in run.equations.items():
        got = np.concatenate([one.got.ravel() for one in equations])
        outcome = decider.decide(got, np.concatenate([one.wanted.ravel() for one in equations]), requirement)
        if isinstance(outcome, Difference):
            return Finding(Status.FAILED, _falsity(equations, outcome), examples=(outcome.example,)).placed(at)
        if isinstance(outcome, Undecided):
            detail = f"comparing {equations[0].occasion.claim.title} with its value: {outcome.reason}"
            run.open_questions.append(Finding(Status.NOT_PROVED, detail).placed(at))
    lines = len({at for at, _ in run.equations})
    return next(iter(run.open_questions), Finding(Status.PROVED, f"the claims on {lines} line{'s' * (lines > 1)} hold"))


def _falsity(equations: list[_Equation], difference: Difference) -> str:
    position = difference.position
    for equation in equations:
        if position < equation.got.size:
            break
        position -= equation.got.size
    return equation.occasion.falsity(equation.got.shape, position, difference.got, difference.wanted)
