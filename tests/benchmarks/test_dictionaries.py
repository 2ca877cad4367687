import gzip
import json
import sys

import pytest

TABLES = {
    "en_lemma_lookup": {"geese": "goose", "axes": ["axe", "axis"]},
    "en_lemma_exc": {"noun": {"mice": ["mouse"]}, "verb": {"froze": ["freeze"]}},
}


@pytest.fixture
def spacy_tables(tmp_path, monkeypatch):
    """A stand-in for the package spacy-lookups-data, which takes 100 MB."""
    data = tmp_path / "spacy_lookups_data" / "data"
    data.mkdir(parents=True)
    (data.parent / "__init__.py").touch()
    for name, table in TABLES.items():
        (data / f"{name}.json.gz").write_bytes(gzip.compress(json.dumps(table).encode()))
    monkeypatch.syspath_prepend(tmp_path)
    yield
    del sys.modules["spacy_lookups_data"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("spacy-lookups", "axe\taxes\naxis\taxes\ngoose\tgeese\n"),
        ("spacy-exceptions", "freeze\tfroze\nmouse\tmice\n"),
    ],
)
def test_a_table_becomes_lines_of_a_lemma_and_a_form(
    script, spacy_tables, tmp_path, monkeypatch, source, expected
):
    monkeypatch.chdir(tmp_path)
    script("dictionaries", source, "en")
    assert (tmp_path / f"{source}-en.tsv").read_text("utf-8") == expected
