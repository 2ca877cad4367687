"""Parsing files a chunk at a time.

This process cuts the files into chunks (`chunks.py`), an executor has them parsed (`executors.py`,
`worker.py`), and this process names the sentences that come back.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import chain, groupby
from pathlib import Path

from distill.base.cores import available_cores
from distill.base.errors import InputError
from distill.base.pauses import PAUSE, Pause
from distill.base.signals import sigterm_as_interrupt
from distill.files.chunks import Chunk, cut_files, in_tasks
from distill.files.executors import WORKERS_PER_GPU, Executor, InThisProcess, Task, run_in_order
from distill.files.naming import SentenceNamer
from distill.files.opening import Opener
from distill.files.output_formats import ResultForm
from distill.files.process_pool import ProcessPool
from distill.files.ray_executor import has_cluster, ray_executor
from distill.files.work import Work
from distill.files.worker import ChunkResult, Parsed, ParserSpec, parse_chunks, parse_in_worker
from distill.formats.folders import CONFIG, MODEL_FILES
from distill.ud.samples import starts_paragraph
from distill.ud.sentence import Sentence

logger = logging.getLogger(__name__)


def in_this_process(work: Work, paths: Sequence[str | Path], opener: Opener) -> "ChunkEngine":
    chunks = cut_files(paths, work.parser, opener, work.on_error)
    parse = partial(parse_chunks, parser=work.parser, form=work.form, keep=work.options.keep)
    return ChunkEngine(_results(chunks, parse, InThisProcess()), work.form)


@contextmanager
def in_workers(
    work: Work, paths: Sequence[str | Path], opener: Opener, *, may_use_cluster: bool
) -> Iterator["ChunkEngine"]:
    spec = ParserSpec.of(work.parser)
    chunks = cut_files(paths, work.parser, opener, work.on_error)
    parse = partial(parse_in_worker, spec=spec, form=work.form, keep=work.options.keep)
    with _start_executor(spec, may_use_cluster) as executor:
        yield ChunkEngine(_results(chunks, parse, executor), work.form)


@contextmanager
def _start_executor(spec: ParserSpec, may_use_cluster: bool) -> Iterator[Executor]:
    max_workers, device = spec.settings["threads"], spec.settings["device"]
    if may_use_cluster and has_cluster():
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


class ChunkEngine:
    """Joins the results of chunks into what streaming the files would give."""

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
