"""A written proof opens with the model, and the definition of everything that the proposition names."""

import re
from collections.abc import Iterator, Mapping, Sequence

from cisexact import checker
from cisexact.render.exports.latex.notation import Notation, display, math, parenthesized, prose_list, table, word
from cisexact.render.text import latex_words

READS_W, READS_Q = {"SIS", "DRL", "SOPE"}, {"DR", "DRL", "WDR"}

_SUM = r"\sum_{t=1}^T \gamma^{t-1}"
_CONTROLLED = _SUM + r" \bigl(NOW (r_t - Q_t(s_t, a_t)) + BEFORE V_t(s_t)\bigr)"
_DEFINITIONS = {
    "IS": r"\rho_{1:T}\, G",
    "PDIS": _SUM + r" \rho_{1:t}\, r_t",
    "SIS": _SUM + r" w_t\, r_t",
    "ON": r"G, \text{ with the episode drawn under } \pi",
    "ASIS": _SUM + r" \hat w_t\, r_t",
    "RCIS": r"G\, \mathrm{E}[\rho_{1:T} \mid G]",
    "DR": _CONTROLLED.replace("NOW", r"\rho_{1:t}").replace("BEFORE", r"\rho_{1:t-1}"),
    "DRL": _CONTROLLED.replace("NOW", "w_t").replace("BEFORE", "w_{t-1}"),
    "TIS": r"\min(\rho_{1:T}, SETTING)\, G",
    "CLIP": _SUM + r" r_t \prod_{j=1}^t \min(\rho_j, SETTING)",
    "SOPE": _SUM + r" w_j\, \rho_{j+1:t}\, r_t, \text{ where } j = \max(t - SETTING, 1)",
    "WIS": r"\langle G \rangle_T",
    "WPDIS": _SUM + r" \langle r_t \rangle_t",
    "WDR": _SUM + r" \bigl(\langle r_t - Q_t(s_t, a_t) \rangle_t + \langle V_t(s_t) \rangle_{t-1}\bigr)",
}
_DELTA_METHOD = (
    r" By the delta method, the $\mathrm{AVar}$ of a sum of such terms is the mean square on one path of the same sum "
    r"of $\rho_{1:t}\, (x - \mathrm{E}[\rho_{1:t}\, x] / \mathrm{E}[\rho_{1:t}]) / \mathrm{E}[\rho_{1:t}]$."
)
_TABLES = {"target": r"$\pi(a \mid s)$", "behavior": r"$\mu(a \mid s)$", "weights": r"$\hat w$", "q_estimate": "$Q$"}


def model_blocks(question: checker.Question, notation: Notation) -> Iterator[str]:
    """Every entry as it was written, since one that divides by zero leaves no model even where it cancels."""
    source = question.model

    def entry(text: str | int) -> str:
        return f"${notation.expression(text)}$"

    starts = (latex_words(state) + f" with probability {entry(x)}" * (x != 1) for state, x in source["start"].items())
    yield (
        rf"An episode starts in {prose_list(starts)}, and has steps $t = 1, \dots, T$. The discount is "
        rf"$\gamma = {notation.expression(source['discount'])}$. The transitions are:"
    )
    yield table(
        ["state", "action", "next state", "probability", "reward"],
        (
            [
                *(latex_words(row[key]) for key in ("state", "action", "next")),
                entry(row["probability"]),
                entry(row["reward"]),
            ]
            for row in source["transitions"]
        ),
    )
    if terminal := source.get("terminal"):
        yield (
            f"An episode that reaches {prose_list(map(latex_words, terminal), 'or')} stays there, with "
            r"one action that both policies take, reward $0$ and $Q = 0$."
        )
    roles = [role for role in _TABLES if role in source]
    words = r"target policy $\pi$", r"behavior policy $\mu$", r"given weights $\hat w$", "given estimate $Q$"
    yield f"The {prose_list(text for role, text in zip(_TABLES, words, strict=True) if role in source)} are:"
    yield _policies(source, roles, notation)
    if fixed := [f"${notation.names[key]} = {notation.number(value)}$" for key, value in question.fixed.items()]:
        yield f"Here {prose_list(fixed)}."
    if question.free:
        free = prose_list(f"${notation.names[key]}$" for key in question.free)
        texts = [text for text in question.assumptions if set(question.free) & set(checker.tokens(text))]
        limits = "".join(f"${notation.statement(text)}$, " for text in texts)
        steps = rf" This is asked at the steps $t \le {question.horizons[-1]}$." * question.tables_vary
        yield (
            f"A real value of {free} is \\emph{{admissible}} if {limits}every entry above is defined, "
            rf"each law has no negative entry and sums to $1$, and $0 \le \gamma \le 1$.{steps}"
        )


