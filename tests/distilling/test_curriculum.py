"""Which sentences a student trains on."""

from functools import partial
from types import SimpleNamespace

from distill.base.clock import Clock
from distill.data.treebank import load_treebank
from distill.distilling.curriculum import labelled_first
from distill.distilling.student_training import _plan
from distill.formats.recipes import StudentRecipe
from distill.training.targets import Example
from tests import tiny


def test_little_text_gets_no_more_than_its_share_of_the_labelled_words():
    words = {"treebank": 1600, "corpus": 400}
    cache = SimpleNamespace(n_words=words.get, text_source="corpus")
    data = SimpleNamespace(treebank=load_treebank([tiny.TREEBANK]), live=None)
    plan = partial(_plan, StudentRecipe.load(), data, cache, Clock())
    assert plan(["treebank_share"])[0] == 0.8
    assert plan([])[0] == 0.45  # which the user has stated


def test_labelled_sentences_come_first_and_all_come_later():
    examples = [Example([form], None) for form in "abc"]
    chunks = labelled_first(lambda _: examples, {("b",)})
    assert [len(chunks(number)) for number in range(6)] == [1, 1, 1, 1, 3, 3]
    assert chunks(0)[0].forms == ["b"]
    assert len(labelled_first(lambda _: examples, set())(0)) == 3
