"""The head that teacher and student share: a layer mix and a scorer for each task."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from distill.base.folders import HeadShape
from distill.encoding.decoding import IMPOSSIBLE
from distill.encoding.labels import LabelSets, tag_tasks
from distill.model.encoder import DistanceBias, is_present


class Scorer(nn.Module):
    """One task's layers. `hidden` is the only one that depends on the encoder's width."""

    def __init__(self, in_width: int, width: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(in_width, width)


class Tagger(Scorer):
    def __init__(self, task: str, in_width: int, width: int, n_classes: int) -> None:
        super().__init__(in_width, width)
        self.task = task
        self.output = nn.Linear(width, n_classes)

    def forward(self, features: Tensor) -> dict[str, Tensor]:
        return {self.task: self.output(features)}


class Biaffine(Scorer):
    """Scores every arc. For labels it gives vectors, to be multiplied for chosen arcs only."""

    def __init__(self, in_width: int, shape: HeadShape, n_labels: int) -> None:
        self.widths = [shape.arc_width, shape.arc_width, shape.label_width, shape.label_width]
        super().__init__(in_width, sum(self.widths))
        self.n_labels = n_labels
        self.arc_scale = shape.arc_width**-0.25
        self.label_scale = shape.label_width**-0.125
        self.arc_query = nn.Linear(shape.arc_width, shape.arc_width)
        self.label_query = nn.Linear(shape.label_width, n_labels * (shape.label_width + 1))
        self.distance_bias = DistanceBias(1, reach=20)
        for parameter in (*self.arc_query.parameters(), *self.label_query.parameters()):
            nn.init.zeros_(parameter)

    def forward(self, features: Tensor) -> dict[str, Tensor]:
        arc_dependents, arc_heads, label_dependents, label_heads = features.split(self.widths, -1)
        arcs = (self.arc_scale * self.arc_query(arc_dependents)) @ arc_heads.transpose(1, 2)
        return {
            "arcs": arcs + self.distance_bias(features.shape[1]),
            "label_queries": self.label_query(label_dependents).unflatten(-1, (self.n_labels, -1)),
            # The constant gives each label a term that depends on the dependent alone.
            "label_keys": functional.pad(self.label_scale * label_heads, (0, 1), value=1.0),
        }


class Head(nn.Module):
    def __init__(self, shape: HeadShape, labels: LabelSets, *, n_layers: int, width: int) -> None:
        super().__init__()
        self.dropout = 0.0
        scorers: dict[str, Scorer] = {
            task: Tagger(task, width, shape.tag_width, len(labels[task]))
            for task in tag_tasks(labels)
        }
        scorers["tree"] = Biaffine(width, shape, len(labels["deprel"]))
        self.scorers = nn.ModuleDict(scorers)
        self.layer_mix = nn.Parameter(torch.zeros(len(scorers), n_layers))

    @torch.no_grad()
    def favour_layers(self, *, around: float) -> None:
        """Start the mixes near this share of the depth, the tree's most narrowly."""
        n_layers = self.layer_mix.shape[1]
        distances = (torch.arange(1, n_layers + 1) / n_layers - around).abs()
        self.layer_mix[:] = -1.5 * distances
        self.layer_mix[-1] = -5 * distances

    def mix(self, by_layer: Tensor) -> Tensor:
        """Each task's input: [n_tasks, batch, 1 + n_words, width]."""
        mixed = torch.tensordot(self.layer_mix.softmax(dim=-1), by_layer, dims=1)
        return functional.layer_norm(mixed, mixed.shape[-1:])

    def forward(self, by_layer: Tensor) -> dict[str, Tensor]:
        """The scores that `distill.encoding.decoding.Scores` describes."""
        mixed = self.mix(by_layer)
        if self.training and self.dropout:
            # One mask a sentence: a mask for every word costs more than the products on a CPU.
            mixed = mixed * functional.dropout(torch.ones_like(mixed[:, :, :1]), self.dropout)
        scores = {}
        for scorer, inputs in zip(self.scorers.values(), mixed, strict=True):
            assert isinstance(scorer, Scorer)
            scores.update(scorer(functional.gelu(scorer.hidden(inputs))))
        return scores


def word_mask(word_counts: Tensor, n_nodes: int) -> Tensor:
    """[batch, 1 + n_words]: true for words, false for the root and padding."""
    mask = is_present(word_counts + 1, n_nodes)
    mask[:, 0] = False
    return mask


def head_logits(scores: dict[str, Tensor], word_counts: Tensor) -> Tensor:
    """[all words, 1 + n_words], with padding and the word itself ruled out."""
    arcs = scores["arcs"].float()
    n_nodes = arcs.shape[1]
    itself = torch.eye(n_nodes, dtype=torch.bool, device=arcs.device)
    impossible = ~is_present(word_counts + 1, n_nodes)[:, None, :] | itself
    return arcs.masked_fill(impossible, IMPOSSIBLE)[word_mask(word_counts, n_nodes)]


def word_logits(scores: dict[str, Tensor], word_counts: Tensor, heads: Tensor) -> dict[str, Tensor]:
    """[all words, n_classes] for each tagging task, and for `deprel` at the given heads."""
    mask = word_mask(word_counts, scores["arcs"].shape[1])
    all_heads = torch.zeros_like(mask, dtype=torch.long).masked_scatter(mask, heads)
    keys = scores["label_keys"].take_along_dim(all_heads[..., None], dim=1)
    logits = {task: scores[task] for task in tag_tasks(scores)}
    logits["deprel"] = (scores["label_queries"] * keys[:, :, None, :]).sum(dim=-1)
    return {task: values[mask].float() for task, values in logits.items()}
