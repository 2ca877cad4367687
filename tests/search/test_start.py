import shutil

import pytest

import distill
from distill.formats.folders import read_config
from tests.search.sweeping import arguments, front

pytestmark = pytest.mark.slow


def test_trials_start_from_the_runs_student_unless_they_are_wider(tiny_run, tmp_path):
    run = shutil.copytree(tiny_run, tmp_path / "run")
    space, settings = "[grid]\nhidden = [32, 48, 16]", {"inherit": True}
    given = arguments(run, tmp_path, space, trial_words=300, settings=settings)
    distill.sweep(**given, trials=2)
    shutil.rmtree(run / "student")  # the sweep has its own copy
    out = distill.sweep(**given, trials=3)

    configs = [read_config(out / "trials" / str(number) / "parser") for number in range(3)]
    assert [len(config.earlier_rounds) for config in configs] == [1, 0, 1]
    assert configs[0].trained_words > read_config(tiny_run / "student").trained_words
    assert all(300 <= trial["trained_words"] < 1000 for trial in front(out)["trials"])
