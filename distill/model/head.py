"""The head that teacher and student share: a layer mix and a scorer for each task."""

from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from distill.formats.folders import HeadShape, LabelScorer, LabelSets
from distill.formats.scores import IMPOSSIBLE
from distill.model.encoder import DistanceBias, take_rows
from distill.model.products import Linear, linear, small_product
from distill.runtime.enhanced.templates import GRAPH_TASK
from distill.runtime.labels import tag_tasks

_EDGE_LOG_ODDS = -3.0  # to start with: about one pair of words in twenty has an edge


class Scorer(nn.Module):
    """One task's layers. `hidden` is the only one that depends on the encoder's width."""

    def __init__(self, in_width: int, widths: list[int]) -> None:
        super().__init__()
        self.widths = widths  # of the kinds of feature that `hidden` gives, side by side
        self.hidden = Linear(in_width, sum(widths))


class Tagger(Scorer):
    def __init__(self, task: str, in_width: int, width: int, n_classes: int) -> None:
        super().__init__(in_width, [width])
        self.task = task
        self.output = Linear(width, n_classes)

    def forward(self, features: Tensor) -> dict[str, Tensor]:
        return {self.task: self.output(features)}


class Biaffine(Scorer):
    """Scores every arc. For labels it gives vectors, to be multiplied for chosen arcs only."""

    def __init__(
        self,
        prefix: str,
        in_width: int,
        *,
        arc_width: int,
        label_width: int,
        n_labels: int,
        label_scorer: LabelScorer,
    ) -> None:
        super().__init__(in_width, [arc_width, arc_width, label_width, label_width])
        self.prefix = prefix
        self.n_labels = n_labels
        self.arc_scale = arc_width**-0.25
        self.label_scale = label_width**-0.125
        self.arc_query = Linear(arc_width, arc_width)
        self.is_diagonal = label_scorer == "diagonal"
        if self.is_diagonal:
            self.label_output = Linear(3 * label_width, n_labels)
        else:
            self.label_query = Linear(label_width, n_labels * (label_width + 1))
        self.distance_bias = DistanceBias(1, reach=20)
        for parameter in (*self.arc_query.parameters(), *self.label_layer.parameters()):
            nn.init.zeros_(parameter)

    def forward(self, features: Tensor) -> dict[str, Tensor]:
        arc_dependents, arc_heads, label_dependents, label_heads = features.split(self.widths, -1)
        arcs = small_product(self.arc_scale * self.arc_query(arc_dependents), arc_heads.mT)
        scores = {
            "arcs": arcs + self.distance_bias(features.shape[1]),
            "label_dependents": label_dependents,
            # The constant gives each label a term that depends on the dependent alone.
            "label_keys": functional.pad(self.label_scale * label_heads, (0, 1), value=1.0),
        }
        return {self.prefix + name: values for name, values in scores.items()}

    @property
    def label_layer(self) -> Linear:
        return self.label_output if self.is_diagonal else self.label_query

    def label_logits(self, scores: dict[str, Tensor], words: Tensor, heads: Tensor) -> Tensor:
        """[n_arcs, n_labels], for arcs from `heads` to `words`, which index flattened nodes."""
        return self.score_labels(*self.label_vectors(scores, words, heads))

    def label_vectors(
        self, scores: dict[str, Tensor], words: Tensor, heads: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Those of each arc's dependent and of its head."""
        keys = scores[f"{self.prefix}label_keys"]
        sentence_starts = words - words % keys.shape[1]
        dependents = take_rows(scores[f"{self.prefix}label_dependents"], words)
        return dependents, take_rows(keys, sentence_starts + heads)

    def score_labels(self, dependents: Tensor, keys: Tensor) -> Tensor:
        """From [..., width] and [..., width + 1] to [..., n_labels]."""
        if self.is_diagonal:
            return self.label_output(diagonal_features(dependents, keys)).float()
        # The same as each label's query times the key, but as one matrix product.
        pairs = (keys[..., :, None] * dependents[..., None, :]).flatten(-2)
        weight = self.label_query.weight.view(self.n_labels, -1)
        bias = self.label_query.bias.view(self.n_labels, -1)
        return (linear(pairs, weight) + linear(keys, bias)).float()


def diagonal_features(dependents: Tensor, keys: Tensor) -> Tensor:
    """Each feature meets only its own counterpart, where a biaffine form pairs all with all."""
    heads = keys[..., :-1]
    return torch.cat([dependents * heads, dependents, heads], dim=-1)


class Head(nn.Module):
    def __init__(self, shape: HeadShape, labels: LabelSets, *, n_layers: int, width: int) -> None:
        super().__init__()
        self.dropout = self.hidden_dropout = 0.0
        scorers: dict[str, Scorer] = {
            task: Tagger(task, width, shape.tag_width, len(labels[task]))
            for task in tag_tasks(labels)
        }
        scorers["tree"] = Biaffine(
            "",
            width,
            arc_width=shape.arc_width,
            label_width=shape.label_width,
            n_labels=len(labels["deprel"]),
            label_scorer=shape.label_scorer,
        )
        if GRAPH_TASK in labels:
            scorers["graph"] = graph = Biaffine(
                "graph_",
                width,
                arc_width=shape.graph_arc_width,
                label_width=shape.graph_label_width,
                n_labels=len(labels[GRAPH_TASK]),
                label_scorer=shape.label_scorer,
            )
            nn.init.constant_(graph.distance_bias.weight, _EDGE_LOG_ODDS / DistanceBias.GAIN)
        self.scorers = nn.ModuleDict(scorers)
        self.layer_mix = nn.Parameter(torch.zeros(len(scorers), n_layers))
        # `reads_last_layer_only`, kept on the host so that a pass need not wait for the device.
        self._skips_mix = False
        self.register_load_state_dict_post_hook(Head._after_loading)

    def _after_loading(self, _incompatible_keys: object) -> None:
        self._skips_mix = not self.layer_mix.is_meta and self.reads_last_layer_only

    @torch.no_grad()
    def favour_layers(self, *, around: float) -> None:
        """Initialize each task's layer mix to peak at this share of the depth."""
        n_layers = self.layer_mix.shape[1]
        distances = (torch.arange(1, n_layers + 1) / n_layers - around).abs()
        for mix, scorer in zip(self.layer_mix, self.scorers.values(), strict=True):
            mix[:] = (-5 if isinstance(scorer, Biaffine) else -1.5) * distances
        self._skips_mix = self.reads_last_layer_only

    @torch.no_grad()
    def read_last_layer_only(self) -> None:
        """Training cannot undo this: the other layers get a weight of zero, and no gradient."""
        self.layer_mix[:, :-1] = IMPOSSIBLE
        self._skips_mix = True

    @property
    def reads_last_layer_only(self) -> bool:
        return bool((self.layer_mix.softmax(dim=-1)[:, :-1] == 0).all())

    def mix(self, by_layer: Tensor) -> list[Tensor]:
        """Each task's input: [batch, 1 + n_words, width]."""
        width = by_layer.shape[-1:]
        if self._skips_mix:
            return [functional.layer_norm(by_layer[-1], width)] * len(self.scorers)
        mixed = small_product(self.layer_mix.softmax(dim=-1), by_layer.flatten(1))
        return list(functional.layer_norm(mixed.unflatten(1, by_layer.shape[1:]), width))

    def forward(self, by_layer: Tensor) -> dict[str, Tensor]:
        """Each task's logits. For labels there are only vectors, since few arcs need them."""
        scores = {}
        for scorer, inputs in zip(self.scorers.values(), self.mix(by_layer), strict=True):
            assert isinstance(scorer, Scorer)
            features = functional.gelu(scorer.hidden(self._dropout(inputs, self.dropout)))
            scores.update(scorer(self._dropout(features, self.hidden_dropout)))
        return scores

    def biaffine(self, name: Literal["tree", "graph"]) -> Biaffine:
        scorer = self.scorers[name]
        assert isinstance(scorer, Biaffine)
        return scorer

    def biaffines(self) -> list[Biaffine]:
        return [scorer for scorer in self.scorers.values() if isinstance(scorer, Biaffine)]

    def word_logits(
        self, scores: dict[str, Tensor], words: Tensor, heads: Tensor
    ) -> dict[str, Tensor]:
        """[n_words, n_classes] for each tagging task, and for `deprel` at the given heads."""
        logits = {task: take_rows(scores[task], words).float() for task in tag_tasks(scores)}
        return {**logits, "deprel": self.biaffine("tree").label_logits(scores, words, heads)}

    def _dropout(self, states: Tensor, share: float) -> Tensor:
        """Dropout with one mask a sentence: on a CPU, one a word costs more than the products."""
        if not (self.training and share):
            return states
        return states * functional.dropout(torch.ones_like(states[:, :1]), share)


def word_indices(word_counts: np.ndarray, n_nodes: int) -> np.ndarray:
    """[all words], into the flattened nodes. A sentence's nodes are its root, words and padding.

    They are computed on the host, since selecting by a mask would wait for the device.
    """
    nodes = np.arange(n_nodes)
    return np.flatnonzero((nodes > 0) & (nodes <= word_counts[:, None]))


def head_logits(arcs: Tensor, word_counts: Tensor, words: Tensor) -> Tensor:
    """[all words, 1 + n_words], with padding and the word itself ruled out."""
    n_nodes = arcs.shape[1]
    heads = torch.arange(n_nodes, device=arcs.device)
    is_padding = heads > word_counts.index_select(0, words // n_nodes)[:, None]
    is_itself = heads == (words % n_nodes)[:, None]
    return take_rows(arcs, words).float().masked_fill(is_padding | is_itself, IMPOSSIBLE)
