import copy
import dataclasses
import pickle

import pytest

import distill
from distill.ud.columns import LazySentence
from distill.ud.sentence import Sentence

TEXT = "I don't know.  We saw the cat's bowl!\n\n" + "and so on " * 100


@pytest.fixture(scope="module")
def parser():
    return distill.load("en-tiny", threads=1)


def test_writing_makes_no_words_and_gives_what_words_would(parser):
    for sentence in parser.parse(TEXT):
        written = sentence.to_conllu()
        assert isinstance(sentence, LazySentence)
        assert not sentence.has_made_words or len(sentence) > 255
        assert sentence.forms == [word.form for word in sentence.words]
        assert sentence.to_conllu() == written


def test_changes_to_the_words_count(parser):
    sentence = parser.parse(TEXT)[0]
    sentence[0].form, sentence[0].upos = "You", "X"
    assert sentence.forms[0] == "You" and "\tYou\tI\tX\t" in sentence.to_conllu()
    replaced = parser.parse(TEXT)[0]
    replaced.words = sentence.words[:1]
    assert len(replaced) == 1 and replaced.forms == ["You"]


def test_changing_the_list_of_forms_changes_nothing(parser):
    sentence = parser.parse(TEXT)[0]
    sentence.forms.clear()
    assert sentence.forms[0] == "I"


@pytest.mark.parametrize(
    "remake",
    [copy.copy, copy.deepcopy, dataclasses.replace, lambda one: pickle.loads(pickle.dumps(one))],
)
def test_it_is_copied_and_compared_like_any_sentence(parser, remake):
    first, second, *_ = parser.parse(TEXT)
    again = remake(parser.parse(TEXT)[0])
    assert isinstance(again, Sentence) and again.to_conllu() == first.to_conllu()
    assert again == first and first == again and again != second
    assert dataclasses.asdict(again) == dataclasses.asdict(first)


def test_words_that_were_made_early_are_annotated_in_place(parser):
    blank = list(parser.segmenter.segment(TEXT))
    word = blank[0][0]
    assert list(parser.annotate(blank)) == parser.parse(TEXT)
    assert word.upos == "PRON"


def test_a_sentence_knows_its_place_without_making_words():
    sentence = LazySentence.of(["Go", "home"], [], offsets=([3, 6], [5, 10]))
    assert (sentence.start, sentence.end, sentence.has_made_words) == (3, 10, False)
    sentence[0].start, sentence[1].end = 4, 11
    assert (sentence.start, sentence.end) == (4, 11)
    assert LazySentence.of(["Go"], []).start is None
