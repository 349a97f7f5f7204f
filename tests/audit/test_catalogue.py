"""The shipped catalogue is proved, and a seeded sample of its mutants is not.

To save time, Frodo is taken at 640 only, gemm_f32_256 is left out, and the kernels are taken on each SoC in turn.
"""

import re
from itertools import cycle
from pathlib import Path

import pytest
from mutation import Fate, try_mutants
from targets import MODULAR

from amxgen import api
from amxgen.audit import Check, Status
from amxgen.codegen.outputs import SHIPPED, Output
from amxgen.workflows.audit import audit_output, hinted_choices
from amxgen.workflows.catalogue import catalogue, find_kernel

NAMES = [definition.name for definition in catalogue() if not re.match(r"frodo.*_(976|1344)|gemm", definition.name)]
PROVED = list(zip(NAMES, cycle(("m1", "m3"))))
PRODUCTS = [("gemm_f32_64", "m3"), ("gemm_f32_128", "m1"), ("gemm_f64_64", "m1"), ("gemm_f16_128", "m3")]
DENSE_LAYER = Path(__file__).resolve().parents[2] / "examples" / "dense_layer.py"

pytestmark = pytest.mark.catalogue


@pytest.mark.parametrize(("name", "soc"), PROVED)
def test_it_is_proved(name, soc):
    certificate = audit_output(find_kernel(name), Output(SHIPPED / soc, name))
    assert certificate.status is Status.PROVED, "\n".join(map(str, certificate.findings.values()))
    method = "all 65,536 values" if "sample" in name else "degree 1" if "transpose" in name else "degree 2"
    method = "intervals and congruences" if name in MODULAR or "trits" in name else method
    assert method in certificate.findings[Check.CORRECTNESS].detail
    assert (len(certificate.machine_code), len(certificate.traces)) == (4, 1)


@pytest.mark.parametrize(("name", "soc"), PRODUCTS)
def test_a_floating_point_product_is_proved_with_a_rounding_for_each_term(name, soc):
    certificate = audit_output(find_kernel(name), Output(SHIPPED / soc, name))
    assert certificate.status is Status.PROVED, "\n".join(map(str, certificate.findings.values()))
    assert "equal over the reals" in certificate.findings[Check.CORRECTNESS].detail
    assert certificate.roundings == {"c": int(name.rpartition("_")[2])}


def test_the_dense_layer_is_proved_and_its_mutants_are_not(tmp_path):
    api.generate(DENSE_LAYER, tmp_path, soc="m3", effort="quick")
    (certificate,) = api.audit(DENSE_LAYER, tmp_path, strict=True)
    assert certificate.roundings == {"c": 101}
    kernel = api.find(DENSE_LAYER).trace(certificate.choices)
    fates = [outcome.fate for outcome in try_mutants(kernel, tmp_path / "m3", 4, seed=1)]
    assert Fate.FAILED in fates
    assert Fate.ESCAPED not in fates


@pytest.mark.parametrize(
    ("name", "soc"),
    [("ntru_mul_509", "m1"), ("saber_matvec_2", "m3"), ("frodo_sa_rows_640", "m3"), ("frodo_sample_640", "m1")],
)
def test_each_kind_of_mutant_is_rejected_or_equivalent(name, soc):
    output = Output(SHIPPED / soc, name)
    kernel = find_kernel(name).trace(hinted_choices(output))
    outcomes = list(try_mutants(kernel, output.folder, 8, seed=1))
    assert Fate.ESCAPED not in [outcome.fate for outcome in outcomes]
    subtle = [outcome for outcome in outcomes if outcome.kind.startswith(("one input value", "data-dependent"))]
    assert len(subtle) == 3
    for outcome in subtle:
        assert not outcome.certificate.accepted
    by_amx = next(outcome for outcome in subtle if outcome.kind.endswith("by AMX"))
    assert len(by_amx.certificate.findings[Check.EQUIVALENCE].examples[0].elements) == 1


@pytest.mark.parametrize(
    ("name", "kind"),
    [("mlkem_ntt32", "wrong constant"), ("sntrup_mul_761", "wrong shift"), ("sntrup_mul_761", "dropped reduction")],
)
def test_a_damaged_reduction_fails_with_an_input(name, kind):
    (outcome,) = try_mutants(find_kernel(name).trace(), SHIPPED / "m1", 1, seed=2, kinds=[kind])
    assert outcome.fate is Fate.FAILED
    assert outcome.certificate.findings[Check.CORRECTNESS].examples
