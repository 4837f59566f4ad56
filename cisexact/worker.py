"""A process that works for this one, and can be stopped at any moment.

FLINT and z3 do not stop for signals, so a timeout or Ctrl-C can end their work only by ending its process. A worker is
a fork where that is safe, and otherwise a new interpreter that is sent its work by cloudpickle. Neither kind goes
through `multiprocessing`, so workers start inside pools and Dask workers, and a script needs no main guard.
"""

import ctypes
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from time import monotonic, sleep
from typing import IO, Any, Generic, Literal, NoReturn, TypeAlias, TypeVar

import cloudpickle

from cisexact.errors import CisexactError, InputError, LimitError, TimeLimitError
from cisexact.progress import Stage, has_listener, report, reporting_to

Answer = TypeVar("Answer")
_Message: TypeAlias = tuple[Literal["call", "stages", "answer", "error", "unreadable"], Any]

_TICK_SECONDS = 0.1
_GRACE_SECONDS = 0.3
_PR_SET_PDEATHSIG = 1
_START = "import sys; sys.path[:] = sys.argv[2:]; from cisexact.worker import _main; _main(int(sys.argv[1]))"

_to_parent: IO[bytes] | None = None
_sending = threading.Lock()


def in_caller(action: Callable[[], object]) -> None:
    """Run ``action`` in the process that the user started, which is the one that may print."""
    if _to_parent is None:
        action()
    else:
        _send(("call", partial(in_caller, action)))


class LostWorkerError(LimitError):
    """The worker ended without an answer."""


class Worker(Generic[Answer]):
    """A process in which ``function`` is called, once or many times. Close it from the thread that made it."""

    _requests: IO[bytes]
    _replies: IO[bytes]
    _introduction: bytes
    """The pickled function, until a new interpreter has been sent it."""

    def __init__(self, function: Callable[..., Answer]) -> None:
        self._function, self._busy = function, False
        self._process: subprocess.Popen[bytes] | None = None
        # A fork would copy the locks that other threads hold, and nothing would ever release them.
        if sys.platform == "linux" and hasattr(os, "fork") and threading.active_count() == 1:
            # Python also warns of threads that `threading` does not know, and those run none of our code.
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                self._fork()
        else:
            self._spawn()

    def __enter__(self) -> "Worker[Answer]":
        return self

    def __exit__(self, *_: object) -> None:
        if self._busy:  # Python code gets a moment to save a checkpoint or remove a draft.
            self._signal(signal.SIGTERM)
            end = monotonic() + _GRACE_SECONDS
            while not self._has_ended() and monotonic() < end:
                sleep(0.005)
        self._signal(getattr(signal, "SIGKILL", signal.SIGTERM))
        while not self._has_ended():
            sleep(0.001)
        with suppress(OSError):
            self._requests.close()
        if not self._busy:  # Otherwise the thread that reads it closes it.
            self._replies.close()

    def call(self, *arguments: object, seconds: float | None = None) -> Answer:
        """``function(*arguments)``, with its warnings and progress passed on, or `TimeLimitError`."""
        end = None if seconds is None else monotonic() + seconds
        messages: SimpleQueue[_Message] = SimpleQueue()
        reader = threading.Thread(target=self._exchange, args=(arguments, has_listener(), messages), daemon=True)
        self._busy = True
        reader.start()
        stages: tuple[Stage, ...] = ()
        while end is None or monotonic() < end:
            try:
                kind, content = messages.get(timeout=_TICK_SECONDS)
            except Empty:
                kind, content = "stages", stages
            if kind == "stages":
                report(stages := content)
            elif kind == "call":
                content()
            else:
                reader.join()
                self._busy = False
                if kind == "answer":
                    answer: Answer = content
                    return answer
                if kind == "unreadable":
                    self.__exit__()
                    self._fork_instead(content)
                    return self.call(*arguments, seconds=seconds)
                raise content
        raise TimeLimitError(f"no answer within the timeout of {seconds:g} s. Raise it, or use a smaller model")

    def _exchange(self, arguments: tuple[object, ...], listens: bool, messages: SimpleQueue[_Message]) -> None:
        """Runs in a thread, since not every system can wait on a pipe with a time limit."""
        try:
            self._requests.write(self._introduction + pickle.dumps((arguments, listens)))
            self._requests.flush()
            self._introduction = b""
            while (message := pickle.loads(pickle.load(self._replies)))[0] in ("call", "stages"):
                messages.put(message)
            messages.put(message)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self._replies.close()
            cause = "the computation was killed, most likely for lack of memory. Use a smaller model"
            messages.put(("error", LostWorkerError(cause)))
        except Exception as error:
            messages.put(("error", _unsendable(error)))

    def _spawn(self) -> None:
        try:
            self._introduction = pickle.dumps(cloudpickle.dumps(self._function))
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            return self._fork_instead(error)
        command = [sys.executable, "-c", _START, str(os.getpid()), *map(str, sys.path)]
        self._process = process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert process.stdin and process.stdout
        self._requests, self._replies = process.stdin, process.stdout
        return None

    def _fork_instead(self, cause: object) -> None:
        """A function that cannot be pickled reaches a worker only by a fork, whatever threads there are."""
        if not hasattr(os, "fork"):
            raise _unsendable(cause) from None
        self._fork()

    def _fork(self) -> None:
        parent, (their_in, our_out), (our_in, their_out) = os.getpid(), os.pipe(), os.pipe()
        _flush_streams()
        if (pid := os.fork()) == 0:
            os.close(our_out)
            os.close(our_in)
            _serve(parent, os.fdopen(their_in, "rb"), os.fdopen(their_out, "wb"), self._function)
        os.close(their_in)
        os.close(their_out)
        self._pid, self._process, self._introduction = pid, None, b""
        self._requests, self._replies = os.fdopen(our_out, "wb"), os.fdopen(our_in, "rb")

    def _signal(self, number: int) -> None:
        if self._process is not None:
            self._process.send_signal(number)
        elif not self._has_ended():
            os.kill(self._pid, number)

    def _has_ended(self) -> bool:
        if self._process is not None:
            return self._process.poll() is not None
        try:
            return os.waitpid(self._pid, os.WNOHANG)[0] != 0
        except ChildProcessError:
            return True


