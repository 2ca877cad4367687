import re

import numpy as np
import pytest

from distill.data.dictionary import Dictionary
from distill.runtime.preparing import sentence_from_words
from distill.runtime.segmenting.boundaries import Boundaries
from distill.runtime.segmenting.multiwords import MultiwordRules, TokenSplitter
from distill.runtime.segmenting.segmenter import Segmenter
from distill.runtime.word_list import WordList
from distill.training.multiwords.rules import corrected_multiword_rules, learn_multiword_rules
from distill.ud.sentence import MultiwordToken, Sentence, Word


def sentence(text):
    return sentence_from_words(text.split())


def multiword(form, words):
    made = sentence(words)
    made.multiword_tokens.append(MultiwordToken(1, len(made.words), form))
    return made


def test_only_seen_tokens_get_words_that_they_do_not_spell():
    stems = ["a", "bb", "ccc", "dddd"]
    rules = learn_multiword_rules([multiword(f"{stem}zum", f"{stem}zu dem") for stem in stems])
    assert rules.split("Azum") == ["Azu", "dem"]
    assert rules.split("ezum") is None


def test_an_abbreviation_gets_no_words_that_it_does_not_spell():
    rules = learn_multiword_rules([multiword("z.", "zu dem"), multiword("z.B.", "z. B.")])
    assert rules.split("z.") is None and rules.split("Z.") is None
    assert rules.split("Z.B.") == ["Z.", "B."]


def test_a_tamil_word_may_begin_within_a_syllable():
    train = [multiword("அவரும்", "அவர் உம்"), multiword("நானும்", "நான் உம்")]
    rules = learn_multiword_rules(train)
    assert rules.split("நானும்") == ["நான்", "உம்"]
    assert rules.split("பூனைகளும்") == ["பூனைகள்", "உம்"]
    assert rules.split("மரம்") is None


def test_unseen_tokens_are_cut_only_at_trusted_endings():
    stems = ["cat", "dog", "owl", "fox", "hen", "pig", "ram", "eel", "bee", "ant"]
    train = [multiword(f"{stem}'s", f"{stem} 's") for stem in stems]
    train += [multiword(f"{stem}na", f"{stem} na") for stem in stems[:3]]
    rules = learn_multiword_rules([*train, sentence("Macy's banana tuna")])
    assert rules.split("McKim’S") == ["McKim", "’S"]
    assert rules.split("catna") == ["cat", "na"]
    for form in ("Macy's", "sauna", "'s", "...'s", "New York's", "http://example.org/a's"):
        assert rules.split(form) is None


def test_two_endings_on_one_word_are_both_cut():
    train = [multiword(f"{stem}'ve", f"{stem} 've") for stem in ("we", "you", "they")]
    rules = learn_multiword_rules([*train, multiword("mustn't", "must n't")])
    assert rules.split("mustn’t’ve") == ["must", "n’t", "’ve"]


def test_a_name_that_its_ending_cuts_is_not_listed():
    sentences = [
        Sentence(
            [Word(1, name), Word(2, "'s")], multiword_tokens=[MultiwordToken(1, 2, f"{name}'s")]
        )
        for name in ("Quill", "Robin", "Vale")
    ]
    rules = learn_multiword_rules(sentences)
    assert rules.tokens == {} and rules.split("Quill's") == ["Quill", "'s"]


def test_a_contraction_that_only_the_corpus_has_is_split_like_the_treebanks():
    train = [multiword("beim", "bei dem"), multiword("vorm", "vor dem"), multiword("zur", "zu der")]
    train += map(sentence, ["über", "for", "pro", "al", "nach", "ne"])
    for one in train:
        one.words[0].upos = "ADP"
    train.append(sentence("form"))
    words = WordList.count(["es überm form und Alm nachr"] * 2)
    rules = learn_multiword_rules(train, words)
    assert rules.split("Überm") == ["Über", "dem"]
    # A word of the treebank, one that no text has, a noun, and the pattern of one preposition.
    assert not any(map(rules.split, ["form", "prom", "Alm", "nachr"]))


def test_no_ordinary_word_is_taken_for_a_contraction():
    train = [multiword("sulla", "su la"), multiword("dalla", "da la"), sentence("contro")]
    train += [multiword("sul", "su il"), multiword("dal", "da il"), sentence("e")]
    for one in train:
        one.words[0].upos = "ADP"
    rules = learn_multiword_rules(train, WordList.count(["lui controlla el"] * 2))
    assert not any(map(rules.split, ["controlla", "el"]))


def test_a_hyphen_before_a_clitic_is_in_no_word():
    train = [multiword(f"{verb}-se", f"{verb} se") for verb in ("diz", "trata", "pode")]
    rules = learn_multiword_rules([*train, sentence("guarda-chuva classe")])
    assert rules.split("Lava-se") == ["Lava", "se"] and not rules.tokens
    assert rules.split("disse") is rules.split("guarda-sol") is None


def test_rules_with_endings_alone_are_applied():
    rules = MultiwordRules({}, {"'s": [2]})
    assert Segmenter(BySpaces(), rules).split_tokens(["Kim's", "cat"]) == [["Kim", "'s"], None]


