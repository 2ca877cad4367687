"""Rounds in a real study, with a worker that only says what it would have cost and reached."""

import math
from types import SimpleNamespace

import pytest
from optuna.trial import TrialState

from distill.search import rounds
from distill.search.plan import Plan, divide_budget
from distill.search.ranking import pareto_front
from distill.search.standings import Result
from distill.search.study import SharedStudy

pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")

NO_LIMITS = {"--max-size": None, "--min-speed": None}


class PretendedWorker:
    def __init__(self, shared, fixed_seconds=15, failing=(), dying=()):
        self.shared, self.space = shared, SimpleNamespace(n_points=math.inf, is_grid=False)
        self.fixed_seconds, self.failing, self.dying = fixed_seconds, failing, dying
        self.done = []

    def run(self, claim, effort, *, is_last_round):
        record, place = claim.record, (claim.number, claim.round)
        self.shared.save(claim)
        if place in self.dying:
            raise KeyboardInterrupt
        self.done.append(place)
        record.outcome, record.training_seconds = "ended", effort.seconds
        record.seconds = effort.seconds + self.fixed_seconds
        if place not in self.failing:
            slowness = 1 + claim.number % 8
            record.result = Result(
                LAS=60 + 5 * claim.round + slowness - claim.number / 100,
                size_mib=slowness,
                words_per_s=24_000 / slowness,
                training_seconds=effort.seconds,
            )
        state = TrialState.COMPLETE if record.result else TrialState.FAIL
        self.shared.finish(claim, state)
        return state


@pytest.fixture
def work(tmp_path):
    def run(budget, most=math.inf, *, planned_for=None, out="out", limits=NO_LIMITS, **faults):
        shared = SharedStudy(tmp_path / out, str(tmp_path / "study.log"), "sweep", limits)
        n_rounds, seconds = divide_budget(planned_for or budget, most, None)
        plan, worker = Plan(n_rounds, seconds, None, True), PretendedWorker(shared, **faults)
        progress = rounds.Rounds(shared, worker, plan, most, budget)
        progress.work()
        return SimpleNamespace(done=worker.done, notes=progress.notes, found=shared.standings())

    return run


def counts(standings):
    return [len(standings.through(number)) for number in (1, 2, 3)]


@pytest.mark.parametrize(("fixed_seconds", "students"), [(15, [16, 8, 6]), (40, [13, 7, 5])])
def test_an_hour_is_spent_whatever_a_trials_fixed_costs(work, fixed_seconds, students):
    first = work(3600, fixed_seconds=fixed_seconds)
    assert first.found.seconds_spent() == pytest.approx(3600, abs=1) and not first.notes
    assert counts(first.found) == students
    speeds = [one.words_per_s for one in first.found.finalists()]
    assert len(pareto_front(first.found.finalists())) >= 4 and max(speeds) == 8 * min(speeds)
    assert not work(3600).done


def test_a_larger_budget_adds_trials_and_repeats_nothing(work):
    first, second = work(1800), work(3000, planned_for=1800)
    assert second.done and not set(first.done) & set(second.done)
    assert 2500 < second.found.seconds_spent() <= 3000 and not second.notes


def test_a_round_that_the_budget_cuts_is_noted_and_its_students_stay_finalists(work):
    cut = work(1700, 16, planned_for=3600)
    [note] = cut.notes
    assert f"after {counts(cut.found)[2]} of 6 students of round 3" in note
    assert 0 < counts(cut.found)[2] < 6 == len(cut.found.finalists())
    assert counts(work(3600, 16).found) == [16, 8, 6]


def test_a_student_that_fails_later_keeps_its_result_and_goes_no_further(work):
    found = work(math.inf, 6, failing=[(0, 2)]).found
    assert counts(found) == [6, 3, 3] and len(found.histories[0].results) == 1


def test_a_student_near_the_speed_limit_goes_on_but_only_those_within_it_are_finalists(work):
    found = work(math.inf, 8, limits={"--max-size": None, "--min-speed": 8500}).found
    assert [history.results[-1].words_per_s for history in found.through(3)] == [24e3, 12e3, 8e3]
    assert [one.words_per_s for one in found.finalists()] == [24e3, 12e3]


def test_a_stopped_round_is_taken_up_where_it_was(work):
    with pytest.raises(KeyboardInterrupt):
        work(math.inf, 6, dying=[(0, 2)])
    resumed = work(math.inf, 6)
    assert resumed.done[0] == (0, 2) and counts(resumed.found) == [6, 4, 4]


def test_a_dead_worker_elsewhere_is_waited_for_and_then_named(work, monkeypatch):
    with pytest.raises(KeyboardInterrupt):
        work(math.inf, 8, out="elsewhere", dying=[(1, 1)])
    looks = []

    def long_wait(_):
        looks.append(None)
        monkeypatch.setattr(rounds, "_LEAST_PATIENCE_SECONDS", -math.inf)

    monkeypatch.setattr(rounds, "time", SimpleNamespace(sleep=long_wait))
    here = work(math.inf, 8)
    assert looks and "Round 1 ended without trials 1," in here.notes[0]
    assert "Round 2 ended without trials 0," in here.notes[1] and counts(here.found)[2] == 3
    assert {(1, 1), (0, 2)} <= set(work(math.inf, 8, out="elsewhere").done)
