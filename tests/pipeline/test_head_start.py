"""Helpers, teachers that start from another, few trees, and text alone."""

import json
from dataclasses import replace

import pytest
import torch

import distill
from distill import InputError
from distill.data.corpus import Corpus
from distill.data.helpers import load_helpers, with_helpers
from distill.data.learned import LearnedSentences
from distill.data.stored_splits import read_split
from distill.data.treebank import load_treebank
from distill.formats.folders import GraphSettings, read_config
from distill.model.checkpoint import Checkpoint
from distill.model.head import Head
from distill.runtime.enhanced.priors import count_priors
from distill.runtime.enhanced.templates import GRAPH_TASK, collect_templates, template_graph
from distill.runtime.segmenting.config import SegmenterConfig, SegmenterShape
from distill.runtime.segmenting.segmenter import Segmenter
from distill.teaching import model_labelled
from distill.teaching.head_start import copy_tree_scorer, replace_head, with_borrowed_classes
from distill.teaching.passes import words_a_pass
from distill.training.finishing import scores_by_method
from distill.training.segmenter.training import train_segmenter
from distill.training.streams import mixed_chunks
from distill.training.targets import Example
from distill.training.workspace import Workspace
from distill.ud.conllu import read_conllu
from distill.ud.samples import count_words
from tests import tiny

BRIEF = {**tiny.TEACHER, "epochs": 1, "segmenter_epochs": 1}
STUDENT = {f"student.{key}": value for key, value in {**tiny.STUDENT, "epochs": 0.5}.items()}


def write(path, sentences):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(sentence.to_conllu() for sentence in sentences), encoding="utf-8")
    return path


@pytest.fixture
def any_language(monkeypatch):
    """A tiny teacher is never sure of itself."""
    monkeypatch.setattr(model_labelled, "_LEAST_CONFIDENCE", 0)


def from_start(start, **more):
    brief = {"teacher.epochs": 1, "segmenter_epochs": 1}
    return {"start": str(start), **brief, **STUDENT, **more}


def test_a_teacher_of_helpers_knows_only_what_ud_shares(many):
    config = read_config(many)
    assert config.labels.keys() == {"upos", "feats", "deprel"}
    assert not any(":" in relation for relation in config.labels["deprel"])
    assert [helper.name for helper in config.helpers] == ["en_example", "xx_other"]
    assert config.scores["UPOS"] > 50
    [sentence] = distill.load(many).parse("The cat sleeps.")
    assert sentence.forms == ["The", "cat", "sleeps", "."]
    assert {(word.lemma, word.xpos, word.deps) for word in sentence} == {("_", "_", "_")}


def test_it_teaches_no_student_by_itself(many, tmp_path):
    with pytest.raises(InputError, match="is a teacher of many languages"):
        distill.label(teacher=many, corpus=tiny.TEXT, out=tmp_path / "labels")


def test_a_helper_adds_nothing_to_lexicon_or_segmenter(encoders, other_language, tmp_path):
    given = {"treebank": tiny.DEV, "encoder": encoders["xlm-roberta"], "settings": BRIEF}
    alone = distill.teacher(**given, out=tmp_path / "alone")
    helped = distill.teacher(**given, helper=other_language, out=tmp_path / "helped")
    for name in ("lexicon.json.gz", "words.npz", "segmenter.json", "segmenter.onnx"):
        assert (helped / name).read_bytes() == (alone / name).read_bytes()
    assert read_split(helped, "test") == read_split(alone, "test")
    assert read_config(helped).trained_words > 2 * read_config(alone).trained_words
    with pytest.raises(InputError, match="--helper was"):
        distill.teacher(**given, out=helped)


def test_a_helper_loses_the_sentences_that_are_scored(tmp_path):
    treebank = load_treebank([tiny.TREEBANK])
    leaky = write(tmp_path / "leaky.conllu", [*treebank.test, *treebank.train[:3]])
    [helper] = with_helpers(treebank, load_helpers([leaky], encoding=None)).helpers
    assert [one.forms for one in helper.train] == [one.forms for one in treebank.train[:3]]
    with pytest.raises(InputError, match="all its sentences are in the dev or test set"):
        with_helpers(treebank, load_helpers([tiny.TEST], encoding=None))


def test_a_helper_is_sampled_by_the_root_of_its_size(other_language):
    treebank, [helper] = load_treebank([tiny.DEV]), load_helpers([other_language], encoding=None)
    n_own, n_helper = count_words(treebank.train), count_words(helper.train)
    expected = n_own + (n_own * n_helper) ** 0.5
    assert words_a_pass(with_helpers(treebank, [helper])) == pytest.approx(expected, abs=1)
    examples = [Example([str(number)], None) for number in range(10)]
    chunks = mixed_chunks([examples], [4])
    seen = [example.forms[0] for number in range(5) for example in chunks(number)]
    assert sorted(seen) == sorted(2 * "0123456789")


