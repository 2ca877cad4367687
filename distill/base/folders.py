"""The format of checkpoint and parser folders, and how a MODEL argument finds one."""

import json
import re
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ValidationError

from distill.base.errors import InputError
from distill.base.files import write_text
from distill.base.resources import released_parsers

FORMAT_VERSION = 1

CONFIG = "config.json"
TOKENIZER = "tokenizer.json"
SEGMENTER = "segmenter.udpipe"
LEXICON = "lexicon.json"
WEIGHTS = "model.safetensors"
GRAPH = "model.onnx"
CARD = "README.md"
JOB = "job.json"
RESUME = "resume.safetensors"
TREEBANK = "treebank"

Precision = Literal["int8", "fp16", "fp32"]
GraphMethod = Literal["tree", "graph", "ensemble"]


class Stored(BaseModel):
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
            return cls.model_validate(fields)
        except ValidationError as error:
            fault = error.errors()[0]
            key = ".".join(map(str, fault["loc"]))
            raise InputError(f"damaged: {key}: {fault['msg']}", path) from None
        except (ValueError, KeyError, TypeError):
            raise InputError("damaged, or not written by ud-distill", path) from None

    def write(self, path: Path) -> None:
        write_text(path, self.model_dump_json(indent=self.indent) + "\n")


class EncoderShape(BaseModel, frozen=True):
    # bert: post-norm and an end piece. student: pre-norm, a bias by distance, gated layers.
    layout: Literal["bert", "student"]
    vocab: int
    embedding: int
    hidden: int
    inner: int
    layers: int
    groups: int
    heads: int
    activation: Literal["gelu", "relu"]
    piece_layers: int
    window: int  # in pieces
    norm_epsilon: float = 1e-5
    word_vector: Literal["ends", "first"] = "ends"  # which of its pieces stand for a word

    @property
    def head_size(self) -> int:
        return self.hidden // self.heads


class HeadShape(BaseModel, frozen=True):
    tag_width: int
    arc_width: int
    label_width: int
    graph_arc_width: int = 0
    graph_label_width: int = 0


class TreePriors(BaseModel):
    edges: dict[str, float]  # log-odds, by kinship and the two words' relations, joined by tabs
    labels: dict[str, int]  # tree arcs, by relation and enhanced template


class GraphSettings(BaseModel):
    """How a model decodes enhanced graphs."""

    method: GraphMethod = "ensemble"  # the best on dev
    acyclic: bool
    tree_templates: dict[str, str]
    priors: TreePriors


class TreebankRecord(BaseModel):
    name: str
    fingerprint: str
    licence: str | None
    contributors: str | None
    train_words: int
    split_shares: str  # with `split_seed`, how a single file was divided
    split_seed: int


class ModelConfig(Stored):
    kind: Literal["teacher", "student", "parser"]
    precision: Precision = "fp32"
    encoder: EncoderShape
    head: HeadShape
    pretrained: str  # the encoder that the teacher started from
    treebank: TreebankRecord
    corpora: list[str] = []
    recipe: dict[str, Any]
    seed: int
    command: str = ""
    identity: str = ""  # tells one finished training from another
    split: Literal["test", "dev"] = "test"
    scores: dict[str, float] = {}
    teacher_scores: dict[str, float] = {}
    graph: GraphSettings | None = None
    labels: dict[str, list[str]]


def find_model(model: str | Path, *, in_run: str = "parser") -> Path:
    """The folder that a name or a path means. In a `run` folder, that is `in_run`."""
    if str(model).startswith("hf:"):
        return _from_hub(str(model))
    path = Path(model)
    for folder in (path, path / in_run):
        if (folder / CONFIG).is_file():
            return folder
    if (path / JOB).is_file():
        raise InputError("holds no finished model; repeat the command that began it", path)
    released = released_parsers()
    if model in released:
        return released[str(model)]
    if path.exists():
        raise InputError(f"not a model folder: it has no {CONFIG}", path)
    raise InputError(f"neither a folder nor a released parser ({', '.join(released)})", path)


def _from_hub(model: str) -> Path:
    from huggingface_hub import snapshot_download

    named = re.fullmatch(r"hf:([\w.-]+/[\w.-]+)(?:@(\S+))?", model)
    if not named:
        raise InputError("a model on the hub is hf:OWNER/NAME, or hf:OWNER/NAME@REVISION", model)
    files = [CONFIG, TOKENIZER, SEGMENTER, LEXICON, GRAPH, CARD]
    try:
        folder = Path(snapshot_download(named[1], revision=named[2], allow_patterns=files))
    except Exception as error:  # the hub client passes on its HTTP library's errors
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"cannot be downloaded: {cause}", model) from None
    if not all((folder / name).is_file() for name in files if name != CARD):
        raise InputError("is not a parser that `distill export` wrote", model)
    return folder


def read_config(folder: Path) -> ModelConfig:
    return ModelConfig.read(folder / CONFIG)


def find_teacher(teacher: str | Path) -> tuple[Path, ModelConfig]:
    folder = find_model(teacher, in_run="teacher")
    config = read_config(folder)
    if config.kind != "teacher":
        raise InputError(f"is a {config.kind}, not a teacher", folder)
    return folder, config
