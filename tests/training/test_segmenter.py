import random
import re
import signal
from itertools import pairwise, product

import numpy as np
import onnxruntime
import pytest
import torch

from distill.base.clock import Clock
from distill.data.corpus import Corpus
from distill.data.treebank import Treebank
from distill.model.onnx.export import build_graph
from distill.model.onnx.segmenter_graph import write_segmenter
from distill.model.segmenter_network import SegmenterNetwork
from distill.runtime.preparing import sentence_from_words
from distill.runtime.segmenting.config import SegmenterShape
from distill.runtime.segmenting.features import network_input
from distill.runtime.segmenting.segmenter import Segmenter
from distill.runtime.segmenting.units import cut_units
from distill.runtime.word_list import WordList
from distill.training import loop
from distill.training.segmenter import training as segmenter_training
from distill.training.segmenter.examples import (
    Token,
    corpus_sentences,
    script_of,
    treebank_paragraphs,
)
from distill.training.segmenter.layouts import Augmenter, with_initials
from distill.training.segmenter.training import train_segmenter
from distill.training.workspace import Workspace

NOUNS = ["cat", "dog", "half-wit", "owl", "fox"]


def sentence(text, *, unspaced=False):
    made = sentence_from_words([form.replace("~", " ") for form in text.split()])
    for word in made.words if unspaced else ():
        word.misc = "SpaceAfter=No"
    return made


def twenty_sentences():
    choose = random.Random(0).choice
    return [sentence(f"The {choose(NOUNS)} ( old ) saw a {choose(NOUNS)} .") for _ in range(20)]


def train(folder, sentences, *, dev=None, corpus=(), epochs=1, start=None):
    treebank = Treebank("toy", sentences, dev or sentences[:1], [], "", None, None, ())
    text = Corpus(list(corpus), 0, None)
    train_segmenter(treebank, text, Workspace(folder), epochs=epochs, seed=0, start=start)
    return Segmenter.load(folder)


@pytest.mark.slow
def test_twenty_sentences_without_space_after_are_enough(tmp_path, caplog):
    segmenter = train(tmp_path, twenty_sentences(), epochs=2)
    assert "no SpaceAfter" in caplog.text
    text = "The half-wit (old) saw a cat. The zebra (young) saw a dog."
    assert [" ".join(one.forms) for one in segmenter.segment(text)] == [
        "The half-wit ( old ) saw a cat .",
        "The zebra ( young ) saw a dog .",
    ]
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {"segmenter.json", "segmenter.onnx", "words.npz"}


def test_a_tiny_treebank_of_longer_sentences_teaches_short_ones_too(tiny_run):
    texts = ["I ran.", "We sat.", "Zoë sat.", "Did it rain?", "We saw 3 cats.", "They left."]
    found = Segmenter.load(tiny_run / "parser").segment(" ".join(texts))
    assert [sentence.text for sentence in found] == texts


@pytest.mark.slow
def test_text_without_spaces_is_learned(tmp_path):
    sentences = [
        sentence(f"{a} 喜欢 {b} 。", unspaced=True) for a in ("我", "小猫") for b in ("你", "米饭")
    ]
    found = train(tmp_path, sentences).segment("小猫喜欢米饭。我喜欢你。")
    assert [one.forms for one in found] == [sentences[3].forms, sentences[0].forms]


@pytest.mark.slow
def test_the_corpus_teaches_an_abbreviation_but_no_held_out_word(tmp_path):
    names = [start + end for start in ("Ash", "Brad", "Mor", "Wes") for end in ("by", "ley", "ton")]
    lines = [f"The {noun} saw Capt. {name}." for noun in NOUNS for name in names]
    # If most lines had a full stop within them, they would be taken for paragraphs and left out.
    lines += [f"The {noun} saw {number} cats." for noun in NOUNS for number in range(80)]
    held_out = sentence("The quokka ate all of my lunch .")
    (tmp_path / "text.txt").write_text(
        "\n".join([*lines, *(f"{n}. {held_out.text}" for n in "123")])
    )
    given = {"dev": [held_out], "corpus": [tmp_path / "text.txt"], "epochs": 2}
    segmenter = train(tmp_path / "model", twenty_sentences(), **given)
    text = "The owl saw Capt. Jones. The fox saw a cat."
    assert [one.text for one in segmenter.segment(text)] == [text[:24], text[25:]]
    words = WordList.load(tmp_path / "model" / "words.npz")
    assert words.frequency("capt") > 0 == words.frequency("quokka")


@pytest.mark.slow
def test_an_interrupted_segmenter_ends_as_an_unbroken_one(tmp_path, monkeypatch):
    train(tmp_path / "unbroken", twenty_sentences())
    steps, take_step = [], loop.take_step

    def counted(*inputs):
        steps.append(None)
        if len(steps) == 40:
            signal.raise_signal(signal.SIGINT)
        return take_step(*inputs)

    monkeypatch.setattr(loop, "take_step", counted)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "broken", twenty_sentences())
    train(tmp_path / "broken", twenty_sentences())
    assert len(steps) < 70
    one, other = (tmp_path / name / "segmenter.onnx" for name in ("unbroken", "broken"))
    assert one.read_bytes() == other.read_bytes()


