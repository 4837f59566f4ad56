"""The whole readable form of a mean and a variance. It is returned only once it has been proved equal to them."""

from collections import Counter
from collections.abc import Iterator

from cisexact.algebra.expressions.tree import Name, Node, Power, Sum, walk
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, RationalFunction, total
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.printing import trees
from cisexact.algebra.sequences.parts import MAIN
from cisexact.algebra.sequences.recurrences.modes import mode
from cisexact.algebra.sequences.recurrences.recurrent import Recurrent
from cisexact.algebra.sequences.recurrences.systems import recurrent_of
from cisexact.algebra.sequences.sequence import Sequence
from cisexact.analysis.horizon.leading import largest_factor
from cisexact.analysis.horizon.readable import numeric
from cisexact.analysis.horizon.readable.classes import Class, classes
from cisexact.analysis.horizon.readable.form import Case, Defined, Readable
from cisexact.analysis.horizon.readable.meanings import model_names, named_system
from cisexact.analysis.horizon.readable.names import Names, spelled
from cisexact.analysis.horizon.readable.parametric import (
    COLLECTED,
    FACTORED,
    SHORT_ENOUGH,
    Written,
    collected,
    is_small,
    newton_form,
    short_total,
    written,
)
from cisexact.analysis.horizon.readable.shapes import INDEX
from cisexact.engines.question import MomentSystems
from cisexact.errors import NoAnswerError
from cisexact.model.model import Model


def readable(mean: Sequence, variance: Sequence, model: Model, systems: MomentSystems | None, first: int) -> Readable:
    """For horizons from ``first`` on. Raises `NoAnswerError` if the form fails its check."""
    taken = frozenset(["T", *(one.name for one in model.parameters)])
    if variance.is_numeric and mean.is_numeric:
        found = Readable((), tuple(_in_numbers(mean, variance, one) for one in classes(mean, variance)), taken)
    else:
        found = _Derivation(mean, variance, model, systems).readable(taken)
    if not found.is_equal_to(mean, variance, first):
        raise NoAnswerError("the readable form differs from the exact one")
    return found


def _in_numbers(mean: Sequence, variance: Sequence, horizons: Class) -> Case:
    def whole(sequence: Sequence) -> Node:
        return numeric.whole(sequence.along(horizons.modulus, horizons.offset).parts)

    return Case(horizons, whole(mean) if mean.is_exact else None, whole(variance))


