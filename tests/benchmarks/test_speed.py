import os

import pytest
import spacy

from tests import tiny

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux"),
]


def test_one_run_gives_every_ratio_and_the_start(script, encoders, tmp_path):
    spacy.blank("en").to_disk(tmp_path)
    rivals = "--spacy", tmp_path, "--encoder", encoders["xlm-roberta"]
    [figures] = script("speed", tiny.TEXT, *rivals, "--rounds", 1, "--parsers", "en-tiny")
    assert len(figures["ratios"]) == 3
    speeds = figures["words_per_s"]
    expected = speeds["en-tiny, text"][0] / speeds["spaCy, text"][0]
    assert figures["ratios"]["en-tiny, text / spaCy, text"]["median"] == round(expected, 2)
    assert 0 < figures["share_in_int8_products"]["en-tiny, text"] < 1
    assert figures["cold_start"]["share_of_spacy"].keys() == {"en-tiny"}
