"""The threads that requests share, in parts that each take a fraction of a second.

So requests take turns, and one that is cancelled ends with the parts that are running.
"""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import anyio
from anyio import CapacityLimiter, to_thread

from distill.integrations.service.admission import SHORT_REQUEST, SIZE_CLASSES, size_class
from distill.ud.sentence import Sentence

Part = list[Sentence]
Result = TypeVar("Result")

_PART_WORDS = 1000
_PART_CHARACTERS = 10_000  # the time to segment grows with the characters
_LONG_SENTENCE = 500  # words; up to here a sentence takes the memory of an ordinary batch


class Threads:
    """Each limiter is a queue, first come first served."""

    def __init__(self, n_threads: int) -> None:
        self.n_threads = n_threads
        self._all = CapacityLimiter(n_threads + 1)
        self._shared = CapacityLimiter(n_threads)  # leaves one thread to short requests
        # Each size class has its own queue first, so a small request waits for few large parts.
        self._of_class = {size: CapacityLimiter(n_threads) for size in SIZE_CLASSES}
        self._long_sentence = CapacityLimiter(1)
        # Always the same thread, since malloc keeps much of what a thread frees for that thread.
        self._long_sentence_thread = ThreadPoolExecutor(1)

    async def run(self, job: Callable[[], Result], request_bytes: int) -> Result:
        async with AsyncExitStack() as queues:
            if request_bytes > SHORT_REQUEST:
                await queues.enter_async_context(self._of_class[size_class(request_bytes)])
                await queues.enter_async_context(self._shared)
            return await to_thread.run_sync(job, limiter=self._all)

    async def run_long_sentence(self, job: Callable[[], Result]) -> Result:
        """One at a time: the memory grows with the square of the words, to 1.2 GB at 5,000."""
        return await to_thread.run_sync(
            lambda: self._long_sentence_thread.submit(job).result(), limiter=self._long_sentence
        )


@dataclass(frozen=True)
class Worker:
    """Runs the work of one request on the shared threads."""

    threads: Threads
    request_bytes: int

    async def run(self, job: Callable[[], Result]) -> Result:
        return await self.threads.run(job, self.request_bytes)

    async def read_parts(self, sentences: Iterable[Sentence]) -> AsyncIterator[Part]:
        """The sentences must come lazily, since they are taken in a thread, a part at a time."""
        parts = _parts(sentences)
        while part := await self.run(lambda: next(parts, None)):
            yield part

    async def annotate(
        self,
        sentences: Iterable[Sentence],
        annotate: Callable[[Part], Part],
        write: Callable[[Part], object],
    ) -> None:
        """Annotate parts in parallel, so that a lone request has every thread. Write in order."""
        unwritten = anyio.Semaphore(self.threads.n_threads + 1)

        async def finish(part: Part, previous: anyio.Event | None, written: anyio.Event) -> None:
            run = self.threads.run_long_sentence if _is_long(part[0]) else self.run
            annotated = await run(partial(annotate, part))
            if previous:
                await previous.wait()
            await self.run(partial(write, annotated))
            written.set()
            unwritten.release()

        try:
            async with anyio.create_task_group() as tasks:
                written = None
                async for part in self.read_parts(sentences):
                    await unwritten.acquire()
                    previous, written = written, anyio.Event()
                    tasks.start_soon(finish, part, previous, written)
                    if _is_long(part[0]):  # reading on would only fill memory with more of them
                        await written.wait()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None


def _parts(sentences: Iterable[Sentence]) -> Iterator[Part]:
    """A long sentence is a part by itself."""
    part: Part = []
    n_words = n_characters = 0
    for sentence in sentences:
        if part and _is_long(sentence):
            yield part
            part, n_words, n_characters = [], 0, 0
        part.append(sentence)
        n_words += len(sentence)
        n_characters += sum(map(len, sentence.forms))
        if _is_long(sentence) or n_words >= _PART_WORDS or n_characters >= _PART_CHARACTERS:
            yield part
            part, n_words, n_characters = [], 0, 0
    if part:
        yield part


def _is_long(sentence: Sentence) -> bool:
    return len(sentence) > _LONG_SENTENCE
