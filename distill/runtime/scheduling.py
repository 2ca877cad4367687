"""Streaming sentences through the network, in batches of similar length and on every core.

Workers run the network and nothing else, because only it releases the GIL. The calling thread
reads, segments and decodes, a little of each in turn, so that they never run out of batches. It
runs the network too when it would wait, so there is one thread per core and none is preempted.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from distill.formats.scores import Scores
from distill.runtime.batches import Batch, Batcher, SplitSentence
from distill.ud.sentence import Sentence

Group = list[Sentence]  # sentences that are yielded together, such as those of one text

LONG_SENTENCE = 1000  # words; past this, the scores of all pairs are most of the memory in use

# Sentences are sorted within a chunk, so larger ones waste less on padding. Where workers wait
# while the first is read, that one is small.
_FIRST_CHUNK_BATCHES, _CHUNK_BATCHES = 2, 16
_CHUNK_GROWTH = 1.5
_CALL_COST = 0.015  # as a share of a full batch; more padding than this is worth another call
_BATCHES_PER_WORKER = 3  # queued ahead


class Backend(Protocol):
    """Runs a parser's network."""

    name: str
    batch_pieces: int  # the batch size that suits it
    workers: int  # how many batches it can score at once

    def score(self, batch: Batch[np.ndarray]) -> Scores: ...


class _Task(NamedTuple):
    sentences: list[Sentence]  # one batch; none in a chunk's last task
    split: list[SplitSentence]
    finishes: list[Group]  # the chunk's groups, in its last task

    @property
    def n_words(self) -> int:
        return sum(map(len, self.split))

    @property
    def is_long(self) -> bool:
        """Such tasks run one at a time, since two at once would take too much memory."""
        return max(map(len, self.split), default=0) > LONG_SENTENCE


class _Reader:
    """Reads groups into a chunk, and hands out the tasks of the chunk before."""

    def __init__(
        self, groups: Iterable[Group], batcher: Batcher, batch_pieces: int, *, first_batches: int
    ) -> None:
        self._groups = iter(groups)
        self._batcher = batcher
        self._batch_pieces = batch_pieces
        self._chunk_words: float = first_batches * batch_pieces
        self._chunk: list[Group] = []
        self._split: list[SplitSentence] = []
        self._n_words = 0
        self._tasks: deque[_Task] = deque()
        self._n_tasks = 0
        self.error: Exception | None = None  # what ended the input early

    def read_ahead(self) -> None:
        """Read as much of the next chunk as has been handed out of this one."""
        self._read(self._chunk_words * (1 - len(self._tasks) / self._n_tasks))

    def _read(self, until: float) -> None:
        while self._n_words < until and (group := self._next_group()) is not None:
            self._chunk.append(group)
            self._split += (self._batcher.splitter.split(sentence.forms) for sentence in group)
            # An empty group counts too, so that an endless run of them fills a chunk.
            self._n_words += 1 + sum(map(len, group))

    def _next_group(self) -> Group | None:
        """An error is kept until the groups before it have been yielded."""
        if self.error is not None:
            return None
        try:
            return next(self._groups, None)
        except Exception as error:
            self.error = error
            return None

    def next_task(self) -> _Task | None:
        if not self._tasks:
            self._read(self._chunk_words)
            if not self._chunk:
                return None
            sentences = [sentence for group in self._chunk for sentence in group]
            split = self._split
            budget = self._batch_pieces
            self._tasks += (
                _Task([sentences[i] for i in batch], [split[i] for i in batch], [])
                for batch in self._batcher.plan(
                    split, batch_pieces=budget, max_waste=_CALL_COST * budget
                )
            )
            self._tasks.append(_Task([], [], self._chunk))
            self._n_tasks = len(self._tasks)
            self._chunk, self._split, self._n_words = [], [], 0
            self._chunk_words = min(
                _CHUNK_GROWTH * self._chunk_words, _CHUNK_BATCHES * self._batch_pieces
            )
        return self._tasks.popleft()


@dataclass
class _Started:
    task: _Task
    score: Callable[[], Scores]
    scores: Future[Scores]


def _finish_first(running: deque[_Started], *, is_single_threaded: bool) -> tuple[_Task, Scores]:
    """Until the first task is scored, take over those that no worker has begun.

    A single thread scores them all, since the network and Python evict each other's CPU caches.
    """
    scores_all = is_single_threaded and not running[0].scores.done()
    for started in running:
        if running[0].scores.done() and not scores_all:
            break
        may_run = started is running[0] or not started.task.is_long
        if may_run and started.scores.cancel():
            started.scores = Future()
            started.scores.set_result(started.score())
    first = running.popleft()
    return first.task, first.scores.result()


def annotate_groups(
    groups: Iterable[Group],
    backend: Backend,
    batcher: Batcher,
    decode: Callable[[Sequence[Sentence], Scores], None],
    batch_pieces: int,
) -> Iterator[Group]:
    """Yield the groups annotated, lazily and in order."""
    pool = ThreadPoolExecutor(backend.workers - 1) if backend.workers > 1 else None
    first_batches = _FIRST_CHUNK_BATCHES if pool else _CHUNK_BATCHES
    reader = _Reader(groups, batcher, batch_pieces, first_batches=first_batches)
    running: deque[_Started] = deque()
    free_words = _BATCHES_PER_WORKER * backend.workers * batch_pieces  # words that may be queued

    def start(task: _Task) -> _Started:
        if not task.sentences:
            return _Started(task, dict, Future())
        score = partial(backend.score, batcher.batch(task.split))
        # With no task before it, the calling thread would only wait for it.
        if pool is None or task.is_long or not running:
            return _Started(task, score, Future())  # left for the calling thread
        return _Started(task, score, pool.submit(score))

    try:
        while True:
            while (len(running) < backend.workers or free_words > 0) and (
                task := reader.next_task()
            ):
                running.append(start(task))
                free_words -= max(task.n_words, batch_pieces // 2)
            if not running:
                break
            task, scores = _finish_first(running, is_single_threaded=pool is None)
            free_words += max(task.n_words, batch_pieces // 2)
            if task.sentences:
                if pool:
                    reader.read_ahead()
                decode(task.sentences, scores)
            del scores  # free them before the next batch's are made
            yield from task.finishes
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)
    if reader.error is not None:
        raise reader.error
