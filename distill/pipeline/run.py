"""The main command: teacher, labels, student, parser and report, within one budget."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from distill.base.arguments import Duration, Sources, as_list
from distill.base.clock import Clock, parse_duration
from distill.base.cores import obeys_threads
from distill.base.errors import InputError
from distill.base.languages import language_code
from distill.base.progress import activity, say
from distill.data.corpus import Corpus
from distill.data.entities import Entities
from distill.data.held_out import HeldOut
from distill.data.own_labels import key_names
from distill.data.scorable import for_training
from distill.data.treebank import Treebank
from distill.distilling.student_data import StudentData, load_like_teacher, warn_of_no_corpus
from distill.distilling.student_start import student_shape
from distill.formats.folders import (
    LABELS,
    PARSER,
    STUDENT,
    TEACHER,
    EncoderShape,
    ModelConfig,
    is_whole_parser,
    read_config,
)
from distill.formats.own_parser import check_parser_replaceable
from distill.formats.recipes import (
    RecipeRecord,
    Settings,
    StudentRecipe,
    TeacherRecipe,
    split_settings,
)
from distill.formats.resources import released_parsers, released_teachers
from distill.model.devices import choose_device
from distill.pipeline import budget
from distill.pipeline.earlier_teachers import find_teacher_for, mark_in_use, retire_labels
from distill.pipeline.export import export, export_if_better
from distill.pipeline.going_on import (
    run_has_training_left,
    student_has_training_left,
    teacher_deserves_more,
)
from distill.pipeline.job import Job, open_job
from distill.pipeline.label import label_request, label_text
from distill.pipeline.own_files import check_results, replace_results
from distill.pipeline.record import JobRequest, stored_recipe, stored_record
from distill.pipeline.run_report import REPORT_FILES, report_texts
from distill.pipeline.student import restart_student, student_request, train_student_generation
from distill.pipeline.teacher import (
    teacher_request,
    train_teacher_generation,
)
from distill.pipeline.teacher_data import load_for_teacher, sources_or_hub
from distill.reporting.command_line import CommandLine
from distill.runtime.tasks import key_tasks
from distill.teaching.label_cache import LabelCache
from distill.teaching.model_labelled import with_stored_parses
from distill.teaching.teacher_start import TeacherPlan
from distill.training.ranks import refuse_launcher


@dataclass(frozen=True)
class _Inputs:
    """What a run's stages are made from."""

    teacher: Path
    teacher_plan: TeacherPlan | None  # None if the teacher is a finished one from elsewhere
    teacher_shape: EncoderShape
    student: RecipeRecord
    treebank: Treebank
    split: str
    corpus: Corpus
    seed: int
    device: torch.device
    command: str  # for the cards


