r"""This module finds the mathematics within a sentence and writes it as LaTeX.

Claims are stated in the terminal's notation, as in ``for T > T0, Var IS >= (v²/4) e^(κT) - v²``. Only the marks that
are listed here become mathematics, and everything else stays text, so it is safe to pass a user's words.
"""

import re
from collections.abc import Iterator

from cisexact.algebra.printing.latex_names import latex_name
from cisexact.algebra.printing.trees import decimal_latex

_FUNCTIONS = "Var|AVar|Cov|MSE|Bias|Mean"
_MARKS = {"<=": r"\le ", ">=": r"\ge ", "!=": r"\ne ", "==": "=", "..": r",\ldots,", "*": r"\cdot ", "oo": r"\infty "}
_MARKS |= {"²": "^{2}", "Σ": r"\sum ", "log": r"\log ", "exp": r"\exp ", "max": r"\max ", "min": r"\min "}
_MARKS |= {"sqrt": r"\sqrt"}
_MARKS |= {"limsup": r"\limsup ", "E": r"\mathrm{E}", "**": "^", "~": r"\approx ", "Theta": r"\Theta "}
_WORD = r"[A-Za-z][A-Za-z0-9]*(?:[-'][A-Za-z]{2,}|'s)*|[α-ωΓ-Ω]'s"
_TOKEN = re.compile(
    rf"'[^']*'|(?:{_FUNCTIONS})(?: [A-Z]{{2,}}(?::[0-9]+)?|\([A-Z]{{2,}}(?::[0-9a-z]+)?\))|{_WORD}"
    r"|[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?|[<>!=]=|\*\*|\.\.|.",
    re.DOTALL,
)
_SIGNS, _OPENING = set("+-/=<>^_|,:") | {"<=", ">=", "!=", "==", "*", "**", "..", "²"}, {"(": ")", "[": "]", "{": "}"}


def spans(sentence: str) -> Iterator[tuple[str, str | None]]:
    """The sentence in parts, each with its LaTeX if it is mathematics."""
    run: list[str] = []
    tokens = _TOKEN.findall(sentence)
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        is_article = token == "a" and before != "_" and after == " "
        is_pause = token in ",:" and _depth(run) <= 0
        if _mark(token) is not None and not is_article and not is_pause:
            run.append(token)
        else:
            yield from _finished(run)
            yield token, None
            run = []
    yield from _finished(run)


def _finished(run: list[str]) -> Iterator[tuple[str, str | None]]:
    """Spaces, and parentheses that belong to the sentence, are left outside."""
    if not run:
        return
    if run[0] == " " or (run[0] == "(" and _depth(run) > 0):
        yield run[0], None
        yield from _finished(run[1:])
    elif run[-1] == " " or (run[-1] == ")" and _depth(run) < 0):
        yield from _finished(run[:-1])
        yield run[-1], None
    else:
        is_relation = run in (["<="], [">="], ["<"], [">"], ["=="], ["!="])
        is_whole = is_relation or (run[0] not in _SIGNS - {"|", "-"} and run[-1] not in _SIGNS - {"|", "²"})
        yield "".join(run), _latex(run) if is_whole and _depth(run) == 0 else None


def _latex(run: list[str]) -> str | None:
    """None if the scripts or the groups are not well formed."""
    parts, index, scripts = list[str](), 0, set[str]()
    while index < len(run):
        token, index = {"**": "^"}.get(run[index], run[index]), index + 1
        script = "^" if token == "²" else token if token in ("^", "_") else ""
        if token in ("{", "}") or (script and ({script, "^"} & scripts or not parts)):  # 2^p_1 is a power of p_1.
            return None
        scripts = scripts | {script} if script else scripts if token == " " else {"_"} if token == "T0" else set()
        scripts |= {"^"} if token[0].isdigit() and "e" in token else set()
        if (script and token != "²") or token == "sqrt":
            ends = (i + 1 for i in range(index, len(run)) if _depth(run[index : i + 1]) == 0 and run[i] not in "+- ")
            group, index = run[index : (end := next(ends, index))], end
            if not group or not (inner := _latex(group[1:-1] if group[0] in _OPENING else group)):
                return None
            parts.append(f"{_mark(token)}{{{inner}}}")
        elif token == "*" and run[index:] and not run[index][0].isdigit() and run[index] not in _SIGNS | {" "}:
            parts.append(_MARKS["*"] if _ends_in_divisor(run[: index - 1]) else " ")  # 1/2 T would read as 1/(2T).
        elif token[0].isdigit() and "e" in token and _ends_in_divisor(run[:index]):
            parts.append(f"({_mark(token)})")
        else:
            parts.append(_mark(token) or "")
    return re.sub(" +", " ", "".join(parts)).replace(" }", "}").strip()


def _ends_in_divisor(run: list[str]) -> bool:
    signs = [token for i, token in enumerate(run) if token in _SIGNS - {"^", "**", "²", "_"} and not _depth(run[i:])]
    unary = {"+", "-"} if re.search(r"(/|\^|\*\*) *[-+]", "".join(run)) else set()  # It errs towards a dot.
    return [token for token in signs if token not in unary][-1:] == ["/"]


def _depth(run: list[str]) -> int:
    return sum((token in _OPENING) - (token in _OPENING.values()) for token in run)


def _mark(token: str) -> str | None:
    if token in _MARKS:
        return _MARKS[token]
    if named := re.fullmatch(rf"({_FUNCTIONS})(?:[ (]([A-Za-z:0-9]+)\)?)?", token):
        return rf"\mathrm{{{named[1]}}}" + (rf"(\mathrm{{{named[2]}}})" if named[2] else "")
    if re.fullmatch(r"[A-Za-z]|T0|[α-νπ-ωΘΩ]", token):
        return latex_name(token) + " " * (not token.isascii())
    if token[0] in "0123456789":
        return decimal_latex(token)
    return token if re.fullmatch(r"[-+/=<>^_|,:()\[\]{} ]", token) else None
