"""The mean and the variance of an estimator as sequences in the horizon. Every question about all T starts here."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from cisexact.algebra.regions.branches import active
from cisexact.engines.plan import lasting_moments
from cisexact.engines.question import Memory, MomentSequences, Question
from cisexact.estimators.estimator import Estimator
from cisexact.model.model import Model

_shared: ContextVar[Memory | None] = ContextVar("shared", default=None)


@contextmanager
def sharing(memory: Memory) -> Iterator[None]:
    """Within this, questions about one model with no free parameter find each estimator's sequences only once."""
    token = _shared.set(memory)
    try:
        yield
    finally:
        _shared.reset(token)


def moment_sequences(model: Model, estimator: Estimator) -> MomentSequences:
    """Raises `NoAnswerError`, with the reason, if the estimator is not of a form that can have such sequences."""
    question = Question(model, estimator, None, splits_classes=active() is not None)
    if (memory := _shared.get()) is None or model.free_parameters:  # With parameters, each run records its branches.
        return lasting_moments(question)
    return memory.once((memory.identity(model), memory.identity(estimator)), lambda: lasting_moments(question))
