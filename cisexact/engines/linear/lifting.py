"""Linear updates of an estimator's variables, its registers, give a linear recursion for their expected products.

For a monomial α in the registers x, let m_t(s, α) = E[x^α; s_t = s]. If a transition s → s' has probability P and the
update x' = A x, then (A x)^α is a combination of monomials β of the same degree, and the transition adds
P · [β](A x)^α · m_t(s, β) to m_{t+1}(s', α). So each pair β, α has a matrix between states, called a flow.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import product, repeat
from math import prod
from operator import add, mul
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from cisexact import budget
from cisexact.algebra.linear.linear_form import Unknowns, product_of_unknowns
from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.algebra.linear.sparse import EXACT, Arithmetic, Operator, Rows, Scalar, Vector, without_zeros
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, total
from cisexact.caching import cached_property
from cisexact.engines.linear.tracing import Branches, Update, updates_of
from cisexact.model.chains.marginals import moves_matrix

Monomial: TypeAlias = tuple[int, ...]
"""Registers, sorted, each as often as its power."""
FlowKey: TypeAlias = tuple[Monomial, Monomial, Unknowns]
"""The source β, the target α, and the unknowns by which the flow is multiplied."""
_Expanded: TypeAlias = dict[tuple[Monomial, Unknowns], Any]

_ENTRIES_OF_A_MONOMIAL = 100  # Each has a vector over the states, and flows into others.

Key = TypeVar("Key", bound=Hashable)


def needed_monomials(wanted: Iterable[Monomial], updates: Iterable[Update]) -> list[Monomial]:
    """The ``wanted`` first, and then every monomial that they can depend on."""
    return list(_closure(tuple(wanted), frozenset(tuple(map(tuple, update)) for update in updates)))


@lru_cache(maxsize=64)
def _closure(
    wanted: tuple[Monomial, ...], shapes: frozenset[tuple[tuple[tuple[int, Unknowns], ...], ...]]
) -> list[Monomial]:
    reads: dict[int, set[int]] = {}
    for shape in shapes:
        for register, terms in enumerate(shape):
            reads.setdefault(register, set()).update(source for source, _ in terms)
    found = list(dict.fromkeys(wanted))
    seen = set(found)
    for monomial in found:
        sources = {tuple(sorted(factors)) for factors in product(*(reads.get(register, ()) for register in monomial))}
        found += sorted(sources - seen)
        seen |= sources
        if (cost := budget.Cost(entries=_ENTRIES_OF_A_MONOMIAL * len(found))).excess:
            cost.check("the products of registers in this moment", "use fewer registers")
    return found


def lumped_monomials(wanted: Sequence[Monomial], updates: Sequence[Update]) -> list[Monomial]:
    """Those of which only the total over the states matters: their registers are only added to, and never read."""

    def accumulates(register: int, update: Update) -> bool:
        uses = [(i, key, x) for i, terms in enumerate(update) for key, x in terms.items() if key[0] == register]
        return uses == [(register, (register, ()), ONE)]

    return [one for one in wanted if all(accumulates(i, update) for i in set(one) for update in updates)]


def expand(monomials: Iterable[Monomial], update: Update, lumped: Sequence[Monomial] = ()) -> dict[FlowKey, Any]:
    """The coefficients of (A x)^α for each monomial α. Those of the update may be any things that add and multiply.

    What is ``lumped`` only stays as it is, so the flows out of it are left out.
    """
    known: dict[Monomial, _Expanded] = {(): {((), ()): ONE}}
    return {
        (source, target, names): x
        for target in monomials
        for (source, names), x in _power(target, update, known).items()
        if x and source not in lumped
    }


def _power(monomial: Monomial, update: Update, known: dict[Monomial, _Expanded]) -> _Expanded:
    """(A x)^α. It joins the ``known`` powers, since the monomials share their first factors."""
    if monomial not in known:
        terms: _Expanded = {}
        for (factors, unknowns), value in _power(monomial[:-1], update, known).items():
            for (source, names), weight in update[monomial[-1]].items():
                key = tuple(sorted((*factors, source))), product_of_unknowns(unknowns, names)
                part = weight * value if factors else weight
                terms[key] = terms[key] + part if key in terms else part
        known[monomial] = terms
    return known[monomial]


class _CoefficientColumn(list[Scalar]):
    """One coefficient of many updates, so that they are all expanded at once."""

    def __add__(self, other: Iterable[Scalar]) -> "_CoefficientColumn":  # type: ignore[override]
        return _CoefficientColumn(map(add, self, other))

    def __mul__(self, other: object) -> "_CoefficientColumn":
        return _CoefficientColumn(map(mul, self, other if isinstance(other, _CoefficientColumn) else repeat(other)))

    __rmul__ = __mul__


def in_columns(
    updates: Iterable[Update], number: Callable[[Exact], Scalar] = EXACT.number
) -> Iterator[tuple[list[int], Any]]:
    """The positions of the updates that have the same terms, with one update whose coefficients are their columns.

    Coefficients become ``number`` before they are multiplied, since exact ones may be long.
    """
    groups: dict[object, dict[int, Update]] = {}
    for position, update in enumerate(updates):
        groups.setdefault(tuple(map(tuple, update)), {})[position] = update
    for group in groups.values():
        registers = zip(*group.values(), strict=True)
        yield (
            list(group),
            [{key: _CoefficientColumn([number(one[key]) for one in rows]) for key in rows[0]} for rows in registers],
        )


class Flow(NamedTuple):
    """A flow as the product of two matrices, since the second is shared by many flows and has short entries."""

    key: FlowKey
    weights: Operator
    """From each state to its branches."""
    moves: Operator | None
    """From each branch to the next states, or None if ``weights`` leads there already."""


class Layer:
    """The branches out of some states, as matrices in one arithmetic."""

    def __init__(self, branches: Branches, arithmetic: Arithmetic = EXACT) -> None:
        self._branches = [(state, branch) for state, leaving in branches.items() for branch in leaving]
        self._arithmetic = arithmetic

    @cached_property
    def moves(self) -> Any:
        return moves_matrix([branch.outcomes for _, branch in self._branches], self._arithmetic)

    @cached_property
    def stays(self) -> Any:
        """Like `moves`, for flows of which only the total matters: the mass stays in the state that it would leave."""
        rows = {i: {state: branch.share} for i, (state, branch) in enumerate(self._branches)}
        return self._arithmetic.matrix(rows, height=len(rows))

    def weights(self, coefficients: Callable[[Update], Mapping[Key, Any]]) -> dict[Key, Any]:
        """For each key, the matrix from states to branches of the chance times the update's coefficient."""
        states = [state for state, _ in self._branches]
        found: dict[Key, dict[int, dict[int, Any]]] = defaultdict(lambda: defaultdict(dict))
        for members, chances, update in self._columns:
            for key, column in coefficients(update).items():
                for position, value in without_zeros(enumerate(chances * column)).items():
                    rows = found[key]
                    for i in members[position]:
                        rows[states[i]][i] = value
        return {key: self._arithmetic.matrix(dict(rows), width=len(states)) for key, rows in found.items()}

    @cached_property
    def _columns(self) -> list[tuple[list[list[int]], _CoefficientColumn, Any]]:
        """For each shape of update: the branches that share each position, their chances, and the update in columns."""
        number, alike = self._arithmetic.number, defaultdict[tuple[int, int], list[int]](list)
        for i, (_, branch) in enumerate(self._branches):
            alike[id(branch.update), id(branch.chance)].append(i)
        members = list(alike.values())
        examples = [self._branches[i][1] for i, *_ in members]
        return [
            ([members[k] for k in places], _CoefficientColumn([number(examples[k].chance) for k in places]), update)
            for places, update in in_columns([branch.update for branch in examples], number)
        ]

    def leaving(self, row: Mapping[int, Exact]) -> Exact:
        """The total weight that a row of `weights` sends on."""
        return total([x if (share := self._branches[i][1].share) is ONE else x * share for i, x in row.items()])

    def flows(self, monomials: Sequence[Monomial], lumped: Sequence[Monomial]) -> list[Flow]:
        """The flows into these monomials. Of those that are ``lumped`` only the total matters."""
        weights = self.weights(partial(expand, monomials, lumped=lumped))
        return [Flow(key, matrix, self.stays if key[1] in lumped else self.moves) for key, matrix in weights.items()]


