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


def _measure_here(prepare, arguments):
    times = []
    while len(times) <= REPEATS and sum(times) < (LONG_SECONDS if len(times) < 2 else ENOUGH_SECONDS):
        work = prepare(*arguments)
        gc.collect()
        start = process_time()
        answer = work()
        times.append(process_time() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Measurement(min(times[1:] or times), times[0], peak / 1e6, answer)
