"""Choosing how input files become the text of their results: as a stream, or in chunks."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Literal, Protocol

from distill.base.errors import InputError
from distill.base.pauses import Pause, is_terminal
from distill.files.opening import Opener
from distill.files.parse import parse_with_pauses
from distill.files.work import Work
from distill.runtime.onnx_backend import OnnxBackend
from distill.runtime.parser import Parser

EngineName = Literal["local", "ray"]

# In characters of text. Starting the workers takes half a second, which is a tenth of the time that
# this much takes on two threads. The more cores there are, the sooner it is repaid.
LARGE_INPUT = 2**19


class Engine(Protocol):
    def results(
        self, paths: Sequence[str | Path], on_error: Callable[[InputError], None], id_prefix: str
    ) -> Iterator[str | Pause]:
        """The text of each sentence of one output, which is made from these files."""


def start_engine(
    name: EngineName, work: Work, paths: Sequence[str | Path]
) -> AbstractContextManager[Engine]:
    """The results of `paths` must be asked for in this order, since chunks are parsed ahead."""
    opener = Opener(work.options)
    wants_workers = name == "ray" or (
        _can_use_workers(work.parser) and opener.have_at_least(paths, LARGE_INPUT)
    )
    if not wants_workers and not _share_batches(paths):
        return nullcontext(_StreamEngine(work, opener))

    from distill.files import chunk_engine  # here, so that one short text is answered sooner

    if wants_workers:
        return chunk_engine.in_workers(work, paths, opener, may_use_cluster=name == "ray")
    return nullcontext(chunk_engine.in_this_process(work, paths, opener))


def _share_batches(paths: Sequence[str | Path]) -> bool:
    """Small files are far slower one by one. But only a stream answers each line that is typed."""
    return len(paths) > 1 and not any(map(is_terminal, paths))


def _can_use_workers(parser: Parser) -> bool:
    """A network on torch would take each of them seconds to load, and much memory."""
    has_interpreter = bool(sys.executable) and not hasattr(sys, "frozen")
    is_exported = parser.backend_name == OnnxBackend.name
    return has_interpreter and is_exported and parser.n_threads > 1 and parser.can_reload()


class _StreamEngine:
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