class Traced(Protocol):
    """The law of the first state, the registers' first values, and branches that serve every step."""

    @property
    def law(self) -> Mapping[int, Exact]: ...
    @property
    def start(self) -> Sequence[Exact]: ...
    @property
    def branches(self) -> Branches: ...


class Lifted(NamedTuple):
    """m_1 is ``start``. m_{t+1}(α) is the sum over the ``flows`` into α of m_t(β) times the unknowns and the flow."""

    monomials: list[Monomial]
    start: dict[Monomial, dict[int, Exact]]
    flows: dict[FlowKey, Rows[Exact]]


def start_moments(
    law: Mapping[int, Exact], registers: Sequence[Exact], monomials: Iterable[Monomial]
) -> dict[Monomial, dict[int, Exact]]:
    """m_1, without its zeros."""
    values = {monomial: prod((registers[i] for i in monomial), start=ONE) for monomial in monomials}
    return {monomial: {s: mass * value for s, mass in law.items()} for monomial, value in values.items() if value}


def lift(traced: Traced, wanted: Monomial, layer: Layer | None = None, *, lump: bool = False) -> Lifted:
    """The recursion for E[x^wanted], which is the first of its monomials.

    If that monomial feeds only itself, and by the same factor in every state, then only its total over the states
    matters. With ``lump`` it is then kept in state 0 alone. Several moments may share the ``layer`` of the branches.
    """
    monomials = needed_monomials([wanted], updates := updates_of(traced.branches))
    start, layer = start_moments(traced.law, traced.start, monomials), layer or Layer(traced.branches)
    own, lumped = (wanted, wanted, ()), lumped_monomials([wanted] * lump, updates)
    weights = layer.weights(partial(expand, monomials, lumped=lumped))
    flows: dict[FlowKey, Rows[Exact]] = {}
    if lump and all(key == own for key in weights if key[0] == wanted):
        factors: list[Exact] = [ONE]
        if not lumped:
            staying = (weights[own] @ layer.stays).rows if own in weights else {}
            factors = [staying[state][state] if state in staying else ZERO for state in traced.branches]
        if factors.count(factors[0]) == len(factors):
            weights.pop(own, None)
            for key in [key for key in weights if key[1] == wanted]:
                flows[key] = {s: {0: x} for s, row in weights.pop(key).rows.items() if (x := layer.leaving(row))}
            flows[own] = {0: {0: factors[0]}} if factors[0] else {}
            if wanted in start:
                start[wanted] = {0: total(start[wanted].values())}
    flows |= {key: (matrix @ layer.moves).rows for key, matrix in weights.items()}
    return Lifted(monomials, start, flows)


