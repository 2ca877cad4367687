import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distill.runtime.normalizing import Normalizer, learn_marks
from distill.runtime.preparing import sentence_from_words
from distill.runtime.segmenting.features import unit_hashes
from distill.runtime.segmenting.units import cut_units
from distill.runtime.word_list import Case, WordList

WORDS = WordList.count(["It is the NATO base in Paris , as we told it to Anna and the guard"] * 4)


def normalizer_for(*treebank_forms):
    return Normalizer(learn_marks([sentence_from_words(treebank_forms)]), WORDS)


@pytest.mark.parametrize(
    ("given_forms", "normalized"),
    [
        ("“ It ’s ” — ‘ so ’ … 5 – 9", "\" It 's \" - ' so ' ... 5 - 9"),
        (",, so ''", '" so "'),
        ("`` so &#39;&#39;", '" so "'),
        ("WE TOLD ANNA THE NATO BASE IS IN PARIS", "We told Anna the NATO base is in Paris"),
        ("THE GUARD TOLD QUENTIN", "The guard told Quentin"),
        ("We TOLD the GUARD", "We told the guard"),
        ("The IT base of NATO and UNHCR", "The IT base of NATO and UNHCR"),
    ],
)
def test_marks_and_capitals_are_normalized(given_forms, normalized):
    assert normalizer_for("it's").normalize(given_forms.split()) == normalized.split()


@pytest.mark.parametrize(
    ("given_forms", "normalized"),
    [
        ("DIE GROSSE STRASSE AM WASSER", "Die große Straße am Wasser"),
        ("DIE GROßE STRAßE AM WASSER", "Die große Straße am Wasser"),
        ("DIE GROẞE STRAẞE AM WASSER", "Die große Straße am Wasser"),
        ("Es ist die GROSSE Straße", "Es ist die große Straße"),
        ("Es ist die GROßE Straße", "Es ist die große Straße"),
        ("Aß die Katze", "Aß die Katze"),
    ],
)
def test_a_sharp_s_comes_back_however_capitals_spell_it(given_forms, normalized):
    normalizer = Normalizer({}, WordList.count(["Es ist die große Straße am Wasser"] * 16))
    forms = given_forms.split()
    assert normalizer.normalize(forms) == normalized.split()
    for form, result in zip(forms, normalized.split(), strict=True):
        assert form == result or normalizer.may_change(form)


def test_a_language_that_only_quotes_german_gets_no_sharp_s():
    normalizer = Normalizer({}, WordList.count(["It is the große Straße"] * 4))
    assert normalizer.normalize(["IT", "IS", "THE", "STRASSE"]) == ["It", "is", "the", "Strasse"]


def test_marks_stand_for_the_treebanks_own():
    assert normalizer_for(*["l’eau", "--"] * 20).normalize(["l'eau", "—"]) == ["l’eau", "--"]
    assert normalizer_for("o‘z", "o‘g‘il", "san’at").normalize(["o‘z", "san’at"]) == [
        "o‘z",
        "san’at",
    ]


@given(st.lists(st.text(min_size=1, max_size=6) | st.sampled_from(["IT", "İS", "ß", "’"])))
def test_every_word_stays_a_word(forms):
    normalized = normalizer_for("it's").normalize(forms)
    assert len(normalized) == len(forms) and all(normalized)


def test_a_word_list_survives_saving(tmp_path):
    WORDS.save(tmp_path / "words.npz")
    words = WordList.load(tmp_path / "words.npz")
    cases = [words.usual_case(word) for word in ("nato", "PARIS", "It", "absent")]
    assert cases == [Case.UPPER, Case.TITLE, Case.LOWER, Case.UNKNOWN]
    assert [words.frequency(word) for word in ("the", "base", "absent")] == [3, 2, 0]


@given(st.text(st.characters(categories=["Lu", "Ll", "Lo"]), min_size=1, max_size=40))
def test_the_segmenter_finds_a_word_under_the_same_hash(word):
    words = WordList.count([f"a {word} a {word}"])
    hashes = unit_hashes(cut_units(f" {word} ", [], by_letter=False))
    assert np.all(words.facts_of(hashes) > 0) == (words.frequency(word) > 0)
