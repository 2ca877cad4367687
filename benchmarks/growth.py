"""How time and memory grow with the input, and whether the stated limits hold under a cap.

python benchmarks/growth.py RUN --treebank T --corpus FILE [--parts PART...]

RUN holds `teacher`, `parser`, and `labels` that are larger than the student's cap. Needs Linux.
"""

import argparse
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path
from typing import Any

from measuring import save_result

from distill.base.files import folder_size_mib, read_lines
from distill.ud.conllu import read_conllu

_PARTS = ("parse", "label", "student", "limits")
_GIB = 2**30
_STUDENT_CAP = 4 * _GIB
_PARSING_CAP = 2 * _GIB


def measure(*arguments: object, cap: tuple[int, int] | None = None) -> dict[str, Any]:
    """A command's exit status, seconds and peak memory. `cap` is a resource and its limit."""
    command = [sys.executable, "-m", "distill", *map(str, arguments)]
    limit = cap and (lambda: resource.setrlimit(cap[0], (cap[1], cap[1])))
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, preexec_fn=limit) as process:
        # The system's own count for a child starts from its parent's size, so ask the child.
        while process.poll() is None:
            if found := re.search(
                r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()
            ):
                peak = int(found[1])
            time.sleep(0.02)
    seconds = round(time.perf_counter() - start, 2)
    return {"status": process.returncode, "seconds": seconds, "peak_mib": round(peak / 1024)}


class Benchmark:
    def __init__(self, arguments: argparse.Namespace, scratch: Path) -> None:
        self.run, self.treebank, self.corpus = arguments.run, arguments.treebank, arguments.corpus
        self.scratch = scratch

    def parse(self) -> dict[str, Any]:
        sizes = 0, 500_000, 5_000_000
        return {n: measure("parse", self.run / "parser", self._text(n)) for n in sizes}

    def label(self) -> dict[str, Any]:
        """Both sizes are large enough for the teacher to be quantized."""
        given = "label", "--teacher", self.run / "teacher", "--corpus", self.corpus
        sizes = 80_000, 800_000
        return {
            n: measure(*given, "--max-words", n, "--out", self.scratch / f"l{n}") for n in sizes
        }

    def student(self) -> dict[str, Any]:
        """One pass over all the labels, by a shape so small that it takes minutes."""
        labels = self.run / "labels"
        shape = {"hidden": 64, "embedding": 32, "inner": 64, "layers": 1, "groups": 1}
        shape |= {"epochs": 1, "treebank_share": 0, "gold_finetune": 0, "batch_pieces": 2048}
        given = ["--teacher", self.run / "teacher", "--treebank", self.treebank, "--labels", labels]
        given += ["--recipe", "tiny", *(f"--set={key}={value}" for key, value in shape.items())]
        cap = resource.RLIMIT_DATA, _STUDENT_CAP
        return {
            "labels_mib": round(folder_size_mib(labels)),
            "cap_mib": _STUDENT_CAP // 2**20,
            **measure("student", *given, "--out", self.scratch / "student", cap=cap),
        }

    def limits(self) -> dict[str, Any]:
        words = [word for word, _ in zip(self._words(), range(2 * 10**6), strict=False)]
        line = " ".join(words).encode()[: 10**7].rpartition(b" ")[0].decode()
        longest, short = " ".join(words[:5000]), "\n".join(read_lines(self._text(20_000)))
        cases = {
            "a sentence of 5,000 words": ("tokens", longest),
            "the same among short ones": ("tokens", f"{short}\n{longest}\n{short}"),
            "a line of 10 MB": ("text", line),
            "50,000 words without a sentence end": (
                "text",
                " ".join(filter(str.islower, filter(str.isalpha, words[:65_000]))),
            ),
            "5,001 words, as tokens": ("tokens", " ".join(words[:5001])),
            "10 MB as one sentence of tokens": ("tokens", line),
            "10 MB as one sentence of text": ("lines", line),
            "a million words in one CoNLL-U sentence": ("conllu", _rows(words[: 10**6])),
        }
        figures = {}
        for name, (kind, text) in cases.items():
            source, result = self.scratch / "input", self.scratch / "result.conllu"
            source.write_text(text, encoding="utf-8")
            given = self.run / "parser", source, "--input", kind, "-o", result
            figures[name] = measure("parse", *given, cap=(resource.RLIMIT_AS, _PARSING_CAP))
            if not figures[name]["status"]:
                spelled = "".join(t.form for one in read_conllu(result) for t in one.tokens)
                figures[name]["whole"] = "".join(spelled.split()) == "".join(text.split())
        return figures

    def _lines(self) -> Iterator[str]:
        return chain.from_iterable(read_lines(self.corpus) for _ in count())

    def _words(self) -> Iterator[str]:
        return chain.from_iterable(map(str.split, self._lines()))

    def _text(self, n_words: int) -> Path:
        """A file of this many words, as counted by spaces."""
        path, lines = self.scratch / f"{n_words}.txt", self._lines()
        with path.open("w", encoding="utf-8") as file:
            while n_words > 0:
                line = next(lines)
                file.write(line + "\n\n")
                n_words -= len(line.split())
        return path


def _rows(forms: list[str]) -> str:
    return "".join(f"{number}\t{form}" + "\t_" * 8 + "\n" for number, form in enumerate(forms, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--treebank", required=True)
    parser.add_argument("--corpus", type=Path, required=True)
    parser.add_argument("--parts", nargs="+", choices=_PARTS, default=_PARTS)
    arguments = parser.parse_args()
    for part in arguments.parts:
        with tempfile.TemporaryDirectory() as scratch:
            save_result(f"growth-{part}", getattr(Benchmark(arguments, Path(scratch)), part)())


if __name__ == "__main__":
    main()
