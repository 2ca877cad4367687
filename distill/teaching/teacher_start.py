"""A teacher before its training: what it is made from, its tasks, and its first weights."""

import logging
from collections import Counter
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path
from typing import Self

import torch

from distill.base.clock import Clock
from distill.base.errors import InputError
from distill.base.progress import activity, say
from distill.data.corpus import Corpus
from distill.data.learned import learned_by_language
from distill.data.scorable import for_training, has_learned_most
from distill.data.treebank import Treebank
from distill.formats.folders import GraphSettings, ModelConfig
from distill.formats.recipes import RecipeRecord, TeacherRecipe
from distill.formats.resources import released_teachers
from distill.model.checkpoint import Checkpoint
from distill.model.low_rank import add_updates
from distill.model.network import Network
from distill.model.pretrained import Pretrained
from distill.runtime.enhanced.priors import count_priors
from distill.runtime.enhanced.templates import (
    GRAPH_TASK,
    collect_templates,
    collect_tree_templates,
    template_graph,
)
from distill.runtime.labels import Annotation, collect_labels
from distill.runtime.lemmas.lexicon import Lexicon
from distill.runtime.pieces import PieceSplitter
from distill.teaching.head_start import (
    NO_START,
    HeadStart,
    copy_tree_scorer,
    replace_head,
    with_borrowed_classes,
)
from distill.teaching.labeller import word_states
from distill.teaching.model_labelled import (
    is_unread_language,
    refuse_unknown_language,
    with_parsed_text,
)
from distill.teaching.passes import words_a_pass
from distill.training.estimates import Cost, training_cost
from distill.training.finishing import treebank_record
from distill.training.targets import warn_of_missing_tasks
from distill.ud.samples import sample_of
from distill.ud.sentence import Sentence
from distill.ud.universal import universal_part

logger = logging.getLogger(__name__)

FINISHED_SHARE = 0.8  # of its recipe's epochs; what is left is not worth new labels

_SHARED_TASKS = "upos", "feats", "deprel"
_STATISTICS_WORDS = 1000
_CHECKED_WORDS = 20_000
_MAX_UNKNOWN_SHARE = 0.01


@dataclass(frozen=True)
class TeacherPlan:
    """The recipe, encoder and data that a teacher is trained from."""

    chosen: RecipeRecord
    pretrained: Pretrained
    treebank: Treebank
    split: str
    seed: int
    start: HeadStart | None = None

    @classmethod
    def fetch(
        cls, chosen: RecipeRecord, treebank: Treebank, clock: Clock, *, split: str, seed: int
    ) -> Self:
        """Find the recipe's start, and find or download its encoder while the clock stands still.

        A start that the user has named gives the recipe its shape. The default one is used only
        where it fits the recipe, and leaves enough of the treebank to be scored.
        """
        values, is_named = dict(chosen.values), "start" in chosen.stated
        name = values["start"]
        if not is_named:  # a folder of the user's that has this name is not meant
            name = str(released_teachers().get(name, name))
        start = None if name == NO_START else HeadStart.find(name)
        if start and is_named:
            fixed = start.fixed_values()
            values |= {key: fixed[key] for key in fixed.keys() - chosen.stated}
        with clock.paused(), activity("teacher: downloading or checking the encoder"):
            pretrained = Pretrained.fetch(
                values["encoder"], keep_layers=values["keep_layers"], window=values["window"]
            )
        assert pretrained.source
        if start and (key := start.conflict(values, pretrained.source)):
            if is_named:
                cause = f"{key} is fixed by {start.name}, the teacher to start from; leave it out"
                raise InputError(cause, "--set")
            start = None
        if start and not is_named and has_learned_most(start.folder, treebank):
            say(f"teacher: {start.name} has learned the sentences to be scored, so it is not used")
            start = None
        if not start and treebank.is_text_alone:
            cause = "text alone needs a teacher to start from, and this recipe has none that fits"
            raise InputError(f"{cause}; use the default recipe, or give a --treebank")
        # Without the user's folders.
        values |= {"encoder": pretrained.name, "start": start.name if start else NO_START}
        treebank = for_training(treebank, start=start.folder if start else None)
        recorded = chosen.model_copy(update={"values": values})
        return cls(recorded, pretrained, treebank, split, seed, start)

    def load_start(self, device: torch.device, *, merge: bool) -> Checkpoint:
        assert self.start and self.pretrained.source
        return self.start.load(self.pretrained.source, device, merge=merge)

    def with_parses_of_start(self, corpus: Corpus, device: torch.device) -> Self:
        """For text alone: the start's trees stand in for a training set."""
        start, treebank = self.load_start(device, merge=True), self.treebank
        if not treebank.helpers:
            refuse_unknown_language(start, corpus, treebank)
        parsed = with_parsed_text(treebank, ["train"], start, corpus)
        # A start of one language has lemmas and tags of its own, which do not carry over.
        train = [_with_relations(universal_part(sentence), sentence) for sentence in parsed.train]
        return replace(self, treebank=replace(parsed, train=train))

    @property
    def recipe(self) -> TeacherRecipe:
        return TeacherRecipe.from_record(self.chosen)

    def planned_words(self) -> float:
        return self.recipe.epochs * words_a_pass(self.treebank)

    def words_after(self, n_trained: int) -> float:
        """The rest of the recipe's epochs, or, once they are over, as many words again."""
        if n_trained >= FINISHED_SHARE * self.planned_words():
            return n_trained
        return self.planned_words() - n_trained

    def cost(self, device: torch.device) -> Cost:
        shape, n_words, recipe = self.pretrained.shape, self.planned_words(), self.recipe
        return training_cost(
            shape, device, n_words, batch_pieces=recipe.batch_pieces, rank=recipe.rank
        )

    def sample(self, n_words: int) -> list[list[str]]:
        return [sentence.forms for sentence in sample_of(self.treebank.train, n_words)]


