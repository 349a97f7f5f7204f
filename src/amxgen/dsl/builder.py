"""Defines `Kernel`, the `k` through which a kernel declares its buffers, tiles, loops, choices and specification."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, count
from typing import Any, TypeVar, cast, overload

from numpy.typing import ArrayLike

from amxgen.dsl.arrays import Array, row_major
from amxgen.dsl.claims import Claimable, record_claim, snapshot
from amxgen.dsl.indices import Index
from amxgen.dsl.promises import Contract, Within, limits, promise
from amxgen.dsl.recording import MAX_EXECUTED, current, here, integer, mistake, record
from amxgen.dsl.tables import table
from amxgen.dsl.tiles import Accumulator, Tile, WideRow, new_tile
from amxgen.dsl.vectors import Vector, constant, element_type, read
from amxgen.ir import ops
from amxgen.ir.affine import Affine
from amxgen.ir.kernel import Choice, Specification
from amxgen.ir.storage import SCRATCH_LIMIT, Buffer, Role
from amxgen.isa import ElementType

MAX_ARGUMENTS = 7  # with the scratch pointer they fill x0 to x7
MAX_BUFFER_BYTES = 64 << 20

IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")
RESERVED_IN_C = re.compile(
    "alignas|alignof|and|asm|auto|bool|break|case|catch|char|class|const|constexpr|continue|default|delete|do|double|"
    "else|enum|explicit|export|extern|false|float|for|friend|goto|if|inline|int|linux|long|mutable|namespace|new|not|"
    "nullptr|operator|or|private|protected|public|register|restrict|return|scratch|short|signed|sizeof|static|struct|"
    "switch|template|this|throw|true|try|typedef|typename|typeof|union|unix|unsigned|using|virtual|void|volatile|"
    "and_eq|bitand|bitor|char(8|16|32)_t|co_(await|return|yield)|compl|concept|const(eval|init)|decltype|noexcept|"
    "(const|dynamic|reinterpret|static)_cast|(not|or|xor)_eq|requires|static_assert|thread_local|typeid|typeof_unqual|"
    r"wchar_t|while|xor|NULL|u?int\w+_t|[A-Z0-9_]+_M(AX|IN)|amx\w+|AMX\w*"
)
Option = TypeVar("Option", bound=Choice)


class InapplicableError(Exception):
    """The choices made so far do not suit this kernel's size."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.at = here()


