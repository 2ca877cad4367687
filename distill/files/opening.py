"""Opening the inputs of one call, and telling beforehand whether they are much work."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from distill.base.errors import InputError
from distill.base.files import without_compression
from distill.base.pauses import can_pause, is_terminal
from distill.files.kinds import kind_by_name
from distill.files.source import ReadOptions, Source

CONLLU_EXPANSION = 10  # a word's line has about 60 characters, and a word of text six
_COMPRESSION = 3


class Opener:
    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self._pipe: tuple[str | Path, Source | InputError] | None = None  # opened to look ahead

    def open(self, path: str | Path, on_error: Callable[[InputError], None]) -> Source:
        if self._pipe is None or self._pipe[0] != path:
            return Source(path, self.options, on_error)
        (_, source), self._pipe = self._pipe, None
        if isinstance(source, InputError):
            raise source
        source.on_error = on_error
        return source

    def have_at_least(self, paths: Sequence[str | Path], n_characters: int) -> bool:
        """Of text, roughly. A pipe counts if it comes first, for what it sends without a pause."""
        total = 0.0
        for number, path in enumerate(paths):
            if not can_pause(path):
                total += self._in_file(path)
            elif number == 0 and not is_terminal(path):
                total += self._in_pipe(path, n_characters)
            if total >= n_characters:
                return True
        return False

    def _in_file(self, path: str | Path) -> float:
        try:
            size = os.stat(sys.stdin.fileno() if str(path) == "-" else path).st_size
        except (OSError, ValueError):  # reading it will say why
            return 0
        kind = self.options.kind or kind_by_name(path)
        if kind == "parquet" or without_compression(path) != Path(path):
            size *= _COMPRESSION
        return size / _expansion(kind)

    def _in_pipe(self, path: str | Path, at_most: int) -> float:
        try:
            source = Source(path, self.options)
        except InputError as error:  # it is raised in its turn
            self._pipe = path, error
            return 0
        self._pipe, expansion = (path, source), _expansion(source.kind)
        return source.look_ahead(at_most * expansion) / expansion


def _expansion(kind: str | None) -> int:
    return CONLLU_EXPANSION if kind == "conllu" else 1
