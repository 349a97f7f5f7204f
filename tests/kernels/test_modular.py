"""The kernels modulo a prime and their specifications, against implementations written elsewhere."""

import numpy as np
import pytest
from dilithium_py.ml_dsa.default_parameters import DEFAULT_PARAMETERS
from dilithium_py.polynomials.polynomials import PolynomialRing as DilithiumRing
from kyber_py.polynomials.polynomials import PolynomialRing as KyberRing
from numpy.polynomial import polynomial

from amxgen import api

RANDOM = np.random.default_rng(16)


def results(name, **inputs):
    """The specification's, and the kernel's."""
    run = api.run(name, inputs)
    assert run.mismatch is None
    return [array.astype(np.int64) for side in (run.expected, run.outputs) for array in side.values()]


def test_the_transforms_are_those_of_kyber_py():
    a, ring = RANDOM.integers(-3328, 3329, (32, 256)), KyberRing()
    forward = [ring((row % 3329).tolist()).to_ntt().coeffs for row in a]
    inverse = [ring((row % 3329).tolist(), is_ntt=True).from_ntt().coeffs for row in a]
    for name, wanted in ("mlkem_ntt32", forward), ("mlkem_intt32", inverse):
        for result in results(name, a=a):
            assert not ((result - wanted) % 3329).any()


@pytest.mark.parametrize("level", [44, 65, 87])
def test_the_challenge_products_are_those_of_dilithium_py(level):
    parameters, ring, q = DEFAULT_PARAMETERS[f"ML_DSA_{level}"], DilithiumRing(), 8380417
    c = ring.sample_in_ball(bytes([level]) * 32, parameters["tau"])
    eta, half = parameters["eta"], 2 ** (parameters["d"] - 1)
    s = RANDOM.integers(-eta, eta + 1, (parameters["l"] + parameters["k"], 256))
    t0 = RANDOM.integers(1 - half, half + 1, (parameters["k"], 256))

    def centred(one):
        return (np.array(one.coeffs) + q // 2) % q - q // 2

    for name, argument, rows in ("cs", "s", s), ("ct0", "t0", t0):
        wanted = [centred((c.to_ntt() * ring(row.tolist()).to_ntt()).from_ntt()) for row in rows]
        for result in results(f"mldsa_{name}_{level}", c=centred(c), **{argument: rows}):
            assert (result == wanted).all()


def test_the_ntru_prime_product_is_numpys_remainder():
    f, g = RANDOM.integers(-2295, 2296, 761), RANDOM.integers(-1, 2, 761)
    _, remainder = polynomial.polydiv(polynomial.polymul(f, g), [-1, -1, *[0] * 759, 1])  # exact in doubles
    for result in results("sntrup_mul_761", f=f, g=g):
        assert not ((result - remainder.astype(np.int64)) % 4591).any()
        assert abs(result).max() <= 2295