class Kernel:
    """The first argument of every kernel function, which is usually called `k`.

    The calls of `input`, `output` and `inout` declare the arguments of the generated C function, in that order.
    """

    def __init__(self, decided: Mapping[str, Choice]) -> None:
        self._decided = decided
        self._options: dict[str, tuple[Choice, ...]] = {}
        self._choices: dict[str, Choice] = {}
        self._choice_names: dict[tuple[str, Hashable], str] = {}
        self._arguments: list[Buffer] = []
        self._scratch: list[Buffer] = []
        self._scratch_of_calls: dict[Hashable, Array] = {}
        self._specification: Specification | None = None
        self._unmeasured: str | None = None

    def input(self, name: str, *shape: int, dtype: ElementType = ElementType.u16, within: Within = None) -> Array:
        """Declares an array that the kernel reads.

        `within` is the range in which the caller must keep every element. It is a pair `(lowest, highest)`, a `range`,
        or a number n, which means −n to n for a signed type and 0 to n for an unsigned one.
        """
        return self._argument(name, "input", shape, dtype, Contract(limits=limits(within, element_type(dtype))))

    def output(
        self,
        name: str,
        *shape: int,
        dtype: ElementType = ElementType.u16,
        bits: int | None = None,
        modulo: int | None = None,
        within: Within = None,
    ) -> Array:
        """Declares an array that the kernel fills. By default every element must equal the specification's.

        With `bits`, only that many low bits must be right. With `modulo`, an element need only be congruent to the
        specification's. `within` promises a range for every element, written as for `input`.
        """
        promised = promise(modulo, within, element_type(dtype), bits)
        return self._argument(name, "output", shape, dtype, Contract(bits, None, promised))

    def inout(
        self,
        name: str,
        *shape: int,
        dtype: ElementType = ElementType.u16,
        bits: int | None = None,
        within: Within = None,
        modulo: int | None = None,
        result_within: Within = None,
    ) -> Array:
        """Declares an array that the kernel both reads and writes.

        `within` is the range of its elements on entry, and `result_within` their range on return. `bits` and `modulo`
        work as they do for `output`.
        """
        promised = promise(modulo, result_within, element_type(dtype), bits)
        return self._argument(name, "inout", shape, dtype, Contract(bits, limits(within, dtype), promised))

    def scratch(self, *shape: int, dtype: ElementType = ElementType.u16) -> Array:
        """Declares a temporary array. Its contents are unspecified until the kernel writes them."""
        view = _declare(self._scratch, f"scratch.{len(self._scratch)}", "scratch", shape, dtype, Contract())
        needed = sum(buffer.footprint for buffer in self._scratch)
        if needed > SCRATCH_LIMIT:
            raise mistake(f"the scratch arrays come to {needed:,} bytes, and the limit is {SCRATCH_LIMIT:,}")
        return view

    def _argument(self, name: str, role: Role, shape: tuple[int, ...], dtype: ElementType, contract: Contract) -> Array:
        if not isinstance(name, str) or not IDENTIFIER.fullmatch(name) or RESERVED_IN_C.fullmatch(name):
            raise mistake(f"{name!r} cannot name a C parameter; use ASCII letters, digits and _, and no reserved word")
        if any(buffer.name == name for buffer in self._arguments):
            raise mistake(f"there is already a buffer named {name!r}")
        if len(self._arguments) == MAX_ARGUMENTS:
            raise mistake(f"a kernel has at most {MAX_ARGUMENTS} buffers")
        return _declare(self._arguments, name, role, shape, dtype, contract)

    def spec(self, function: Callable[..., Any]) -> None:
        """States what the kernel computes, as a NumPy function that the generated code is checked against.

        The function takes the inputs and inouts in the order declared, as int64 or float64 arrays. It returns the
        output, or a tuple of the outputs and inouts in that order.
        """
        self._specification = Specification(function, here())

    def constant(self, values: float | Sequence[float], dtype: ElementType = ElementType.u16) -> Vector:
        """A constant vector. Give one number to fill every lane, or a list with a number for each lane."""
        return constant(values, element_type(dtype))

    def table(self, values: ArrayLike, dtype: ElementType = ElementType.u16) -> Array:
        """A constant array of any shape. Unlike a NumPy array, it can be indexed by a loop index."""
        return table(values, element_type(dtype))

    def tile(
        self, dtype: ElementType = ElementType.u16, *, factors: ElementType | None = None, cleared: bool = True
    ) -> Tile:
        """A new tile, which is a matrix that sums outer products. It starts as zeros, unless `cleared` is false.

        If the type of the `factors` is narrower than `dtype`, the result is a widening tile. For example, the tile
        `k.tile(i32, factors=i16)` sums products of 16-bit lanes in 32-bit elements.
        """
        return new_tile(dtype, factors, cleared=cleared)

    def stack(self, rows: Iterable[Vector]) -> Tile:
        """A tile whose first rows are these vectors. Its other rows are unspecified."""
        vectors = list(rows)
        if not vectors or not isinstance(vectors[0], Vector):
            raise mistake("a stack is made of one or more vectors")
        tile = self.tile(vectors[0].dtype, cleared=False)
        for number, vector in enumerate(vectors):
            tile[number] = vector
        return tile

    @overload
    def accumulator(self, dtype: ElementType = ..., *, factors: None = None) -> Accumulator: ...
    @overload
    def accumulator(self, dtype: ElementType, *, factors: ElementType) -> WideRow: ...
    def accumulator(self, dtype: ElementType = ElementType.u16, *, factors: ElementType | None = None) -> Vector:
        """A vector of zeros that `+=` and `-=` change in place, so that it can carry a sum through a `k.loop`.

        If the type of the `factors` is narrower than `dtype`, it behaves as one row of a widening tile.
        """
        tile = new_tile(dtype, factors, cleared=True, one_row=True)
        return WideRow(tile, 0) if tile._tile.parts > 1 else Accumulator(tile)

    def loop(self, start: int, stop: int | None = None, step: int = 1) -> Iterator[Index]:
        """Counts like `range`, but the body is traced only once, and may stay a loop in the generated code.

        Only tiles, accumulators and arrays carry values from one iteration to the next. A Python variable does not.
        """
        limits = (0, start, step) if stop is None else (start, stop, step)
        values = range(*(integer(limit, "a loop's limit", -MAX_BUFFER_BYTES, MAX_BUFFER_BYTES) for limit in limits))
        if values:
            index = current().open_loop(integer(len(values), "a loop's trip count", 1, MAX_EXECUTED))
            yield Index(Affine.of(index) * values.step + values.start)
            current().close_loop(index)

    def choice(self, name: str, *options: Option, about: Hashable = None) -> Option:
        """Returns one of the options. `generate` tries them all and keeps the fastest, and `run` takes the first.

        A helper that makes a separate choice for each thing that it is given passes that thing as `about`. The choices
        are then called `name`, `name_2` and so on.
        """
        if not IDENTIFIER.fullmatch(name) or not options or not all(isinstance(one, int | str) for one in options):
            raise mistake("a choice has a name of letters, digits and _, and options that are integers or strings")
        free = (one for one in chain([name], (f"{name}_{n}" for n in count(2))) if one not in self._options)
        name = self._choice_names.setdefault((name, about), next(free))
        if self._options.setdefault(name, options) != options:
            raise mistake(f"the choice {name!r} was already declared with other options")
        wanted = str(self._decided.get(name, options[0])).lower()
        if (chosen := next((one for one in options if str(one).lower() == wanted), None)) is None:
            raise InapplicableError(f"{name} is one of {', '.join(map(str, options))}, not {self._decided[name]}")
        return cast(Option, self._choices.setdefault(name, chosen))

    def require(self, condition: bool, reason: str) -> None:
        """Drops this combination of choices from the search unless the condition holds."""
        if not condition:
            raise InapplicableError(reason)

    def unmeasured(self, reason: str) -> None:
        """Says that no measurement covers the timing that this variant relies on. It is then built only on request."""
        self._unmeasured = reason

    def watch(self, label: str, subject: Vector | Tile) -> None:
        """Records a copy of a value, which `run` returns under this label. It adds nothing to generated code."""
        record(ops.Watch(here(), label, subject._tile if isinstance(subject, Tile) else read(subject)))

    def claim(
        self,
        value: Claimable,
        formula: Callable[..., Any],
        *given: Claimable,
        modulo: int | None = None,
        within: Within = None,
    ) -> None:
        """States what an intermediate value is at this line, for example `k.claim(total, lambda a, b: a + b)`.

        The formula is a NumPy function of the values `given`, or of the kernel's inputs if none are given. `modulo` and
        `within` work as they do for `output`. Running or auditing the kernel checks the claim. It adds nothing to
        generated code.
        """
        snapshots = tuple(map(snapshot, given)) or self._input_snapshots()
        record_claim(value, formula, snapshots, modulo=modulo, within=within)

    def _input_snapshots(self) -> tuple[ops.Snapshot, ...] | None:
        return None  # whoever runs the kernel has its inputs


def _declare(
    buffers: list[Buffer], name: str, role: Role, shape: tuple[int, ...], dtype: ElementType, contract: Contract
) -> Array:
    if not shape:
        raise mistake("an array needs a shape: one size for each axis")
    sizes = tuple(integer(size, "an array's size", 1, MAX_BUFFER_BYTES) for size in shape)
    bits = contract.bits
    counted = element_type(dtype).bits if bits is None else integer(bits, "bits", 1, element_type(dtype).bits)
    buffer = Buffer(name, role, dtype, sizes, counted, here(), contract.limits, contract.promise)
    if buffer.size > MAX_BUFFER_BYTES:
        raise mistake(f"{name!r} has {buffer.size:,} bytes, and the limit is {MAX_BUFFER_BYTES:,}")
    buffers.append(buffer)
    return Array(buffer, Affine(), sizes, row_major(sizes), contract.limits)
