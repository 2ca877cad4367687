"""A network's size, counted from its shape. This module needs no torch."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from distill.formats.folders import EncoderShape, ModelConfig
from distill.formats.recipes import StudentRecipe
from distill.runtime.enhanced.templates import GRAPH_TASK
from distill.runtime.labels import tag_tasks

# As many scores as `DistanceBias` has, for an attention head and for a scorer of arcs.
_ATTENTION_DISTANCES = 34
_ARC_DISTANCES = 42


class Dimensions(NamedTuple):
    """What decides the size of an encoder's large matrices."""

    vocab: int
    embedding: int
    hidden: int
    inner: int
    layers: int
    groups: int  # of layers that share their matrices
    attention: int = 0  # its width, where that is not `hidden`

    @classmethod
    def of(cls, shape: EncoderShape | StudentRecipe) -> Self:
        return cls(*(getattr(shape, key) for key in cls._fields))

    @property
    def embedding_weights(self) -> int:
        return self.vocab * self.embedding

    @property
    def attention_weights(self) -> int:
        """Of one layer: the matrices of queries, keys, values and output."""
        return 4 * self.hidden * (self.attention or self.hidden)

    @property
    def feed_forward_weights(self) -> int:
        """Of one layer."""
        return 2 * self.hidden * self.inner

    @property
    def layer_weights(self) -> int:
        return self.attention_weights + self.feed_forward_weights

    @property
    def total_weights(self) -> int:
        return self.embedding_weights + self.groups * self.layer_weights


def shape_name(shape: Mapping[str, Any]) -> str:
    """For a table: layers, hidden and inner width, and any narrower attention or shared groups."""
    name = "{layers}×{hidden}/{inner}".format_map(shape)
    if shape.get("attention", 0) not in (0, shape["hidden"]):
        name += f" a{shape['attention']}"
    return name if shape["groups"] == shape["layers"] else f"{name} g{shape['groups']}"


def count_parameters(config: ModelConfig) -> int:
    """Of encoder and head, with shared matrices counted once. The segmenter is left out."""
    return _in_encoder(config.encoder) + _in_head(config)


def _in_encoder(shape: EncoderShape) -> int:
    if shape.n_parameters:
        return shape.n_parameters
    width = shape.hidden
    norm = 2 * width
    positions = shape.window * width
    biases = 3 * shape.attention_width + 2 * width + shape.inner  # of one group
    layer = 2 * norm
    if shape.layout == "student":
        input_layer = _linear(shape.embedding, width)
        gates = 2 * width
        layer += gates + shape.heads * _ATTENTION_DISTANCES
    else:
        input_layer = norm
    matrices = Dimensions.of(shape).total_weights
    return matrices + positions + input_layer + shape.groups * biases + shape.layers * layer


def _in_head(config: ModelConfig) -> int:
    head, labels, width = config.head, config.labels, config.encoder.hidden
    scorers = [
        _linear(width, head.tag_width) + _linear(head.tag_width, len(labels[task]))
        for task in tag_tasks(labels)
    ]
    scorers.append(_in_biaffine(config, "deprel", head.arc_width, head.label_width))
    if GRAPH_TASK in labels:
        widths = head.graph_arc_width, head.graph_label_width
        scorers.append(_in_biaffine(config, GRAPH_TASK, *widths))
    layer_mix = len(scorers) * config.encoder.layers
    return sum(scorers) + layer_mix


def _in_biaffine(config: ModelConfig, task: str, arc_width: int, label_width: int) -> int:
    hidden = _linear(config.encoder.hidden, 2 * arc_width + 2 * label_width)
    arcs = _linear(arc_width, arc_width) + _ARC_DISTANCES
    n_labels = len(config.labels[task])
    if config.head.label_scorer == "diagonal":
        return hidden + arcs + _linear(3 * label_width, n_labels)
    return hidden + arcs + _linear(label_width, n_labels * (label_width + 1))


def _linear(n_inputs: int, n_outputs: int) -> int:
    return (n_inputs + 1) * n_outputs
