"""This module encloses the constants of Theorems 4 and 5, the exponential lower bounds, in Arb balls.

c is the mean of KL(μ ‖ π) under μ's stationary law. f solves f - Pf = log ρ + c on the chain of (s, a), and
σ = max f - min f. Then K = σ²/4 and κ = c²/(8K).
"""

from collections.abc import Callable, Iterable
from functools import reduce
from itertools import takewhile
from typing import NamedTuple

from flint import arb, arb_mat, fmpq

from cisexact import budget
from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.expressions.expression import parse_expression
from cisexact.algebra.numbers.exact import Exact
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.numbers.roots import precisions
from cisexact.claims.claim import Finding
from cisexact.claims.facts import Facts
from cisexact.claims.guarded import unguarded_ball
from cisexact.claims.hypotheses import ALWAYS_COVERED, STATIONARY, SignHypothesis, changes, in_arrays, taken, visits
from cisexact.claims.theorems import arrays
from cisexact.claims.theorems.quantities import chain_of, closed_classes, numeric_value
from cisexact.errors import InputError, NoAnswerError
from cisexact.model.chains.long_run import long_run_law
from cisexact.model.chains.marginals import state_kernel
from cisexact.model.chains.reachability import reachable_states
from cisexact.model.model import Model
from cisexact.model.parts.tables import Choice


class Constants(NamedTuple):
    """``bits`` is the working precision. On a model that is not in arrays, each has about 24 correct digits."""

    c: arb
    sigma: arb
    K: arb
    kappa: arb
    bits: int

    def enclosures(self) -> dict[str, Enclosure]:
        return {name: Enclosure.from_ball(getattr(self, name)) for name in ("c", "sigma", "K", "kappa")}


def _is_ergodic(facts: Facts) -> Finding:
    if changes(facts):
        return Finding(False, "the model depends on the step")
    model, rows = facts.any_model, facts.per_model(taken)
    if len(classes := facts.per_model(closed_classes)) > 1:
        first, second = (model.states[states[0]] for states in classes[:2])
        return Finding(False, f"there are {len(classes)} recurrent classes, such as those of {first!r} and {second!r}")
    layout = model.definition.layout if isinstance(model, Model) else model.layout
    for state, action in ((state, one.action) for state, choices in rows.items() for one in choices if not one.target):
        return Finding(False, f"at {layout.place(state, action)}, μ > 0 and π = 0")
    if all(choice.target == choice.behavior for state in classes[0] for choice in rows.get(state, ())):
        return Finding(False, "c = 0, since the policies agree on the recurrent class")
    return Finding(True)


def _policy_gaps(facts: Facts) -> list[Exact]:
    return [choice.target - choice.behavior for visit in facts.once(visits, True) for choice in visit.choices]


ERGODIC = SignHypothesis(
    "ergodic", "one recurrent class under μ, π > 0 wherever μ > 0, and c > 0", _is_ergodic, critical=_policy_gaps
)


def read_k(value: object) -> fmpq | None:
    """A user's K, exactly."""
    own_k = None if value is None else numeric_value(parse_expression(str(value)).evaluate({}))
    if own_k is not None and own_k <= 0:
        raise InputError(f"K is {value}; expected a positive number")
    return own_k


def constants(facts: Facts, own_k: fmpq | None = None) -> Constants:
    if facts.any_model.free_parameters:
        raise NoAnswerError("its constants are logarithms, so it needs values for the parameters. Give them with --set")
    if not all(hypothesis.finding(facts).holds for hypothesis in (STATIONARY, ALWAYS_COVERED, ERGODIC)):
        raise NoAnswerError("κ is defined only for an ergodic model with coverage")
    # In arrays the working precision is that of floats, so one attempt with fewer digits has to do.
    attempts, accurate = (
        ((128,), 4) if in_arrays(facts) else (takewhile(budget.ERGODIC_BITS.__ge__, precisions(128)), 80)
    )
    for bits in attempts:
        with working_precision(bits):
            c, sigma = facts.per_model(_solve, bits)
            sharp = sigma**2 / 4
            if own_k is not None and sharp > own_k:
                raise InputError(f"K = {own_k} is below the sharpest value, {sharp.str(10, radius=False)}. Raise it")
            if min(c.rel_accuracy_bits(), sigma.rel_accuracy_bits()) > accurate and (not own_k or sharp < own_k):
                k = sharp if own_k is None else arb(own_k)
                return Constants(c, sigma, k, c**2 / (8 * k), bits)
    raise NoAnswerError(
        f"c and K are not enclosed closely enough {'in floats' if in_arrays(facts) else f'at {bits:,} bits'}"
    )


def is_nonnegative(value: Callable[[int], arb], bits: int) -> bool | None:
    """Whether the number that ``value(bits)`` encloses is at least 0. None if four times the precision cannot tell."""
    for more in (bits, 2 * bits, 4 * bits):
        with working_precision(more):
            if (ball := value(more)) >= 0 or ball < 0:
                return bool(ball >= 0)
    return None


def _solve(facts: Facts, bits: int) -> tuple[arb, arb]:
    """c and σ at the working precision, which is ``bits``."""
    if in_arrays(facts):
        return arrays.long_run.poisson(facts.per_model(chain_of))
    model = facts.model
    states = sorted(reachable_states(model, "behavior", None))
    table, law = model.table(1), facts.per_model(_stationary_law)
    kernel = state_kernel(table, "behavior")
    choices = {state: [choice for choice in table[state] if choice.behavior] for state in states}
    drift = {state: _mean((one.behavior, _log_ratio(one)) for one in choices[state]) for state in states}
    c = -_mean((mass, drift[state]) for state, mass in law.items())
    # With h(s) = E_μ f(s, ·), h - Ph = drift + c. Adding the stationary law to each row makes the solution unique.
    matrix = arb_mat(
        [
            [unguarded_ball(int(s == u) - kernel[s].get(u, fmpq(0)) + law.get(u, fmpq(0))) for u in states]
            for s in states
        ]
    )
    solved = matrix.solve(arb_mat([[drift[state] + c] for state in states]), nonstop=True)
    h = {state: solved[row, 0] for row, state in enumerate(states)}
    f = [
        _log_ratio(choice) + _mean((one.probability, h[one.next]) for one in choice.outcomes)
        for state in states
        for choice in choices[state]
    ]
    return c, reduce(arb.max, f) - reduce(arb.min, f)


def _mean(law: Iterable[tuple[Exact, arb]]) -> arb:
    return sum((unguarded_ball(chance) * value for chance, value in law), arb(0))


def _stationary_law(facts: Facts) -> dict[int, Exact]:
    return long_run_law(facts.model, "behavior")


def _log_ratio(choice: Choice) -> arb:
    return unguarded_ball(choice.target / choice.behavior).log()