def test_a_start_lends_the_classes_that_suit_the_treebank():
    start = {
        "upos": ["NOUN", "INTJ"],
        "feats": ["Case=Nom", "Case=Nom|Number=Plur", "Case=Erg"],
        "deprel": ["root", "csubj", "obl:tmod"],
    }
    own = {"upos": ["NOUN"], "feats": ["Case=Nom", "Number=Plur"], "deprel": ["root", "obl:arg"]}
    assert with_borrowed_classes(own, start) == {
        "upos": ["NOUN", "INTJ"],
        "feats": ["Case=Nom", "Number=Plur", "Case=Nom|Number=Plur"],
        "deprel": ["root", "obl:arg", "csubj"],
    }
    other_scheme = {"deprel": ["root", "comp:obj"]}
    assert with_borrowed_classes(other_scheme, start) == other_scheme


def test_a_new_head_gives_the_starts_parses(many, dev_sentences):
    def analyses(model):
        parsed = model.parser().reannotate(dev_sentences)
        return [(word.upos, word.head, word.deprel) for one in parsed for word in one]

    model = Checkpoint.load(many)
    before, labels = analyses(model), model.config.labels
    model.config.labels = {
        "upos": labels["upos"][::-1],
        "xpos": ["NN", "VB"],
        "deprel": [*labels["deprel"], "nsubj:pass"],
    }
    replace_head(model.network, labels, model.config)
    assert analyses(model) == before


def test_a_new_graph_scorer_begins_with_the_starts_trees(many, dev_sentences):
    model = Checkpoint.load(many)
    config, labels = model.config, dict(model.config.labels)
    graphs = list(map(template_graph, dev_sentences))
    config.labels[GRAPH_TASK] = collect_templates(graphs)
    config.graph = GraphSettings(
        acyclic=False,
        tree_templates={},
        priors=count_priors(dev_sentences, graphs, labels["deprel"]),
    )
    widths = {
        "graph_arc_width": config.head.arc_width,
        "graph_label_width": config.head.label_width,
    }
    config.head = config.head.model_copy(update=widths)
    replace_head(model.network, labels, config)
    model.network.eval()
    at_random = scores_by_method(model, dev_sentences)["graph"]["EULAS"]
    copy_tree_scorer(model, [sentence.forms for sentence in dev_sentences])
    copied = scores_by_method(model, dev_sentences)
    assert at_random < 0.5 * copied["tree"]["EULAS"] < 0.6 * copied["graph"]["EULAS"]


@torch.no_grad()
def test_a_new_bundle_is_composed_of_its_features(many):
    model, generator = Checkpoint.load(many), torch.Generator().manual_seed(0)
    labels = {"feats": [f"A={a}|B={b}" for a in range(8) for b in range(8)], "deprel": ["root"]}
    of_a, of_b = torch.randn(2, 8, model.config.head.tag_width, generator=generator)
    rows = (of_a[:, None] + of_b).flatten(0, 1)
    known = labels | {"feats": labels["feats"][:-1]}
    model.network.head = Head(model.config.head, known, n_layers=3, width=48)
    model.network.head.scorers["feats"].output.weight[:] = rows[:-1]
    replace_head(model.network, known, model.config.model_copy(update={"labels": labels}))
    composed = model.network.head.scorers["feats"].output.weight
    assert torch.equal(composed[:-1], rows[:-1])
    assert torch.cosine_similarity(composed[-1], rows[-1], dim=0) > 0.98


def test_a_named_start_gives_its_shape_and_refuses_another(many, tmp_path):
    given = {"treebank": tiny.TREEBANK, "start": many, "out": tmp_path / "teacher"}
    with pytest.raises(InputError, match="rank is fixed by many"):
        distill.teacher(**given, settings={"rank": 8})
    config = read_config(distill.teacher(**given, settings={"epochs": 0.1, "segmenter_epochs": 1}))
    assert config.head.arc_width == tiny.HEAD["arc_width"] and config.recipe["start"] == "many"
    assert {"xpos", "lemma"} <= config.labels.keys() and config.graph
    assert config.scores["UPOS"] > 50  # which a tenth of a pass would not teach
    assert str(many.parent) not in config.model_dump_json(exclude={"pretrained_source"})


def test_what_a_start_has_learned_is_not_scored(many, tmp_path):
    with pytest.raises(InputError, match="nothing is left to score"):
        distill.teacher(treebank=tiny.TRAIN, start=many, out=tmp_path / "teacher")


def test_a_parser_keeps_only_the_hashes_of_its_language(many, other_language):
    english, foreign = list(read_conllu(tiny.TRAIN)), load_treebank([other_language]).train
    assert all(one in LearnedSentences.by_models([many]) for one in (english[5], foreign[5]))
    kept = LearnedSentences.by_models([many], in_language_of=list(read_conllu(tiny.DEV)))
    assert english[5] in kept and foreign[5] not in kept


