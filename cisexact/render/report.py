"""One HTML file with everything about a model. It has no script, and loads nothing."""

import os
from base64 import b64encode
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from html import escape

from cisexact.analysis.horizon.formula import formulas
from cisexact.analysis.horizon.growth import growth
from cisexact.analysis.moments.exact import compare
from cisexact.analysis.planning.advice import advise
from cisexact.claims.check import check
from cisexact.deadline import checked_seconds, within
from cisexact.errors import CisexactError
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.registry import EstimatorLike, resolve_all
from cisexact.model.io.files import write_whole
from cisexact.model.io.loading import ModelSource, exact_model
from cisexact.model.model import Model
from cisexact.progress import track
from cisexact.render import view
from cisexact.render.document import Document, Heading, Note
from cisexact.render.plots import KINDS, default_kind, picture
from cisexact.render.text import visible
from cisexact.render.views.model import model_table
from cisexact.render.writers import html
from cisexact.result import Result

SECONDS_FOR_A_PART = 60.0

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1a1a1a; background: #fff; max-width: 60rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #bbb }
h3 { font-size: 1rem; margin: 1.5rem 0 .4rem }
p { margin: .35rem 0; overflow-x: auto; overflow-y: hidden; padding: .1rem 0 }
table { border-collapse: collapse; margin: .6rem 0; display: block; overflow-x: auto; overflow-wrap: normal }
th, td { padding: .2rem 1.2rem .2rem 0; border-bottom: 1px solid #ddd; font-variant-numeric: tabular-nums }
td { max-width: 21rem; overflow-wrap: break-word }
p:has(math) { white-space: nowrap }
th { border-bottom-color: #555 }
nav a { margin-right: 1rem; color: #0060a0 }
math { math-style: normal; font-size: 1.1em }
.note { color: #555 }
figure { margin: 1.5rem 0 } img { max-width: 100% } figcaption { color: #555 }
"""


def report(
    model: ModelSource,
    out: str | os.PathLike[str] | None = None,
    *,
    estimators: EstimatorLike | Iterable[EstimatorLike] | None = None,
    timeout: float | None = SECONDS_FOR_A_PART,
) -> str:
    """The page, which is also written to ``out``. A part that does not apply, or passes a limit, says so instead."""
    model, chosen = exact_model(model), resolve_all(estimators)
    checked_seconds(timeout)
    with suppress(ImportError):  # Once here, and not again in the process of each picture.
        import matplotlib.figure  # noqa: F401
    kinds = [kind for kind in KINDS if kind not in ("parameter", "winner") or kind == default_kind(model)]
    sections: dict[str, list[Callable[[], str]]] = {
        "Model": [partial(_model, model)],
        "Variances": [partial(_answer, compare, model, chosen)],
        "Formulas": [partial(_answer, formulas, model, chosen)],
        "Growth": [partial(_answer, growth, model, chosen)],
        "Claims": [partial(_claims, model)],
        "Advice": [partial(_answer, partial(advise, estimators=chosen), model)],
        "Pictures": [partial(_figure, model, kind, chosen) for kind in kinds],
    }
    name, description = escape(visible(model.name)), escape(visible(model.description))
    links = "".join(f'<a href="#{section.lower()}">{section}</a>' for section in sections)
    lines = [f"<h1>{name}</h1>", f"<p>{description}</p>", f"<nav>{links}</nav>"]
    for section, parts in track(sections.items(), "Writing the report", len(sections)):
        lines += [
            f'<section id="{section.lower()}"><h2>{section}</h2>',
            *(_part(one, timeout) for one in parts),
            "</section>",
        ]
    head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{name}</title>'
    page = "\n".join(["<!DOCTYPE html>", f'<html lang="en"><head>{head}<style>{_STYLE}</style></head><body>', *lines])
    page += "\n</body></html>\n"
    if out is not None:
        write_whole(out, page)
    return page


def _part(make: Callable[[], str], timeout: float | None) -> str:
    try:
        return within(timeout, make)
    except CisexactError as error:
        return html.write(Document(Note(f"Left out: {str(error).rstrip('.')}.")))


def _model(model: Model) -> str:
    return html.write(Document(*model_table(model)), typeset=True)


def _answer(question: Callable[..., Result], *arguments: object) -> str:
    """Without its title, which would repeat the model's name."""
    result = question(*arguments)
    _, *blocks = view(result).blocks
    horizon = [Note(f"At T = {steps}.")] if (steps := getattr(result, "horizon", None)) else []
    return html.write(Document(*horizon, *map(Note, getattr(result, "warnings", ())), *blocks), typeset=True)


def _claims(model: Model) -> str:
    """The summary comes first here, where nothing scrolls away."""
    blocks = view(check(model)).blocks
    last = max(index for index, block in enumerate(blocks) if isinstance(block, Heading))
    return html.write(Document(*blocks[last + 1 :], *blocks[:last]))


def _figure(model: Model, kind: str, estimators: tuple[Estimator, ...]) -> str:
    try:
        image = b64encode(picture(model, kind, estimators, "svg")).decode()
    except CisexactError as error:
        raise type(error)(f"{KINDS[kind].lower()[:1]}{KINDS[kind][1:]}: {error}") from None
    source = f"data:image/svg+xml;base64,{image}"
    return f'<figure><img alt="{KINDS[kind]}" src="{source}"><figcaption>{KINDS[kind]}</figcaption></figure>'
