import runpy

import pytest

import distill
from distill.formats.front import FRONT, read_front
from tests import tiny
from tests.benchmarks.conftest import BENCHMARKS
from tests.search.sweeping import arguments


def test_pairs_are_wrong_only_against_the_measured_order(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    count = runpy.run_path(str(BENCHMARKS / "rankings.py"))["pairs_in_wrong_order"]
    measured = {4: 90, 5: 88, 6: 85}
    assert [count({4: las, 5: 78, 6: 75}, measured) for las in (80, 77, 70)] == [0, 1, 2]


@pytest.mark.slow
def test_a_student_of_a_front_is_trained_on(script, tiny_run, tmp_path):
    given = arguments(tiny_run, tmp_path, "[grid]\ninner = [16, 32]", trial_words=300)
    front = read_front(distill.sweep(**given))
    for trial, speed in zip(front.trials, (3000, 1000), strict=True):
        trial.front, trial.words_per_s = True, speed  # toy students differ by chance alone
    front.write(given["out"] / FRONT)
    inputs = "--teacher", tiny_run, "--treebank", tiny.TREEBANK, "--labels", given["labels"]
    work = "--time-budget", "1s", "--work", tmp_path / "work"
    [figures] = script("rankings", given["out"], *inputs, *work, "--trials", 1)
    [student] = figures["students"]
    assert student["trial"] == 1 and 0 < student["trained_on"]["LAS"] < 100
    assert figures["speed_span"] == 3 and figures["pairs_in_wrong_order_by_round"] == [0]
