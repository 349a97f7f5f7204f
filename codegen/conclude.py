"""Runs the solvers on the winning variant, and builds its schedule record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from amxgen.codegen.certificates import certify
from amxgen.codegen.compile import Plan
from amxgen.codegen.emit.names import name_warnings
from amxgen.codegen.model_digests import timing_digest
from amxgen.codegen.plans import Effort, Planner
from amxgen.codegen.program import execute
from amxgen.codegen.record import BufferRecord, Figures, Record, Search, Trial, code_records
from amxgen.codegen.solve.refine import refine
from amxgen.ir.kernel import Choice, Kernel
from amxgen.isa.instruction import Chip
from amxgen.models import Model, spread, timeline

_NO_ROW = (
    "tiles fill Z here, so each sum borrows one of their rows and sends it through scratch, which is slow; "
    "store what you need of a tile first, and compute when it is finished with"
)


@dataclass(frozen=True)
class Decision:
    """The plan that the search chose, and the request that it was made for."""

    plan: Plan
    trials: Sequence[Trial]
    fixed: Mapping[str, Choice]
    effort: Effort
    source_digest: str
    original_cycles: float | None = None  # of retuned code; reported in place of the clean order's cycles
    anneal: bool = True


def conclude(kernel: Kernel, model: Model, decision: Decision, planner: Planner | None = None) -> tuple[Record, bool]:
    """Returns the record, and whether every solver ran without failing."""
    planner, plan = planner or Planner(kernel, model), decision.plan
    listed = planner.build(plan)
    clean_cycles = round(decision.original_cycles or planner.build(Plan()).reported_cycles, 1)
    list_gain = round(clean_cycles - listed.reported_cycles, 1)
    refined = refine(planner, listed, decision.effort, anneal=decision.anneal)
    best = refined.best
    trace, positions = execute(best.program.code)
    issues = timeline(trace, model).issues
    code, sources = code_records(
        best.program.code, (issues - issues.min())[np.unique(positions, return_index=True)[1]].tolist()
    )
    low, high = spread(trace, model)
    certificate = certify(best.program, model, best.lowered.core_cycles)
    cycles = {
        "cycles": best.reported_cycles,
        "lower_bound": certificate.kernel.bound,
        "in_order_cycles": best.in_order_cycles,
        "core_cycles": best.lowered.core_cycles,
        "clean_cycles": clean_cycles,
        "list_cycles": listed.reported_cycles,
    }
    figures = Figures(
        spread=(round(low, 1), round(high, 1)),
        work=trace.work(model.generation),
        cost=trace.cost(model.generation),
        code_bytes=best.lowered.code_bytes,
        **{name: round(value, 1) for name, value in cycles.items()},
    )
    selected = refined.planner.select(refined.planner.kernel, best.plan.selection)
    notes = [f"{at.short}: more tiles are alive than Z holds, so this one lives in scratch" for at in selected.spilled]
    notes += (f"{at.short}: {_NO_ROW}" for at in selected.borrowers[:1])
    search = Search(
        effort=decision.effort,
        anneal=decision.anneal,
        fixed=dict(decision.fixed),
        variants=list(decision.trials),
        plan=_plan_record(best.plan),
        stage=refined.last_to_gain or ("list" if list_gain > 0 else "clean"),
        gains={"list": list_gain, **refined.gains},
        solver=dict(sorted(refined.outcomes.items())),
        notes=[*kernel.warnings, *name_warnings(kernel.name), *notes, *refined.notes],
    )
    record = Record(
        kernel=kernel.name,
        soc=model.name,
        generation=cast(Chip, model.generation.label),
        borrowed_from=model.borrowed_from,
        valid_on=[cast(Chip, chip.label) for chip in trace.valid_on(model.generation)],
        doc=kernel.doc,
        buffers=[BufferRecord.of(buffer) for buffer in kernel.arguments],
        scratch_bytes=best.program.scratch_bytes,
        choices=dict(kernel.choices),
        unmeasured=kernel.unmeasured,
        figures=figures,
        certificate=certificate,
        search=search,
        source_digest=decision.source_digest,
        model_digest=timing_digest(best.program, model),
        constants=best.program.constants.hex(),
        sources=sources,
        code=code,
    )
    return record.sealed(), not refined.notes


def _plan_record(plan: Plan) -> dict[str, Any]:
    unrolling = {f"unroll_{name}": value for name, value in plan.unrolling._asdict().items()}
    return (
        unrolling
        | {name: value for name, value in vars(plan).items() if isinstance(value, bool)}
        | {"order": plan.order.value, "solved_loops": len(plan.recipes)}
    )
