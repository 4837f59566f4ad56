"""The recursion of a moment is written as a constant matrix, plus flows between nodes whose size changes with the step.

A node stands for E[a product of registers; the state]. A flow that is linear in the ratio d^π/d^μ of its state is made
constant if it leaves a node that is a known multiple of d^μ, because the product is then the same multiple of d^π. That
is why the mean of SIS has a closed form, and why its variance has exact growing terms on a reducible chain too.
"""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from cisexact.algebra.linear.linear_system import LinearSystem, SparseVector, components
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact
from cisexact.algebra.sequences.recurrences.recurrent import UNITY, Recurrent, product_of
from cisexact.algebra.sequences.recurrences.systems import live_nodes
from cisexact.engines.linear.lifting import Lifted, Monomial
from cisexact.engines.linear.tracing import Trace
from cisexact.engines.linear.unrolling import sequence_of
from cisexact.engines.steps import STATE_RATIO
from cisexact.errors import NoAnswerError
from cisexact.model.chains.marginals import state_kernel
from cisexact.model.chains.recurrent_ratios import RecurrentRatios


class Scale(NamedTuple):
    """At step n + 1, a flow is multiplied by ``factor(n)`` and by this power of the ratio of the state."""

    state: int = 0
    power: int = 0
    factor: Recurrent = UNITY


FIXED = Scale()


class VaryingFlow(NamedTuple):
    node: int
    scale: Scale
    row: SparseVector


@dataclass(frozen=True)
class VaryingSystem:
    """m(0) is the start of ``fixed``. Each step applies its rows and the ``flows``. The moment is m(T) · output."""

    fixed: LinearSystem
    flows: tuple[VaryingFlow, ...]


class SystemBuilder:
    """Gathers a system whose nodes have labels."""

    def __init__(self) -> None:
        self.start: dict[Hashable, Exact] = {}
        self._rows: dict[tuple[Hashable, Scale], dict[Hashable, Exact]] = {}

    def add(self, node: Hashable, row: Iterable[tuple[Hashable, Exact]], scale: Scale = FIXED) -> None:
        sums = self._rows.setdefault((node, scale), {})
        for target, value in row:
            sums[target] = sums[target] + value if target in sums else value

    def built(self, output: Iterable[Hashable], name: str) -> VaryingSystem:
        """With only the nodes on a path from the start to the output. ``name`` is the estimator's, for a refusal."""
        number: dict[Hashable, int] = {}

        def numbered(vector: Mapping[Hashable, Exact]) -> SparseVector:
            return tuple((number.setdefault(node, len(number)), value) for node, value in vector.items() if value)

        start, ends = numbered(self.start), numbered(dict.fromkeys(output, ONE))
        flows = [
            VaryingFlow(number.setdefault(node, len(number)), scale, numbered(row))
            for (node, scale), row in self._rows.items()
        ]
        links: list[dict[int, Exact]] = [{} for _ in number]
        for flow in flows:
            links[flow.node] |= dict.fromkeys(dict(flow.row), ONE)
        graph = LinearSystem(start, tuple(tuple(row.items()) for row in links), ends)
        place = {node: position for position, node in enumerate(live_nodes(graph))}
        home = {node: k for k, part in enumerate(components(graph)) for node in part}
        rows: list[SparseVector] = [()] * len(place)
        varying = []
        for node, scale, row in flows:
            if node not in place or not (kept := _kept(row, place)):
                continue
            if scale == FIXED:
                rows[place[node]] = kept
            elif any(home[node] == home[target] for target, _ in row):
                raise NoAnswerError(f"{name} multiplies together the ratios or rewards of ever more steps")
            else:
                varying.append(VaryingFlow(place[node], scale, kept))
        return VaryingSystem(LinearSystem(_kept(start, place), tuple(rows), _kept(ends, place)), tuple(varying))


def builder_of(trace: Trace, lifted: Lifted, *, absorb: bool = True) -> SystemBuilder:
    """Nodes are (monomial, state). With ``absorb``, (monomial, state, "target") is the same multiple of d^π."""
    builder = SystemBuilder()
    builder.start |= {(monomial, s): x for monomial, law in lifted.start.items() for s, x in law.items()}
    readers = {s for (_, _, unknowns), flow in lifted.flows.items() if STATE_RATIO in unknowns for s in flow}
    multiples = _multiples(trace, lifted, readers) if absorb and readers and trace.policy == "behavior" else {}
    kernel = state_kernel(trace.model.table(1), "target") if multiples else ()
    for target, sources in multiples.items():
        builder.start |= {(target, s, "target"): x for s, x in lifted.start.get(target, {}).items()}
        for source, factor in sources.items():
            for s, law in enumerate(kernel):
                builder.add((source, s, "target"), (((target, to, "target"), factor * x) for to, x in law.items()))
    reached = RecurrentRatios(trace.model).reached if multiples else None
    for (source, target, unknowns), flow in lifted.flows.items():
        whole = scale_of(trace, unknowns, 0)
        for s, moves in flow.items():
            row = (((target, to), x) for to, x in moves.items())
            if whole.power == 1 and source in multiples and reached and (present := reached(s)) is not None:
                builder.add((source, s, "target"), row, Scale(factor=whole.factor * present))
            else:
                builder.add((source, s), row, whole._replace(state=s) if whole.power else whole)
    return builder


def scale_of(trace: Trace, unknowns: Iterable[str], state: int) -> Scale:
    names = list(unknowns)
    power = names.count(STATE_RATIO)
    factor = product_of([sequence_of(trace, name)[0] for name in names if name != STATE_RATIO])
    return Scale(state if power else 0, power, factor)


def _kept(vector: SparseVector, place: Mapping[int, int]) -> SparseVector:
    return tuple((place[node], value) for node, value in vector if node in place)


def _multiples(trace: Trace, lifted: Lifted, readers: set[int]) -> dict[Monomial, dict[Monomial, Exact]]:
    """The monomials whose value does not depend on the path, each with its update, as far as the ``readers`` can tell.

    Every flow into one must be a multiple of the behavior's kernel, on all the states that lead to a reader.
    """
    kernel = state_kernel(trace.model.table(1), "behavior")
    chain = LinearSystem(
        trace.model.start, tuple(tuple(law.items()) for law in kernel), tuple((s, ONE) for s in readers)
    )
    states = live_nodes(chain)
    found: dict[Monomial, dict[Monomial, Exact]] = {monomial: {} for monomial in lifted.monomials[1:]}
    for (source, target, unknowns), flow in lifted.flows.items():
        if target in found and any(flow.get(s) for s in states):
            to, chance = next(iter(kernel[states[0]].items()))
            factor = flow.get(states[0], {}).get(to, ZERO) / chance
            if unknowns or any(flow.get(s) != {to: factor * x for to, x in kernel[s].items()} for s in states):
                del found[target]
            else:
                found[target][source] = factor
    while lost := [target for target, sources in found.items() if not sources.keys() <= found.keys()]:
        found = {target: sources for target, sources in found.items() if target not in lost}
    return found
