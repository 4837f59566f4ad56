"""The first part of a written proof: the model, and the definition of everything that the proposition names."""

from collections.abc import Iterator, Mapping, Sequence

from cisexact import checker
from cisexact.render.exports.notation import Notation, display, estimator, listing, math, name, table

BOUNDS = {
    "theorem-1": r"\mathrm{Var}(\mathrm{PDIS}) \le \mathrm{Var}(\mathrm{IS})",
    "theorem-2": r"\mathrm{Var}(\mathrm{SIS}) \le \mathrm{Var}(\mathrm{PDIS})",
    "theorem-4-upper": r"\mathrm{Var}(\mathrm{IS}) \le T^2 M^{2T} - v^2",
    "pdis-upper": r"\mathrm{Var}(\mathrm{PDIS}) \le T \sum_{t=1}^T U^{2t} \gamma^{2t-2} \mathrm{E}[r_t^2] - v^2",
    "theorem-6": r"\mathrm{Var}(\mathrm{SIS}) \le T \sum_{t=1}^T \gamma^{t-1} (\mathrm{E}[w_t^2] - 1)",
    "theorem-6-repaired": r"\mathrm{Var}(\mathrm{SIS}) \le T \sum_{t=1}^T \gamma^{2t-2} (\mathrm{E}[w_t^2] - \tfrac12)",
    "corollary-5": r"\mathrm{MSE}(\mathrm{ASIS}) \le 2\,\mathrm{Var}(\mathrm{SIS}) + 2 T^2 \varepsilon",
}
HYPOTHESES = {
    "coverage": r"$\mu(a \mid s) > 0$ wherever $\pi(a \mid s) > 0$ in a state that can be reached",
    "nonnegative-rewards": r"every reward that $\mu$ can earn is at least $0$",
    "bounded-rewards": r"every reward that $\mu$ can earn lies in $[-1, 1]$",
    "weight-covariances": r"from every reachable state as the start, $\mathrm{Cov}(\rho_{1:k}, r_t \rho_{1:k}) \ge 0$ "
    r"for $1 \le t \le k \le T$",
    "term-covariances": r"$\mathrm{Cov}(\rho_{1:t} r_t, \rho_{1:k} r_k) \ge \mathrm{Cov}(w_t r_t, w_k r_k)$ "
    r"for $1 \le t \le k \le T$",
    "stationary": "the model does not depend on the step",
    "bounded-weights": "$w_t$ is bounded over all $t$",
    "weights": r"$\hat w_t$ is defined wherever there is a reward",
}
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
_TERMS = {
    "theorem-4-upper": r"$M^2$ is the largest value of $\sum_a \pi(a \mid s)^2 / \mu(a \mid s)$ in a reachable state "
    "that is not terminal.",
    "pdis-upper": r"$U$ is the largest ratio $\rho_t$ that can occur in a state that is not terminal.",
    "corollary-5": r"$\varepsilon$ is the largest of $\mathrm{E}[(\hat w_t - w_t)^2]$ over $t \le T$, "
    r"where a pair with "
    r"no $\hat w_t$ counts as $0$.",
}
_TABLES = {"target": r"$\pi(a \mid s)$", "behavior": r"$\mu(a \mid s)$", "weights": r"$\hat w$", "q_estimate": "$Q$"}


def kinds_of(question: checker.Question, estimators: Sequence[str]) -> set[str]:
    """The built-in estimators among these, without their settings."""
    return {one.partition(":")[0].strip().upper() for one in estimators if one not in question.own}


def model_blocks(question: checker.Question, notation: Notation) -> Iterator[str]:
    """Every entry as it was written, since one that divides by zero leaves no model even where it cancels."""
    source = question.model

    def entry(text: str | int) -> str:
        return f"${notation.expression(text)}$"

    starts = (name(state) + f" with probability {entry(x)}" * (x != 1) for state, x in source["start"].items())
    yield (
        rf"An episode starts in {listing(starts)}, and has steps $t = 1, \dots, T$. The discount is "
        rf"$\gamma = {notation.expression(source['discount'])}$. The transitions are:"
    )
    yield table(
        ["state", "action", "next state", "probability", "reward"],
        (
            [*(name(row[key]) for key in ("state", "action", "next")), entry(row["probability"]), entry(row["reward"])]
            for row in source["transitions"]
        ),
    )
    if terminal := source.get("terminal"):
        yield (
            f"An episode that reaches {listing(map(name, terminal)).replace(' and ', ' or ')} stays there, with one "
            r"action that both policies take, reward $0$ and $Q = 0$."
        )
    roles = [role for role in _TABLES if role in source]
    yield (
        r"The target policy $\pi$ and the behavior policy $\mu$"
        + r", with the given weights $\hat w$" * ("weights" in roles)
        + ", with the given estimate $Q$" * ("q_estimate" in roles)
        + ", are:"[len(roles) == 2 :]
    )
    yield _policies(source, roles, notation)
    if fixed := [f"${notation.names[key]} = {notation.number(value)}$" for key, value in question.fixed.items()]:
        yield f"Here {listing(fixed)}."
    if question.free:
        free = listing(f"${notation.names[key]}$" for key in question.free)
        texts = [text for text in question.assumptions if set(question.free) & set(checker.tokens(text))]
        limits = f" with {listing(f'${notation.statement(text)}$' for text in texts)}" if texts else ""
        yield (
            f"A real value of {free} is \\emph{{admissible}} if it gives a model{limits}: every entry "
            "above is defined, "
            r"no probability is negative, and $0 \le \gamma \le 1$."
        )