def new_teacher(
    folder: Path,
    plan: TeacherPlan,
    lexicon: Lexicon,
    annotations: list[Annotation],
    device: torch.device,
) -> Checkpoint:
    """The start with this treebank's tasks, or else the pretrained encoder under a random head."""
    config, recipe = _config(plan, annotations), plan.recipe
    has_own_trees = not (plan.treebank.is_multilingual or plan.treebank.is_text_alone)
    if has_own_trees:
        warn_of_missing_tasks(plan.treebank, annotations)
    splitter = PieceSplitter(plan.pretrained.tokenizer())
    _warn_of_unknown_pieces(splitter, plan.sample(_CHECKED_WORDS))
    if plan.start:
        start = plan.load_start(device, merge=False)
        if has_own_trees:
            config.has_unread_language = is_unread_language(start, plan.treebank.train)
        network = start.network
        replace_head(network, plan.start.config.labels, config)
        model = Checkpoint(folder, config, network.eval(), splitter, lexicon)
        if config.graph and not plan.start.config.graph:
            copy_tree_scorer(model, plan.sample(_STATISTICS_WORDS))
    else:
        network = Network(config, plan.pretrained.encoder()).to(device)
        model = Checkpoint(folder, config, network, splitter, lexicon)
        states = word_states(model, plan.sample(_STATISTICS_WORDS))
        network.encoder.state_mean = states.mean(dim=1)
        network.encoder.state_deviation = states.std(dim=1, correction=0) + 1e-3
        network.head.favour_layers(around=2 / 3)
        if not recipe.mix_layers:
            network.head.read_last_layer_only()
    if recipe.rank:
        add_updates(network.encoder.layers_from(recipe.frozen_layers), recipe.rank)
    return model


def _with_relations(sentence: Sentence, source: Sentence) -> Sentence:
    for word, original in zip(sentence.words, source.words, strict=True):
        word.deprel = original.deprel
    return sentence


def _labels(plan: TeacherPlan, annotations: list[Annotation]) -> dict[str, list[str]]:
    labels = collect_labels(annotations)
    if plan.start:
        labels = with_borrowed_classes(labels, plan.start.config.labels)
    for helper in plan.treebank.helpers:
        words = [word for sentence in helper.train for word in sentence.words]
        by_task = {task: Counter(map(attrgetter(task), words)) for task in _SHARED_TASKS}
        classes = {task: [name for name, _ in by_task[task].most_common()] for task in by_task}
        labels = with_borrowed_classes(labels, classes)
    return labels


def _config(plan: TeacherPlan, annotations: list[Annotation]) -> ModelConfig:
    recipe, train = plan.recipe, plan.treebank.train
    config = ModelConfig(
        kind="teacher",
        encoder=plan.pretrained.shape.model_copy(update={"word_vector": recipe.word_vector}),
        head=recipe.head_shape(),
        pretrained=plan.pretrained.name,
        pretrained_source=plan.pretrained.source,
        treebank=treebank_record(plan.treebank, split=plan.split, seed=plan.seed),
        recipe=recipe.model_dump(),
        seed=plan.seed,
        labels=_labels(plan, annotations),
        helpers=[helper.record for helper in plan.treebank.helpers],
        learned_by_language=learned_by_language(plan.treebank),
    )
    config.treebank.pass_words = words_a_pass(plan.treebank)
    if plan.start:
        config.teacher_start = plan.start.record()
        config.learned_by_language += plan.start.config.learned_by_language
    graphs = list(map(template_graph, train))
    if templates := collect_templates(graphs):
        config.labels[GRAPH_TASK] = templates
        config.graph = GraphSettings(
            acyclic=recipe.acyclic,
            tree_templates=collect_tree_templates(train, graphs),
            priors=count_priors(train, graphs, config.labels["deprel"]),
        )
    return config


def _warn_of_unknown_pieces(splitter: PieceSplitter, sentences: list[list[str]]) -> None:
    pieces = [piece for forms in sentences for word in splitter.split(forms) for piece in word]
    share = pieces.count(splitter.unknown) / len(pieces)
    if share > _MAX_UNKNOWN_SHARE:
        message = "%.0f%% of the treebank's pieces are unknown to the encoder; try another one."
        logger.warning(message, 100 * share)
