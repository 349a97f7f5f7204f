"""Lists the microbenchmarks, in groups that each isolate a few parameters of a model.

AMX cannot time a load or a store alone, only a cycle of dependencies through several instructions. So the groups are
in an order in which each adds one unknown to those before it.
"""

from functools import cache
from typing import NamedTuple

from amxgen.isa import FLOAT_WIDTHS, FORMS, LOOKUP_MODE, SEARCH_MODE, Builder, FloatOperation, Generation, Operation
from amxgen.isa.elements import ElementType
from amxgen.models.device.loops import Microbenchmark, Run, Write, run

LINE = 64


class Group(NamedTuple):
    parameters: tuple[str, ...]
    """These are fitted together. A group with none only checks forms that the model times like a similar form."""
    benchmarks: tuple[Microbenchmark, ...]


def _loop(name: str, *runs: Run, since: Generation = Generation.M1) -> Microbenchmark:
    return Microbenchmark(name, runs, since)


def _group(parameters: str, *benchmarks: Microbenchmark) -> Group:
    return Group(tuple(parameters.split()), benchmarks)


def _add_to(row: int) -> Write:
    return lambda b, _: b.mac16(row, vector=True)


def _add_to_each(b: Builder, i: int) -> None:
    b.mac16(i, vector=True)


def _load_x0(b: Builder, i: int) -> None:
    b.ldx(0, LINE * i)


def _extract_x0(b: Builder, _: int) -> None:
    b.extrh(0, 0)


def _load_z0(b: Builder, i: int) -> None:
    b.ldz(0, LINE * i)


def _store_z0(b: Builder, i: int) -> None:
    b.stz(0, LINE * i)


def _store_x0(b: Builder, i: int) -> None:
    b.stx(0, LINE * i)


def _replace_z0(b: Builder, _: int) -> None:
    b.mac16(0, x=LINE, vector=True, drop_z=1)


def _outer_products(name: str, **fields: int) -> list[Microbenchmark]:
    """Into both accumulators in turn, adding to them or replacing them, since either may hide the port's own rate."""

    def products(drop_z: int) -> Run:
        def product(z: int) -> Write:
            return lambda b, _: b.mac16(z, vector=False, drop_z=drop_z, **fields)

        return run(8, product(0), product(1))

    return [_loop(f"{name}_adding", products(0)), _loop(f"{name}_replacing", products(1))]


def _chains(length: int) -> Microbenchmark:
    """Chains of dependent additions, one after another. They overlap only as far as the window reaches."""
    return _loop(f"chains_of_{length}", *(run(length, _add_to(row)) for row in range(8 if length < 32 else 4)))


def _waiting_stores(count: int) -> Microbenchmark:
    """Slow chains, each with stores of its result. The next chain starts early only if those stores can wait aside."""

    def chain(n: int) -> list[Run]:
        return [
            run(1, lambda b, _: b.mac16(n, x=7 * LINE, vector=True, drop_z=1)),
            run(5, lambda b, _: b.extrh(LINE * n, n), lambda b, _: b.mac16(n, x=LINE * n, vector=True)),
            run(1, lambda b, _: b.extrh(LINE * n, n)),
            run(count, lambda b, i: b.stx(n, LINE * (count * n + i))),
        ]

    return _loop(f"waiting_stores_{count}", *chain(0), *chain(1))


