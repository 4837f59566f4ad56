"""Time one piece of work in a process of its own, so that its peak memory and its first call are its own too."""

import gc
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from time import process_time

REPEATS = 7
ENOUGH_SECONDS = 1.5  # Work stops repeating after this long, and one run beside the warm-up.
LONG_SECONDS = 2.5  # Work that takes this long is run only once, as warming up hardly matters.


@dataclass(frozen=True)
class Measurement:
    seconds: float
    first_seconds: float
    megabytes: float
    answer: object


@dataclass(frozen=True)
class Check:
    """A table cell that decides the exit status."""

    text: str
    passed: bool

    def __str__(self):
        return self.text if self.passed else f"**{self.text}: FAILED**"


def measure(prepare, *arguments):
    """``prepare(*arguments)`` is not timed. It returns the call to time, and is called anew for every run."""
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as process:
        return process.submit(_measure_here, prepare, arguments).result()


def equal(first, second):
    return Check("equal", first == second)


def memory(measurement, limit=500):
    return Check(f"{measurement.megabytes:.0f} MB", measurement.megabytes < limit)


def duration(seconds):
    return f"{seconds * 1000:.{1 if seconds < 0.1 else 0}f} ms" if seconds < 1 else f"{seconds:.2f} s"


def _cpu_seconds():
    """With those of child processes, in which work under a timeout runs."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return process_time() + children.ru_utime + children.ru_stime


def _measure_here(prepare, arguments):
    times = []
    while len(times) <= REPEATS and sum(times) < (LONG_SECONDS if len(times) < 2 else ENOUGH_SECONDS):
        work = prepare(*arguments)
        gc.collect()
        start = _cpu_seconds()
        answer = work()
        times.append(_cpu_seconds() - start)
    largest = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    peak = largest * (1 if sys.platform == "darwin" else 1024)
    return Measurement(min(times[1:] or times), times[0], peak / 1e6, answer)
