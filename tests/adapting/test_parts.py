"""What `adapt` makes of a user's sentences before it trains, and how it scores the result."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import distill
from distill.adapting.corrections import hold_out, load_corrections
from distill.adapting.examples import CorrectionChunks, ReplayChunks
from distill.adapting.extending import ExtendedModel
from distill.adapting.replay_text import corpus_lines, synthetic_lines, words_by_upos
from distill.adapting.scoring import CorrectCounts, given_scores
from distill.adapting.stopping import CheckedSchedule, WatchedObjective
from distill.data.corpus import Corpus
from distill.data.held_out import HeldOut
from distill.formats.finding import find_model
from distill.formats.folders import SEGMENTER_CONFIG, SEGMENTER_GRAPH, WORD_LIST
from distill.model.onnx.segmenter_graph import read_segmenter
from distill.model.reopening import reopen
from distill.runtime.lemmas.lexicon import Lexicon
from distill.runtime.preparing import without_annotation
from distill.runtime.segmenting.config import SegmenterConfig
from distill.runtime.segmenting.features import network_input
from distill.runtime.segmenting.network_segmenter import NetworkSegmenter
from distill.runtime.word_list import WordList
from distill.training.multiwords.rules import corrected_multiword_rules
from distill.ud.scoring import rounded, score
from distill.ud.sentence import MultiwordToken, Sentence, Word
from tests import tiny

RELEASED = find_model("en-tiny")


@pytest.fixture(scope="module")
def start():
    return reopen(RELEASED)


def extended_by(start, sentences):
    return ExtendedModel.of(start, sentences, list(distill.load(RELEASED).reannotate(sentences)))


@given(st.integers(20, 400), st.integers(0, 300))
def test_a_learned_sentence_is_never_held_out_when_the_file_grows(n_first, n_more):
    sentences = [Sentence([Word(1, f"w{number}", upos="X")]) for number in range(n_first + n_more)]
    train, dev = hold_out(sentences[:n_first])
    later_dev = hold_out(sentences[::-1])[1]
    assert 2 <= len(dev) <= n_first // 2 and len(train) + len(dev) == n_first
    assert not {one.text for one in train} & {one.text for one in later_dev}


def test_gaps_are_read_but_heads_that_fit_no_tree_are_refused(own_style, write):
    for sentence in own_style:
        sentence.root.head = None
    assert len(load_corrections([write(own_style)]).train) > 40
    first, second = own_style[0][:2]
    first.head, second.head = 2, 1
    with pytest.raises(distill.InputError, match=r"mine.conllu:\d+: the heads form a cycle"):
        load_corrections([write(own_style)])


def test_a_file_without_annotation_is_refused(own_style, write):
    blank = [Sentence([Word(word.id, word.form) for word in one]) for one in own_style]
    with pytest.raises(distill.InputError, match="two different annotated sentences"):
        load_corrections([write(blank)])


def test_deps_are_dropped_only_where_the_tree_was_corrected_without_them(dev_sentences, write):
    sentences = deepcopy(dev_sentences)
    next(word for word in sentences[0] if word.head).deprel = "dep"
    treebank = load_corrections([write(sentences)])
    dropped = [one.id for one in treebank.train + treebank.dev if one[0].deps == "_"]
    assert dropped == [sentences[0].id]


def test_scores_count_only_what_is_given(dev_sentences):
    parsed = list(distill.load(RELEASED).reannotate(dev_sentences))
    official = rounded(score(dev_sentences, parsed))
    assert given_scores(dev_sentences, parsed) == official
    gaps = deepcopy(parsed)
    for sentence in gaps:
        sentence.empty_nodes = []
        sentence.words = [replace(word, xpos="_", deps="_") for word in sentence]
        sentence[0].head = None
    scores = given_scores(gaps, parsed)
    assert scores["LAS"] == 100 and not {"XPOS", "ELAS"} & scores.keys()


def test_an_extended_model_has_new_classes_and_keeps_the_columns_that_the_file_lacks(
    start, own_style
):
    extended = extended_by(start, own_style)
    labels = extended.model.config.labels
    assert [labels[task][-1] for task in ("upos", "deprel")] == ["ART", "det:art"]
    example = CorrectionChunks(start, extended)(0)[0]
    [parsed], targets = start.parser().parse_tokens([example.forms]), example.targets
    assert [labels["xpos"][c] for c in targets["xpos"]["classes"][:, 0]] == [w.xpos for w in parsed]
    assert targets["xpos"]["probabilities"].sum(axis=1) == pytest.approx(1, abs=0.01)
    for sentence, example in zip(own_style, extended.examples, strict=True):
        for word, target in zip(sentence, example.targets, strict=True):
            if word.deprel == "det:art":
                label = labels["enhanced"][target["edge_labels"]["classes"][0, 0]]
                assert (target["edges"]["classes"][0], label) == (word.head, "det:art")


def test_replay_does_not_teach_a_class_that_the_user_has_replaced(start, own_style):
    chunks = ReplayChunks(["The cat sleeps."], start, extended_by(start, own_style), HeldOut([]))
    [example] = chunks(3)
    weights = example.targets["deprel"]["probabilities"].sum(axis=1)
    assert weights == pytest.approx([0, 1, 1, 1], abs=0.01)


def test_a_corrected_lemma_replaces_the_known_one_and_the_rest_stays():
    lexicon = Lexicon.load(RELEASED)
    words = [Word(1, "children", "kid", "NOUN"), Word(2, "'s", "have", "AUX")]
    merged = lexicon.with_corrections([Sentence(words)], [without_annotation(Sentence(words))])
    assert merged.lemmas_of("children", "NOUN") == ["kid"]
    assert merged.lemmas_of("'s", "AUX")[:2] == ["have", "be"]
    assert merged.lemmas_of("men", "NOUN") == ["man"]
    assert merged.normalizer.normalize(["HELLO", "WORLD", "’"]) == lexicon.normalizer.normalize(
        ["HELLO", "WORLD", "’"]
    )


def test_a_users_multiword_tokens_come_first():
    rules = SegmenterConfig.read(RELEASED / SEGMENTER_CONFIG).multiwords
    words = [Word(1, "y"), Word(2, "all"), Word(3, "cannot")]
    merged = corrected_multiword_rules(rules, [Sentence(words, [], [MultiwordToken(1, 2, "yall")])])
    assert [merged.split(form) for form in ("yall", "cannot")] == [["y", "all"], None]
    assert merged.split("don't") == ["do", "n't"] and rules.split("cannot") == ["can", "not"]


def test_a_released_segmenter_is_read_back():
    config = SegmenterConfig.read(RELEASED / SEGMENTER_CONFIG)
    words = WordList.load(RELEASED / WORD_LIST)
    segmenter = NetworkSegmenter(RELEASED / SEGMENTER_GRAPH, config, words)
    units, in_int8 = segmenter.log_odds(" ".join(tiny.TEXT.read_text("utf-8").split()[:500]))
    inputs = map(torch.from_numpy, network_input(units, words, n_rows=config.shape.rows))
    chances = read_segmenter(config.shape, RELEASED)(*inputs).sigmoid()
    assert (chances - torch.from_numpy(in_int8).sigmoid()).abs().mean() < 0.002


def test_training_stops_once_it_clearly_does_harm_and_keeps_what_came_before():
    objective = torch.nn.Module()
    objective.network = torch.nn.Linear(1, 1, bias=False)
    right = iter([[5] * 9, [8] * 9, [7] + [8] * 8, [6] * 9, [6] * 9])
    watched = WatchedObjective(
        objective, lambda: CorrectCounts(np.array(next(right)), np.zeros(9), 90), 9
    )
    schedule = CheckedSchedule(8, reserve=0, warmup=0, weight_decay=0, check=watched.check)
    done, n_steps = 0, 0
    while done < 1:
        n_steps += 1
        torch.nn.init.constant_(objective.network.weight, n_steps)
        done = schedule.advance(done, n_words=1, seconds=0, seconds_left=np.inf)
    assert (n_steps, watched.kept.item()) == (5, 3)


def test_synthetic_text_has_the_vocabularys_words_in_their_parts_of_speech(dev_sentences):
    forms = words_by_upos(distill.load(RELEASED), RELEASED)
    assert "the" in forms["DET"][:3] and "." in forms["PUNCT"][:3] and "year" in forms["NOUN"]
    lines = synthetic_lines(forms, dev_sentences, 3000, seed=0)
    assert lines == synthetic_lines(forms, dev_sentences, 3000, seed=0)
    assert len(set(" ".join(lines).split())) > 500


def test_held_back_lines_are_never_replayed():
    corpus, nothing = Corpus([tiny.TEXT], 0, None), HeldOut([])
    held_back = corpus_lines(corpus, nothing, 1e9, held_back=True)
    replayed = corpus_lines(corpus, nothing, 1e9)
    assert 0 < len(held_back) < len(replayed) / 4 and not set(held_back) & set(replayed)
