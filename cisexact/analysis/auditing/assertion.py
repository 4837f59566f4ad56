"""One assertion checks that a library's estimator equals a reference, over a whole battery of test cases."""

from collections.abc import Callable, Iterator, Sequence
from math import inf
from typing import Any, Literal, TypeAlias, get_args

from cisexact.analysis.auditing.diagnosis import diagnose
from cisexact.analysis.auditing.reference import ReferenceLike
from cisexact.analysis.auditing.subject import AuditSubject, Difference, Inputs, Output, agrees, tolerance_for
from cisexact.analysis.auditing.trials import Round, Trial, rounds
from cisexact.analysis.setting import positive_integer
from cisexact.errors import InputError, suggestion

Undefined: TypeAlias = Literal["zero", "any"]
_Answer: TypeAlias = Output | InputError | None
"""What the estimator returned or raised, or None where any answer passes."""


def assert_estimator(
    estimator: Callable[[Any], object],
    reference: ReferenceLike,
    *,
    inputs: Inputs = "episode",
    floats: bool = False,
    tolerance: float | None = None,
    horizon: int | None = None,
    undefined: Undefined = "zero",
) -> None:
    """Assert that a function equals a reference on the tiny cases of `battery`, on random ones and on a long episode.

    Parameters
    ----------
    estimator, reference, inputs, floats
        As in `audit`.
    tolerance : float, optional
        The relative error that floats may have. By default it is 1e-9 for float64, and 1e-4 for float32.
    horizon : int, optional
        Only models of at most this many steps are used. 1 suits code for bandits.
    undefined : {"zero", "any"}
        Where the reference is 0/0, the function must return 0, or else may return or raise anything.

    Raises
    ------
    AssertionError
        With the smallest failing sample of each case, and the cause if a known fault gives the same outputs.

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.assert_estimator(lambda episode: episode.ratios[0] * episode.rewards[0], "IS", horizon=1)
    """
    __tracebackhide__ = True
    if undefined not in get_args(Undefined):
        raise InputError(f"undefined is {undefined!r:.60}. {suggestion(undefined, get_args(Undefined))}")
    tolerance_for((), tolerance)
    results = []
    for one in rounds(reference, inputs, None if horizon is None else positive_integer("horizon", horizon)):
        subject = AuditSubject(estimator, one.model, one.model.resolve_horizon(), inputs, floats)
        results.append((one, [_answer(subject, trial, undefined) for trial in one.trials]))
    within = tolerance_for((x for _, answers in results for x in answers if isinstance(x, Output)), tolerance)
    failures = [
        (one, trial, answer)
        for one, answers in results
        for trial, answer in zip(one.trials, answers, strict=True)
        if answer is not None
        and not (isinstance(answer, Output) and agrees(answer, trial.expected, within, trial.scale))
    ]
    if failures:
        lines = [*_smallest(failures), *_remarks(results, failures, inputs, within)]
        name = getattr(estimator, "__name__", "the estimator")
        raise AssertionError("\n".join([f"{name} is not {results[0][0].reference.name}:", *lines]))


def _answer(subject: AuditSubject, trial: Trial, undefined: Undefined) -> _Answer:
    if trial.is_undefined and undefined == "any":
        return None
    try:
        return subject(trial.sample)
    except InputError as error:
        if error.__cause__ is None:  # The call was wrong, not the estimator.
            raise
        return error


def _smallest(failures: Sequence[tuple[Round, Trial, Output | InputError]]) -> Iterator[str]:
    for case in dict.fromkeys(one.case for one, _, _ in failures):
        _, trial, answer = min((x for x in failures if x[0].case == case), key=lambda x: sum(map(len, x[1].sample)))
        text = Difference(trial.sample, answer.value, trial.expected.value) if isinstance(answer, Output) else answer
        yield f"- {case}: {text}."


def _remarks(
    results: Sequence[tuple[Round, Sequence[_Answer]]],
    failures: Sequence[tuple[Round, Trial, Output | InputError]],
    inputs: Inputs,
    tolerance: float,
) -> Iterator[str]:
    if all(trial.is_undefined for _, trial, _ in failures):
        yield 'It differs only where the reference is 0/0, which counts as 0. undefined="any" allows any answer there.'
    elif all(one.case == "long" for one, _, _ in failures):
        # Underflow gives 0, 0/0 or x/0. Any other number has another cause.
        numbers = (x for _, _, answer in failures if isinstance(answer, Output) for x in answer.numbers)
        vanishes = all(isinstance(x, float) and not 0 < abs(x) < inf for x in numbers)
        cause = ", whose product of probabilities is too small for a float" * vanishes
        yield f"It differs only on the long episode{cause}."
    elif any(isinstance(answer, InputError) for _, _, answer in failures):
        if all(one.model.resolve_horizon() > 1 for one, _, _ in failures):
            yield "It is right on every model of one step, which is all that horizon=1 asks."
    else:
        outputs = [(one, [x if isinstance(x, Output) else None for x in answers]) for one, answers in results]
        if fault := diagnose(outputs, inputs, tolerance):
            yield f"Perhaps {fault}: that gives the same output on every sample."
