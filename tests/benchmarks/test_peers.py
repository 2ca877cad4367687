import os

import pytest
import spacy

import distill
from tests import tiny

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux"),
]


def test_a_parser_is_scored_on_tokens_of_one_word_and_timed_beside_two_others(script, tmp_path):
    spacy.blank("en").to_disk(tmp_path / "blank")  # it takes every token for a root
    [sentence] = distill.load("en-tiny").parse("She didn't sleep in the car.")
    sentence.words[5].head = 4  # "the"
    sentence.words[6].deprel = "obj"  # "car"
    gold = tmp_path / "gold.conllu"
    gold.write_text(sentence.to_conllu(), encoding="utf-8")
    texts = "--corpus", tiny.TEXT, "--english", tiny.TEXT, "--words", 600, "--rounds", 1
    [figures] = script("peers", "en-tiny", gold, *texts, "--spacy", tmp_path / "blank")
    assert figures["ours"] == {"words": 6, "UAS": 83.33, "LAS": 66.67}
    assert figures["spaCy"] == {"words": 6, "UAS": 16.67, "LAS": 0}
    assert figures["times_as_fast"].keys() == {"en", "spaCy"}
