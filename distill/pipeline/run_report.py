"""Reading a finished run's folders and timing its models, for the report that ends it."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from distill.base.progress import activity
from distill.data.stored_splits import read_split
from distill.evaluation.calibration import reliability
from distill.evaluation.measuring import ModelResult, NamedModel, measure_models
from distill.evaluation.significance import estimate_uncertainty
from distill.formats.folders import (
    CONFIG,
    LABELS,
    PARSER,
    STUDENT,
    TEACHER,
    TREEBANK,
    ModelConfig,
    read_config,
)
from distill.pipeline.budget import run_teacher_share
from distill.pipeline.record import stored_record
from distill.pipeline.teacher import was_cut_short
from distill.reporting.advice import Advice, Outcome, advise
from distill.reporting.agreement_page import AgreementReport
from distill.reporting.command_line import CommandLine
from distill.reporting.models_page import ModelReport
from distill.reporting.run_page import RunReport, Stage
from distill.teaching.label_cache import INDEX, Index
from distill.ud.samples import count_words
from distill.ud.sentence import Sentence

# In the order of writing. The last one marks the report as whole.
REPORT_FILES = ("report.json", "report.html", "report.md")


@activity("report: timing the models")
def report_texts(
    out: Path, teacher: Path, timed: Sequence[Sentence], *, command: CommandLine, seconds: float
) -> dict[str, str]:
    """The text of each of `REPORT_FILES`. Scores are those saved with each model.

    The `teacher` may lie outside the run's folder `out`. `seconds` is the run's budget, or the
    time that it took if that is more.
    """
    run = _FinishedRun(out, teacher)
    report: RunReport | AgreementReport
    if run.parser.is_scored_by_agreement:
        more_trees = command.with_more("treebank", "MORE.conllu").in_new_folder()
        report = AgreementReport(run.time_models(timed), list(run.stages()), more_trees)
    else:
        report = _scored_report(run, timed, command, seconds)
    return dict(zip(REPORT_FILES, (report.json(), report.html(), report.markdown()), strict=True))


def _scored_report(
    run: "_FinishedRun", timed: Sequence[Sentence], command: CommandLine, seconds: float
) -> RunReport:
    models = run.measure(timed)
    advice = advise(run.outcome(seconds, models.results[-1].las_margin))
    return RunReport(
        models=models,
        stages=list(run.stages()),
        treebank_words=(run.teacher or run.student).treebank.words_a_pass,
        kept_earlier_parser=run.student.identity != run.parser.identity,
        advice=advice,
        next_command=_next_command(command, advice),
    )


class _FinishedRun:
    """The user may have removed any folder but the parser's."""

    def __init__(self, out: Path, teacher: Path) -> None:
        self.folders = {TEACHER: teacher} | {name: out / name for name in (LABELS, STUDENT, PARSER)}
        self.records = {
            name: stored_record(self.folders[name]) for name in (TEACHER, LABELS, STUDENT)
        }
        self.configs = {
            name: read_config(folder)
            for name, folder in self.folders.items()
            if (folder / CONFIG).exists()
        }
        self.parser = self.configs[PARSER]
        self.student = self.configs.get(STUDENT, self.parser)  # a parser has its student's figures
        self.teacher = self.configs.get(TEACHER)
        self.teacher_is_own = teacher == out / TEACHER

    @property
    def teacher_scores(self) -> dict[str, float]:
        """On the run's test set. A given teacher's own scores may be of another."""
        if self.teacher and self.teacher_is_own:
            return self.teacher.scores
        return self.student.teacher_scores

    def time_models(self, timed: Sequence[Sentence]) -> list[ModelResult]:
        models = [NamedModel(name, name, self.folders[name]) for name in self.configs]
        return measure_models(models, timed, repeats=1)

    def measure(self, timed: Sequence[Sentence]) -> ModelReport:
        """To parse the whole test set again would take the teacher long, so `timed` is a sample."""
        results = self.time_models(timed)
        for result in results:
            result.scores = self.teacher_scores if result.name == TEACHER else result.config.scores
            result.raw_scores = result.config.raw_scores or {}
        results[-1].reliability = reliability(timed, results[-1].parsed)
        first, n_words = results[0], self._count_scored_words() or count_words(timed)
        for result in results[1:]:
            difference = result.scores["LAS"] - first.scores["LAS"]
            p_value, margin = estimate_uncertainty(
                timed, first.parsed, result.parsed, difference=difference, n_words=n_words
            )
            result.p_values["LAS"], result.las_margin = round(p_value, 4), round(margin, 2)
        scored_on = f"{self.parser.treebank.name} {self.parser.split} set, gold words"
        return ModelReport(results, scored_on)

    def stages(self) -> Iterator[Stage]:
        seconds = {name: record.seconds for name, record in self.records.items() if record}
        teaching = self.records[TEACHER]
        if teaching and (n_words := teaching.step_words.get("segmenter")):
            yield Stage("segmenter", None, n_words)
        if self.teacher:
            yield _training_stage(TEACHER, seconds.get(TEACHER), self.teacher)
        if (index := self.folders[LABELS] / INDEX).exists():
            n_words = sum(shard.n_words for shard in Index.read(index).shards)
            yield Stage(LABELS, seconds.get(LABELS), n_words)
        yield _training_stage(STUDENT, seconds.get(STUDENT), self.student)

    def outcome(self, seconds: float, las_margin: float | None) -> Outcome:
        teacher, student = self.teacher, self.student
        teaching, labelling = self.records[TEACHER], self.records[LABELS]
        has_head_start = student.teacher_start is not None
        speed = None
        if teacher and teacher.dev_curve and teacher.dev_curve[-1].seconds:
            speed = teacher.dev_curve[-1].words / teacher.dev_curve[-1].seconds
        labelling_timed_out = (
            labelling and labelling.budget and labelling.seconds >= labelling.budget
        )
        return Outcome(
            seconds=seconds,
            treebank_words=(teacher or student).treebank.words_a_pass,
            teacher_is_own=self.teacher_is_own,
            teacher_had_head_start=has_head_start,
            teacher_was_cut_short=teacher is not None and was_cut_short(self.folders[TEACHER]),
            teacher_words=teacher.trained_words if teacher else None,
            teacher_epochs=teacher.recipe["epochs"] if teacher else 0,
            teacher_seconds=max(teaching.seconds, teaching.budget or 0) if teaching else 0,
            teacher_share=run_teacher_share(has_head_start=has_head_start),
            teacher_words_per_s=speed,
            text_words=student.cached_words if student.corpora else 0,
            text_ran_out=not (student.corpora and labelling_timed_out),
            student_passes=_passes(student),
            gap=self.teacher_scores["LAS"] - self.parser.scores["LAS"],
            # Without a teacher, the margin is of the difference from the student.
            gap_margin=las_margin if teacher and las_margin is not None else math.inf,
        )

    def _count_scored_words(self) -> int | None:
        """Of the parser's scores. None if no checkpoint that carries those sentences is left."""
        for name in (STUDENT, TEACHER):
            config, folder = self.configs.get(name), self.folders[name]
            is_same = config and config.treebank.fingerprint == self.parser.treebank.fingerprint
            if is_same and (folder / TREEBANK).is_dir():
                return count_words(read_split(folder, self.parser.split))
        return None


def _training_stage(name: str, seconds: float | None, model: ModelConfig) -> Stage:
    return Stage(name, seconds, model.trained_words, _passes(model), model.dev_curve)


def _passes(model: ModelConfig) -> float:
    """Over the treebank, and for a student over the labelled text too."""
    return (model.trained_words or 0) / max(1, model.treebank.words_a_pass + model.cached_words)


def _next_command(command: CommandLine, advice: Advice) -> CommandLine:
    changed = command.changed(time_budget=advice.time_budget)
    if advice.kind == "text":
        changed = changed.with_more("corpus", "MORE.txt")
    if advice.kind == "trees":
        changed = changed.with_more("treebank", "MORE.conllu")
    if advice.needs_new_folder:
        changed = changed.in_new_folder()
    return changed
