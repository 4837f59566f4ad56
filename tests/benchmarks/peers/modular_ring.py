"""Variances on ring(n) modulo a 61-bit prime: a check on answers that no exact peer gives. It is not timed."""

from flint import fmpq, nmod, nmod_poly

PRIME = 2**61 - 1


def residue(text):
    value = fmpq(text)
    return nmod(value.p, PRIME) / nmod(value.q, PRIME)


ZERO, ONE, MOVE, STAY = map(residue, ("0", "1", "9/10", "1/10"))
TARGET, BEHAVIOR = {1: residue("3/5"), -1: residue("2/5")}, {1: residue("1/2"), -1: residue("1/2")}


def variance(estimator, size, horizon):
    """Each estimator is a total x beside a weight w, which a step turns into w' = a w and x' = b x + c w.

    A moment on each state is the coefficients of a polynomial. Only state 0 pays, so c is 0 in the others.
    """
    policy = TARGET if estimator == "ON" else BEHAVIOR
    origin, nothing = nmod_poly([1], PRIME), nmod_poly([], PRIME)
    moments, target_law = [origin, nothing, origin, nothing, nothing], origin  # of w, x, w², wx and x²
    for _ in range(horizon):
        leaving = {}
        for move, chance in policy.items():
            ratio = TARGET[move] / chance
            a, b = (ONE if estimator == "SIS" else ratio), (ratio if estimator == "IS" else ONE)
            paid = ratio * (target_law[0] / moments[0][0] if estimator == "SIS" else ONE)
            leaving[move] = [moment * chance for moment in _updated(a, b, paid, *moments)]
        moments = [_moved(right, left, size) for right, left in zip(leaving[1], leaving[-1], strict=True)]
        target_law = _moved(target_law * TARGET[1], target_law * TARGET[-1], size)
    return moments[4](1) - moments[1](1) ** 2


def _updated(a, b, c, w, x, ww, wx, xx):
    gain = c * ww[0]
    return w * a, x * b + c * w[0], ww * (a * a), (wx * b + gain) * a, xx * (b * b) + c * (2 * b * wx[0] + gain)


def _moved(right, left, size):
    turned = right.left_shift(1) + left.right_shift(1)
    turned[0], turned[size - 1], turned[size] = turned[0] + turned[size], turned[size - 1] + left[0], 0
    return turned * MOVE + (right + left) * STAY
