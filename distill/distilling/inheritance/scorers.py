"""Inheriting the head: each scorer keeps as many of the teacher's features as it has room for."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate

import torch
from torch import Tensor, nn
from torch.nn import functional

from distill.distilling.inheritance.view import Sample, TeacherView
from distill.model.encoder import take_rows
from distill.model.head import Biaffine, Tagger, diagonal_features, head_logits, word_indices
from distill.model.network import Network
from distill.model.ridge import fit_classifier, needed_neurons, ridge

ByLayer = Sequence[Sequence[Tensor]]  # the states of slots, by layer and then by batch
FitFeatures = Callable[[nn.Linear, Tensor, Tensor, Tensor], None]  # as `Fitter` has it


def inherit_head(
    student: Network, by_layer: ByLayer, view: TeacherView, fit_features: FitFeatures
) -> None:
    """`by_layer` are the student's states. A scorer wider than the teacher's stays random."""
    teacher, slots = view.teacher, Sample(view.batches, on_pieces=False)
    teacher_layers = [slots.pooled(outputs) for outputs in view.inputs[1:]]

    @cache
    def teacher_scores() -> list[dict[str, Tensor]]:
        by_batch = zip(slots.batches, zip(*teacher_layers, strict=True), strict=True)
        words = ([take_rows(one, batch.word_slots) for one in layers] for batch, layers in by_batch)
        return [teacher.head(teacher.encoder.standardise(torch.stack(one))) for one in words]

    for scorer, old, inputs, old_inputs in zip(
        student.head.scorers.values(),
        teacher.head.scorers.values(),
        _task_inputs(student, by_layer, slots),
        _task_inputs(teacher, teacher_layers, slots),
        strict=True,
    ):
        assert isinstance(scorer, Tagger | Biaffine) and isinstance(old, Tagger | Biaffine)
        if any(own > theirs for own, theirs in zip(scorer.widths, old.widths, strict=True)):
            continue
        wanted = old.hidden(old_inputs)
        features = functional.gelu(wanted).split(old.widths, dim=-1)
        if isinstance(scorer, Tagger) and isinstance(old, Tagger):
            kept = [_narrow(scorer.output, old.output.weight, old.output.bias, features[0])]
        else:
            assert isinstance(scorer, Biaffine) and isinstance(old, Biaffine)
            kept = _inherit_arcs(scorer, old, *features[:2])
            of_labels = (features[2] * features[3]).var(dim=0).topk(scorer.widths[2]).indices
            kept += [of_labels.sort().values] * 2
            if (scorer.is_diagonal, scorer.widths[2]) == (old.is_diagonal, old.widths[2]):
                scorer.label_layer.load_state_dict(old.label_layer.state_dict())
            elif scorer.is_diagonal:
                _fit_diagonal_labels(scorer, old, kept[2], teacher_scores(), slots)
        starts = accumulate(old.widths, initial=0)
        rows = torch.cat([start + indices for start, indices in zip(starts, kept, strict=False)])
        fit_features(scorer.hidden, old.hidden.weight[rows], inputs, wanted[:, rows])


def _task_inputs(network: Network, by_layer: ByLayer, slots: Sample) -> list[Tensor]:
    """By task: [all slots, width]. Mixing a batch at a time spares three copies of a trace."""
    by_batch = [
        network.head.mix(network.encoder.standardise(torch.stack(layers)))
        for layers in zip(*by_layer, strict=True)
    ]
    return [slots.rows(task) for task in zip(*by_batch, strict=True)]


def _narrow(layer: nn.Linear, weight: Tensor, bias: Tensor, features: Tensor) -> Tensor:
    """Have the layer do with some of the features what these weights do with all. Returns which."""
    kept = needed_neurons(features, weight.square().sum(dim=0), layer.in_features)
    rebuilding, offset = _rebuilding(features, kept)
    layer.weight.copy_(weight @ rebuilding.T)
    layer.bias.copy_(bias + weight @ offset)
    return kept


def _rebuilding(features: Tensor, kept: Tensor) -> tuple[Tensor, Tensor]:
    """The weight and bias that give all the features from the kept ones."""
    weight, bias = ridge(features[:, kept], features)
    weight[:, kept], bias[kept] = torch.eye(len(kept), device=weight.device), 0
    return weight, bias


def _inherit_arcs(
    scorer: Biaffine, old: Biaffine, dependents: Tensor, heads: Tensor
) -> list[Tensor]:
    """Returns the features that it keeps, of dependents and of heads."""
    scorer.distance_bias.load_state_dict(old.distance_bias.state_dict())
    effects = old.arc_query(dependents).square().mean(dim=0)
    of_heads = needed_neurons(heads, effects, scorer.widths[1])
    # With each row negated as well, the fit has no bias, for which a query has no place.
    rebuilding, _ = _rebuilding(torch.cat([heads, -heads]), of_heads)
    rebuilding *= old.arc_scale / scorer.arc_scale
    weight, bias = rebuilding @ old.arc_query.weight, rebuilding @ old.arc_query.bias
    return [_narrow(scorer.arc_query, weight, bias, dependents), of_heads]


def _fit_diagonal_labels(
    scorer: Biaffine, old: Biaffine, kept: Tensor, scores: list[dict[str, Tensor]], slots: Sample
) -> None:
    """To the old scorer's distributions, at its best arcs."""
    pairs = zip(scores, slots.batches, strict=True)
    found = [_vectors_of_best_arcs(old, of_batch, batch.word_counts) for of_batch, batch in pairs]
    dependents, keys = map(torch.cat, zip(*found, strict=True))
    own_keys = functional.pad(keys[:, kept] * scorer.label_scale / old.label_scale, (0, 1))
    features = diagonal_features(dependents[:, kept], own_keys)
    fit_classifier(scorer.label_output, features, old.score_labels(dependents, keys))


def _vectors_of_best_arcs(
    scorer: Biaffine, scores: dict[str, Tensor], word_counts: Tensor
) -> tuple[Tensor, Tensor]:
    arcs = scores[f"{scorer.prefix}arcs"]
    indices = word_indices(word_counts.cpu().numpy(), arcs.shape[1])
    words = torch.from_numpy(indices).to(arcs.device)
    return scorer.label_vectors(scores, words, head_logits(arcs, word_counts, words).argmax(dim=-1))
