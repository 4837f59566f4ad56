"""This module escapes users' names, so that they stay plain text on a terminal and in LaTeX."""

import re
import unicodedata

# Controls, format marks such as right-to-left overrides, lone surrogates, and line and paragraph separators.
_HIDDEN = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})

_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)


def _greek_command(char: str) -> str:
    name = unicodedata.name(char).split()[-1].replace("LAMDA", "LAMBDA")
    return name.capitalize() if char.isupper() else name.lower()


_LATEX = {
    **{char: f"\\{char}" for char in "#$%&_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},  # at the start of a row, these would be read as options of \\
    **{char: f"$\\{_greek_command(char)}$" for char in _GREEK},
    **{char: f"${char}$" for char in "<>|"},
    **{char: rf"\texttt{{\char{ord(char)}}}" for char in '\\^~"'},
    **{char: f"\\{name}{{}}" for char, name in zip("ßæÆøØłŁ", ["ss", "ae", "AE", "o", "O", "l", "L"], strict=True)},
    "`": "{}`{}",
    "–": r"\textendash{}",
    "²": "$^2$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "…": r"\ldots{}",
    "→": r"$\to$",
    "≈": r"$\approx$",
    "∞": r"$\infty$",
    "∂": r"$\partial$",
}


def visible(text: str) -> str:
    """The text on one line, with each character that would steer a display written as its escape."""
    if text.isprintable():
        return text
    return "".join(ascii(char)[1:-1] if unicodedata.category(char) in _HIDDEN else char for char in text)


def latex_text(text: str) -> str:
    """The text for LaTeX's text mode, in ASCII. A character that the standard fonts lack appears as its code point."""
    return re.sub("-(?=-)", "-{}", "".join(map(_latex_character, unicodedata.normalize("NFC", visible(text)))))


def latex_words(text: object) -> str:
    """`latex_text` in which a long word, such as a path or a fraction of many digits, may break."""
    return " ".join(r"\allowbreak{}".join(latex_pieces(word)) for word in visible(str(text)).split(" "))


def latex_pieces(word: str) -> list[str]:
    """A word as LaTeX, in parts that are each narrow. A code point is as wide as ten letters."""
    if len(word) + 9 * (whole := latex_text(word)).count("U+") <= 24:
        return [whole]
    return list(map(latex_text, re.findall("[ -~]{1,8}|.", unicodedata.normalize("NFC", visible(word)))))


def _latex_character(char: str) -> str:
    if char in _LATEX:
        return _LATEX[char]
    if char.isascii():
        return char
    base, *marks = list(unicodedata.normalize("NFD", char))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    return f"{{[}}U+{ord(char):04X}{{]}}"
