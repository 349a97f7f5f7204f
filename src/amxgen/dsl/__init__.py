"""This is the language in which kernels are written.

A kernel is a Python function that amxgen runs once, to record what it does. This is called tracing. The names here are
public, and so are the methods that docs/dsl.md and docs/floating-point.md describe.
"""

from amxgen.dsl.arrays import Array
from amxgen.dsl.builder import Kernel
from amxgen.dsl.definition import Sizes, kernel
from amxgen.dsl.floats import fma, maximum, minimum, narrowed, relu
from amxgen.dsl.indices import Index
from amxgen.dsl.tiles import Tile, agreements, outer, popcount, wide_product, widened
from amxgen.dsl.vectors import Vector, lookup, search, select, window
from amxgen.isa import ElementType

u8, i8 = ElementType.u8, ElementType.i8
u16, i16 = ElementType.u16, ElementType.i16
u32, i32 = ElementType.u32, ElementType.i32
f16, bf16, f32, f64 = ElementType.f16, ElementType.bf16, ElementType.f32, ElementType.f64

__all__ = [
    "Array",
    "Index",
    "Kernel",
    "Sizes",
    "Tile",
    "Vector",
    "agreements",
    "bf16",
    "f16",
    "f32",
    "f64",
    "fma",
    "i8",
    "i16",
    "i32",
    "kernel",
    "lookup",
    "maximum",
    "minimum",
    "narrowed",
    "outer",
    "popcount",
    "relu",
    "search",
    "select",
    "u8",
    "u16",
    "u32",
    "wide_product",
    "widened",
    "window",
]