def linear_system(lifted: Lifted, ratios: Mapping[int, Exact] = MappingProxyType({})) -> LinearSystem:
    """The system whose n-th term is the first moment of ``lifted`` after n steps.

    Its only unknown may be the ratio of the state, for which ``ratios`` gives constants.
    """
    place, width = {monomial: i for i, monomial in enumerate(lifted.monomials)}, len(lifted.monomials)
    flows: list[dict[int, Rows[Exact]]] = [{} for _ in place]
    for (source, target, unknowns), flow in lifted.flows.items():
        out, offset = flows[place[source]], place[target]
        if unknowns or offset in out:
            flow = _added(out.get(offset, {}), flow, ratios, len(unknowns))
        out[offset] = flow
    ordered = [sorted(out.items()) for out in flows]
    start = {s * width + place[monomial]: x for monomial, law in lifted.start.items() for s, x in law.items() if x}
    # Nodes are numbered as they are reached, so equal recursions give equal systems.
    nodes = sorted(start)
    number = {node: i for i, node in enumerate(nodes)}
    matrix = []
    for node in nodes:
        state, entries = node // width, []
        for offset, flow in ordered[node % width]:
            for following, weight in flow[state].items() if state in flow else ():
                if (j := number.get(reached := following * width + offset)) is None:
                    number[reached] = j = len(nodes)
                    nodes.append(reached)
                entries.append((j, weight))
        matrix.append(tuple(entries))
    return LinearSystem(
        start=tuple(sorted((number[node], value) for node, value in start.items())),
        rows=tuple(matrix),
        output=tuple((i, ONE) for i, node in enumerate(nodes) if node % width == 0),
    )


def _added(rows: Rows[Exact], flow: Rows[Exact], ratios: Mapping[int, Exact], power: int) -> Rows[Exact]:
    """The rows plus the flow, with each of its rows times that power of the state's ratio."""
    found = dict(rows)
    for state, row in flow.items():
        if factor := ratios.get(state, ZERO) ** power:
            found[state] = (Vector(found.get(state, {})) + Vector(row).times(factor)).entries
    return found
