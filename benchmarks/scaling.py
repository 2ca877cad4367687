"""What more cores give the command `distill parse`, from its start to its end.

python benchmarks/scaling.py CORPUS [--parsers en en-tiny] [--words 250000] [--cores 1 2]

Needs Linux and idle cores. The corpus has a sentence a line, which are joined as running text. The
numbers of cores take turns `--rounds` times, and each ratio is the median of those.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import starmap, zip_longest
from operator import ne, truediv
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from measuring import argument_parser, corpus_paragraphs, has_vnni, parser_name, save_result

from distill.base.cores import available_cores
from distill.base.files import read_lines


class Seconds(NamedTuple):
    wall: float
    first_process: float  # of CPU time, without that of its workers


def timed_parse(parser: str, text: Path, out: Path, n_cores: int) -> Seconds:
    pin = partial(os.sched_setaffinity, 0, sorted(os.sched_getaffinity(0))[:n_cores])
    start = time.perf_counter()
    command = [sys.executable, "-m", "distill", "parse", parser, text, "-o", out]
    with subprocess.Popen(command, preexec_fn=pin) as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)  # so that /proc still has it
        wall = time.perf_counter() - start
        user, system = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
    if process.returncode:
        sys.exit(process.returncode)
    return Seconds(wall, (int(user) + int(system)) / os.sysconf("SC_CLK_TCK"))


def differing_lines(first: Path, second: Path) -> int:
    return sum(starmap(ne, zip_longest(read_lines(first), read_lines(second))))


def curve(parser: str, text: Path, cores: list[int], rounds: int) -> dict[int, Any]:
    """Against the first number of cores."""
    outs = {n_cores: text.with_name(f"{n_cores}.conllu") for n_cores in cores}
    turns = [[timed_parse(parser, text, outs[n], n) for n in cores] for _ in range(rounds)]
    first = [turn[0].wall for turn in turns]
    figures = {}
    for n_cores, timings in zip(cores, zip(*turns, strict=True), strict=True):
        walls, own = zip(*timings, strict=True)
        figures[n_cores] = {
            "seconds": round(median(walls), 2),
            "times_as_fast": round(median(map(truediv, first, walls)), 2),
            "over_first_process": round(median(map(truediv, first, own)), 1),
            "differing_lines": differing_lines(outs[cores[0]], outs[n_cores]),
        }
    return figures


def main() -> None:
    options = argument_parser(__doc__)
    options.add_argument("corpus", type=Path)
    options.add_argument("--parsers", nargs="+", default=["en", "en-tiny"])
    options.add_argument("--words", type=int, default=250_000, help="counted by spaces")
    options.add_argument("--cores", type=int, nargs="+", default=[1, 2])
    options.add_argument("--rounds", type=int, default=3)
    given = options.parse_args()
    if max(given.cores) > available_cores():
        options.error(f"this machine has only {available_cores()} cores")

    with tempfile.TemporaryDirectory() as folder:
        text = Path(folder, "text.txt")
        paragraphs = corpus_paragraphs(given.corpus, given.words)
        text.write_text("\n\n".join(paragraphs) + "\n", encoding="utf-8")
        curves = {
            parser_name(parser): curve(parser, text, given.cores, given.rounds)
            for parser in given.parsers
        }
    figures = {"vnni": has_vnni(), "words": given.words, "parsers": curves}
    save_result(f"scaling-{max(given.cores)}-cores", figures, save=given.save)


if __name__ == "__main__":
    main()
