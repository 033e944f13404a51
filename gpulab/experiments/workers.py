"""An executor of freshly started Python processes. CUDA does not survive a fork.

`ProcessPoolExecutor` would run the caller's script again in every worker, fail all calls when one
worker dies, and let running calls finish after an interrupt.
"""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from typing import Any, TypeVar

_Result = TypeVar("_Result")


class WorkerDied(BrokenExecutor):
    """The process that ran a call ended without an answer."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers(Executor):
    """Each thread of a pool hands its calls to a process of its own, and replaces it if it dies."""

    def __init__(self, count: int) -> None:
        self._threads = ThreadPoolExecutor(count)
        self._processes: dict[int, subprocess.Popen[bytes]] = {}  # by thread
        self._lock = threading.Lock()
        self._closed = False

    def submit(self, fn: Callable[..., _Result], /, *args: Any, **kwargs: Any) -> Future[_Result]:
        return self._threads.submit(self._call, pickle.dumps((fn, args, kwargs)))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """End the processes, whatever they are doing."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        with self._lock:
            self._closed = True
            for process in self._processes.values():
                process.kill()
        self._threads.shutdown()
        for process in self._processes.values():
            _reap(process)

    def _call(self, call: bytes) -> Any:
        with self._lock:
            if self._closed:
                raise WorkerDied("the workers have been shut down")
            if (process := self._processes.get(threading.get_ident())) is None:
                process = self._processes[threading.get_ident()] = _start()
        assert process.stdin and process.stdout
        try:
            process.stdin.write(call)
            process.stdin.flush()
            result, error = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            with self._lock:
                del self._processes[threading.get_ident()]
            raise WorkerDied(f"its process ended with status {_reap(process)}") from None
        if error is not None:
            raise error
        return result


def _start() -> "subprocess.Popen[bytes]":
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)


def _reap(process: "subprocess.Popen[bytes]") -> int:
    with contextlib.suppress(OSError), process:  # closes the pipes and waits
        pass
    return process.wait()


def serve() -> None:
    """Answer calls until the parent closes the pipe."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that what a kernel prints cannot pass for an answer
    with contextlib.suppress(EOFError, BrokenPipeError), answers:
        while True:
            function, args, kwargs = pickle.load(sys.stdin.buffer)
            try:
                answer = pickle.dumps((function(*args, **kwargs), None))
            except Exception as error:
                answer = pickle.dumps((None, error))
            answers.write(answer)
            answers.flush()
