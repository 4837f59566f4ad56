"""A proof as a document for pdflatex: the model, the definitions, and each proposition with its proof.

The checker tests the argument first, and the numbers in the proof are those that it derived.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from fractions import Fraction
from operator import sub
from typing import cast

from cisexact import checker
from cisexact.claims.certificates.arguments import argument
from cisexact.claims.certificates.document import claim_of, estimators_of, recorded
from cisexact.claims.certificates.question import question as asked
from cisexact.claims.certificates.tables import own_estimators, tables
from cisexact.claims.claim import Claim
from cisexact.claims.proofs.proof import Proof
from cisexact.engines.paths.trajectories import count_paths
from cisexact.errors import LimitError, NoAnswerError
from cisexact.estimators.builtin.classical import ON
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.gradients.gradient import gradient
from cisexact.render.exports import notation as tex
from cisexact.render.exports.horizons import recurrence_blocks, spans
from cisexact.render.exports.moments import (
    Subject,
    bound_blocks,
    comparison_blocks,
    hypothesis_blocks,
    method_blocks,
    moment_blocks,
    path_blocks,
)
from cisexact.render.exports.notation import Notation, display, listing
from cisexact.render.exports.regions import Line
from cisexact.render.exports.setting import BOUNDS, HYPOTHESES, definition_blocks, model_blocks

_MOST_PATHS = 256
_LARGEST_COVARIANCE_TABLE = 6
_EARLY_SHOWN = 10
_MOST_CHARACTERS = 10**6
_PREAMBLE = r"""\documentclass{article}
\usepackage{amsmath,amsthm,booktabs}
\usepackage[margin=2cm]{geometry}
\newtheorem{proposition}{Proposition}
\raggedright
\setlength{\parskip}{1ex}
\setlength{\lineskiplimit}{4pt}
\setlength{\lineskip}{5pt}
\renewcommand{\arraystretch}{1.3}
\begin{document}"""


def latex_proof(proof: Proof) -> str:
    r"""A whole document for pdflatex, which states the verdict as a proposition and proves it.

    It holds all that the verdict rests on: the model with its Q and weights, the definition of each estimator or its
    value on each path, the number of episodes, the assumptions, and the numbers that decide each hypothesis.

    Parameters
    ----------
    proof : Proof
        A result of `prove` that is not undecided.

    Returns
    -------
    str
        The LaTeX source. If the argument is past the independent checker, `NoAnswerError` says why.

    Examples
    --------
    >>> import cisexact as cx
    >>> source = cx.latex_proof(cx.prove("counterexample-a", "Var(IS) < Var(PDIS)"))
    >>> r"\mathrm{Var}(\mathrm{IS}) < \mathrm{Var}(\mathrm{PDIS})" in source
    True
    """
    try:
        text = _document(proof, claim_of(proof))
    except checker.Beyond as reason:
        raise NoAnswerError(f"the argument is past what can be written out: {reason}. Use a certificate") from None
    except checker.Rejected as reason:
        raise NoAnswerError(f"the checker rejects the argument: {reason}") from None
    if len(text) > _MOST_CHARACTERS:
        raise LimitError(f"the proof would have {len(text):,} characters. Use fewer horizons, or write a script")
    return text


def _document(proof: Proof, claim: Claim) -> str:
    document = asked(proof.to_dict(), proof.model, claim) | {"values": recorded(proof, claim)}
    own = own_estimators(claim)
    if proof.gradient:  # The checker takes the value from ON, and has no derivatives of its own.
        own = {"ON": gradient(ON, proof.gradient)} | own
    elif "ON" in own:
        raise NoAnswerError("a written proof takes the value from the built-in ON. Give your estimator another name")
    listed = {_spaced(name): table for name, table in tables(proof.to_dict(), proof.model, own).items()}
    document |= {"gradient": None, "argument": {} if own else argument(proof, claim, document)}
    question = checker.Question(document)
    question.own = listed
    estimators = {_spaced(name): one for name, one in (own | estimators_of(claim)).items()}
    notation = Notation(
        (one.name for one in proof.model.parameters), proof.model.free_parameters, question.model["discount"]
    )
    subject = Subject(question, notation, list(estimators))
    results = list(_results(subject, proof, estimators))
    blocks = [_PREAMBLE, rf"\section*{{The model {tex.name(proof.model.name)}}}", *model_blocks(question, notation)]
    blocks += r"\section*{Definitions}", *definition_blocks(question, notation, subject.estimators)
    if proof.gradient:
        blocks.append(
            f"These estimators are derivatives in ${notation.names[proof.gradient]}$, through the target alone. Here "
            "$v$ stands for the derivative of the value, which is the mean of ON."
        )
    return "\n\n".join([*blocks, r"\section*{Result}", *results, "\\end{document}\n"])


def _spaced(name: str) -> str:
    return " ".join(checker.tokens(name))


def _results(subject: Subject, proof: Proof, estimators: Mapping[str, Estimator]) -> Iterator[str]:
    question, free = subject.question, len(subject.question.free)
    if not question.proved and (not free or all(value.rational is not None for value in proof.point.values())):
        checker.check_witness(question)
        yield from _counterexample(subject, proof, estimators)
        if free == 1 and question.regions:
            with suppress(checker.Beyond, *[checker.Rejected] * bool(question.own)):  # The counterexample stands.
                yield from _region(subject)
    elif free == 1:
        yield from _region(subject)
    elif free:
        yield from _by_solver(subject)
    else:
        checker.check_parts(question)
        model = checker.Model(question, question.fixed, question.horizons[-1])
        steps = _every_horizon(subject, model) if question.onward else _computed(subject, model, proof, estimators)
        yield from _proposition(subject, f"For {_horizons(question)},", "", steps)


def _proposition(subject: Subject, before: str, after: str, steps: Iterator[str]) -> Iterator[str]:
    question = subject.question
    formula = BOUNDS[question.bound] if question.bound else subject.notation.statement(question.conclusion)
    hypotheses = "; ".join(HYPOTHESES[one] for one in question.hypotheses)
    parts = [
        before,
        display(formula + ("" if after else ".")),
        after,
        f"The hypotheses are: {hypotheses}." * bool(hypotheses),
    ]
    yield "\\begin{proposition}\n" + "\n\n".join(filter(None, parts)) + "\n\\end{proposition}"
    yield "\\begin{proof}\n" + "\n\n".join(steps) + "\n\nThis proves the proposition.\n\\end{proof}"


def _horizons(question: checker.Question) -> str:
    text = rf"every $T \ge {question.horizons[0]}$" if question.onward else f"$T =$ {spans(question.horizons)}"
    return f"$n = {question.episodes}$ and {text}" + (", wherever the hypotheses hold" if question.hypotheses else "")


def _counterexample(subject: Subject, proof: Proof, estimators: Mapping[str, Estimator]) -> Iterator[str]:
    question, notation = subject.question, subject.notation
    values = {name: checker.read(text) for name, text in question.certificate["witness"].items()}
    point = [f"${notation.names[name]} = {notation.number(value)}$" for name, value in values.items()]
    model = checker.Model(question, question.fixed | values, proof.horizon or question.horizons[-1])
    horizon = proof.horizon or next((one for one in question.horizons if not question.true_at(model, one)), None)
    if horizon is None:
        raise checker.Beyond("it fails only at a horizon that is not known")
    model = checker.Model(question, model.values, horizon)
    before = f"With {listing([*point, f'$n = {question.episodes}$', f'$T = {horizon}$'])}, "
    before += "the hypotheses hold, and yet " * bool(question.hypotheses) + "this is false:"
    yield from _proposition(subject, before, "", _computed(subject, model, proof, estimators))


def _computed(
    subject: Subject, model: checker.Model, proof: Proof, estimators: Mapping[str, Estimator]
) -> Iterator[str]:
    """A proof for finitely many horizons at given parameters: by a table of paths, if there is one short enough."""
    horizons = subject.question.horizons if subject.question.proved else [model.last]
    source, count = proof.model.at(subject.question.certificate["witness"] or {}), _MOST_PATHS + 1
    with suppress(LimitError):
        count = count_paths(source, model.last) if len(horizons) == 1 else count
    if count <= _MOST_PATHS:
        yield from path_blocks(subject, model, source, {"ON": ON} | dict(estimators))
    else:
        yield from method_blocks(subject)
        yield from moment_blocks(subject, model, horizons)
    shown = horizons[-1] if horizons[-1] <= _LARGEST_COVARIANCE_TABLE else horizons[0]
    yield from hypothesis_blocks(subject, model, shown)
    yield from bound_blocks(subject, model, model.last)
    yield from comparison_blocks(subject, model, horizons)


def _every_horizon(subject: Subject, model: checker.Model) -> Iterator[str]:
    first = subject.question.horizons[0]
    hints = [hint for index in range(subject.relations) for hint in checker.covering(model, index)]
    yield from method_blocks(subject)
    yield from hypothesis_blocks(subject, model, first)
    yield from bound_blocks(subject, model, first)
    yield _differences(subject)
    for hint in hints:
        yield from recurrence_blocks(subject, model, hint)
    if early := range(first, max(checker.threshold(hint) - hint["step"] + 1 for hint in hints)):
        yield f"That leaves at most $T =$ {spans(early)}, for which the recursion gives the sides exactly."
        yield from comparison_blocks(subject, model, early[:_EARLY_SHOWN])
    later = early[_EARLY_SHOWN:]
    for index in range(subject.relations) if later and not subject.question.hypotheses else ():
        gap, horizon = min((abs(cast(Fraction, sub(*model.comparisons(one)[index][::2]))), one) for one in later)
        yield (
            f"At $T =$ {spans(later)}, the exact values of ${subject.difference(index)}$ have the claimed sign too. "
            f"The one nearest to $0$ is at $T = {horizon}$, where its size is about ${tex.decimal(gap)}$."
        )
    if later and subject.question.hypotheses:
        yield from comparison_blocks(subject, model, later)


def _differences(subject: Subject) -> str:
    if subject.relations == 1:
        return "Let $f(T)$ be the left side less the right."
    return "Let $f_i(T)$ be the left side less the right in comparison number $i$ of the statement."


def _region(subject: Subject) -> Iterator[str]:
    question = subject.question
    checker.check_line(question)
    line = Line(subject)
    true, false = (line.where(cell.outcome is wanted for cell in line.cells) for wanted in (True, False))
    steps = [*method_blocks(subject), _differences(subject), *line.proof_blocks()]
    after = rf"holds for all ${line.symbol} \in {true}$."
    if any(cell.outcome is False for cell in line.cells):
        after += rf" For each ${line.symbol} \in {false}$ it is false."
    if not any(isinstance(cell.outcome, checker.Beyond) for cell in line.cells):
        after += " No other value is admissible" + " and meets the hypotheses" * bool(question.hypotheses) + "."
    after = " ".join([after, *line.number_blocks()])
    yield from list(_proposition(subject, f"For {_horizons(question)}, the statement", after, iter(steps)))


def _by_solver(subject: Subject) -> Iterator[str]:
    question, notation = subject.question, subject.notation
    with suppress(checker.Unsolved):
        checker.check_parts(question)
    if not question.proved or question.onward or not question.certificate["values"]:
        raise checker.Beyond("with several parameters it needs one formula for each side, or a witness in fractions")
    steps = [
        *method_blocks(subject),
        "Wherever no probability that depends on the parameters is $0$, they are as follows.",
    ]
    for one in question.certificate["values"]:
        lines = [f"v = {notation.formula(one['value'])}"]
        for name, moments in one["estimators"].items():
            for function, key in ((r"\mathrm{E}", "mean"), (r"\mathrm{Var}", "variance")):
                lines.append(f"{function}({tex.estimator(name)}) = {notation.formula(moments[key])}")
        gaps = (f"{sides['left']} - ({sides['right']})" for sides in one["sides"])
        lines += [rf"\text{{left}} - \text{{right}} = {notation.formula(gap)}" for gap in gaps]
        steps += f"At $T = {one['horizon']}$:", *map(display, lines)
    cases = len(question.argument["points"])
    steps.append(
        f"The parameters fall into ${cases}$ {'case' if cases == 1 else 'cases'}, by which probabilities vanish and "
        "where there is a model, and each case has such formulas. That no admissible value violates the statement is "
        "then a question about the signs of polynomials. The solver z3 decides it exactly, and finds no such value. "
        "This last step rests on the solver: the certificate of this proof holds the question in SMT-LIB."
    )
    yield from _proposition(subject, f"For all admissible parameters, {_horizons(question)},", "", iter(steps))
