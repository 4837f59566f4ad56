"""The executors that the command line can ask for: local processes, or a Dask cluster."""

import signal
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from time import monotonic, sleep

from cisexact.analysis.setting import positive_integer
from cisexact.errors import InputError

MAX_JOBS = 1_024
CONNECT_SECONDS = 5


@contextmanager
def executor_for(jobs: int = 1, scheduler: str | None = None) -> Iterator[Executor | None]:
    """None for one job, which runs in this process."""
    if positive_integer("jobs", jobs) > MAX_JOBS or (jobs > 1 and scheduler is not None):
        raise InputError(f"give up to {MAX_JOBS:,} jobs or a scheduler, and not both")
    if scheduler is None and jobs == 1:
        yield None
        return
    with _local(jobs) if scheduler is None else _cluster(scheduler) as executor:
        yield executor


@contextmanager
def _local(jobs: int) -> Iterator[Executor]:
    pool = ProcessPoolExecutor(jobs, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))
    try:
        yield pool
    finally:
        # A chunk that is still running may take minutes, and Python 3.11 has no public way to end it.
        workers = list((pool._processes or {}).values())
        if workers:
            _drop_waiting_work(pool)
        pool.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.kill()


def _drop_waiting_work(pool: ProcessPoolExecutor) -> None:
    """In Python 3.11 a pool prints a traceback if a worker dies while it holds a cancelled future. It has let go of
    them all once it comes to a marker that is queued last."""
    with suppress(BrokenExecutor):
        marker = pool.submit(int)
        pool.shutdown(wait=False, cancel_futures=True)
        deadline = monotonic() + 1
        while not (marker.running() or marker.done()) and monotonic() < deadline:
            sleep(0.001)


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('a scheduler needs Dask. Install it with: pip install ".[cluster]"') from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address!r}: {error}. Start one with `dask scheduler`"
        ) from None
    with client:
        yield client.get_executor(pure=False)
