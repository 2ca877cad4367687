"""Turning input files into the text of their results, in this process or in workers.

With workers, this process cuts the files into chunks (`chunks.py`), an executor has them parsed
(`executors.py`, `worker.py`), and this process names the sentences that come back.
"""

import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import Literal, Protocol

from distill.base.cores import available_cores
from distill.base.errors import InputError
from distill.base.pauses import PAUSE, Pause
from distill.base.signals import sigterm_as_interrupt
from distill.files.chunks import Chunk, cut_files, in_tasks
from distill.files.executors import WORKERS_PER_GPU, Executor, Task, run_in_order
from distill.files.naming import SentenceNamer
from distill.files.opening import Opener
from distill.files.output_formats import ResultForm
from distill.files.parse import parse_with_pauses
from distill.files.process_pool import ProcessPool
from distill.files.ray_executor import has_cluster, ray_executor
from distill.files.source import ReadOptions
from distill.files.worker import ChunkResult, Parsed, ParserSpec, parse_chunks
from distill.formats.folders import CONFIG, MODEL_FILES
from distill.formats.older.folders import has_udpipe_segmenter
from distill.runtime.onnx_backend import OnnxBackend
from distill.runtime.parser import Parser
from distill.ud.samples import starts_paragraph
from distill.ud.sentence import Sentence

logger = logging.getLogger(__name__)

EngineName = Literal["local", "ray"]

LARGE_INPUT = 2**19  # characters of text; an estimate of what repays starting the workers


@dataclass(frozen=True)
class Work:
    parser: Parser
    options: ReadOptions
    on_error: Callable[[InputError], None]
    form: ResultForm


class Engine(Protocol):
    def results(
        self, paths: Sequence[str | Path], on_error: Callable[[InputError], None], id_prefix: str
    ) -> Iterator[str | Pause]:
        """The text of each sentence of one output, which is made from these files."""


@contextmanager
def start_engine(name: EngineName, work: Work, paths: Sequence[str | Path]) -> Iterator[Engine]:
    """The results of `paths` must be asked for in this order, since workers parse ahead."""
    opener = Opener(work.options)
    if name == "local" and not (
        _can_use_workers(work.parser) and opener.have_at_least(paths, LARGE_INPUT)
    ):
        yield _LocalEngine(work, opener)
        return
    spec = ParserSpec.of(work.parser)
    # UDPipe's boundaries depend on where its window starts, so its text cannot be cut.
    cuts_text = not has_udpipe_segmenter(spec.folder)
    chunks = cut_files(paths, work.parser, opener, work.on_error, cuts_text)
    parse = partial(parse_chunks, spec=spec, form=work.form, keep=work.options.keep)
    with _start_executor(name, spec) as executor:
        yield _WorkerEngine(_results(chunks, parse, executor), work.form)


def _can_use_workers(parser: Parser) -> bool:
    """A network on torch would take each of them seconds to load, and much memory."""
    has_interpreter = bool(sys.executable) and not hasattr(sys, "frozen")
    is_exported = parser.backend_name == OnnxBackend.name
    return has_interpreter and is_exported and parser.n_threads > 1 and parser.can_reload()


@contextmanager
def _start_executor(name: EngineName, spec: ParserSpec) -> Iterator[Executor]:
    max_workers, device = spec.settings["threads"], spec.settings["device"]
    if name == "ray" and has_cluster():
        files = [spec.folder / name for name in (CONFIG, *MODEL_FILES)]
        contents = {path.name: path.read_bytes() for path in files if path.exists()}
        on_cluster = ray_executor(contents, max_workers=max_workers, on_gpus=device == "cuda")
        with sigterm_as_interrupt(), on_cluster as executor:
            yield executor
        return
    n_workers = max_workers or available_cores()
    if device != "cpu":
        n_workers = min(n_workers, WORKERS_PER_GPU)
    with closing(ProcessPool(n_workers)) as pool:
        yield pool


def _results(
    chunks: Iterator[tuple[int, Chunk | Pause]], parse: Task, executor: Executor
) -> Iterator[ChunkResult]:
    """At a pause, the results of all chunks before it have been yielded."""
    pauses: list[int] = []  # the number of the file that has just paused

    def until_pause() -> Iterator[tuple[int, Chunk]]:
        for file_number, chunk in chunks:
            if isinstance(chunk, Pause):
                pauses.append(file_number)
                return
            yield file_number, chunk

    while True:
        tasks = (partial(parse, task) for task in in_tasks(until_pause(), executor.n_workers))
        yield from chain.from_iterable(run_in_order(executor, tasks))
        if not pauses:
            return
        yield ChunkResult(pauses.pop(), [PAUSE], [], is_running_text=False)


class _LocalEngine:
    """Streams without chunks, on the parser's own threads."""

    def __init__(self, work: Work, opener: Opener) -> None:
        self._work = work
        self._opener = opener

    def results(
        self, paths: Sequence[str | Path], on_error: Callable[[InputError], None], id_prefix: str
    ) -> Iterator[str | Pause]:
        work = self._work
        for item in parse_with_pauses(work.parser, paths, self._opener, on_error, id_prefix):
            yield item if isinstance(item, Pause) else work.form.text_of(item)


class _WorkerEngine:
    """Joins the results of chunks into what `_LocalEngine` gives."""

    def __init__(self, results: Iterator[ChunkResult], form: ResultForm) -> None:
        self._files = groupby(results, key=lambda result: result.file_number)
        self._form = form

    def results(
        self, paths: Sequence[str | Path], on_error: Callable[[InputError], None], id_prefix: str
    ) -> Iterator[str | Pause]:
        # A chunk's last sentence waits until the next one shows whether a paragraph ends there.
        waiting = waiting_at_paragraph_end = ""
        try:
            for item in self._named(paths, on_error, id_prefix):
                if isinstance(item, Pause):
                    if waiting:
                        yield waiting
                    yield item
                    waiting = ""
                    continue
                heading, parsed = item
                if waiting:
                    yield waiting_at_paragraph_end if starts_paragraph(heading) else waiting
                    waiting = ""
                text = self._form.named(heading, parsed.body)
                if parsed.body_at_paragraph_end is None:
                    yield text
                else:
                    waiting = text
                    waiting_at_paragraph_end = self._form.named(
                        heading, parsed.body_at_paragraph_end
                    )
        except Exception:
            if waiting:
                yield waiting  # an error comes after all that was read before it
            raise
        if waiting:
            yield waiting

    def _named(
        self, paths: Sequence[str | Path], on_error: Callable[[InputError], None], id_prefix: str
    ) -> Iterator[tuple[Sentence, Parsed] | Pause]:
        """Each result with its heading: a sentence that has an id and a document, but no words."""
        with closing(SentenceNamer(paths, id_prefix)) as namer:
            for _ in namer.files():
                for parsed in self._next_file(on_error):
                    if isinstance(parsed, Pause):
                        yield parsed
                        continue
                    heading = Sentence([], parsed.comments)
                    namer.name(heading)
                    yield heading, parsed

    def _next_file(self, on_error: Callable[[InputError], None]) -> Iterator[Parsed | Pause]:
        _, results = next(self._files)
        has_warned = False
        for result in results:
            if not (result.is_running_text and has_warned):  # a text warns only once
                for warning in result.warnings:
                    logger.warning("%s", warning)
                    has_warned = True
            for item in result.items:
                if isinstance(item, InputError):
                    on_error(item)
                else:
                    yield item
