"""This view shows why one estimator beats another: the findings in sentences, and then the numbers."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain

from cisexact.algebra.numbers.exact import total
from cisexact.analysis.explaining.explain import Explanation, TermConditioning
from cisexact.analysis.explaining.marginals import Marginal, MarginalsByStep
from cisexact.analysis.explaining.term_variances import MIRRORED, PairRanking, Relation, VarianceSplit
from cisexact.analysis.setting import Answer, Unanswered
from cisexact.render.document import Block, Document, Heading, Inline, Paragraph, Remark, Table, TableCell, Value
from cisexact.render.views.common import abridged, noted, reasons, rounding, short_value, title, validity_remarks
from cisexact.render.views.computed.efficiency import bounds
from cisexact.render.views.computed.total_variance import total_variance

_STEPS_SHOWN = 6
_MARGINALS_SHOWN = 30
_ENTRIES_NAMED = 3


def explanation(result: Explanation) -> Document:
    splits = {name: one for name, one in result.estimators.items() if isinstance(one, VarianceSplit)}
    pairs = sorted(result.pairs, key=lambda pair: not pair.reversed)
    blocks: list[Block] = [
        title(result.model_name, result.horizon),
        *(Paragraph(*_finding(pair, splits[pair.first], splits[pair.second])) for pair in pairs),
        _summary(result.estimators),
        *reasons(result.estimators.values()),
    ]
    for split in splits.values():
        blocks += _matrix(split)
    blocks += _part("law of total variance", result.conditionings, lambda found: chain(*map(_conditioning, found)))
    for name, one in result.total_variance.items():
        blocks += _part(f"law of total variance for {name}", one, lambda found: total_variance(found).blocks)
    blocks += _part("efficiency bounds", result.bounds, lambda found: bounds(found).blocks)
    blocks += _part("marginals", result.marginals, _marginals)
    blocks += _part("stationary laws", result.stationary, _stationary)
    if not isinstance(result.stationary, Unanswered) and set(result.stationary_valid_where) - set(result.valid_where):
        blocks.append(Remark(f"The stationary laws need {', '.join(result.stationary_valid_where)}."))
    where = validity_remarks(result.valid_where)  # Said once, at the end.
    kept = (block for block in blocks if block not in where)
    return noted(Document(*kept, *where, *rounding(result.rounding), data=_data(result.estimators)), result.notes)


def _finding(pair: PairRanking, first: VarianceSplit, second: VarianceSplit) -> Iterator[Inline]:
    a, b = pair.first, pair.second
    ranking = _order(a, pair.variance, b)
    if first.covariance == second.covariance:
        yield f"The terms of {a} and {b} have the same variances and covariances, so {ranking}."
        return
    if pair.per_step is None:
        yield f"No order of the per-step variances of {a} and {b} was proved for all values of the parameters"
        yield f", but {ranking}." if ranking else "."
        return
    if pair.per_step == "==":
        yield f"The per-step variances of {a} and {b} have the same sum"
    elif pair.each_term:
        yield f"Each {a} term has no more variance than its {b} term"
    else:
        yield f"The per-step variances of {a} add up to {'less' if pair.per_step == '<' else 'no more'} than {b}'s"
    if pair.reversed:
        yield from _reversal(pair, first, second)
        yield f" The covariances reverse the ranking: {ranking}."
    elif pair.per_step == "==" == pair.variance:
        yield f", and so do their covariances: {ranking}."
    elif pair.per_step == "==":
        yield ", so the covariances decide" + (f": {ranking}." if ranking else "; no order of them was proved.")
    elif pair.variance == "==":
        yield f", but the covariances cancel the difference: {ranking}."
    elif pair.reversed is None:
        yield f", but {ranking}." if ranking else ". Whether the covariances reverse that was not decided."
    else:
        yield ", and the covariances do not reverse that" + (f": {ranking}." if ranking else ".")


def _order(a: str, relation: Relation | None, b: str) -> str:
    if relation in (">", ">="):
        a, relation, b = b, MIRRORED[relation], a
    return f"Var {a} {relation.replace('==', '=')} Var {b}" if relation else ""


def _reversal(pair: PairRanking, first: VarianceSplit, second: VarianceSplit) -> Iterator[Inline]:
    a, b = pair.first, pair.second
    if len(first.means) == 2:
        yield from (f", but {b}'s two terms have covariance ", short_value(second.covariance[0][1]))
        yield from (f" and {a}'s have ", short_value(first.covariance[0][1]), ".")
        return
    yield from (f", but {b}'s cross-step covariances add up to ", short_value(second.cross_step))
    yield from (f" and {a}'s to ", short_value(first.cross_step), ".")
    if count := len(pair.entries):
        yield f" {a} has the larger covariance at {count:,} pair{'s' * (count > 1)} of steps"
        yield ", among them " if count > _ENTRIES_NAMED else ": "
        for i, (t, k) in enumerate(pair.entries[:_ENTRIES_NAMED]):
            yield from (f"{'; ' * bool(i)}({t}, {k}), with ", short_value(first.covariance[t - 1][k - 1]))
            yield from (" against ", short_value(second.covariance[t - 1][k - 1]))
        yield "."


def _summary(answers: Mapping[str, VarianceSplit | Unanswered]) -> Table:
    def cells(one: VarianceSplit | Unanswered) -> Sequence[TableCell]:
        if isinstance(one, Unanswered):
            return [None] * 3
        return [short_value(value) for value in (one.per_step, one.cross_step, one.variance)]

    columns = ["estimator", "per-step variances", "cross-step covariances", "variance"]
    return Table(columns, ([name, *cells(one)] for name, one in answers.items()))


def _shown(horizon: int, most: int = _STEPS_SHOWN) -> list[int]:
    """Indices of the steps to show: all, or the first few and the last."""
    return list(range(horizon)) if horizon <= most else [*range(most - 1), horizon - 1]


def _part(name: str, answer: Answer | Unanswered, blocks: Callable[[Answer], Iterable[Block]]) -> Iterable[Block]:
    return [Remark(f"No {name}: {answer.reason.rstrip('.')}.")] if isinstance(answer, Unanswered) else blocks(answer)


def _matrix(split: VarianceSplit) -> list[Block]:
    steps = _shown(len(split.means))
    rows = (
        [str(t + 1), short_value(split.means[t]), *(short_value(split.covariance[t][k]) for k in steps)] for t in steps
    )
    return [
        Heading(f"The terms of {split.estimator}"),
        Table(["t", "mean", *(f"Cov(t, {k + 1})" for k in steps)], rows),
        *abridged(len(steps), len(split.means), "steps"),
    ]


def _conditioning(one: TermConditioning) -> list[Block]:
    steps, columns = _shown(len(one.total)), (one.total, one.between, one.within)
    rows = [[str(t + 1), *(short_value(column[t]) for column in columns)] for t in steps]
    before, after = one.theorem
    others = ((own, known) for own, known in ((one.before, before), (one.after, after)) if own != known)
    return [
        Heading(f"The law of total variance, from {one.before} to {one.after}"),
        Paragraph(
            f"Each {after} term is the expectation of the {before} term Y given φ, {one.given}. "
            "That removes E Var(Y|φ) from the term, and promises nothing about the covariances.",
            *(f" {own} equals {known}, and its terms have the same moments." for own, known in others),
        ),
        Table(["t", "Var Y", "Var E[Y|φ]", "E Var(Y|φ)"], [*rows, ["sum", *(short_value(total(c)) for c in columns)]]),
        *abridged(len(steps), len(one.total), "steps"),
    ]


_MARGINAL_COLUMNS = ("state", "action", "target", "behavior", "ratio")


def _marginal(one: Marginal) -> list[TableCell]:
    ratio = None if one.ratio is None else short_value(one.ratio)
    action = "(any)" if one.action is None else str(one.action)
    return [str(one.state), action, short_value(one.target), short_value(one.behavior), ratio]


def _marginals(steps: Sequence[MarginalsByStep]) -> list[Block]:
    count = sum(map(len, steps))
    shown = range(len(steps)) if count <= _MARGINALS_SHOWN else _shown(len(steps), 3)
    rows = [[str(t + 1), *_marginal(one)] for t in shown for one in steps[t][:_MARGINALS_SHOWN]]
    table = Table(["t", *_MARGINAL_COLUMNS], rows)
    return [Heading("The marginals at each step"), table, *abridged(len(rows), count, "marginals")]


def _stationary(law: MarginalsByStep) -> list[Block]:
    table = Table(_MARGINAL_COLUMNS, map(_marginal, law[:_MARGINALS_SHOWN]))
    heading = Heading("The stationary laws, as long-run averages from the start")
    return [heading, table, *abridged(len(table.rows), len(law), "rows")]


def _data(answers: Mapping[str, VarianceSplit | Unanswered]) -> Table:
    rows: list[list[TableCell]] = []
    for name, one in answers.items():
        if isinstance(one, Unanswered):
            rows.append([name, None, None, None, one.reason])
            continue
        entries = ((t, k, value) for t, row in enumerate(one.covariance, 1) for k, value in enumerate(row, 1))
        rows += ([name, str(t), str(k), Value(value), None] for t, k, value in entries)
    return Table(["estimator", "t", "k", "covariance", "reason"], rows)
