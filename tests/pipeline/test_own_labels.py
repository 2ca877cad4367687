"""Entities and a key in MISC, through each stage and into each output."""

import json
import shutil

import pandas
import pytest

import distill
from distill.data.stored_splits import read_split, read_treeless
from distill.formats.folders import read_config
from distill.runtime.tasks import ENTITIES
from distill.ud.conllu import read_conllu
from distill.ud.misc import misc_value
from distill.ud.spans import spans_of, tags_of
from tests import tiny
from tests.own_labels import iob2, save_data, sentences_of

METRICS = {"NER_F1", "Kind_accuracy"}
BRIEF = {**tiny.STUDENT, "epochs": 1}


@pytest.fixture(scope="module")
def given(made_once, run_settings):
    data = made_once("own-labels-data", save_data)
    sources = {"treebank": data / "treebank", "entities": data / "entities", "misc": "Kind"}
    return sources | {"settings": run_settings | {"student.epochs": 2, "segmenter_epochs": 1}}


@pytest.fixture(scope="module")
def run(made_once, given):
    """Without a corpus, so that the student recombines its sentences."""
    return made_once("own-labels-run", lambda out: distill.run(**given, out=out))


def test_each_model_learns_both_and_the_report_and_the_card_say_so(run):
    for row in json.loads((run / "report.json").read_text("utf-8")):
        assert row["NER_F1"] > 30 and row["Kind_accuracy"] > 90, row["name"]
    card = (run / "parser" / "README.md").read_text("utf-8").replace("\\", "")
    for text in ("NER_F1", "Kind_accuracy", "B-THING", "annotated by Doe, Jo", "under CC BY 4.0"):
        assert text in card
    assert "NER_F1" in (run / "report.md").read_text("utf-8").replace("\\", "")
    assert [len(read_treeless(run / "teacher", part)) for part in ("train", "dev", "test")] == [
        5
    ] * 3


def test_parsing_again_replaces_the_learned_keys_and_keeps_the_others(run):
    parser, gold = distill.load(run), read_split(run / "student", "test")
    for word in (word for sentence in gold for word in sentence):
        word.misc = "NER=I-OLD|Note=mine|Kind=old"
    fresh = parser.parse_tokens([sentence.forms for sentence in gold])
    for sentence, expected in zip(parser.reannotate(gold), fresh, strict=True):
        assert all(misc_value(word.misc, "Note") == "mine" for word in sentence)
        for task in parser.key_tasks:
            assert task.values(sentence) == task.values(expected)
        tags = ENTITIES.values(sentence)
        assert tags == [None if tag == "O" else tag for tag in tags_of(spans_of(tags), len(tags))]


def test_every_output_has_the_same_entities(run, tmp_path):
    text = tiny.TEXT.read_text("utf-8")[:2000]
    (tmp_path / "text.txt").write_text(text, "utf-8")
    for name in ("a.conllu", "a.jsonl", "a.parquet"):
        distill.parse_files(run, tmp_path / "text.txt", out=tmp_path / name)
    entities = [one for sentence in distill.load(run).parse(text) for one in sentence.entities]
    assert len(entities) > 20 and all(text[one.start : one.end] == one.text for one in entities)
    expected = [(one.label, one.text, [w.id for w in one.words], one.start) for one in entities]
    lines = (tmp_path / "a.jsonl").read_text("utf-8").splitlines()
    from_json = [one for line in lines for one in json.loads(line).get("entities", [])]
    from_parquet = pandas.read_parquet(tmp_path / "a.parquet")["entities"].explode().dropna()
    for records in (from_json, from_parquet):
        assert [(r["label"], r["text"], list(r["words"]), r["start"]) for r in records] == expected
    read_back = [
        one.text for sentence in read_conllu(tmp_path / "a.conllu") for one in sentence.entities
    ]
    assert read_back == [one.text for one in entities]
    in_spacy = [
        (one.label_, one.text, one.start_char) for one in distill.load_spacy(run)(text).ents
    ]
    assert in_spacy == [(one.label, one.text, one.start) for one in entities]


def test_report_agrees_with_evaluate_and_scores_no_key_that_a_model_only_copies(run, cli, tmp_path):
    test = run / "student" / "treebank" / "test.conllu.gz"
    distill.parse_files(run, test, out=tmp_path / "parsed.conllu")
    scores = distill.evaluate(test, tmp_path / "parsed.conllu")
    shown = cli("report", "nl-tiny", run, "--test", test, "--format", "json").out
    released, ours = json.loads(shown)
    assert {name for name in scores if "_" in name} == METRICS
    assert all(released[name] is None and ours[name] == scores[name] for name in METRICS)


def test_other_keys_or_entities_are_refused_by_name(run, given, save, tmp_path):
    out = shutil.copytree(run, tmp_path / "run")
    other = save("other.iob2", iob2(sentences_of("train")))
    with pytest.raises(distill.InputError, match="--misc was 'Kind' and is now None"):
        distill.run(**given | {"misc": None}, out=out)
    with pytest.raises(distill.InputError, match="--entities was"):
        distill.run(**given | {"entities": other}, out=out)
    again = {"treebank": given["treebank"], "teacher": run, "out": tmp_path / "new"}
    with pytest.raises(distill.InputError, match=r"--misc: .* has not learned Note"):
        distill.run(**again, misc="Note")
    with pytest.raises(distill.InputError, match=r"--entities: .* has not learned these"):
        distill.run(**again, entities=other)


@pytest.mark.slow
def test_a_start_model_and_a_sweep_get_the_teachers_keys_and_entities(
    run, given, tiny_run, tmp_path
):
    teacher = shutil.copytree(run / "teacher", tmp_path / "teacher")
    data = {"teacher": teacher, "treebank": given["treebank"]}
    student = distill.student(**data, start=tiny_run, settings={"epochs": 1}, out=tmp_path / "s")
    assert read_config(student).scores.keys() > METRICS
    assert len(read_treeless(student, "test")) == 5
    sweep = distill.sweep(**data, trials=1, trial_words=500, settings=BRIEF, out=tmp_path / "sweep")
    [config] = sweep.glob("trials/*/parser/config.json")
    assert read_config(config.parent).scores.keys() > METRICS


@pytest.mark.slow
def test_a_released_parser_learns_other_entities_from_them_alone_and_then_a_key(given, tmp_path):
    brief = {"settings": {"epochs": 3}}
    first = distill.adapt("en-tiny", entities=given["entities"], **brief, out=tmp_path / "first")
    before, after = json.loads((first / "report.json").read_text("utf-8"))
    assert (
        before["NER_F1"] == 0 and after["NER_F1"] > 70 and after["changes"]["percent"]["HEAD"] < 30
    )

    second = distill.adapt(
        first, treebank=given["treebank"], misc="Kind", **brief, out=tmp_path / "second"
    )
    [sentence] = distill.load(second).parse("She sat on the bench.")
    assert [entity.text for entity in sentence.entities] == ["She", "the bench"]
    assert misc_value(sentence[2].misc, "Kind") == "adp"
