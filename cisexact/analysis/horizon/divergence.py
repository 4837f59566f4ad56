"""This module has quick proofs that a variance tends to infinity, whatever the signs of the rewards.

Each bounds it below by a non-negative system, which grows without bound after an aperiodic block with ρ > 1.

The variance is at least the mean variance of the last step, given all before it. In state s that is a quadratic form
in the registers, and so at least c(s) w² for a register w that reads only itself, such as the weight.

If two paths of one length meet, and a combination of their registers leaves only the output, then by Cauchy-Schwarz
the second moment is at least a constant times that of the output's own factors from there on.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from cisexact.algebra.linear.linear_system import LinearSystem, SparseVector, components, restrict, trim
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, grouped_totals, total
from cisexact.algebra.sequences.recurrences.convergence import expands
from cisexact.algebra.sequences.recurrences.systems import period_of
from cisexact.engines.linear.tracing import Trace, Update, updates_of
from cisexact.errors import LimitError, NoAnswerError
from cisexact.estimators.estimator import Estimator
from cisexact.model.model import Model

_MEETING_STEPS = 30

_SparseRows: TypeAlias = tuple[dict[int, Exact], ...]
"""For each register, the coefficient of each old register in its new value."""


class _Edge(NamedTuple):
    next: int
    probability: Exact
    update: _SparseRows


def variance_explodes(model: Model, estimator: Estimator, *, bounded_mean: bool = False) -> bool:
    """True is a proof, and False says nothing."""
    if model.free_parameters or model.dynamics_depend_on_step:
        return False
    try:
        prepared = estimator.on(model, None)
    except (LimitError, NoAnswerError):
        return False
    if prepared.recurrence is None:
        return False
    if not (trace := Trace(model, [prepared], None)).is_constant:
        return False
    for bound in map(trim, _lower_bounds(trace, bounded_mean)):
        blocks = (restrict(bound, part) for part in components(bound))
        if any(period_of(block) == 1 and expands(block) for block in blocks):
            return True
    return False


def _lower_bounds(trace: Trace, bounded_mean: bool) -> Iterator[LinearSystem]:
    """Each bounds the variance below, up to a positive factor, a shift of the horizon and a bounded term."""
    rows = {id(update): _rows(update) for update in updates_of(trace.branches)}
    edges = {
        state: [
            _Edge(to, one.chance * chance, rows[id(one.update)]) for one in leaving for to, chance, _ in one.outcomes
        ]
        for state, leaving in trace.branches.items()
    }
    updates, output, size = list(rows.values()), trace.outputs[0], len(trace.model.states)
    registers = range(len(trace.start))
    for register in registers:
        if all(update[register].keys() <= {register} for update in updates):
            start = tuple((state, mass * trace.start[register] ** 2) for state, mass in trace.model.start)
            noise = tuple((state, _least_variance(leaving, output, register)) for state, leaving in edges.items())
            yield LinearSystem(start, _squared_factors(edges, register, size), noise)
    if bounded_mean and not any(output in update[i] for update in updates for i in registers if i != output):
        start = tuple((state, ONE) for state in _meetings(trace, edges, updates))
        yield LinearSystem(start, _squared_factors(edges, output, size), tuple((state, ONE) for state in edges))


def _rows(update: Update) -> _SparseRows:
    return tuple({source: value for (source, _), value in terms.items()} for terms in update)


def _squared_factors(edges: Mapping[int, Sequence[_Edge]], register: int, size: int) -> tuple[SparseVector, ...]:
    rows = []
    for state in range(size):
        flows = grouped_totals(
            (edge.next, [edge.probability * edge.update[register].get(register, ZERO) ** 2])
            for edge in edges.get(state, ())
        )
        rows.append(tuple((target, flow) for target, (flow,) in flows.items()))
    return tuple(rows)


def _meetings(trace: Trace, edges: Mapping[int, Sequence[_Edge]], updates: Sequence[_SparseRows]) -> set[int]:
    """States where two short paths meet whose registers, once scaled, differ in the output alone."""
    output, found = trace.outputs[0], set()
    rows = (pair for update in updates for pair in enumerate(update))
    used = {output} | {source for register, row in rows for source in row if source != register}
    first = [value if register in used else ZERO for register, value in enumerate(trace.start)]
    layer = {state: first for state, _ in trace.model.start}
    for _ in range(_MEETING_STEPS):
        previous, layer = layer, {}
        for state, before in previous.items():
            for edge in edges[state]:
                after = [sum((value * before[i] for i, value in row.items()), ZERO) for row in edge.update]
                if scale := next((value for i, value in enumerate(after) if value and i != output), None):
                    after = [value / scale for value in after]
                    other = layer.setdefault(edge.next, after)
                    if [i for i, value in enumerate(after) if value != other[i]] == [output]:
                        found.add(edge.next)
    return found


def _least_variance(edges: Sequence[_Edge], output: int, register: int) -> Exact:
    """The least variance of the next output when this register is 1 and the others are free: a Schur complement."""
    laws = [(edge.probability, edge.update[output]) for edge in edges]
    read = [*sorted({source for _, row in laws for source in row} - {register}), register]
    means = {i: total(mass * row.get(i, ZERO) for mass, row in laws) for i in read}
    form = [
        [total(mass * row.get(i, ZERO) * row.get(j, ZERO) for mass, row in laws) - means[i] * means[j] for j in read]
        for i in read
    ]
    for k, pivot in enumerate(form):
        for row in form[k + 1 :] if pivot[k] else ():
            row[:] = [a - row[k] / pivot[k] * b for a, b in zip(row, pivot, strict=True)]
    return form[-1][-1]
