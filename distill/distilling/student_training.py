"""Training a student on its teacher's labels and on gold ones."""

import math
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

import torch

from distill.base.clock import Clock
from distill.base.progress import activity, say
from distill.data.stored_splits import read_split
from distill.data.variations.sentences import NewWords
from distill.distilling.continuing import (
    dropped_share,
    fine_tuning_recipe,
    return_to_start_if_better,
)
from distill.distilling.curriculum import (
    DistillingCurriculum,
    LiveChunks,
    by_forms,
    labelled_first,
    treebank_share,
    with_teacher,
)
from distill.distilling.layer_projections import fit_layer_loss
from distill.distilling.recombining import Recombiner
from distill.distilling.student_data import StudentData
from distill.distilling.student_start import StudentBuilder
from distill.distilling.unread_language import for_unread_language
from distill.formats.folders import read_config
from distill.formats.recipes import RecipeRecord, StudentRecipe
from distill.formats.starts import Start
from distill.model.checkpoint import Checkpoint
from distill.model.devices import return_freed_memory
from distill.runtime.accuracy import accuracy
from distill.teaching.label_cache import LabelCache
from distill.teaching.labeller import Labeller
from distill.teaching.labelling import (
    CorpusSentences,
    fill_cache,
    treebank_passages,
    variation_words,
)
from distill.training.estimates import forward_seconds
from distill.training.finishing import (
    dev_metric,
    score_and_save,
    scored_split,
    scored_treeless,
    scored_words,
)
from distill.training.gpu_batches import fit_to_device, unstated_keys
from distill.training.loop import train
from distill.training.loss import LayerLoss, Objective
from distill.training.schedule import ParameterGroup, Schedule
from distill.training.streams import BatchStream, ExampleChunks, gold_chunks
from distill.training.targets import Example, annotations_of, gold_examples
from distill.training.workspace import Workspace
from distill.ud.samples import count_words

TREEBANK_LABELS = "treebank-labels"  # in a student's folder, until it is finished

# Of the time that a student has left.
_TREEBANK_LABEL_SHARE = 0.2  # to label the treebank, where no cache of labels is given
_LIVE_LABEL_SHARE = 0.5  # an estimate, which decides whether a live teacher runs in int8


@activity("student: loading the teacher and the labels")
def train_student(
    chosen: RecipeRecord,
    data: StudentData,
    work: Workspace,
    *,
    source: Path | Start | None,
    seed: int,
    device: torch.device,
    command: str,
    is_compared: bool,
) -> None:
    """Train a student into the workspace's folder. `source` is as for `StudentBuilder.build`.

    With `is_compared`, it leaves time to compare the result with another model on dev.
    """
    recipe, start = StudentRecipe.from_record(chosen), source if isinstance(source, Start) else None
    torch.manual_seed(seed)
    teacher = Checkpoint.load(data.teacher, device)
    labeller = Labeller(teacher)
    cache = data.cache or _label_treebank(recipe, data, labeller, work, seed=seed)
    sentences = CorpusSentences(teacher.segmenter(), data.held_out)
    builder, adjustable = StudentBuilder(teacher, data, cache, seed, command), unstated_keys(chosen)
    if teacher.config.has_unread_language and start is None:
        say("student: the encoder never read this language, so it relies less on its teacher")
        recipe = for_unread_language(recipe, builder.form_counts, adjustable=adjustable)
    model = builder.build(recipe, work, source)
    model.config.teacher_scores = _score_teacher(teacher, data)

    live = None
    if data.live:
        labeller.prepare(
            data.treebank.train,
            n_words=data.live.rough_words(at_most=1e6),
            seconds=_LIVE_LABEL_SHARE * work.clock.left,
        )
        live = LiveChunks(sentences.sentences(data.live.lines(data.held_out)), labeller, work.ranks)
    state_width = labeller.state_width
    del teacher, labeller, builder  # only a live stream still needs their memory
    return_freed_memory()

    n_scored = scored_words(data.treebank, is_compared=is_compared or start is not None)
    n_trained = teach(
        model,
        recipe,
        data,
        work,
        cache=cache,
        state_width=state_width,
        seed=seed,
        reserve=1 + 1.5 * forward_seconds(model.config.encoder, device, n_scored),
        live=live,
        dropped=dropped_share(model, source),
        adjustable=adjustable,
    )
    if live:
        sentences.warn_of_left_out()
    if work.ranks.is_leader:
        if start and return_to_start_if_better(model, start, data.treebank):
            n_trained = 0
        score_and_save(model, data.treebank, n_trained=n_trained)


