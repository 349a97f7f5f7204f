"""Runs every stage after list scheduling: those that build the program anew, and then those that reorder it."""

from amxgen.codegen.plans import Effort, Planner, Timed
from amxgen.codegen.solve.budgets import BUDGETS
from amxgen.codegen.solve.ledger import Ledger, is_better
from amxgen.codegen.solve.process import SolverProcess
from amxgen.codegen.solve.rebuild import rebuild
from amxgen.codegen.solve.reorder import reorder

_OUT_OF_REACH = 0.9  # a program that is this much faster than the listed one stays ahead, however that is reordered


def refine(planner: Planner, listed: Timed, effort: Effort, *, anneal: bool = True) -> Ledger:
    ledger = Ledger(planner, listed)
    if effort not in BUDGETS:
        return ledger
    budget = BUDGETS[effort] if anneal else BUDGETS[effort]._replace(stretch_lengths=())
    with SolverProcess() as process:
        rebuilt = ledger.fork()
        with rebuilt.noting_failure():
            rebuild(rebuilt, effort, budget, process)
        is_close = listed.fits and rebuilt.best is not listed and rebuilt.best.cycles > listed.cycles * _OUT_OF_REACH
        reorder(rebuilt, budget, process)
        # Reordering is a matter of luck, so a small lead may be lost to the listed program.
        if is_close and listed.port_bound < rebuilt.best.cycles:
            reorder(ledger, budget, process)
    return ledger if ledger.best is not listed and is_better(ledger.best, rebuilt.best) else rebuilt