def _latencies() -> list[Group]:
    """Each loop is one chain. Those through memory move on by a line each time, so that no two stores meet."""
    singles = [
        _group("overwrite_latency", _loop("replace_to_replace", run(16, _replace_z0))),
        _group("extract_latency", _loop("replace_extract", run(16, _replace_z0, _extract_x0))),
        _group("z_load_latency", _loop("ldz_add", run(16, _load_z0, _add_to(0)))),
        _group("z_forward_latency", _loop("stz_ldz", run(16, _store_z0, _load_z0))),
        _group("forward_latency", _loop("stx_ldx", run(16, _store_x0, _load_x0))),
    ]
    return [
        _group("accumulate_latency", _loop("add_to_add", run(16, _add_to(0)))),
        _group("round_trip_latency", _loop("add_extract", run(8, _add_to(0), _extract_x0))),
        _group(
            "genlut_latency",
            _loop("lookup_to_lookup", run(8, lambda b, _: b.genlut(LOOKUP_MODE[5, 2], 0, 1, target=0))),
            _loop("search_to_search", run(8, lambda b, _: b.genlut(SEARCH_MODE["u16"], 0, 1, target=0))),
        ),
        *singles,
        # Seven cycles for five unknowns: found again together, they share out the errors of the steps above.
        _group(
            " ".join(one.parameters[0] for one in singles),
            *(one.benchmarks[0] for one in singles),
            _loop("stx_ldz_extract", run(16, _store_x0, _load_z0, _extract_x0)),
            _loop("add_stz_ldx", run(16, _add_to(0), _store_z0, _load_x0)),
        ),
        _group("repeated_store_latency", _loop("stores_to_one_address", run(16, lambda b, _: b.stx(0, 0)))),
        _group(
            "overlapping_store_latency",
            _loop("stores_within_a_line", *[run(4, lambda b, i: b.stx(0, 16 * i))] * 2),
            _loop("stores_sliding_by_16", run(512, lambda b, i: b.stx(0, 16 * i))),
        ),
    ]


def _rates() -> list[Group]:
    """Stores run over more lines than any store's latency has cycles."""
    return [
        _group("set_clr_cycles", _loop("clr_set", run(4, lambda b, _: b.clr(), lambda b, _: b.set()))),
        _group("outer_cycles", *_outer_products("outer")),
        _group("byte_outer_cycles", *_outer_products("byte_outer", x_bytes=1, y_bytes=1)),
        _group("wide_outer_cycles", *_outer_products("wide_outer", wide=1)),
        _group(
            "load_cycles",
            _loop("loads", *[run(8, lambda b, i: b.ldx(i, LINE * i), lambda b, i: b.ldy(i, LINE * (8 + i)))] * 2),
            _loop("pair_loads", *[run(4, lambda b, i: b.ldx(2 * i, 2 * LINE * i, 2))] * 4),
        ),
        _group(
            "split_load_cycles",
            _loop("unaligned_loads", run(32, lambda b, i: b.ldx(0, 2 + LINE * i))),
        ),
        _group("reload_latency", _loop("loads_from_one_address", run(16, lambda b, _: b.ldx(0, 0)))),
        _group("core_store_latency", _loop("core_store_then_load", run(8, _load_x0, core_store=64 * LINE))),
        _group(
            "core_forward_latency",
            _loop("core_store_then_load_of_it", run(8, lambda b, _: b.ldx(0, 0), core_store=0)),
        ),
        _group(
            "store_cycles",
            _loop("stores", run(256, _store_x0)),
            _loop("pair_stores", run(128, lambda b, i: b.stx(0, 2 * LINE * i, 2))),
        ),
        _group("z_store_cycles", _loop("z_stores", run(256, _store_z0))),
        _group(
            "genlut_cycles",
            _loop("lookups", *[run(8, lambda b, i: b.genlut(LOOKUP_MODE[5, 2], 0, 1, target=i, to_y=1))] * 2),
            _loop("searches", *[run(8, lambda b, i: b.genlut(SEARCH_MODE["u16"], 0, 1, target=i, to_y=1))] * 2),
        ),
    ]


