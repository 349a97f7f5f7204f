"""Puts a certificate into words: a kernel or a loop is optimal, or is some way above its proved bound."""

from collections.abc import Iterable, Iterator

from amxgen.codegen.record import Certificate, LoopProof, Proof

OPTIMAL = "optimal under this model"
HEADER = ("part", "modelled cycles", "proved bound", "verdict", "argument")
ALIGN = "<>><<"


def verdict(proof: Proof) -> str:
    if proof.optimal:
        return OPTIMAL
    return f"{proof.gap:.1%} above the proved bound" if proof.gap >= 0.001 else "under 0.1% above the proved bound"


def figure(cycles: float) -> str:
    """Formats cycles with up to two decimals, since a loop may miss its bound by only a fraction."""
    return f"{cycles:,.2f}".rstrip("0").rstrip(".")


def loop_text(loop: LoopProof) -> str:
    return f"{figure(loop.cycles)} modelled cycles a trip, {verdict(loop)}"


def summary(certificate: Certificate) -> str:
    optimal, count = sum(loop.optimal for loop in certificate.loops), len(certificate.loops)
    loops = f" Inner loops proved optimal: {optimal} of {count}." if count else ""
    return f"The kernel is {verdict(certificate.kernel)}.{loops}"


def rows(certificate: Certificate) -> Iterator[list[str]]:
    """Yields the rows of a table with the columns in HEADER."""

    def row(part: str, proof: Proof) -> list[str]:
        return [part, figure(proof.cycles), figure(proof.bound), verdict(proof), proof.argument]

    yield row("a call of the kernel", certificate.kernel)
    for number, loop in enumerate(certificate.loops, 1):
        trips = f"{loop.trips:,} trips" if loop.runs == 1 else f"{loop.runs:,} × {loop.trips:,} trips"
        yield row(f"a trip of loop {number} ({trips}, {loop.source})", loop)


def assumptions(certificates: Iterable[Certificate]) -> list[str]:
    """What each argument in use takes as fixed."""
    fixed = {proof.argument: proof.fixed for one in certificates for proof in (one.kernel, *one.loops)}
    return [f'The argument "{argument}" takes as fixed: {"; ".join(parts)}.' for argument, parts in fixed.items()]


def entry(certificate: Certificate) -> dict[str, object]:
    """The certificate as JSON: the record's fields, with each gap and verdict added."""

    def stated(proof: Proof) -> dict[str, object]:
        return proof.model_dump() | {"gap": round(proof.gap, 6), "verdict": verdict(proof)}

    return {"kernel": stated(certificate.kernel), "loops": [*map(stated, certificate.loops)]}
