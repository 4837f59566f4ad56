"""A recursion that changes with the step is solved exactly where it can be, and otherwise with a certified remainder.

Let M be the matrix with each ratio at its limit. Then the moment is that of M, plus one convolution for each varying
flow: its excess over M at each step, with the output's response to it. The excess is exact where the ratio obeys a
linear recurrence. Elsewhere it is geometrically small, and those convolutions make up the remainder.
docs/methods/expansions.md has the proof.
"""

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

from flint import arb

from cisexact import budget
from cisexact.algebra.linear.linear_system import LinearSystem, SparseVector
from cisexact.algebra.linear.sparse import BALLS, EXACT, Arithmetic, Vector
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact
from cisexact.algebra.numbers.precision import working_precision
from cisexact.algebra.sequences.bounds import convolution_tail
from cisexact.algebra.sequences.recurrences.modes import as_ball, ball_at
from cisexact.algebra.sequences.recurrences.recurrent import NOTHING, Recurrent, product_of
from cisexact.algebra.sequences.recurrences.systems import reached, recurrents_of, transposed
from cisexact.algebra.sequences.sequence import Sequence
from cisexact.caching import cached_property
from cisexact.engines.linear.lifting import lift
from cisexact.engines.linear.tracing import Trace
from cisexact.engines.varying.marginals import Marginals, StateLaws
from cisexact.engines.varying.system import VaryingFlow, VaryingSystem, builder_of
from cisexact.errors import NoAnswerError
from cisexact.model.chains.marginals import law_vectors
from cisexact.model.model import Model
from cisexact.progress import track


class _Excess(NamedTuple):
    """The convolution of ``response`` with a multiple of ratio^power - limit^power, in a state with these laws."""

    laws: StateLaws
    power: int
    response: Recurrent


def traced_moment(trace: Trace, power: int, *, at_limits: bool = False) -> Sequence:
    """E[X^power]. With ``at_limits``, X reads the periodic limits of the ratios in place of the ratios."""
    wanted = (trace.outputs[0],) * power
    builder = builder_of(trace, lift(trace, wanted, lump=True), absorb=not at_limits)
    system = builder.built(((wanted, state) for state in range(len(trace.model.states))), trace.name)
    return Solution(system, trace.model, at_limits=at_limits).sequence()


class Solution:
    """The sequences of one system. With ``at_limits`` every ratio is replaced by its periodic limit."""

    def __init__(self, system: VaryingSystem, model: Model, *, at_limits: bool = False) -> None:
        marginals = Marginals(model, (flow.scale.state for flow in system.flows if flow.scale.power))
        self._system, self._marginals = system, marginals
        reads = any(flow.scale.power for flow in system.flows)
        self._recurrent = marginals.recurrent if reads and not at_limits else {}
        self._nodes: dict[int, Sequence] = {}
        rows = [dict(row) for row in system.fixed.rows]
        self._flows: list[tuple[VaryingFlow, Recurrent, bool]] = []
        for flow in system.flows:
            state, power, factor = flow.scale
            known = not power or state in self._recurrent
            ratio = [self._recurrent[state] if known else marginals.laws[state].limit] if power else []
            size = product_of([factor, *ratio * power])
            if (constant := size.constant) is not None:
                size = NOTHING
                for target, value in flow.row:
                    rows[flow.node][target] = rows[flow.node].get(target, ZERO) + constant * value
            if size or not (known or at_limits):
                self._flows.append((flow, size, known or at_limits))
        self._rows = tuple(tuple(pair for pair in row.items() if pair[1]) for row in rows)

    def sequence(self) -> Sequence:
        return self._sequences([self._system.fixed.output])[0]

    def _sequences(self, outputs: list[SparseVector]) -> list[Sequence]:
        bases = recurrents_of(self._system.fixed.start, self._rows, outputs)
        return [self._corrected(base, output) for base, output in zip(bases, outputs, strict=True)]

    def _corrected(self, exact: Recurrent, output: SparseVector) -> Sequence:
        upstream = reached(self._columns, output)
        flows = [one for one in self._flows if any(target in upstream for target, _ in one[0].row)]
        responses = recurrents_of(output, self._columns, [flow.row for flow, _, _ in flows]) if flows else []
        felt = [(*one, response) for one, response in zip(flows, responses, strict=True) if response]
        # No varying flow lies on a cycle, so the nodes that they leave are further upstream, and this ends.
        if wanted := sorted({flow.node for flow, *_ in felt} - self._nodes.keys()):
            self._nodes |= zip(wanted, self._sequences([((node, ONE),) for node in wanted]), strict=True)
        excess: dict[_Excess, Sequence] = {}
        for (node, (state, power, factor), _), size, known, response in track(felt, "Terms that change with the step"):
            if size:
                if not self._nodes[node].is_exact:
                    raise NoAnswerError("it multiplies a weight by a later reward or weight that keeps changing")
                exact += (self._nodes[node].recurrent() * size).convolved(response)
            if not known:
                scale = response.numerator[-1]
                key = _Excess(self._marginals.laws[state], power, response.scaled(1 / scale))
                excess[key] = self._nodes[node] * factor.scaled(scale) + excess.get(key, 0)
        if not (excess := {key: multiple for key, multiple in excess.items() if not multiple.is_zero}):
            return Sequence.of(exact)
        system = VaryingSystem(
            LinearSystem(self._system.fixed.start, self._system.fixed.rows, output), self._system.flows
        )
        return Sequence.of_remainder(Remainder(excess, system, self._marginals, exact)) + exact

    @cached_property
    def _columns(self) -> tuple[SparseVector, ...]:
        return transposed(self._rows)