def definition_blocks(question: checker.Question, notation: Notation, estimators: Sequence[str]) -> Iterator[str]:
    derived = set(estimators) - {"ON"} if notation.derivative else set()  # Only built-in gradients can be written.
    built_in = {one: "".join(one.split()) for one in estimators if one not in question.own or one in derived}
    kinds, n = {name.partition(":")[0].upper() for name in built_in.values()}, question.episodes
    calls = {one.lower() for one in checker.tokens(question.conclusion)}
    is_marginal = any(one.get("marginal") for own in question.own.values() for one in own["tables"])
    yield (
        r"Episodes are drawn under $\mu$. Write $\rho_t = \pi(a_t \mid s_t) / \mu(a_t \mid s_t)$ and "
        r"$\rho_{j:t} = \rho_j \cdots \rho_t$, which is $1$ if $j > t$. The return is "
        r"$G = \sum_t \gamma^{t-1} r_t$, and the value is $v = \mathrm{E}_\pi[G]$."
        + rf" For an estimator $X$, $\mathrm{{Bias}}(X) = \mathrm{{E}}(X) - {notation.value}$."
        * bool(calls & {"bias", "mse"})
        + r" Its $\mathrm{MSE}$ is $\mathrm{Var}(X) + \mathrm{Bias}(X)^2$." * ("mse" in calls)
    )
    yield (
        f"Each estimate uses $n = {n}$ {'episode' if n == 1 else 'independent episodes'}."
        + " An estimator that is defined on one episode is averaged, which divides its variance by $n$." * (n > 1)
        + r" $\mathrm{AVar}$ is the limit of $n\,\mathrm{Var}$ as $n$ grows." * ("avar" in calls)
    )
    if kinds & READS_W or is_marginal:
        yield (
            r"Write $d_t^\pi(s)$ and $d_t^\mu(s)$ for the probability of $s_t = s$ under each policy. The marginal "
            r"ratio is $w_t = \rho_t\, d_t^\pi(s_t) / d_t^\mu(s_t)$, and $w_0 = 1$."
        )
    if "ASIS" in kinds and "weights" not in question.model:
        yield (
            r"Write $\bar d^\pi(s)$ and $\bar d^\mu(s)$ for the long-run average of the probability of $s_t = s$ under "
            r"each policy. Then $\hat w_t = \rho_t\, \bar d^\pi(s_t) / \bar d^\mu(s_t)$. There is none in a "
            r"terminal state, or where $\bar d^\mu$ is $0$, and such a step adds nothing to an estimate."
        )
    elif "ASIS" in kinds:
        yield r"$\hat w_t$ is the given weight of $(s_t, a_t)$. A step that has none adds nothing to an estimate."
    if kinds & READS_Q:
        true = r"the true one, $\mathrm{E}_\pi[\sum_{j=t}^T \gamma^{j-t} r_j \mid s_t = s, a_t = a]$"
        which = "the estimate in the table above" if "q_estimate" in question.model else true
        yield rf"$Q_t(s, a)$ is {which}, and $V_t(s) = \sum_a \pi(a \mid s)\, Q_t(s, a)$."
    if kinds & checker.SELF_NORMALIZED:
        yield (
            r"$\langle x \rangle_t$ is $\sum \rho_{1:t}\, x / \sum \rho_{1:t}$, summed over the $n$ "
            r"episodes, with $0/0 = 0$." + _DELTA_METHOD * ("avar" in calls)
        )
    for name in built_in.values():
        kind, _, setting = name.partition(":")
        formula = _DEFINITIONS[kind.upper()].replace("SETTING", notation.expression(setting or 0))
        yield display(f"{word(name)} = {formula}")
    if notation.derivative:
        yield _derivatives(notation.derivative, has_slope="ON" in estimators)
    for one in (one for one in estimators if one in question.own):
        yield from _own_blocks(one, question.own[one], notation)


def path_text(path: Sequence[str], notation: Notation) -> str:
    """From the first state, and then each step's action, reward and next state."""
    steps = (path[i : i + 3] for i in range(0, len(path) - 1, 3))
    return " ".join(
        [
            *(f"({latex_words(s)}, {latex_words(a)}, ${notation.expression(r)}$)" for s, a, r in steps),
            latex_words(path[-1]),
        ]
    )


