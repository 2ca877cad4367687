"""What a fresh `distill parse` process costs: its start, and its memory on much text."""

import os
import re
import subprocess
import sys
import time
from itertools import chain, count
from pathlib import Path
from statistics import median

from contestants import LOAD_SPACY

from distill.base.files import read_lines

_PARSE = [sys.executable, "-m", "distill", "parse"]
_SENTENCE = "The quick brown fox jumped over the lazy dog."
_SPACY_PARSE = f"{LOAD_SPACY}; print([(w.text, w.head.i, w.dep_) for w in nlp(sys.stdin.read())])"


def cold_starts(models: dict[str, str], spacy_model: str, *, rounds: int = 11) -> dict[str, float]:
    """Median seconds to start, parse one sentence and end, with bytecode and files cached."""
    commands = {name: [*_PARSE, model] for name, model in models.items()}
    commands["spaCy"] = [sys.executable, "-c", _SPACY_PARSE, spacy_model]
    caching = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(1 + rounds):
        for name, command in commands.items():
            start = time.perf_counter()
            subprocess.run(
                command, input=_SENTENCE, text=True, capture_output=True, check=True, env=caching
            )
            times[name].append(time.perf_counter() - start)
    return {name: round(median(seconds[1:]), 3) for name, seconds in times.items()}


def peak_mib(model: str, corpus: Path, n_words: int) -> int:
    """The most resident memory for this many words of running text, as counted by spaces."""
    command = [*_PARSE, model, "--input", "text"]
    lines = chain.from_iterable(read_lines(corpus) for _ in count())
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, encoding="utf-8"
    ) as process:
        while n_words > 0:
            line = next(lines)
            process.stdin.write(line + "\n\n")
            n_words -= len(line.split())
        process.stdin.close()
        # The system's own count for a child starts from its parent's size, so ask the child.
        status, peak = Path(f"/proc/{process.pid}/status"), 0
        while process.poll() is None:
            if found := re.search(r"VmHWM:\s*(\d+) kB", status.read_text()):
                peak = int(found[1])
            time.sleep(0.01)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return round(peak / 1024)
