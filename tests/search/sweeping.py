"""Sweeps at toy size."""

import json
import os
import subprocess
import sys
from contextlib import nullcontext

from distill.formats.recipes import StudentRecipe
from tests import tiny
from tests.conftest import ROOT

SHAPE = {**tiny.STUDENT, "inherit": False, "layers": 2}
GRID = "[grid]\nhidden = [16, 48]\ninner = [32, 64]\n"
RANGES = """recipes = ["named.toml"]
[ranges]
hidden = { low = 16, high = 48, step = 16 }
layers = { low = 1, high = 3 }
groups = { low = 1, high = 3 }
activation = ["gelu", "relu"]
learning_rate = { low = 1e-3, high = 1e-2, log = true }
"""


def arguments(run, folder, space, **more):
    folder.mkdir(exist_ok=True)
    (folder / "base.toml").write_text(StudentRecipe.load(settings=SHAPE).to_toml())
    (folder / "named.toml").write_text(StudentRecipe.load(settings=SHAPE | {"layers": 4}).to_toml())
    (folder / "space.toml").write_text(f'base = "base.toml"\n{space}')
    given = {"teacher": run, "treebank": tiny.TREEBANK, "labels": run / "labels"}
    return (
        given | {"space": folder / "space.toml", "out": folder / "out", "trial_words": 1500} | more
    )


def flags(given):
    return [
        f"--{key.replace('_', '-')}={value}" for key, value in given.items() if value is not None
    ]


def start(given, stderr=None):
    program = (
        "from tests.brief_timing import time_briefly; time_briefly()\n"
        "from distill.cli.main import main; main()"
    )
    command = [sys.executable, "-c", program, "sweep", *flags(given)]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
    with open(stderr, "w") if stderr else nullcontext() as log:
        return subprocess.Popen(
            command, cwd=ROOT, env=one_thread, stdout=subprocess.DEVNULL, stderr=log
        )


def front(out):
    return json.loads((out / "front.json").read_text())
