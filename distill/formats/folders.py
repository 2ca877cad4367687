"""The format of checkpoint and parser folders."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ValidationError

from distill.base.errors import InputError
from distill.base.replacing import checksum
from distill.base.writing import write_text
from distill.formats.older.folders import (
    FORMAT_1_FILES,
    PLAIN_LEXICON,
    UDPIPE_SEGMENTER,
    has_udpipe_segmenter,
)

FORMAT_VERSION = 3

CONFIG = "config.json"
TOKENIZER = "tokenizer.json"
PACKED_TOKENIZER = "tokenizer.json.xz"  # in its place, in a released teacher
SEGMENTER_CONFIG = "segmenter.json"
SEGMENTER_GRAPH = "segmenter.onnx"
WORD_LIST = "words.npz"
LEXICON = "lexicon.json.gz"
WEIGHTS = "model.safetensors"
GRAPH = "model.onnx"
CARD = "README.md"
JOB = "job.json"
RESUME = "resume.safetensors"
TREEBANK = "treebank"
TEACHER, LABELS, STUDENT, PARSER = "teacher", "labels", "student", "parser"  # in a run's folder
EARLIER = "earlier"  # holds what a teacher or its labels were before it was trained further

_SEGMENTER_FILES = (WORD_LIST, SEGMENTER_GRAPH, SEGMENTER_CONFIG)
# All that a model's folder may hold for parsing, but for its config.
_TOKENIZER_FILES = (TOKENIZER, PACKED_TOKENIZER)
MODEL_FILES = (*_TOKENIZER_FILES, *_SEGMENTER_FILES, LEXICON, *FORMAT_1_FILES, GRAPH, WEIGHTS)

Precision = Literal["int8", "fp16", "fp32"]
LabelSets = Mapping[str, Sequence[str]]  # each task's classes
GraphMethod = Literal["tree", "graph", "ensemble"]
LabelScorer = Literal["biaffine", "diagonal"]


# `defer_build` leaves a class's validator until its first use, since parsing needs few of them.
class Stored(BaseModel, defer_build=True):
    """A JSON file with a format version."""

    indent: ClassVar[int | None] = 1

    format_version: int = FORMAT_VERSION

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.parse(path.read_bytes(), path)
        except OSError as error:
            raise InputError(error.strerror or str(error), path) from None

    @classmethod
    def parse(cls, text: str | bytes, path: Path) -> Self:
        try:
            fields = json.loads(text)
            if fields["format_version"] > FORMAT_VERSION:
                cause = f"format version {fields['format_version']} needs a newer ud-distill"
                raise InputError(f"{cause}; this one reads up to {FORMAT_VERSION}", path)
            if fields["format_version"] == 1:
                fields = {**cls.from_format_1(fields), "format_version": 1}
            if fields["format_version"] <= 2:
                fields = cls.from_format_2(fields)
            return cls.model_validate(fields)
        except ValidationError as error:
            fault = error.errors()[0]
            key = ".".join(map(str, fault["loc"]))
            raise InputError(f"damaged: {key}: {fault['msg']}", path) from None
        except (ValueError, KeyError, TypeError):
            raise InputError("damaged, or not written by ud-distill", path) from None

    @staticmethod
    def from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
        """Override it with a step of `older.migrations`, where defaults for new fields won't do."""
        return fields

    @staticmethod
    def from_format_2(fields: dict[str, Any]) -> dict[str, Any]:
        """Likewise. A file of format 1 takes both steps."""
        return fields

    def write(self, path: Path) -> None:
        self.format_version = FORMAT_VERSION  # what was read from an older format is migrated
        # A one-line file gets no line end, which git on Windows would change, and its checksum too.
        write_text(path, self.model_dump_json(indent=self.indent) + ("\n" if self.indent else ""))


