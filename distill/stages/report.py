"""Setting models side by side: accuracy, size and speed."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from distill.base.files import folder_size_mib, write_atomically
from distill.base.folders import read_config
from distill.reporting.measure import available_cores, hardware, parsing_seconds
from distill.reporting.tables import comparison_table, escape
from distill.stages.load import load
from distill.training.stored_splits import count_words
from distill.ud.sentence import Sentence


def write_report(models: Mapping[str, Path], timed: Sequence[Sentence], out: Path) -> None:
    """Write `report.md` and `report.json`. Scores are those that each model was saved with."""
    rows = [_row(name, folder, timed) for name, folder in models.items()]
    first = dict(rows[0])
    for row in rows:
        row["speedup"] = round(row["words_per_s"] / first["words_per_s"], 2)
        row["shrink"] = round(first["size_mib"] / row["size_mib"], 2)
    config = read_config(list(models.values())[-1])
    page = (
        f"{comparison_table(rows)}\n"
        f"Scores: {escape(config.treebank.name)} {config.split} set, gold words.\n"
        f"Speed: {count_words(timed):,} of its words as ready tokens, "
        f"{first['threads']} threads, {escape(first['hardware'])}.\n"
    )
    for name, text in (("report.json", json.dumps(rows, indent=1) + "\n"), ("report.md", page)):
        with write_atomically(out / name) as temporary:
            temporary.write_text(text, encoding="utf-8")


def _row(name: str, folder: Path, timed: Sequence[Sentence]) -> dict[str, Any]:
    config, threads = read_config(folder), available_cores()
    parser = load(folder, threads=threads)
    seconds = parsing_seconds(parser, timed)
    return {
        "model": name,
        **config.scores,
        "size_mib": round(folder_size_mib(folder), 3),
        "words_per_s": round(count_words(timed) / seconds, 1),
        "sentences_per_s": round(len(timed) / seconds, 1),
        "backend": parser.backend_name,
        "precision": config.precision,
        "threads": threads,
        "hardware": hardware(),
    }
