"""A larger budget trains a run's teacher further, and redoes what depends on it."""

import json
import os
import shutil
from collections import Counter
from pathlib import Path

import pytest
import torch

import distill
from distill.base import clock
from distill.distilling import student_start
from distill.formats.folders import read_config, verify_files
from distill.model.network import Network
from distill.pipeline import generations
from distill.pipeline.record import JobRecord
from distill.teaching import teacher_training
from distill.teaching.label_cache import Index
from distill.training import finishing, loop
from distill.training.resume import read_state
from tests import tiny

STEP_SECONDS = 30
STAGES = ("teacher", "student", "parser")
STORED = Path(__file__).parents[1] / "promises" / "stored" / "format-1"


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def identities(run):
    return [read_config(run / stage).identity for stage in STAGES]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture
def out(tiny_run, tmp_path):
    """The tiny run, as if five minutes had run out long before its teacher's epochs."""
    out = shutil.copytree(tiny_run, tmp_path / "run", ignore=shutil.ignore_patterns(".in-use-*"))
    edit(out / "teacher" / "config.json", trained_words=200, dev_curve=[])
    for name, seconds in {".": 300, "teacher": 126, "labels": 50, "student": 100}.items():
        edit(out / name / "job.json", seconds=seconds, budget=seconds)
    return out


@pytest.fixture
def run(out, run_settings, monkeypatch):
    monkeypatch.setattr("distill.reporting.run_page.html_page", lambda *_: "")  # plots take time
    given = {"treebank": tiny.TREEBANK, "corpus": tiny.TEXT, "settings": run_settings, "out": out}
    return lambda **changes: distill.run(**given | changes)


@pytest.fixture
def trainings(monkeypatch):
    """By stage, the seconds that it has trained. A step takes 30, and nothing else takes time."""
    seconds, now, take_step = Counter(), [0], loop.take_step

    def slow_step(objective, *rest):
        networks = [module for module in objective.modules() if isinstance(module, Network)]
        layout = networks[0].encoder.shape.layout if networks else "segmenter"
        seconds["teacher" if layout == "bert" else layout] += STEP_SECONDS
        now[0] += STEP_SECONDS
        return take_step(objective, *rest)

    monkeypatch.setattr(clock, "awake_seconds", lambda: now[0])
    monkeypatch.setattr(loop, "take_step", slow_step)
    return seconds


@pytest.fixture
def new_is_better(monkeypatch):
    """A tie goes to the new model."""
    monkeypatch.setattr(finishing, "accuracy", lambda *_: {"LAS": 50.0})


@pytest.mark.slow
def test_five_minutes_then_twenty_five(run, out, trainings, new_is_better):
    before, segmenter = identities(out), contents(out / "teacher")["segmenter.onnx"]
    (out / "student" / "notes.txt").write_text("mine")
    run(time_budget="25m")
    teacher, student, parser = (read_config(out / stage) for stage in STAGES)
    assert not {*before} & {*identities(out)} and student.identity == parser.identity
    assert trainings["segmenter"] == pytest.approx(0.06 * 0.42 * 1500, abs=STEP_SECONDS)
    assert trainings["segmenter"] + trainings["teacher"] == pytest.approx(630, abs=STEP_SECONDS)
    assert trainings.total() == pytest.approx(1500, abs=STEP_SECONDS)
    assert teacher.trained_words >= 500 and teacher.dev_curve[-1].words == teacher.trained_words
    assert Index.read(out / "labels" / "index.json").teacher == teacher.identity
    assert student.trained_words < 10_000 and parser.teacher_scores == teacher.scores
    [new_segmenter] = {contents(out / stage)["segmenter.onnx"] for stage in STAGES}
    assert new_segmenter != segmenter
    assert (out / "student" / "notes.txt").exists()
    assert not [path for path in out.rglob("*") if path.is_dir() and path.name[0] in ".e"]

    trainings.clear()
    run(time_budget="25m")
    assert not trainings


@pytest.mark.slow
def test_a_worse_new_student_leaves_student_and_parser(run, out, trainings, monkeypatch):
    def is_worse(*models, place):
        return place.name == "student" and finishing.is_worse_on_dev(*models, place=place)

    @torch.no_grad()
    def spoil(network, _):
        for weight in network.parameters():
            weight.normal_()

    monkeypatch.setattr(generations, "is_worse_on_dev", is_worse)
    monkeypatch.setattr(student_start, "inherit_from", spoil)
    before, parser = identities(out), contents(out / "parser")
    run(time_budget="10m")
    assert identities(out)[0] != before[0] and identities(out)[1] == before[1]
    assert contents(out / "parser") == parser and not (out / "student" / ".next").exists()


