import decimal

import numpy as np
import pytest
from flint import fmpq
from hypothesis import given, settings, strategies as st

from cisexact.algebra.numbers.decimals import decimal_text, read_decimal
from cisexact.errors import InputError


@pytest.mark.parametrize(
    ("text", "expected", "approximate"),
    [
        ("0.1", fmpq(1, 10), False),
        ("-1_000.5", fmpq(-2001, 2), False),
        ("0.333333333333", fmpq(333333333333, 10**12), False),
        ("0.3333333333333", fmpq(3333333333333, 10**13), True),
        (repr(1 - 0.95), fmpq(1, 20), True),
        (repr(-1000 / 7), fmpq(-1000, 7), True),
        (repr(0.1 + 0.2 - 0.3), fmpq(5551115123125783, 10**32), True),
        (repr(1 - 0.9 - 0.1), fmpq(0), True),
        ("1234567890123456789.0", fmpq(1234567890123456789), True),
    ],
)
def test_reading(text, expected, approximate):
    written = fmpq(*decimal.Decimal(text).as_integer_ratio())
    assert read_decimal(text) == (expected, abs(expected - written), approximate)


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 10**6), st.integers(1, 10**6))
def test_floats_of_fractions_are_recovered(a, b):
    a, b = sorted((a, b))
    value, _, approximate = read_decimal(repr(a / b))
    assert value == fmpq(a, b) or not approximate


def test_single_precision():
    one = np.float32(1)
    for number, expected in ((one / 3, "1/3"), (one - np.float32(0.95), "1/20"), (one - np.float32(0.99), "1/100")):
        assert read_decimal(str(number), single=True)[0] == fmpq(expected)
    assert read_decimal("1.1920929e-07", single=True)[0] > 0


@pytest.mark.parametrize("text", ["nan", "-inf", "", ".", "1/2"])
def test_not_finite(text):
    with pytest.raises(InputError, match="not a finite number"):
        read_decimal(text)


@settings(derandomize=True, deadline=None)
@given(st.integers(-(10**12), 10**12), st.integers(1, 10**12) | st.sampled_from([2, 8, 1000]), st.integers(1, 9))
def test_rounding_agrees_with_the_decimal_module(p, q, digits):
    for ours, theirs in (("nearest", "ROUND_HALF_EVEN"), ("down", "ROUND_FLOOR"), ("up", "ROUND_CEILING")):
        assert decimal.Decimal(decimal_text(fmpq(p, q), digits, ours)) == decimal.Context(digits, theirs).divide(p, q)


@pytest.mark.parametrize("number", [0.0, 100.0, 0.25, -1 / 3, 999999.5, 123456.0, 1e-4, 1.5e-5, 1e22, 1e6])
def test_layout_is_that_of_printf(number):
    assert decimal_text(fmpq(*number.as_integer_ratio())) == f"{number:g}"


def test_beyond_floats():
    assert decimal_text(fmpq(10) ** 10**6 * 2 / 3) == "6.66667e+999999"
    assert decimal_text(-(fmpq(10) ** -5000) / 3, 3, "down") == "-3.34e-5001"
