"""Repeating a command loses no better model and no file of the user's, and mixes no inputs."""

import json
import re
import shutil
from dataclasses import replace

import pytest
import torch

import distill
from distill.data.stored_splits import read_split
from distill.distilling import student_training
from distill.formats.folders import read_config
from distill.teaching import teacher_training
from distill.teaching.label_cache import LabelCache
from distill.training.loop import DivergedError
from distill.training.loss import Objective
from distill.ud.conllu import read_conllu
from tests import tiny

TRAIN = tiny.TREEBANK / "en_example-ud-train.conllu"


def files(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


@pytest.fixture
def out(tiny_run, tmp_path):
    return shutil.copytree(tiny_run, tmp_path / "run")


@pytest.fixture
def run(out, run_settings):
    given = {"treebank": tiny.TREEBANK, "corpus": tiny.TEXT, "settings": run_settings, "out": out}
    return lambda **changes: distill.run(**given | changes)


@pytest.fixture
def training_spoils(monkeypatch):
    """Gives the list of stages that have trained."""
    stages = []

    def spoil(objective, groups, curriculum, schedule, work, *, stage, **_):
        stages.append(stage)
        work.on_save()
        with torch.no_grad():
            for weight in objective.network.head.parameters():
                weight.normal_(std=0.01)
        objective.eval()
        return 1000

    for module in (teacher_training, student_training):
        monkeypatch.setattr(module, "train", spoil)
    return stages


def test_a_worse_teacher_does_not_replace_a_better(out, encoders, training_spoils, caplog):
    given = {"treebank": tiny.TREEBANK, "encoder": encoders["xlm-roberta"], "out": out / "teacher"}
    before = files(out / "teacher")
    for _ in range(2):
        distill.teacher(**given, settings=tiny.TEACHER, time_budget="1h")
    after = files(out / "teacher")
    assert training_spoils == ["teacher"] and "so the earlier model" in caplog.text
    assert {name for name in after if before.get(name) != after[name]} == {"job.json"}


@pytest.mark.slow
@pytest.mark.parametrize("has_checkpoint", [True, False])
def test_a_worse_student_does_not_replace_a_better(
    run, out, training_spoils, caplog, has_checkpoint
):
    parser = files(out / "parser")
    if not has_checkpoint:
        shutil.rmtree(out / "student")
    run(time_budget="1h")
    assert training_spoils == ["student"] and files(out / "parser") == parser
    assert f"stays in {out / ('student' if has_checkpoint else 'parser')}." in caplog.text


@pytest.mark.slow
def test_a_removed_parser_or_report_is_made_again(run, out, tiny_run, training_spoils):
    (out / "report.md").write_text("my notes")
    shutil.rmtree(out / "parser")
    assert distill.info(run())["scores"] == pytest.approx(distill.info(tiny_run)["scores"], abs=1)
    assert (out / "report.md").read_text() == "my notes"
    (out / "report.md").unlink()
    shutil.rmtree(out / "student")
    rows = json.loads((run() / "report.json").read_text())
    assert [row["model"] for row in rows] == ["teacher", "parser"]
    assert (out / "report.md").exists() and not training_spoils


@pytest.mark.slow
def test_a_removed_student_gets_its_time_again(run, out, monkeypatch):
    budgets = []

    def note_budget(objective, groups, curriculum, schedule, work, **_):
        budgets.append(work.clock.left)
        raise KeyboardInterrupt

    monkeypatch.setattr(student_training, "train", note_budget)
    record = json.loads((out / "job.json").read_text()) | {"seconds": 3600, "budget": 3600}
    (out / "job.json").write_text(json.dumps(record))
    for name in ("student", "parser"):
        shutil.rmtree(out / name)
    with pytest.raises(KeyboardInterrupt):
        run(time_budget="1h")
    assert 3000 < budgets[0] < 3600


@pytest.mark.parametrize("name", ["report.md", "report.html", "parser/README.md"])
def test_an_edited_file_is_refused_before_any_training(run, out, training_spoils, name):
    (out / name).write_text("my notes")
    before = files(out)
    with pytest.raises(distill.InputError, match=re.escape(f"{out / name}: was changed")):
        run(time_budget="1h")
    assert files(out) == before and not training_spoils


def test_a_replaced_corpus_or_another_encoding_is_refused(run, out, tmp_path):
    (tmp_path / "text.txt").write_text("Purple otters juggle.\n")
    before = files(out)
    labelling = {"teacher": out, "out": out / "labels", "corpus": tiny.TEXT}
    for command in (run, lambda **changes: distill.label(**labelling | changes)):
        with pytest.raises(distill.InputError, match=r"--corpus text\.txt no longer has"):
            command(corpus=tmp_path / "text.txt")
        with pytest.raises(distill.InputError, match="--encoding was 'utf-8'"):
            command(encoding="latin-1")
    assert files(out) == before


@pytest.fixture
def student(tiny_run, tmp_path):
    given = {"teacher": tiny_run, "treebank": tiny.TREEBANK, "out": tmp_path / "student"}
    given["settings"] = tiny.STUDENT | {"epochs": 0.1, "inherit": False}
    return lambda **changes: distill.student(**given | changes)


@pytest.mark.slow
def test_a_student_goes_on_with_its_cache_grown_but_not_with_another(tiny_run, student, tmp_path):
    def labels(folder, **options):
        out = tmp_path / folder / "labels"
        return distill.label(teacher=tiny_run, corpus=tiny.TEXT, out=out, **options)

    out = student(labels=labels("a", max_words=300))
    with pytest.raises(distill.InputError, match="--labels labels is another cache"):
        student(labels=labels("b", max_words=300, seed=1))
    with pytest.raises(distill.InputError, match="--labels labels is now missing"):
        student()
    grown = labels("a").rename(tmp_path / "moved")
    record = json.loads((student(labels=grown) / "job.json").read_text())
    assert out == tmp_path / "student" and int(record["text"].split()[0]) > 300


@pytest.mark.slow
def test_a_students_own_corpus_cannot_be_replaced_and_the_users_files_stay(student, tmp_path):
    corpus, out = tmp_path / "text.txt", tmp_path / "student"
    corpus.write_text("We ate soup.\n")
    student(corpus=corpus)
    corpus.write_text("They drank tea.\n")
    with pytest.raises(distill.InputError, match="no longer has the text"):
        student(corpus=corpus)
    corpus.write_text("We ate soup.\nThey drank tea.\n")
    for folder in ("parsed", "treebank-labels"):
        (out / folder).mkdir()
        (out / folder / "notes.txt").write_text("mine")
    student(corpus=corpus)
    for folder in ("parsed", "treebank-labels"):
        assert [path.name for path in (out / folder).iterdir()] == ["notes.txt"]


def test_a_released_parser_is_no_teacher_recipe(tmp_path):
    with pytest.raises(distill.InputError, match="not a teacher"):
        distill.run(treebank=tiny.TREEBANK, teacher="en", out=tmp_path)


def write_treebank(folder, **splits):
    folder.mkdir()
    for name, sentences in splits.items():
        text = "".join(sentence.to_conllu() for sentence in sentences)
        (folder / f"x-ud-{name}.conllu").write_text(text, encoding="utf-8")
    return folder


@pytest.mark.slow
def test_another_treebanks_test_is_neither_learned_nor_scored_if_taught(
    tiny_run, student, tmp_path, monkeypatch, caplog
):
    train, unseen = list(read_conllu(TRAIN)), list(read_conllu(tiny.TEST))
    cache = LabelCache.open(tiny_run / "labels", read_config(tiny_run / "teacher").identity)
    [cached] = distill.load(tiny_run).parse_tokens([max(cache.sentences("corpus"), key=len)])
    splits = {"train": train[20:60], "dev": [*read_conllu(tiny.DEV), cached]}
    treebank = write_treebank(tmp_path / "other", **splits, test=train[:20] + unseen)
    shown, collate = [], Objective.collate

    def recording(objective, examples):
        shown.extend("".join(example.forms) for example in examples)
        return collate(objective, examples)

    monkeypatch.setattr(Objective, "collate", recording)
    settings = tiny.STUDENT | {"epochs": 1.2, "treebank_share": 0, "gold_finetune": 0}
    out = student(treebank=treebank, labels=tiny_run / "labels", settings=settings)
    assert len(set(shown)) > 450 and "".join(cached.forms) not in shown
    assert [sentence.forms for sentence in read_split(out, "test")] == [
        sentence.forms for sentence in unseen
    ]
    assert "an earlier model was trained on 20 of" in caplog.text
    assert read_config(out).teacher_scores == pytest.approx(
        read_config(tiny_run / "teacher").scores
    )


@pytest.mark.parametrize("command", ["student", "run", "sweep"])
def test_a_treebank_in_another_language_is_refused(tiny_run, tmp_path, command):
    backwards = [
        replace(
            sentence,
            comments=[],
            words=[replace(word, form=word.form[::-1] + "ø") for word in sentence.words],
        )
        for sentence in read_conllu(TRAIN)
    ]
    treebank = write_treebank(tmp_path / "other", train=backwards[20:], dev=backwards[:20])
    with pytest.raises(distill.InputError, match="another language"):
        getattr(distill, command)(teacher=tiny_run, treebank=treebank, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_a_teacher_is_not_scored_on_what_it_trained_on(encoders, tmp_path, caplog, capsys):
    train = list(read_conllu(TRAIN))
    splits = {"train": train[:20], "dev": train[20:25], "test": train[15:20] + train[30:35]}
    settings = tiny.TEACHER | {"epochs": 1, "segmenter_epochs": 1}
    given = {"encoder": encoders["bert"], "settings": settings, "out": tmp_path / "teacher"}
    out = distill.teacher(treebank=write_treebank(tmp_path / "leaky", **splits), **given)
    assert len(read_split(out, "test")) == 5 and "also in train" in caplog.text
    assert "x-ud-train.conllu" in capsys.readouterr().err


def test_a_generation_that_diverges_before_its_first_save_goes_on_at_a_lower_rate(
    run, run_settings, monkeypatch
):
    calls = []

    def diverge(*_, stage, **__):
        calls.append(stage)
        error = DivergedError("the loss is not a number at step 1")
        error.stage = stage
        raise error

    monkeypatch.setattr(student_training, "train", diverge)
    for change in ({}, {"student.learning_rate": 1e-4}):
        with pytest.raises(distill.InputError, match=r"lower --set student\.learning_rate"):
            run(time_budget="1h", settings=run_settings | change)
    assert calls == ["student"] * 2
