"""Starting a student from another student or a parser, with any teacher of its language."""

import logging
import math
from collections.abc import Collection, Sequence
from pathlib import Path

import torch

from distill.data.language import is_other_language_than_model, texts_of
from distill.data.student_lexicon import student_lexicon
from distill.data.treebank import Treebank
from distill.distilling.student_data import StudentData
from distill.formats.folders import EncoderShape, ModelConfig, read_config, segmenter_files
from distill.formats.recipes import LEARNING_RATES, StudentRecipe
from distill.formats.starts import Start
from distill.model.checkpoint import Checkpoint, copy_segmenter
from distill.model.reopening import reopen, with_classes
from distill.model.sizes import Dimensions
from distill.runtime.enhanced.templates import GRAPH_TASK
from distill.runtime.labels import with_new_classes
from distill.runtime.segmenting.segmenter import Segmenter
from distill.training.estimates import training_cost
from distill.training.finishing import is_worse_on_dev, treebank_record
from distill.training.segmenter.dev_scores import segmenting_merit
from distill.training.workspace import Workspace
from distill.ud.sentence import Sentence

logger = logging.getLogger(__name__)

_SEGMENTED_SENTENCES = 2000  # of dev, to choose between two segmenters
_LEAST_RATE_SHARE = 0.1
_ASSUMED_WORDS = 3e6  # for a start that does not record how long it trained
_WARMUP_STEPS, _MOST_WARMUP = 300, 0.3


def is_foreign(sentences: Sequence[Sentence], model: Path) -> bool:
    """Whether the model learned another language than that of the sentences."""
    config = read_config(model)
    if config.changes_language or any(past.changes_language for past in config.earlier_rounds):
        return False  # its vocabulary no longer shows its language
    return is_other_language_than_model(texts_of(sentences), model)


def continued_student(
    start: Start,
    earlier: Checkpoint,
    recipe: StudentRecipe,
    data: StudentData,
    teacher: Checkpoint,
    work: Workspace,
) -> Checkpoint:
    """`earlier`, which is the start model in the recipe's shape, with the teacher's tasks.

    The teacher's classes come first and in its order, so that its cached labels stay valid.
    The folder gets the better of the two models' segmenters.
    """
    if work.is_beginning:
        for name in segmenter_files(work.folder):  # an earlier try may have left another kind
            (work.folder / name).unlink(missing_ok=True)
        copy_segmenter(_better_segmenter(start.folder, teacher.folder, data.treebank), work.folder)
        if lost := [task for task in earlier.config.labels if task not in teacher.config.labels]:
            message = "The teacher has no %s, so the student loses what %s knew of that."
            logger.warning(message, ", ".join(lost), start.name)
    work.ranks.wait()

    config = _config(start, earlier.config.encoder, recipe, data, teacher.config)
    config.segmenter_corpora = _segmenter_corpora(work.folder, start, teacher)
    network = with_classes(earlier.network, earlier.config.labels, config)
    lexicon = student_lexicon(teacher.folder, start.folder).with_word_list_from(work.folder)
    return Checkpoint(work.folder, config, network, earlier.splitter, lexicon)


def is_reshaped(config: ModelConfig, start: ModelConfig) -> bool:
    unused = set() if GRAPH_TASK in start.labels else {"graph_arc_width", "graph_label_width"}
    if config.head.model_dump(exclude=unused) != start.head.model_dump(exclude=unused):
        return True
    mixes = config.recipe["mix_layers"]
    return config.encoder != start.encoder or mixes != start.recipe.get("mix_layers", mixes)


def dropped_share(model: Checkpoint, source: Path | Start | None) -> float:
    """Of the weights in the layers of its start model, if it has just been made from one."""
    if not isinstance(source, Start):
        return 0
    shapes = model.config.encoder, source.config.encoder
    kept, before = (shape.groups * Dimensions.of(shape).layer_weights for shape in shapes)
    return max(0, 1 - kept / before)


