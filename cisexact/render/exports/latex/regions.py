"""This module writes out a proof over the range of one parameter.

The checker cuts the range into cells, on each of which one run decides the statement. Every step of those runs is
written once, for all the cells that share it, and a table then gives the steps that settle each interval.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import NamedTuple, cast

from flint import fmpq, fmpq_poly

from cisexact import checker
from cisexact.algebra.numbers.algebraic import Algebraic, real_roots
from cisexact.algebra.numbers.exact import Exact
from cisexact.algebra.regions.intervals import Interval, Intervals, union
from cisexact.render.exports.latex.horizons import early_horizons, order_blocks, tail_blocks
from cisexact.render.exports.latex.hypotheses import bound_blocks, hypothesis_blocks, hypothesis_label
from cisexact.render.exports.latex.moments import at_horizon, method_blocks, weight_blocks
from cisexact.render.exports.latex.notation import horizon_ranges, prose_list, table
from cisexact.render.exports.latex.signs import Signs
from cisexact.render.exports.latex.subject import ProofSubject, ProofWriter

_WEIGHTS, _HYPOTHESIS, _BOUND, _HORIZON, _ORDER, _TAIL = range(6)


class _ProofStep(NamedTuple):
    """Steps are sorted by ``rank``. Two that have the same rank and ``text`` are one."""

    rank: tuple[int, int]
    write: ProofWriter
    model: checker.Model
    text: tuple[str, ...]

    @property
    def key(self) -> Hashable:
        return self.rank, self.text


class _Run(NamedTuple):
    """What the statement is on one cell, if it is judged there, with the reason and the steps that bear it out."""

    truth: bool | None
    reason: str
    steps: Sequence[_ProofStep] = ()
    gap: str = ""


class Line:
    """The cells of the one free parameter, whose range is ``whole``. ``scratch`` writes what is only compared."""

    def __init__(self, subject: ProofSubject, scratch: ProofSubject, whole: Interval) -> None:
        self.subject, self._scratch, self.question = subject, scratch, subject.question
        self.signs = Signs(subject.notation, whole)
        cells = checker.judged_line(cast(Callable[[checker.Number], checker.Outcome], self._run))
        runs = [cast(_Run, cell.outcome) for cell in cells]
        general = {step.key: step for cell, run in zip(cells, runs, strict=True) if not cell.root for step in run.steps}
        ends = [None, *(_algebraic(cell.root) for cell in cells if cell.root), None]
        self.cells: list[tuple[Interval, _Run]] = []
        for index, (cell, run) in enumerate(zip(cells, runs, strict=True)):
            lower, upper = ends[(index + 1) // 2], ends[index // 2 + 1]
            if cell.root and cell.root[0].degree() == 1:
                run = run._replace(steps=[self._as_formula(step, cell, general) for step in run.steps])
            if whole.includes((part := Interval(lower, upper, bool(cell.root), bool(cell.root))).sample):
                self.cells.append((part, run))

    def where(self, truth: bool | None) -> Intervals:
        return union(part for part, run in self.cells if run.truth is truth)

    @property
    def gaps(self) -> list[str]:
        """For each cell that has no argument, why not."""
        return [run.gap for _, run in self.cells if run.gap]

    def blocks(self) -> Iterator[str]:
        signs, steps = self.signs, {step.key: step for _, run in self.cells for step in run.steps}
        yield from method_blocks(self.subject, next(iter(steps.values())).model)
        numbers = {key: index for index, key in enumerate(sorted(steps, key=lambda key: steps[key].rank), 1)}
        for key, number in numbers.items():
            parts = union(part for part, run in self.cells if any(step.key == key for step in run.steps))
            subject = replace(self.subject, sign_of=partial(self._sign_of, parts))
            first, *rest = steps[key].write(subject, steps[key].model)
            yield from (rf"\emph{{Step {number}.}} Let ${signs.symbol} \in {signs.set_of(parts)}$. {first}", *rest)

        def columns(cell: tuple[Interval, _Run]) -> list[str]:
            run = cell[1]
            truth = "not judged" if run.truth is None else str(run.truth).lower()
            return [truth, run.reason, prose_list(map(str, sorted(numbers[x.key] for x in run.steps)))]

        groups = ((union(part for part, _ in cells), rest) for rest, cells in groupby(self.cells, columns))
        rows = [[f"${signs.set_of(parts)}$", *rest] for parts, rest in groups]
        yield from signs.blocks()
        yield r"\emph{Conclusion.} These steps cover the range as follows."
        yield table([rf"${signs.symbol} \in$", "statement", "reason", "steps"], rows)

    def _sign_of(self, parts: Intervals, value: Exact) -> tuple[str, str]:
        return self.signs.factors.product(value), self.signs.of(value, parts)

    def _model(self, value: checker.Number) -> checker.Model:
        question = self.question
        return checker.Model(question, question.fixed | {question.free[0]: value}, question.horizons[-1])

    def _as_formula(self, step: _ProofStep, cell: checker.Cell, general: dict[Hashable, _ProofStep]) -> _ProofStep:
        """At a fraction, the step of an interval serves if its formulas hold there too."""
        with suppress(checker.Excluded, checker.Undefined, checker.Beyond):
            model = self._model(checker.Place([cell.point]).variables()[0])
            return general.get((step.rank, tuple(step.write(self._scratch, model))), step)
        return step

    def _run(self, value: checker.Number) -> _Run:
        """The checker notes each comparison that this makes, and cuts the range wherever one could change."""
        try:
            return self._argued(self._model(value))
        except checker.Excluded as problem:
            limit, is_limit, _ = str(problem).partition(" is false")
            why = f"${self._scratch.notation.statement(limit)}$ fails" if is_limit else problem
            return _Run(None, f"not admissible: {why}")
        except checker.Beyond as gap:
            return _Run(None, "no argument", gap=str(gap))

    def _argued(self, model: checker.Model) -> _Run:
        question = self.question
        if unmet := question.unmet(model, question.horizons[0]):
            writer = partial(hypothesis_blocks, hypothesis=unmet, horizon=question.horizons[0])
            steps = self._steps(model, {(_HYPOTHESIS, question.hypotheses.index(unmet)): writer})
            return _Run(None, f"{hypothesis_label(question, unmet)} fails", steps)
        truth, (reason, horizons, hints) = question.is_true(model), self._reason(model)
        last = max(horizons, default=question.horizons[0])
        writers: dict[tuple[int, int], ProofWriter] = {
            (_WEIGHTS, 0): partial(weight_blocks, horizon=last),
            (_BOUND, 0): partial(bound_blocks, horizons=horizons or [last]),
        }
        for index, one in enumerate(question.hypotheses):
            writers[_HYPOTHESIS, index] = partial(hypothesis_blocks, hypothesis=one, horizon=last)
        writers |= {(_HORIZON, horizon): partial(at_horizon, horizon=horizon) for horizon in horizons}
        writers |= {(_ORDER, 0): order_blocks} if hints else {}
        for hint in hints:
            writers[_TAIL, question.argument["tails"].index(hint)] = partial(tail_blocks, hint=hint)
        return _Run(truth, reason, self._steps(model, writers))

    def _steps(self, model: checker.Model, writers: dict[tuple[int, int], ProofWriter]) -> list[_ProofStep]:
        steps = (_ProofStep(rank, write, model, tuple(write(self._scratch, model))) for rank, write in writers.items())
        return [step for step in steps if step.text]

    def _reason(self, model: checker.Model) -> tuple[str, Sequence[int], list[checker.Json]]:
        """The words, the horizons that are computed, and the hints for the rest."""
        question, hints = self.question, list[checker.Json]()
        horizons: Sequence[int] = question.horizons
        if question.onward and all(question.true_at(model, one) for one in horizons):
            covers = [checker.covering(model, index) for index in range(len(self.subject.comparisons))]
            checker.need(all(covers), "it fails only at a horizon that is not known", checker.Beyond)
            horizons = early_horizons(question, hints := [hint for cover in covers for hint in cover])
        if failing := next((one for one in horizons if not question.true_at(model, one)), None):
            return failure(self.subject, model, failing), [failing], []
        if excused := next((one for one in horizons if failure(self.subject, model, one)), None):
            unmet = hypothesis_label(question, str(question.unmet(model, excused)))
            return f"true before $T = {excused}$, where {unmet} fails", [x for x in horizons if x <= excused], []
        return "the signs at " + ("every $T$" if hints else horizon_ranges(horizons)), horizons, hints


def failure(subject: ProofSubject, model: checker.Model, horizon: int) -> str:
    """The first comparison that is false, with its true sign. It is empty if all are true."""
    try:
        comparisons = model.comparisons(horizon)
    except checker.Undefined:
        return f"it divides by zero at $T = {horizon}$"
    for index, (left, relation, right) in enumerate(comparisons):
        if not checker.RELATIONS[relation](left, right):
            return f"${subject.difference(index)}({horizon}) {'<' if left < right else '>' if left > right else '='} 0$"
    return ""


def _algebraic(root: checker.Root) -> Algebraic:
    return real_roots(fmpq_poly([fmpq(int(c)) for c in reversed(root[0].all_coeffs())]))[root[1]]
