"""The audit sees through whatever the pipeline makes of kernels that nobody would write."""

from types import SimpleNamespace

import pytest

from amxgen.audit import Check, Status
from amxgen.audit.core import Convention, Execution
from amxgen.audit.proof import prove
from amxgen.codegen.plans import Planner
from amxgen.codegen.program import CONSTANTS, SCRATCH, execute
from amxgen.models import M1, M3
from random_kernels import random_kernel, random_plan


@pytest.mark.parametrize("seed", range(12))
def test_equivalence_is_proved(seed):
    kernel, model = random_kernel(seed), (M1, M3)[seed % 2]
    program = Planner(kernel, model).build(random_plan(seed)).program
    convention = Convention(kernel.arguments, program.scratch_bytes, (model.generation,), instruction_limit=0)
    places = {area.name: area.start for area in convention.areas}
    places |= {SCRATCH: convention.areas[-1].start, CONSTANTS: convention.constants_start}
    trace = execute(program.code, places)[0]
    execution = Execution(
        SimpleNamespace(place=str), True, trace, program.constants, range(len(trace)), None, None, frozenset()
    )
    finding = prove(kernel, convention, execution).findings[Check.EQUIVALENCE]
    assert finding.status is Status.PROVED, str(finding)
