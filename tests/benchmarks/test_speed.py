import os

import pytest
import spacy

from tests import tiny

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux"),
]


def test_one_run_gives_every_ratio_the_start_and_the_memory(script, encoders, tmp_path):
    spacy.blank("en").to_disk(tmp_path)
    rivals = "--spacy", tmp_path, "--encoder", encoders["xlm-roberta"]
    sizes = "--rounds", 1, "--corpus", tiny.TEXT, "--memory-words", 2000
    [figures] = script("speed", tiny.DEV, *rivals, *sizes, "--new", "nl", "nl-tiny")
    assert len(figures["ratios"]) == 2 * 9
    assert "new tiny, text, 2 cores / new tiny, text" in figures["ratios"]
    speeds = figures["words_per_s"]
    expected = speeds["tiny, text"][0] / speeds["spaCy, text"][0]
    assert figures["ratios"]["tiny, text / spaCy, text"]["median"] == round(expected, 2)
    assert 0 < figures["share_in_int8_products"]["new default, tokens"] < 1
    assert figures["cold_start"]["share_of_spacy"].keys() == {"tiny", "default"}
    assert figures["memory"]["status"] == 0 and figures["memory"]["words"] >= 2000


def test_scaling_times_the_tiny_parser_alone(script, tmp_path):
    spacy.blank("en").to_disk(tmp_path)
    [figures] = script("speed", tiny.DEV, "--spacy", tmp_path, "--rounds", 1, "--scaling")
    assert len(figures["ratios"]) == 3
    assert all(name.startswith("tiny, text") for name in figures["ratios"])