class EncoderShape(BaseModel, frozen=True, defer_build=True):
    # bert: post-norm and an end piece. student: pre-norm, a bias by distance, gated layers.
    # transformers: any other pretrained encoder, whose layers that library runs.
    layout: Literal["bert", "student", "transformers"]
    vocab: int
    embedding: int
    hidden: int
    inner: int
    layers: int
    groups: int
    heads: int
    activation: Literal["gelu", "relu", "other"]
    piece_layers: int
    window: int  # in pieces
    norm_epsilon: float = 1e-5
    word_vector: Literal["ends", "first"] = "ends"  # which of its pieces stand for a word
    n_parameters: int | None = None  # where the other fields do not give their number
    attention: int = 0  # the width of all heads together, where it is not `hidden`

    @property
    def attention_width(self) -> int:
        return self.attention or self.hidden

    @property
    def head_size(self) -> int:
        return self.attention_width // self.heads


class PretrainedSource(BaseModel, frozen=True, defer_build=True):
    """The encoder whose frozen weights a teacher needs, since it does not store them."""

    location: str  # a name on the hub, or the absolute path of a folder
    revision: str | None  # its commit on the hub
    checksum: str  # of its weights


class HeadShape(BaseModel, frozen=True, defer_build=True):
    tag_width: int
    arc_width: int
    label_width: int
    graph_arc_width: int = 0
    graph_label_width: int = 0
    label_scorer: LabelScorer = "biaffine"


class TreePriors(BaseModel, defer_build=True):
    edges: dict[str, float]  # log-odds, by kinship and the two words' relations, joined by tabs
    labels: dict[str, int]  # tree arcs, by relation and enhanced template


class GraphSettings(BaseModel, defer_build=True):
    """How a model decodes enhanced graphs."""

    method: GraphMethod = "ensemble"  # whichever did best on dev
    acyclic: bool
    tree_templates: dict[str, str]
    priors: TreePriors


class Calibration(BaseModel, frozen=True, defer_build=True):
    """Platt scaling: from the network's log-odds for an arc to the log-odds that it is right."""

    slope: float
    offset: float


class AnnotationRecord(BaseModel, frozen=True, defer_build=True):
    """A helper treebank, or the files that `--entities` named."""

    name: str
    fingerprint: str
    licence: str | None
    contributors: str | None
    train_words: int


class TreebankRecord(BaseModel, defer_build=True):
    name: str
    fingerprint: str
    licence: str | None
    contributors: str | None
    train_words: int
    split_shares: str  # with `split_seed`, how a single file was divided
    split_seed: int
    entities: AnnotationRecord | None = None
    language: str | None = None  # the code that `--language` gave
    model_labelled: list[str] = []  # the splits that a teacher parsed, for want of gold ones
    is_multilingual: bool = False  # it is only a sample of the helpers
    pass_words: int | None = None  # of a teacher, if a pass was not just over the training words

    @property
    def is_text_alone(self) -> bool:
        return "train" in self.model_labelled

    @property
    def words_a_pass(self) -> int:
        return self.train_words if self.pass_words is None else self.pass_words


class StartRecord(BaseModel, frozen=True, defer_build=True):
    """The teacher that a model's own teacher started from."""

    name: str
    licences: list[str]  # of all that it had learned
    unseen_scores: dict[str, float]  # as in its own config


class LearnedInLanguage(BaseModel, frozen=True, defer_build=True):
    """The gold sentences of one helper, or of one file of entities."""

    profile: dict[str, int]  # counts of the commonest short words and endings; they show a language
    sentences: str  # their hashes, as `data/learned.py` packs them


class CurvePoint(BaseModel, frozen=True, defer_build=True):
    """A dev score, and how much training came before it."""

    words: int
    seconds: float
    score: float


class EarlierTraining(BaseModel, defer_build=True):
    """The training of a start model, as the model that started from it records it."""

    name: str  # of that model
    treebank: TreebankRecord
    corpora: list[str]
    pretrained: str
    teacher_command: str
    label_command: str = ""
    command: str
    trained_words: int | None  # with those of the trainings before it
    is_adapted: bool = False
    changes_language: bool = False
    split: Literal["test", "dev"] = "test"  # of its treebank, for the teacher's scores
    teacher_scores: dict[str, float] = {}


