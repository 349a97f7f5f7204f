"""`k.claim` is checked by `run`, by `generate` and by the audit, and leaves no trace in the code."""

import json

import numpy as np
import pytest

from amxgen import api
from amxgen.audit import Status
from amxgen.audit.claims import prove_claims
from amxgen.codegen.compile import Plan
from amxgen.codegen.plans import Planner
from amxgen.models import M1
from kernel_files import write_kernel

INPUTS = dict(zip("ab", np.random.default_rng(0).integers(1 << 16, size=(2, 4, 32)), strict=True))
KERNEL = """\
out, a, b = k.output("out", 4, 32), k.input("a", 4, 32), k.input("b", 4, 32)
k.spec(lambda a, b: (a.T @ b)[:4])
tile = k.tile()
for i in k.loop(4):
    tile += outer(a[i], b[i])
    {in_loop}
for r in range(4):
    out[r] = tile[r]
    {in_range}
{after}
"""

# Each is true without the text between the bars, and false with it.
CLAIMS = [
    ("after", "k.claim(tile, lambda a, b: a.T @ b| + 1|)"),
    ("after", "k.claim(tile, lambda a, b: (a.T @ b|[::-1]|)[:3, :5])"),
    ("after", "k.claim(out[1:3, 8:], lambda t: t[1:3, 8:]| * 2|, tile)"),
    ("after", "k.claim([a[0] - b[1], a[2] >> 3], lambda a, b: np.append(a[0] - b[1], a[2] >> 3| + 1|))"),
    ("after", "k.claim(a[0].reinterpret(i16) >> 1, lambda x: x // 2| % 2**15|, a[0].reinterpret(i16))"),
    ("after", "k.claim(a[0] - a[0], lambda a, b: 0| + 1|)"),
    ("after", "k.claim(Ring(k, 20, -1)(a[0, :20]).shifted(1), lambda a, b: np.append(a[0, 1:20], -a[0, 0]| * -1|))"),
    ("after", "k.claim(matrix(k, b[:, :4]), lambda b: b[:, :4]|.T|, matrix(k, b))"),
    ("in_loop", "k.claim(tile, lambda a, b: a[: i + 1].T @ b[: i + 1]| * (i < 3)|)"),
    ("in_loop", "k.claim(a[i], lambda a, b, row=i: a[row| % 2|])"),
    ("in_range", "k.claim(out[r], lambda a, b: a[:, r| % 3|] @ b)"),
]


def kernel_with(folder, place="after", claim="pass"):
    places = {"in_loop": "pass", "in_range": "pass", "after": "pass"} | {place: f"{claim}  # here"}
    return write_kernel(folder, KERNEL.format(**places))


@pytest.mark.parametrize(("place", "claim"), CLAIMS)
def test_a_true_claim_holds_and_a_false_one_names_its_line(tmp_path, place, claim):
    true, false = "".join(claim.split("|")[::2]), claim.replace("|", "")
    path, line = kernel_with(tmp_path, place, true)
    assert api.run(path, INPUTS).mismatch is None
    assert prove_claims(api.find(path).trace()).status is Status.PROVED

    kernel_with(tmp_path, place, false)
    assert api.run(path, INPUTS).mismatch.startswith(f"{path}:{line}: the claim is false")
    with pytest.raises(api.CheckError, match=f"mine.py:{line}: the claim is false"):
        api.find(path).run(**INPUTS)
    finding = prove_claims(api.find(path).trace())
    assert (finding.status, finding.source) == (Status.FAILED, f"{path}:{line}")


def test_a_failure_in_a_loop_says_on_which_pass(tmp_path):
    path, _ = kernel_with(tmp_path, "in_loop", "k.claim(a[i], lambda a, b: a[i % 2])")
    assert "false on pass 3 through this line: element [0] is" in api.run(path, INPUTS).mismatch
    assert "false on pass 3 through this line" in prove_claims(api.find(path).trace()).detail