class Remainder:
    """The sum of the convolutions in ``excess``. Its terms are found as those of the system less the ``exact`` part."""

    def __init__(
        self, excess: dict[_Excess, Sequence], system: VaryingSystem, marginals: Marginals, exact: Recurrent
    ) -> None:
        self._excess, self._system, self._model, self._exact = excess, system, marginals.model, exact
        pairs = [(key.laws.deviation(one, key.power), key.response) for key, one in track(excess.items(), "Bounds")]
        if not all(bound.radius < 1 for bound, _ in pairs):
            raise NoAnswerError("the weights do not settle geometrically, or not fast enough for what they multiply")
        self.tail, self.period, self.degree = convolution_tail(pairs)
        self._entries = sum(map(len, (*system.fixed.rows, *(flow.row for flow in system.flows))))
        self.reach = min(budget.REMAINDER_STEPS, budget.OPERATIONS // (self._entries + 10))
        self._walks: dict[int, tuple[list[Exact | arb], Iterator[Exact | arb]]] = {}

    def at(self, n: int) -> Exact:
        cost = budget.Cost(operations=self._entries * budget.capped(n) ** 2)  # The exact sums grow with each step.
        cost.check("an exact value of it", budget.SHORTER_HORIZON)
        value = self._term(n, 0)
        assert not isinstance(value, arb)
        return value - self._exact.at(n)

    def ball(self, n: int, bits: int) -> arb:
        working = max(192, *self._walks, 0)
        while True:
            if working >= bits + 64:
                with working_precision(working):
                    term = self._term(n, working)
                    value = (term if isinstance(term, arb) else as_ball(term)) - ball_at(self._exact, n, working - 64)
                    if value.rad() < arb(2) ** -bits or working >= budget.REMAINDER_BITS:
                        return value
            working *= 2

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Remainder) and self._excess == other._excess)

    def __hash__(self) -> int:
        return len(self._excess)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_walks": {}}

    def _term(self, n: int, bits: int) -> Exact | arb:
        """In balls of this precision, or exactly if it is 0."""
        with working_precision(bits or 64):
            seen, more = self._walks.pop(bits, ([], self._walk(BALLS if bits else EXACT, bits)))
            seen += (next(more) for _ in track(range(len(seen), n + 1), "Steps"))
            self._walks[bits] = seen, more  # Only now, since an interrupted generator cannot go on.
            return seen[n]

    def _walk(self, arithmetic: Arithmetic, bits: int) -> Iterator[Exact | arb]:
        fixed, groups = self._system.fixed, dict[tuple[int, Recurrent], list[VaryingFlow]]()
        for flow in self._system.flows:
            groups.setdefault(flow.scale[1:], []).append(flow)
        matrices = {
            key: arithmetic.matrix({flow.node: dict(flow.row) for flow in group}) for key, group in groups.items()
        }
        constant = arithmetic.matrix({i: dict(row) for i, row in enumerate(fixed.rows) if row})
        moments, output = arithmetic.vector(dict(fixed.start)), arithmetic.vector(dict(fixed.output))
        laws = (law_vectors(self._model, policy, arithmetic) for policy in ("target", "behavior"))
        for n, (target, behavior) in enumerate(zip(*laws, strict=True)):
            yield (moments * output).total()
            ratios, following = (target / behavior).values(), moments @ constant
            for (power, factor), group in groups.items():
                size = factor.constant or (ball_at(factor, n, bits) if bits else factor.at(n))
                sizes = {
                    node: prod((ratios[state] for _ in range(power)), start=size)
                    for node, (state, _, _), _ in group
                    if not power or state in ratios
                }
                following += (moments * Vector(sizes)) @ matrices[power, factor]
            moments = following
