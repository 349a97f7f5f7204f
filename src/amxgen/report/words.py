"""How reports write an SoC's name, a number of cycles and a list."""

from collections.abc import Sequence


def name(soc: str) -> str:
    """M1 and M3 as they are written. A user's model keeps its name."""
    return soc.upper() if len(soc) == 2 else soc


def rounded(cycles: float) -> float:
    """To the digits that reports show."""
    return round(cycles, 0 if cycles >= 100 else 1)


def cycles_text(cycles: float | None) -> str:
    return "-" if cycles is None else exact_text(rounded(cycles))


def exact_text(cycles: float) -> str:
    """For a difference of rounded figures, which must not be rounded again."""
    return f"{cycles:,.1f}".removesuffix(".0")


def signed_text(change: float) -> str:
    return f"{'−' if change < 0 else '+'}{exact_text(abs(change))}"


def cycles_phrase(cycles: float) -> str:
    return f"{exact_text(cycles)} cycle{'s' * (cycles != 1)}"


def listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
