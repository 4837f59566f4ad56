from fractions import Fraction

import pytest
from flint import fmpq

from cisexact.algebra.regions.ranges import Range, parse_range
from cisexact.errors import InputError


@pytest.mark.parametrize(
    ("text", "printed", "described", "members"),
    [
        ("[0, 1)", "[0, 1)", "0 <= p < 1", [0, Fraction(1, 2)]),
        (" (0.5,∞] ", "(1/2, inf)", "p > 1/2", [1]),
        ("(−inf, 0]", "(-inf, 0]", "p <= 0", [-1, 0]),
        ("[1, 1]", "[1, 1]", "p = 1", [1]),
        ("(-oo, +inf)", "(-inf, inf)", "", [-1, 0, Fraction(1, 2), 1]),
    ],
)
def test_ranges(text, printed, described, members):
    interval = parse_range(text)
    assert (str(interval), interval.describe("p")) == (printed, described)
    assert [value for value in (-1, 0, Fraction(1, 2), 1) if value in interval] == members


def test_intersection_keeps_the_open_end():
    assert parse_range("[0, 1)") & parse_range("(0, 1]") == Range(fmpq(0), fmpq(1), False, False)


@pytest.mark.parametrize("text", ["", "0, 1", "(0; 1)", "(1, 0)", "[1, 1)", "(inf, 0)", "(0, q)", "(0,5, 1)", "(,1)"])
def test_bad_ranges(text):
    with pytest.raises(InputError, match="range"):
        parse_range(text)