def test_a_little_more_time_is_answered_with_how_much_it_takes(run, out, trainings, capsys):
    before = contents(out)
    run(time_budget="5m05s")
    assert not trainings and contents(out) == before
    assert "give at least --time-budget 6m" in capsys.readouterr().err
    run(time_budget="5m")
    assert "is finished. To go on" in capsys.readouterr().err


@pytest.mark.slow
def test_some_more_time_goes_to_the_student(run, out, trainings, new_is_better, capsys):
    before, vocabulary = read_config(out / "student"), contents(out / "student")["tokenizer.json"]
    run(time_budget="7m")
    assert trainings == {"student": 120}
    student = read_config(out / "student")
    assert student.trained_words > before.trained_words
    assert before.identity != student.identity == read_config(out / "parser").identity
    assert student.dev_curve[: len(before.dev_curve)] == before.dev_curve
    assert contents(out / "student")["tokenizer.json"] == vocabulary
    assert "With --time-budget 10m it would go on" in capsys.readouterr().err


def interrupt(monkeypatch, is_due):
    """Before the first step at which `is_due()`."""
    take_step = loop.take_step

    def step(*inputs):
        if is_due():
            raise KeyboardInterrupt
        return take_step(*inputs)

    monkeypatch.setattr(loop, "take_step", step)


def test_the_time_counts_from_zero_once_and_the_teacher_stays_as_it_is_meanwhile(
    run, out, trainings, monkeypatch, capsys
):
    before = contents(out / "teacher")
    interrupt(monkeypatch, (out / "teacher" / ".next" / "resume.safetensors").exists)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            run(time_budget="25m")
        assert JobRecord.read(out / "job.json").seconds == trainings.total() > 0
    assert capsys.readouterr().err.count("counts from zero") == 1
    assert contents(out / "teacher") | {"job.json": b""} == before | {"job.json": b""}


@pytest.mark.slow
def test_a_large_test_set_leaves_the_teacher_most_of_its_time(
    run, trainings, new_is_better, monkeypatch
):
    monkeypatch.setattr(teacher_training, "_finishing_seconds", lambda *_, **__: 3600)
    interrupt(monkeypatch, lambda: "student" in trainings)
    with pytest.raises(KeyboardInterrupt):
        run(time_budget="25m")
    seconds = trainings["segmenter"] + trainings["teacher"]
    assert seconds == pytest.approx(0.8 * 630, abs=STEP_SECONDS)


def test_a_teacher_that_has_had_its_epochs_is_left_alone(run, out, trainings, monkeypatch):
    edit(out / "teacher" / "config.json", trained_words=10**6)
    interrupt(monkeypatch, lambda: trainings)
    with pytest.raises(KeyboardInterrupt):
        run(time_budget="1h")
    assert list(trainings) == ["student"]


def as_format_2_left_it(out, stage):
    """It kept no `.next`. Returns the state of the training that was under way."""
    folder, pending = out / stage, out / stage / ".next"
    state = read_state(pending / "resume.safetensors")
    if stage == "teacher":
        (pending / "resume.safetensors").rename(folder / "resume.safetensors")
        pending.rename(folder / ".new-segmenter")
    else:
        (folder / "job.json").rename(pending / "job.json")
        pending.rename(out / ".new-student")
        record = json.loads((out / ".new-student" / "job.json").read_text())
        del record["restarts_student"]
        (out / ".new-student" / "job.json").write_text(json.dumps(record))
        record["request"]["teacher"] = read_config(out / "teacher").earlier_identities[0]
        (folder / "job.json").write_text(json.dumps(record | {"finished": True}))
    for path in out.rglob("job.json"):
        edit(path, format_version=2)
    return state


@pytest.mark.slow
@pytest.mark.parametrize("stage", ["teacher", "student"])
def test_a_generation_that_format_2_left_unfinished_keeps_its_weights(
    run, out, trainings, new_is_better, monkeypatch, stage
):
    before = identities(out)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt(patch, (out / stage / ".next" / "resume.safetensors").exists)
        run(time_budget="10m")
    state = as_format_2_left_it(out, stage)
    restored, restore_run = [], loop.restore_run

    def recording(*inputs):
        restored.append(restore_run(*inputs))
        assert restored == [state]
        return restored[0]

    monkeypatch.setattr(loop, "restore_run", recording)
    run(time_budget="10m")
    assert restored and trainings.total() == pytest.approx(600, abs=STEP_SECONDS)
    assert not {*before} & {*identities(out)}
    assert not [path for path in out.rglob(".*") if path.is_dir()]


