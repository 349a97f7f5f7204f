"""Makes the notes that go with any figure whose timing is borrowed from another chip."""

from collections.abc import Iterable

from amxgen.codegen.record import Record
from amxgen.models import Model, borrowed_note


def borrowed_notes(timed: Iterable[Model | Record]) -> list[str]:
    lenders = {one.name if isinstance(one, Model) else one.soc: one.borrowed_from for one in timed}
    return [borrowed_note(soc, lender) for soc, lender in lenders.items() if lender]
