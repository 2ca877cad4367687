"""How fast the same words are through each way of parsing, and of scoring.

python benchmarks/interfaces.py CORPUS [--parser en-tiny] [--sentences 15 3000] [--spacy P]

Needs idle cores. The corpus has a sentence a line. Each way gets a newly loaded parser, and is set
against one call of `Parser.parse`. So are the peers: the official scorer, and with `--spacy` one of
spaCy's own pipelines. The best of `--rounds` counts.
"""

import argparse
import csv
import gc
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pyarrow
import spacy
from measuring import argument_parser, has_vnni, save_result
from pyarrow import parquet
from udtools import udeval

import distill
from distill.base.files import read_lines

_BASELINE = "one text"


def save_inputs(folder: Path, lines: list[str]) -> list[Path]:
    """The lines as a text and as tables. Returns a small file for each."""
    (folder / "text.txt").write_text("\n\n".join(lines), encoding="utf-8")
    with (folder / "table.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([line] for line in ["text", *lines])
    parquet.write_table(pyarrow.table({"text": lines}), folder / "table.parquet")
    files = [folder / f"{number}.txt" for number in range(len(lines))]
    for path, line in zip(files, lines, strict=True):
        path.write_text(line, encoding="utf-8")
    return files


def ways(
    parser: distill.Parser, lines: list[str], files: list[Path]
) -> dict[str, Callable[[], object]]:
    folder = files[0].parent
    to_file = partial(distill.parse_files, parser)
    parsed = folder / "parsed.conllu"
    return {
        _BASELINE: partial(parser.parse, "\n\n".join(lines)),
        "a call a sentence": lambda: deque(map(parser.parse, lines), maxlen=0),
        "parse_many": lambda: deque(parser.parse_many(lines), maxlen=0),
        "text to CoNLL-U": partial(to_file, folder / "text.txt", out=parsed),
        "CSV to CSV": partial(to_file, folder / "table.csv", out=folder / "words.csv"),
        "Parquet to Parquet": partial(
            to_file, folder / "table.parquet", out=folder / "out.parquet"
        ),
        "small files to one": partial(to_file, files, out=folder / "joined.conllu"),
        "small files to a folder": lambda: to_file(files, out=tempfile.mkdtemp(dir=folder)),
        "evaluate": partial(distill.evaluate, parsed, parsed),
        "peer: the official scorer": lambda: udeval.evaluate(
            *(udeval.load_conllu_file(str(parsed)) for _ in ("gold", "predicted"))
        ),
    }


@contextmanager
def service(name: str, threads: int) -> Iterator[Callable[[str], object]]:
    """A new one on this machine. Yields a function that has it parse a text."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        sys.executable,
        "-m",
        "distill",
        "serve",
        name,
        f"--port={port}",
        f"--threads={threads}",
    ]
    opener = build_opener(ProxyHandler({}))

    def post(text: str) -> bytes:
        form = urlencode({"data": text, "tokenizer": "", "tagger": "", "parser": ""})
        with opener.open(f"http://127.0.0.1:{port}/process", form.encode()) as answer:
            return answer.read()

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None and not _answers(post):
                time.sleep(0.1)
            yield post
        finally:
            process.terminate()


def _answers(post: Callable[[str], object]) -> bool:
    try:
        post("Are you there?")
    except OSError:
        return False
    return True


def seconds_by_way(
    given: argparse.Namespace, lines: list[str], files: list[Path]
) -> dict[str, float]:
    name, threads = given.parser, given.threads

    def timed(work: Callable[[], object]) -> float:
        gc.collect()
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    def warm_parser() -> distill.Parser:
        parser = distill.load(name, threads=threads)
        parser.parse("Are you there?")
        return parser

    seconds = {
        way: timed(ways(warm_parser(), lines, files)[way])
        for way in ways(warm_parser(), lines, files)
    }
    blank = spacy.blank("en")
    blank.add_pipe("ud_distill", config={"model": name, "threads": threads})
    pipelines = {"load_spacy": distill.load_spacy(name, threads=threads), "the component": blank}
    if given.spacy:
        pipelines["peer: spaCy"] = peer = spacy.load(given.spacy, exclude=["ner"])
    for way, nlp in pipelines.items():
        nlp("Are you there?")
        seconds[f"{way}, nlp.pipe"] = timed(partial(deque, nlp.pipe(lines), maxlen=0))
    if given.spacy:
        seconds["peer: spaCy, a call a sentence"] = timed(
            partial(deque, map(peer, lines), maxlen=0)
        )
    with service(name, threads) as post:
        seconds["the service"] = timed(partial(post, "\n\n".join(lines)))
    return seconds


def main() -> None:
    options = argument_parser(__doc__)
    options.add_argument("corpus", type=Path)
    options.add_argument("--parser", default="en-tiny")
    options.add_argument("--spacy", help="the name or folder of a pipeline")
    options.add_argument("--sentences", type=int, nargs="+", default=[15, 3000])
    options.add_argument("--threads", type=int, default=1)
    options.add_argument("--rounds", type=int, default=2)
    given = options.parse_args()

    by_size = {}
    for n_sentences in given.sentences:
        lines = list(islice(filter(None, read_lines(given.corpus)), n_sentences))
        times: dict[str, list[float]] = defaultdict(list)
        with tempfile.TemporaryDirectory() as folder:
            files = save_inputs(Path(folder), lines)
            for _ in range(given.rounds):
                for way, seconds in seconds_by_way(given, lines, files).items():
                    times[way].append(seconds)
        baseline = min(times[_BASELINE])
        shares = {way: round(min(seconds) / baseline, 2) for way, seconds in times.items()}
        by_size[len(lines)] = {"seconds": round(baseline, 3), "times_as_long": shares}
    figures = {"vnni": has_vnni(), "threads": given.threads, "by_sentences": by_size}
    save_result(f"interfaces-{Path(given.parser).name}", figures, save=given.save)


if __name__ == "__main__":
    main()
