"""Each command on a pseudo-terminal, with work that would take long: the seconds on the clock until it shows an
answer, a refusal or progress, and then from Ctrl-C until it has ended with all its processes."""

import os
import pty
import select
import shlex
import signal
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic, sleep

import numpy as np
import psutil
from harness import Check, duration
from peers.dense import dense

from cisexact.cli import COMMANDS

SHOWN_SECONDS, STOPPED_SECONDS = 2, 1
WORKING_SECONDS = 2.5  # Ctrl-C comes this long after the start, when the work is well under way.
PATIENCE_SECONDS = 30

STUCK = """
import flint, z3

def in_flint(episode):
    flint.fmpz((2**521 - 1) * (2**607 - 1)).factor()

def in_z3(episode):
    x, y, z = z3.Ints("x y z")
    z3.solve(x**3 + y**3 + z**3 == 114, x * x > 10**20)
"""
LINES = [
    "--help",
    "plot --help",
    "variance coin -e stuck.py:in_flint",
    "variance coin -e stuck.py:in_z3",
    "variance coin -e stuck.py:in_flint --timeout 100",
    "variance dense10.npz -T 10 -e RCIS",
    "variance ring-5 -T 3000 -e SIS",
    "variance ring-5 -T inf -e SIS",
    "paths ring-5 -T 7",
    "explain ring-5 -T 150",
    "formula dense20.npz -e PDIS",
    "growth dense50.npz -T 10",
    'prove coin "Var(WIS) >= 1" --horizons all',
    'prove coin "Var(PDIS) <= Var(IS)" --free p --free q --horizons 1..30',
    'prove coin "Var(in_z3) >= 0" --load stuck.py:in_z3',
    "verify dense10.npz",
    "check dense20.npz -T 30",
    'search "Var(IS) < 0" --states 3 -j 2',
    "advise dense50.npz -T 30 --format json",
    'optimize coin "Var(PDIS)" --free p --free q -T 30',
    "best-behavior ring-5 -T 5000",
    "sample coin -T 100000 -e SIS --episodes 10 --out episodes.npz",
    "plot dense20.npz -T 50 --out picture.png",
    "report dense20.npz -T 10 --out report.html",
    "init",
    "catalog",
]


def watch(line, folder):
    """The seconds until the first output, that output, and the seconds to stop or None if it had ended by then."""
    began = monotonic()
    pid, terminal = pty.fork()
    if not pid:
        os.chdir(folder)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.execv(sys.executable, [sys.executable, "-m", "cisexact", *shlex.split(line)])
    try:
        first = _read(terminal, PATIENCE_SECONDS)
        shown = monotonic() - began
        while _read(terminal, 0.1) is not None:
            if monotonic() - began > WORKING_SECONDS:
                return shown, first, _interrupt(pid, terminal)
        return shown, first, None
    finally:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        os.close(terminal)


def _interrupt(pid, terminal):
    family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    began = monotonic()
    os.write(terminal, b"\x03")
    while any(map(_runs, family)) and monotonic() - began < PATIENCE_SECONDS:
        _read(terminal, 0)
        sleep(0.01)
    return monotonic() - began


def _runs(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _read(terminal, seconds):
    """What was printed within so many seconds, or None once the terminal is closed."""
    try:
        return os.read(terminal, 1 << 16).decode(errors="replace") or None if _ready(terminal, seconds) else ""
    except OSError:
        return None


def _ready(terminal, seconds):
    return select.select([terminal], [], [], seconds)[0]


def rows():
    assert {line.split()[0] for line in LINES} >= set(COMMANDS)
    with TemporaryDirectory() as folder:
        Path(folder, "stuck.py").write_text(STUCK)
        for size in (10, 3, 2), (20, 4, 2), (50, 4, 3):
            np.savez(Path(folder, f"dense{size[0]}.npz"), **dense(*size))
        for line in LINES:
            shown, first, stopped = watch(line, folder)
            yield {
                "Command": f"`{line}`",
                "First output": Check(duration(shown), bool(first) and shown < SHOWN_SECONDS),
                "It is": "progress" if "Working for" in (first or "") else "a note or the outcome",
                "Ctrl-C": "ended before" if stopped is None else Check(duration(stopped), stopped < STOPPED_SECONDS),
            }