def _structure() -> list[Group]:
    def extract(b: Builder, i: int) -> None:
        b.extrh(LINE, 33 + 2 * i)

    def load(b: Builder, i: int) -> None:
        b.ldy(1, LINE * i)

    def outer(b: Builder, _: int) -> None:
        b.mac16(0)

    def add_bytes(first: int) -> Write:
        return lambda b, i: b.mac16(first + i, vector=True, x_bytes=1, y_bytes=1)

    def store_from(line: int) -> Write:
        return lambda b, i: b.stx(7, LINE * (line + i))

    mixed = _group(
        "dispatch_width row_port row_stores_z row_beside_outer",
        _loop("adds_and_loads", run(16, _add_to_each, lambda b, i: b.mac16(16 + i, vector=True), load)),
        _loop("adds_and_extracts", run(16, _add_to_each, extract)),
        _loop("adds_extracts_and_loads", run(16, _add_to_each, extract, load)),
        _loop(
            "mostly_adds_and_extracts",
            run(16, _add_to_each, extract, lambda b, i: b.mac16(16 + i, vector=True), extract, load),
        ),
        _loop("adds_and_pair_z_stores", run(16, _add_to_each, lambda b, i: b.stz(32, 2 * LINE * i, 2))),
        _loop("outers_and_extracts", run(16, outer, extract, extract, extract, extract)),
    )
    every_port = [
        run(16, add_bytes(0), add_bytes(16), extract, load, store_from(first)) for first in range(64, 128, 16)
    ]
    return [
        mixed,
        _group(
            "row_loads_z",
            _loop("adds_and_pair_z_loads", run(16, _add_to_each, lambda b, i: b.ldz(32 + 2 * i, 2 * LINE * i, 2))),
        ),
        _group(
            "store_port",
            _loop(
                "pair_loads_and_stores",
                run(64, lambda b, i: b.ldx(0, 2 * LINE * i, 2), lambda b, i: b.sty(0, 2 * LINE * (64 + i), 2)),
            ),
        ),
        _group(
            "byte_vectors_pair",
            _loop("byte_adds", run(32, add_bytes(0))),
        ),
        _group("dispatch_width", *mixed.benchmarks, _loop("every_port", *every_port)),
        _group("window", *map(_chains, (4, 8, 16, 24, 32, 48, 64, 96, 128, 192))),
        _group("store_queue", *map(_waiting_stores, (24, 128))),
        # A load's own latency shows only once the window can no longer hide it.
        _group(
            "renamed load_latency",
            _loop("reloads_of_one_register", run(32, _load_x0, _add_to_each)),
            _loop("extracts_to_one_register", run(32, lambda b, _: b.extrh(0, 63), _add_to_each)),
        ),
    ]


def _kin() -> Group:
    def products(loads: int) -> Microbenchmark:
        def load(n: int) -> Write:
            return lambda b, i: b.ldx(n, LINE * (loads * i + n))

        return _loop(f"outer_with_{loads}_loads", run(16, *map(load, range(loads)), lambda b, _: b.mac16(0)))

    subtract, add = Operation.MULTIPLY_SUBTRACT, Operation.MULTIPLY_ADD
    return _group(
        "",
        _loop("adds", run(32, _add_to_each)),
        _loop("unaligned_adds", run(32, lambda b, i: b.mac16(i, x=2, y=6, vector=True))),
        _loop("shuffled_adds", run(32, lambda b, i: b.vecint(add, i, x_shuffle=1))),
        _loop("adds_x4", run(16, lambda b, i: b.vecint(add, i, count=4)), since=Generation.M2),
        _loop("matint", run(8, lambda b, _: b.matint(subtract, 0), lambda b, _: b.matint(subtract, 1))),
        _loop("row_extracts", run(32, lambda b, i: b.extrh(0, i))),
        _loop("column_extracts", run(32, lambda b, i: b.extrv(0, i))),
        _loop("column_extracts_x4", run(16, lambda b, i: b.extrv(0, i, 4)), since=Generation.M2),
        _loop("moves", run(8, lambda b, i: b.extrx(i, i))),
        _loop("z_loads", run(64, lambda b, i: b.ldz(i, LINE * i))),
        _loop("unaligned_loads_within_128_bytes", run(32, lambda b, i: b.ldx(0, 32 + 2 * LINE * i))),
        _loop("streaming_loads", run(256, _load_x0)),
        _loop("loads_x4", run(16, lambda b, i: b.ldx(0, 4 * LINE * i, 4)), since=Generation.M2),
        _loop("z_stores_sliding_by_16", run(64, lambda b, i: b.stz(i, 16 * i))),
        *map(products, (2, 3)),
    )


