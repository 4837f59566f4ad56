"""This module finds the variance of an estimator whose control variate is the true Q, which changes with the horizon.

Such an estimate is V_1(s_1) + Σ γ^(t-1) W_t (r_t + γ V_{t+1} - Q_t). Each difference in it has mean 0 given all
before it, so the variance is Var V_1 + Σ E[(γ^(t-1) W_t)² Var(r_t + γ V_{t+1} | s_t, a_t)]. With k steps to go, the
vector (V, 1) is the k-th power of one matrix applied to (0, 1), and its products in pairs follow that matrix's
symmetric square. So the sum is one more linear system: weights run for t steps, and pairs for the other T - t.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations_with_replacement

from cisexact import budget
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, grouped_totals, total
from cisexact.engines.linear.lifting import lift
from cisexact.engines.linear.tracing import Trace
from cisexact.engines.varying.system import SystemBuilder, VaryingSystem, builder_of, scale_of
from cisexact.model.model import Model
from cisexact.model.parts.tables import Choice

ValueCombination = Mapping[int, Exact]
"""A combination of the values of some states and of the constant 1."""
ValueKey = tuple[str, int, int]

_CONSTANT = -1


def true_q_system(trace: Trace, *, centered: bool) -> VaryingSystem:
    """For a trace whose output after step t is γ^(t-1) W_t: the variance if ``centered``, or else the second moment."""
    model, wanted = trace.model, (trace.outputs[0],) * 2
    lifted = lift(trace, wanted)
    builder, table = builder_of(trace, lifted), model.table(1)
    noise = {state: _noise(model, table[state]) for state in trace.branches}
    for (source, target, unknowns), flow in lifted.flows.items():
        for state, moves in flow.items() if target == wanted else ():
            mass = total(moves.values())
            builder.add(
                (source, state), ((p, mass * x) for p, x in noise[state].items()), scale_of(trace, unknowns, state)
            )
    first = [(mass, {state: ONE}) for state, mass in model.start] + [(-ONE, dict(model.start))] * centered
    builder.start |= _squares(first).items()
    _add_pairs(builder, model)
    return builder.built([("pair", _CONSTANT, _CONSTANT)], trace.name)


def _add_pairs(builder: SystemBuilder, model: Model) -> None:
    backups = {
        state: _mixed((choice.target, _q(model, choice)) for choice in choices)
        for state, choices in enumerate(model.table(1))
        if state not in model.terminal
    } | {_CONSTANT: {_CONSTANT: ONE}}
    entries = sum(map(len, backups.values())) ** 2 // 2
    budget.Cost(entries=entries).check("the products of the true values", budget.SMALLER_MODEL)
    for i, j in combinations_with_replacement(sorted(backups), 2):
        builder.add(("pair", i, j), _product(backups[i], backups[j]))


def _noise(model: Model, choices: Iterable[Choice]) -> dict[ValueKey, Exact]:
    """Var(r + γ V' | s, a), averaged over the actions in proportion to E[ρ²], as W_t is a multiple of ρ_t."""
    shares = [(choice.target**2 / choice.behavior, choice) for choice in choices if choice.behavior and choice.target]
    whole, terms = total(share for share, _ in shares), list[tuple[Exact, ValueCombination]]()
    for share, choice in shares:
        terms += [(share / whole * p, {to: model.discount, _CONSTANT: reward}) for to, p, reward in choice.outcomes]
        terms.append((-share / whole, _q(model, choice)))
    return _squares(terms)


def _q(model: Model, choice: Choice) -> ValueCombination:
    return _mixed((p, {to: model.discount, _CONSTANT: reward}) for to, p, reward in choice.outcomes)


def _mixed(forms: Iterable[tuple[Exact, ValueCombination]]) -> ValueCombination:
    sums = grouped_totals((i, [weight * x]) for weight, form in forms for i, x in form.items())
    return {i: x for i, (x,) in sums.items() if x}


def _squares(forms: Iterable[tuple[Exact, ValueCombination]]) -> dict[ValueKey, Exact]:
    sums: dict[ValueKey, Exact] = {}
    for weight, form in forms:
        for pair, x in _product(form, form):
            sums[pair] = sums.get(pair, ZERO) + weight * x
    return sums


def _product(first: ValueCombination, second: ValueCombination) -> Iterator[tuple[ValueKey, Exact]]:
    return ((("pair", min(i, j), max(i, j)), x * y) for i, x in first.items() for j, y in second.items())