class ModelConfig(Stored):
    kind: Literal["teacher", "student", "parser"]
    precision: Precision = "fp32"
    encoder: EncoderShape
    head: HeadShape
    pretrained: str  # the encoder that the teacher started from
    pretrained_source: PretrainedSource | None = None  # None if the folder has every weight
    treebank: TreebankRecord
    teacher_start: StartRecord | None = None
    has_unread_language: bool = False  # whether the encoder never read the treebank's language
    helpers: list[AnnotationRecord] = []  # of the teacher
    corpora: list[str] = []
    segmenter_corpora: list[str] = []  # which also gave the word list
    recipe: dict[str, Any]
    seed: int
    command: str = ""
    teacher_command: str = ""
    label_command: str = ""  # empty where no `distill label` made the student's labels
    cached_words: int = 0  # of the corpora; text that is labelled during training is not counted
    trained_words: int | None = None  # repeats count; None if unknown
    dev_curve: list[CurvePoint] = []  # LAS on a sample of dev, over all of those words
    earlier_rounds: list[EarlierTraining] = []  # oldest first, after `adapt` or `student --start`
    start_scores: dict[str, float] = {}  # of the parser that `adapt` began with
    changes_language: bool = False  # `adapt` was given another language than its start's
    deleted_features: dict[str, list[str]] = {}  # by UPOS; never written, since `adapt`
    identity: str = ""  # tells one finished training from another
    earlier_identities: list[str] = []  # those that it had before it was trained further
    split: Literal["test", "dev"] = "test"
    scores: dict[str, float] = {}  # with gold words
    raw_scores: dict[str, float] | None = None  # from running text; `export` measures them
    teacher_scores: dict[str, float] = {}
    unseen_scores: dict[str, float] = {}  # a released teacher's LAS, by language that it never saw
    graph: GraphSettings | None = None
    calibration: Calibration | None = None  # of an exported parser's confidence
    checksums: dict[str, str] = {}  # of the folder's other files, by name
    labels: dict[str, list[str]]  # its tasks and their classes; see `runtime/tasks.py`
    # Hashes of the gold sentences that it, its teacher and its start models learned, as
    # `data/learned.py` packs them.
    learned_sentences: str = ""
    # Only a teacher has these. Its students keep those of their own language, among the above.
    learned_by_language: list[LearnedInLanguage] = []

    @property
    def is_scored_by_agreement(self) -> bool:
        """If so, its `scores` are against its teacher's parses, and are never to be called LAS."""
        return self.split in self.treebank.model_labelled

    @property
    def score_name(self) -> str:
        return "agreement with the teacher" if self.is_scored_by_agreement else f"{self.split} LAS"


def read_config(folder: Path) -> ModelConfig:
    return ModelConfig.read(folder / CONFIG)


def tokenizer_file(folder: Path) -> Path:
    packed = folder / PACKED_TOKENIZER
    return packed if packed.exists() else folder / TOKENIZER


def segmenter_files(folder: Path) -> tuple[str, ...]:
    """The names of the files of this model's segmenter. The last is written last."""
    return (UDPIPE_SEGMENTER,) if has_udpipe_segmenter(folder) else _SEGMENTER_FILES


def is_whole_parser(folder: Path) -> bool:
    lexicon = PLAIN_LEXICON if has_udpipe_segmenter(folder) else LEXICON
    names = CONFIG, TOKENIZER, GRAPH, lexicon, *segmenter_files(folder)
    return all((folder / name).is_file() for name in names)


def write_config(config: ModelConfig, folder: Path) -> None:
    """Write it after the folder's other files, since it records their checksums."""
    if config.kind != "teacher":  # its config began as a copy of its teacher's
        config.pretrained_source, config.learned_by_language = None, []
    present = [name for name in (*MODEL_FILES, CARD) if (folder / name).exists()]
    config.checksums = {name: checksum(folder / name) for name in present}
    config.write(folder / CONFIG)


def verify_files(folder: Path, config: ModelConfig) -> None:
    """Refuse a folder with a damaged file, or one of another model. The card may be edited."""
    for name in MODEL_FILES:
        if name in config.checksums and checksum(folder / name) != config.checksums[name]:
            cause = f"is damaged, or belongs to another model than {CONFIG}; copy the folder again"
            raise InputError(cause, folder / name)
