"""Parameter names are written as LaTeX math that plain pdflatex compiles."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

_GREEK_NAMES = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi
chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega varepsilon vartheta varphi varsigma"""
_COMMANDS = frozenset(_GREEK_NAMES.split())
_LETTERS = dict(zip("αβγδϵζηθικλμνξπρστυϕχψωΓΔΘΛΞΠΣΥΦΨΩεϑφς", _GREEK_NAMES.split(), strict=True)) | {"µ": "mu"}
_ACCENTS = {"\u0300": "grave", "\u0301": "acute", "\u0302": "hat", "\u0303": "tilde", "\u0304": "bar"}
_ACCENTS |= {"\u0306": "breve", "\u0307": "dot", "\u0308": "ddot", "\u030a": "mathring", "\u030c": "check"}
_SUBSCRIPTED = re.compile(r"([^_]+)_([^_]+)|([^_0-9]+)([0-9]+)")


def latex_names(names: Iterable[str]) -> dict[str, str]:
    """The LaTeX of each name. Names that would look alike, such as ``p1`` and ``p_1``, are spelled out."""
    usual = {name: latex_name(name) for name in names}
    uses = Counter(usual.values())
    return {name: text if uses[text] == 1 else _spelled(name) for name, text in usual.items()}


def latex_name(name: str) -> str:
    if match := _SUBSCRIPTED.fullmatch(name):
        base, subscript = filter(None, match.groups())
        return f"{_word(base)}_{{{_word(subscript)}}}"
    return _word(name)


def _word(word: str) -> str:
    if word in _COMMANDS:
        return f"\\{word}"
    return word if word.isascii() and word.isdigit() else _spelled(word)


def _spelled(word: str) -> str:
    letters: list[str] = []
    for character in unicodedata.normalize("NFD", word):
        if character in _ACCENTS and letters:
            letters[-1] = f"\\{_ACCENTS[character]}{{{letters[-1]}}}"
        else:
            letters.append(_letter(character))
    if len(letters) == 1:
        return letters[0]
    # The braces end a command's name before the next letter.
    return "\\mathit{" + "".join(letter if len(letter) == 1 else f"{{{letter}}}" for letter in letters) + "}"


def _letter(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    if character in _LETTERS:
        return f"\\{_LETTERS[character]}"
    return "\\_" if character == "_" else f"\\langle\\mathrm{{U{ord(character):04X}}}\\rangle"
