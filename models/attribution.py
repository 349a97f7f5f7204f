"""Finds how much of the difference between two chips is due to each feature in which their models differ."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from amxgen.isa import Trace
from amxgen.models.model import MEANINGS, Model
from amxgen.models.simulator import simulate

FEATURES: Mapping[str, tuple[str, ...]] = {
    "row port": ("row_port", "row_loads_z", "row_stores_z", "row_beside_outer"),
    "store port": ("store_port",),
    "window": ("window",),
    "store queue": ("store_queue",),
    "dispatch": ("dispatch_width",),
    "renaming": ("renamed",),
    "rate of arithmetic": tuple(name for name in MEANINGS if name.endswith(("outer_cycles", "vector_cycles", "_pair"))),
    "latency of arithmetic": ("accumulate_latency", "float_latency"),
    "moving results out of Z": ("round_trip_latency", "extract_latency", "rounding_extract_cycles"),
    "reuse of Z": ("overwrite_latency",),
    "table operations": ("genlut_cycles", "genlut_latency", "float_search_cycles"),
    "loads": ("load_cycles", "split_load_cycles", "reload_latency", "load_latency", "z_load_latency"),
    "stores": ("store_cycles", "z_store_cycles", "repeated_store_latency", "overlapping_store_latency"),
    "store-to-load forwarding": ("forward_latency", "z_forward_latency"),
    "the core": ("core_store_latency", "core_forward_latency", "set_clr_cycles"),
}
"""Every parameter belongs to one. Those of a feature change together, since some mean nothing without the others."""


class Step(NamedTuple):
    """The cycles of a program once this feature, and those of the steps before, are the other chip's."""

    feature: str
    cycles: float


def steps_between(trace: Trace, own: Model, other: Model, core_cycles: float) -> list[Step]:
    """Turns one model into the other a feature at a time.

    Features help and hinder each other, so what each does by itself would not add up to the whole difference. Those
    that by themselves go furthest towards it come first. Other orders give large steps that only cancel each other.
    """

    def cycles(model: Model) -> float:
        return max(core_cycles, simulate(trace, model))

    changes = {
        feature: {name: other[name] for name in names}
        for feature, names in FEATURES.items()
        if any(own[name] != other[name] for name in names)
    }
    is_slower = cycles(replace(own, parameters=other.parameters)) > cycles(own)
    alone = {feature: cycles(own.with_values(**values)) for feature, values in changes.items()}
    steps, model = [], own
    for feature in sorted(changes, key=alone.__getitem__, reverse=is_slower):
        model = model.with_values(**changes[feature])
        steps.append(Step(feature, cycles(model)))
    return steps
