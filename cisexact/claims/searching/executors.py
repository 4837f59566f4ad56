"""The chunks of a search run in this process, in local processes, on a Dask cluster, or on the user's executor."""

import logging
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from queue import SimpleQueue
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias

from cisexact import budget
from cisexact.analysis.setting import positive_integer
from cisexact.claims.searching.scanning import Scan, Scanned
from cisexact.errors import InputError
from cisexact.worker import LostWorkerError, Worker

if TYPE_CHECKING:
    import distributed


class Pending(Protocol):
    def result(self) -> Scanned: ...
    def cancel(self) -> object: ...


Submit: TypeAlias = Callable[[int], Pending]
"""Starts the examination of the chunk with this number."""


@contextmanager
def submitting(
    scan: Scan, jobs: int = 1, scheduler: str | None = None, executor: Executor | None = None
) -> Iterator[Submit | None]:
    """None for one job, which runs in this process."""
    if executor is not None and (jobs != 1 or scheduler is not None):
        raise InputError("give an executor, or jobs, or a scheduler, and only one of them")
    if positive_integer("jobs", jobs) > budget.JOBS or (jobs > 1 and scheduler is not None):
        raise InputError(f"give up to {budget.JOBS:,} jobs or a scheduler, and not both")
    if isinstance(executor, ProcessPoolExecutor):
        try:
            pickle.dumps(scan)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise InputError(f"other processes need functions defined at the top of a module: {error}") from None
    if scheduler is None and jobs == 1:
        yield None if executor is None else lambda number: executor.submit(scan, number)
        return
    with _local(scan, jobs) if scheduler is None else _cluster(scan, scheduler) as submit:
        yield submit


class _Processes(ThreadPoolExecutor):
    """Each of its threads waits on a worker, which has its own copy of the scan."""

    def __init__(self, workers: list[Worker[Scanned]]) -> None:
        super().__init__(len(workers))
        self._idle: SimpleQueue[Worker[Scanned]] = SimpleQueue()
        for worker in workers:
            self._idle.put(worker)

    def scan(self, number: int) -> Future[Scanned]:
        return self.submit(self._on_idle_worker, number)

    def _on_idle_worker(self, number: int) -> Scanned:
        worker = self._idle.get()
        try:
            return worker.call(number)
        except LostWorkerError as error:
            raise BrokenExecutor(error) from None
        finally:
            self._idle.put(worker)


@contextmanager
def _local(scan: Scan, jobs: int) -> Iterator[Submit]:
    with ExitStack() as stack:
        pool = _Processes([stack.enter_context(Worker(scan)) for _ in range(jobs)])
        try:
            yield pool.scan
        finally:  # A chunk that is still running may take minutes, so its worker is stopped and not waited for.
            pool.shutdown(wait=False, cancel_futures=True)
            stack.close()
            pool.shutdown()


@contextmanager
def _cluster(scan: Scan, address: str) -> Iterator[Submit]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('a scheduler needs Dask. Install it with: pip install "dask[distributed]"') from None
    try:
        client = Client(address, timeout=budget.ATTEMPT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address!r}: {error}. Start one with `dask scheduler`"
        ) from None

    def submit(number: int) -> _OnCluster:
        with _while_connected(client):
            return _OnCluster(client, client.submit(scan, number, pure=False))

    # Dask logs a traceback for each attempt to reach a lost scheduler.
    log = logging.getLogger("distributed.client")
    level = log.level
    log.setLevel(logging.CRITICAL)
    try:
        yield submit
    finally:
        with suppress(OSError, CancelledError):
            client.close(timeout=budget.ATTEMPT)
        log.setLevel(level)


class _OnCluster(NamedTuple):
    """Dask's own future may wait for ever once the scheduler is gone."""

    client: "distributed.Client"
    future: "distributed.Future"

    def result(self) -> Scanned:
        while True:
            with _while_connected(self.client), suppress(TimeoutError):
                found: Scanned = self.future.result(timeout=1)
                return found

    def cancel(self) -> None:
        self.future.release()


@contextmanager
def _while_connected(client: "distributed.Client") -> Iterator[None]:
    from distributed import KilledWorker

    try:
        yield
    except KilledWorker as error:
        raise BrokenExecutor(error) from None
    finally:
        if client.status != "running":
            raise ConnectionError