@activity("student: preparing to label the treebank")
def _label_treebank(
    recipe: StudentRecipe, data: StudentData, labeller: Labeller, work: Workspace, *, seed: int
) -> LabelCache:
    """A student's own cache of its treebank, and of variations on it if there is no other text."""
    identity = read_config(data.teacher).identity
    cache = LabelCache.open(work.folder / TREEBANK_LABELS, identity, create=True, ranks=work.ranks)
    if work.is_resuming or not (recipe.soft_loss or recipe.layer_loss):
        return cache
    train, treeless = data.treebank.train, data.treebank.treeless.train
    new_words = None if data.live else NewWords.of_teacher(data.teacher)
    n_words = count_words(train + treeless) + variation_words(train, new_words)
    clock = Clock(max(1e-3, _TREEBANK_LABEL_SHARE * work.clock.left))
    labeller.prepare(train, n_words=n_words, seconds=clock.left)
    passages = treebank_passages(train, treeless, cache, seed=seed, vary_with=new_words)
    fill_cache(cache, labeller, passages, clock, expected_words=n_words, after_shard=work.on_save)
    return cache


def teach(
    model: Checkpoint,
    recipe: StudentRecipe,
    data: StudentData,
    work: Workspace,
    *,
    cache: LabelCache,
    state_width: int,
    seed: int,
    reserve: float,
    live: LiveChunks | None = None,
    dropped: float = 0,
    adjustable: Collection[str] = (),
    gold: Sequence[Example] | None = None,
) -> int:
    """The training alone, which needs no teacher. Returns the words that the student has seen.

    `state_width` is that of the teacher's states in the cache, and `reserve` the seconds to leave
    unused. The recipe's `adjustable` keys may change to suit a GPU, or the fine-tuning of a start
    model, of which it has `dropped` a share. `gold` has the treebank's examples, if the caller has
    them already.
    """
    share, words = _plan(recipe, data, cache, work.clock, adjustable)
    config, device = model.config, model.network.device
    if data.treebank.model_labelled:  # it would go over a few sentences hundreds of times
        recipe = recipe.model_copy(update={"gold_finetune": 0})
    if config.earlier_rounds:
        recipe = fine_tuning_recipe(
            recipe, config, work, device, n_words=words, adjustable=adjustable, dropped=dropped
        )
    recipe = fit_to_device(
        recipe, config.encoder, work, device, n_words=words, adjustable=adjustable
    )
    # A trained student must not begin with the very batches that it has seen.
    seed += config.trained_words or 0
    stream = partial(
        BatchStream, batcher=model.batcher, batch_pieces=recipe.batch_pieces, seed=seed
    )
    if gold is None:
        annotations = annotations_of(data.treebank, model.lexicon)
        gold = gold_examples(data.treebank, annotations, model.config.labels)
    taught = cache.examples(cache.shards("treebank"))
    chunks: dict[str, ExampleChunks] = {"treebank": gold_chunks(data.treebank, gold)}
    if recipe.layer_loss:
        chunks["treebank"] = labelled_first(chunks["treebank"], by_forms(taught))
    if cache.n_words(cache.text_source):
        chunks["cache"] = partial(cache.text_chunk, seed=seed, held_out=data.held_out)
    if live:
        chunks["live"] = live
    # Variations have only the treebank's own trees, which a student soon knows by heart.
    has_variations = not live and "cache" in chunks and cache.text_source == "variations"
    if (has_variations or recipe.recombine) and _can_recombine(recipe):
        blended = with_teacher(gold, by_forms(taught), recipe)
        varied = chunks["cache"](0) if has_variations else []
        recombiner = Recombiner([*blended, *varied], model.config.labels)
        later_passes = partial(recombiner.chunks, seed=seed)
        chunks["recombined"] = later_passes(gold_chunks(data.treebank, blended), n_unchanged=1)
        if has_variations:
            chunks["cache"] = later_passes(chunks["cache"], n_unchanged=cache.chunks_per_epoch())
    streams = {name: stream(source) for name, source in chunks.items()}
    curriculum = DistillingCurriculum(
        streams, taught, recipe, student=model, treebank_share=share, seed=seed
    )
    objective = _objective(recipe, model, state_width)
    if objective.layer_loss:
        fit_layer_loss(objective.layer_loss, model, taught)
    return train(
        objective,
        _parameter_groups(recipe, objective),
        curriculum,
        Schedule(words, reserve, recipe.warmup, recipe.weight_decay),
        work,
        stage="student",
        seed=seed,
        dev=dev_metric(model, data.treebank),
        collate=objective.collate,
    )


