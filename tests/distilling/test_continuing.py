"""`student --start`: going on from an earlier model."""

import shutil
from dataclasses import replace

import pytest
import torch

import distill
from distill.distilling.continuing import fine_tuning_recipe
from distill.formats.finding import find_model
from distill.formats.folders import read_config
from distill.formats.recipes import StudentRecipe
from distill.formats.starts import Start
from distill.model.checkpoint import Checkpoint
from distill.model.network import Network
from distill.model.reopening import reopen, with_classes
from distill.reporting.model_card import model_card
from distill.runtime.tasks import ENTITIES
from distill.training.gpu_batches import unstated_keys
from distill.training.workspace import Workspace
from tests import tiny

FORMAT_1 = tiny.TREES_PARSER.parent


def go_on(teacher, start, out, **settings):
    settings = {"epochs": 0.3} | settings
    return distill.student(
        teacher=teacher, treebank=tiny.TREEBANK, start=start, out=out, settings=settings
    )


def columns(model, sentences):
    parsed = model.parser().reannotate(sentences)
    return [
        (w.lemma, w.upos, w.xpos, w.feats, w.head, w.deprel, w.deps, w.misc)
        for one in parsed
        for w in one
    ]


@pytest.mark.parametrize("label_scorer", ["biaffine", "diagonal"])
def test_new_and_reordered_classes_leave_a_parsers_answers(dev_sentences, label_scorer):
    model = reopen(find_model("en-tiny"))
    if model.config.head.label_scorer != label_scorer:
        torch.manual_seed(0)
        model.config.head = model.config.head.model_copy(update={"label_scorer": label_scorer})
        model.network = Network(model.config).eval()
        for weight in model.network.head.parameters():
            torch.nn.init.normal_(weight, std=0.1)
    labels = {
        task: [classes[0], "new", *classes[:0:-1]] for task, classes in model.config.labels.items()
    }
    labels["lemma"] = [*model.config.labels["lemma"], model.config.labels["lemma"][-1] + " "]
    # Each B- tag must stay before its I- tag, so entity tags are added and moved in pairs.
    outside, *tags = model.config.labels[ENTITIES.name]
    labels[ENTITIES.name] = [outside, "B-NEW", "I-NEW", *tags[2:], *tags[:2]]
    config = model.config.model_copy(update={"labels": labels})
    network = with_classes(model.network, model.config.labels, config, {"upos": {"new": "NOUN"}})
    changed = replace(model, config=config, network=network)
    assert columns(changed, dev_sentences) == columns(model, dev_sentences)


def test_a_short_run_gets_lower_rates_but_for_those_stated(tmp_path):
    start = Start.find("en", out=tmp_path)
    chosen = StudentRecipe.choose("default", {"learning_rate": 1e-3}, None, start.recipe_values())
    work, recipe = Workspace(tmp_path), chosen.resolved()

    def for_words(share):
        n_words = share * start.config.trained_words
        full = StudentRecipe.from_record(chosen)
        return fine_tuning_recipe(
            full,
            start.config,
            work,
            torch.device("cpu"),
            n_words=n_words,
            adjustable=unstated_keys(chosen),
        )

    short, long = for_words(1 / 25), for_words(3)
    assert short.head_learning_rate == pytest.approx(recipe["head_learning_rate"] / 5)
    assert (short.learning_rate, long.head_learning_rate) == (1e-3, recipe["head_learning_rate"])
    assert short.warmup > long.warmup


@pytest.mark.slow
def test_rounds_add_up_in_the_starts_shape_and_recipe(tiny_run, tmp_path):
    first = read_config(tiny_run / "parser")
    second = go_on(tiny_run, tiny_run / "parser", tmp_path / "second", epochs=2)
    third = read_config(go_on(tiny_run, second, tmp_path / "third"))
    assert (third.encoder, third.head) == (first.encoder, first.head)
    assert third.recipe["learning_rate"] == tiny.STUDENT["learning_rate"]
    assert third.trained_words >= read_config(second).trained_words > first.trained_words
    card = model_card(third, 1)
    commands = [line for line in card.splitlines() if line.startswith("    distill ")][1:]
    assert [line.split()[1] for line in commands] == ["run", "student", "student"]
    assert "--start second" in commands[2] and f"{third.trained_words:,} words" in card
    with pytest.raises(distill.InputError, match="--start was"):
        go_on(tiny_run, tiny_run, tmp_path / "third")


@pytest.mark.slow
def test_a_released_parser_is_not_spoiled_by_a_poor_teacher(tiny_run, tmp_path, dev_sentences):
    released = reopen(find_model("en-tiny"))
    student = Checkpoint.load(go_on(tiny_run, "en-tiny", tmp_path, learning_rate=0.05))
    # Lemmas may differ, since the teacher's lexicon is merged in.
    ours, theirs = (columns(model, dev_sentences) for model in (student, released))
    assert [word[1:6] for word in ours] == [word[1:6] for word in theirs]
    assert student.config.trained_words == released.config.trained_words
    assert student.config.scores["LAS"] > read_config(tiny_run / "teacher").scores["LAS"]
    assert student.lexicon.lemmas_of("criteria", "NOUN")[0] == "criterion"  # from `en-tiny`
    assert "CC BY-SA 4.0" in model_card(student.config, 1)


@pytest.mark.slow
def test_a_student_of_format_1_goes_on(tiny_run, tmp_path):
    student = go_on(tiny_run, FORMAT_1 / "student", tmp_path / "student")
    parser = distill.load(distill.export(student, out=tmp_path / "parser"))
    assert parser.parse("The cat sleeps.")[0].root


@pytest.mark.parametrize(
    ("start", "settings", "cause"),
    [
        ("en-tiny", {"inherit": False}, "inherit is fixed by the model"),
        ("nl-tiny", {}, "another language"),
        (FORMAT_1 / "parser", {}, "format 1.*checkpoint"),
        (FORMAT_1 / "teacher", {}, "is a teacher"),
    ],
)
def test_a_start_that_cannot_be_is_refused(tiny_run, tmp_path, start, settings, cause):
    with pytest.raises(distill.InputError, match=cause):
        go_on(tiny_run, start, tmp_path / "out", **settings)
    assert not (tmp_path / "out").exists()


def test_a_run_gives_its_student_and_without_that_its_parser(tiny_run, tmp_path):
    assert Start.find(tiny_run, out=tmp_path).config.kind == "student"
    shutil.copytree(tiny_run / "parser", tmp_path / "run" / "parser")
    assert Start.find(tmp_path / "run", out=tmp_path / "new").config.kind == "parser"
    with pytest.raises(distill.InputError, match="holds the model to start from"):
        Start.find(tmp_path / "run", out=tmp_path / "run")