def test_the_graph_equals_torch_and_paragraphs_do_not_see_each_other():
    torch.manual_seed(0)
    network = SegmenterNetwork(SegmenterShape())
    network.table.data.normal_()
    graph = build_graph(lambda graph: write_segmenter(graph, network), "fp32", [])
    session = onnxruntime.InferenceSession(graph)

    def log_odds(text):
        units = cut_units(text, [], by_letter=False)
        inputs = network_input(units, WordList.count([]), n_rows=network.shape.rows)
        [found] = session.run(None, inputs._asdict())
        expected = network(*map(torch.from_numpy, inputs)).detach()
        np.testing.assert_allclose(found, expected, atol=1e-4)
        return found

    first, second = "The cat\nsleeps, as ever. It purrs", "Go\nhome."
    apart = np.concatenate([log_odds(first), log_odds(second)])
    np.testing.assert_allclose(log_odds(f"{first}\n\n{second}"), apart, atol=1e-4)


def test_the_treebank_shows_how_its_script_marks_words():
    spaced, inner = sentence("The cat sleeps"), sentence("con~mèo đang ngủ")
    chinese, thai = (
        sentence("小猫 喜欢 米饭", unspaced=True),
        sentence("แมว นอน หมา", unspaced=True),
    )
    thai.words[1].misc = "_"
    scripts = [script_of([one]) for one in (spaced, inner, chinese, thai)]
    assert [(one.by_letter, one.spaces_in_tokens, one.sentence_space) for one in scripts] == [
        (False, False, " "),
        (False, True, " "),
        (True, False, ""),
        (True, False, " "),
    ]


def test_lines_that_are_paragraphs_or_fragments_are_not_trusted():
    gold = twenty_sentences()
    whole = ["We met Prof. Lee.", "It rained all day.", "Go home!"] * 3
    assert corpus_sentences(whole[1:3] * 9 + whole[:1], gold) == whole[1:3] * 9 + whole[:1]
    assert corpus_sentences(["It rained. We left early.", "Go home!"], gold) == ["Go home!"]
    assert corpus_sentences(["the start of a", "sentence that goes", "on."], gold) == []


def test_augmented_layouts_keep_every_sentence_and_leave_the_given_ones_alone():
    given = [[Token(form, " ") for form in one.forms] for one in twenty_sentences()[:4]]
    before = [list(tokens) for tokens in given]
    augmenter = Augmenter(random.Random(0), " ", ["Prof."])
    paragraphs = [augmenter.paragraph(given) for _ in range(500)]
    assert given == before
    assert all(len(paragraph) in (4, 5, 6) and all(paragraph) for paragraph in paragraphs)
    assert all(token.form for paragraph in paragraphs for one in paragraph for token in one)
    assert any(one[-1].space == "\n" for paragraph in paragraphs for one in paragraph)


def test_among_many_languages_only_unspaced_scripts_are_cut_by_letter():
    text = "Tokyo 東京へ กิน"
    units = cut_units(text, [], by_letter="unspaced")
    spelled = [text[start:end] for start, end in zip(units.starts, units.ends, strict=True)]
    assert spelled == ["Tokyo", "東", "京", "へ", "กิ", "น"]


@pytest.mark.slow
@pytest.mark.parametrize("hyphen", ["-", " - "])
def test_a_new_network_cuts_the_corpus_as_its_start_does(hyphen, tmp_path, monkeypatch):
    """Its own treebank has no hyphen, so only the start can have told it."""
    monkeypatch.setattr(segmenter_training, "_SMALL_TREEBANK_WORDS", 0)
    pairs = list(product(["cat", "dog", "owl", "fox", "hen"], repeat=2))

    def spaced(text):
        made = sentence(text)
        for word, following in pairwise(made.words):
            if word.form == "-" or following.form in "-.":
                word.misc = "SpaceAfter=No"
        return made

    train(tmp_path / "start", [spaced(f"We saw a {one}{hyphen}{other} .") for one, other in pairs])
    corpus = tmp_path / "text.txt"
    lines = [f"The {one}-{other} slept." for one, other in pairs]
    corpus.write_text("\n".join(lines), encoding="utf-8")
    own = [spaced(f"A {one} met the {other} .") for one, other in pairs]
    segmenter = train(tmp_path / "new", own, corpus=[corpus], start=tmp_path / "start")
    [found] = segmenter.segment("The zebra-fish slept.")
    assert " ".join(found.forms) == f"The zebra{hyphen}fish slept ."


def test_slow_reading_takes_none_of_the_time_to_train(tmp_path):
    treebank = Treebank("toy", twenty_sentences(), [], [], "", None, None, ())
    clock = Clock(60)
    clock.charge(60)
    work, corpus = Workspace(tmp_path, clock), Corpus([], 0, None)
    assert train_segmenter(treebank, corpus, work, epochs=1, seed=0) >= 60_000


def test_a_few_numbers_with_spaces_do_not_make_a_script_like_vietnamese():
    plain, number = sentence_from_words(["mot"] * 200), sentence_from_words(["10 000"])
    script = script_of([plain, number])
    assert script.spaces_in_tokens and script.spaces_mark_words
    assert not script_of([plain, *[number] * 20]).spaces_mark_words


@pytest.mark.parametrize(
    ("n_attached", "text"), [(1, "Vedo l'uomo, poi."), (3, "Vedo l' uomo , poi .")]
)
def test_spaces_are_guessed_unless_most_punctuation_is_attached(n_attached, text):
    attached = [sentence("1 , 5 .", unspaced=True)] * n_attached
    [[first, *_]] = treebank_paragraphs([sentence("Vedo l' uomo , poi .")] * 2 + attached)
    assert "".join(map("".join, first)).strip() == text


def test_initials_go_before_a_name_within_the_sentence():
    for seed in range(10):
        tokens = [Token(form, " ") for form in ("Ask", "Ada", "and", "Berg,", "please.")]
        text = "".join(map("".join, with_initials(tokens, random.Random(seed))))
        assert re.fullmatch(r"Ask Ada and ([ABP]\. ){1,2}Berg, please\. ", text)
