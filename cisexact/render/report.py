"""A report is one HTML file with everything about a model. It has no script, and loads nothing."""

import os
from base64 import b64encode
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing, suppress
from functools import partial
from html import escape
from itertools import islice

from cisexact.analysis.horizon.formula import formulas
from cisexact.analysis.horizon.growth import growth
from cisexact.analysis.moments.exact import compare_exactly
from cisexact.analysis.planning.advice import advise
from cisexact.analysis.setting import positive_integer
from cisexact.claims.checking.check import check
from cisexact.deadline import checked_seconds
from cisexact.engines.question import Memory
from cisexact.engines.solver import sharing
from cisexact.errors import CisexactError
from cisexact.estimators.estimator import Estimator, declared
from cisexact.estimators.registry import EstimatorLike, resolve_all
from cisexact.model.io.files import write_whole
from cisexact.model.loading import ModelSource, exact_model
from cisexact.model.model import Model
from cisexact.progress import track
from cisexact.render import view
from cisexact.render.document import ClaimText, Document, Paragraph, Remark, Table
from cisexact.render.plots import KINDS, kinds_for, picture
from cisexact.render.text import visible
from cisexact.render.views.claims.check import check_setting, covers, details
from cisexact.render.views.common import gradients_of
from cisexact.render.views.model import model_table
from cisexact.render.writers import html
from cisexact.result import Result
from cisexact.worker import Worker

SECONDS_FOR_A_PART = 60.0
_UNFOLDED_ROWS = 24

_NEED_VALUES = (
    "The pictures against the horizon and the episodes, the laws and the covariances need a value for each parameter."
)

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1a1a1a; background: #fff; max-width: 60rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #bbb }
h3 { font-size: 1rem; margin: 1.5rem 0 .4rem }
h3, .line { overflow-x: auto; overflow-y: hidden; padding: .15rem 0 }
.line { margin: .3rem 0 }
.equation math { margin: .2rem 0 }
table { border-collapse: collapse; margin: .6rem 0; display: block; overflow-x: auto; overflow-wrap: normal }
th, td { padding: .2rem 1.2rem .2rem 0; border-bottom: 1px solid #ddd; font-variant-numeric: tabular-nums;
         vertical-align: baseline }
