"""Training a teacher on gold labels."""

import math
from dataclasses import replace
from pathlib import Path

import torch

from distill.base.progress import activity
from distill.base.replacing import checksum
from distill.data.corpus import Corpus
from distill.data.dictionary_learning import with_dictionary
from distill.data.stored_splits import store_splits
from distill.data.treebank import Treebank
from distill.data.variations.sentences import NEW_WORDS, varied_words
from distill.formats.folders import WORD_LIST
from distill.formats.recipes import TeacherRecipe
from distill.model.checkpoint import Checkpoint
from distill.model.low_rank import update_weights
from distill.model.network import Network
from distill.runtime.lemmas.lexicon import Lexicon
from distill.runtime.word_list import WordList
from distill.teaching.labeller import save_state_projection
from distill.teaching.model_labelled import with_parsed_text
from distill.teaching.new_words import propose_words
from distill.teaching.passes import teacher_chunks, words_a_pass
from distill.teaching.teacher_start import TeacherPlan, new_teacher
from distill.training.estimates import forward_seconds
from distill.training.finishing import dev_metric, score_and_save, scored_words
from distill.training.gpu_batches import fit_to_device, unstated_keys
from distill.training.loop import train
from distill.training.loss import Objective
from distill.training.schedule import ParameterGroup, Schedule
from distill.training.streams import BatchStream, ExampleChunks, GoldCurriculum
from distill.training.targets import annotations_of
from distill.training.workspace import Workspace
from distill.ud.samples import sample_of

_PROJECTION_WORDS = 2000
_SAVING_SECONDS_A_GIB = 3
# Low-rank updates start at zero, and need larger steps than whole matrices.
_UPDATE_RATE_FACTOR = 10


@activity("teacher: loading the encoder and the treebank")
def train_teacher(
    plan: TeacherPlan,
    work: Workspace,
    *,
    source: Path | None,
    corpus: Corpus,
    device: torch.device,
    command: str,
    stop_after_epochs: bool,
    most_reserve: float,
) -> None:
    """Train a teacher into a folder that has its segmenter already.

    It starts from the `source` teacher, or else from the plan's start or encoder. At most
    `most_reserve` seconds of its budget are kept for scoring it, even if that takes longer.
    """
    treebank, folder = plan.treebank, work.folder
    torch.manual_seed(plan.seed)
    if source is None:
        lexicon = _learn_lexicon(treebank, folder)
        annotations = annotations_of(treebank, lexicon)
        model = new_teacher(folder, plan, lexicon, annotations, device)
        model.config.segmenter_corpora = corpus.names if lexicon.has_word_list else []
    else:
        model = replace(Checkpoint.load(source, device, merge=False), folder=folder)
        model.config.earlier_identities.append(model.config.identity)
        if model.lexicon.has_word_list and not _has_same_word_list(source, folder):
            model = replace(model, lexicon=_learn_lexicon(treebank, folder))
            model.config.segmenter_corpora = corpus.names
        annotations = annotations_of(treebank, model.lexicon)
    model.config.command = command
    n_trained = 0
    if words_a_pass(treebank):
        chunks = teacher_chunks(treebank, annotations, model)
        n_trained = _fine_tune(
            model,
            chunks,
            plan,
            work,
            stop_after_epochs=stop_after_epochs,
            most_reserve=most_reserve,
        )
    if not work.ranks.is_leader:
        return
    if treebank.model_labelled:
        treebank = with_parsed_text(treebank, treebank.model_labelled, model, corpus)
    store_splits(folder, train=treebank.train)
    sample = sample_of(treebank.sampled, _PROJECTION_WORDS)
    save_state_projection(model, [sentence.forms for sentence in sample])
    score_and_save(model, treebank, n_trained=n_trained)


