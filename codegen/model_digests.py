"""Makes the digest by which a schedule record identifies the timing model that it was made under."""

import json

from amxgen.codegen.float_timing import float_units
from amxgen.codegen.program import Program
from amxgen.codegen.record import Record
from amxgen.files import digest
from amxgen.models import Model


def model_digest(model: Model, *, floating: bool = False) -> str:
    """Hashes only the figures, so that rewording the source of a parameter makes no generated code stale.

    The floating-point parameters count only for code that they time.
    """
    figures = {name: parameter[:4] for name, parameter in model.stated(floating=floating).items()}
    return digest(json.dumps([model.name, model.generation, figures, *filter(None, [model.borrowed_from])]))


def is_timed_under(record: Record, model: Model) -> bool:
    return record.model_digest == timing_digest(record.program, model)


def timing_digest(program: Program, model: Model) -> str:
    """The digest of those parameters of the model that time this program."""
    return model_digest(model, floating=bool(float_units(program, model.generation)))
