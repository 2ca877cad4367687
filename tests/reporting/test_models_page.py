import csv
import io
import json
import re
from dataclasses import replace
from pathlib import Path
from typing import get_args

import pytest
import torch

import distill
from distill.evaluation.measuring import ModelResult, Speed
from distill.formats.finding import find_model
from distill.formats.folders import LabelScorer, read_config
from distill.model.network import Network
from distill.model.sizes import count_parameters
from distill.reporting.columns import choose_columns
from distill.reporting.models_page import MODEL_COLUMNS, ModelReport, conclusion
from distill.reporting.pages import markdown_page
from distill.reporting.tables import short_names
from distill.ud.scoring import METRICS

STORED = Path(__file__).parents[1] / "promises" / "stored" / "format-1"


def made_up_result(name, size_mib, timings, *, layers, hidden, **scores):
    config = read_config(find_model(name))
    shape = {
        "layers": layers,
        "groups": layers,
        "hidden": hidden,
        "attention": hidden,
        "inner": 768,
    }
    config.encoder = config.encoder.model_copy(update=shape)
    speed = Speed(timings, n_words=1000, n_sentences=50, threads=1, hardware="Abacus 9")
    scores = dict.fromkeys(METRICS, 100.0) | scores
    return ModelResult(f"some/where/{name}", name, config, "int8", size_mib, speed, [], scores)


@pytest.fixture
def report():
    first = made_up_result("en", 10, [1.0, 2.0, 4.0], layers=6, hidden=384)
    second = made_up_result("en-tiny", 4, [0.5] * 3, layers=3, hidden=256, UAS=99.0, LAS=98.5)
    first.raw_scores, second.raw_scores = {"LAS": 80.0}, {"LAS": 70.0}
    second.p_values = {"LAS": 0.049, "UAS": 0.05}
    return ModelReport([first, second], "xx_bank test set, gold words")


@pytest.mark.parametrize(
    "model", ["en", "nl-tiny", *(STORED / name for name in ("teacher", "student", "trees-parser"))]
)
@pytest.mark.parametrize("label_scorer", get_args(LabelScorer))
def test_parameters_are_counted_as_torch_counts_them(model, label_scorer):
    config = read_config(find_model(model))
    config.head = config.head.model_copy(update={"label_scorer": label_scorer})
    with torch.device("meta"):
        network = Network(config)
    assert count_parameters(config) == sum(weight.numel() for weight in network.parameters())


@pytest.mark.parametrize(
    ("models", "names"),
    [
        (["runs/nl/teacher", "runs/nl/", "en"], ["teacher", "nl", "en"]),
        (["/a/one/parser", "/a/two/parser"], ["one/parser", "two/parser"]),
        (["nl", "runs/nl"], ["nl", "runs/nl"]),
        (["en", "./en"], ["en (1)", "en (2)"]),
        (["hf:ann/nl", "hf:bob/nl", "hf:bob/de"], ["hf:ann/nl", "hf:bob/nl", "de"]),
    ],
)
def test_names_are_short_and_distinct(models, names):
    assert short_names(models) == names


def test_the_table_has_spread_and_marks_only_what_is_significant(report):
    lines = report.render("md", ["shape", "UAS", "LAS", "raw_LAS", "words_per_s"])
    assert lines.splitlines()[2:6] == [
        "| model   | shape     |    UAS |    LAS  | raw LAS |   words/s |",
        "| ------- | --------- | -----: | ------: | ------: | --------: |",
        "| en      | 6×384/768 | 100.00 | 100.00  |   80.00 | 500 ± 382 |",
        "| en-tiny | 3×256/768 |  99.00 |  98.50† |   70.00 | 2,000 ± 0 |",
    ]


def test_the_conclusion_says_what_is_gained_and_lost(report):
    first, second = results = report.results
    assert conclusion(results) == (
        "en-tiny reaches LAS 98.50 on gold words and 70.00 from running text; against en it loses "
        "1.50 LAS (significant), and is 4.0 times as fast and 40% as large."
    )
    second.scores["LAS"], second.size_mib = 100.25, 10
    for p_values in ({}, {"LAS": 0.05}):
        second.p_values = p_values
        assert "against en it differs by +0.25 LAS, which may be chance, and" in conclusion(results)
    assert conclusion(results).endswith("about as large.")
    assert conclusion([first, replace(second, size_mib=0.1)]).endswith("and 1/100 as large.")
    assert conclusion([first]).endswith("at 500 words a second and 10.0 MiB.")


@pytest.mark.parametrize("format", ["md", "tex", "csv", "json"])
@pytest.mark.parametrize("columns", [[], ["LAS"]])
def test_every_format_keeps_the_note(report, format, columns):
    text = report.render(format, columns).replace(r"\_", "_")
    assert "xx_bank test set" in text and "Abacus 9" in text and "int8 on onnxruntime" in text


def test_csv_keeps_its_columns_in_order(report):
    header = report.render("csv").splitlines()[0].split(",")
    measures = """size_mib words_per_s sentences_per_s speedup shrink backend precision threads
        hardware timed_words name shape parameters words_per_s_spread rounds raw_LAS
        calibration_error"""
    p_values = [f"{score}_p_value" for score in (*METRICS, "raw_LAS")]
    assert header == ["model", *METRICS, *measures.split(), *p_values, "note"]


def test_columns_are_chosen_by_key_or_header(report):
    keys = choose_columns(["Words/s, las", "params"], MODEL_COLUMNS)
    expected = ["name", "words_per_s", "words_per_s_spread", "LAS", "LAS_p_value", "parameters"]
    assert next(csv.reader(io.StringIO(report.render("csv", keys)))) == [*expected, "note"]
    assert list(json.loads(report.render("json", keys))[0]) == [*expected, "note"]
    with pytest.raises(distill.InputError, match="did you mean speedup"):
        choose_columns(["sped-up"], MODEL_COLUMNS)


def test_a_narrow_table_fits_80_columns_and_loses_no_figure(report):
    many = [replace(report.results[1], name=f"a rather long name {n}") for n in range(7)]
    table = ModelReport(many, "dev").table()
    wide = markdown_page([table])
    for page in (markdown_page([table], width=80), markdown_page([table.transposed()], width=80)):
        assert max(len(line) for line in page.splitlines() if line.startswith("|")) <= 80
        assert sorted(re.findall(r"\d+\.\d+", page)) == sorted(re.findall(r"\d+\.\d+", wide))
