"""Which sentences a student trains on."""

import pytest

from distill.distilling.curriculum import labelled_first, treebank_share
from distill.training.targets import Example


@pytest.mark.parametrize(
    ("wanted", "treebank_words", "expected"),
    [(0.45, 30, 0.45), (0.45, 5, 0.15), (0.45, 95, 0.85), (0, 30, 0), (1, 5, 1)],
)
def test_neither_treebank_nor_text_is_overfitted(wanted, treebank_words, expected):
    share = treebank_share(wanted, treebank_words=treebank_words, other_words=100 - treebank_words)
    assert share == pytest.approx(expected)


def test_labelled_sentences_come_first_and_all_come_later():
    examples = [Example([form], None) for form in "abc"]
    chunks = labelled_first(lambda _: examples, {("b",)})
    assert [len(chunks(number)) for number in range(6)] == [1, 1, 1, 1, 3, 3]
    assert chunks(0)[0].forms == ["b"]
    assert len(labelled_first(lambda _: examples, set())(0)) == 3