th { border-bottom-color: #555 }
nav { display: flex; flex-wrap: wrap; gap: 0 1rem } nav a, summary::marker { color: #0060a0 }
math { font-size: 1.1em; text-indent: 0 }
.note { color: #555 }
.claim { border-bottom: 1px solid #ddd; padding: .4rem 0 } .claim h3 { display: inline }
.claim > div { margin-left: 1.1rem } summary { cursor: pointer }
.verdict { display: block; margin-left: 1.1rem; color: #555 } .holds { color: #00694d } .violated { color: #b03000 }
@media (max-width: 40rem) { th, td { padding-right: .6rem } table { font-size: .9rem } }
sup { line-height: 0 }
figure { margin: 1.5rem 0 } img { max-width: 100% } figcaption { font-weight: bold }
"""


def report(
    model: ModelSource,
    out: str | os.PathLike[str] | None = None,
    *,
    estimators: EstimatorLike | Iterable[EstimatorLike] | None = None,
    episodes: int = 1,
    timeout: float | None = SECONDS_FOR_A_PART,
) -> str:
    """Write everything about a model as one HTML page, which has no script and loads nothing.

    It has the model, the variances, the formulas, growth, the claims, the advice and the pictures. A part that does
    not apply, or that passes a limit, says so instead.

    Parameters
    ----------
    model : Model, path, catalog name or dict
    out : path, optional
        The file to write.
    estimators : str, Estimator or iterable of them, optional
        By default IS, PDIS, SIS and ON.
    episodes : int, default 1
        How many episodes each estimate reads. Formulas, growth and the built-in claims are always about one.
    timeout : float or None, default 60
        Seconds for each part.

    Returns
    -------
    str
        The page.

    Examples
    --------
    >>> import cisexact as cx
    >>> page = cx.report("theorem-6-bandit", estimators="IS", episodes=10)
    >>> page.startswith("<!DOCTYPE html>"), "n = 10 episodes" in page
    (True, True)
    """
    chosen, episodes = resolve_all(estimators), positive_integer("the number of episodes", episodes)
    model = declared(exact_model(model), chosen)
    checked_seconds(timeout)
    with suppress(ImportError):  # Once here, and not again in the process of each part.
        import latex2mathml.converter  # noqa: F401
        import matplotlib.figure  # noqa: F401
    single = [Remark("These are for one episode.")] * (episodes > 1)
    sections: dict[str, list[Callable[[], str]]] = {
        "Model": [partial(_model, model)],
        "Variances": [partial(_answer, partial(compare_exactly, model, chosen, episodes=episodes))],
        "Formulas": [partial(_answer, partial(formulas, model, chosen), *single)],
        "Growth": [partial(_answer, partial(growth, model, chosen), *single)],
        "Claims": [partial(_claims, model, episodes)],
        "Advice": [partial(_answer, partial(advise, model, estimators=chosen, exact=False))],
        "Pictures": [partial(_figure, model, kind, chosen, episodes) for kind in kinds_for(model)],
    }
    if model.free_parameters:
        sections["Pictures"].append(partial(html.write, Document(Remark(_NEED_VALUES))))
    name, description = escape(visible(model.name)), escape(visible(model.description))
    links = "".join(f'<a href="#{section.lower()}">{section}</a>' for section in sections)
    count = f"Each estimate reads n = {episodes} episode{'s' * (episodes > 1)}."
    for parameter in gradients_of(chosen):
        count += escape(f" Except in the claims, the estimators are gradients in {visible(parameter)}.")
    lines = [f"<h1>{name}</h1>", f"<p>{description}</p>", f"<p>{count}</p>", f"<nav>{links}</nav>"]
    with closing(_written([one for parts in sections.values() for one in parts], timeout)) as written:
        for section, parts in track(sections.items(), "Writing the report", len(sections)):
            lines += [f'<section id="{section.lower()}"><h2>{section}</h2>', *islice(written, len(parts)), "</section>"]
    head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{name}</title>'
    page = "\n".join(["<!DOCTYPE html>", f'<html lang="en"><head>{head}<style>{_STYLE}</style></head><body>', *lines])
    page += "\n</body></html>\n"
    if out is not None:
        write_whole(out, page)
    return page


def _written(parts: Sequence[Callable[[], str]], timeout: float | None) -> Generator[str, None, None]:
    """Each part, or why it is left out. They share a process, and so what it has cached, until one takes too long."""

    memory = Memory()

    def make(index: int) -> str:
        try:
            with sharing(memory):
                return parts[index]()
        except CisexactError as error:
            return _left_out(error)

    if timeout is None:
        yield from map(make, range(len(parts)))
        return
    pending = deque(range(len(parts)))
    while pending:
        with Worker(make) as worker:
            try:
                while pending:
                    yield worker.call(pending.popleft(), seconds=timeout)
                return
            except CisexactError as error:
                reason = _left_out(error)
        yield reason


def _left_out(error: CisexactError) -> str:
    return html.write(Document(Remark(f"Left out: {str(error).rstrip('.')}.")))


def _model(model: Model) -> str:
    """A long table is folded, so that the results are on the first screen."""
    table, *notes, facts = model_table(model)
    size = f"There {'is 1 state' if len(model.states) == 1 else f'are {len(model.states):,} states'}."
    ranges = ", ".join(f"{one.name} in {one.range}" for one in model.parameters if one.name in model.free_parameters)
    free = [Paragraph(ClaimText(f"Left free: {', '.join([ranges, *model.assumptions])}"), ".")] if ranges else []
    listed = html.write(Document(table, *notes))
    if isinstance(table, Table) and len(table.rows) > _UNFOLDED_ROWS:
        listed = f"<details><summary>The transitions and the policies</summary>{listed}</details>"
    return html.write(Document(Paragraph(size), facts, *free)) + listed


def _answer(question: Callable[[], Result], *notes: Remark) -> str:
    """Without its title, which would repeat the model's name."""
    result = question()
    _, *blocks = view(result).blocks
    horizon = [Paragraph(f"The horizon is T = {steps}.")] if (steps := getattr(result, "horizon", None)) else []
    return html.write(Document(*notes, *horizon, *map(Remark, getattr(result, "warnings", ())), *blocks))


def _claims(model: Model, episodes: int) -> str:
    """Each statement with its verdict, which opens to the hypotheses and the numbers. A violated one starts open."""
    result = check(model, episodes=episodes if episodes > 1 and model.claims else None)
    lines = [html.write(Document(*check_setting(result)))]
    for one in result.claims.values():
        title, *blocks = details(one)
        assert isinstance(title, Paragraph)
        scope = "" if one.verdict == "undecided" else f": {covers(one)}"
        remark = " (known to be false in this form)" * one.known_false
        verdict = f'<b class="{one.verdict}">{one.verdict.replace("-", " ")}</b>{html.inline(ClaimText(scope), remark)}'
        summary = f'<summary><h3>{html.inline(*title.parts)}</h3><span class="verdict">{verdict}</span></summary>'
        body = html.write(Document(*blocks))
        lines.append(f'<details class="claim"{" open" * (one.verdict == "violated")}>{summary}{body}</details>')
    return "\n".join(lines)


def _figure(model: Model, kind: str, estimators: tuple[Estimator, ...], episodes: int) -> str:
    try:
        image = b64encode(picture(model, kind, estimators, "svg", episodes)).decode()
    except CisexactError as error:
        raise type(error)(f"“{KINDS[kind]}”, since {error}") from None
    source = f"data:image/svg+xml;base64,{image}"
    return f'<figure><figcaption>{KINDS[kind]}</figcaption><img alt="{KINDS[kind]}" src="{source}"></figure>'
