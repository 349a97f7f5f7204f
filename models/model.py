"""Defines a timing model: a name, an instruction set, and parameters that each have a range and a provenance."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from amxgen.isa import Generation
from amxgen.isa.instruction import Chip

Provenance = Literal["measured", "fitted", "assumed"]


class Parameter(NamedTuple):
    """A value, the range that the evidence allows, and where both come from."""

    value: int
    low: int
    high: int
    provenance: Provenance
    source: str


class Meaning(NamedTuple):
    """What a parameter stands for, and the values that any model may give it."""

    text: str
    least: int
    most: int
    more_is_faster: bool = False


_GENERAL: Mapping[str, Meaning] = {
    "window": Meaning("instructions that can wait to issue", 1, 128, more_is_faster=True),
    "store_queue": Meaning(
        "stores of X and Y that can wait outside the window; 0 if they wait in it", 0, 128, more_is_faster=True
    ),
    "dispatch_width": Meaning("instructions that the core delivers in a cycle", 1, 8, more_is_faster=True),
    "renamed": Meaning("1 if X and Y are renamed; Z never is", 0, 1, more_is_faster=True),
    "store_port": Meaning("1 if stores of X and Y have a port of their own", 0, 1, more_is_faster=True),
    "row_port": Meaning("1 if extrh has a port of its own", 0, 1, more_is_faster=True),
    "row_loads_z": Meaning("1 if ldz uses that port too", 0, 1, more_is_faster=True),
    "row_stores_z": Meaning("1 if stz uses that port too", 0, 1, more_is_faster=True),
    "row_beside_outer": Meaning("1 if that port stays free during an outer product", 0, 1, more_is_faster=True),
    "byte_vectors_pair": Meaning("1 if two mac16 vector products of bytes share a cycle", 0, 1, more_is_faster=True),
    "outer_cycles": Meaning("port cycles of a 16-bit outer product", 1, 32),
    "byte_outer_cycles": Meaning("port cycles of a mac16 outer product of bytes into 16 bits", 1, 32),
    "wide_outer_cycles": Meaning("port cycles of an outer product that fills all of Z", 1, 32),
    "accumulate_latency": Meaning("from arithmetic to arithmetic on the same Z row", 1, 32),
    "round_trip_latency": Meaning("from arithmetic through an extract to arithmetic", 2, 128),
    "extract_latency": Meaning("the part of the round trip from the extract on", 1, 64),
    "overwrite_latency": Meaning("from the last use of a Z row to an instruction that replaces it", 0, 32),
    "genlut_cycles": Meaning("port cycles of a genlut", 1, 32),
    "genlut_latency": Meaning("from a genlut to a use", 1, 128),
    "load_cycles": Meaning("port cycles for each 64 bytes loaded to X or Y", 1, 32),
    "split_load_cycles": Meaning("more port cycles if such a load lies across two lines", 0, 32),
    "reload_latency": Meaning("from such a load to the next from the same address", 0, 32),
    "store_cycles": Meaning("port cycles for each 64 bytes stored from X or Y", 1, 32),
    "z_store_cycles": Meaning("port cycles for each Z row stored", 1, 32),
    "load_latency": Meaning("from a load of X or Y to a use", 1, 128),
    "z_load_latency": Meaning("from a load of Z to a use", 1, 128),
    "forward_latency": Meaning("from a store to a load of X or Y from the same 64-byte line", 1, 128),
    "z_forward_latency": Meaning("from a store to a load of Z from the same line", 1, 256),
    "repeated_store_latency": Meaning("from a store to the next at the same address", 1, 128),
    "overlapping_store_latency": Meaning("from a store to the next elsewhere in the same line", 1, 128),
    "core_store_latency": Meaning("how long a store by the core holds up the next load", 0, 256),
    "core_forward_latency": Meaning("the same, if the core stored to the line that is loaded", 0, 256),
    "set_clr_cycles": Meaning("cycles of set, and of clr", 1, 256),
}
FLOATING: Mapping[str, Meaning] = {
    "f16_outer_cycles": Meaning("port cycles of an f16 outer product", 1, 32),
    "wide_f16_outer_cycles": Meaning("port cycles of an outer product of f16 into f32", 1, 32),
    "f32_outer_cycles": Meaning("port cycles of an f32 outer product", 1, 32),
    "f64_outer_cycles": Meaning("port cycles of an f64 outer product", 1, 32),
    "float_latency": Meaning("from floating-point arithmetic to arithmetic on the same Z row", 1, 32),
    "float_vectors_pair": Meaning("1 if two f16, f32 or f64 vector operations share a cycle", 0, 1, True),
    "wide_f16_vector_cycles": Meaning("port cycles of a vector operation of f16 into f32", 1, 32),
    "bf16_outer_cycles": Meaning("port cycles of a bf16 outer product", 1, 32),
    "wide_bf16_outer_cycles": Meaning("port cycles of an outer product of bf16 into f32", 1, 32),
    "bf16_vectors_pair": Meaning("1 if two bf16 vector operations share a cycle", 0, 1, True),
    "wide_bf16_vector_cycles": Meaning("port cycles of a vector operation of bf16 into f32", 1, 32),
    "rounding_extract_cycles": Meaning("port cycles of an extract that rounds f32 to 16 bits", 1, 32),
    "float_search_cycles": Meaning("port cycles of a genlut that searches floating-point numbers", 1, 32),
}
"""The parameters that time floating-point instructions, and no others."""
MEANINGS: Mapping[str, Meaning] = {**_GENERAL, **FLOATING}


def unstated_parameters(stated: Mapping[str, Parameter]) -> dict[str, Parameter]:
    """Those that a model file of version 1 lacks, at the values that time AMX code as that version did."""
    source = "a model file of version 1 does not state it"
    absent = ("store_queue", "store_port", "row_loads_z", "byte_vectors_pair", "split_load_cycles", "reload_latency")
    values = dict.fromkeys(absent, 0) | {"row_stores_z": 1, "core_store_latency": 47, "core_forward_latency": 100}
    unstated = {name: Parameter(value, value, value, "assumed", source) for name, value in values.items()}
    if forward := stated.get("forward_latency"):
        unstated["z_forward_latency"] = forward._replace(provenance="assumed", source=source)
    return unstated


@dataclass(frozen=True)
class Model:
    """Hashable and immutable. `model["window"]` is a parameter's value. Raises ValueError for an impossible one."""

    name: str
    generation: Generation
    parameters: Mapping[str, Parameter]
    borrowed_from: Chip | None = None
    """The chip whose timing stands in for this one's, of which nothing has been measured."""
    l2_bytes: int = 12 << 20
    """The L2 cache of a performance cluster. It times nothing: more data than this only draws a warning."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,31}", self.name):
            raise ValueError(
                f"the name {self.name!r} goes into folders and C symbols, so it must be 1 to 32 lower-case letters, "
                "digits or underscores, and start with a letter"
            )
        if self.l2_bytes < 1:
            raise ValueError(f"l2_bytes must be positive, but is {self.l2_bytes}")
        for problem, names in (
            ("unknown", self.parameters.keys() - MEANINGS),
            ("missing", MEANINGS - self.parameters.keys()),
        ):
            if names:
                raise ValueError(f"{problem} parameter {', '.join(map(repr, sorted(names)))}")
        for name, (value, low, high, *_) in self.parameters.items():
            _, least, most, _ = MEANINGS[name]
            if not least <= low <= value <= high <= most:
                raise ValueError(
                    f"{name} needs {least} <= low <= value <= high <= {most}, but has {low}, {value} and {high}"
                )
        object.__setattr__(self, "parameters", {name: self.parameters[name] for name in MEANINGS})

    def __hash__(self) -> int:
        return hash((self.name, self.generation, self.borrowed_from, *self.parameters.values()))

    def __getitem__(self, name: str) -> int:
        return self.parameters[name].value

    def stated(self, *, floating: bool) -> dict[str, Parameter]:
        """The parameters that time integer code, or with `floating` all code, less any that a version 1 file lacks."""
        unstated, names = unstated_parameters(self.parameters), MEANINGS if floating else _GENERAL
        return {name: self.parameters[name] for name in names if self.parameters[name] != unstated.get(name)}

    def with_values(self, **values: int) -> "Model":
        """A range is widened where the new value lies outside it."""
        changed = dict(self.parameters)
        for name, value in values.items():
            old = changed[name]
            changed[name] = old._replace(value=value, low=min(old.low, value), high=max(old.high, value))
        return replace(self, parameters=changed)

    @property
    def optimistic(self) -> "Model":
        """Every parameter at the fast end of its range."""
        return self._end(fast=True)

    @property
    def pessimistic(self) -> "Model":
        """Every parameter at the slow end of its range, all at once: slower than any chip that the data allow."""
        return self._end(fast=False)

    @property
    def in_order(self) -> "Model":
        """The same latencies on a machine that issues one instruction at a time, in order, without renaming."""
        return self.with_values(window=1, store_queue=0, renamed=0)

    def _end(self, *, fast: bool) -> "Model":
        ends = {name: p.high if MEANINGS[name].more_is_faster == fast else p.low for name, p in self.parameters.items()}
        return self.with_values(**ends)
