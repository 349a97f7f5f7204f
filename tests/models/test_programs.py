"""The rebuilt programs compute their products, and execute what the measured ones did."""

import csv

import numpy as np
import pytest

from amxgen.errors import InputError
from amxgen.isa import Generation
from amxgen.machine import Emulator
from amxgen.machine.emulator import Fault
from amxgen.models import built_in, published, published_trace, simulate
from amxgen.models.programs import build_program
from amxgen.models.programs.frodo import ERROR_TABLES
from amxgen.models.traces import read_traces

BOTH = pytest.mark.parametrize("generation", [Generation.M1, Generation.M3])


def random(*shape):
    return np.random.default_rng(shape[::-1]).integers(0, 2**16, shape, dtype=np.uint64)


def run(name, size, generation, result, count, **inputs):
    program = build_program(name, size, generation)
    assert generation in program.trace.valid_on(Generation.M3)
    memory = np.zeros(program.memory_bytes // 2, np.uint16)
    placed = {program.arrays[array]: values.ravel() for array, values in inputs.items()} | dict(program.constants)
    for address, values in placed.items():
        memory[address // 2 :][: len(values)] = values
    emulator = Emulator(generation)
    emulator.registers[:] = random(len(emulator.registers))
    emulator.run(program.trace, memory)
    return memory[program.arrays[result] // 2 :][:count].tolist()


def low(values, bits=16):
    return (values % np.uint64(2**bits)).ravel().tolist()


def wrapped(a, b, sign):
    full, n = np.append(np.convolve(a, b), np.uint64(0)), len(a)
    return full[:n] + full[n:] if sign > 0 else full[:n] - full[n:]


@pytest.mark.parametrize("n", [1, 7, 32, 33, 64, 95, 161, 192, 193, 222, 224, 256, 509, 677, 701, 821])
def test_polynomial_products(n):
    a, b = random(2, n)
    assert run("cyclic_mul", n, Generation.M1, "c", n, a=a, b=b) == low(wrapped(a, b, +1))
    assert run("full_mul", n, Generation.M1, "c", 2 * n - 1, a=a, b=b) == low(np.convolve(a, b))


@BOTH
@pytest.mark.parametrize("n", [128, 192, 224, 288, 512, 640, 1024])
def test_karatsuba(n, generation):
    a, b = random(2, n)
    assert run("karatsuba", n, generation, "c", n, a=a, b=b) == low(wrapped(a, b, +1))


def test_at_long_odd_sizes_karatsuba_misaligns_the_m3s_fourfold_loads_as_the_measured_code_does():
    a, b = random(2, 480)
    assert run("karatsuba", 480, Generation.M1, "c", 480, a=a, b=b) == low(wrapped(a, b, +1))
    with pytest.raises(Fault, match="multiple of 128"):
        run("karatsuba", 480, Generation.M3, "c", 480, a=a, b=b)


@BOTH
@pytest.mark.parametrize("name", ["saber_matvec", "saber_matvec_lazy"])
@pytest.mark.parametrize("rank", [2, 3, 4])
def test_saber(name, rank, generation):
    a, s = random(rank, rank, 256), random(rank, 256)
    sums = np.array([sum(wrapped(a[j, i], s[j], -1) for j in range(rank)) for i in range(rank)])
    assert run(name, rank, generation, "out", 256 * rank, a=a, s=s) == low((sums + np.uint64(4)) >> np.uint64(3), 13)


@BOTH
@pytest.mark.parametrize("n", [640, 976])
def test_frodo_products(n, generation):
    a, s, e = random(n, n), random(n, 8), random(8 * n)
    assert run("frodo_as", n, generation, "out", 8 * n, a=a, s=s, e=e) == low((a @ s).ravel() + e)
    assert run("frodo_sa", n, generation, "out", 8 * n, a=a, s=s, e=e) == low((s.T @ a).ravel() + e)


@BOTH
@pytest.mark.parametrize("n", ERROR_TABLES)
def test_sampler(n, generation):
    r = random(8 * n).astype(np.int64)
    edges = [min(2 * t + step, 0xFFFF) for t in (0, *ERROR_TABLES[n]) for step in range(4)]
    r[: len(edges)] = edges
    magnitude = np.searchsorted(ERROR_TABLES[n], r >> 1)
    assert (
        run("frodo_sample", n, generation, "r", 8 * n, r=r) == (np.where(r & 1, -magnitude, magnitude) % 2**16).tolist()
    )


def test_counts_are_those_of_the_measured_programs(shared):
    with (shared / "amx" / "measurements.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if int(row["size"]) <= 1344 or int(row["size"]) == 4096]
    assert len(rows) > 150
    for row in rows:
        generation = Generation.parse(row["soc"])
        counts = build_program(row["program"], int(row["size"]), generation).trace.counts(generation)._asdict()
        assert counts == {column: int(row.get(column, 0)) for column in counts}, row


def test_the_order_is_that_of_the_real_traces(shared):
    for real in read_traces(shared / "amx" / "traces"):
        name, size, _ = real.file.rsplit("_", 2)
        model = built_in(real.soc)
        rebuilt = build_program(name, int(size), model.generation).trace
        assert rebuilt.opcodes.tolist() == real.trace.opcodes.tolist(), real.file
        assert simulate(rebuilt, model) == pytest.approx(simulate(real.trace, model), rel=0.005), real.file


def test_a_size_that_a_program_lacks_is_refused():
    with pytest.raises(InputError, match="its sizes are 640, 976, 1344"):
        build_program("frodo_as", 641, Generation.M1)


def test_published_figures_by_kernel_name():
    assert published("ntru_mul_509", "m1") == (2365, "Gazzoni Filho et al.", "M1 MacBook Air")
    assert published("saber_matvec_2_paper", "m3").cycles == 2320
    assert published("frodo_sa4_640", "m1").cycles == 65100
    assert published("saber_inner_2", "m1") is published("ntru_mul_509", "mine") is published("fir", "m1") is None
    assert published_trace("ntru_mul_509", Generation.M1).work(Generation.M1) == 2277
    assert published_trace("frodo_sa4_640", Generation.M1) is published_trace("frodo_as_7", Generation.M1) is None
