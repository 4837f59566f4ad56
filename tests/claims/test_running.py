"""The same answer on any executor, and after any interruption."""

import json
import os
import shutil
import signal
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest

import cisexact as cx
from cisexact.claims.searching.executors import submitting
from cisexact.progress import reporting_to

STATEMENT = "Var(SIS) > 4 * Var(PDIS) > 0"
SAMPLE = Path(__file__).parents[1] / "samples" / "checkpoint-1.json"


def outcome(**options):
    found = cx.search(STATEMENT, **options)
    return found.examined, found.model


def after(chunks, action):
    """Runs ``action`` once that many chunks have been read."""

    def listener(stages):
        if [stage[:2] for stage in stages] == [("Searching", chunks)]:
            action()

    return reporting_to(listener, seconds_apart=0)


def interrupt():
    raise KeyboardInterrupt


@pytest.fixture(scope="module")
def serial():
    found = outcome()
    assert found[1] is not None
    return found


def test_processes_and_threads_give_the_serial_answer(serial):
    assert outcome(jobs=2) == serial
    with ThreadPoolExecutor(3) as threads:
        assert outcome(executor=threads) == serial
    assert cx.search(lambda model: model.horizon == 2, jobs=2).horizon == 2
    with ProcessPoolExecutor(1) as pool, pytest.raises(cx.InputError, match="top of a module"):
        cx.search(lambda model: True, executor=pool)


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_workers_that_are_still_busy_end_quietly():
    before = set(threading.enumerate())
    with submitting(time.sleep, jobs=2) as submit:
        futures = [submit(10**6) for _ in range(20)]
    assert all(future.done() for future in futures)
    assert set(threading.enumerate()) <= before


def test_a_search_outlives_a_dask_worker_and_resumes_after_losing_the_cluster(serial, tmp_path):
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options, silence_logs=50) as cluster, Client(cluster, set_as_default=False) as client:
        victims, killed = sorted(client.run(os.getpid).values())[:1], []
        with after(2, lambda: killed.append(os.kill(victims[0], signal.SIGKILL))):
            assert outcome(scheduler=cluster.scheduler_address) == serial
        assert killed
        path = tmp_path / "search.json"
        with after(2, cluster.close), pytest.raises(cx.LimitError, match="the same command resumes"):
            cx.search("Var(IS) < 0", scheduler=cluster.scheduler_address, checkpoint=path)
    assert json.loads(path.read_text())["progress"]["chunks_done"] >= 3


def test_an_interrupted_search_resumes(serial, tmp_path):
    path = tmp_path / "search.json"
    with after(4, interrupt), pytest.raises(KeyboardInterrupt):
        outcome(checkpoint=path)
    assert '"chunks_done": 4' in path.read_text()
    assert outcome(checkpoint=path) == serial
    with after(0, interrupt):
        assert outcome(checkpoint=path) == serial


def test_the_saved_checkpoint_resumes(serial, tmp_path):
    assert outcome(checkpoint=shutil.copy(SAMPLE, tmp_path)) == serial


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("4 *", "7 *", "another goal"),
        ('"format": 1', '"format": 2', "upgrade"),
        ("{", "", "damaged"),
        (": 4", ": -4", "damaged"),
    ],
)
def test_a_foreign_checkpoint_is_refused_and_kept(tmp_path, old, new, message):
    path, text = tmp_path / "search.json", SAMPLE.read_text().replace(old, new)
    path.write_text(text)
    with pytest.raises(cx.InputError, match=message):
        outcome(checkpoint=path)
    assert path.read_text() == text