def _derivatives(mark: str, *, has_slope: bool) -> str:
    slope = (
        r" So $v'$ is the mean under $\pi$ of $Z = G\, S$, unless $\pi$ can reach an action whose probability is $0$ "
        "and changes with the parameter. In that case $Z$ is the constant $v'$, from the derivative of the recursion "
        "for $v$."
    )
    return (
        rf"${mark}$ marks a derivative through the target policy alone, and $v' = {mark} v$. For an estimator $X$ the "
        rf"episode is held fixed. If that is drawn under $\pi$, then ${mark} X$ also has the term $X S$, with the "
        rf"score $S = \sum_t {mark} \log \pi(a_t \mid s_t)$.{slope * has_slope} The tables below give the results."
    )


def _own_blocks(label: str, own: Mapping[str, checker.Json], notation: Notation) -> Iterator[str]:
    """An estimator that is not built in is defined by its tables."""
    symbol, policy = f"${notation.estimator(label)}$", r"\pi" if own["policy"] == "target" else r"\mu"
    yield from [f"Of the tables for {symbol} that apply, the first counts."] * bool(own["tables"][1:])
    for one in own["tables"]:
        scope = [f"$T = {one['horizon']}$"] if one["horizon"] else ["every horizon"]
        scope += [f"${notation.names[key]} = {notation.expression(x)}$" for key, x in (one["at"] or {}).items()]
        scope += [f"${notation.statement(text)}$" for text in one["where"]]
        paths = ["; ".join(path_text(path, notation) for path in row["paths"]) for row in one["rows"]]
        opening = f"For {prose_list(scope)}, {symbol} reads episodes that are drawn under ${policy}$"
        if "output" in own:
            first = prose_list(
                f"${_register(key)} = {notation.expression(x)}$" for key, x in one["start"].items() if key != "1"
            )
            yield (
                f"{opening}. It is the last value of ${_register(own['output'])}$ in this recurrence. Start from "
                f"{first}. Each step, written as (state, action, reward) and the next state, then gives them all "
                "these new values:"
            )
            yield from ["(The constant $1$ counts as one more register.)"] * ("1" in one["start"])
            registers = [key for key in one["start"] if key != "1"]
            columns = ["step", *(f"new ${_register(key)}$" for key in registers)]
            values = [[_combination(row["value"][key], notation) for key in registers] for row in one["rows"]]
        else:
            unit = "sample of paths" if own["joint"] else "path"
            yield f"{opening}, and has this value on each {unit}. A step is (state, action, reward)."
            columns = [unit, math(notation.estimator(label))]
            values = [[notation.expression(row["value"])] for row in one["rows"]]
        yield table(columns, ([path, *(f"${x}$" for x in row)] for path, row in zip(paths, values, strict=True)))


def _register(name: str) -> str:
    """A table spells an added register as t^2*x, and a name that is no identifier as ['a b']."""
    if match := re.fullmatch(r"t\^(\d+)\*(.+)", name):
        return rf"[t{f'^{{{match[1]}}}' * (match[1] != '1')}\, {_register(match[2])}]"
    return word(f"[{name[2:-2]}]" if name.startswith("['") else name)


def _combination(coefficients: Mapping[str, str], notation: Notation) -> str:
    def term(register: str, text: str) -> str:
        factor = notation.expression(text)
        if register == "1" or factor == "1":
            return factor if register == "1" else _register(register)
        return (parenthesized(factor) if set("+-/") & set(factor) else factor) + rf"\,{_register(register)}"

    return " + ".join(term(*pair) for pair in coefficients.items()).replace("+ -", "- ") or "0"


def _policies(source: Mapping[str, checker.Json], roles: Sequence[str], notation: Notation) -> str:
    terminal, rows = source.get("terminal", []), []
    pairs = dict.fromkeys(
        (str(r["state"]), str(r["action"])) for r in source["transitions"] if r["state"] not in terminal
    )
    for state, action in pairs:
        schedules = [source[role].get(state, source[role].get("*", {})) for role in roles]
        steps = max((len(one) for one in schedules if isinstance(one, list)), default=0)
        has_end = any(isinstance(one, list) for one in schedules[:2])  # Only a policy's list limits the horizon.
        for t in range(steps + (not has_end)):
            at_step = [(one[t] if t < len(one) else None) if isinstance(one, list) else one for one in schedules]
            texts = (
                None if row is None else row.get(action, 0 if role in ("target", "behavior") else None)
                for role, row in zip(roles, at_step, strict=True)
            )
            cells = ("none" if text is None else f"${notation.expression(text)}$" for text in texts)
            when = f", $t = {t + 1}$" if t < steps else f", $t > {steps}$" * bool(steps)
            rows.append([latex_words(state) + when, latex_words(action), *cells])
    return table(["state $s$", "action $a$", *(_TABLES[role] for role in roles)], rows)
