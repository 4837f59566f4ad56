"""Var(PDIS) beside Storm's exact and parametric engines."""

from flint import fmpq, fmpz
from harness import Check, duration, equal, measure_in_turns, memory
from rings import label, variance_call

from cisexact.algebra.numbers.rational_function import polynomial_ring, quotient

# States, horizon, whether in p and q, and the least speed-up that passes.
WORK = [(500, 400, False, 10), (64, 1000, False, 10), (8, 5000, False, 20), (5, 40, True, 10)]


def storm_call(size, horizon, symbolic):
    from peers import storm_ring

    if symbolic:
        return lambda: _Formula(*storm_ring.parametric_var_pdis(size, horizon))
    return lambda: storm_ring.exact_var_pdis(size, horizon)


class _Formula:
    """Storm's formula. It becomes our text when it is sent back, which is after the timing."""

    def __init__(self, *parts):
        self.parts = parts

    def __reduce__(self):
        scale = fmpz(1)
        for part in self.parts:
            for coefficient in part.coeffs():
                scale = scale.lcm(coefficient.q)
        parts = [{powers: (value * scale).p for powers, value in part.terms()} for part in self.parts]
        return str, (str(quotient(("p", "q"), *map(polynomial_ring(2).from_dict, parts))),)


def rows():
    for size, horizon, symbolic, target in WORK:
        work = size, horizon, symbolic
        ours, storm = measure_in_turns((variance_call, "PDIS", *work), (storm_call, *work))
        expected = storm.answer if symbolic else str(fmpq(storm.answer.numerator, storm.answer.denominator))
        ratio = storm.seconds / ours.seconds
        yield {
            "Work": label(size, horizon, symbolic),
            "cisexact": duration(ours.seconds),
            "Storm": duration(storm.seconds),
            "Speed-up": f"{ratio:.1f}×",
            "Target": Check(f"{target}×", ratio >= target),
            "First call": duration(ours.first_seconds),
            "Peak memory": memory(ours),
            "Storm's": f"{storm.megabytes:.0f} MB",
            "Answers": equal(ours.answer, expected),
        }
