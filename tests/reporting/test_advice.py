import math
import shlex
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from distill.base.clock import parse_duration
from distill.reporting.advice import Outcome, advise, round_budget
from distill.reporting.command_line import CommandLine

FIVE_MINUTES = Outcome(
    seconds=300,
    treebank_words=186_000,
    teacher_is_own=True,
    teacher_had_head_start=False,
    teacher_was_cut_short=True,
    teacher_words=13_000,
    teacher_epochs=10,
    teacher_seconds=126,
    teacher_share=0.42,
    teacher_words_per_s=400,
    text_words=15_000,
    text_ran_out=False,
    student_passes=0.3,
    gap=5,
    gap_margin=0.1,
)
TRAINED = replace(FIVE_MINUTES, teacher_was_cut_short=False, teacher_words=1_860_000)


def test_a_teacher_that_saw_little_gets_the_time_for_three_passes():
    advice = advise(FIVE_MINUTES)
    assert (advice.kind, advice.is_unfinished, advice.needs_new_folder) == ("time", True, False)
    assert "only 7% of the treebank" in advice.text and advice.time_budget in advice.text
    granted = FIVE_MINUTES.teacher_share * parse_duration(advice.time_budget)
    assert 3 * 186_000 < 400 * (granted - 126) < 5 * 186_000


def test_a_short_run_with_a_head_start_is_not_called_unfinished():
    advice = advise(replace(FIVE_MINUTES, teacher_had_head_start=True))
    assert advice == replace(advise(FIVE_MINUTES), is_unfinished=False)


@pytest.mark.parametrize(
    ("changes", "kind"),
    [
        ({}, "time"),
        ({"student_passes": 25}, "time"),  # there is more text, and only time labels it
        ({"text_ran_out": True}, "time"),
        ({"text_ran_out": True, "student_passes": 25}, "text"),
        ({"text_ran_out": True, "student_passes": 25, "text_words": 3_000_000}, "time"),
        ({"text_ran_out": True, "text_words": 0}, "text"),
        ({"gap": 0.8}, "trees"),
        ({"gap": 0.8, "teacher_was_cut_short": True, "teacher_words": 700_000}, "time"),
    ],
)
def test_after_the_teacher_comes_the_gap_to_it_and_then_the_treebank(changes, kind):
    advice = advise(replace(TRAINED, **changes))
    assert advice.kind == kind and advice.text.startswith(f"More {kind} would help most")
    assert not advice.is_unfinished


@pytest.mark.parametrize(
    ("gap", "margin", "said"),
    [
        (5, 2, "is 5.0 LAS below its teacher (95% interval of the gap: 3.0 to 7.0)"),
        (5, 9, "cannot tell whether the parser is over 1 LAS below it (95% interval"),
        (-5, 9, "cannot tell"),
        (0.8, 0.5, "cannot tell"),
        (5, math.inf, "cannot tell whether the parser is over 1 LAS below it. Put"),
        (0.4, 0.5, "the parser is at most 1 LAS below it"),
    ],
)
def test_advice_claims_only_what_the_interval_supports(gap, margin, said):
    assert said in advise(replace(TRAINED, gap=gap, gap_margin=margin)).text


def test_a_given_teacher_cannot_go_on_in_the_run():
    assert advise(replace(FIVE_MINUTES, teacher_is_own=False)).needs_new_folder


@given(st.floats(10, 1e5), st.floats(0.05, 0.95), st.sampled_from([None, 100, 13_000, 500_000]))
def test_the_advised_budget_makes_the_teacher_go_on(seconds, share, n_words):
    had = share * seconds
    changes = {"seconds": seconds, "teacher_seconds": had, "teacher_words": n_words}
    budget = parse_duration(advise(replace(FIVE_MINUTES, **changes)).time_budget)
    assert FIVE_MINUTES.teacher_share * budget >= 2 * had - 1e-3


@given(st.floats(60, 1e6))
def test_a_rounded_budget_is_a_little_longer(seconds):
    assert seconds - 1e-6 <= parse_duration(round_budget(seconds)) <= 2 * seconds


def test_the_next_command_survives_the_shell(tmp_path):
    out = tmp_path / "my run"
    (tmp_path / "my run-2").mkdir()
    command = CommandLine.of(
        "run", {"inherit": False}, treebank="a $b", teacher=tmp_path, out=out, seed=None
    )
    command = command.changed(time_budget="1h").with_more("treebank", "c").in_new_folder()
    words = ["distill", "run", "--treebank", "a $b", "--treebank", "c", "--out", f"{out}-3"]
    words += ["--set", "inherit=false", "--time-budget", "1h"]
    assert shlex.split(command.line()) == words
    assert shlex.split(command.lines(30).replace("\\\n", "")) == words


def test_a_card_shows_none_of_the_users_folders(tmp_path):
    options = {"treebank": tmp_path / "a b", "split": "80/10/10", "out": tmp_path, "device": "cpu"}
    command = CommandLine.of("run", {"encoder": tmp_path}, time_budget=90, **options)
    assert command.for_card() == (
        f"distill run --treebank 'a b' --split 80/10/10 --set encoder={tmp_path.name} "
        "--time-budget 90s --out DIR"
    )
