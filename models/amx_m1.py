"""Models the AMX unit of the Apple M1. Each entry is Parameter(value, low, high, provenance, source).

`amxgen calibrate --refit` reproduces the fitted values and the ranges that the measurements decide.
"""

from amxgen.isa import Generation
from amxgen.models.model import Model, Parameter

_FIT = "the measured programs in the fit set"
_NO_ROW_PORT = "without effect, since there is no row port"
_CAWLEY = "Cawley, on an M1 Max"
_AS_F16 = "as f16; the M1 has no bf16, so this only serves a chip that borrows it"

M1 = Model(
    "m1",
    Generation.M1,
    {
        "window": Parameter(13, 13, 15, "fitted", _FIT),
        "store_queue": Parameter(61, 15, 64, "fitted", _FIT),
        "dispatch_width": Parameter(2, 2, 4, "fitted", _FIT),
        "renamed": Parameter(1, 1, 1, "fitted", _FIT),
        "store_port": Parameter(1, 1, 1, "fitted", _FIT),
        "row_port": Parameter(0, 0, 0, "measured", "Gazzoni Filho et al. report single issue"),
        "row_loads_z": Parameter(0, 0, 0, "assumed", _NO_ROW_PORT),
        "row_stores_z": Parameter(0, 0, 0, "assumed", _NO_ROW_PORT),
        "row_beside_outer": Parameter(0, 0, 0, "assumed", _NO_ROW_PORT),
        "byte_vectors_pair": Parameter(1, 1, 1, "measured", _CAWLEY),
        "outer_cycles": Parameter(4, 4, 4, "measured", _CAWLEY),
        "byte_outer_cycles": Parameter(2, 2, 2, "measured", _CAWLEY),
        "wide_outer_cycles": Parameter(4, 4, 4, "measured", _CAWLEY),
        "accumulate_latency": Parameter(4, 4, 4, "measured", _CAWLEY),
        "round_trip_latency": Parameter(
            26, 26, 26, "measured", "Gazzoni Filho et al.: their loop of 27 cycles, less an extract"
        ),
        "extract_latency": Parameter(16, 12, 16, "fitted", _FIT),
        "overwrite_latency": Parameter(5, 0, 6, "fitted", _FIT),
        "genlut_cycles": Parameter(1, 1, 1, "assumed", "as an extract"),
        "genlut_latency": Parameter(29, 15, 33, "fitted", _FIT),
        "load_cycles": Parameter(1, 1, 1, "measured", "inferc: a thin sgemm on an M1 streams a line in 1.06 cycles"),
        "split_load_cycles": Parameter(
            1, 0, 2, "assumed", "unmeasured: a cycle for the second line; the cyclic products allow at most 2"
        ),
        "reload_latency": Parameter(
            7, 1, 9, "assumed", "unmeasured on this chip: zhen8838 saw about 7 on an M2 Pro, and Johnson perhaps 9"
        ),
        "store_cycles": Parameter(1, 1, 2, "assumed", "Saber's bursts of stores cost about a cycle each"),
        "z_store_cycles": Parameter(1, 1, 2, "assumed", "as an extract"),
        "load_latency": Parameter(7, 1, 13, "fitted", _FIT),
        "z_load_latency": Parameter(1, 1, 4, "fitted", _FIT),
        "forward_latency": Parameter(46, 24, 58, "fitted", _FIT),
        "z_forward_latency": Parameter(124, 68, 160, "fitted", _FIT),
        "repeated_store_latency": Parameter(28, 28, 28, "measured", "Johnson, on an M1"),
        "overlapping_store_latency": Parameter(2, 1, 28, "assumed", "as streaming stores; at worst, as a repeated one"),
        "core_store_latency": Parameter(47, 47, 47, "measured", "Johnson, on an M1"),
        "core_forward_latency": Parameter(100, 100, 100, "measured", "Johnson, on an M1: about 100"),
        "set_clr_cycles": Parameter(20, 1, 100, "assumed", "every published figure leaves them out"),
        "f16_outer_cycles": Parameter(2, 2, 2, "measured", _CAWLEY),
        "wide_f16_outer_cycles": Parameter(4, 4, 4, "measured", _CAWLEY),
        "f32_outer_cycles": Parameter(1, 1, 1, "measured", _CAWLEY),
        "f64_outer_cycles": Parameter(1, 1, 1, "measured", _CAWLEY),
        "float_latency": Parameter(4, 4, 4, "measured", _CAWLEY),
        "float_vectors_pair": Parameter(1, 1, 1, "measured", _CAWLEY),
        "wide_f16_vector_cycles": Parameter(1, 1, 1, "measured", _CAWLEY),
        "bf16_outer_cycles": Parameter(2, 2, 4, "assumed", _AS_F16),
        "wide_bf16_outer_cycles": Parameter(4, 2, 8, "assumed", _AS_F16),
        "bf16_vectors_pair": Parameter(1, 0, 1, "assumed", _AS_F16),
        "wide_bf16_vector_cycles": Parameter(1, 1, 2, "assumed", _AS_F16),
        "rounding_extract_cycles": Parameter(
            1, 1, 2, "assumed", "as an extract; the M1 cannot round, so this only serves a chip that borrows it"
        ),
        "float_search_cycles": Parameter(1, 1, 2, "assumed", "as a search of integers"),
    },
    l2_bytes=12 << 20,
)
