import json
import sys

import pytest

import distill
from tests import tiny


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_run_is_scored_by_each_graph_method(script, run_settings, tmp_path):
    brief = {"teacher.epochs": 1, "student.epochs": 1, "teacher.segmenter_epochs": 1}
    options = "--treebank", tiny.TREEBANK, *tiny.as_flags(run_settings | brief)
    data = "--corpus", tiny.TEXT, "--time-budget", "20s", "--out", tmp_path
    [figures] = script("iwpt", "run", "en", *options, *data)
    assert figures["parser"].keys() == {"tree", "graph", "ensemble"}
    [parser] = distill.report(tmp_path / "parser", test=tiny.TEST, raw=True)
    assert figures["parser"][figures["graph_method"]]["ELAS"] == parser["ELAS"]
    assert figures["passes_udvalidate"]


def test_the_lead_is_that_of_the_parsers_own_method_and_not_of_the_best(script, tmp_path):
    scores = {"tree": {"ELAS": 80}, "graph": {"ELAS": 90}, "ensemble": {"ELAS": 85}}
    run = {"training_words": 1234, "teacher": {"ELAS": 88}, "parser": scores}
    (tmp_path / "iwpt-en.json").write_text(json.dumps(run | {"graph_method": "ensemble"}))
    plot = tmp_path / "lead.png"
    row = script("iwpt", "table", "--results", tmp_path, "--plot", plot, as_lines=True)[2]
    cells = [cell.strip() for cell in row.strip("|").split("|")]
    assert " ".join(cells) == "English 1,234 88.00 80.00 90.00 85.00 ensemble 85.30 -0.30"
    assert plot.read_bytes().startswith(b"\x89PNG")
