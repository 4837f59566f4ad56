"""This module names the one-step moments of a model, since its formulas are shortest in those names.

With ρ = π/μ, these are E_μ[ρ² r^j | s] and E_π[r^j | s], and the same with a given next state. Each is written as a sum
over actions, as in ``p**2/q + (1 - p)**2/(1 - q)``.
"""

from collections.abc import Iterator
from functools import cache
from itertools import product

from flint import fmpq

from cisexact.algebra.linear.linear_system import LinearSystem, SparseVector, components, trim
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, RationalFunction, parameters_of, total
from cisexact.algebra.numbers.polynomials import is_numeric
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.printing.trees import added, is_negative, multiplied, number, size
from cisexact.analysis.horizon.readable.names import SHORT, NamedValue, Names
from cisexact.model.model import Model
from cisexact.model.parts.tables import Choice

_MOMENTS = (  # The letter, the powers of ρ under μ and of r, and the meaning.
    ("M", 2, 0, "E_μ[ρ²]"),
    ("m", 2, 1, "E_μ[ρ² r]"),
    ("v", 1, 1, "E_π[r]"),
    ("h", 2, 2, "E_μ[ρ² r²]"),
    ("u", 1, 2, "E_π[r²]"),
)
_SCORED = tuple((i, j) for j in (1, 2) for i in range(3))  # The powers of r and of the score, in a gradient.
_MAX_STATES = 9
_MAX_NODES, _MAX_COMPONENT, _MAX_ENTRIES, _MAX_NAMES = 40, 9, 24, 8


def model_names(model: Model) -> Names:
    """Names for the moments of a step from each state."""
    names = Names(_sample_point(model))
    for one in _moments(model, names, to_each_state=False):
        known = (one.value / other.value for other in names.definitions.values())
        if all(isinstance(ratio, RationalFunction) for ratio in known):
            names.define(one, is_phrase=True)
    names.learn_differences([(variable(name), one.value) for name, one in names.definitions.items()])
    return names


def named_system(system: LinearSystem, model: Model, names: Names) -> LinearSystem | None:
    """The same system with its entries in few names, or None if it is too large for that to help."""
    system = trim(system)
    if len(system.rows) > _MAX_NODES or max(map(len, components(system)), default=0) > _MAX_COMPONENT:
        return None
    if len({value for vector in system.rows for _, value in vector}) > _MAX_ENTRIES:
        return None
    basis: list[Exact] = [ONE, *map(variable, names.parameters), *map(variable, names.definitions)]
    moves = cache(lambda: list(_moments(model, names, to_each_state=True)))
    scales = dict.fromkeys(model.discount**power for power in range(3) if model.discount or not power)
    entries: dict[Exact, Exact] = {}

    def entry(value: Exact) -> Exact:
        if not isinstance(value, RationalFunction) or (value.denominator.is_constant() and names.size(value) <= SHORT):
            return value
        for scale in scales:
            if (found := names.combination(value / scale, basis)) is not None:
                return found * scale
        known = next((one for one in moves() if value / one.value in scales or is_numeric([value / one.value])), None)
        known = known or NamedValue("a", names.shapes.node(value), value)
        found = value / known.value * names.define(known, is_phrase=known.stem != "a")
        basis.extend(variable(name) for name in names.definitions if variable(name) not in basis)
        return found

    def row(vector: SparseVector) -> SparseVector:
        entries.update((value, entry(value)) for _, value in vector if value not in entries)
        return tuple((node, entries[value]) for node, value in vector)

    named = LinearSystem(row(system.start), tuple(map(row, system.rows)), row(system.output))
    return named if len(parameters_of(entries.values())) <= _MAX_NAMES else None


def _moments(model: Model, names: Names, *, to_each_state: bool) -> Iterator[NamedValue]:
    if model.dynamics_depend_on_step or len(model.states) > _MAX_STATES:
        return
    table, every = model.table(1), range(len(model.states))
    ends = every if to_each_state and len(every) > 1 else [None]
    kinds = [(*one, "", 0) for one in _MOMENTS]
    if any(one.target and not one.behavior for choices in table for one in choices):  # Then E_μ[ρ r] is not E_π[r].
        kinds = [(stem, i, j, meaning.replace("E_π[", "E_μ[ρ "), "", 0) for stem, i, j, meaning in _MOMENTS]
    for name, (i, j) in product(model.free_parameters if to_each_state else (), _SCORED):
        factors = " ".join(x + "²" * (power - 1) for x, power in (("ρ", 2), ("r", i), ("s", j)) if power)
        kinds.append(("a", 2, i, f"E_μ[{factors}] for the score s in {name}", name, j))
    for stem, ratios, rewards, meaning, name, scores in kinds:
        found = {
            (state, end): [
                _share(one, ratios, rewards, end) * _score(one, name) ** scores for one in table[state] if one.behavior
            ]
            for state in every
            for end in ends
        }
        for (state, end), terms in found.items():
            if not isinstance(actual := total(terms), RationalFunction):
                continue
            common = names.shapes.factors(next(term for term in terms if term))[0]
            sums = (
                multiplied([number(x), added(sorted((names.shapes.node(term / x) for term in terms), key=is_negative))])
                for x in (ONE, abs(common))
            )
            node = min([*sums, *[names.shapes.node(actual)] * (ratios == 1 or scores > 0)], key=size)
            if size(node) > SHORT or not actual.denominator.is_constant():
                everywhere = end is None and all(total(other) == actual for other in found.values())
                given = "" if everywhere else f" from the state {model.states[state]}"
                given += "" if end is None else f", over the steps to {model.states[end]}"
                label = "" if scores else f"{state + 1}{'' if end is None else end + 1}"
                yield NamedValue(stem, node, actual, meaning + given, label)


def _share(choice: Choice, ratios: int, rewards: int, end: int | None) -> Exact:
    outcomes = (one.probability * one.reward**rewards for one in choice.outcomes if end in (None, one.next))
    return choice.target**ratios / choice.behavior ** (ratios - 1) * total(outcomes)


def _score(choice: Choice, name: str) -> Exact:
    """The derivative of log π."""
    return choice.target.derivative(name) / choice.target if isinstance(choice.target, RationalFunction) else ZERO


def _sample_point(model: Model) -> dict[str, fmpq]:
    """Within each range, and unequal, so that differences have a sign."""
    point = {}
    for index, one in enumerate(one for one in model.parameters if one.value is None):
        share, lower, upper = fmpq(41 + 58 * index % 150, 211), one.range.lower, one.range.upper
        lower = lower if lower is not None else fmpq(0) if upper is None else min(upper - 1, fmpq(0))
        point[one.name] = lower + share * (ONE if upper is None else upper - lower)
    return point
