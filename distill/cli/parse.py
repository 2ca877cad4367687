import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option
from xopen import xopen

import distill
from distill.base.errors import InputError, UnreadableFileError
from distill.base.files import check_not_an_input, uncompressed_name, write_atomically
from distill.cli import options


def command(
    model: options.Model,
    files: Annotated[
        list[str] | None, Argument(metavar="[FILE]...", help="Standard input if there is none.")
    ] = None,
    input: Annotated[
        Literal["text", "lines", "tokens", "conllu", "jsonl"] | None,
        Option(help="By default CoNLL-U is recognised, and all else is running text."),
    ] = None,
    output: Annotated[
        Literal["conllu", "json"], Option(help="JSON is a sentence a line.")
    ] = "conllu",
    out: Annotated[
        str | None,
        Option(
            "-o", "--out", metavar="FILE|DIR", help="A file, or a folder for one result a file."
        ),
    ] = None,
    graph: Annotated[
        Literal["tree", "graph", "ensemble"] | None,
        Option(help="How enhanced dependencies are found; by default, as did best on dev."),
    ] = None,
    threads: options.Threads = None,
    batch_pieces: Annotated[int | None, Option(metavar="N", help="Size of a batch.")] = None,
    device: options.ParsingDevice = "cpu",
    on_error: Annotated[Literal["stop", "skip"], Option(help="What a bad record does.")] = "stop",
    max_words: Annotated[int, Option(metavar="N", help="The longest sentence.")] = 5000,
    encoding: options.Encoding = None,
) -> None:
    """Segment, tag, lemmatise and parse.

    \b
    echo "De kat slaapt." | distill parse nl
    """
    parser = distill.load(
        model,
        threads=threads,
        batch_pieces=batch_pieces,
        device=device,
        max_words=max_words,
        graph=graph,
    )
    n_skipped = 0

    def skip(error: InputError) -> None:
        nonlocal n_skipped
        n_skipped += 1
        print(f"skipped: {error}", file=sys.stderr)

    def skip_record(error: InputError) -> None:
        if isinstance(error, UnreadableFileError) and (_is_folder(out) or len(files or ()) <= 1):
            raise error  # half of a file's own result would look whole
        skip(error)

    handler = skip_record if on_error == "skip" else None
    jobs = [
        (target, distill.parse(parser, sources, input=input, encoding=encoding, on_error=handler))
        for target, sources in _targets(files or ["-"], out, output).items()
    ]
    for target, sentences in jobs:
        try:
            _write((s.to_json() if output == "json" else s.to_conllu() for s in sentences), target)
        except UnreadableFileError as error:
            if not (handler and _is_folder(out)):
                raise
            skip(error)
    if n_skipped:
        print(f"skipped {n_skipped} in all", file=sys.stderr)


def _is_folder(out: str | None) -> bool:
    return out is not None and (os.path.isdir(out) or out.endswith(("/", os.sep)))


def _targets(files: list[str], out: str | None, output: str) -> dict[Path | None, list[str]]:
    """The inputs of each output file. None is standard output."""
    if out is None or out == "-":
        return {None: files}
    targets: dict[Path | None, list[str]] = {}
    is_folder = _is_folder(out)
    for file in files:
        stem = (
            Path(Path(file).name[: len(uncompressed_name(file))]).stem if file != "-" else "stdin"
        )
        name = f"{stem}.{'jsonl' if output == 'json' else 'conllu'}"
        target = Path(out, name) if is_folder else Path(out)
        if is_folder and target in targets:
            raise InputError(f"{targets[target][0]} would be written to {target} too", file)
        check_not_an_input(target, files)
        targets.setdefault(target, []).append(file)
    return targets


def _write(records: Iterable[str], target: Path | None) -> None:
    if target is not None:
        with (
            write_atomically(target) as temporary,
            xopen(temporary, "wt", threads=0, encoding="utf-8", newline="\n") as file,
        ):
            file.writelines(records)
        return
    try:
        sys.stdout.writelines(records)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has what it wanted. Python would complain when it flushes again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
