"""Each newer form, split for an earlier chip, leaves every register as the form itself does."""

from random import Random

import numpy as np
import pytest

from amxgen.codegen.lift.reference import Reference
from amxgen.codegen.lift.splitting import split_for, split_into_singles
from amxgen.codegen.lift.written import Line
from amxgen.errors import InputError
from amxgen.isa import FORMS, EnableMode, Generation, Operation
from retune.random_code import AT, OUT, A, framed, random_line

NEWER = [form for form in FORMS.values() if form.since > Generation.M1]
INPUTS = np.random.default_rng(1).integers(0, 1 << 16, (2, *A.shape))


def outputs(written):
    return Reference(written, (OUT, A))(*INPUTS)[0]


def cannot_be_split(line):
    fields = line.decoded.fields
    return "mixed" in line.decoded.form.name and (fields["x_shuffle"] or fields.get("index_y") == 0)


@pytest.mark.parametrize("form", NEWER, ids=lambda form: form.name)
def test_a_newer_form_is_split_for_the_m1(form):
    random = Random(form.name)
    for _ in range(60 if form.name.startswith(("vecint", "matint")) else 8):
        written = framed([line := random_line(random, form)])
        try:
            split = split_for(written, Generation.M1)
        except InputError:
            assert cannot_be_split(line)
            continue
        assert Reference(split, (OUT, A)).trace.valid_on(Generation.M3) == tuple(Generation), line.decoded
        assert np.array_equal(outputs(split), outputs(written)), (line.decoded, line.decoded.fields)


@pytest.mark.parametrize("name", ["ldx_x2", "sty_x2", "ldz_x2", "stz_x2"])
def test_pairs_stay_on_the_m1_but_are_singles_for_the_lifter(name):
    written = framed([random_line(Random(name), FORMS[name])])
    assert split_for(written, Generation.M1) == written
    singles = split_into_singles(written)
    assert len(singles.lines) == len(written.lines) + 1
    assert np.array_equal(outputs(singles), outputs(written))


def test_the_m4_gets_no_repeated_offset_that_it_would_round():
    aligned, unaligned = (framed([Line(FORMS["vecint_x4"](x=x), AT)]) for x in (64, 66))
    assert split_for(aligned, Generation.M4) == aligned
    assert split_for(unaligned, Generation.M3) == unaligned
    assert len(split_for(unaligned, Generation.M4).lines) == len(unaligned.lines) + 3


def test_what_no_earlier_chip_can_do_is_named():
    line = Line(FORMS["matint_mixed"](x_shuffle=1, enable_mode=EnableMode.FIRST, enable=9), AT)
    with pytest.raises(InputError, match=r"random\.txt:1: `matint .*zip2.*` masks an X that it also shuffles"):
        split_for(framed([line]), Generation.M1)


def test_the_samplers_forms_cost_nothing_extra():
    lines = [Line(FORMS["vecint_x4"](op=op), AT) for op in (Operation.MULTIPLY, Operation.ADD_X, Operation.ADD_Y)]
    assert len(split_for(framed(lines), Generation.M1).lines) == len(framed([]).lines) + 12
