"""Work under a timeout, in every kind of host program, and the end of every worker."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from functools import partial
from types import SimpleNamespace

import flint
import psutil
import pytest

import cisexact as cx
from cisexact import worker
from cisexact.algebra.numbers.precision import working_precision
from cisexact.caching import cached_property
from cisexact.deadline import with_timeout
from cisexact.progress import reporting_to, track

PROVE = 'cx.prove("counterexample-a", "theorem-6-repaired", timeout=100).verdict'
HOSTS = {
    "a pool": f"""
import multiprocessing
def work(_): return {PROVE}
if __name__ == "__main__":
    with multiprocessing.Pool(1) as pool: print(*pool.map(work, [0]))
""",
    "no fork and no main guard": f"""
import os
del os.fork
own = lambda episode: episode.rewards[0]
assert cx.moments("coin", own, timeout=100).exact.variance * 4 == 1
print({PROVE})
""",
    "threads, with a function that cannot be pickled": """
import threading
lock = threading.Lock()
threading.Thread(target=threading.Event().wait, daemon=True).start()
assert cx.moments("coin", lambda episode: lock and episode.rewards[0], timeout=100).exact.variance * 4 == 1
print(cx.prove("counterexample-a", "Var(IS) > 0", timeout=None).verdict)
""",
}
# One call of FLINT that would last for ever, and defers every signal.
STUCK = """
import os, flint
def stuck(episode):
    print(os.getpid(), flush=True)
    flint.fmpz((2**521 - 1) * (2**607 - 1)).factor()
"""


@pytest.mark.parametrize("host", HOSTS)
def test_a_proof_in_any_host(host, tmp_path):
    (script := tmp_path / "host.py").write_text(f"import cisexact as cx\n{HOSTS[host]}")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=200)
    assert done.stdout == "proved\n", done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ends a process for its parent inside a call of FLINT")
@pytest.mark.parametrize(
    ("line", "stop", "status"),
    [
        ("variance coin -e own.py:stuck", signal.SIGINT, 130),
        ("prove coin Var(stuck)>0 --load own.py:stuck --timeout 600", signal.SIGINT, 130),
        ("variance coin -e own.py:stuck --timeout 600", signal.SIGKILL, -signal.SIGKILL),
    ],
)
def test_a_command_stops_inside_flint_and_leaves_no_worker(line, stop, status, tmp_path):
    (tmp_path / "own.py").write_text(STUCK)
    command = [sys.executable, "-m", "cisexact", *line.split()]
    hearing = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A job in the background inherits SIG_IGN.
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, preexec_fn=hearing) as process:
        stuck = psutil.Process(int(process.stdout.readline()))
        process.send_signal(stop)
        assert process.wait(60) == status
    with suppress(psutil.NoSuchProcess):
        for _ in range(600):  # The system needs a moment to end it.
            if stuck.status() == psutil.STATUS_ZOMBIE:
                return
            time.sleep(0.1)
        stuck.kill()
        pytest.fail("the worker outlived its parent")


def test_a_timeout_ends_the_worker():
    before = psutil.Process().children()
    with pytest.raises(cx.TimeLimitError):
        with_timeout(0.2, lambda: time.sleep(1000))
    assert set(psutil.Process().children()) <= set(before)


@pytest.mark.parametrize(("working", "error"), [(9, None), (11, cx.TimeLimitError)])
def test_a_timeout_counts_only_the_time_spent_working(monkeypatch, working, error):
    """Each message comes so many seconds after the one before."""
    script = iter([(50, "working"), (working, "stages"), (0, "answer")])
    now = 0

    def get(timeout):
        nonlocal now
        seconds, kind = next(script)
        now += seconds
        return kind, pickle.dumps(())

    monkeypatch.setattr(worker, "monotonic", lambda: now)
    with pytest.raises(error) if error else nullcontext():
        assert worker._last_message(SimpleNamespace(get=get), 10)[0] == "answer"


def test_a_worker_that_is_never_ready_is_a_clear_error(monkeypatch):
    monkeypatch.delattr(os, "fork")
    monkeypatch.setattr(worker, "_START", "import time; time.sleep(1000)")
    monkeypatch.setattr(worker, "STARTING_SECONDS", 0.1)
    with pytest.raises(cx.LimitError, match="was not ready"):
        with_timeout(600, int)


def test_a_killed_worker_is_a_clear_error():
    with pytest.raises(cx.LimitError, match="was killed"):
        with_timeout(100, lambda: os.kill(os.getpid(), signal.SIGKILL))


def test_warnings_and_progress_come_back():
    def work():
        warnings.warn("from afar", cx.CoverageWarning, stacklevel=1)
        return sum(track([1, 2, 3], "Adding"))

    seen = []
    with pytest.warns(cx.CoverageWarning, match="from afar"), reporting_to(seen.extend):
        assert with_timeout(100, work) == 6
    assert ("Adding", 0, 3) in seen


def test_six_threads_give_the_serial_results():
    questions = [
        lambda: cx.growth("counterexample-c-repeated"),
        lambda: cx.check("circle", horizons="1..2"),
        lambda: cx.compare("ring-5", horizon=300, arithmetic="interval"),
        lambda: cx.advise("counterexample-a"),
        lambda: cx.best_behavior("counterexample-a"),
        lambda: cx.prove("circle", "Var(PDIS) <= 3^T * T^2", "all", timeout=None),
    ]
    start, precision, interval = threading.Barrier(6), flint.ctx.prec, sys.getswitchinterval()

    def answer(question):
        start.wait()
        return question().to_dict()

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(6) as threads:
            together = list(threads.map(answer, questions))
    finally:
        sys.setswitchinterval(interval)
    assert flint.ctx.prec == precision
    assert together == [question().to_dict() for question in questions]


def test_a_cached_property_and_the_precision_cannot_block_each_other():
    inside, holding = threading.Event(), threading.Event()

    class Number:
        @cached_property
        def ball(self):
            inside.set()
            holding.wait()
            with working_precision(100):
                return 1

    def with_the_precision():
        inside.wait()
        with working_precision(200):
            holding.set()
            return Number().ball

    threads = [threading.Thread(target=work, daemon=True) for work in (lambda: Number().ball, with_the_precision)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(60)
    assert not any(thread.is_alive() for thread in threads)


def test_a_proof_in_a_dask_worker():
    from distributed import Client

    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(**options, silence_logs=50, set_as_default=False) as client:
        assert client.submit(cx.prove, "counterexample-a", "theorem-6-repaired").result().verdict == "proved"