@activity("run: reading the data")
@obeys_threads
def run(
    *,
    treebank: Sources | None = None,
    out: str | Path,
    corpus: Sources | None = None,
    misc: str | Sequence[str] | None = None,
    entities: Sources | None = None,
    dictionary: Sources | None = None,
    teacher: str | Path = "default",
    student: str | Path = "default",
    time_budget: Duration = None,
    settings: Settings | None = None,
    seed: int = 0,
    device: str | None = None,
    split: str | None = None,
    encoding: str | None = None,
    helper: Sources | None = None,
    language: str | None = None,
    threads: int | None = None,
) -> Path:
    """Make a parser from a treebank, plain text or both. Returns `out`, which `load` takes.

    Args:
        treebank: UD folders, CoNLL-U files or `hf:NAME` treebanks, which are joined.
        out: The folder for the teacher, labels, student, parser and report. The same call
            resumes the work in it, and makes a removed parser or report again. More text or a
            larger budget trains the student further. Twice the budget does that for the teacher
            too, if it had too little time. The parser that is better on dev then stays.
        corpus: Plain text: files, folders, globs or `hf:NAME[:CONFIG]` data sets.
        misc: Keys of MISC to learn too. Values that start with `B-` and `I-` are spans.
        entities: Named entities to learn: IOB2 files, or folders of them. They need no trees.
        dictionary: Files with a lemma, a tab and a form on each line, for the lemmas of words
            that the treebank lacks.
        teacher: The name of a teacher recipe, a TOML file, or a finished teacher's folder.
        student: The name of a student recipe, or a TOML file.
        time_budget: The running time over all starts, as `45m`, `1h30m` or seconds. If the
            teacher is trained further, the time counts from zero again. Without a budget, the
            recipe's `epochs` decide.
        settings: Recipe keys and the values that replace theirs. A key goes to each recipe
            that has it, unless it starts with `teacher.` or `student.`.
        seed: Fixes every random choice.
        device: `cpu`, `cuda`, `cuda:1` or `mps`. By default, the fastest that there is.
        split: The shares of train, dev and test for a treebank in one file, as `80/10/10`.
        encoding: That of the input files, if it is not UTF-8.
        helper: Treebanks in any language, from which only UPOS, features, heads and universal
            relations are learned.
        language: Its ISO 639 code, for the card. Without a treebank and a corpus, both are
            fetched from the hub.
        threads: The most cores to use; all by default.
    """
    refuse_launcher("run")
    language = language_code(language)
    treebank, corpus, time_budget = sources_or_hub(language, treebank, corpus, time_budget)
    if not as_list(treebank) and not as_list(corpus):
        raise InputError("nothing to learn from; give a --treebank, a --corpus or a --language")
    if str(teacher) in released_teachers() and not Path(teacher).is_dir():
        teacher, settings = "default", {"start": str(teacher), **(settings or {})}
    clock = Clock(parse_duration(time_budget))
    out, torch_device = Path(out), choose_device(device)
    command = CommandLine.of(
        "run",
        settings,
        time_budget=time_budget,
        language=language,
        treebank=treebank,
        helper=helper,
        corpus=corpus,
        misc=misc,
        entities=entities,
        dictionary=dictionary,
        out=out,
        teacher=None if teacher == "default" else teacher,
        student=None if student == "default" else student,
        seed=seed or None,
        device=device,
        split=split,
        encoding=encoding,
    )

    # Read and check all input before anything is written.
    for_teacher, for_student = split_settings(settings or {})
    chosen = StudentRecipe.choose(student, for_student, stored_recipe(out, "student"))
    request, plan = JobRequest(command="run", seed=seed), None
    text = Corpus(as_list(corpus), seed, encoding)
    if _names_a_model(teacher):
        teacher_folder, config = find_teacher_for(teacher, out)
        if keys := sorted(for_teacher.keys() - for_student.keys()):
            raise InputError(f"{keys[0]} cannot change a finished teacher", "--set")
        if as_list(helper):
            raise InputError("only a teacher learns from it, and this one is finished", "--helper")
        if as_list(dictionary):
            raise InputError("it goes into a teacher, and this one is finished", "--dictionary")
        _refuse_new_labels(config, key_names(misc), as_list(entities), encoding)
        gold, split = load_like_teacher(treebank, teacher_folder, split=split, encoding=encoding)
        gold = for_training(gold, teacher=teacher_folder)
        gold = replace(gold, language=language or gold.language)
        teacher_shape, request.teacher = config.encoder, config.identity
    else:
        teacher_folder = out / TEACHER
        of_teacher = TeacherRecipe.choose(teacher, for_teacher, stored_recipe(out, "teacher"))
        gold, split = load_for_teacher(
            treebank,
            text,
            helper=helper,
            misc=misc,
            entities=entities,
            dictionary=dictionary,
            language=language,
            split=split,
            out=out,
        )
        plan = TeacherPlan.fetch(of_teacher, gold, clock, split=split, seed=seed)
        gold, request.start = plan.treebank, teacher_request(plan).start
        teacher_shape, request.recipes["teacher"] = plan.pretrained.shape, plan.chosen
    shape = student_shape(StudentRecipe.from_record(chosen), teacher_shape)
    text.check(gold.train, is_limited=clock.is_limited)
    if not text.sources:
        warn_of_no_corpus()
    request = request.with_data(gold)
    request.split, request.corpora = split, text.names
    request.recipes["student"] = chosen
    inputs = _Inputs(
        teacher=teacher_folder,
        teacher_plan=plan,
        teacher_shape=teacher_shape,
        student=chosen,
        treebank=gold,
        split=split,
        corpus=text,
        seed=seed,
        device=torch_device,
        command=command.for_card(),
    )

    with open_job(out, request, clock, corpus=text) as job:
        timed = budget.timed_sample(gold, teacher_shape, clock)
        reserve = budget.export_and_report_seconds(teacher_shape, shape, gold, timed)
        has_lost_student = not is_whole_parser(out / PARSER) and not (out / STUDENT).exists()
        if job.record.finished and has_lost_student:
            job.restart_clock()
        trains = has_lost_student or run_has_training_left(job, text.fingerprint(), reserve)
        needs_report = trains or not all((out / name).exists() for name in REPORT_FILES)
        if needs_report:
            check_results(out, REPORT_FILES)

        if trains:
            check_parser_replaceable(out / PARSER)
            _train(inputs, job, reserve)
        if gold.model_labelled:
            gold = with_stored_parses(
                gold, out / STUDENT if (out / STUDENT).exists() else teacher_folder
            )
            timed = budget.timed_sample(gold, teacher_shape, clock)
        if not is_whole_parser(out / PARSER):
            export(out / STUDENT, out=out / PARSER)
        elif trains:
            export_if_better(out / STUDENT, out / PARSER, gold)
        if needs_report:
            granted = clock.budget if trains and clock.is_limited else job.record.budget
            seconds = max(clock.spent, granted or 0)
            texts = report_texts(out, teacher_folder, timed, command=command, seconds=seconds)
            replace_results(out, texts)
        if trains:
            job.finish(text.fingerprint())
    return out


