"""This package writes a proof for pdflatex: the model, definitions, lemmas, and each proposition with its proof.

The checker tests the argument first, and the proof is written from the checker's own numbers. So a written proof and a
certificate hold one argument.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from math import comb

from cisexact import budget, checker
from cisexact.algebra.regions.intervals import Interval
from cisexact.claims.certificates.arguments import argument
from cisexact.claims.certificates.document import claim_of
from cisexact.claims.certificates.question import with_tables
from cisexact.claims.certificates.tables import custom_estimators
from cisexact.claims.claim import Claim
from cisexact.claims.proofs.proof import Proof
from cisexact.deadline import timed
from cisexact.engines.paths.trajectories import count_paths
from cisexact.errors import LimitError, NoAnswerError
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.registry import resolve
from cisexact.render.exports.latex.cases import case_blocks
from cisexact.render.exports.latex.gradients import Derivatives
from cisexact.render.exports.latex.horizons import early_horizons, order_blocks, tail_blocks
from cisexact.render.exports.latex.hypotheses import (
    bound_blocks,
    constant_definitions,
    hypothesis_blocks,
    hypothesis_text,
)
from cisexact.render.exports.latex.moments import at_horizon, method_blocks, path_blocks, range_blocks, weight_blocks
from cisexact.render.exports.latex.notation import (
    RELATIONS,
    Notation,
    display,
    horizon_ranges,
    math,
    parenthesized,
    prose_list,
)
from cisexact.render.exports.latex.regions import Line, failure
from cisexact.render.exports.latex.setting import definition_blocks, model_blocks
from cisexact.render.exports.latex.subject import ProofSubject
from cisexact.render.text import latex_words

_MOST_PATHS, _MOST_SAMPLES = 64, 256
_MOST_COVARIANCES = 120
_PREAMBLE = r"""\documentclass{article}
\usepackage{amsmath,amsthm,booktabs}
\usepackage[margin=2cm]{geometry}
\newtheorem{proposition}{Proposition}
\newtheorem{lemma}{Lemma}
\raggedright
\raggedbottom
\setlength{\parskip}{1ex}
\setlength{\lineskiplimit}{4pt}
\setlength{\lineskip}{5pt}
\renewcommand{\arraystretch}{1.3}
\begin{document}"""


@timed
def latex_proof(proof: Proof, *, timeout: float | None = None) -> str:
    r"""A whole document for pdflatex, which states the verdict as a proposition and proves it.

    It holds all that the verdict rests on: the model with its Q and weights, the definition of each estimator, the
    number of episodes, the numbers that decide each hypothesis, the reason for each sign, and the lemmas that it uses.

    Parameters
    ----------
    proof : Proof
        A result of `prove` that is not undecided.
    timeout : float, optional
        Seconds after which `TimeLimitError` is raised.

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
        text = "\n\n".join(_document(proof, claim_of(proof)))
    except checker.Beyond as reason:
        raise NoAnswerError(f"the argument is past what can be written out: {reason}. Use a certificate") from None
    except (checker.Rejected, checker.Excluded) as reason:
        raise NoAnswerError(f"the checker rejects the argument: {reason}") from None
    budget.at_most(
        len(text), budget.PROOF_CHARACTERS, "characters", "the written proof", "use fewer horizons", "write a script"
    )
    return text


def _document(proof: Proof, claim: Claim) -> Iterator[str]:
    question, estimators = _question(proof, claim)
    subject = _subject(proof, question)
    notation, results = subject.notation, list(_results(subject, proof, estimators))
    yield from (
        _PREAMBLE,
        rf"\section*{{The model {latex_words(proof.model.name)}}}",
        *model_blocks(question, notation),
    )
    yield from (r"\section*{Definitions}", *definition_blocks(question, notation, subject.estimators))
    yield from [r"\section*{Lemmas}"] * bool(notation.lemmas)
    for fact, reason in notation.lemmas:
        yield from (_within("lemma", [fact]), _within("proof", [reason]))
    yield from (r"\section*{Result}", *results, "\\end{document}\n")


def _question(proof: Proof, claim: Claim) -> tuple[checker.Question, dict[str, Estimator]]:
    """The certificate as the checker reads it, and the estimators that it defines by tables."""
    own, document = custom_estimators(claim), with_tables(proof.to_dict(), proof.model, claim)
    document |= {"argument": argument(proof, claim, document)}
    if proof.gradient:
        derivatives = Derivatives(document, proof, own)
        return derivatives, derivatives.estimators
    question = checker.Question(document)
    return question, dict(zip(question.own, own.values(), strict=True))


