"""The language of clean kernels. These names, and their methods in docs/dsl.md, are public."""

from amxgen.dsl.arrays import Array
from amxgen.dsl.builder import Kernel
from amxgen.dsl.definition import Sizes, kernel
from amxgen.dsl.indices import Index
from amxgen.dsl.tiles import Tile, agreements, outer, popcount, wide_product, widened
from amxgen.dsl.vectors import Vector, lookup, search, select, window
from amxgen.isa import ElementType

u8, i8 = ElementType.u8, ElementType.i8
u16, i16 = ElementType.u16, ElementType.i16
u32, i32 = ElementType.u32, ElementType.i32

__all__ = [
    "Array",
    "Index",
    "Kernel",
    "Sizes",
    "Tile",
    "Vector",
    "agreements",
    "i8",
    "i16",
    "i32",
    "kernel",
    "lookup",
    "outer",
    "popcount",
    "search",
    "select",
    "u8",
    "u16",
    "u32",
    "wide_product",
    "widened",
    "window",
]
