"""This module runs a search's chunks on any executor. It reads results in order, so workers never change the answer."""

import os
from collections import deque
from collections.abc import Generator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import closing
from time import monotonic

from cisexact import budget
from cisexact.claims.searching.checkpoint import Progress, load_checkpoint, save_checkpoint
from cisexact.claims.searching.executors import Pending, Submit
from cisexact.claims.searching.scanning import Scan, Scanned
from cisexact.progress import track

WINDOW = 256
"""The most chunks that are submitted and not yet read."""
SECONDS_BETWEEN_CHECKPOINTS = 2


def run_scan(scan: Scan, *, submit: Submit | None = None, checkpoint: str | os.PathLike[str] | None = None) -> Progress:
    """Examine chunks until the first hit, or the last chunk."""
    progress = Progress() if checkpoint is None else load_checkpoint(checkpoint, scan)
    if progress.hit is not None:
        return progress
    numbers, saved = range(progress.chunks_done, scan.chunks), float("-inf")
    results = (scan(number) for number in numbers) if submit is None else _in_order(numbers, submit)
    try:
        with closing(results):
            for examined, undecided, hit in track(results, "Searching", scan.chunks - progress.chunks_done):
                found = None if hit is None else (progress.chunks_done, hit)
                progress = Progress(progress[0] + 1, progress[1] + examined, progress[2] + undecided, found)
                if found:
                    break
                if checkpoint is not None and monotonic() - saved > SECONDS_BETWEEN_CHECKPOINTS:
                    save_checkpoint(checkpoint, scan, progress)
                    saved = monotonic()
    finally:
        if checkpoint is not None and progress.chunks_done:
            save_checkpoint(checkpoint, scan, progress)
    return progress


def _in_order(numbers: range, submit: Submit) -> Generator[Scanned]:
    pending: deque[Pending] = deque()
    try:
        for count, number in enumerate(numbers):
            pending.append(submit(number))
            if len(pending) >= min(WINDOW, 8 + count // 2):  # Small at first, since most searches end early.
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except (BrokenExecutor, CancelledError, OSError) as error:  # The last two are how Dask reports a lost cluster.
        cause = "a worker died" if isinstance(error, BrokenExecutor) else "the connection to the workers was lost"
        raise budget.refusal(f"{cause}. With --checkpoint FILE, the same command resumes where it stopped") from error
    finally:
        for future in pending:
            future.cancel()