def _subject(proof: Proof, question: checker.Question) -> ProofSubject:
    names = (one.name for one in proof.model.parameters)
    return ProofSubject(question, Notation(names, question, proof.gradient))


def _results(subject: ProofSubject, proof: Proof, own: Mapping[str, Estimator]) -> Iterator[str]:
    question, free = subject.question, len(subject.question.free)
    if not question.proved and all(value.rational is not None for value in proof.point.values()):
        checker.check_witness(question)
        yield from _counterexample(subject, proof, own)
        if question.regions:
            lemmas = list(subject.notation.lemmas)
            try:
                yield from _region(subject, proof)
            except (checker.Beyond, checker.Rejected) as problem:  # The counterexample stands.
                if isinstance(problem, checker.Rejected) and not own:  # Only a table may miss a branch.
                    raise
                subject.notation.lemmas = lemmas
    elif free == 1:
        yield from _region(subject, proof)
    elif free:
        if not question.proved or question.onward:
            raise checker.Beyond("with several parameters it needs finitely many horizons, or a witness in fractions")
        checker.need("points" in question.argument, "no list of cases was found that covers the ranges", checker.Beyond)
        with suppress(checker.Unsolved):
            checker.check_parts(question)
        ranges = {one.name: one.range for one in proof.model.parameters if one.name in question.free}
        opening = f"For all admissible parameters, {_scope(question)},"
        yield from _proposition(subject, opening, "", case_blocks(subject, ranges))
    else:
        model = checker.Model(question, question.fixed, question.horizons[-1])
        checker.need(question.is_true(model), "the statement is false")
        steps = _every_horizon(subject, model) if question.onward else _computed(subject, model, proof, own)
        yield from _proposition(subject, f"For {_scope(question)},", "", steps)


def _within(environment: str, paragraphs: Iterable[str]) -> str:
    return "\n".join([rf"\begin{{{environment}}}", "\n\n".join(filter(None, paragraphs)), rf"\end{{{environment}}}"])


def _proposition(subject: ProofSubject, before: str, after: str, steps: Iterable[str], last: int = 0) -> list[str]:
    """``last`` is the horizon of a counterexample."""
    question, comparisons = subject.question, subject.comparisons
    reach = question.reach(last or question.horizons[-1])
    consider = "Consider these hypotheses" + f", about what can happen by step ${reach}$" * (reach is not None) + "."
    formula = r"\quad\text{and}\quad\allowbreak ".join(f"{a} {RELATIONS[r]} {b}" for a, r, b in comparisons)
    hypotheses = [display(hypothesis_text(question, one), is_math=False) for one in question.hypotheses]
    statement = [consider * bool(hypotheses), *hypotheses, constant_definitions(question, last)]
    statement += before, display(formula + "." * (not after)), after
    definitions, claims = [], []
    for index, (left, relation, right) in enumerate(comparisons):
        subtracted = parenthesized(right) if "+" in right or "-" in right else right
        definitions.append(math(f"{subject.difference(index)}(T) = {left}" + f" - {subtracted}" * (right != "0")))
        claims.append(f"${subject.difference(index)}(T) {RELATIONS[relation]} 0$")
    opening = f"Put {prose_list(definitions)}. The statement is that {prose_list(claims)}."
    return [_within("proposition", statement), _within("proof", [opening, *steps, "This proves the proposition."])]


def _scope(question: checker.Question) -> str:
    horizons = rf"every $T \ge {question.horizons[0]}$" if question.onward else horizon_ranges(question.horizons)
    return f"$n = {question.episodes}$ and {horizons}" + ", wherever the hypotheses hold" * bool(question.hypotheses)


def _counterexample(subject: ProofSubject, proof: Proof, own: Mapping[str, Estimator]) -> list[str]:
    question, notation = subject.question, subject.notation
    values = {key: checker.read(text) for key, text in question.certificate["witness"].items()}
    model = checker.Model(question, question.fixed | values, question.horizons[-1])
    horizon = proof.horizon or next((one for one in question.horizons if not question.true_at(model, one)), None)
    if horizon is None:
        raise checker.Beyond("it fails only at a horizon that is not known")
    model = checker.Model(question, model.values, horizon)
    point = [f"${notation.names[key]} = {notation.number(value)}$" for key, value in values.items()]
    before = f"With {prose_list([*point, f'$n = {question.episodes}$', f'$T = {horizon}$'])}, "
    before += "the hypotheses hold, and yet " * bool(question.hypotheses) + "the statement"
    steps = [
        *_computed(subject, model, proof, own),
        f"So the statement is false, since {failure(subject, model, horizon)}.",
    ]
    return _proposition(subject, before, "is false.", steps, horizon)


