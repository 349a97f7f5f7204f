"""Times AMX code. This package has a model of each chip, the simulator, and the measurements that check them."""

from amxgen.models.amx_m1 import M1
from amxgen.models.amx_m3 import M3
from amxgen.models.borrowed import M2, M4, borrowed_note
from amxgen.models.bounds import Argument, Bound, loop_bound, lower_bound, port_bound
from amxgen.models.events import Cause, Link, Timeline, timeline
from amxgen.models.file import model_document, save_model
from amxgen.models.measurements import Published, published, published_trace
from amxgen.models.model import MEANINGS, Model, Parameter
from amxgen.models.simulator import Spread, in_order_cycles, simulate, spread
from amxgen.models.socs import BUILT_IN, BY_SOC, built_in
from amxgen.models.timing import LINE_BYTES, Occupancy, Port, occupancy

__all__ = [
    "BUILT_IN",
    "BY_SOC",
    "LINE_BYTES",
    "M1",
    "M2",
    "M3",
    "M4",
    "MEANINGS",
    "Argument",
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
    "borrowed_note",
    "built_in",
    "in_order_cycles",
    "loop_bound",
    "lower_bound",
    "model_document",
    "occupancy",
    "port_bound",
    "published",
    "published_trace",
    "save_model",
    "simulate",
    "spread",
    "timeline",
]
