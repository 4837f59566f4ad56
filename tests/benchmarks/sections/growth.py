"""Growth and rankings on dense and on long models, and the expansion of Var(SIS), which is checked at T = 20."""

import sys
from fractions import Fraction

from harness import Check, duration, measure, memory
from peers.dense import dense
from rings import ring

import cisexact as cx

# The model, the estimators, the most seconds that pass, and the power of T in each variance.
WORK = [
    ((20, 4, 2), "IS,PDIS,SIS,ON", 10, [2, 0, 1, 1]),
    ((50, 4, 3), "IS,PDIS,ON", 60, [2, 0, 1]),
    (500, "IS,PDIS,ON", 60, [2, 0, 1]),
]


def load(size):
    return cx.load(ring(size, False)) if isinstance(size, int) else cx.from_arrays(**dense(*size), layout="SAS")


def forget():
    """Roots and characteristic polynomials are kept between calls, which a repeated run must not gain from."""
    for module in [module for name, module in sys.modules.items() if name.startswith("cisexact.algebra")]:
        for value in vars(module).values():
            if hasattr(value, "cache_clear"):
                value.cache_clear()


def growth_call(size, estimators):
    model = load(size)
    forget()
    return lambda: [one.degree for one in cx.growth(model, estimators).estimators.values()]


def expansion_call(size):
    model = load(size)
    forget()
    return lambda: cx.formula(model, "SIS").expansions[0]


def rows():
    for size, estimators, limit, degrees in WORK:
        ours = measure(growth_call, size, estimators)
        yield {
            "Work": f"growth of {estimators}, {f'ring({size})' if isinstance(size, int) else f'dense{size}'}",
            "Time": duration(ours.seconds),
            "Target": Check(f"{limit} s", ours.seconds < limit),
            "Peak memory": memory(ours),
            "Answers": Check("as the theory says", ours.answer == degrees),
        }
    ours = measure(expansion_call, (20, 4, 2))
    one, horizon = ours.answer, 20
    rest = Fraction(str(cx.variance(load((20, 4, 2)), "SIS", horizon).evalf(40) - one.exact.subs(cx.T, horizon)))
    error = one.coefficient * one.rate**horizon
    lower, upper = (Fraction(str(end)) for end in (one.constant.lower, one.constant.upper))
    yield {
        "Work": "expansion of SIS, dense(20, 4, 2)",
        "Time": duration(ours.seconds),
        "Target": "-",
        "Peak memory": memory(ours),
        "Answers": Check(f"{one.constant.digits} digits", lower - error <= rest <= upper + error),
    }