def _computed(subject: ProofSubject, model: checker.Model, proof: Proof, own: Mapping[str, Estimator]) -> Iterator[str]:
    """A proof for finitely many horizons at given parameters: by a table of paths, if there is one short enough."""
    question = subject.question
    horizons = question.horizons if question.proved else [model.last]
    source, count = proof.model.at(question.certificate["witness"] or {}), _MOST_PATHS + 1
    with suppress(LimitError):
        count = count_paths(source, model.last) if len(horizons) == 1 else count
    is_pooled = any(map(model.is_joint, subject.estimators))
    is_listed = count <= _MOST_PATHS and (
        not is_pooled or comb(count + question.episodes - 1, count - 1) <= _MOST_SAMPLES
    )
    yield from _hypotheses(subject, model, horizons)
    yield from weight_blocks(subject, model, model.last, is_whole=is_listed)
    if is_listed:
        estimators = {one: own.get(one) or resolve("".join(one.split())) for one in (*subject.estimators, "ON")}
        yield from path_blocks(subject, model, source, estimators)
    else:
        yield from method_blocks(subject, model)
        yield from range_blocks(subject, model, horizons) if horizons[1:] else at_horizon(subject, model, model.last)


def _every_horizon(subject: ProofSubject, model: checker.Model) -> Iterator[str]:
    hints = [hint for index in range(len(subject.comparisons)) for hint in checker.covering(model, index)]
    early = early_horizons(subject.question, hints)
    yield from _hypotheses(subject, model, early or [model.last])
    yield from weight_blocks(subject, model, max(model.last, 2))
    yield from method_blocks(subject, model)
    yield from order_blocks(subject, model)
    for hint in hints:
        yield from tail_blocks(subject, model, hint)
    if early:
        yield "Only the horizons before those are left."
        yield from range_blocks(subject, model, early)


def _hypotheses(subject: ProofSubject, model: checker.Model, horizons: Iterable[int]) -> Iterator[str]:
    """Those on covariances are tested where the verdict needs them: at a counterexample, or where they excuse one."""
    question, listed = subject.question, list(horizons)
    needed = next((one for one in listed if failure(subject, model, one)), None) if question.hypotheses else None
    fitting = [one for one in listed if len(model.states) * comb(one + 1, 2) <= _MOST_COVARIANCES]
    shown = needed or max(fitting, default=1)
    for one in question.hypotheses:
        yield from hypothesis_blocks(subject, model, one, shown)
    if question.proved and any(one.endswith("covariances") for one in question.hypotheses):
        if needed:
            yield f"It then fails at every later horizon too, so nothing is claimed from $T = {needed}$ on."
        elif shown < listed[-1] or question.onward:
            yield "Later covariances are not needed, since the statement is shown below to hold whatever they are."
    yield from bound_blocks(subject, model, listed)


def _region(subject: ProofSubject, proof: Proof) -> list[str]:
    question = subject.question
    allowed = next(one.range for one in proof.model.parameters if one.name in question.free)
    line = Line(subject, _subject(proof, question), Interval.of(allowed))
    if not line.where(question.proved) or (question.proved and line.gaps):
        raise checker.Beyond(next(iter(line.gaps), "no value of the parameter bears it out"))
    is_exact = "region" in question.regions and not line.gaps
    checker.need(not is_exact or line.where(True) == proof.region, "it finds another region")
    checker.need(not question.proved or not line.where(False), "the statement is false for some values")
    signs, before, verbs = line.signs, _scope(question), {True: "holds", False: "is false"}
    if question.onward or question.horizons[1:]:  # Where the statement is false, it may be so at one horizon alone.
        horizons = (
            rf"$T \ge {question.horizons[0]}$" if question.onward else f"one of {horizon_ranges(question.horizons)}"
        )
        horizons += " that meets the hypotheses" * bool(question.hypotheses)
        before, verbs = (
            f"$n = {question.episodes}$",
            {True: f"holds at every {horizons}", False: f"is false at some {horizons}"},
        )
    after = ", and ".join(
        rf"{verb} if ${signs.symbol} \in {signs.set_of(parts)}$"
        for truth, verb in verbs.items()
        if (parts := line.where(truth))
    )
    rest = "No other value is admissible" + " and meets the hypotheses" * bool(question.hypotheses)
    sentences = [f"{after}.", f"{'Nothing is claimed for the other values' if line.gaps else rest}."]
    sentences += signs.definitions()
    return _proposition(subject, f"For {before}, the statement", " ".join(sentences), line.blocks())
