"""Time each piece of work in a process of its own, so that its peak memory and its first call are its own too.

The sides of a ratio take turns, equally often, so that a change in the machine's load falls on all of them alike.
"""

import gc
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from time import process_time

REPEATS = 7
ENOUGH_SECONDS = 1.5  # Work stops repeating after this long, and one run beside the warm-up.
LONG_SECONDS = 2.5  # Work that takes this long is run only once, as warming up hardly matters.
PATIENCE_FOR_RATIOS = 5  # Both are this many times longer for work that is compared.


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
    return measure_in_turns((prepare, *arguments))[0]


def measure_in_turns(*sides):
    """`measure` for each of several tuples ``(prepare, *arguments)``."""
    patience, runs = PATIENCE_FOR_RATIOS if len(sides) > 1 else 1, [[] for _ in sides]
    with ExitStack() as stack:
        processes = [stack.enter_context(ProcessPoolExecutor(1, mp_context=get_context("spawn"))) for _ in sides]
        for turn in range(REPEATS + 1):
            if max(map(sum, runs)) > patience * (LONG_SECONDS if turn < 2 else ENOUGH_SECONDS):
                break
            for process, side, times in zip(processes, sides, runs, strict=True):
                times.append(process.submit(_run, *side).result())
        return [
            Measurement(min(times[1:] or times), times[0], *process.submit(_outcome).result())
            for process, times in zip(processes, runs, strict=True)
        ]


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


_last_answer = []


def _run(prepare, *arguments):
    _last_answer.clear()
    work = prepare(*arguments)
    gc.collect()
    start = _cpu_seconds()
    _last_answer.append(work())
    return _cpu_seconds() - start


def _outcome():
    """The peak memory in MB, and the answer."""
    unit = 1 if sys.platform == "darwin" else 1024
    own, workers = (resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    if sys.platform == "linux":  # There ru_maxrss starts from the size of the parent process.
        own = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    return max(own, workers) * unit / 1e6, _last_answer[0]
