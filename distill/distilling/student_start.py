"""A student before its training: shape, vocabulary and inherited weights."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

import torch

from distill.base.errors import InputError
from distill.base.progress import activity
from distill.data.student_lexicon import student_lexicon
from distill.distilling.continuing import continued_student, is_reshaped
from distill.distilling.inheritance.inherit import can_inherit, inherit_from
from distill.distilling.inheritance.view import TeacherView
from distill.distilling.student_data import StudentData
from distill.distilling.vocabulary import spell_pieces, train_vocabulary, trim_vocabulary
from distill.formats.folders import TOKENIZER, EncoderShape, segmenter_files
from distill.formats.recipes import StudentRecipe
from distill.formats.starts import Start
from distill.model.checkpoint import Checkpoint, copy_segmenter
from distill.model.network import Network
from distill.model.reopening import reopen
from distill.runtime.lemmas.lexicon import Lexicon
from distill.runtime.pieces import PieceSplitter
from distill.teaching.label_cache import LabelCache
from distill.teaching.labelling import CorpusSentences
from distill.training.estimates import Cost, forward_seconds, inheritance_cost, training_cost
from distill.training.finishing import treebank_record
from distill.training.workspace import Workspace
from distill.ud.samples import sample_of

logger = logging.getLogger(__name__)

_WINDOW = 256
_VOCABULARY_SENTENCES = 200_000
_LIVE_VOCABULARY_SENTENCES = 10_000
_INHERITANCE_SHARE = 0.025  # of a student's time, for the teacher's pass; fitting takes as long
FEWEST_INHERITANCE_WORDS, _MOST_INHERITANCE_WORDS = 2000, 8000
_KEPT_VIEWS = 3  # of XLM-R base, each takes about 300 MiB

_VocabularyKey = tuple[str, str, int]  # the identity of its source, its kind and its size


def student_shape(recipe: StudentRecipe, teacher: EncoderShape) -> EncoderShape:
    """The recipe's shape under this teacher, or an error that says why it cannot be."""
    if not recipe.heads and recipe.attention_width % teacher.head_size:
        raise InputError(
            f"{recipe.attention_setting} is no multiple of the teacher's head size, "
            f"{teacher.head_size}; change it, or set heads"
        )
    return EncoderShape(
        layout="student",
        vocab=recipe.vocab,
        embedding=recipe.embedding,
        hidden=recipe.hidden,
        inner=recipe.inner,
        layers=recipe.layers,
        groups=recipe.groups,
        attention=0 if recipe.attention == recipe.hidden else recipe.attention,
        heads=recipe.heads or recipe.attention_width // teacher.head_size,
        activation=recipe.activation,
        piece_layers=min(recipe.piece_layers, recipe.layers),
        window=min(_WINDOW, teacher.window),
    )


def student_cost(
    recipe: StudentRecipe, teacher: EncoderShape, device: torch.device, n_words: float
) -> Cost:
    start = inheritance_cost(teacher, device, _MOST_INHERITANCE_WORDS if recipe.inherit else 0)
    shape = student_shape(recipe, teacher)
    return start.then(training_cost(shape, device, n_words, batch_pieces=recipe.batch_pieces))