def _can_recombine(recipe: StudentRecipe) -> bool:
    """Not if the recipe rules out what moved phrases bring: soft labels, and other text."""
    return recipe.soft_loss and recipe.treebank_share < 1


def _score_teacher(teacher: Checkpoint, data: StudentData) -> dict[str, float]:
    config, (split, gold) = teacher.config, scored_split(data.treebank)
    has_same_split = (config.treebank.fingerprint, config.split) == (
        data.treebank.fingerprint,
        split,
    )
    if has_same_split and len(read_split(teacher.folder, split)) == len(gold):
        return config.scores
    return accuracy(teacher.parser(), gold, scored_treeless(data.treebank))


def _plan(
    recipe: StudentRecipe,
    data: StudentData,
    cache: LabelCache,
    clock: Clock,
    adjustable: Collection[str],
) -> tuple[float, float]:
    """The treebank's share of the batches, and how many words to train on."""
    n_treebank, n_cached = count_words(data.treebank.train), cache.n_words(cache.text_source)
    n_live = 0.0
    if data.live:
        n_live = data.live.rough_words(at_most=5e6 if clock.is_limited else math.inf)
    share = treebank_share(
        recipe.treebank_share, treebank_words=n_treebank, other_words=n_cached + n_live
    )
    if "treebank_share" in adjustable and n_cached:  # or little text would be overfitted
        n_labelled = cache.n_words("treebank")
        share = max(share, n_labelled / (n_labelled + n_cached + n_live))
    if clock.is_limited:
        return share, math.inf
    # Enough for one pass over the live text, in the batches that it gets.
    live_share = (1 - share) * (1 - recipe.gold_finetune) / (2 if n_cached else 1)
    for_live_text = n_live / live_share if live_share else 0
    return share, max(recipe.epochs * (n_treebank + n_cached), for_live_text)


def _objective(recipe: StudentRecipe, model: Checkpoint, teacher_width: int) -> Objective:
    model.network.head.dropout = recipe.dropout
    layer_loss = None
    if recipe.layer_loss:
        layer_loss = LayerLoss(recipe.hidden, teacher_width, weight=recipe.layer_loss)
    objective = Objective(
        model.network,
        model.batcher,
        smoothing=recipe.label_smoothing,
        piece_dropout=recipe.piece_dropout,
        layer_loss=layer_loss,
    )
    return objective.to(model.network.device)


def _parameter_groups(recipe: StudentRecipe, objective: Objective) -> list[ParameterGroup]:
    encoder = objective.network.native_encoder
    gates = [weight for name, weight in encoder.named_parameters() if name.endswith("_gate")]
    # These need larger steps than the matrices. A diagonal scorer has few weights for each logit.
    quick = [encoder.pieces.weight, *gates]
    scorers = objective.network.head.biaffines()
    quick += [scorer.label_output.weight for scorer in scorers if scorer.is_diagonal]
    is_quick, in_encoder = set(quick), set(encoder.parameters())
    others = [weight for weight in objective.parameters() if weight not in is_quick]
    layers = [weight for weight in others if weight in in_encoder]
    rest = [weight for weight in others if weight not in in_encoder]
    return [
        ParameterGroup(quick, recipe.embedding_learning_rate),
        ParameterGroup(layers, recipe.learning_rate),
        ParameterGroup(rest, recipe.head_learning_rate),
    ]
