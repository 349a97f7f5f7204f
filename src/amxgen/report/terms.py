"""Plain explanations of the terms that a comparison uses, so that each can stand beside its term."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from amxgen.models import Cause, Port

THE_CORE = "the core"

PORTS: Mapping[Port, str] = {
    Port.Z: "The z port runs the arithmetic, and whatever else has no port of its own.",
    Port.ROW: "The row port moves rows out of or into Z, the accumulators. An outer product may hold it too.",
    Port.MEMORY: "The memory port loads X and Y, the input registers.",
    Port.STORE: "The store port writes X and Y to memory.",
}

FEATURES: Mapping[str, str] = {
    "row port": "A port is a unit that runs one instruction at a time. A row port is an extra one for moving rows "
    "of Z, the accumulators, which leaves the main port free for arithmetic.",
    "store port": "A port is a unit that runs one instruction at a time. A store port lets stores run beside loads.",
    "window": "Instructions wait in the window until they can start. In a larger one, more can overtake a slow one.",
    "store queue": "Stores wait for their data in this queue, where they do not hold up other instructions.",
    "dispatch": "The CPU core hands instructions to the AMX unit, a few in each cycle.",
    "renaming": "With renaming, an X or Y register can be loaded again while its old value is still in use.",
    "rate of arithmetic": "An arithmetic instruction keeps the next one from starting for some cycles.",
    "latency of arithmetic": "An instruction that adds to a sum waits some cycles for the previous addition.",
    "moving results out of Z": "A result waits some cycles in Z, the accumulators, before it can be stored, or "
    "extracted to an input register.",
    "reuse of Z": "A row of Z, the accumulators, can be overwritten only some cycles after its last use.",
    "table operations": "The genlut instruction searches or reads a small table. Its result comes some cycles later.",
    "loads": "A value that is loaded from memory can be used only some cycles later.",
    "stores": "A store takes some cycles, and more after another store to the same place.",
    "store-to-load forwarding": "A value that has just been stored can be loaded again only some cycles later.",
    THE_CORE: "Stores by the CPU core, and switching the AMX unit on and off, hold up AMX instructions.",
}


class Wait(NamedTuple):
    """Why an instruction started no earlier."""

    phrase: str  # follows the instruction that waits
    blames: bool  # whether the instruction that it waited for follows the phrase
    advice: str
    colour: str
    is_symptom: bool = False  # of whatever the other instruction waits for


_STORED = "Keep the value in a register, or put other work between the two."
WAITS: Mapping[str, Wait] = {
    Cause.OPERAND.value: Wait(
        "waits for the result of", True, "A result takes some cycles to arrive. Independent work can fill them.", "data"
    ),
    Cause.OVERWRITE.value: Wait(
        "waits to overwrite a register last used by",
        True,
        "A register cannot be reused at once. Fewer live values leave a free one.",
        "reuse",
    ),
    Cause.FORWARD.value: Wait(
        "waits for memory written by", True, f"Loading what was just stored is slow. {_STORED}", "memory"
    ),
    Cause.REPEATED_STORE.value: Wait(
        "waits for the same address to be written by", True, f"Storing twice to one place is slow. {_STORED}", "memory"
    ),
    Cause.OVERLAPPING_STORE.value: Wait(
        "waits for the same 64-byte line to be written by",
        True,
        "Stores that share a line of memory run in turn. Stores of whole, aligned lines do not.",
        "memory",
    ),
    Cause.RELOAD.value: Wait(
        "waits for the same address to be loaded by", True, f"Loading one place twice is slow. {_STORED}", "memory"
    ),
    Cause.WINDOW.value: Wait(
        "waits for a place in the window, which is freed by",
        True,
        "Only so many instructions can wait at once. When all of them wait for results, no later one can start.",
        "window",
        is_symptom=True,
    ),
    Cause.STORE_QUEUE.value: Wait(
        "waits for a place in the store queue, which is freed by",
        True,
        "Only so many stores can wait for their data at once. The queue fills when they are slow, or come in a burst.",
        "window",
        is_symptom=True,
    ),
    Cause.CORE_STORE.value: Wait(
        "waits for a store by the CPU core", False, "A store by the core holds up the next AMX load.", "memory"
    ),
    Cause.DISPATCH.value: Wait(
        "waits for the CPU core to hand it over",
        False,
        "The core hands over only a few instructions in each cycle. Fewer, wider loads and stores help.",
        "dispatch",
    ),
    THE_CORE: Wait(
        "waits for the CPU core to prepare operands",
        False,
        "The core needs longer for its part of a call than AMX does. This wait is really spread over the whole call.",
        "dispatch",
    ),
    **{
        f"{port.value} port": Wait(
            f"waits for the {port.value} port, which is held by", True, f"{meaning} Give it less to do.", "port"
        )
        for port, meaning in PORTS.items()
    },
}
"""By the name of the cause, as reports give it."""

_FIGURES: Mapping[str, str] = {
    "paper's algorithm": "The published code, timed under the same model.",
    "clean order": "The instructions in the order of the source, before scheduling.",
    "scheduled": "The code that amxgen generated.",
    "lower bound": "No order of these instructions can take fewer cycles under the model.",
    "work": "The cycles for which the instructions would hold the z port of an M1.",
    "gap": "How far the cycles are above the lower bound.",
    "critical chain": "The chain of instructions, each waiting for the one before, that decides how long a call takes.",
    "bottleneck": "What the critical chain spends most of its cycles on.",
    "formulation": "The values of the kernel's choices, among which amxgen searched.",
    "audit": "The proof that the machine code computes what the clean source says.",
    "pass": "Some instructions do the work of two or four, and count as that many passes.",
    "trip": "One run of the body of a loop.",
    "proved bound": "The lower bound for that part. The argument is the method by which it was proved.",
}


def figures(names: Iterable[str]) -> list[tuple[str, str]]:
    return [(name, _FIGURES[name]) for name in names]


def advice(causes: Iterable[str]) -> list[tuple[str, str]]:
    return [(cause, WAITS[cause].advice) for cause in causes]


def timeline_rows(ports: Iterable[Port]) -> list[tuple[str, str]]:
    return [
        ("overview", "The whole call to scale, and how busy it keeps the busiest port. The frame is the part in view."),
        ("cycle", "Calls overlap, so what starts before cycle 0 or after the end is drawn at the other end."),
        ("loops", "A fold hides the same share of every call, so the timelines keep the ratio of their cycles."),
        *((f"{port.value} port", PORTS[port]) for port in ports),
        (
            "X, Y, Z",
            "Each register, from the write of a value to its last use, in the colour of the writer. AMX starts loads "
            "early, so more are often in use than the code needs.",
        ),
    ]