@dataclass
class StudentBuilder:
    """Builds students for one teacher. What does not depend on their shape is computed once."""

    teacher: Checkpoint
    data: StudentData
    cache: LabelCache
    seed: int
    command: str  # for the card
    inheritance_words: int | None = None  # of the teacher; by default, as many as time affords
    _vocabularies: dict[_VocabularyKey, PieceSplitter] = field(default_factory=dict)
    _views: dict[_VocabularyKey, TeacherView] = field(default_factory=dict)

    def build(
        self, recipe: StudentRecipe, work: Workspace, source: Path | Start | None
    ) -> Checkpoint:
        """A student on the teacher's device, with its segmenter in the workspace's folder.

        `source` is the folder of its own last generation, as a checkpoint or a parser; or another
        student or parser to start from; or None, to start from the teacher.
        """
        if source is None:
            model = self._from_teacher(recipe, work)
        elif isinstance(source, Start):
            earlier = self._from_start(source, recipe, work)
            model = continued_student(source, earlier, recipe, self.data, self.teacher, work)
        else:
            _give_segmenter(work, source)
            model = replace(reopen(source, self.teacher.network.device), folder=work.folder)
        config, data = model.config, self.data
        config.corpora, config.cached_words = data.corpora(), data.cached_words()
        config.command, config.teacher_command = self.command, self.teacher.config.command
        config.label_command, config.seed = data.label_command(), self.seed
        config.learned_sentences = data.treebank.learned_sentences
        return model

    def with_random_weights(self, recipe: StudentRecipe) -> Checkpoint:
        """On the CPU. Its folder is the teacher's, from which an export takes the segmenter."""
        return self._blank(recipe, self.teacher.folder, self._vocabulary(recipe, self.teacher))

    @cached_property
    def lexicon(self) -> Lexicon:
        return student_lexicon(self.teacher.folder)

    def _from_teacher(self, recipe: StudentRecipe, work: Workspace) -> Checkpoint:
        splitter = self._stored_vocabulary(recipe, self.teacher, work)
        _give_segmenter(work, self.teacher.folder)
        model = self._blank(recipe, work.folder, splitter)
        model.network.to(self.teacher.network.device)
        if recipe.inherit:
            self._inherit(recipe, model, self.teacher, work)
        return model

    def _from_start(self, start: Start, recipe: StudentRecipe, work: Workspace) -> Checkpoint:
        """The start model in the recipe's shape, still with its own tasks."""
        earlier = reopen(start.folder, self.teacher.network.device)
        splitter = earlier.splitter
        if recipe.vocab < earlier.config.encoder.vocab:
            splitter = self._stored_vocabulary(recipe, earlier, work)
        model = blank_student(work.folder, recipe, earlier, splitter)
        if not is_reshaped(model.config, earlier.config):
            return earlier
        model.network.to(earlier.network.device)
        self._inherit(recipe, model, earlier, work)
        return model

    def _blank(self, recipe: StudentRecipe, folder: Path, splitter: PieceSplitter) -> Checkpoint:
        model = blank_student(folder, recipe, self.teacher, splitter)
        model.lexicon = self.lexicon
        data, split_seed = self.data, self.teacher.config.treebank.split_seed
        model.config.treebank = treebank_record(data.treebank, split=data.split, seed=split_seed)
        return model

    def _stored_vocabulary(
        self, recipe: StudentRecipe, source: Checkpoint, work: Workspace
    ) -> PieceSplitter:
        """It is chosen once, since there may be more text when the training resumes."""
        if work.is_beginning:
            self._vocabulary(recipe, source).save(work.folder / TOKENIZER)
        work.ranks.wait()
        return PieceSplitter.load(work.folder / TOKENIZER)

    def _vocabulary(self, recipe: StudentRecipe, source: Checkpoint) -> PieceSplitter:
        key = source.config.identity, recipe.vocabulary, recipe.vocab
        if key not in self._vocabularies:
            self._vocabularies[key] = _build_vocabulary(recipe, source, self.form_counts)
        return self._vocabularies[key]

    @cached_property
    def form_counts(self) -> Counter[str]:
        data, cache = self.data, self.cache
        train = (sentence.forms for sentence in data.treebank.train)
        cached = islice(cache.sentences(cache.text_source, data.held_out), _VOCABULARY_SENTENCES)
        return Counter(chain.from_iterable(chain(train, cached, _live_sample(data, self.teacher))))

    def _inherit(
        self, recipe: StudentRecipe, model: Checkpoint, source: Checkpoint, work: Workspace
    ) -> None:
        """Its weights stay random where the loop replaces them: by saved ones, or the leader's."""
        if not work.is_beginning:
            return
        shape, device = source.config.encoder, source.network.device
        if not can_inherit(model.config.encoder, shape):
            logger.warning(
                "The student starts at random: to inherit, it needs a `hidden` of at most %d, and "
                "an `embedding` of at most %d.",
                shape.hidden,
                shape.embedding,
            )
            return
        affordable = _INHERITANCE_SHARE * work.clock.left / forward_seconds(shape, device, 1)
        n_words = min(max(affordable, FEWEST_INHERITANCE_WORDS), _MOST_INHERITANCE_WORDS)
        if source is self.teacher:
            n_words = self.inheritance_words or n_words
        whose = "the teacher's" if source is self.teacher else "the start model's"
        with activity(f"student: inheriting {whose} weights"):
            inherit_from(model.network, self.view(recipe, model, source, n_words))

    def view(
        self, recipe: StudentRecipe, model: Checkpoint, source: Checkpoint, n_words: float
    ) -> TeacherView:
        """The source in this student's vocabulary. Those that were last used are kept."""
        key = source.config.identity, recipe.vocabulary, recipe.vocab
        view = self._views.pop(key, None)
        if view is None:
            if len(self._views) == _KEPT_VIEWS:
                del self._views[next(iter(self._views))]
            spellings = spell_pieces(model.splitter.tokenizer, source.splitter.tokenizer)
            sentences = sample_of(self.data.treebank.sampled, n_words)
            sample = [sentence.forms for sentence in sentences]
            batches = [model.network.tensors(batch) for _, batch in model.batches(sample)]
            view = TeacherView(source.network, spellings, batches, end_piece=source.splitter.end)
        self._views[key] = view
        return view


