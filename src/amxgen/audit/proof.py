"""Proves one execution equal to its clean kernel and its specification, and finds the secrets that it leaves."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from amxgen.audit.cone import Cone
from amxgen.audit.core import Convention, Execution
from amxgen.audit.decision import Decider
from amxgen.audit.floats.roundings import most_roundings
from amxgen.audit.places import terms_at
from amxgen.audit.reals.constants import number_text
from amxgen.audit.reals.forms import Forms
from amxgen.audit.reals.prover import RealProver
from amxgen.audit.requirement import Agreement, Difference, Outcome, Requirement, Undecided
from amxgen.audit.specification import execute_specification
from amxgen.audit.symbolic import Symbolic
from amxgen.audit.terms import NotProved, Terms
from amxgen.audit.verdict import Check, Finding, Ranges, Residue, Status
from amxgen.audit.witnesses import SWEPT_BITS, dependence_on_unspecified
from amxgen.ir.kernel import Kernel, Recorded
from amxgen.ir.meaning import Evaluation, initial_contents
from amxgen.ir.promises import EXACT
from amxgen.ir.storage import SLACK_BYTES, Buffer, element_name
from amxgen.ir.wrong_elements import last_store
from amxgen.isa import STATE_BYTES, Generation
from amxgen.isa.domain import Bytes, literal
from amxgen.isa.execution import Amx
from amxgen.isa.instruction import STORE_OPCODES

_MEMORY_PROVED = "in bounds and aligned, registers preserved, and no output depends on slack, scratch or AMX's state"
_SUSPECTS = 4


@dataclass(frozen=True)
class Proof:
    findings: Mapping[Check, Finding]
    residue: Residue | None
    roundings: Mapping[str, int] = field(default_factory=dict)


def prove(kernel: Kernel, convention: Convention, execution: Execution) -> Proof:
    try:
        return _Prover(kernel, convention, execution).proof()
    except NotProved as limit:
        return unproved(Finding(Status.NOT_PROVED, str(limit)))


def unproved(finding: Finding) -> Proof:
    return Proof(dict.fromkeys((Check.EQUIVALENCE, Check.CORRECTNESS, Check.MEMORY_AND_ABI), finding), None)


class _Prover:
    def __init__(self, kernel: Kernel, convention: Convention, execution: Execution) -> None:
        self._kernel, self._convention, self._execution = kernel, convention, execution
        self._graph = graph = Symbolic()
        self._decider = Decider(graph, kernel)
        self._inputs = {b.name: graph.input(b) for b in kernel.inputs}
        self._given = {b.name: graph.write(self._inputs[b.name].ravel(), b.dtype.width) for b in kernel.inputs}
        contents = [initial_contents(graph, buffer, self._given) for buffer in kernel.arguments]
        contents.append(graph.unspecified("initial scratch", convention.scratch_bytes))
        memory = np.concatenate([np.zeros(convention.constants_start, np.int64), literal(graph, execution.constants)])
        for area, content in zip(convention.areas, contents, strict=True):
            memory[area.start : area.start + area.size] = content
        trace = execution.trace
        amx = Amx(graph, graph.unspecified_registers(), memory)
        amx.run(trace, trace.addresses.astype(np.int64), convention.generations[0])
        self._final = {area.name: memory[area.start : area.start + area.size] for area in convention.areas}
        self._outputs = self._elements({out: self._final[out.name][: out.size] for out in kernel.outputs})

    def _elements(self, contents: Mapping[Buffer, Bytes]) -> dict[str, Terms]:
        """Each output in row-major order, right in the bits that count."""
        return {out.name: self._graph.read(content, out.dtype, out.bits) for out, content in contents.items()}

    def _proof_against(self, original: Recorded) -> Proof:
        """Compares retuned code with its original.

        The original starts from zeros in all but its inputs. So code that equals it cannot depend on leftovers, which
        are the slack, the scratch and AMX's state on entry.
        """
        graph, trace = self._graph, original.trace
        memory = literal(graph, original.constants.rjust(original.size, b"\0")).copy()
        for name, content in self._given.items():
            memory[original.starts[name] :][: len(content)] = content
        Amx(graph, literal(graph, bytes(STATE_BYTES)), memory).run(
            trace, trace.addresses.astype(np.int64), Generation.M3
        )
        outputs = {out: memory[original.starts[out.name] :][: out.size] for out in self._kernel.outputs}
        same = self._against(self._elements(outputs), "the original", every_bit=True)
        independent = Finding(Status.PROVED, _MEMORY_PROVED) if same.status is Status.PROVED else self._independence()
        findings = {Check.EQUIVALENCE: same, Check.CORRECTNESS: same, Check.MEMORY_AND_ABI: independent}
        return self._concluded(findings)

    def proof(self) -> Proof:
        if original := self._kernel.specification.original:
            return self._proof_against(original)
        kernel, clean = self._kernel, self._elements(Evaluation(self._graph, self._kernel, self._given).run())
        # No bit of an output may depend on leftovers, not even those that do not count.
        equivalence = whole = self._against(clean, "the clean kernel", every_bit=True)
        if whole.status is not Status.PROVED and any(out.bits < out.dtype.bits for out in kernel.outputs):
            equivalence = self._against(clean, "the clean kernel")
        correctness = self._correctness()
        # The clean kernel has no variable in common with the code's leftovers, so whatever equals it ignores them.
        memory = Finding(Status.PROVED, _MEMORY_PROVED) if whole.status is Status.PROVED else self._independence()
        findings = {Check.EQUIVALENCE: equivalence, Check.CORRECTNESS: correctness, Check.MEMORY_AND_ABI: memory}
        return self._concluded(findings)

    def _correctness(self) -> Finding:
        kernel, floats = self._kernel, [out for out in self._kernel.outputs if out.dtype.is_float]
        reals = RealProver(self._graph, self._decider)
        try:
            got = [reals.array(self._outputs[out.name], out.dtype).terms for out in floats]
            wanted = execute_specification(self._graph, kernel, self._inputs, reals if kernel.has_floats else None)
            findings = [
                self._over_reals(reals, out, own, wanted.pop(out.name)) for out, own in zip(floats, got, strict=True)
            ]
        except NotProved as limit:
            return Finding(Status.NOT_PROVED, str(limit)).placed(kernel.specification.at)
        findings += [self._against(wanted, "the specification", as_promised=True)] if wanted else []
        worst = max(findings, key=lambda finding: finding.status.severity)
        return (
            replace(worst, detail="; ".join(one.detail for one in findings)) if worst.status is Status.PROVED else worst
        )

    def _over_reals(self, reals: RealProver, out: Buffer, got: Forms, wanted: Forms) -> Finding:
        outcome, remark = reals.decide(got, wanted), reals.constants.remark
        if isinstance(outcome, Agreement):
            return Finding(Status.PROVED, f"{out.name}, {outcome.elements:,} elements: equal over the reals{remark}")
        element = element_name(out.name, out.shape, outcome.position)
        if isinstance(outcome, Undecided):
            finding = Finding(Status.NOT_PROVED, f"comparing {element} with the specification: {outcome.reason}")
        else:
            values = f"{number_text(outcome.got)}, but the specification gives {number_text(outcome.wanted)}"
            finding = Finding(
                Status.FAILED, f"over the reals {element} is {values}{remark}", examples=(outcome.example,)
            )
        return self._blamed(finding, out, outcome.position)

    def _concluded(self, findings: dict[Check, Finding]) -> Proof:
        graph, correctness = self._graph, findings[Check.CORRECTNESS]
        counts = {
            out: most_roundings(graph, self._outputs[out.name]) for out in self._kernel.outputs if graph.has_floats
        }
        roundings = {out.name: count for out, count in counts.items() if count or out.dtype.is_float}
        if correctness.status is not Status.FAILED:
            notes = (f"at most {n:,} rounding{'s' * (n != 1)} on any path to {name}" for name, n in roundings.items())
            findings[Check.CORRECTNESS] = replace(correctness, detail="; ".join([correctness.detail, *notes]))
        return Proof(findings, self._residue(), roundings)

    def _against(
        self, wanted: Mapping[str, Terms], reference: str, *, every_bit: bool = False, as_promised: bool = False
    ) -> Finding:
        methods, open_question = [], None
        for out in (one for one in self._kernel.outputs if one.name in wanted):
            bits = out.dtype.bits if every_bit else out.bits
            requirement = Requirement(out.dtype, bits, out.promise if as_promised else EXACT)
            outcome = self._decide(self._outputs[out.name], wanted[out.name], requirement)
            if isinstance(outcome, Agreement):
                method = self._method(out, outcome, wanted[out.name] if as_promised else None)
                methods.append(method + self._promise_kept(out, requirement))
                continue
            element = element_name(out.name, out.shape, outcome.position)
            if isinstance(outcome, Difference):
                counted = f" in its low {bits} bits" if bits < out.dtype.bits else ""
                complaint = requirement.complaint(outcome.got, outcome.wanted, reference)
                detail = f"{element} is {requirement.text(outcome.got)}{counted}, {complaint}"
                return self._blamed(Finding(Status.FAILED, detail, examples=(outcome.example,)), out, outcome.position)
            finding = Finding(Status.NOT_PROVED, f"comparing {element} with {reference}: {outcome.reason}")
            open_question = open_question or self._blamed(finding, out, outcome.position)
        given = [f"{one.name} {one.limits}" for one in self._kernel.inputs if one.limits and as_promised]
        return open_question or Finding(Status.PROVED, "; ".join(methods + [f"given {', '.join(given)}"] * bool(given)))

    def _decide(self, got: Terms, wanted: Terms, requirement: Requirement) -> Outcome:
        if self._graph.has_floats and requirement.promise == EXACT:
            sides = (self._graph.write(side[:, None], requirement.dtype.width) for side in (got, wanted))
            wanted = np.where(self._graph.plainly_equal(*sides), got, wanted)
        return self._decider.decide(got, wanted, requirement)

    def _method(self, out: Buffer, agreement: Agreement, wanted: Terms | None) -> str:
        subject, swept = f"{out.name}, {agreement.elements:,} elements", agreement.swept
        if out.dtype.is_float:
            return f"{subject}: the same operations in the same order, so the same bits"
        if agreement.over_integers or agreement.solved:
            counts = {
                "intervals and congruences": agreement.over_integers,
                "the SMT solver": agreement.solved,
                "trying every value": swept,
            }
            shares = [name + f" in {count:,}" * (count < agreement.elements) for name, count in counts.items() if count]
            return f"{subject}: by {' and '.join(shares)}"
        if swept:
            some = "" if swept == agreement.elements else f" in {swept:,} and identical in the others"
            values = min(1 << SWEPT_BITS, max(b.legal.high - b.legal.low + 1 for b in self._kernel.inputs or (out,)))
            return f"{subject}: lane-wise{some}, and equal on all {values:,} values in each lane"
        if wanted is not None and (bound := Cone(self._graph, wanted).degree(out.bits)):
            shifted = f" before a shift by {bound.shift}" if bound.shift else ""
            modulus = f"2^{out.bits + bound.shift}"
            return f"{subject}: polynomials of degree {bound.degree} modulo {modulus}{shifted}, with equal coefficients"
        return f"{subject}: identical normal forms"

    def _promise_kept(self, out: Buffer, requirement: Requirement) -> str:
        modulus, limits = requirement.promise
        text = f"; congruent modulo {modulus}" if modulus else ""
        if modulus or limits:
            text += f"; always {self._decider.limits(self._outputs[out.name], requirement)}"
        return text

    def _blamed(self, finding: Finding, out: Buffer, position: int) -> Finding:
        """Names the instruction and the clean line that store the element last."""
        trace, generation = self._execution.trace, self._convention.generations[0]
        byte = self._convention.areas[self._kernel.arguments.index(out)].start + position * out.dtype.width
        distances = byte - trace.addresses.astype(np.int64)
        stores = np.isin(trace.opcodes, STORE_OPCODES) & (distances >= 0) & (distances < trace.memory_bytes(generation))
        last = self._execution.describe(int(stores.nonzero()[0][-1]), generation) if stores.any() else "none"
        source = last_store(self._kernel, out, position) or out.at
        return replace(finding, instruction=f"{last} stores it").placed(source)

    def _independence(self) -> Finding:
        graph, open_question = self._graph, None
        for out in self._kernel.outputs:
            terms = self._outputs[out.name]
            cone = Cone(graph, terms)
            suspects = np.flatnonzero(cone.highest(1 - graph.is_input(cone.variables))).tolist()
            for position in suspects[:: len(suspects) // _SUSPECTS + 1]:
                element = element_name(out.name, out.shape, position)
                if example := dependence_on_unspecified(graph, int(terms[position]), out.dtype.bits):
                    culprit = next(name for name in example.elements if name.partition("[")[0] not in self._inputs)
                    failure = Finding(Status.FAILED, f"{element} depends on {culprit}", examples=(example,))
                    return self._blamed(failure, out, position)
                detail = f"{element} may depend on slack, scratch or AMX's state on entry"
                open_question = open_question or Finding(Status.NOT_PROVED, detail)
        return open_question or Finding(Status.PROVED, _MEMORY_PROVED)

    def _residue(self) -> Residue:
        slack = {out.name: self._holding_input(self._final[out.name][-SLACK_BYTES:]) for out in self._kernel.outputs}
        scratch = self._holding_input(self._final[self._convention.areas[-1].name])
        return Residue(scratch, {name: ranges for name, ranges in slack.items() if ranges})

    def _holding_input(self, content: Bytes) -> Ranges:
        cone = Cone(self._graph, np.append(terms_at(content), 0))
        held = cone.highest(self._graph.is_input(cone.variables).astype(np.int64))
        edges = np.flatnonzero(np.diff(held, prepend=0)).tolist()
        return tuple(zip(edges[::2], edges[1::2], strict=True))
