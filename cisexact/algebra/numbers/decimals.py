"""Decimal text is converted to fractions and back, with no float in between."""

import re
from dataclasses import dataclass
from typing import Literal

from flint import fmpq, fmpz

from cisexact import budget
from cisexact.errors import InputError

_DECIMAL = re.compile(r"([-+]?)(?=\.?[0-9])([0-9]*)(?:\.([0-9]*))?(?:[eE]([-+]?)([0-9]+))?")


@dataclass(frozen=True)
class Precision:
    """How the decimals that a float type prints are read."""

    exact_digits: int
    max_denominator: int
    tolerance: fmpq
    row_tolerance: fmpq  # How far from 1 a row of approximate probabilities may sum.


DOUBLE = Precision(12, 10**6, fmpq(1, 10**15), fmpq(1, 10**12))
SINGLE = Precision(5, 10**3, fmpq(2, 10**7), fmpq(1, 10**5))


def split_decimal(text: str) -> tuple[fmpz, int]:
    """``(digits, exponent)`` such that the text means ``digits * 10**exponent``."""
    if (match := _DECIMAL.fullmatch(text)) is None:
        raise InputError(f'{text[:60]!r} is not a finite number. Write a number such as 0.25 or "1/3".')
    sign, whole, fraction, exponent_sign, exponent = match.groups("")
    if (size := fmpz(exponent or "0")) > budget.DECIMAL_EXPONENT:
        raise budget.refusal(
            f"the exponent of {text[:60]!r} is past the limit of {budget.DECIMAL_EXPONENT:,}. Rescale the number."
        )
    digits = fmpz(whole + fraction)
    return -digits if sign == "-" else digits, int(-size if exponent_sign == "-" else size) - len(fraction)


def read_decimal(text: str, *, single: bool = False) -> tuple[fmpq, fmpq, bool]:
    """A bare decimal or a float's ``repr`` as ``(value, change, approximate)``.

    A short decimal is exact. A longer one is ``approximate``: it is taken for a rounded float (float32 if ``single``)
    and read as the simplest fraction within rounding error, if there is one. ``change`` is the distance moved.
    """
    precision = SINGLE if single else DOUBLE
    digits, exponent = split_decimal(text.strip().replace("_", ""))
    written = digits * fmpq(10) ** exponent
    if len(str(abs(digits)).rstrip("0")) <= precision.exact_digits:
        return written, fmpq(0), False
    value = _simplest_near(written, precision.tolerance * max(fmpq(1), abs(written)), precision.max_denominator)
    if value is None or (written > 0 and value == 0):
        value = written
    return value, abs(value - written), True


def _simplest_near(value: fmpq, tolerance: fmpq, max_denominator: int) -> fmpq | None:
    """The fraction of least denominator within ``tolerance``, by the continued fraction that the two ends share."""
    if abs((nearest := fmpq((value + fmpq(1, 2)).floor())) - value) <= tolerance:
        return nearest
    low, high = value - tolerance, value + tolerance
    p, q, previous_p, previous_q = fmpz(1), fmpz(0), fmpz(0), fmpz(1)
    while (term := low.ceil()) > high and q <= max_denominator:
        term -= 1
        p, q, previous_p, previous_q = term * p + previous_p, term * q + previous_q, p, q
        low, high = 1 / (high - term), 1 / (low - term)
    p, q = term * p + previous_p, term * q + previous_q
    return fmpq(p, q) if q <= max_denominator else None


def decimal_text(value: fmpq, digits: int = 6, rounding: Literal["nearest", "down", "up"] = "nearest") -> str:
    """``value`` to ``digits`` significant digits, laid out like ``%g``.

    Ties go to the even digit; "down" and "up" are toward minus and plus infinity, so they give bounds.
    """
    if digits < 1:
        raise InputError(f"digits is {digits}; it must be at least 1.")
    if rounding not in ("nearest", "down", "up"):
        raise InputError(f"rounding is {rounding!r}; it must be 'nearest', 'down' or 'up'.")
    if value == 0:
        return "0"
    negative = bool(value.p < 0)
    exponent, leading, remainder, divisor = _leading_digits(abs(value.p), value.q, digits)
    if rounding == "nearest":
        away = 2 * remainder > divisor or (2 * remainder == divisor and leading % 2 == 1)
    else:
        away = remainder != 0 and negative == (rounding == "down")
    figures = str(leading + 1 if away else leading)
    exponent += len(figures) - digits  # 999 may have become 1000.
    return "-" * negative + _lay_out(figures.rstrip("0"), exponent, digits)


def _leading_digits(above: fmpz, below: fmpz, digits: int) -> tuple[int, fmpz, fmpz, fmpz]:
    """The decimal exponent of ``above/below``, its first digits, and the fraction of a last digit that is left."""
    exponent = int(above.bit_length() - below.bit_length()) * 301_029_995_664 // 10**12  # log10(2); off by 1 at most
    while True:
        shift = digits - 1 - exponent
        divisor = below * fmpz(10) ** max(-shift, 0)
        leading, remainder = divmod(above * fmpz(10) ** max(shift, 0), divisor)
        if leading >= fmpz(10) ** digits:
            exponent += 1
        elif leading < fmpz(10) ** (digits - 1):
            exponent -= 1
        else:
            return exponent, leading, remainder, divisor


def _lay_out(figures: str, exponent: int, digits: int) -> str:
    if not -4 <= exponent < digits:
        return f"{figures[0]}.{figures[1:]}".rstrip(".") + f"e{exponent:+03d}"
    if exponent < 0:
        return "0." + "0" * (-exponent - 1) + figures
    return f"{figures[: exponent + 1].ljust(exponent + 1, '0')}.{figures[exponent + 1 :]}".rstrip(".")
