"""The Apple M1's AMX unit, as Parameter(value, low, high, provenance, source).

`amxgen calibrate --refit` reproduces the fitted values and the ranges that the measurements decide.
"""

from amxgen.isa import Generation
from amxgen.models.model import Model, Parameter

_FIT = "the cyclic products, the sampler and the latency loop"
_CAWLEY = "Cawley, on an M1 Max"

M1 = Model(
    "m1",
    Generation.M1,
    {
        "window": Parameter(23, 13, 64, "fitted", _FIT),
        "dispatch_width": Parameter(1, 1, 4, "fitted", _FIT),
        "renamed": Parameter(1, 1, 1, "fitted", _FIT),
        "row_port": Parameter(0, 0, 0, "measured", "Gazzoni Filho et al. report single issue"),
        "row_beside_outer": Parameter(0, 0, 0, "assumed", "without effect, since there is no row port"),
        "outer_cycles": Parameter(4, 4, 4, "measured", _CAWLEY),
        "byte_outer_cycles": Parameter(2, 2, 2, "measured", _CAWLEY),
        "wide_outer_cycles": Parameter(4, 2, 8, "assumed", "as the 16-bit product"),
        "accumulate_latency": Parameter(4, 4, 4, "measured", _CAWLEY),
        "round_trip_latency": Parameter(
            26, 26, 26, "measured", "Gazzoni Filho et al.: their loop of 27 cycles, less an extract"
        ),
        "extract_latency": Parameter(12, 5, 22, "fitted", _FIT),
        "overwrite_latency": Parameter(0, 0, 8, "fitted", _FIT),
        "genlut_cycles": Parameter(1, 1, 2, "assumed", "as an extract"),
        "genlut_latency": Parameter(12, 4, 40, "fitted", _FIT),
        "load_cycles": Parameter(
            2, 1, 2, "assumed", "the slowest rate that the products allow; Johnson saw 9 cycles for 256 bytes"
        ),
        "store_cycles": Parameter(1, 1, 2, "assumed", "Saber's bursts of stores cost about a cycle each"),
        "z_store_cycles": Parameter(1, 1, 5, "assumed", "as an extract"),
        "load_latency": Parameter(22, 1, 40, "fitted", _FIT),
        "z_load_latency": Parameter(4, 1, 40, "assumed", "the data are fetched while the load waits for its row"),
        "forward_latency": Parameter(
            28, 4, 100, "assumed", "as a repeated store; Johnson saw about 100 after a store by the core"
        ),
        "repeated_store_latency": Parameter(28, 28, 28, "measured", "Johnson, on an M1"),
        "overlapping_store_latency": Parameter(2, 1, 28, "assumed", "as streaming stores; at worst, as a repeated one"),
        "set_clr_cycles": Parameter(20, 1, 100, "assumed", "every published figure leaves them out"),
    },
)
