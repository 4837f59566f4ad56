"""The steps of a written proof that cover the range of one parameter.

The checker cuts the range into cells. This gathers the cells that share their formulas into cases, and those that
share their reason into the rows of one table.
"""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import groupby
from typing import NamedTuple

from cisexact import checker
from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.render.exports import notation as tex
from cisexact.render.exports.horizons import recurrence_blocks, spans
from cisexact.render.exports.moments import Subject, bound_blocks, hypothesis_blocks, moment_blocks
from cisexact.render.exports.notation import RELATIONS, display, listing, table

_NO_MODEL = "not admissible"


class _Reason(NamedTuple):
    """Why the statement is true or false on a cell: by its differences at some horizons, and hints for the rest."""

    text: str
    horizons: Sequence[int]
    hints: Sequence[checker.Json] = ()


class Line:
    """The cells of the one free parameter, with a name for each irrational number that is mentioned."""

    def __init__(self, subject: Subject) -> None:
        self.subject, self.question = subject, subject.question
        (self.name,) = self.question.free
        self.symbol = subject.notation.names[self.name]
        self.cells = checker.judged_line(lambda x: self.question.judge({self.name: x}))
        self.irrational: dict[Algebraic, str] = {}
        self.horizons = sorted({horizon for cell in self.cells for horizon in self._reason(cell).horizons})
        # The checker stops at a cell's first failure, so a formula for a later horizon may change within the cell.
        self.cells = checker.judged_line(self._judged)

    def _judged(self, x: checker.Number) -> checker.Outcome:
        self._formulas(x, self.horizons)
        return self.question.judge({self.name: x})

    def where(self, chosen: Iterable[bool]) -> str:
        """The union of the chosen cells."""
        runs = groupby(enumerate(chosen), key=lambda pair: pair[1])
        spanned = ([index for index, _ in run] for is_chosen, run in runs if is_chosen)
        return r" \cup ".join(self._interval(run[0], run[-1]) for run in spanned) or r"\emptyset"

    def proof_blocks(self) -> Iterator[str]:
        reasons = [self._reason(cell) for cell in self.cells]
        cases = self._cases(self.horizons)
        distinct = list(dict.fromkeys(filter(None, cases)))
        for case in distinct:
            yield rf"\emph{{Formulas for ${self.symbol} \in {self.where(one == case for one in cases)}$.}}"
            yield from case
        lemmas: dict[tuple[str, ...], int] = {}
        texts = []
        for cell, reason in zip(self.cells, reasons, strict=True):
            numbers = [lemmas.setdefault(self._lemma(cell, hint), len(lemmas) + 1) for hint in reason.hints]
            texts.append(reason.text + f" by step {listing(map(str, numbers))}" * bool(numbers))
        for (first, *rest), number in lemmas.items():
            yield from (rf"\emph{{Step {number}.}} {first}", *rest)
        yield (
            "A rational function changes its sign only at its zeros and poles. So the signs of the formulas above, "
            "at those points and at one point between each two of them, give:"
        )
        runs = [[index for index, _ in run] for _, run in groupby(enumerate(texts), key=lambda pair: pair[1])]
        runs = [run for run in runs if texts[run[0]] != _NO_MODEL]
        rows = ([f"${self._interval(run[0], run[-1])}$", _truth(self.cells[run[0]]), texts[run[0]]] for run in runs)
        yield table([f"${self.symbol}$", "statement", "reason"], rows)

    def number_blocks(self) -> Iterator[str]:
        """The definitions of the irrational numbers that have been named so far."""
        for number, label in self.irrational.items():
            terms = (f"({c})*{self.name}^{k}" for k, c in enumerate(number.minimal))
            polynomial = checker.read(" + ".join(terms), {self.name: checker.Cell(checker.ONE).value()})
            yield (
                rf"Here ${label} \approx {number.decimal(12)}$ is real root number "
                rf"${number.index + 1}$, from the left, "
                f"of {tex.math(self.subject.notation.number(polynomial * int(polynomial.value.denom.LC)))}."
            )

    def _point(self, point: checker.Root) -> str:
        if (number := tex.algebraic(point)).rational is not None:
            return self.subject.notation.number(number.rational)
        return self.irrational.setdefault(number, rf"\xi_{{{len(self.irrational) + 1}}}")

    def _interval(self, first: int, last: int) -> str:
        cells = self.cells
        if first == last and cells[first].root:
            return rf"\{{{self._point(cells[first].root)}\}}"
        lower, upper = first - (cells[first].root is None), last + (cells[last].root is None)
        left = self._point(cells[lower].root) if lower >= 0 else r"-\infty"
        right = self._point(cells[upper].root) if upper < len(cells) else r"\infty"
        return (
            f"{'(' if (cells[first].root is None) else '['}{left}, {right}{')' if (cells[last].root is None) else ']'}"
        )

    def _model(self, value: checker.Number) -> checker.Model:
        return checker.Model(self.question, self.question.fixed | {self.name: value}, self.question.horizons[-1])

    def _at(self, cell: checker.Cell) -> checker.Model:
        return self._model(cell.value())

    def _reason(self, cell: checker.Cell) -> _Reason:
        question = self.question
        if isinstance(cell.outcome, checker.Excluded):
            fails = str(cell.outcome).startswith("the hypothesis")
            return _Reason(tex.name(cell.outcome) if fails else _NO_MODEL, ())
        if not isinstance(cell.outcome, bool):
            return _Reason("no argument", ())
        model, horizons, hints = self._at(cell), question.horizons, []
        if (
            failing := next((one for one in horizons if not question.true_at(model, one)), None)
        ) is None and question.onward:
            covers = [checker.covering(model, index) for index in range(len(model.comparisons(None)))]
            hints = [hint for cover in covers for hint in cover]
            horizons = list(range(horizons[0], max((checker.threshold(h) - h["step"] + 1 for h in hints), default=0)))
            failing = next((one for one in horizons if not question.true_at(model, one)), None)
        if failing is not None:
            return _Reason(self._failure(model, failing), [failing])
        if not cell.outcome:
            raise checker.Beyond("it fails only at a horizon that is not known")
        excused = next((one for one in horizons if self._failure(model, one)), None)
        horizons = [one for one in horizons if excused is None or one <= excused]
        text = f"each sign is as claimed at $T =$ {spans(horizons)}" if horizons else ""
        text += ", where the hypothesis on covariances comes to fail" * bool(excused)
        return _Reason(text + ("" if not hints else ", and later" if text else "every $T$"), horizons, hints)

    def _failure(self, model: checker.Model, horizon: int) -> str:
        """The first comparison that is false, with its true sign."""
        try:
            comparisons = model.comparisons(horizon)
        except checker.Undefined:
            return f"it divides by zero at $T = {horizon}$"
        for index, (left, relation, right) in enumerate(comparisons):
            if not checker.RELATIONS[relation](left, right):
                sign = "<" if left < right else ">" if left > right else "="
                return f"${self.subject.difference(index)}({horizon}) {sign} 0$"
        return ""

    def _cases(self, horizons: Sequence[int]) -> list[tuple[str, ...]]:
        """Each cell's formulas. A point shares those of an interval if they hold there, and otherwise has numbers."""
        found = [self._formulas(_formula_at(cell), horizons) for cell in self.cells]
        general = {case for case, cell in zip(found, self.cells, strict=True) if (cell.root is None)}
        return [
            case if case in general or not isinstance(cell.value(), Fraction) else self._formulas(cell.point, horizons)
            for case, cell in zip(found, self.cells, strict=True)
        ]

    def _formulas(self, value: checker.Number, horizons: Sequence[int]) -> tuple[str, ...]:
        subject, last = self.subject, max(horizons, default=self.question.horizons[0])
        blocks: list[str] = []
        try:
            model = self._model(value)
            blocks += *hypothesis_blocks(subject, model, last), *bound_blocks(subject, model, last)
            for horizon in horizons:
                blocks += moment_blocks(subject, model, [horizon])
                for index, (left, relation, right) in enumerate(model.comparisons(horizon)):
                    formula = f"{subject.difference(index)}({horizon}) = {subject.notation.number(left - right)}"
                    blocks.append(display(rf"{formula}, \allowbreak\quad\text{{claimed }} {RELATIONS[relation]} 0"))
        except (checker.Excluded, checker.Undefined, checker.Beyond):
            pass  # The table of reasons says what happens there.
        return tuple(blocks)

    def _lemma(self, cell: checker.Cell, hint: checker.Json) -> tuple[str, ...]:
        model = self._at(cell) if hint["at"] else self._model(_formula_at(cell))
        first, *rest = recurrence_blocks(self.subject, model, hint)
        return f"Let ${self.symbol} = {cell.root and self._point(cell.root)}$. " * bool(hint["at"]) + first, *rest


def _formula_at(cell: checker.Cell) -> checker.Formula:
    return checker.Place([cell.point], cell.root and cell.root[0]).variables()[0]


def _truth(cell: checker.Cell) -> str:
    return str(cell.outcome).lower() if isinstance(cell.outcome, bool) else "not judged"
