"""The official validator."""

import subprocess
import sys


def assert_valid(conllu, tmp_path):
    path = tmp_path / "validated.conllu"
    path.write_text(conllu, encoding="utf-8", newline="\n")
    command = [sys.executable, "-m", "udtools.cli", "--lang", "ud", "--level", "2", path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert "*** PASSED ***" in result.stderr + result.stdout, result.stderr[:2000]
