"""What any release has saved still opens, whole, and can be worked on."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

import distill
from distill.formats.folders import read_config
from distill.formats.front import read_front
from distill.formats.recipes import StudentRecipe
from distill.model.network import read_tensors
from distill.model.reopening import reopen
from distill.teaching.label_cache import LabelCache
from distill.training import loop
from tests import tiny
from tests.promises.make_stored import ADAPT, ROUNDS, RUN, SWEEP, TAUGHT

STORED = Path(__file__).parent / "stored"
RELEASED_FORMATS = [1, 2]
since_format_2 = pytest.mark.parametrize("stored_format", RELEASED_FORMATS[1:], indirect=True)


@pytest.fixture(autouse=True, params=RELEASED_FORMATS)
def stored_format(request, tmp_path, monkeypatch):
    """Each test works in a copy of what the release of that format saved."""
    monkeypatch.chdir(shutil.copytree(STORED / f"format-{request.param}", tmp_path / "stored"))
    return request.param


@pytest.fixture
def steps(monkeypatch):
    """Has an item for each training step that is taken."""
    taken, take_step = [], loop.take_step

    def counted(*inputs):
        taken.append(None)
        return take_step(*inputs)

    monkeypatch.setattr(loop, "take_step", counted)
    return taken


def contents(*folders):
    paths = (path for folder in folders for path in Path(folder).rglob("[!.]*"))
    return {path: path.read_bytes() for path in paths if path.is_file()}


def agreement(model, earlier):
    sentences = distill.parse(model, "text.txt")
    Path("now.conllu").write_text("".join(one.to_conllu() for one in sentences), encoding="utf-8")
    return min(distill.evaluate(earlier, "now.conllu").values())


@pytest.mark.parametrize("model", ["teacher", "student", "parser"])
def test_a_model_parses_as_it_did(model, graphs_as_scored):
    assert agreement(model, f"{model}.conllu") > 97  # processors round differently


@pytest.mark.parametrize("stored_format", [1], indirect=True)
def test_a_parser_from_before_enhanced_graphs_parses_as_it_did():
    sentences = distill.parse(tiny.TREES_PARSER, "text.txt")
    Path("now.conllu").write_text("".join(one.to_conllu() for one in sentences), encoding="utf-8")
    scores = distill.evaluate(tiny.TREES_PARSER.with_suffix(".conllu"), "now.conllu")
    assert min(scores[name] for name in ("Words", "UPOS", "UFeats", "Lemmas", "LAS")) > 97


def test_a_checkpoint_exports_as_it_did():
    assert agreement(distill.export("student", out="new", precision="fp32"), "student.conllu") > 97


def test_a_recipe_keeps_every_value():
    written = tomllib.loads(Path("recipe.toml").read_text())
    del written["format_version"]
    assert StudentRecipe.load("recipe.toml").model_dump().items() >= written.items()


@pytest.mark.slow
def test_labels_teach_as_they_did_and_grow():
    new = distill.student(**TAUGHT, recipe="recipe.toml", out="new")
    assert agreement(new, "student.conllu") > 94  # its label scorer is inherited in another way
    identity = read_config(Path("teacher")).identity
    before = list(LabelCache.open(Path("labels"), identity).sentences("corpus"))
    distill.label(teacher="teacher", corpus="text.txt", out="labels")
    after = list(LabelCache.open(Path("labels"), identity).sentences("corpus"))
    assert after[: len(before)] == before and len(before) < len(set(map(tuple, after))) == len(
        after
    )


@pytest.mark.slow
def test_an_unfinished_run_goes_on(monkeypatch):
    monkeypatch.setattr(
        "distill.distilling.student_start.inherit_from", lambda *_: pytest.fail("anew")
    )
    out = distill.student(**TAUGHT, recipe="recipe.toml", out="unfinished")
    assert agreement(out, "student.conllu") > 97


@pytest.mark.slow
def test_a_study_keeps_its_trials_and_takes_more(stored_format):
    [before] = json.loads(Path("sweep/front.json").read_text())["trials"]
    first, second = json.loads((distill.sweep(**SWEEP) / "front.json").read_text())["trials"]
    kept = ("LAS", "size_mib", "words_per_s", "recipe")
    assert [first[key] for key in kept] == [before[key] for key in kept]
    changed = {"inner": 32, "attention": 0, "format_version": 3}
    changed |= {"self_training": 0, "recombine": False}
    assert second["recipe"] == {"label_scorer": "biaffine"} | before["recipe"] | changed
    assert second["LAS"]
    if stored_format == 1:  # which cannot show that its front is unedited
        assert json.loads(Path("sweep/earlier-1/front.json").read_text())["trials"] == [before]


@pytest.mark.slow
@since_format_2
def test_a_sweep_keeps_its_rounds_and_ends_the_one_that_it_began():
    before = read_front(Path("rounds"))
    after = read_front(distill.sweep(**ROUNDS, rounds=3))
    assert [one.students for one in after.rounds] == [5, 4, 4]
    for earlier, now in zip(before.trials, after.trials, strict=True):
        assert now.curve[: earlier.round] == earlier.curve
        assert now.round == {1: 1, 2: 3}[earlier.round]


@pytest.mark.slow
@since_format_2
def test_an_unfinished_run_keeps_its_teacher_its_labels_and_its_students_weights(monkeypatch):
    monkeypatch.setattr(
        "distill.distilling.student_start.inherit_from", lambda *_: pytest.fail("anew")
    )
    finished = contents("unfinished-run/teacher", "unfinished-run/labels")
    run = distill.run(**RUN)
    assert contents(run / "teacher", run / "labels") == finished
    assert distill.info(run)["scores"]["UPOS"] > 20 and (run / "report.md").is_file()


@since_format_2
def test_an_adapted_parser_parses_as_it_did_and_is_finished(steps):
    assert agreement(distill.adapt("parser", **ADAPT), "adapted.conllu") > 97
    assert not steps


def test_finished_work_is_repeated_without_a_change():
    before = {path: path.read_bytes() for path in Path().glob("*/[!.]*") if path.is_file()}
    distill.label(teacher="teacher", corpus="text.txt", max_words=400, out="labels")
    distill.student(**TAUGHT, recipe="recipe.toml", out="student")
    assert all(path.read_bytes() == content for path, content in before.items())


@pytest.mark.slow
@since_format_2
def test_an_unfinished_adaptation_goes_on_from_its_weights(monkeypatch):
    saved = read_tensors(Path("unfinished-adapt/resume.safetensors"))
    name, first, take_step = "encoder.pieces.weight", [], loop.take_step

    def watched(objective, *inputs):
        if not first:
            weights = objective.state_dict()
            first.extend(weights[key].clone() for key in weights if key.endswith(name))
        return take_step(objective, *inputs)

    monkeypatch.setattr(loop, "take_step", watched)
    out = distill.adapt("parser", **ADAPT | {"out": "unfinished-adapt"})
    assert first[0].equal(saved[f"model/objective.network.{name}"])
    assert not first[0].equal(reopen(Path("parser")).network.state_dict()[name])
    assert agreement(out, "adapted.conllu") > 80