def _config(
    start: Start,
    shape: EncoderShape,
    recipe: StudentRecipe,
    data: StudentData,
    teacher: ModelConfig,
) -> ModelConfig:
    earlier = start.config
    labels = {
        task: with_new_classes(classes, earlier.labels.get(task, ()))
        for task, classes in teacher.labels.items()
    }
    treebank = treebank_record(data.treebank, split=data.split, seed=teacher.treebank.split_seed)
    has_same_dev = earlier.treebank.fingerprint == treebank.fingerprint
    changes = {
        "kind": "student",
        "encoder": shape,
        "head": recipe.head_shape(),
        "labels": labels,
        "recipe": recipe.model_dump(),
        "treebank": treebank,
        "trained_words": earlier.trained_words,
        "dev_curve": earlier.dev_curve if has_same_dev else [],
        "earlier_identities": [],
        "raw_scores": None,
        "earlier_rounds": start.trainings(),
    }
    return teacher.model_copy(update=changes, deep=True)


def _better_segmenter(start: Path, teacher: Path, treebank: Treebank) -> Path:
    """The start's, unless the teacher's finds more of dev's words and sentences."""
    gold = treebank.dev[:_SEGMENTED_SENTENCES]
    return max((start, teacher), key=lambda folder: segmenting_merit(Segmenter.load(folder), gold))


def _segmenter_corpora(folder: Path, start: Start, teacher: Checkpoint) -> list[str]:
    """Those of the model whose segmenter is in the folder."""
    name = segmenter_files(folder)[0]
    ours = start.folder / name
    if ours.exists() and ours.read_bytes() == (folder / name).read_bytes():
        return start.config.segmenter_corpora
    return teacher.config.segmenter_corpora


def fine_tuning_recipe(
    recipe: StudentRecipe,
    start: ModelConfig,
    work: Workspace,
    device: torch.device,
    *,
    n_words: float,
    adjustable: Collection[str],
    dropped: float = 0,
) -> StudentRecipe:
    """With rates and a warm-up that suit trained weights. Only `adjustable` keys change.

    A full rate first undoes what the end of the earlier training gained, which only a run of
    about that length wins back. So a shorter one gets lower rates. `n_words` is the most that
    it trains on, or infinity if its time decides. But a model that has `dropped` a share of its
    layers' weights has much to learn anew, and gets at least that share of the rates.
    """
    if work.clock.is_limited:
        cost = training_cost(start.encoder, device, 1e6, batch_pieces=recipe.batch_pieces)
        n_words = min(n_words, 1e6 * work.ranks.size * work.clock.budget / cost.seconds)
        n_words = work.ranks.broadcast(n_words)  # each process has timed its own device
    share = math.sqrt(n_words / (start.trained_words or _ASSUMED_WORDS))
    share = min(1, max(_LEAST_RATE_SHARE, dropped, share))
    changes = {key: share * getattr(recipe, key) for key in LEARNING_RATES}
    warmup = min(_MOST_WARMUP, _WARMUP_STEPS * recipe.batch_pieces / n_words)
    changes["warmup"] = max(recipe.warmup, warmup)
    changes = {key: value for key, value in changes.items() if key in adjustable}
    return recipe.model_copy(update=changes)


def return_to_start_if_better(model: Checkpoint, start: Start, treebank: Treebank) -> bool:
    """Give the model its start's weights again, if those are better on dev. Returns whether."""
    if not model.config.labels.keys() <= start.config.labels.keys():
        return False  # the start knows nothing of some task
    if is_reshaped(model.config, start.config):
        return False  # speed was asked for, and may cost accuracy
    earlier = reopen(start.folder, model.network.device)
    if not is_worse_on_dev(model.parser(), earlier.parser(), treebank, place=model.folder):
        return False
    model.network = with_classes(earlier.network, earlier.config.labels, model.config)
    return True
