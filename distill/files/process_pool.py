"""An executor whose workers are new Python processes on this machine.

Unlike those of `multiprocessing`, they do not import the caller's main script, so it needs no
`if __name__ == "__main__"`. A dead worker is replaced, and none outlives a parent that is killed.
"""

import logging
import os
import pickle
import subprocess
import sys
import traceback
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from threading import Lock, Thread, local
from typing import IO, Any, cast

from distill.base.cores import collect_garbage_less_often
from distill.files.executors import TASK_RETRIES, Task, workers_keep_dying

logger = logging.getLogger(__name__)

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"], "1")


class ProcessPool:
    """Each of its threads starts a worker when it first needs one, and then waits on its pipes."""

    def __init__(self, n_workers: int) -> None:
        self._n_workers = n_workers
        self._threads = ThreadPoolExecutor(n_workers)
        self._of_this_thread = local()
        self._workers: list[_Worker] = []
        self._is_closed = False
        self._lock = Lock()  # so that no worker starts after `close`

    def n_workers(self) -> int:
        return self._n_workers

    def submit(self, task: Task) -> Future[Any]:
        return self._threads.submit(self._run, pickle.dumps(task))

    def close(self) -> None:
        """End the workers at once, also in the middle of a task."""
        with self._lock:
            self._is_closed = True
        for worker in self._workers:
            worker.kill()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._workers:
            worker.close()

    def _run(self, pickled_task: bytes) -> Any:
        for attempt in range(1 + TASK_RETRIES):
            with self._lock:
                if self._is_closed:
                    return None
                if attempt:
                    logger.warning("A worker died; its task runs again.")
                if attempt or not hasattr(self._of_this_thread, "worker"):
                    self._of_this_thread.worker = _Worker()
                    self._workers.append(self._of_this_thread.worker)
            worker = self._of_this_thread.worker
            try:
                result, error = worker.run(pickled_task)
            except (OSError, EOFError, pickle.UnpicklingError):
                worker.close()
                continue
            if error is not None:
                raise error
            return result
        del self._of_this_thread.worker
        raise workers_keep_dying()


class _Worker:
    def __init__(self) -> None:
        module_path = os.pathsep.join(map(os.path.abspath, sys.path))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **_ONE_THREAD, "PYTHONPATH": module_path},
            # In a group of its own it gets no Ctrl-C, and so prints no traceback.
            process_group=0,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # on Windows
        )
        self._tasks = cast(IO[bytes], self._process.stdin)
        self._results = cast(IO[bytes], self._process.stdout)

    def run(self, pickled_task: bytes) -> tuple[Any, Exception | None]:
        pickle.dump(pickled_task, self._tasks)
        self._tasks.flush()
        return pickle.load(self._results)

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.kill()
        self._results.close()
        with suppress(OSError):  # part of a task may be unsent
            self._tasks.close()
        self._process.wait()


def _work() -> None:
    """A worker's main function: run tasks from standard input, and answer on standard output."""
    collect_garbage_less_often()
    # The pipes move to new descriptors, so that no library can read from them or print into them.
    task_pipe, result_pipe = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    devnull = os.open(os.devnull, os.O_RDWR)
    os.dup2(devnull, 0)
    os.dup2(devnull, 1)
    tasks: SimpleQueue[bytes] = SimpleQueue()

    def receive() -> None:
        try:
            while True:
                tasks.put(pickle.load(task_pipe))
        finally:
            os._exit(0)  # the pipe closes when the parent ends, even by a kill

    Thread(target=receive, daemon=True).start()
    while True:
        try:
            answer = pickle.dumps((pickle.loads(tasks.get())(), None))
        except Exception as error:
            error.add_note(f"In a worker:\n{traceback.format_exc()}")
            answer = pickle.dumps((None, error))
        try:
            result_pipe.write(answer)
            result_pipe.flush()
        except OSError:  # the parent has just ended
            os._exit(0)


if __name__ == "__main__":
    _work()
