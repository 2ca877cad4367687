import pytest

import distill
from distill.formats.folders import GRAPH
from distill.formats.older.folders import has_udpipe_segmenter
from tests import tiny
from tests.own_labels import save_data

pytestmark = pytest.mark.slow


def test_a_parser_of_format_1_gets_our_segmenter_and_keeps_its_network(script, tmp_path):
    old, out = tiny.TREES_PARSER.with_name("parser"), tmp_path / "renewed"
    folders = "--work", tmp_path / "work", "--out", out
    script("renew_segmenter", old, "--treebank", tiny.TREEBANK, "--epochs", 1, *folders)
    assert has_udpipe_segmenter(old) and not has_udpipe_segmenter(out)
    assert (out / GRAPH).read_bytes() == (old / GRAPH).read_bytes()
    [sentence] = distill.load(out).parse("The cat saw www.example.org/a-b.")
    assert sentence.forms == ["The", "cat", "saw", "www.example.org/a-b", "."]


def test_the_renewed_parser_is_scored_on_its_entities_too(script, many, tmp_path):
    save_data(tmp_path)
    data = "--treebank", tmp_path / "treebank", "--entities", tmp_path / "entities"
    folders = "--work", tmp_path / "work", "--out", tmp_path / "renewed"
    script("renew_segmenter", "en-tiny", *data, "--start", many, "--epochs", 1, *folders)
    assert {"LAS", "NER_F1"} <= distill.info(tmp_path / "renewed")["scores"].keys()