class BySpaces:
    def find(self, text):
        starts, ends = np.array([found.span() for found in re.finditer(r"\S+", text)]).T
        return Boundaries(starts, ends, np.array([text[end - 1] == "." for end in ends]))


def tagged(text):
    """Tokens such as `chat/NOUN`, or `des=de/ADP+les/DET`."""
    made = Sentence([])
    for token in text.split():
        form, _, parts = token.rpartition("=")
        first = len(made.words) + 1
        for part in parts.split("+"):
            word, upos = part.split("/")
            made.words.append(Word(len(made.words) + 1, word, word, upos))
        if form:
            made.multiword_tokens.append(MultiwordToken(first, len(made.words), form))
    return made


FRENCH = [
    *[tagged("il/PRON voit/VERB des/DET chats/NOUN")] * 12,
    *[tagged("le/DET prix/NOUN des=de/ADP+les/DET chats/NOUN")] * 12,
    tagged("un/DET sac/NOUN de/ADP riz/NOUN"),
]
FRENCH_TEXT = [
    "elle mange un chou, prend un pain, boit un thé",
    "la couleur de Paris",
    "Dupont de Nemours, 1802 de plus",
] * 50


@pytest.fixture(scope="module")
def french():
    return learn_multiword_rules(FRENCH, WordList.count(FRENCH_TEXT), FRENCH_TEXT)


def test_a_corpus_shows_after_which_words_an_ambiguous_token_is_split(french):
    text = "Il mange des poires . La couleur des poires ."
    assert [found.forms for found in Segmenter(BySpaces(), french).segment(text)] == [
        ["Il", "mange", "des", "poires", "."],
        ["La", "couleur", "de", "les", "poires", "."],
    ]


def test_the_weights_of_an_ambiguous_token_hold_no_name_or_number(french):
    [ambiguous] = french.ambiguous
    assert "before couleur" in ambiguous.weights
    assert not [name for name in ambiguous.weights if "dupont" in name or "02" in name]


def test_typos_make_no_token_ambiguous():
    typo = tagged("its=it/PRON+s/AUX late/ADJ")
    typo.words[1].feats = "Typo=Yes"
    rules = learn_multiword_rules([typo] * 12 + [tagged("its/PRON tail/NOUN")] * 20)
    assert not rules.ambiguous and rules.split("its") is None


def test_a_typo_is_split_only_if_it_is_far_rarer_than_what_was_meant():
    train = [multiword("dont", "do nt"), multiword("bakers", "baker s")]
    for typo, meant in zip(train, ["n't", "'s"], strict=True):
        typo.words[1].misc = f"CorrectForm={meant}"
    lines = ["I don\u2019t know the baker's wife."] * 10 + ["Bakers get up early."] * 3
    rules = learn_multiword_rules(train, lines=lines)
    assert rules.split("dont") == ["do", "nt"] and rules.split("bakers") is None


def test_corrections_that_agree_leave_a_token_ambiguous_and_others_settle_it(french):
    def after(correction):
        splitter = TokenSplitter(corrected_multiword_rules(french, [tagged(correction)]))
        return [splitter.split_sentence([word, "des"])[1] for word in ("mange", "couleur")]

    assert after("mange/VERB des/DET choux/NOUN") == [None, ["de", "les"]]
    assert after("couleur/NOUN des/DET choux/NOUN") == [None, None]
    assert after("mange/VERB des=de/ADP+les/DET choux/NOUN") == [["de", "les"]] * 2


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ("verte", ["ver", "te"]),  # the treebank has this clitic only on its own
        ("Diciéndole", ["Diciendo", "le"]),
        ("decírselo", ["decir", "se", "lo"]),
        ("pintarlo", ["pintar", "lo"]),  # by its ending, since no corpus has it
        ("charlo", None),  # of another verb than "char"
        ("charla", None),  # nor do its many forms make "char" a host
        ("Úsalo", ["Usa", "lo"]),
        ("aquélla", None),  # its stress mark is not that of a verb
        ("Carlo", None),
    ],
)
def test_a_dictionary_tells_clitics_from_what_only_looks_so(form, words):
    hosts = ["tomar", "mirar", "comer", "hacer", "abrir", "subir", "tomando", "mirando"]
    train = [tagged(f"{host}lo={host}/VERB+lo/PRON") for host in hosts]
    train.append(tagged("te/PRON le/PRON se/PRON la/PRON les/PRON"))
    lines = ["a verte y diciéndole a Carlo, decírselo, usarlo, darlo, amarlo, lavarlo, charla"] * 2
    lines += ["úsalo, aquélla"] * 2
    pairs = [("decir", "diciendo"), ("char", "chars"), ("usar", "usa"), ("aquel", "aquella")]
    pairs += [("charlar", form) for form in ("charlo", "charla", "charle", "charles")]
    pairs += [(verb, verb) for verb in ("ver", "usar", "dar", "amar", "lavar")]
    dictionary = Dictionary(["forms.tsv"], sorted(pairs))
    rules = learn_multiword_rules(train, WordList.count(lines), lines, dictionary)
    assert rules.split(form) == words
