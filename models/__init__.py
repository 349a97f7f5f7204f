"""Timing: the M1 and M3 models, the simulator that times a trace under one, and the measurements they are held to."""

from amxgen.models.amx_m1 import M1
from amxgen.models.amx_m3 import M3
from amxgen.models.events import Cause, Link, Timeline, timeline
from amxgen.models.file import BUILT_IN, built_in, model_document, save_model
from amxgen.models.measurements import Published, published, published_trace
from amxgen.models.model import MEANINGS, Model, Parameter
from amxgen.models.simulator import Bound, Spread, in_order_cycles, lower_bound, simulate, spread
from amxgen.models.timing import LINE_BYTES, Occupancy, Port, occupancy

__all__ = [
    "BUILT_IN",
    "LINE_BYTES",
    "M1",
    "M3",
    "MEANINGS",
    "Bound",
    "Cause",
    "Link",
    "Model",
    "Occupancy",
    "Parameter",
    "Port",
    "Published",
    "Spread",
    "Timeline",
    "built_in",
    "in_order_cycles",
    "lower_bound",
    "model_document",
    "occupancy",
    "published",
    "published_trace",
    "save_model",
    "simulate",
    "spread",
    "timeline",
]