def _in_turn(name: str, form: str, accumulators: int, rows_apart: int = 1, **fields: int) -> Microbenchmark:
    """32 instructions of one form, which go round so many accumulators."""
    turn = run(accumulators, lambda b, i: b.emit(FORMS[form], z=rows_apart * i, **fields))
    if accumulators == 1:
        return _loop(name, turn._replace(times=32), since=FORMS[form].since)
    return _loop(name, *[turn] * (32 // accumulators), since=FORMS[form].since)


def _floating_point() -> list[Group]:
    """An M1 runs none of those for bf16 or for rounding."""
    f16, bf16, f32 = ElementType.f16, ElementType.bf16, ElementType.f32
    wide, of_bf16, wide_bf16 = FLOAT_WIDTHS[f16, f32], FLOAT_WIDTHS[bf16, bf16], FLOAT_WIDTHS[bf16, f32]

    def products(name: str, form: str, tiles: int, replacing: dict[str, int], **fields: int) -> Group:
        adding = _in_turn(f"{name}_adding", form, tiles, **fields)
        return _group(f"{name}_cycles", adding, _in_turn(f"{name}_replacing", form, tiles, **fields, **replacing))

    def search(b: Builder, i: int) -> None:
        b.genlut(SEARCH_MODE["f32"], 0, 1, target=i, to_y=1)

    drop_z, select = {"drop_z": 1}, {"op": int(FloatOperation.IF_POSITIVE)}
    return [
        _group("float_latency", _in_turn("f32_add_to_add", "fma32_vector", 1)),
        products("f16_outer", "fma16", 2, drop_z),
        products("wide_f16_outer", "fma16", 1, drop_z, wide=1),
        products("f32_outer", "fma32", 4, drop_z),
        products("f64_outer", "fma64", 8, drop_z),
        products("bf16_outer", "matfp_bf16", 2, select, widths=of_bf16),
        products("wide_bf16_outer", "matfp_bf16", 1, select, widths=wide_bf16),
        _group("float_vectors_pair", *(_in_turn(f"f{bits}_adds", f"fma{bits}_vector", 32) for bits in (16, 32, 64))),
        _group("wide_f16_vector_cycles", _in_turn("wide_f16_adds", "vecfp", 32, 2, widths=wide)),
        _group("bf16_vectors_pair", _in_turn("bf16_adds", "vecfp_bf16", 32, widths=of_bf16)),
        _group("wide_bf16_vector_cycles", _in_turn("wide_bf16_adds", "vecfp_bf16", 32, 2, widths=wide_bf16)),
        _group(
            "rounding_extract_cycles",
            *(_in_turn(f"rounding_{one}", f"{one}_round", 32, lane_type=9) for one in ("extrh", "extrv")),
        ),
        _group("float_search_cycles", _loop("f32_searches", *[run(8, search)] * 2)),
    ]


def _floating_point_kin() -> Group:
    def product(z: int) -> Write:
        return lambda b, _: b.emit(FORMS["fma32"], z=z, x=LINE * (z % 2), y=LINE * (z // 2))

    loads = (lambda b, i: b.ldx(0, 2 * LINE * i, 2), lambda b, i: b.ldy(0, 2 * LINE * (64 + i), 2))
    f32 = FLOAT_WIDTHS[ElementType.f32, ElementType.f32]
    return _group(
        "",
        _in_turn("fms32", "fms32", 4),
        _in_turn("matfp", "matfp", 4, widths=f32),
        _in_turn("f32_maxima", "vecfp", 32, widths=f32, op=FloatOperation.MAXIMUM),
        _in_turn("f32_adds_x4", "vecfp_x4", 16, widths=f32),
        _loop("f32_matrix_product", run(64, *loads, *map(product, range(4)))),
    )


@cache
def groups() -> tuple[Group, ...]:
    return (*_latencies(), *_rates(), *_structure(), *_floating_point(), _kin(), _floating_point_kin())


def microbenchmarks() -> list[Microbenchmark]:
    return list({one.name: one for group in groups() for one in group.benchmarks}.values())


def measurable(generation: Generation) -> set[str]:
    """The parameters whose microbenchmarks such a chip can run."""
    runnable = (group for group in groups() if all(one.since <= generation for one in group.benchmarks))
    return {name for group in runnable for name in group.parameters}
