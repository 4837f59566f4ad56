"""A worker is a process that computes for this one, and can be stopped at any moment.

FLINT and z3 do not stop for signals, so a timeout or Ctrl-C can end their work only by ending its process. A worker is
a fork where that is safe, and otherwise a new interpreter that is sent its work by cloudpickle. Neither kind goes
through `multiprocessing`, so workers start inside pools and Dask workers, and a script needs no main guard.
"""

import os
import pickle
import signal
import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from math import inf
from queue import Empty, SimpleQueue
from time import monotonic, sleep
from typing import IO, TYPE_CHECKING, Generic, Literal, NoReturn, TypeAlias, TypeVar

from cisexact.errors import CisexactError, InputError, LimitError, TimeLimitError
from cisexact.progress import Stage, has_listener, notify, reporting_to

if TYPE_CHECKING:
    from subprocess import Popen

Answer = TypeVar("Answer")
_Kind: TypeAlias = Literal["working", "call", "stages", "answer", "error", "unreadable"]
_Message: TypeAlias = tuple[_Kind, bytes]

STARTING_SECONDS = 120
"""How long a worker may take to start. A timeout does not count that."""

_TICK_SECONDS = 0.1
_GRACE_SECONDS = 0.3
_PR_SET_PDEATHSIG = 1
_START = "import sys; sys.path[:] = sys.argv[2:]; from cisexact.worker import _main; _main(int(sys.argv[1]))"
_UNPICKLABLE = (pickle.PicklingError, TypeError, AttributeError)

_to_parent: IO[bytes] | None = None
_sending = threading.Lock()


def in_caller(action: Callable[[], object]) -> None:
    """Run ``action`` in the process that the user started, which is the one that may print."""
    if _to_parent is None:
        action()
    else:
        _send("call", partial(in_caller, action))


class LostWorkerError(LimitError):
    """The worker ended without an answer."""


class Worker(Generic[Answer]):
    """A process in which ``function`` is called, once or many times. Close it from the thread that made it."""

    _requests: IO[bytes]
    _replies: IO[bytes]
    _introduction: bytes
    """The pickled function, until a new interpreter has been sent it."""

    def __init__(self, function: Callable[..., Answer]) -> None:
        self._function = function
        self._process: Popen[bytes] | None = None
        self._reader: threading.Thread | None = None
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
        if (reader := self._reader) is not None:  # Python code gets a moment to save a checkpoint or remove a draft.
            self._signal(signal.SIGTERM)
            end = monotonic() + _GRACE_SECONDS
            while reader.is_alive() and monotonic() < end:
                sleep(0.005)
        self._signal(getattr(signal, "SIGKILL", signal.SIGTERM))
        while not self._has_ended():
            sleep(0.001)
        with suppress(OSError):
            self._requests.close()
        if reader is None:
            self._replies.close()
        elif reader.is_alive():  # It closes the replies. Once it is gone, the next worker can be a fork again.
            reader.join(_GRACE_SECONDS)

    def call(self, *arguments: object, seconds: float | None = None) -> Answer:
        """``function(*arguments)``, with its warnings and progress passed on, or `TimeLimitError`."""
        messages: SimpleQueue[_Message] = SimpleQueue()
        request = arguments, has_listener()
        self._reader = reader = threading.Thread(target=self._exchange, args=(request, messages), daemon=True)
        reader.start()
        kind, pickled = _last_message(messages, seconds or inf)
        reader.join()
        self._reader = None
        try:
            content = pickle.loads(pickled)
        except Exception as error:
            raise _unsendable(error) from None
        if kind == "error":
            raise content
        if kind == "unreadable":
            self.__exit__()
            self._fork_instead(content)
            return self.call(*arguments, seconds=seconds)
        answer: Answer = content
        return answer

    def _exchange(self, request: object, messages: SimpleQueue[_Message]) -> None:
        """Runs in a thread, since not every system can wait on a pipe with a time limit."""
        try:
            self._requests.write(self._introduction + pickle.dumps(request))
            self._requests.flush()
            self._introduction = b""
            while (message := pickle.load(self._replies))[0] not in ("answer", "error", "unreadable"):
                messages.put(message)
            messages.put(message)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self._replies.close()
            cause = "the computation was killed, most likely for lack of memory. Use a smaller model"
            messages.put(("error", pickle.dumps(LostWorkerError(cause))))
        except Exception as error:
            messages.put(("error", pickle.dumps(_unsendable(error))))

    def _spawn(self) -> None:
        import subprocess

        import cloudpickle

        try:
            self._introduction = pickle.dumps(cloudpickle.dumps(self._function))
        except _UNPICKLABLE as error:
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


def _last_message(messages: SimpleQueue[_Message], seconds: float) -> _Message:
    """Acts on a worker's messages until it has an outcome. The ``seconds`` begin when it is ready."""
    stages: tuple[Stage, ...] = ()
    working, end = False, monotonic() + STARTING_SECONDS
    while monotonic() < end:
        try:
            kind, pickled = messages.get(timeout=_TICK_SECONDS)
        except Empty:
            notify(stages)
            continue
        if kind == "working":
            working, end = True, monotonic() + seconds
        elif kind == "stages":
            notify(stages := pickle.loads(pickled))
        elif kind == "call":
            pickle.loads(pickled)()
        else:
            return kind, pickled
    if working:
        raise TimeLimitError(f"no answer within the timeout of {seconds:g} s. Raise it, or use a smaller model")
    raise LostWorkerError(f"the process that computes was not ready after {STARTING_SECONDS} s. Free some memory")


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
                _send("unreadable", str(error))
                raise
        while True:
            _answer(function, *pickle.load(requests))
    finally:
        os._exit(0)  # A fork must never return into its parent's code.


def _answer(function: Callable[..., object], arguments: tuple[object, ...], listens: bool) -> None:
    def relay(message: Warning | str, *_: object, **__: object) -> None:
        _send("call", partial(warnings.warn, message))

    _send("working")
    with warnings.catch_warnings(), reporting_to(partial(_send, "stages") if listens else None):
        warnings.showwarning = relay
        try:
            outcome: tuple[_Kind, object] = "answer", function(*arguments)
        except (Exception, SystemExit) as error:
            if not isinstance(error, CisexactError):
                from traceback import format_exc

                error.add_note(f"In the worker process:\n{format_exc()}")
            outcome = "error", error
    _flush_streams()
    try:
        _send(*outcome)
    except _UNPICKLABLE as error:
        _send("error", _unsendable(error))


def _send(kind: _Kind, content: object = None) -> None:
    assert _to_parent is not None
    try:
        pickled = pickle.dumps(content)
    except _UNPICKLABLE:
        import cloudpickle

        pickled = cloudpickle.dumps(content)
    with _sending:
        pickle.dump((kind, pickled), _to_parent)
        _to_parent.flush()


def _end_with(parent: int) -> None:
    """Linux ends this process when its parent ends, even inside FLINT. Elsewhere a thread does, between FLINT calls."""
    if sys.platform == "linux":
        import ctypes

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
