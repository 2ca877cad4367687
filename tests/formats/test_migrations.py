import json
import shutil
from pathlib import Path

import pytest

from distill import InputError
from distill.formats.older.migrations import migrate_study_recipe
from distill.formats.recipes import StudentRecipe, TeacherRecipe
from distill.pipeline.record import JobRecord, JobRequest, stored_recipe

STORED = Path(__file__).parent.parent / "promises" / "stored" / "format-1"


def stored_job(name):
    return json.loads((STORED / name / "job.json").read_text())


@pytest.mark.parametrize("name", ["teacher", "labels", "student", "unfinished"])
def test_a_job_record_loses_nothing(name):
    old, record = stored_job(name), JobRecord.read(STORED / name / "job.json")
    settings = {key: value for key, value in record.request.by_flag().items() if value is not None}
    for recipe in record.request.recipes.values():
        settings |= {"format_version": 1, **recipe.values}
    assert settings.pop("label_scorer", "biaffine") == "biaffine"
    assert settings.pop("attention", 0) == 0
    assert not settings.pop("self_training", 0) and not settings.pop("recombine", False)
    assert settings.pop("rank", None) == (0 if name == "teacher" else None)
    assert settings.pop("start", None) == ("none" if name == "teacher" else None)
    assert settings == old["settings"] and record.request.corpora == old["corpora"]
    for field in ("seconds", "finished", "budget", "text"):
        assert getattr(record, field) == old[field]


def test_a_runs_record_has_both_recipes_and_knows_which_diverged(tmp_path):
    settings = {"command": "run", "--seed": 0}
    for role in ("teacher", "student"):
        for key, value in stored_job(role)["settings"].items():
            if key != "command" and not key.startswith("--"):
                settings[f"{role}.{key}"] = value
    old = stored_job("unfinished") | {"settings": settings, "adjustable": ["student.learning_rate"]}
    (tmp_path / "job.json").write_text(json.dumps(old))
    record = JobRecord.read(tmp_path / "job.json")
    assert record.diverged == "student"
    assert TeacherRecipe.from_record(record.request.recipes["teacher"]).epochs == 12
    assert StudentRecipe.from_record(record.request.recipes["student"]).epochs == 3


def test_a_job_goes_on_with_its_values_but_not_under_another_recipe(tmp_path):
    out = shutil.copytree(STORED / "unfinished", tmp_path / "out")
    begun, record = stored_recipe(out, "student"), JobRecord.read(out / "job.json")
    assert StudentRecipe.choose("default", {}, begun).values == begun.values
    recipes = {"student": StudentRecipe.choose("shared", {"layers": 6}, begun)}
    asked = JobRequest(**dict(record.request) | {"recipes": recipes})
    with pytest.raises(InputError, match="layers was 4 and is now 6"):
        record.refuse_other(asked, out)
    assert recipes["student"].values["inner"] == 1024


@pytest.mark.parametrize(("layers", "groups"), [(3, 3), (6, 6), (9, 3), (12, 6), (4, 4)])
def test_a_recipe_of_format_1_has_the_groups_that_it_had(tmp_path, layers, groups):
    path = tmp_path / "mine.toml"
    path.write_text(f"format_version = 1\nlayers = {layers}\n")
    assert StudentRecipe.load(path).groups == groups
    assert StudentRecipe.load(path, {"groups": 1}).groups == 1
    path.write_text("format_version = 1\n")
    assert StudentRecipe.load(path, {"layers": layers}).groups == groups


def test_a_study_keeps_the_defaults_and_the_groups_that_it_began_with():
    today = StudentRecipe.choose("default", {"hidden": 64})
    defaults = StudentRecipe.load(settings={"inner": 512}).model_dump(exclude={"attention"})
    begun = migrate_study_recipe("default", today.values, today.stated, {"defaults": defaults})
    assert begun == today.values | {"inner": 512, "groups": 6}
