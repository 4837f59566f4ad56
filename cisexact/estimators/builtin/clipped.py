"""These estimators cap their weights at a threshold c, which lowers the variance at the price of a bias.

TIS:c is min(ρ_{1:T}, c) G. CLIP:c is PDIS with min(ρ_t, c) for each ρ_t. The threshold is a number, or an expression in
parameters; where one of those is free, ``min`` splits its range into pieces.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from itertools import accumulate
from math import prod
from operator import mul

from flint import fmpq

from cisexact.algebra.expressions.expression import Expression
from cisexact.algebra.numbers.exact import Exact, Number, to_python
from cisexact.errors import InputError
from cisexact.estimators.builtin.classical import START, weighted_return
from cisexact.estimators.episode import Episode
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.forms import WEIGHT, Recurrence, Registers, Scaled, Step
from cisexact.estimators.settings import exact_setting, read_setting
from cisexact.model.io.parameters import RESERVED
from cisexact.model.model import Model

Builder = Callable[[str, Exact], Estimator]


def tis(c: object) -> Estimator:
    """Truncated importance sampling: min(ρ_{1:T}, c) G.

    Parameters
    ----------
    c : number, str or SymPy expression
        The threshold, above 0. A name that the model lacks becomes a free parameter, in (0, inf).

    Returns
    -------
    Estimator
        The one that the name ``"TIS:c"`` gives. Its cost grows with the number of values that ρ_{1:t} takes.

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.moments("coin", cx.tis(2)).mse
    1899/512
    """
    return _capped("TIS", _truncated, _threshold("TIS", c))


def clip(c: object) -> Estimator:
    """PDIS with each ratio clipped: Σ γ^(t-1) r_t Π_{k≤t} min(ρ_k, c).

    Parameters
    ----------
    c : number, str or SymPy expression
        The threshold, above 0. A name that the model lacks becomes a free parameter, in (0, inf).

    Returns
    -------
    Estimator
        The one that the name ``"CLIP:c"`` gives. It is a recurrence, so it has formulas, growth and limits in T.

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.variance("coin", cx.clip(1))
    879/1024
    """
    return _capped("CLIP", _clipped, _threshold("CLIP", c))


def _threshold(family: str, c: object) -> Expression:
    try:
        expression = read_setting(c)
    except InputError as error:
        raise InputError(f"the c of {family}:c must be a number or a parameter, as in {family}:2: {error}") from None
    for name in sorted(expression.names.intersection(RESERVED)):
        raise InputError(
            f"the c of {family}:c is {expression.text!r:.60}, and {name} stands for {RESERVED[name]}; "
            f"expected a finite number or a parameter, as in {family}:2 or {family}:c"
        )
    return read_setting("".join(expression.text.split()))


@lru_cache(1024)  # so that asking twice gives equal estimators
def _capped(family: str, build: Builder, c: Expression) -> Estimator:
    name = f"{family}:{c}"
    if not c.names:
        return build(name, _positive(name, c.evaluate({})))
    prepare = partial(_prepare, build, name, c)
    return Estimator(name, prepare=prepare, settles=True, parameters=tuple(sorted(c.names)), tables=())


def _prepare(build: Builder, name: str, c: Expression, model: Model, _horizon: int | None) -> Estimator:
    return build(name, _positive(name, exact_setting(c, model)))


def _positive(name: str, c: Exact) -> Exact:
    from cisexact.algebra.regions.branches import active

    if isinstance(c, fmpq):
        if c <= 0:
            raise InputError(f"the threshold of {name} is {c}; expected a number above 0, as in {name.split(':')[0]}:2")
    elif (branches := active()) and branches.position and c <= 0:
        raise InputError(
            f"the threshold of {name} is not above 0 for every {' and '.join(c.parameters)} in the range. "
            f'Narrow the range, as with --assume "{c} > 0"'
        )
    return c


def _truncated(name: str, c: Exact) -> Estimator:
    scaled = Scaled(WEIGHT, partial(min, to_python(c)))
    return Estimator(name, partial(_tis, to_python(c)), scaled=scaled, settles=True, needs=None)


def _tis(c: Number, episode: Episode) -> Number:
    return min(c, prod(episode.ratios)) * episode.discounted_return


def _clipped(name: str, c: Exact) -> Estimator:
    recurrence = Recurrence(START, partial(_clip_update, c), "total", flint=True)
    return Estimator(name, partial(_clip, to_python(c)), recurrence, settles=True, needs=None)


def _clip(c: Number, episode: Episode) -> Number:
    return weighted_return(episode, accumulate((min(ratio, c) for ratio in episode.ratios), mul))


def _clip_update(c: Exact, x: Registers, step: Step) -> Registers:
    if step.action is None:  # No reward follows, so the ratio 1 of a terminal state need not be compared with c.
        return {}
    weight = x["weight"] * min(step.ratio, c)
    return {"weight": weight * step.discount, "total": x["total"] + weight * step.reward}
