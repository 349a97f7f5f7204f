"""Models the AMX unit of the Apple M3. Each entry is Parameter(value, low, high, provenance, source).

`amxgen calibrate --refit` reproduces the fitted values and the ranges that the measurements decide.
"""

from amxgen.isa import Generation
from amxgen.models.model import Model, Parameter

_FIT = "the measured programs in the fit set"
_AS_M1 = "as measured on the M1"
_AS_F16 = "as f16 was measured on the M1"

M3 = Model(
    "m3",
    Generation.M3,
    {
        "window": Parameter(20, 17, 25, "fitted", _FIT),
        "store_queue": Parameter(19, 12, 64, "fitted", _FIT),
        "dispatch_width": Parameter(3, 2, 4, "fitted", _FIT),
        "renamed": Parameter(1, 1, 1, "fitted", _FIT),
        "store_port": Parameter(1, 0, 1, "fitted", _FIT),
        "row_port": Parameter(
            1, 1, 1, "measured", "Gazzoni Filho et al. report some dual issue; which pairs is our inference"
        ),
        "row_loads_z": Parameter(1, 0, 1, "fitted", _FIT),
        "row_stores_z": Parameter(0, 0, 1, "fitted", _FIT),
        "row_beside_outer": Parameter(0, 0, 1, "assumed", "the data allow either, and this is the slower"),
        "byte_vectors_pair": Parameter(1, 0, 1, "assumed", _AS_M1),
        "outer_cycles": Parameter(
            4, 4, 4, "measured", "Gazzoni Filho et al.: the growth of the cyclic product with its size"
        ),
        "byte_outer_cycles": Parameter(2, 2, 4, "assumed", _AS_M1),
        "wide_outer_cycles": Parameter(4, 2, 8, "assumed", _AS_M1),
        "accumulate_latency": Parameter(4, 4, 4, "assumed", _AS_M1),
        "round_trip_latency": Parameter(23, 23, 23, "measured", "Gazzoni Filho et al.: their loop of 23 cycles"),
        "extract_latency": Parameter(17, 13, 19, "fitted", _FIT),
        "overwrite_latency": Parameter(0, 0, 2, "fitted", _FIT),
        "genlut_cycles": Parameter(1, 1, 1, "assumed", "as an extract"),
        "genlut_latency": Parameter(38, 9, 40, "fitted", _FIT),
        "load_cycles": Parameter(1, 1, 2, "assumed", _AS_M1),
        "split_load_cycles": Parameter(
            1, 0, 2, "assumed", "unmeasured: a cycle for the second line; the cyclic products allow at most 2"
        ),
        "reload_latency": Parameter(
            7, 1, 9, "assumed", "unmeasured on this chip: zhen8838 saw about 7 on an M2 Pro, and Johnson perhaps 9"
        ),
        "store_cycles": Parameter(1, 1, 2, "assumed", "Saber's bursts of stores cost about a cycle each"),
        "z_store_cycles": Parameter(1, 1, 2, "assumed", "as an extract"),
        "load_latency": Parameter(1, 1, 17, "fitted", _FIT),
        "z_load_latency": Parameter(6, 1, 8, "fitted", _FIT),
        "forward_latency": Parameter(31, 4, 66, "fitted", _FIT),
        "z_forward_latency": Parameter(120, 43, 160, "fitted", _FIT),
        "repeated_store_latency": Parameter(28, 2, 28, "assumed", _AS_M1),
        "overlapping_store_latency": Parameter(2, 1, 28, "assumed", "as streaming stores; at worst, as a repeated one"),
        "core_store_latency": Parameter(47, 20, 100, "assumed", _AS_M1),
        "core_forward_latency": Parameter(100, 50, 200, "assumed", _AS_M1),
        "set_clr_cycles": Parameter(20, 1, 100, "assumed", "every published figure leaves them out"),
        "f16_outer_cycles": Parameter(2, 2, 4, "assumed", _AS_M1),
        "wide_f16_outer_cycles": Parameter(4, 2, 8, "assumed", _AS_M1),
        "f32_outer_cycles": Parameter(1, 1, 2, "assumed", _AS_M1),
        "f64_outer_cycles": Parameter(1, 1, 2, "assumed", _AS_M1),
        "float_latency": Parameter(4, 3, 5, "assumed", _AS_M1),
        "float_vectors_pair": Parameter(1, 0, 1, "assumed", _AS_M1),
        "wide_f16_vector_cycles": Parameter(1, 1, 2, "assumed", _AS_M1),
        "bf16_outer_cycles": Parameter(2, 2, 4, "assumed", _AS_F16),
        "wide_bf16_outer_cycles": Parameter(4, 2, 8, "assumed", _AS_F16),
        "bf16_vectors_pair": Parameter(1, 0, 1, "assumed", _AS_F16),
        "wide_bf16_vector_cycles": Parameter(1, 1, 2, "assumed", _AS_F16),
        "rounding_extract_cycles": Parameter(1, 1, 2, "assumed", "as an extract; at worst, a cycle for each row read"),
        "float_search_cycles": Parameter(1, 1, 2, "assumed", "as a search of integers"),
    },
    l2_bytes=16 << 20,
)
