"""The Apple M3's AMX unit, as Parameter(value, low, high, provenance, source).

`amxgen calibrate --refit` reproduces the fitted values and the ranges that the measurements decide.
"""

from amxgen.isa import Generation
from amxgen.models.model import Model, Parameter

_FIT = "the cyclic products, the sampler and the latency loop"
_AS_M1 = "as measured on the M1"

M3 = Model(
    "m3",
    Generation.M3,
    {
        "window": Parameter(35, 17, 64, "fitted", _FIT),
        "dispatch_width": Parameter(2, 2, 4, "fitted", _FIT),
        "renamed": Parameter(1, 1, 1, "fitted", _FIT),
        "row_port": Parameter(
            1, 1, 1, "measured", "Gazzoni Filho et al. report some dual issue; which pairs is our inference"
        ),
        "row_beside_outer": Parameter(0, 0, 1, "fitted", _FIT),
        "outer_cycles": Parameter(
            4, 4, 4, "measured", "Gazzoni Filho et al.: the growth of the cyclic product with its size"
        ),
        "byte_outer_cycles": Parameter(2, 2, 4, "assumed", _AS_M1),
        "wide_outer_cycles": Parameter(4, 2, 8, "assumed", "as the 16-bit product"),
        "accumulate_latency": Parameter(4, 4, 4, "assumed", _AS_M1),
        "round_trip_latency": Parameter(23, 23, 23, "measured", "Gazzoni Filho et al.: their loop of 23 cycles"),
        "extract_latency": Parameter(14, 6, 20, "fitted", _FIT),
        "overwrite_latency": Parameter(0, 0, 8, "fitted", _FIT),
        "genlut_cycles": Parameter(1, 1, 1, "assumed", "as an extract"),
        "genlut_latency": Parameter(24, 4, 40, "fitted", _FIT),
        "load_cycles": Parameter(
            2, 1, 2, "assumed", "the slowest rate that the products allow; Johnson saw 9 cycles for 256 bytes"
        ),
        "store_cycles": Parameter(1, 1, 2, "assumed", "Saber's bursts of stores cost about a cycle each"),
        "z_store_cycles": Parameter(1, 1, 8, "assumed", "as an extract"),
        "load_latency": Parameter(23, 1, 40, "assumed", "about what the M1's fit gives"),
        "z_load_latency": Parameter(4, 1, 40, "assumed", "the data are fetched while the load waits for its row"),
        "forward_latency": Parameter(
            28, 4, 100, "assumed", "as a repeated store; Johnson saw about 100 after a store by the core"
        ),
        "repeated_store_latency": Parameter(28, 2, 28, "assumed", _AS_M1),
        "overlapping_store_latency": Parameter(2, 1, 28, "assumed", "as streaming stores; at worst, as a repeated one"),
        "set_clr_cycles": Parameter(20, 1, 100, "assumed", "every published figure leaves them out"),
    },
)
