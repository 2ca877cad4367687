"""Fine-tuning a pretrained encoder on a treebank."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import torch

from distill.base.arguments import Duration, Sources, as_list
from distill.base.clock import Clock, parse_duration
from distill.base.cores import obeys_threads
from distill.base.errors import InputError
from distill.base.languages import language_code
from distill.base.progress import activity, say
from distill.data.corpus import Corpus
from distill.data.variations.sentences import NEW_WORDS
from distill.formats.folders import CONFIG, WORD_LIST, read_config, segmenter_files
from distill.formats.recipes import Settings, TeacherRecipe
from distill.model.devices import choose_device
from distill.pipeline.budget import NEW_WORDS_SHARE, RUN_SCORING_SHARE, segmenter_seconds
from distill.pipeline.generations import train_generation
from distill.pipeline.job import Job, open_job
from distill.pipeline.own_files import keep_copies
from distill.pipeline.record import JobRequest, stored_recipe, stored_record
from distill.pipeline.replacing import NEXT
from distill.pipeline.teacher_data import load_for_teacher, sources_or_hub
from distill.reporting.command_line import CommandLine
from distill.teaching.teacher_start import FINISHED_SHARE, TeacherPlan
from distill.teaching.teacher_training import store_new_words, train_teacher
from distill.training.ranks import Ranks
from distill.training.segmenter.examples import treebank_script
from distill.training.segmenter.training import train_segmenter
from distill.training.workspace import Workspace


@activity("teacher: reading the data")
@obeys_threads
def teacher(
    *,
    treebank: Sources | None = None,
    out: str | Path,
    corpus: Sources | None = None,
    misc: str | Sequence[str] | None = None,
    entities: Sources | None = None,
    dictionary: Sources | None = None,
    recipe: str | Path = "default",
    encoder: str | Path | None = None,
    time_budget: Duration = None,
    settings: Settings | None = None,
    seed: int = 0,
    device: str | None = None,
    split: str | None = None,
    encoding: str | None = None,
    helper: Sources | None = None,
    language: str | None = None,
    start: str | Path | None = None,
    threads: int | None = None,
) -> Path:
    """Fine-tune a teacher and train the segmenter. Returns the checkpoint's folder.

    Args:
        treebank: UD folders, CoNLL-U files or `hf:NAME` treebanks, which are joined. Without
            one, the teacher is for the corpus's language, or else for those of all the helpers.
        out: The checkpoint's folder. The same call resumes the work in it, and a larger
            budget extends it; the model that is better on dev then stays.
        corpus: Plain text, from which the segmenter learns sentence ends, and the lexicon
            which words exist and their usual case.
        misc: Keys of MISC to learn too. Values that start with `B-` and `I-` are spans.
        entities: Named entities to learn: IOB2 files, or folders of them. They need no trees.
        dictionary: Files with a lemma, a tab and a form on each line, for the lemmas of words
            that the treebank lacks.
        recipe: The name of a teacher recipe, or a TOML file.
        encoder: A pretrained encoder's hub name or folder, instead of the recipe's.
        time_budget: The running time over all starts, as `45m`, `1h30m` or seconds.
            Without one, the recipe's `epochs` decide.
        settings: Recipe keys and the values that replace theirs.
        seed: Fixes every random choice.
        device: `cpu`, `cuda`, `cuda:1` or `mps`. By default, the fastest that there is.
        split: The shares of train, dev and test for a treebank in one file, as `80/10/10`.
        encoding: That of the input files, if it is not UTF-8.
        helper: Treebanks in any language, from which only UPOS, features, heads and universal
            relations are learned.
        language: Its ISO 639 code, for the card. Without a treebank and a corpus, both are
            fetched from the hub.
        start: A teacher to start from, such as `multi`, or `none` for the bare encoder.
        threads: The most cores to use; all by default.
    """
    language = language_code(language)
    treebank, corpus, time_budget = sources_or_hub(language, treebank, corpus, time_budget)
    clock, torch_device = Clock(parse_duration(time_budget)), choose_device(device)
    ranks = Ranks.join(torch_device)
    for key, value in {"encoder": encoder, "start": start}.items():
        if value:
            settings = {**(settings or {}), key: str(value)}
    chosen = TeacherRecipe.choose(recipe, settings, stored_recipe(out, "teacher"))
    text = Corpus(as_list(corpus), seed, encoding)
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
    text.check(gold.train, is_limited=True)  # only its start is read
    plan = TeacherPlan.fetch(chosen, gold, clock, split=split, seed=seed)
    command = CommandLine.of(
        "teacher",
        settings,
        time_budget=time_budget,
        language=language,
        treebank=treebank,
        helper=helper,
        corpus=corpus,
        misc=misc,
        entities=entities,
        dictionary=dictionary,
        recipe=recipe,
        seed=seed,
    ).for_card()
    request = teacher_request(plan)
    request.segmenter_corpora = ", ".join(sorted(text.names)) or None
    with open_job(out, request, clock, corpus=text, ranks=ranks) as job:
        if not job.is_done():
            say(*gold.file_lists)
            plan.cost(torch_device).announce("teacher", clock)
            train_teacher_generation(
                plan,
                text,
                job,
                device=torch_device,
                command=command,
                stop_after_epochs=not clock.is_limited,
            )
    return Path(out)


def teacher_request(plan: TeacherPlan) -> JobRequest:
    return JobRequest(
        command="teacher",
        seed=plan.seed,
        split=plan.split,
        start=f"the teacher {plan.start.config.identity}" if plan.start else None,
        recipes={"teacher": plan.chosen},
    ).with_data(plan.treebank)


def train_teacher_generation(
    plan: TeacherPlan,
    corpus: Corpus,
    job: Job,
    *,
    device: torch.device,
    command: str,
    stop_after_epochs: bool,
) -> None:
    """With its segmenter, which a later generation trains anew only if the budget has doubled."""
    folder = job.folder
    if plan.start:
        say(f"teacher: starts from {plan.start.name}")
    if plan.treebank.is_text_alone:
        plan = plan.with_parses_of_start(corpus, device)
    # A teacher of format 1 has no word list, and must keep the segmenter that goes with that.
    renews_segmenter = job.record.is_doubled_by(job.clock.budget) and (folder / WORD_LIST).exists()
    is_extended = job.record.finished and (folder / CONFIG).exists()
    if job.ranks.is_leader and is_extended and not renews_segmenter:
        keep_copies(folder, [*segmenter_files(folder), NEW_WORDS], folder / NEXT)

    def train(work: Workspace, current: Path | None) -> None:
        if current is None:
            _check_same_encoder(plan, job, work)
        if work.ranks.is_leader:
            _train_segmenter_and_propose_words(plan, corpus, job, work, device)
        job.save()
        work.ranks.wait()
        train_teacher(
            plan,
            work,
            source=current,
            corpus=corpus,
            device=device,
            command=command,
            stop_after_epochs=stop_after_epochs,
            most_reserve=RUN_SCORING_SHARE * job.clock.budget if job.parent else math.inf,
        )

    train_generation(job, train, plan.treebank, device)


def _check_same_encoder(plan: TeacherPlan, job: Job, work: Workspace) -> None:
    """The saved updates fit only the frozen weights that they were trained on."""
    assert plan.pretrained.source
    checksum = plan.pretrained.source.checksum
    if work.is_resuming and job.record.encoder_checksum not in (None, checksum):
        cause = f"{plan.pretrained.name} has other weights than when this training began"
        raise InputError(f"{cause}; put those back, or name another --out", job.folder)
    job.record.encoder_checksum = checksum


def _train_segmenter_and_propose_words(
    plan: TeacherPlan, corpus: Corpus, job: Job, work: Workspace, device: torch.device
) -> None:
    budget, script = job.clock.budget, treebank_script(plan.treebank)
    seconds = segmenter_seconds(budget, spaces_mark_words=script.spaces_mark_words)
    with activity("segmenter: reading its text, or saving"):
        n_trained = train_segmenter(
            plan.treebank,
            corpus,
            work.for_side_task(work.folder, seconds),
            epochs=plan.recipe.segmenter_epochs,
            seed=plan.seed,
            start=plan.start.folder if plan.start else None,
        )
    if n_trained:
        job.record.step_words["segmenter"] = n_trained
    if not corpus.sources and not plan.treebank.is_multilingual:
        # The words serve the student, so in a run they take nothing from the teacher's share.
        with job.clock.paused() if job.parent else nullcontext():
            store_new_words(plan, work.for_side_task(work.folder, NEW_WORDS_SHARE * budget), device)


def was_cut_short(teacher: Path) -> bool:
    """Whether a finished teacher's time ran out well before its recipe's epochs did."""
    config = read_config(teacher)
    if config.trained_words is not None:
        planned = config.recipe["epochs"] * config.treebank.words_a_pass
        return config.trained_words < FINISHED_SHARE * planned
    record = stored_record(teacher)  # format 1 may tell no more than its time
    return bool(record and record.budget and record.seconds >= FINISHED_SHARE * record.budget)