def test_claims_leave_the_code_as_it_is(tmp_path):
    def code(claim):
        program = Planner(api.find(kernel_with(tmp_path, "in_loop", claim)[0]).trace(), M1).build(Plan()).program
        return program.code, program.scratch_bytes

    assert code("k.claim([tile.column(i) + a[i], tile[0] * 3], lambda a, b: 0)") == code("pass")


def test_generate_checks_a_claim_even_from_the_cache_and_the_audit_finds_one_that_is_rarely_false(amxgen, tmp_path):
    path, line = kernel_with(tmp_path, "after", "k.claim(a[0], lambda a, b: a[0])")
    generate = ("generate", path, "--soc", "m1", "--effort", "quick")
    assert amxgen(*generate).returncode == 0
    assert "the claims on 1 line hold" in amxgen("audit", path, "--strict").stdout

    kernel_with(tmp_path, "after", "k.claim(a[0], lambda a, b: a[1])")
    result = amxgen(*generate)
    assert (result.returncode, f"mine.py:{line}: the claim is false" in result.stderr) == (1, True)

    kernel_with(tmp_path, "after", "k.claim(a[0], lambda a, b: a[0] + (a[0] == 12345))")
    assert amxgen(*generate).returncode == 0
    result = amxgen("audit", path, "--json")
    finding = json.loads(result.stdout)["certificates"][0]["findings"]["correctness"]
    assert (result.returncode, finding["status"], finding["source"]) == (1, "failed", f"{path}:{line}")
    assert list(finding["examples"][0]["elements"].values()) == [12345]


@pytest.mark.parametrize(("ending", "status"), [("", Status.NOT_PROVED), (" + 1", Status.FAILED)])
def test_a_formula_beyond_the_audit_is_tested_and_never_called_proved(tmp_path, ending, status):
    path, line = kernel_with(tmp_path, "after", f"k.claim(a[0], lambda a, b: np.sort(a[:1], axis=0)[0]{ending})")
    finding = prove_claims(api.find(path).trace())
    assert (finding.status, finding.source) == (status, f"{path}:{line}")


@pytest.mark.parametrize(
    ("claim", "cause"),
    [
        ("k.claim(tile, a[0] + b[0])", "formula is a NumPy function"),
        ("k.claim(7, lambda a, b: 7)", "not int"),
        ("k.claim(out[0], lambda a, _: a[0] + b[0])", "mentions 'b', which NumPy cannot read"),
        ("k.claim(out[0], lambda a, b: a[i])", "loop index after its loop"),
        ("k.claim(out[0], lambda a: a[0])", "the claim raised TypeError"),
        ("k.claim(out[0], lambda a, b: a)", r"gives shape \(4, 32\), for a value of \(32,\)"),
        ("k.claim(out[0], lambda a, b: a[0, :0])", r"gives shape \(0,\)"),
        ("k.claim(out[0], lambda a, b: a[0] / 2)", "gives float64"),
        ("k.claim(out[0], lambda a, b: (a[0], b[0]))", r"gives shape \(2, 32\)"),
        ("k.claim(a[0], lambda a, b: a[0] == a[0])", "not whether it is right"),
    ],
)
def test_a_mistaken_claim_is_bad_input_to_run_and_to_the_audit(tmp_path, claim, cause):
    path, line = kernel_with(tmp_path, "after", claim)
    for attempt in (lambda: api.run(path, INPUTS), lambda: prove_claims(api.find(path).trace())):
        with pytest.raises(api.InputError, match=f"mine.py:{line}: .*{cause}"):
            attempt()


def test_a_broken_step_of_the_library_is_caught_by_its_own_claim(tmp_path, monkeypatch):
    from amxgen.algebra.polynomials import strides

    monkeypatch.setitem(strides.TRANSPOSITIONS, "rows", lambda *given: strides.by_rows(*given)[::-1])
    mismatch = api.run("ntru_mul_64", {"a": np.arange(64), "b": np.arange(64)}).mismatch
    own, library, cause = mismatch.split(": ")[:3]
    assert ("ntru.py:" in own, library.startswith("in multiplier.py:"), cause) == (True, True, "the claim is false")
