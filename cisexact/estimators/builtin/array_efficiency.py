"""This module encloses the bounds of `efficiency` on an array model, in floats with error bounds."""

import numpy as np
from flint import arb

from cisexact import budget
from cisexact.algebra.balls.scaled_balls import ScaledBalls, float_arithmetic
from cisexact.algebra.numbers.exact import ONE
from cisexact.model.arrays.array_model import ArrayModel
from cisexact.model.arrays.branches import ArrayBranches, array_laws, start_law
from cisexact.progress import track


@np.errstate(all="ignore")  # What overflows has no finite bound, and the caller refuses that.
def enclosed_bound(model: ArrayModel, horizon: int, *, markov: bool) -> arb:
    """A ball that holds the bound, on a model with coverage. It takes one pass back, and one forward."""
    budget.Cost(memory=budget.capped(horizon) * (600 + 17 * len(model.states))).check(
        "keeping the true values of every step", budget.SHORTER_HORIZON
    )
    branches, square = ArrayBranches(model), model.discount**2
    values, noises = _backward(model, branches, horizon)
    law = start_law(model)
    terms = [(law * values * values).total(), -(mean := (law * values).total()) * mean]
    # With ``markov`` a state counts by d^π² / d^μ, and otherwise by its mass under the weights π² / μ.
    masses = array_laws(model, [branches], ["target"] if markov else ["target", "ratio"])
    if markov:
        masses = map(lambda p, m: p * (p / m), masses, array_laws(model, [branches], ["behavior"]))
    for t, noise in enumerate(track(noises[::-1], "Summing the bound")):
        terms.append((next(masses) * noise).total() * arb(square) ** t)
    return sum(terms, arb(0))


def _backward(model: ArrayModel, branches: ArrayBranches, horizon: int) -> tuple[ScaledBalls, list[ScaledBalls]]:
    """V_1, and from the last step to the first, Σ_a (π²/μ) Var(r_t + γ V_{t+1} | s, a) by state."""
    numbers = float_arithmetic(len(model.states))
    values, ones = numbers.vector({}), numbers.vector(dict.fromkeys(range(len(model.states)), ONE))
    average, squared = (branches.weights(names).transposed() for names in (["target"], ["target", "ratio"]))
    moves, reward = branches.moves().transposed(), ones @ branches.moves(1, stays=True).transposed()
    # E[(r + γV)²] has three terms, which need only matrices between states.
    constant = ones @ branches.moves(2, stays=True).transposed() @ squared
    linear, quadratic = branches.moves(1).transposed() @ squared, moves @ squared
    noises = []
    for _ in track(range(horizon), "Finding the true values"):
        later = values.times(model.discount)
        q = reward + later @ moves
        noises.append(constant + (later + later) @ linear + (later * later) @ quadratic + (q * q).times(-ONE) @ squared)
        values = q @ average
    return values, noises
