"""The examples for Ray Data and datasets, as a user starts them."""

import os
import subprocess
import sys
import tempfile

import pyarrow
import pytest
from pyarrow import parquet

import distill
from distill.ud.conllu import parse_conllu
from tests import tiny

TEXTS = [None, "", *(f"De kat {n} slaapt. Ik zie {n} honden." for n in range(600))]


def analysis(sentences):
    return [[(w.form, w.lemma, w.head, w.deprel) for w in one.words] for one in sentences]


@pytest.mark.parametrize(
    ("engine", "flag", "out"),
    [("ray", "--actors", "out"), ("datasets", "--processes", "o.parquet")],
)
def test_every_row_gets_its_own_analysis(engine, flag, out, tmp_path):
    corpus, script = tmp_path / "corpus.parquet", tiny.EXAMPLES / f"parse_with_{engine}.py"
    parquet.write_table(pyarrow.table({"id": range(len(TEXTS)), "text": TEXTS}), corpus)
    with tempfile.TemporaryDirectory() as short:  # the path of Ray's sockets has a limit
        local = {"RAY_ADDRESS": "", "RAY_TMPDIR": short, "RAY_USAGE_STATS_ENABLED": "0"}
        local |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # which keeps it on loopback
        local |= {"HF_HOME": short, "HF_HUB_OFFLINE": "1"}
        command = [sys.executable, script, "nl", corpus, tmp_path / out, flag, "2"]
        subprocess.run(command, env=os.environ | local, check=True, timeout=150)
    rows = parquet.read_table(tmp_path / out).sort_by("id").to_pylist()
    assert [row["text"] for row in rows] == TEXTS
    expected = distill.load("nl").parse_many(text or "" for text in TEXTS)
    for row, sentences in zip(rows, expected, strict=True):
        found = parse_conllu(row["conllu"].split("\n"), source="row")
        assert analysis(found) == analysis(sentences)
