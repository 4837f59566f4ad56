"""This module sets the working precision of ball arithmetic.

FLINT keeps one precision for the whole process. All ball arithmetic therefore runs inside `working_precision`, which
lets one thread in at a time and restores the host's setting afterwards.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

from flint import ctx

_IN_USE = RLock()


@contextmanager
def working_precision(bits: int) -> Iterator[None]:
    """Balls are computed to this many bits inside the block. Never yield from a generator inside it."""
    with _IN_USE, ctx.workprec(bits):
        yield