def _unsendable(cause: object) -> InputError:
    return InputError(
        f"the work cannot pass between processes: {cause}. Define your functions in a module that can be imported, "
        "with no open file or lock in them, or pass timeout=None"
    )


def _main(parent: int) -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a user's function prints must not enter the replies.
    _serve(parent, sys.stdin.buffer, replies, None)


def _serve(parent: int, requests: IO[bytes], replies: IO[bytes], function: Callable[..., object] | None) -> NoReturn:
    global _to_parent, _sending
    _to_parent, _sending = replies, threading.Lock()
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The caller hears Ctrl-C, and stops this process.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        _end_with(parent)
        if function is None:
            try:
                function = pickle.loads(pickle.load(requests))
            except Exception as error:
                _send(("unreadable", str(error)))
                raise
        while True:
            _answer(function, *pickle.load(requests))
    finally:
        os._exit(0)  # A fork must never return into its parent's code.


def _answer(function: Callable[..., object], arguments: tuple[object, ...], listens: bool) -> None:
    def relay(message: Warning | str, *_: object, **__: object) -> None:
        _send(("call", partial(warnings.warn, message)))

    with warnings.catch_warnings(), reporting_to((lambda stages: _send(("stages", stages))) if listens else None):
        warnings.showwarning = relay
        try:
            outcome: _Message = "answer", function(*arguments)
        except Exception as error:
            if not isinstance(error, CisexactError):
                error.add_note(f"In the worker process:\n{traceback.format_exc()}")
            outcome = "error", error
    _flush_streams()
    try:
        _send(outcome)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        _send(("error", _unsendable(error)))


def _send(message: _Message) -> None:
    assert _to_parent is not None
    with _sending:
        pickle.dump(cloudpickle.dumps(message), _to_parent)
        _to_parent.flush()


def _end_with(parent: int) -> None:
    """Linux ends this process when its parent ends, even inside FLINT. Elsewhere a thread does, between FLINT calls."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:
            os._exit(0)
    else:
        threading.Thread(target=_watch, args=(parent,), daemon=True).start()


def _watch(parent: int) -> None:
    import psutil

    with suppress(psutil.NoSuchProcess):
        psutil.Process(parent).wait()
    os._exit(0)


def _flush_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()