def _give_segmenter(work: Workspace, source: Path) -> None:
    """The other processes wait for it."""
    has_segmenter = (work.folder / segmenter_files(source)[-1]).exists()
    if work.ranks.is_leader and not (work.is_resuming and has_segmenter):
        copy_segmenter(source, work.folder)
    work.ranks.wait()


def _live_sample(data: StudentData, teacher: Checkpoint) -> Iterable[list[str]]:
    if data.live is None:
        return []
    sentences = CorpusSentences(teacher.segmenter(), data.held_out).sentences(
        data.live.lines(data.held_out)
    )
    return islice(sentences, _LIVE_VOCABULARY_SENTENCES)


@activity("student: choosing its vocabulary")
def _build_vocabulary(
    recipe: StudentRecipe, teacher: Checkpoint, words: Counter[str]
) -> PieceSplitter:
    folded: Counter[str] = Counter()
    for form, count in words.items():
        folded[teacher.lexicon.normalizer.normalize([form])[0]] += count
    if recipe.vocabulary == "trained":
        return PieceSplitter(train_vocabulary(folded, recipe.vocab))
    return PieceSplitter(trim_vocabulary(teacher.splitter.tokenizer, folded, recipe.vocab))


def blank_student(
    folder: Path, recipe: StudentRecipe, teacher: Checkpoint, splitter: PieceSplitter
) -> Checkpoint:
    """With random weights, and the teacher's tasks."""
    shape = student_shape(recipe, teacher.config.encoder)
    config = teacher.config.model_copy(
        update={
            "kind": "student",
            "pretrained_source": None,
            "encoder": shape.model_copy(update={"vocab": splitter.tokenizer.get_vocab_size()}),
            "head": recipe.head_shape(),
            "recipe": recipe.model_dump(),
            "trained_words": None,
            "dev_curve": [],
            "earlier_identities": [],
            "raw_scores": None,
        }
    )
    network = Network(config)
    network.head.favour_layers(around=1)
    if not recipe.mix_layers:
        network.head.read_last_layer_only()
    return Checkpoint(folder, config, network, splitter, teacher.lexicon)