def test_text_alone_gives_a_parser_that_claims_no_las(many, any_language, tmp_path, cli, capsys):
    given = {"corpus": tiny.TEXT, "language": "eng", "settings": from_start(many)}
    out = distill.run(**given, out=tmp_path / "run")
    [sentence] = distill.load(out).parse("The cat sleeps.")
    assert sentence.root and all(word.upos != "_" for word in sentence)
    assert {(word.lemma, word.xpos, word.deps) for word in sentence} == {("_", "_", "_")}
    assert read_config(out / "teacher").trained_words == 0

    card = (out / "parser" / "README.md").read_text(encoding="utf-8")
    reports = [(out / f"report.{kind}").read_text("utf-8") for kind in ("md", "html", "json")]
    for text in (card, *reports):
        assert "No gold data" in " ".join(text.split()) and "agreement" in text
    for text in (card, *reports, capsys.readouterr().err, cli("info", out).out):
        assert "LAS" not in text
    assert "language:\n- en\n" in card and "CC BY 4.0" in card
    assert 0 < json.loads(reports[2])[-1]["agreement"] <= 100

    (out / "report.md").unlink()
    distill.run(**given, out=out)
    assert (out / "report.md").exists()
    settings = {**tiny.STUDENT, "epochs": 0.1}
    distill.student(teacher=out, labels=out / "labels", out=tmp_path / "more", settings=settings)


def test_text_in_an_unknown_language_is_refused_at_once(many, monkeypatch, tmp_path):
    monkeypatch.setattr(model_labelled, "_LEAST_CONFIDENCE", 0.99)
    with pytest.raises(InputError, match=r"text alone cannot succeed.*1,000 sentences"):
        distill.run(corpus=tiny.TEXT, settings=from_start(many), out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_refusals(many, encoders, tmp_path, save):
    out = tmp_path / "run"
    with pytest.raises(InputError, match="nothing to learn from"):
        distill.run(out=out)
    with pytest.raises(InputError, match="no ISO 639 code"):
        distill.run(language="klingonese", corpus=tiny.TEXT, out=out)
    with pytest.raises(InputError, match="at least 1,000 words"):
        distill.run(corpus=save("short.txt", "A cat."), settings=from_start(many), out=out)
    with pytest.raises(InputError, match="text alone needs a teacher to start from"):
        distill.run(corpus=tiny.TEXT, settings={"encoder": str(encoders["bert"])}, out=out)
    assert not out.exists()


def test_twenty_sentences_are_all_trained_on(many, dev_sentences, tmp_path):
    few = write(tmp_path / "few.conllu", dev_sentences[:20])
    given = {"treebank": few, "corpus": tiny.TEXT, "settings": from_start(many)}
    out = distill.run(**given, out=tmp_path / "run")
    assert len(read_split(out / "teacher", "train")) == 20
    assert "lemma" in read_config(out / "parser").labels
    report = " ".join((out / "report.md").read_text(encoding="utf-8").split())
    assert "Every gold sentence was trained on" in report and "LAS" not in report
    identity = read_config(out / "parser").identity
    assert read_config(distill.run(**given, out=out) / "parser").identity == identity


@pytest.mark.slow
def test_few_sentences_are_scored_on_a_test_file(many, dev_sentences, tmp_path):
    write(tmp_path / "few" / "train.conllu", dev_sentences[:20])
    write(tmp_path / "few" / "test.conllu", read_conllu(tiny.TEST))
    given = {"treebank": tmp_path / "few", "corpus": tiny.TEXT, "settings": from_start(many)}
    out = distill.run(**given, out=tmp_path / "run")
    assert len(read_split(out / "teacher", "train")) == 20
    assert "The parser reaches LAS" in (out / "report.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_text_alone_can_have_a_helper(many, other_language, tmp_path):
    out = distill.run(
        corpus=tiny.TEXT, helper=other_language, settings=from_start(many), out=tmp_path / "a"
    )
    assert read_config(out / "teacher").trained_words > 0
    assert "Helper of its teacher: xx" in (out / "parser" / "README.md").read_text("utf-8")


def test_text_alone_keeps_the_starts_segmenter(many, tmp_path):
    treebank = replace(load_treebank([tiny.DEV]), model_labelled=("train", "dev", "test"))
    corpus = Corpus([tiny.TEXT], 0, None)
    assert train_segmenter(treebank, corpus, Workspace(tmp_path), epochs=1, seed=0, start=many) == 0
    [sentence] = Segmenter.load(tmp_path).segment("The cat (old) sleeps.")
    assert sentence.forms == ["The", "cat", "(", "old", ")", "sleeps", "."]


def test_a_few_sentences_only_tune_the_starts_segmenter(many, tmp_path):
    treebank, corpus = load_treebank([tiny.DEV]), Corpus([], 0, None)
    n_words = train_segmenter(treebank, corpus, Workspace(tmp_path), epochs=9, seed=0, start=many)
    assert 0 < n_words < 40_000
    shapes = {SegmenterConfig.read(folder / "segmenter.json").shape for folder in (many, tmp_path)}
    assert len(shapes) == 1 and SegmenterShape() not in shapes
