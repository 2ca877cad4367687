"""What the benchmark scripts share."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import psutil
from udtools import udeval

from distill.base.cores import available_cores, hardware
from distill.base.files import read_lines
from distill.files import process_pool
from distill.ud.sentence import Sentence

RESULTS = Path(__file__).parent / "results"
STRONG, FAINT = "#1f4e79", "#6b7682"  # the pictures' colours
_PARAGRAPH_SENTENCES = 5


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    """A script's argument parser, with the flag `--save`, whose value `save_result` takes."""
    parser = argparse.ArgumentParser(
        description=description,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # or a mistyped `--s` would replace a published result
    )
    parser.add_argument(
        "--save", action="store_true", help="also replace the result in benchmarks/results"
    )
    return parser


def add_command(
    commands: Any, name: str, function: Callable[[argparse.Namespace], None]
) -> argparse.ArgumentParser:
    """A subcommand with `--save`, which the function's docstring describes."""
    summary = (function.__doc__ or "").partition("\n")[0]
    command = commands.add_parser(
        name,
        help=summary,
        description=function.__doc__,
        parents=[argument_parser(None)],
        add_help=False,  # the parent has it
        allow_abbrev=False,
    )
    command.set_defaults(function=function)
    return command


def measure_command(
    *arguments: object,
    before_start: Callable[[], None] | None = None,
    environment: dict[str, str] | None = None,
) -> dict[str, Any]:
    """Run `distill`, and return its exit status, seconds and peak memory. Needs Linux.

    The memory is the sum of the peaks of its process and of that one's workers.
    """
    command = [sys.executable, "-m", "distill", *map(str, arguments)]
    start, peak_kib = time.perf_counter(), dict[int, int]()
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, preexec_fn=before_start, env=environment
    ) as process:
        # A child's `ru_maxrss` starts from its parent's size, so read its status instead.
        while process.poll() is None:
            with suppress(OSError, psutil.Error):  # one of them has just ended
                peak_kib |= _peak_kib_by_process(process.pid)
            time.sleep(0.05)
    seconds = round(time.perf_counter() - start, 2)
    peak_mib = round(sum(peak_kib.values()) / 1024)
    return {"status": process.returncode, "seconds": seconds, "peak_mib": peak_mib}


def _peak_kib_by_process(first: int) -> dict[int, int]:
    parent = psutil.Process(first)
    workers = [one.pid for one in parent.children() if process_pool.__name__ in one.cmdline()]
    peaks = {}
    for pid in (first, *workers):
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            peaks[pid] = int(found[1])
    return peaks


def corpus_paragraphs(corpus: Path, n_words: int) -> list[str]:
    """The start of a corpus with a sentence a line, as running text. Spaces count the words."""
    lines, paragraphs = read_lines(corpus), []
    while n_words > 0 and (paragraph := " ".join(islice(lines, _PARAGRAPH_SENTENCES))):
        paragraphs.append(paragraph)
        n_words -= len(paragraph.split())
    return paragraphs


def parser_name(parser: str) -> str:
    """A folder called `parser` goes by the name of the one that holds it."""
    return Path(parser.removesuffix("/parser")).name


def has_vnni() -> bool:
    """Needs Linux."""
    return "vnni" in Path("/proc/cpuinfo").read_text()


def save_result(
    name: str, figures: dict[str, Any], device: str = "cpu", *, save: bool = False
) -> None:
    """Print the figures as JSON. Only with `save` do they replace results/NAME.json."""
    if device == "cuda":
        import torch

        name, figures = f"{name}-gpu", {"gpu": torch.cuda.get_device_name(), **figures}
    text = json.dumps({"hardware": hardware(), "cores": available_cores(), **figures}, indent=1)
    print(text, flush=True)
    if save:
        (RESULTS / f"{name}.json").write_text(text + "\n", encoding="utf-8")


def write_conllu(path: Path, sentences: list[Sentence]) -> None:
    path.write_text("".join(sentence.to_conllu() for sentence in sentences), encoding="utf-8")


def passes_udvalidate(sentences: list[Sentence]) -> bool:
    """Validate at level 2, at which the root must reach every node of an enhanced graph."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "parsed.conllu")
        write_conllu(path, sentences)
        validator = [sys.executable, "-m", "udtools.cli", "--lang", "ud", "--level", "2", path]
        verdict = subprocess.run(validator, capture_output=True, text=True)
    if verdict.returncode:
        print(verdict.stderr[:2000], file=sys.stderr)
    return "*** PASSED ***" in verdict.stdout + verdict.stderr


_METRICS = "Sentences", "Words", "UPOS", "XPOS", "UFeats", "Lemmas", "UAS", "LAS", "ELAS"


def official_scores(
    gold: list[Sentence], parsed: list[Sentence], metrics: Iterable[str] = _METRICS
) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "gold.conllu"), Path(folder, "parsed.conllu")
        for path, sentences in zip(paths, (gold, parsed), strict=True):
            write_conllu(path, sentences)
        scores = udeval.evaluate(*(udeval.load_conllu_file(str(path)) for path in paths))
    return {name: round(100 * scores[name].f1, 2) for name in metrics}
