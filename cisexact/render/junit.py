"""This module writes verdicts as JUnit XML, which CI services display as tests."""

from collections.abc import Iterable
from xml.etree import ElementTree

from cisexact.claims.checking.check import Check
from cisexact.claims.judgment import Judgment
from cisexact.render.text import visible

_COUNTS = {"failure": "failures", "error": "errors", "skipped": "skipped"}


def to_junit(checks: Iterable[Check], errors: Iterable[tuple[str, str]] = ()) -> str:
    """A suite for each model and a case for each claim. ``errors`` are the models that went unchecked, and why."""
    root = ElementTree.Element("testsuites", name="cisexact")
    for check in checks:
        _add_suite(root, check.source, [(one.id, _outcome(one), one.summary) for one in check.claims.values()])
    for source, message in errors:
        _add_suite(root, source, [("check", "error", message)])
    for count in ("tests", *_COUNTS.values()):
        root.set(count, str(sum(int(suite.attrib[count]) for suite in root)))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _outcome(judgment: Judgment) -> str | None:
    if judgment.verdict == "holds":
        return None
    return {"pass": "skipped", "fail": "failure"}.get(judgment.gate, "error")


def _add_suite(root: ElementTree.Element, source: str, cases: list[tuple[str, str | None, str]]) -> None:
    counts = {plural: str(sum(outcome == tag for _, outcome, _ in cases)) for tag, plural in _COUNTS.items()}
    suite = ElementTree.SubElement(root, "testsuite", counts, name=_text(source), tests=str(len(cases)))
    for name, outcome, message in cases:
        case = ElementTree.SubElement(suite, "testcase", classname=_text(source), name=_text(name))
        if outcome:
            ElementTree.SubElement(case, outcome, message=_text(message)).text = _text(message)
        else:  # A test that passes has no message, and yet its verdict covers only what it names.
            ElementTree.SubElement(case, "system-out").text = _text(message)


def _text(text: str) -> str:
    """XML has no way to write most controls, a lone surrogate, U+FFFE or U+FFFF, so they appear as escapes."""
    return visible(text).replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")