def _refuse_new_labels(
    teacher: ModelConfig, misc: Sequence[str], entities: Sequence[str | Path], encoding: str | None
) -> None:
    """A student learns its teacher's keys and entities, whether or not they are named again."""
    advice = "leave this out, or train a new teacher"
    if new := set(misc) - {task.key for task in key_tasks(teacher.labels)}:
        raise InputError(f"the finished teacher has not learned {min(new)}; {advice}", "--misc")
    given, learned = Entities.load(entities, encoding=encoding), teacher.treebank.entities
    if given and not (learned and learned.fingerprint == given.record.fingerprint):
        raise InputError(f"the finished teacher has not learned these; {advice}", "--entities")


def _train(inputs: _Inputs, run: Job, reserve: float) -> None:
    """Teacher, labels and student, each a job in a subfolder. `reserve` seconds are left over."""
    plan, gold, device = inputs.teacher_plan, inputs.treebank, inputs.device
    say(*gold.file_lists)
    starts_over = plan is not None and teacher_deserves_more(plan, run)
    if starts_over:
        run.restart_clock()
        run.save()
    recipe = StudentRecipe.from_record(inputs.student)
    cost = budget.distilling_cost(
        recipe, inputs.teacher_shape, gold, inputs.corpus, run.clock, device
    )
    (cost.then(plan.cost(device)) if plan else cost).announce("run", run.clock)

    if plan:
        _teacher_stage(plan, inputs, run, starts_over=starts_over)
        if gold.model_labelled or gold.helpers:  # only now is all known that the teacher has
            gold = for_training(with_stored_parses(gold, inputs.teacher), teacher=inputs.teacher)
    else:
        mark_in_use(inputs.teacher, read_config(inputs.teacher))
    held_out = HeldOut.of(treebank=gold, teacher=inputs.teacher)
    cache = _label_stage(inputs, held_out, run)
    _student_stage(
        inputs, StudentData(inputs.teacher, gold, inputs.split, held_out, cache), run, reserve
    )


def _teacher_stage(plan: TeacherPlan, inputs: _Inputs, run: Job, *, starts_over: bool) -> None:
    has_later_stages = any((run.folder / name).exists() for name in (LABELS, STUDENT))
    if has_later_stages and not inputs.teacher.exists():
        cause = "was removed, and the run cannot go on with another; name another --out"
        raise InputError(cause, inputs.teacher)
    clock = Clock(budget.run_teacher_share(has_head_start=bool(plan.start)) * run.clock.budget)
    with open_job(inputs.teacher, teacher_request(plan), clock, parent=run) as job:
        if starts_over:
            job.restart_clock()
        if starts_over or not job.record.finished:
            train_teacher_generation(
                plan,
                inputs.corpus,
                job,
                device=inputs.device,
                command=inputs.command,
                stop_after_epochs=True,
            )


def _label_stage(inputs: _Inputs, held_out: HeldOut, run: Job) -> LabelCache:
    """It gets its share of all the time that there is for this teacher's labels and student."""
    folder, identity = run.folder / LABELS, read_config(inputs.teacher).identity
    request = label_request(identity, inputs.corpus)
    retire_labels(folder, inputs.teacher, request)
    seconds = run.clock.left
    for name in (LABELS, STUDENT):
        record = stored_record(run.folder / name)
        if record and record.request.teacher == identity:
            seconds += record.seconds
    clock = Clock(max(budget.RUN_LABEL_SHARE * seconds, 1e-3))
    with open_job(folder, request, clock, corpus=inputs.corpus, parent=run) as job:
        label_text(inputs.teacher, inputs.corpus, held_out, job, device=inputs.device)
    return LabelCache.open(folder, identity)


def _student_stage(inputs: _Inputs, data: StudentData, run: Job, reserve: float) -> None:
    folder, request = run.folder / STUDENT, student_request(inputs.student, data, inputs.seed)
    record = stored_record(folder)
    if record and record.request.teacher in read_config(data.teacher).earlier_identities:
        say("student: starts anew from the better teacher")
        restart_student(folder, record.request, request)
    clock = Clock()
    with open_job(folder, request, clock, parent=run) as job:
        clock.budget = clock.spent + run.clock.left - reserve
        if student_has_training_left(job, data, reserve):
            train_student_generation(
                inputs.student,
                data,
                job,
                seed=inputs.seed,
                device=inputs.device,
                command=inputs.command,
            )


def _names_a_model(teacher: str | Path) -> bool:
    """As against a recipe. `find_teacher` explains why a parser will not do."""
    name = str(teacher)
    return Path(teacher).is_dir() or name in released_parsers() or name.startswith("hf:")
