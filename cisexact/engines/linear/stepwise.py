"""The moment recursion where the edges change with the step."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, bit_size, total
from cisexact.engines.forecast import Forecast
from cisexact.engines.linear.lifting import Block, Lifter, Monomial, distinct_updates, needed_monomials
from cisexact.engines.linear.tracing import Edge, Tracer, Update
from cisexact.progress import track

Layer: TypeAlias = Mapping[int, Sequence[Edge]]
"""The edges out of the states in which one step can begin, and that change with the step."""


def trace_steps(tracer: Tracer, constant: Mapping[int, Sequence[Edge]], horizon: int) -> list[Layer]:
    """A layer for each step, until the horizon or until every episode has ended and its estimates are final."""
    model = tracer.model
    forecast = Forecast(horizon, len(model.free_parameters), stores_values=True)
    final = {state for state in model.terminal if state in constant and keeps(constant[state], tracer.outputs)}
    live = {state for state, _ in model.start}
    layers: list[Layer] = []
    for t in track(range(1, horizon + 1), "Following the steps", horizon):
        if live <= final:
            break
        layer = {state: tracer.edges(state, t) for state in live if state not in constant}
        layers.append(layer)
        following = [edge.next for state in live for edge in layer.get(state) or constant[state]]
        forecast.observe(t, 4 * len(following), lambda: largest_coefficients(layers[-1]))
        live = set(following)
    return layers


def step_through(
    tracer: Tracer, constant: Mapping[int, Sequence[Edge]], layers: Sequence[Layer], wanted: Monomial
) -> Iterator[Exact]:
    """E[x^wanted] before the first step, and then by how much each step changes it."""
    updates = distinct_updates(edges for layer in (constant, *layers) for edges in layer.values())
    monomials = needed_monomials(wanted, updates)
    pooled = all(_accumulates(update, register) for update in updates for register in set(wanted))
    width = len(monomials)
    lifter = Lifter(monomials, pooled=pooled)
    blocks = {state: lifter.block(edges) for state, edges in constant.items()}
    forecast = Forecast(len(layers), len(tracer.model.free_parameters), stores_values=False)
    vector = lifter.start(tracer.model.start, tracer.start)
    previous: Exact = ZERO
    for t in track(range(len(layers) + 1), "Summing the moments", len(layers) + 1):
        if t:
            lifter = Lifter(monomials, pooled=pooled)
            blocks.update((state, lifter.block(edges)) for state, edges in layers[t - 1].items())
            vector, operations = _advance(vector, blocks, width)
            forecast.observe(t, operations, vector.values)
        if pooled:  # The running total is the one huge number, so it is left to the caller to add pairwise.
            yield vector.pop(0, ZERO)
        else:
            current = total(value for node, value in vector.items() if node % width == 0)
            yield current - previous
            previous = current


def _advance(vector: Mapping[int, Exact], blocks: Mapping[int, Block], width: int) -> tuple[dict[int, Exact], int]:
    result: dict[int, Exact] = {}
    first: list[Exact] = []
    operations = 0
    for node, value in vector.items():
        row = blocks[node // width][node % width]
        operations += len(row)
        for target, weight in row.items():
            if not target:
                first.append(value * weight)
            else:
                result[target] = result[target] + value * weight if target in result else value * weight
    if first:
        result[0] = total(first)
    return result, operations


def keeps(edges: Iterable[Edge], registers: Iterable[int]) -> bool:
    return all(edge.update[register] == {register: ONE} for edge in edges for register in registers)


def _accumulates(update: Update, register: int) -> bool:
    """The register is only added to, and no other reads it."""
    return all(row.get(register) == (ONE if i == register else None) for i, row in enumerate(update))


def largest_coefficients(layer: Layer) -> list[Exact]:
    """The largest coefficient in each state. The others mostly share its denominator."""
    return [
        max((value for edge in edges for row in edge.update for value in row.values()), key=bit_size)
        for edges in layer.values()
    ]
