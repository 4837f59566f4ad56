"""A short Python script that recomputes a comparison with nothing but ``fractions``.

Code is made from the parsed statement and from indices. Names appear only as ``repr`` in comments.
"""

from cisexact.algebra.expressions.tree import Call, Name, Node, Number, Power, Product, Sum
from cisexact.algebra.numbers.exact import Exact, bit_size
from cisexact.claims.claim import Stated
from cisexact.claims.facts import Facts
from cisexact.claims.proofs.proof import Proof
from cisexact.claims.statement import HORIZON, VALUE, Statement, quantity_of
from cisexact.engines.paths.trajectories import count_paths
from cisexact.errors import LimitError, NoAnswerError
from cisexact.model.model import Model
from cisexact.render.exports import Example, example_of

_ESTIMATORS = ("IS", "PDIS", "SIS", "ON")
_MAX_BITS = 10_000  # Python reads no more than 4,300 digits.

_ENUMERATION = """
# Every path, with its probability under the target and under the behavior.
paths = [((), s, p, p) for s, p in START.items()]
for t in range(T):
    paths = [
        ((*steps, (s, a, pi / mu if mu else 0, r)), following, target * pi * p, behavior * mu * p)
        for steps, s, target, behavior in paths
        for a, pi, mu, following, p, r in MODEL[t % len(MODEL)][s]
    ]
laws = [{} for t in range(T)]  # The law of (state, action) at each step, under both policies.
for steps, _, target, behavior in paths:
    for law, (s, a, _, _) in zip(laws, steps):
        law[s, a] = [x + y for x, y in zip(law.get((s, a), (0, 0)), (target, behavior))]


def estimate(name, steps):
    ratio, value = F(1), F(0)
    for t, (s, a, rho, r) in enumerate(steps):
        ratio *= rho
        weight = ratio if name == "PDIS" else laws[t][s, a][0] / laws[t][s, a][1] if name == "SIS" else 1
        value += GAMMA**t * weight * r
    return ratio * value if name == "IS" else value


def moment(name, power):
    weighed = ((steps, target if name == "ON" else behavior) for steps, _, target, behavior in paths)
    return sum(p * estimate(name, steps) ** power for steps, p in weighed if p)


def mean(name):
    return moment(name, 1)


def variance(name):
    return moment(name, 2) - mean(name) ** 2


def bias(name):
    return mean(name) - mean("ON")


def mse(name):
    return variance(name) + bias(name) ** 2

"""
_WEIGHTS = "enumerate(sum(p * p / q for p, q in law.values() if q) for law in laws)"
_BOUNDS = {
    "theorem-1": ('variance("PDIS")', 'variance("IS")'),
    "theorem-2": ('variance("SIS")', 'variance("PDIS")'),
    "theorem-6": ('variance("SIS")', f"T * sum(GAMMA**t * (w - 1) for t, w in {_WEIGHTS})"),
    "theorem-6-repaired": ('variance("SIS")', f"T * sum(GAMMA ** (2 * t) * (w - F(1, 2)) for t, w in {_WEIGHTS})"),
}


def python_script(proof: Proof) -> str:
    """For a counterexample, or a comparison on one model at one horizon, among IS, PDIS, SIS and ON."""
    example = example_of(proof)
    model = example.model
    count_paths(model, model.resolve_horizon())
    if others := [name for name in example.estimators if name not in _ESTIMATORS]:
        raise NoAnswerError(f"a script recomputes only {', '.join(_ESTIMATORS)}, and not {others[0]}")
    lines = [f"# {proof.verdict.capitalize()}: {example.claim.statement!a}", "from fractions import Fraction as F", ""]
    lines += [f"T, GAMMA = {model.horizon}, {_number(model.discount)}"]
    lines += [f"START = {{{', '.join(f'{state}: {_number(chance)}' for state, chance in model.start)}}}"]
    return "\n".join([*lines, *_table(model), _ENUMERATION, *_checks(example), ""])


def _table(model: Model) -> list[str]:
    lines = ["# By step, then state: (action, target, behavior, next state, probability, reward).", "MODEL = ["]
    for t in range(1, model.resolve_horizon() + 1 if model.dynamics_depend_on_step else 2):
        lines.append("    [")
        for name, choices in zip(model.states, model.table(t), strict=True):
            lines.append(f"        [  # {name!a}")
            for action, target, behavior, outcomes in choices:
                rows = ((action, *map(_number, (target, behavior)), n, *map(_number, (p, r))) for n, p, r in outcomes)
                lines += [f"            ({', '.join(map(str, row))})," for row in rows]
            lines.append("        ],")
        lines.append("    ],")
    return [*lines, "]"]


def _checks(example: Example) -> list[str]:
    conclusion, lines = example.claim.conclusion, []
    for sides in example.sides:
        if isinstance(conclusion, Stated):
            relation = next(one for one in conclusion.statement.relations if str(one) == sides.text)
            left, right = (_code(side, conclusion.statement, example.model) for side in (relation.left, relation.right))
        else:
            left, right = _BOUNDS.get(
                example.claim.id.split()[0], (f'variance("{example.estimators[0]}")', _number(sides.right))
            )
            quoted = "" if example.claim.id.split()[0] in _BOUNDS else " Its value is quoted, not recomputed."
            lines.append(f"# The hypotheses of the bound are not checked here.{quoted}")
        lines += [
            f"left, right = {left}, {right}",
            f"assert (left, right) == ({_number(sides.left)}, {_number(sides.right)})",
            f"assert {'' if sides.holds else 'not '}left {sides.relation} right",
            f'print(left, "{sides.relation}", right, "is {str(sides.holds).lower()}")',
        ]
    return lines


def _code(node: Node, statement: Statement, model: Model) -> str:
    def code(part: Node) -> str:
        return _code(part, statement, model)

    match node:
        case Number(value):
            return _number(value)
        case Name(name):
            fixed = {HORIZON: "F(T)", VALUE: 'mean("ON")'}
            return fixed.get(name) or _number(Facts(model, [1]).parameters[name])
        case Sum(added, subtracted):
            return f"({' + '.join(map(code, added))}{''.join(f' - {code(part)}' for part in subtracted)})"
        case Product(factors, divisors):
            return f"({' * '.join(map(code, factors))}{''.join(f' / {code(part)}' for part in divisors)})"
        case Power(base, exponent):
            return f"({code(base)} ** {code(exponent)})"
        case Call(_, _, text):
            return f'{quantity_of(node)}("{statement.estimators[text].name}")'


def _number(value: Exact) -> str:
    if bit_size(value) > _MAX_BITS:
        raise LimitError("the numbers are too long for a script. Try search --shrink")
    return f"F({str(value).replace('/', ', ')})"
