import json
import runpy
import sys

import pytest

from tests.conftest import ROOT

BENCHMARKS = ROOT / "benchmarks"


def _published():
    files = [*(BENCHMARKS / "results").iterdir(), *(ROOT / "docs").rglob("*")]
    return {path: path.stat().st_mtime_ns for path in files}


def _json_values(text):
    """Each JSON object that starts a line of `text`."""
    decoder, values, position = json.JSONDecoder(), [], 0
    while (position := f"\n{text}".find("\n{", position)) >= 0:
        value, position = decoder.raw_decode(text, position)
        values.append(value)
    return values


@pytest.fixture
def script(monkeypatch, capsys):
    """Runs a benchmark script in this process, and returns the results that it printed.

    It must leave the published results and pictures as they are.
    """
    monkeypatch.syspath_prepend(BENCHMARKS)

    def run(name, *arguments, as_lines=False):
        path, before = str(BENCHMARKS / f"{name}.py"), _published()
        monkeypatch.setattr(sys, "argv", [path, *map(str, arguments)])
        capsys.readouterr()
        runpy.run_path(path, run_name="__main__")
        assert _published() == before
        printed = capsys.readouterr().out
        return printed.splitlines() if as_lines else _json_values(printed)

    return run