class _Derivation:
    """Tries the variance as one sum, and as the second moment less the squared mean."""

    def __init__(self, mean: Sequence, variance: Sequence, model: Model, systems: MomentSystems | None) -> None:
        self._mean, self._variance, self._model, self._systems = mean, variance, model, systems
        self._second = variance + mean**2 if mean.is_exact else variance
        self._names, self._in_entries = model_names(model), dict[int, Recurrent | None]()

    def readable(self, taken: frozenset[str]) -> Readable:
        # With T = 2k - 1, k counts the periods that have begun, and the classes often share one formula.
        every = classes(self._mean, self._variance)
        cases = [self._case(Class(modulus, residue and residue - modulus)) for modulus, residue in every]
        names = self._names
        nodes = [node for case in cases for node in dict.fromkeys(case[1:]) if node is not None]
        inlined = _not_worth_a_name(names, [node for case in cases for node in case[1:3] if node is not None])
        used = [name for name in names.used(nodes) if Name(name) not in inlined]
        known = (Defined(Name(name), one.node, one.meaning) for name, one in names.definitions.items() if name in used)
        found = Readable(tuple(known), tuple(cases), taken).mapped(lambda node: trees.replaced(node, inlined))
        letters = spelled(names, used, set(taken))
        return found.mapped(lambda node: trees.replaced(node, letters))

    def _case(self, horizons: Class) -> Case:
        mean = self._moment(1, horizons) if self._mean.is_exact else None
        best = min(self._variances(horizons, mean), key=lambda form: form.cost(self._names))
        return Case(horizons, mean and mean.node, best.node, self._leading(horizons.of(self._variance), best))

    def _variances(self, horizons: Class, mean: Written | None) -> Iterator[Written]:
        names, variance = self._names, horizons.of(self._variance)
        is_split = mean is not None and self._second.parts.keys() <= {MAIN}
        # One sum is shorter only where the squared mean cancels roots, and does not add its own.
        order = horizons.of(self._second).recurrent().order if is_split else 0
        if not is_split or (variance.parts.keys() <= {MAIN} and variance.recurrent().order < order):
            yield written(variance.recurrent(), names)
            if variance.recurrent().order < order - 1:
                return
        if mean is None or not is_split:
            return
        second, square = self._moment(2, horizons), trees.raised(mean.node, 2)
        squares = tuple(-a * b for a in mean.rational for b in mean.rational)
        is_rational = not numeric.has_sum(mean.node)
        if is_rational and not isinstance(mean.node, Sum):
            square = names.shapes.node(-total(squares))
        rational = (*second.rational, *squares)
        yield Written(trees.added([second.node, trees.negated(square)]), rational, second.length)
        if is_rational and not numeric.has_sum(second.node) and (whole := short_total(rational)) is not None:
            yield Written(collected(whole, names), rational, COLLECTED)
            yield Written(names.shapes.node(whole), rational, FACTORED)

    def _moment(self, power: int, horizons: Class) -> Written:
        sequence = horizons.of(self._mean if power == 1 else self._second).recurrent()
        forms = [written(sequence, self._names)]
        if self._systems is not None and is_small(sequence) and self._names.cost(forms[0].node) > SHORT_ENOUGH:
            if power not in self._in_entries:
                system = self._systems.mean if power == 1 else self._systems.second
                named = named_system(system, self._model, self._names)
                self._in_entries[power] = None if named is None else recurrent_of(named)
            if in_entries := self._in_entries[power]:
                forms.append(
                    newton_form(sequence, self._names, in_entries.along(horizons.modulus, horizons.horizon(1)))
                )
        return min(forms, key=lambda form: form.cost(self._names))

    def _leading(self, variance: Sequence, form: Written) -> Node | None:
        """Where one root is proved to be the largest for all values of the parameters."""
        try:
            factor = largest_factor(variance, self._model)
        except NoAnswerError:
            return None
        if factor is None:
            return trees.ZERO
        names, shapes, top = self._names, self._names.shapes, mode(variance.parts[MAIN], factor)
        actual, degree = top.coefficients[-1][0] / top.base, len(top.coefficients) - 1
        pairs = (shapes.split(group) for value in form.rational for group in shapes.by_growth(value))
        groups = [pair for pair in pairs if names.actual(pair[1]) == top.base]
        power = variable(INDEX) ** degree
        terms = (term / power for term in shapes.by_degree(short_total([weight for weight, _ in groups]) or ZERO))
        weights = [
            names.rewritten(actual),
            *(term for term in terms if _is_constant(term) and names.actual(term) == actual),
        ]
        base: Exact = groups[0][1] if groups else names.rewritten(top.base)
        return shapes.node(min(weights, key=names.size) * power * shapes.power(base or ONE))


def _is_constant(named: Exact) -> bool:
    return not isinstance(named, RationalFunction) or INDEX not in named.parameters


def _not_worth_a_name(names: Names, nodes: list[Node]) -> dict[Node, Node]:
    """The short products that are used once."""
    used = names.used(nodes)
    every = [*dict.fromkeys(nodes), *(names.definitions[name].node for name in used)]
    uses, found = (
        Counter[Node](one for node in every for one in walk(node) if isinstance(one, Name)),
        dict[Node, Node](),
    )
    uses.update(one.base for node in every for one in walk(node) if isinstance(one, Power))
    for name in used:
        node = names.definitions[name].node
        if uses[Name(name)] == 1 and not isinstance(node, Sum) and trees.size(node) < 9:
            found[Name(name)] = trees.replaced(node, found)
    return found
