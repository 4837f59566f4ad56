"""Variances on ring(n) modulo a 61-bit prime: a check on answers that no exact peer gives. It is not timed."""

from flint import fmpq, nmod

PRIME = 2**61 - 1


def residue(text):
    value = fmpq(text)
    return nmod(value.p, PRIME) / nmod(value.q, PRIME)


ZERO, ONE, MOVE, STAY = map(residue, ("0", "1", "9/10", "1/10"))
TARGET, BEHAVIOR = {1: residue("3/5"), -1: residue("2/5")}, {1: residue("1/2"), -1: residue("1/2")}


def variance(estimator, size, horizon):
    """Each estimator is a total x beside a weight w, which a step turns into w' = a w and x' = b x + c w."""
    policy = TARGET if estimator == "ON" else BEHAVIOR
    origin, nothing = [ONE] + [ZERO] * (size - 1), [ZERO] * size
    moments = [origin, nothing, origin, nothing, nothing]  # of w, x, w², wx and x², on each state
    target_law = origin
    for _ in range(horizon):
        leaving = {}
        for move, chance in policy.items():
            ratio = TARGET[move] / chance
            a, b = (ONE if estimator == "SIS" else ratio), (ratio if estimator == "IS" else ONE)
            paid = ratio * (target_law[0] / moments[0][0] if estimator == "SIS" else ONE)
            rows = [_updated(a, b, ZERO if s else paid, *state) for s, state in enumerate(zip(*moments, strict=True))]
            leaving[move] = [[chance * value for value in column] for column in zip(*rows, strict=True)]
        moments = [_moved(right, left) for right, left in zip(leaving[1], leaving[-1], strict=True)]
        target_law = _moved(*([TARGET[move] * mass for mass in target_law] for move in (1, -1)))
    return sum(moments[4]) - sum(moments[1]) ** 2


def _updated(a, b, c, w, x, ww, wx, xx):
    return a * w, b * x + c * w, a * a * ww, a * (b * wx + c * ww), b * b * xx + c * (2 * b * wx + c * ww)


def _moved(right, left):
    size = len(right)
    return [MOVE * (right[s - 1] + left[(s + 1) % size]) + STAY * (right[s] + left[s]) for s in range(size)]
