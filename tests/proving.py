"""Runs the audit's proofs without a compiler, on a clean kernel or on a program's trace."""

from types import SimpleNamespace

from amxgen.audit.core import Convention, Execution
from amxgen.audit.decision import Decider
from amxgen.audit.proof import prove
from amxgen.audit.requirement import Requirement
from amxgen.audit.specification import execute_specification
from amxgen.audit.symbolic import Symbolic
from amxgen.codegen.plans import Planner
from amxgen.codegen.program import CONSTANTS, SCRATCH, execute
from amxgen.ir.definedness import check_definedness
from amxgen.ir.interpreter import interpret
from amxgen.ir.meaning import Evaluation
from amxgen.ir.trials import trials
from amxgen.ir.wrong_elements import first_difference


def first_failed_trial(kernel):
    check_definedness(kernel)
    differences = (first_difference(kernel, interpret(kernel, t.inputs).outputs, t.expected) for t in trials(kernel))
    return next(filter(None, differences), None)


def decide_clean(kernel):
    """For a kernel with one output."""
    graph, (out,) = Symbolic(), kernel.outputs
    inputs = {one.name: graph.input(one) for one in kernel.inputs}
    given = {one.name: graph.write(inputs[one.name].ravel(), one.dtype.width) for one in kernel.inputs}
    got = graph.read(Evaluation(graph, kernel, given).run()[out], out.dtype, out.bits)
    wanted = execute_specification(graph, kernel, inputs)[out.name]
    return Decider(graph, kernel).decide(got, wanted, Requirement(out.dtype, out.bits, out.promise))


def findings_of_trace(kernel, plan, model):
    program = Planner(kernel, model).build(plan).program
    convention = Convention(kernel.arguments, program.scratch_bytes, (model.generation,), instruction_limit=0)
    places = {area.name: area.start for area in convention.areas}
    places |= {SCRATCH: convention.areas[-1].start, CONSTANTS: convention.constants_start}
    trace = execute(program.code, places)[0]
    execution = Execution(
        SimpleNamespace(place=str), True, trace, program.constants, range(len(trace)), None, None, frozenset()
    )
    return prove(kernel, convention, execution).findings
