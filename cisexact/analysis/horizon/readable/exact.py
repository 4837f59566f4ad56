"""This module builds the whole readable form of a mean and a variance, and returns it only once it is proved equal."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from cisexact.algebra.expressions.tree import Identifier, Node, Power, Sum, nodes_of
from cisexact.algebra.numbers.exact import ZERO, total
from cisexact.algebra.numbers.polynomials import as_coefficients
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.printing import trees
from cisexact.algebra.sequences.parts import MAIN
from cisexact.algebra.sequences.recurrences.modes import mode
from cisexact.algebra.sequences.recurrences.recurrent import ROOT_ONE, Recurrent
from cisexact.algebra.sequences.recurrences.systems import recurrent_of
from cisexact.algebra.sequences.sequence import Sequence
from cisexact.analysis.horizon.leading import largest_factor
from cisexact.analysis.horizon.readable import numeric
from cisexact.analysis.horizon.readable.classes import Class
from cisexact.analysis.horizon.readable.degeneracies import degenerate_cases
from cisexact.analysis.horizon.readable.form import LESS_SQUARE, Defined, ExactForms, Readable, ResidueCase
from cisexact.analysis.horizon.readable.layouts import Written, gather, layouts, value_of
from cisexact.analysis.horizon.readable.meanings import model_names, named_system
from cisexact.analysis.horizon.readable.names import Names
from cisexact.analysis.horizon.readable.parametric import Residue, derivations, is_small
from cisexact.analysis.horizon.readable.residues import INDEX
from cisexact.analysis.horizon.readable.shapes import cheapest
from cisexact.engines.question import MomentSystems
from cisexact.errors import NoAnswerError
from cisexact.model.model import Model

_SHORT_ENOUGH = 60
"""A cost at which the formula is not derived again in the entries of the matrix."""


def readable_form(moments: ExactForms, every: list[Class], model: Model, systems: MomentSystems | None) -> Readable:
    """With a case for each of the classes. Raises `NoAnswerError` if the form fails its check."""
    taken = taken_names(model)
    if moments.is_numeric:
        writer = numeric.TermWriter()
        found = writer.finished([writer.case(moments, horizons) for horizons in every], taken)
    else:
        found = _Derivation(moments, model, systems).readable(every, taken)
    if not found.is_equal_to(moments):
        raise NoAnswerError("the readable form differs from the exact one")
    return (
        found
        if moments.is_numeric
        else replace(found, exceptions=degenerate_cases(found, model.region(1), moments.first))
    )


def taken_names(model: Model) -> frozenset[str]:
    """A parameter that has a value keeps its letter too, since the heading or the valid region may name it."""
    return frozenset(["T", *(one.name for one in model.parameters)])


class _Derivation:
    """Tries the variance as one sum, and as the second moment less the squared mean."""

    def __init__(self, moments: ExactForms, model: Model, systems: MomentSystems | None) -> None:
        self._moments, self._model, self._systems = moments, model, systems
        self._names, self._in_entries = model_names(model), dict[int, Recurrent | None]()

    def readable(self, every: list[Class], taken: frozenset[str]) -> Readable:
        cases, names = [self._case(horizons) for horizons in every], self._names
        inlined = _not_worth_a_name(names, [node for case in cases for node in case[1:3] if node is not None])
        used = names.used(node for case in cases for node in case[1:] if node is not None)
        known = {name: names.definitions[name] for name in used if Identifier(name) not in inlined}
        definitions = (Defined(Identifier(name), one.node, one.meaning, shown=one.shown) for name, one in known.items())
        found = Readable(tuple(definitions), tuple(cases), taken).replaced(inlined)
        return found.lettered([(one.stem, one.label) for one in known.values()])

    def _case(self, horizons: Class) -> ResidueCase:
        mean = self._moment(1, horizons) if self._moments.mean.is_exact else None
        best = self._best(self._variances(horizons, mean))
        return ResidueCase(
            horizons, mean and mean.node, best.node, self._leading(horizons.of(self._moments.variance), best)
        )

    def _best(self, forms: Iterable[Written]) -> Written:
        return cheapest(list(forms), lambda form: form.cost(self._names))

    def _written(self, sequence: Recurrent, in_entries: Recurrent | None = None) -> Written:
        names = self._names
        return self._best(form for one in derivations(sequence, names, in_entries) for form in layouts(one, names))

    def _variances(self, horizons: Class, mean: Written | None) -> Iterator[Written]:
        variance = horizons.of(self._moments.variance)
        if mean is None:
            yield self._written(variance.recurrent())
            return
        second, cancels = horizons.of(self._moments.second).recurrent(), False
        if variance.parts.keys() <= {MAIN}:
            whole = variance.recurrent()
            cancels = whole.powers.get(ROOT_ONE, 0) < second.powers.get(ROOT_ONE, 0)
            if (saved := _roots(second) - _roots(whole)) > 0 or _roots(whole) < 2:
                yield self._written(whole)
            if saved > 1:
                return
        squared = self._moment(2, horizons)
        if any(term.head for term in mean.terms):
            yield Written(trees.added([squared.node, LESS_SQUARE]), squared.terms, squared.length, squared.named)
            return
        squares = tuple(Residue(-a.weight * b.weight, a.base * b.base) for a in mean.terms for b in mean.terms)
        yield from gather((*squared.terms, *squares), self._names)
        # The square stays apart unless the form would open with a term that cancels, or would end out of order.
        if not (cancels or (squared.named and all(term.base == 1 for term in mean.terms))):
            less = LESS_SQUARE if isinstance(mean.node, Sum) else self._names.node(value_of(squares, self._names))
            yield Written(trees.added([squared.node, less]), (*squared.terms, *squares), squared.length, squared.named)

    def _moment(self, power: int, horizons: Class) -> Written:
        sequence = horizons.of(self._moments.mean if power == 1 else self._moments.second).recurrent()
        if self._systems is None or not is_small(sequence):
            return self._written(sequence)
        forms = [self._written(sequence)] if all(len(factor) == 2 for factor in sequence.powers) else []
        if not forms or self._names.cost(forms[0].node) > _SHORT_ENOUGH:
            if power not in self._in_entries:
                named = named_system(
                    self._systems.mean if power == 1 else self._systems.second, self._model, self._names
                )
                self._in_entries[power] = None if named is None else recurrent_of(named)
            if (in_entries := self._in_entries[power]) or not forms:
                forms.append(self._written(sequence, in_entries and in_entries.along(*horizons)))
        return self._best(forms)

    def _leading(self, variance: Sequence, form: Written) -> Node | None:
        """Where one root is proved to be the largest for all values of the parameters, and has others beside it."""
        try:
            factor = largest_factor(variance, self._model)
        except NoAnswerError:
            return None
        if factor is None or _roots(variance.parts[MAIN]) == 1:
            return None
        names, top = self._names, mode(variance.parts[MAIN], factor)
        terms, degree = (
            [term for term in form.named or form.terms if names.actual(term.base) == top.base],
            len(top.coefficients) - 1,
        )
        weights = [*as_coefficients(total(term.weight for term in terms), INDEX), *[ZERO] * degree]
        if names.actual(weights[degree]) != top.coefficients[-1][0]:
            return None
        leading = Residue(
            min(weights[degree], names.rewritten(top.coefficients[-1][0]), key=names.size) * variable(INDEX) ** degree,
            terms[0].base,
        )
        return names.node(value_of([leading], names))


def _roots(sequence: Recurrent) -> int:
    return sequence.order - sequence.valid_from


def _not_worth_a_name(names: Names, nodes: list[Node]) -> dict[Node, Node]:
    """The short products that are used once."""
    used = {name: names.definitions[name] for name in names.used(nodes)}
    parts = [one for node in (*dict.fromkeys(nodes), *(one.node for one in used.values())) for one in nodes_of(node)]
    uses = Counter(one.base if isinstance(one, Power) else one for one in parts if isinstance(one, Identifier | Power))
    found: dict[Node, Node] = {}
    for name, one in used.items():
        if (
            uses[Identifier(name)] == 1
            and not (isinstance(one.node, Sum) or one.stem in "cd")
            and trees.size(one.node) < 9
        ):
            found[Identifier(name)] = trees.replaced(one.node, found)
    return found