@pytest.mark.parametrize("hidden", [".better-student", "student/.new-model"])
def test_a_student_that_format_2_left_half_moved_is_made_whole(run, out, hidden):
    before = contents(out / "student")
    (out / hidden).mkdir()
    for name in ("model.safetensors", "config.json"):
        (out / "student" / name).rename(out / hidden / name)
    for path in out.rglob("job.json"):
        edit(path, format_version=2)
    run(time_budget="5m")
    assert contents(out / "student") | {"job.json": b""} == before | {"job.json": b""}
    assert not (out / hidden).exists()


@pytest.mark.slow
def test_work_that_began_with_the_earlier_teacher_goes_on(
    run, out, tmp_path, trainings, new_is_better
):
    given = {"teacher": out, "treebank": tiny.TREEBANK, "settings": tiny.STUDENT}
    (tmp_path / "space.toml").write_text("[grid]\nlearning_rate = [0.001, 0.002]\n")
    swept = given | {"labels": out / "labels", "space": tmp_path / "space.toml", "trial_words": 300}
    swept["settings"] = {key: tiny.STUDENT[key] for key in tiny.STUDENT.keys() - {"learning_rate"}}
    labelled = {"teacher": out, "corpus": tiny.TEXT, "out": tmp_path / "labels"}
    distill.label(**labelled, max_words=300)
    distill.sweep(**swept, trials=1, out=tmp_path / "sweep")
    earlier, weights = identities(out)[0], contents(out / "teacher")["model.safetensors"]
    size = distill.info(out / "teacher")["size_mib"]

    run(time_budget="25m")
    assert contents(out / "teacher" / "earlier" / earlier)["model.safetensors"] == weights
    assert distill.info(out / "teacher")["size_mib"] < 1.3 * size
    index = Index.read(distill.label(**labelled, max_words=600) / "index.json")
    assert index.teacher == earlier and sum(shard.n_words for shard in index.shards) > 300
    front = distill.sweep(**swept, trials=2, out=tmp_path / "sweep") / "front.json"
    assert [bool(trial["LAS"]) for trial in json.loads(front.read_text())["trials"]] == [True] * 2

    shutil.rmtree(out / "teacher" / "earlier")  # labels need no teacher to be learned from
    student = distill.student(**given, labels=tmp_path / "labels", out=tmp_path / "student")
    assert read_config(student).cached_words
    with pytest.raises(distill.InputError, match="leave out --corpus"):
        distill.student(**given, labels=tmp_path / "labels", corpus=tiny.TEXT, out=tmp_path / "b")


@pytest.mark.slow
def test_a_teacher_of_format_1_goes_on_and_is_kept(tmp_path, trainings, new_is_better, encoders):
    stored = shutil.copytree(STORED, tmp_path / "stored")
    teacher, before = stored / "teacher", read_config(stored / "teacher")
    encoder = shutil.copytree(encoders["xlm-roberta"], tmp_path / before.pretrained)
    given = {"treebank": teacher / "treebank", "out": teacher}
    distill.teacher(**given, encoder=encoder, time_budget="10m")
    assert read_config(teacher).earlier_identities == [before.identity]
    given |= {"teacher": teacher, "labels": stored / "labels", "out": stored / "unfinished"}
    student = distill.student(**given, recipe=stored / "recipe.toml")
    assert read_config(student).teacher_scores == before.scores


@pytest.mark.slow
def test_at_any_kill_there_is_a_whole_parser_and_the_command_finishes(
    run, out, tmp_path, trainings, new_is_better, monkeypatch
):
    """Whatever changes is renamed into place, so a copy before each rename shows every state."""
    before, copies = identities(out), []
    (out / "teacher" / f".in-use-{before[0]}").touch()

    def copying_first(rename):
        def copy_and_rename(source, target):
            copy = shutil.copytree(out, tmp_path / str(len(copies)), copy_function=os.link)
            copies.append((Path(target).relative_to(tmp_path).as_posix(), copy))
            return rename(source, target)

        return copy_and_rename

    with monkeypatch.context() as patch:
        patch.setattr(os, "rename", copying_first(os.rename))
        patch.setattr(os, "replace", copying_first(os.replace))
        run(time_budget="25m")
    for _, copy in copies:
        verify_files(copy / "parser", read_config(copy / "parser"))

    last_before = dict(copies)
    killed = [last_before[f"run/{name}/model.safetensors"] for name in ("teacher", "student")]
    for copy in killed:
        run(time_budget="25m", out=copy)
        teacher, student, parser = identities(copy)
        assert read_config(copy / "teacher").earlier_identities == before[:1]
        assert before[1] != student == parser
        verify_files(copy / "student", read_config(copy / "student"))
        assert Index.read(copy / "labels" / "index.json").teacher == teacher
        assert (
            Index.read(copy / "labels" / "earlier" / before[0] / "index.json").teacher == before[0]
        )
