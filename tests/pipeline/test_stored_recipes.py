"""Work goes on with the recipe that it stored, whatever the shipped recipes have become."""

import json
import shutil

import pytest

import distill
from distill.base.clock import Clock
from distill.formats import recipes
from distill.formats.folders import read_config
from distill.formats.recipes import StudentRecipe
from distill.pipeline.job import open_job
from distill.pipeline.record import JobRequest, stored_recipe
from tests import tiny


@pytest.fixture
def change_shipped(tmp_path, monkeypatch):
    """Replaces text in a shipped recipe, as a later release might."""
    for name in ("students", "teachers"):
        (tmp_path / name).mkdir()
        for path in recipes.shipped_folder(name).glob("*.toml"):
            shutil.copy(path, tmp_path / name)
    monkeypatch.setattr(recipes, "shipped_folder", lambda name: tmp_path / name)

    def change(recipe, old, new):
        path = tmp_path / f"{recipe}.toml"
        assert old in path.read_text("utf-8")
        path.write_text(path.read_text("utf-8").replace(old, new))

    return change


@pytest.fixture
def start(tmp_path):
    """Opens a student's job, and gives the recipe that it would train."""

    def start_job(recipe="default", **settings):
        out = tmp_path / "out"
        chosen = StudentRecipe.choose(recipe, settings, stored_recipe(out, "student"))
        request = JobRequest(command="student", recipes={"student": chosen})
        with open_job(out, request, Clock()) as job:
            (out / "tokenizer.json").touch()
            job.save()
        return StudentRecipe.from_record(chosen)

    return start_job


@pytest.mark.parametrize("recipe", ["default", "tiny"])
def test_a_changed_shipped_value_does_not_reach_begun_work(start, change_shipped, recipe):
    begun = start(recipe, layers=4)
    change_shipped("students/default", "warmup = 0.04", "groups = 1\nwarmup = 0.5")
    change_shipped("students/tiny", "hidden = 192", "hidden = 128")
    assert start(recipe, layers=4) == begun
    assert (begun.groups, begun.warmup) == (4, 0.04)
    assert StudentRecipe.load(recipe).warmup == 0.5


@pytest.mark.parametrize(
    ("recipe", "settings", "message"),
    [
        ("default", {"inner": 32}, "inner was 64 and is now 32"),
        ("default", {}, "inner was 64 and is now 512"),
        ("default", {"inner": 64, "layers": 4}, "layers was 6 and is now 4"),
        ("default", {"inner": 64, "groups": 3}, "groups was 6 and is now 3"),
        ("tiny", {"inner": 64}, "attention was 192 and is now 128"),
    ],
)
def test_what_the_user_changes_is_refused_by_name(start, tmp_path, recipe, settings, message):
    start(inner=64)
    before = (tmp_path / "out" / "job.json").read_bytes()
    with pytest.raises(distill.InputError, match=message):
        start(recipe, **settings)
    assert (tmp_path / "out" / "job.json").read_bytes() == before


def test_the_same_values_may_be_given_in_another_way(start, tmp_path):
    begun = start(inner=64)
    (tmp_path / "mine.toml").write_text("inner = 64\ngroups = 6\n")
    assert start(tmp_path / "mine.toml") == begun


def test_a_run_is_repeated_under_other_defaults(tiny_run, run_settings, change_shipped, tmp_path):
    change_shipped("students/default", "dropout = 0.1", "dropout = 0.2")
    change_shipped("teachers/default", "decay = 0.7", "decay = 0.5")
    out = shutil.copytree(tiny_run, tmp_path / "run")
    given = {"treebank": tiny.TREEBANK, "corpus": tiny.TEXT, "out": out}
    distill.run(**given, settings=run_settings)
    assert read_config(out / "parser") == read_config(tiny_run / "parser")
    with pytest.raises(distill.InputError, match=r"teacher\.decay was 0\.7 and is now 0\.5"):
        distill.run(**given, settings=run_settings | {"decay": 0.5})


@pytest.mark.slow
def test_a_study_keeps_its_base(tiny_run, change_shipped, tmp_path):
    (tmp_path / "base.toml").write_text("inherit = false\n")
    (tmp_path / "space.toml").write_text('base = "base.toml"\n[grid]\nwarmup = [0.0, 0.1]\n')
    given = {"teacher": tiny_run, "treebank": tiny.TREEBANK, "labels": tiny_run / "labels"}
    given |= {"space": tmp_path / "space.toml", "settings": tiny.STUDENT, "trial_words": 300}
    out = distill.sweep(**given, trials=1, out=tmp_path / "out")
    change_shipped("students/default", "dropout = 0.1", "dropout = 0.2")
    trials = json.loads((distill.sweep(**given, out=out) / "front.json").read_text("utf-8"))[
        "trials"
    ]
    assert [trial["recipe"]["dropout"] for trial in trials] == [0.1, 0.1]
    (tmp_path / "base.toml").write_text("inherit = true\n")
    with pytest.raises(distill.InputError, match="inherit was False and is now True"):
        distill.sweep(**given, out=out)
