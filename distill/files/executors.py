"""Running tasks, with their results in order and memory bounded.

`process_pool.py` runs them in other processes on this machine, and `ray_executor.py` on a cluster.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from typing import Any, Protocol

from distill.base.errors import InputError

TASK_RETRIES = 3  # after its worker has died
TIMEOUT_SECONDS = 30 * 60
WORKERS_PER_GPU = 4  # one alone cannot keep it busy

Task = Callable[..., Any]  # it must be picklable


class Executor(Protocol):
    def n_workers(self) -> int:
        """How many tasks can run at once. A cluster may grow or shrink."""

    def submit(self, task: Task) -> Future[Any]: ...


class InThisProcess:
    def n_workers(self) -> int:
        return 1

    def submit(self, task: Task) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(task())
        return future


def run_in_order(executor: Executor, tasks: Iterable[Task]) -> Iterator[Any]:
    """What each task returns. Its exception is raised here, in its turn."""
    pending: deque[Future[Any]] = deque()
    for task in tasks:
        pending.append(executor.submit(task))
        # With a second task waiting for each worker, none is idle while results are written.
        while pending and (pending[0].done() or len(pending) > 2 * executor.n_workers()):
            yield _result_of(pending.popleft())
    while pending:
        yield _result_of(pending.popleft())


def _result_of(future: Future[Any]) -> Any:
    wait_for_any([future])
    return future.result()


def wait_for_any(futures: Iterable[Future[Any]]) -> None:
    if not wait(futures, TIMEOUT_SECONDS, "FIRST_COMPLETED").done:
        raise InputError(
            f"a task has not finished in {TIMEOUT_SECONDS // 60} minutes; the machines are busy, "
            "or workers keep running out of memory: try a lower --threads or --max-words"
        )


def workers_keep_dying() -> InputError:
    return InputError(
        "workers keep dying, probably for lack of memory; try a lower --threads or --max-words"
    )
