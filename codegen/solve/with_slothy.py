"""Describes a problem to SLOTHY as a made-up architecture, so that SLOTHY can order, rename and pipeline it."""

import logging
from collections.abc import Iterable
from enum import Enum
from types import SimpleNamespace
from typing import Any

from ortools.sat.python import cp_model
from slothy.core.config import Config
from slothy.core.core import SlothyBase
from slothy.helper import SourceLine

from amxgen.codegen.program import RING, X, Y, Z, file_of, following
from amxgen.codegen.solve.cp_sat_settings import configure
from amxgen.codegen.solve.problem import Problem, Solution, in_order_slots

_LOGGER = logging.getLogger("amxgen.slothy")
_LOGGER.propagate = False
_LOGGER.setLevel(logging.CRITICAL)


class RegisterType(Enum):
    """A token is a register that is never renamed, written by an edge's source and read by its target."""

    x = X
    y = Y
    z = Z
    token = -1

    @staticmethod
    def is_renamed(kind: "RegisterType") -> bool:
        return kind is not RegisterType.token

    @staticmethod
    def spillable(_: "RegisterType") -> bool:
        return False

    @staticmethod
    def list_registers(kind: "RegisterType", only_extra: bool = False, **_: bool) -> list[str]:
        count = {RegisterType.token: 0, RegisterType.z: 64}.get(kind, RING)
        return [] if only_extra else [_name(kind.value + n) for n in range(count)]

    @staticmethod
    def find_type(name: str) -> "RegisterType":
        return RegisterType(file_of(_number(name))) if name.startswith("r") else RegisterType.token

    @staticmethod
    def default_reserved() -> set[str]:
        return set()

    @staticmethod
    def default_aliases() -> dict[str, str]:
        return {}


def _name(register: int) -> str:
    return f"r{register}"


def _number(name: str) -> int:
    return int(name[1:])


class _Instruction:
    """Node `position` of the problem. As text: that number, then its inputs, updates and outputs between bars."""

    def __init__(self, problem: Problem, text: str) -> None:
        head, *groups = text.split("|")
        self.position = int(head.strip().removeprefix("n"))
        self.mnemonic = head
        self.args_in, self.args_in_out, self.args_out = (group.split() for group in groups)
        for role in ("in", "in_out", "out"):
            names = getattr(self, f"args_{role}")
            setattr(self, f"num_{role}", len(names))
            setattr(self, f"arg_types_{role}", [RegisterType.find_type(name) for name in names])
            setattr(self, f"args_{role}_restrictions", [None] * len(names))
            setattr(self, f"args_{role}_combinations", None)
        self.args_in_out_different = self.args_in_inout_different = None
        self.args_in_combinations, first = [], 0
        for operand in (one for one in problem.nodes[self.position].operands if not one.written):
            count, file = len(operand.values), file_of(problem.values[operand.values[0]].register)
            if count > 1:
                rows = [[following(file + start, n) for n in range(count)] for start in range(RING)]
                allowed = [list(map(_name, row)) for row in rows if set(row) <= set(problem.pool)]
                self.args_in_combinations.append((list(range(first, first + count)), allowed))
            first += count

    def __str__(self) -> str:
        return _text(self.position, self.args_in, self.args_in_out, self.args_out)

    write = __str__

    def global_parsing_cb(self, *_: object, **__: object) -> bool:
        return False

    def is_load_store_instruction(self) -> bool:
        return False


def _text(position: int, *groups: Iterable[str]) -> str:
    return " | ".join([f"n{position}", *(" ".join(group) for group in groups)])


def _source(problem: Problem) -> list[SourceLine]:
    inputs: list[dict[str, None]] = [{} for _ in problem.nodes]
    outputs: list[dict[str, None]] = [{} for _ in problem.nodes]
    # A token read above its writer comes from the trip before. An edge from an earlier trip that points down the
    # body is kept by ordering the two within a trip too.
    for source, target, _, _ in problem.edges:
        outputs[source][f"t{source}"] = inputs[target][f"t{source}"] = None
    lines = []
    for position, node in enumerate(problem.nodes):
        names: dict[tuple[bool, bool], list[str]] = {(True, False): [], (True, True): [], (False, True): []}
        for operand in node.operands:
            names[operand.read, operand.written] += (_name(problem.values[value].register) for value in operand.values)
        read, updated, written = names.values()
        lines.append(SourceLine(_text(position, [*read, *inputs[position]], updated, [*written, *outputs[position]])))
    return lines


def _target(problem: Problem, budget: float) -> SimpleNamespace:
    latencies: dict[tuple[int, int], int] = {}
    for source, target, delay, _ in problem.flows + problem.edges:
        latencies[source, target] = max(delay, latencies.get((source, target), 0))

    def limit_the_search(slothy: Any) -> None:
        solver = slothy._model.cp_solver
        configure(solver, budget)
        if not problem.loop:
            solver.parameters.search_branching = cp_model.FIXED_SEARCH

    return SimpleNamespace(
        issue_rate=problem.width,
        ExecutionUnit=sorted({port for node in problem.nodes for port in node.ports}),
        get_units=lambda instr: [list(problem.nodes[instr.position].ports)],
        get_inverse_throughput=lambda instr: problem.nodes[instr.position].cycles,
        get_latency=lambda source, _, target: latencies.get((source.position, target.position), 0),
        add_further_constraints=limit_the_search,
        has_min_max_objective=lambda _: False,
    )


def solve(problem: Problem, budget: float) -> Solution | None:
    """`budget` is in CP-SAT's deterministic seconds."""
    parser = SimpleNamespace(parser=lambda line: [_Instruction(problem, line.text)])
    architecture, target = SimpleNamespace(RegisterType=RegisterType, Instruction=parser), _target(problem, budget)
    config = Config(architecture, target, _LOGGER)
    config.selftest = False
    config.selfcheck = False  # it compares SLOTHY's own prologue, which is not used; the emulator checks the result
    config.variable_size = True
    config.allow_useless_instructions = True
    config.visualize_reordering = config.visualize_expected_performance = False
    config.unsafe_address_offset_fixup = config.do_address_fixup = False
    config.constraints.stalls_allowed = in_order_slots(problem)[-1] // problem.width + 64
    config.reserved_regs = [_name(register) for register in range(Z + 64) if register not in problem.pool]
    config.outputs = [_name(value.register) for value in problem.values if value.live_out]
    if problem.loop:
        config.inputs_are_outputs = config.sw_pipelining.enabled = config.sw_pipelining.allow_post = True
    slothy = SlothyBase(architecture, target, logger=_LOGGER, config=config)
    if not slothy.optimize(_source(problem)):
        return None

    result = slothy.result
    order, registers = [], [value.register for value in problem.values]
    for line in result.code_raw:
        instr = _Instruction(problem, line.text)
        order.append(instr.position)
        for operand in problem.nodes[instr.position].operands:
            if not operand.read:
                registers[operand.values[0]] = _number(instr.args_out[0])
    nodes = range(len(problem.nodes))
    stages = [result.is_post(n) - result.is_pre(n) if problem.loop else 0 for n in nodes]
    return Solution(tuple(order), tuple(stages), tuple(registers))
