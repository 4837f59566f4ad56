"""The walk is the one loop that carries moments through the steps of an episode, in any kind of number.

It keeps a vector over the states for each monomial of the registers, and moves these vectors through the flows that
`lifting` describes. The `Arithmetic` decides whether they hold exact values, Arb's balls or floats with error bounds.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from math import prod
from operator import add, mul
from typing import NamedTuple, Protocol

from cisexact.algebra.linear.linear_form import Unknowns
from cisexact.algebra.linear.sparse import Arithmetic, Masses, Operator, Scalar
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, bit_size
from cisexact.engines.forecast import Forecast
from cisexact.engines.linear.lifting import Flow, Layer, Monomial, lumped_monomials, needed_monomials
from cisexact.engines.linear.tracing import Branch, Branches, JointRecurrence, Trace, Update, unknowns_in
from cisexact.engines.steps import STATE_RATIO
from cisexact.progress import track

_MAX_KEPT_BITS = 4 * 10**8


class Workload(NamedTuple):
    """What is known before the walk. The counts are added up over the steps, and serve only to predict its cost."""

    updates: list[Update]
    """One update of each shape that occurs."""
    steps: int
    states: float
    transitions: float
    changing_branches: float


class TracedSteps(Protocol):
    """A traced recurrence on a model, ready to be walked."""

    @property
    def recurrence(self) -> JointRecurrence: ...
    @property
    def workload(self) -> Workload: ...

    def ends(self, arithmetic: Arithmetic) -> tuple[Masses, Masses]:
        """The law of the first state, and a vector that is 1 in the states where the estimates are final."""

    def follow(
        self, monomials: Sequence[Monomial], lumped: Sequence[Monomial], arithmetic: Arithmetic
    ) -> Iterator[tuple[list[Flow], Mapping[str, Masses]]]:
        """For each step, the flows out of the states that are not final, and the vector of each unknown."""


class WalkStep(NamedTuple):
    """One step of a walk. After it, each wanted moment is its ``held`` plus the sum of its ``finished`` so far."""

    finished: list[Scalar]
    held: list[Scalar]
    vectors: Mapping[Monomial, Masses]
    flows: Sequence[Flow]
    unknowns: Mapping[str, Masses]


def walk(steps: TracedSteps, wanted: Sequence[Monomial], arithmetic: Arithmetic) -> Iterator[WalkStep]:
    """The start, and then each step until the horizon or until nothing changes any more."""
    updates = steps.workload.updates
    monomials, lumped = needed_monomials(wanted, updates), lumped_monomials(wanted, updates)
    (law, final), nothing = steps.ends(arithmetic), arithmetic.vector({})
    starts = {monomial: prod((steps.recurrence.start[i] for i in monomial), start=ONE) for monomial in monomials}
    vectors = {monomial: law.times(value) for monomial, value in starts.items() if value}
    flows: Sequence[Flow] = ()
    unknowns: Mapping[str, Masses] = {}
    following = iter(track(steps.follow(monomials, lumped, arithmetic), "Following the steps", steps.workload.steps))
    while True:
        # What is lumped or final leaves the vectors here. It is the one huge number, so the caller adds it pairwise.
        finished, held = [], []
        for one in wanted:
            vector = vectors.get(one, nothing)
            finished.append(vector.total() if one in lumped else (vector * final).total() if final else ZERO)
            held.append(ZERO if one in lumped else vector.without(final).total())
        vectors = {monomial: vector for monomial, vector in vectors.items() if monomial not in lumped}
        yield WalkStep(finished, held, vectors, flows, unknowns)
        if not vectors or (step := next(following, None)) is None:
            return
        flows, unknowns = step
        vectors = _advanced(vectors, flows, unknowns, lumped)


def _advanced(
    vectors: Mapping[Monomial, Masses],
    flows: Sequence[Flow],
    unknowns: Mapping[str, Masses],
    lumped: Sequence[Monomial],
) -> dict[Monomial, Masses]:
    weighted: dict[tuple[Monomial, Unknowns], Masses] = {(source, ()): one for source, one in vectors.items()}
    on_branches: dict[tuple[Monomial, Operator | None, bool], list[Masses]] = defaultdict(list)
    for (source, target, names), weights, moves in flows:
        # What is lumped stays in its state, so the state's ratio can wait. Its denominator then meets only one sum.
        # In a mean it need not: it cancels against the law at once.
        later = names[-1:] == (STATE_RATIO,) and target in lumped and len(target) > 1
        if (key := (source, names[:-1] if later else names)) not in weighted and source in vectors:
            weighted[key] = reduce(mul, (unknowns[name] for name in key[1]), vectors[source])
        if vector := weighted.get(key):
            on_branches[target, moves, later].append(vector @ weights)
    arriving: dict[Monomial, list[Masses]] = defaultdict(list)
    for (target, moves, later), parts in on_branches.items():
        vector = reduce(add, parts) if moves is None else reduce(add, parts) @ moves
        arriving[target].append(vector * unknowns[STATE_RATIO] if later else vector)
    return {target: vector for target, parts in arriving.items() if (vector := reduce(add, parts))}


def as_one_matrix(flow: Flow) -> Flow:
    """The same flow as one matrix between states."""
    return flow if flow.moves is None else Flow(flow.key, flow.weights @ flow.moves, None)


def shape(update: Update) -> object:
    """Updates of one shape need the same monomials, and lump the same."""
    return tuple([(*terms, terms.get((i, ()), ZERO) == ONE) for i, terms in enumerate(update)])


class ModelSteps:
    """The `TracedSteps` of a `Trace`. If the walk will be ``exact``, a trace whose numbers grow too long is refused."""

    def __init__(self, trace: Trace, horizon: int, *, exact: bool) -> None:
        self.recurrence = trace
        self._constant = {state: leaving for state, leaving in trace.branches.items() if state not in trace.final}
        self._readers: dict[str, set[int]] = defaultdict(set)
        self._shapes: dict[object, Update] = {}
        self._layers: list[Branches] | None = [] if trace.changing else None
        self._note(self._constant)
        self.workload = self._workload(
            horizon, Forecast(horizon, len(trace.model.free_parameters), stores_values=exact)
        )

    def ends(self, arithmetic: Arithmetic) -> tuple[Masses, Masses]:
        return arithmetic.vector(self.recurrence.law), arithmetic.vector(dict.fromkeys(self.recurrence.final, ONE))

    def follow(
        self, monomials: Sequence[Monomial], lumped: Sequence[Monomial], arithmetic: Arithmetic
    ) -> Iterator[tuple[list[Flow], Mapping[str, Masses]]]:
        trace, steps = self.recurrence, self.workload.steps
        constant = list(map(as_one_matrix, Layer(self._constant, arithmetic).flows(monomials, lumped)))
        layers = iter(self._layers or (layer for _, layer in trace.steps()))
        unread = arithmetic.vector(
            dict.fromkeys(set(range(len(trace.model.states))) - self._readers.get(STATE_RATIO, set()), ONE)
        )
        laws, changing, previous = trace.laws(arithmetic), [], None
        for t in range(1, steps + 1):
            if trace.changing and (branches := next(layers)) != previous:
                changing, previous = Layer(branches, arithmetic).flows(monomials, lumped), branches
            unknowns = {
                name: arithmetic.vector(dict.fromkeys(states, trace.value(name, t)))
                for name, states in self._readers.items()
                if name != STATE_RATIO
            }
            if STATE_RATIO in self._readers:
                target, behavior = next(laws)
                unknowns[STATE_RATIO] = target.without(unread) / behavior
            yield constant + changing, unknowns

    def _note(self, branches: Branches) -> None:
        readers: dict[object, set[int]] = defaultdict(set)
        shapes: dict[int, object] = {}
        for state, leaving in branches.items():
            for branch in leaving:
                if id(update := branch.update) not in shapes:
                    self._shapes.setdefault(shapes.setdefault(id(update), shape(update)), update)
                readers[shapes[id(update)]].add(state)
        for key, states in readers.items():
            for name in unknowns_in([self._shapes[key]]):
                self._readers[name] |= states

    def _workload(self, horizon: int, forecast: Forecast) -> Workload:
        """Traces the changing states, and keeps those traces while they fit. It finds when all episodes have ended."""
        trace, seen = self.recurrence, set[frozenset[int]]()
        sizes = {state: _transitions(leaving) for state, leaving in trace.branches.items()}
        steps = states = transitions = changing = kept = 0
        for steps, (live, layer) in enumerate(track(trace.steps(), "Reading the steps", horizon), 1):
            if not trace.changing and (not trace.final or frozenset(live) in seen or steps > len(sizes)):
                steps, states, transitions = horizon, horizon * len(sizes), horizon * sum(sizes.values())
                break
            here = sum(_transitions(layer[state]) if state in layer else sizes[state] for state in live)
            states, transitions = states + len(live), transitions + here
            if not trace.changing:
                seen.add(frozenset(live))
                continue
            self._note(layer)
            count, largest = sum(map(len, layer.values())), largest_coefficients(layer)
            forecast.observe(steps, 12 * count + here // 4, largest.copy)
            changing, kept = changing + count, kept + count * (8000 + 4 * max(map(bit_size, largest), default=0))
            if self._layers is not None and kept < _MAX_KEPT_BITS:
                self._layers.append(layer)
            else:
                self._layers = None
        return Workload(list(self._shapes.values()), steps, states, transitions, changing)


def largest_coefficients(layer: Branches) -> list[Exact]:
    """The largest coefficient in each state. The others mostly share its denominator."""
    return [
        max((value for branch in leaving for terms in branch.update for value in terms.values()), key=bit_size)
        for leaving in layer.values()
    ]


def _transitions(leaving: Sequence[Branch]) -> int:
    return sum(len(branch.outcomes) for branch in leaving)
