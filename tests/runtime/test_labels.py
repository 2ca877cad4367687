from itertools import chain

import pytest

from distill.runtime.labels import TAG_TASKS, collect_labels
from distill.runtime.lemmas.lexicon import Lexicon
from distill.training.targets import source_annotations
from distill.ud.conllu import read_conllu
from tests import tiny


def test_the_share_of_words_in_classes_that_are_not_learned_is_said(caplog):
    feats = [f"Class={number}" for number in range(1100)] + ["Class=0"] * 900
    annotation = {task: ["X"] * 2000 for task in (*TAG_TASKS, "deprel")} | {"feats": feats}
    assert len(collect_labels([annotation])["feats"]) == 1000
    [warning] = caplog.messages
    assert "1,100 feats classes" in warning and "5.00% of its training words (100)" in warning


@pytest.mark.parametrize(("n_tagged", "expected"), [(1, None), (None, ["X"])])
def test_xpos_is_learned_only_if_some_sentence_has_it_throughout(n_tagged, expected):
    sentences = list(read_conllu(tiny.TEST))
    for word in chain.from_iterable(sentence.words for sentence in sentences):
        word.xpos = "_"
    for word in sentences[0].words[:n_tagged]:
        word.xpos = "X"
    annotations = source_annotations(sentences, Lexicon.learn(sentences), [])
    assert collect_labels(annotations).get("xpos") == expected
