"""Parsing files into standard output, one file, or a folder with a result for each."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from distill.base.arguments import Sources, as_list
from distill.base.errors import InputError, OnError, UnreadableFileError, error_handler, stop_at
from distill.base.files import is_regular_file
from distill.base.pauses import Pause
from distill.base.replacing import check_replaceable
from distill.base.writing import check_writable, remove_abandoned, write_atomically
from distill.files.engines import Engine, EngineName, start_engine
from distill.files.kinds import RECORD_KINDS, kind_by_name
from distill.files.naming import id_prefix_of
from distill.files.output_formats import (
    SUFFIX_OF_OUTPUT,
    Compression,
    Output,
    ResultForm,
    Writer,
    choose_output,
    names_folder,
    open_file,
    open_stream,
)
from distill.files.parse import all_skipped, check_sources, failing_if_all_skipped
from distill.files.records import Columns
from distill.files.result_files import ResultFile, plan_results, remove_abandoned_results
from distill.files.source import ReadOptions, check_exists
from distill.files.work import Work
from distill.runtime.kept import Keep, kept_columns
from distill.runtime.load import load
from distill.runtime.parser import Parser


def parse_files(
    model: Parser | str | Path,
    files: Sources = "-",
    *,
    out: str | Path | None = None,
    input: str | None = None,
    output: Output | None = None,
    compress: Compression | None = None,
    text_column: str | None = None,
    id_column: str | None = None,
    encoding: str | None = None,
    overwrite: bool = False,
    on_error: OnError = None,
    engine: EngineName = "local",
    keep: Keep = None,
    confidence: bool = False,
) -> dict[str, list[Path]]:
    """Parse files and write the results, as the command `distill parse` does.

    Args:
        model: A loaded parser, or whatever `load` takes.
        files: One path or several. `-` is standard input.
        out: A file, compressed if its name says so; standard output by default. A folder that
            exists, or a string that ends in a slash, gets one result a file, and the same call
            again parses only what is missing or outdated there.
        input: The kind of the files, as for `parse`.
        output: conllu, json for one sentence a line, parquet for one a row, or csv or tsv for one
            word a row. By default the ending of `out` tells, and any other gives conllu.
        compress: gz, bz2, xz or zst, for the results in a folder.
        text_column: The column or field that holds a record's text; `text` by default.
        id_column: The one that names a record; `id` by default, if there is one.
        encoding: Of the files, if not UTF-8.
        overwrite: Also replace files in a folder that are not our own unchanged results for the
            same inputs. An input or a read-only file is never replaced.
        on_error: As for `parse`. A file that cannot be read to its end, or whose every record is
            skipped, gets no result of its own. If that leaves no result, an error is raised.
        engine: local gives large input to worker processes on this machine. ray gives any input
            to the Ray cluster that this program has joined, to the one in RAY_ADDRESS, or else
            to such workers. The parser's `threads` is the most workers that run at once. While a
            cluster parses, whatever else is printed goes to standard error.
        keep: Columns of CoNLL-U input whose values stay, as for `parse`.
        confidence: Write it into CoNLL-U, for words and sentences. Other outputs always have it.

    Returns:
        The result files that were `written`, and those that were `done_before`.
    """
    paths = as_list(files)
    options = ReadOptions(input, encoding, Columns(text_column, id_column), kept_columns(keep))
    handler = error_handler(on_error)
    _check_choice("output", output, get_args(Output))
    _check_choice("compress", compress, get_args(Compression))
    _check_choice("engine", engine, get_args(EngineName))
    out = "-" if out is None else out
    output = choose_output(out, output, compress)
    parser = model if isinstance(model, Parser) else load(model)
    confidence = confidence and output == "conllu"
    file_parser = _FileParser(parser, options, output, handler, engine, confidence)
    if names_folder(out):
        return file_parser.fill_folder(paths, Path(out), compress, overwrite)
    if out == "-":
        file_parser.print(paths)
        return {"written": [], "done_before": []}
    file_parser.write_file(paths, out)
    return {"written": [Path(out)], "done_before": []}


def _check_choice(name: str, value: str | None, choices: Sequence[str]) -> None:
    if value is not None and value not in choices:
        raise InputError(f"unknown {name} {value!r}; choose from {', '.join(choices)}")


@dataclass(frozen=True)
class _FileParser:
    parser: Parser
    options: ReadOptions
    output: Output
    on_error: Callable[[InputError], None]
    engine: EngineName
    confidence: bool

    def print(self, paths: Sequence[str | Path]) -> None:
        check_sources(paths, self.options, self.on_error)
        _refuse_printing_into(paths)
        stdout = sys.stdout  # an engine may redirect it, to keep its own messages out
        with self._start_engine(paths) as engine, open_stream(stdout, self.output) as writer:
            self._write(engine, paths, writer)

    def write_file(self, paths: Sequence[str | Path], out: str | Path) -> None:
        check_replaceable([out], inputs=[*paths, *self.parser.files])
        check_sources(paths, self.options, self.on_error)
        if self.engine != "local" and not os.path.exists(out):
            check_writable(Path(out).parent)  # joining a cluster takes a while
        remove_abandoned([out])
        with (
            self._start_engine(paths) as engine,
            write_atomically(out) as temporary,
            open_file(temporary, self.output) as writer,
        ):
            self._write(engine, paths, writer)

    def fill_folder(
        self, paths: Sequence[str | Path], folder: Path, compress: str | None, overwrite: bool
    ) -> dict[str, list[Path]]:
        suffix = SUFFIX_OF_OUTPUT[self.output]
        if compress:
            suffix += f".{compress}"
        results = plan_results(paths, folder, suffix)
        check_sources(paths, self.options, self.on_error)
        skipped: list[InputError] = []

        def skip_file(error: InputError) -> None:
            if len(paths) == 1:
                raise error
            self.on_error(error)
            skipped.append(error)

        done_before, to_do = [], []
        for result in results:
            try:
                check_exists(result.source)
            except UnreadableFileError as error:
                skip_file(error)
                continue
            if result.is_done(self._settings(result.source)):
                done_before.append(result.path)
            else:
                to_do.append(result)
        check_replaceable([result.path for result in to_do], inputs=paths)
        for result in to_do:
            result.check_may_be_written(overwrite)
        remove_abandoned_results(results)
        written = []
        if to_do:
            check_writable(folder)
            written = self._write_results(to_do, overwrite, skip_file)
        if skipped and not written and not done_before:
            raise all_skipped(skipped[0])
        return {"written": written, "done_before": done_before}

    def _write_results(
        self,
        results: Sequence[ResultFile],
        overwrite: bool,
        skip_file: Callable[[InputError], None],
    ) -> list[Path]:
        written = []
        with self._start_engine([result.source for result in results]) as engine:
            for result in results:
                settings = self._settings(result.source)
                try:
                    with (
                        result.being_written(settings, overwrite) as path,
                        open_file(path, self.output) as writer,
                    ):
                        self._write(engine, [result.source], writer, id_prefix_of(result.source))
                except UnreadableFileError as error:
                    skip_file(error)
                else:
                    written.append(result.path)
        return written

    def _start_engine(self, paths: Sequence[str | Path]) -> AbstractContextManager[Engine]:
        form = ResultForm(self.output, self.confidence)
        work = Work(self.parser, self.options, self.on_error, form)
        return start_engine(self.engine, work, paths)

    def _settings(self, path: str | Path) -> list[Any]:
        """What affects a file's result. Receipts store this list, so its order is fixed."""
        kind = self.options.kind
        if kind is None and kind_by_name(path) in RECORD_KINDS:
            kind = kind_by_name(path)
        on_error = "stop" if self.on_error is stop_at else "skip"
        settings: list[Any] = [*self.parser.identity]
        settings += [kind, self.options.encoding, on_error, self.parser.max_words]
        columns = self.options.columns
        if columns.text or columns.id:
            settings += [columns.text, columns.id]
        if self.options.keep or self.confidence:
            settings.append({"keep": sorted(self.options.keep), "confidence": self.confidence})
        return settings

    def _write(
        self, engine: Engine, paths: Sequence[str | Path], writer: Writer, id_prefix: str = ""
    ) -> None:
        def on_error(error: InputError) -> None:
            if isinstance(error, UnreadableFileError) and len(paths) == 1:
                raise error  # half of a file's own result would look whole
            self.on_error(error)

        results = failing_if_all_skipped(
            lambda on_error: engine.results(paths, on_error, id_prefix), on_error
        )
        for item in results:
            if isinstance(item, Pause):
                writer.flush()
            else:
                writer.write(item)
        writer.flush()


def _refuse_printing_into(paths: Sequence[str | Path]) -> None:
    """With `*.txt >> all.txt`, the output would be read again as input, without end."""
    try:
        printed = os.fstat(sys.stdout.fileno())
    except (OSError, ValueError):  # not a file, as in a notebook
        return
    for path in paths:
        if is_regular_file(path) and os.path.samestat(os.stat(path), printed):
            raise InputError("is an input, and standard output too; name another output", path)