def definition_blocks(question: checker.Question, notation: Notation, estimators: Sequence[str]) -> Iterator[str]:
    kinds, n = kinds_of(question, estimators), question.episodes
    yield (
        r"Episodes are drawn under $\mu$. Write $\rho_t = \pi(a_t \mid s_t) / \mu(a_t \mid s_t)$ and "
        r"$\rho_{j:t} = \rho_j \cdots \rho_t$, which is $1$ if $j > t$. The return is $G = \sum_t "
        r"\gamma^{t-1} r_t$, and "
        r"the value is $v = \mathrm{E}_\pi[G]$. For an estimator $X$, $\mathrm{Bias}(X) = \mathrm{E}(X) - v$ and "
        r"$\mathrm{MSE}(X) = \mathrm{Var}(X) + \mathrm{Bias}(X)^2$."
    )
    yield (
        f"Each estimate uses $n = {n}$ {'episode' if n == 1 else 'independent episodes'}."
        + " An estimator that is defined on one episode is averaged, which divides its variance by $n$." * (n > 1)
        + r" $\mathrm{AVar}$ is the limit of $n\,\mathrm{Var}$ as $n$ grows." * ("avar" in question.conclusion.lower())
    )
    if kinds & READS_W or question.bound == "theorem-2":
        yield (
            r"The marginal ratio $w_t$ is the probability of $(s_t, a_t)$ under $\pi$ over that "
            r"under $\mu$, and $w_0 = 1$."
        )
    if "ASIS" in kinds and "weights" not in question.model:
        yield r"$\hat w_t$ is the long-run average frequency of $(s_t, a_t)$ under $\pi$ over that under $\mu$."
    if kinds & READS_Q:
        true = r"the true one, $\mathrm{E}_\pi[\sum_{j=t}^T \gamma^{j-t} r_j \mid s_t = s, a_t = a]$"
        which = "the estimate in the table above" if "q_estimate" in question.model else true
        yield rf"$Q_t(s, a)$ is {which}, and $V_t(s) = \sum_a \pi(a \mid s)\, Q_t(s, a)$."
    if kinds & checker.SELF_NORMALIZED:
        yield (
            r"$\langle x \rangle_t$ is $\sum \rho_{1:t}\, x / \sum \rho_{1:t}$, summed over the $n$ "
            r"episodes, with $0/0 = 0$."
        )
    if question.bound in _TERMS:
        yield _TERMS[question.bound]
    for one in estimators:
        kind, _, setting = one.partition(":")
        if one not in question.own:
            formula = _DEFINITIONS[kind.strip().upper()].replace("SETTING", notation.expression(setting or 0))
            yield display(f"{estimator(one)} = {formula}")
    for one, own in question.own.items():
        yield from _own_blocks(one, own, notation)


def path_text(path: Sequence[str], notation: Notation) -> str:
    """From the first state, and then each step's action, reward and next state."""
    steps = (path[i : i + 3] for i in range(0, len(path) - 1, 3))
    return " ".join([*(f"({name(s)}, {name(a)}, ${notation.expression(r)}$)" for s, a, r in steps), name(path[-1])])


def _own_blocks(label: str, own: Mapping[str, checker.Json], notation: Notation) -> Iterator[str]:
    policy = r"\pi" if own["policy"] == "target" else r"\mu"
    for one in own["tables"]:
        point = "".join(
            f" and ${notation.names[key]} = {notation.expression(x)}$" for key, x in (one["at"] or {}).items()
        )
        point += "".join(f" and ${notation.statement(text)}$" for text in one["where"])
        if not point and any(other["at"] and other["horizon"] == one["horizon"] for other in own["tables"]):
            point = " and all other parameters"
        yield (
            f"At $T = {one['horizon']}${point}, ${estimator(label)}$ is defined by its value on each "
            f"{'sample of paths' if own['joint'] else 'path'}, drawn under ${policy}$. A step is "
            "(state, action, reward)."
        )
        rows = (
            ["; ".join(path_text(path, notation) for path in row["paths"]), f"${notation.expression(row['value'])}$"]
            for row in one["rows"]
        )
        yield table(["paths" if own["joint"] else "path", math(estimator(label))], rows)


def _policies(source: Mapping[str, checker.Json], roles: Sequence[str], notation: Notation) -> str:
    terminal, rows = source.get("terminal", []), []
    pairs = dict.fromkeys(
        (str(r["state"]), str(r["action"])) for r in source["transitions"] if r["state"] not in terminal
    )
    for state, action in pairs:
        schedules = [source[role].get(state, source[role].get("*", {})) for role in roles]
        steps = max((len(one) for one in schedules if isinstance(one, list)), default=0)
        for t in range(max(steps, 1)):
            at_step = [(one[t] if t < len(one) else None) if isinstance(one, list) else one for one in schedules]
            texts = (
                None if row is None else row.get(action, 0 if role in ("target", "behavior") else None)
                for role, row in zip(roles, at_step, strict=True)
            )
            cells = ("none" if text is None else f"${notation.expression(text)}$" for text in texts)
            rows.append([name(state) + f", $t = {t + 1}$" * bool(steps), name(action), *cells])
    return table(["state $s$", "action $a$", *(_TABLES[role] for role in roles)], rows)