def _fine_tune(
    model: Checkpoint,
    chunks: ExampleChunks,
    plan: TeacherPlan,
    work: Workspace,
    *,
    stop_after_epochs: bool,
    most_reserve: float,
) -> int:
    """Returns the words that it trained on."""
    recipe, device = plan.recipe, model.network.device
    is_later_generation = bool(model.config.earlier_identities)
    model.network.head.dropout = recipe.dropout
    model.network.head.hidden_dropout = recipe.hidden_dropout
    batcher = model.batcher
    n_earlier = model.config.trained_words or 0
    words = plan.words_after(n_earlier) if stop_after_epochs else math.inf
    recipe = fit_to_device(
        recipe,
        model.config.encoder,
        work,
        device,
        n_words=words,
        adjustable=unstated_keys(plan.chosen),
    )
    if is_later_generation:  # its head is trained, so the encoder need not wait for it
        recipe = recipe.model_copy(update={"initial_freeze": 0})
    seed = plan.seed + n_earlier  # or it would begin with the very batches that it has seen
    stream = BatchStream(chunks, batcher, batch_pieces=recipe.batch_pieces, seed=seed)
    objective = Objective(
        model.network, batcher, smoothing=recipe.label_smoothing, piece_dropout=recipe.piece_dropout
    )
    schedule = Schedule(
        words=words,
        reserve=min(
            most_reserve, _finishing_seconds(plan, device, is_compared=is_later_generation)
        ),
        warmup=recipe.warmup,
        weight_decay=recipe.weight_decay,
        decay=recipe.decay,
        clip_norm=recipe.clip_norm,
    )
    return train(
        objective,
        _parameter_groups(recipe, model.network),
        GoldCurriculum(stream),
        schedule,
        work,
        stage="teacher",
        seed=plan.seed,
        dev=dev_metric(model, plan.treebank),
        collate=objective.collate,
    )


def store_new_words(plan: TeacherPlan, work: Workspace, device: torch.device) -> None:
    """For the variations that stand in for a corpus. Only the pretrained encoder can give them."""
    train, path = plan.treebank.train, work.folder / NEW_WORDS
    if path.exists() or work.is_resuming or not varied_words(train, has_new_words=True):
        return
    new_words = propose_words(plan.pretrained, train, work.clock, device, plan.seed)
    if new_words.weights:
        new_words.write(path)


def _has_same_word_list(first: Path, second: Path) -> bool:
    return checksum(first / WORD_LIST) == checksum(second / WORD_LIST)


@activity("teacher: learning the lemmas")
def _learn_lexicon(treebank: Treebank, segmenter: Path) -> Lexicon:
    lexicon = Lexicon.learn(treebank.train, WordList.of_model(segmenter))
    return with_dictionary(lexicon, treebank.dictionary) if treebank.dictionary else lexicon


def _finishing_seconds(plan: TeacherPlan, device: torch.device, *, is_compared: bool) -> float:
    """How long it takes to score and save a trained teacher."""
    n_words = scored_words(plan.treebank, is_compared=is_compared) + _PROJECTION_WORDS
    saving = _SAVING_SECONDS_A_GIB * plan.cost(device).disk / 2**30
    return forward_seconds(plan.pretrained.shape, device, n_words) + saving


def _parameter_groups(recipe: TeacherRecipe, network: Network) -> list[ParameterGroup]:
    encoder = network.encoder
    updates = update_weights(encoder)
    layers = [] if updates else encoder.layers_from(recipe.frozen_layers)
    whole = [weight for layer in layers for weight in layer.parameters()]
    if not recipe.frozen_embeddings:
        whole += encoder.embedding_weights()
    encoder.requires_grad_(False)
    for weight in whole + updates:
        weight.requires_grad_(True)
    network.mark_trained(whole)
    steps = recipe.head_anneal_steps
    groups = [
        ParameterGroup(
            list(network.head.parameters()),
            recipe.head_learning_rate,
            adam=recipe.head_adam,
            step_factor=recipe.head_anneal_factor ** (1 / steps) if steps else None,
        )
    ]
    for weights, factor in ((whole, 1), (updates, _UPDATE_RATE_FACTOR)):
        if weights:
            rate = factor * recipe.learning_rate
            groups.append(ParameterGroup(weights, rate, recipe.initial_freeze, recipe.adam))
    return groups
