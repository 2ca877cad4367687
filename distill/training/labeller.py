"""A teacher's outputs for plain sentences, as training examples."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from distill.encoding.batches import Batch
from distill.encoding.scores import IMPOSSIBLE
from distill.model.checkpoint import Checkpoint
from distill.model.devices import mixed_precision
from distill.model.head import head_logits, word_indices, word_mask
from distill.model.network import read_tensors, write_tensors
from distill.training.fitting import principal_directions
from distill.training.graph_targets import N_LABELLED_EDGES
from distill.training.loss import thirds
from distill.training.targets import N_CANDIDATES, Example, by_sentence, has_edges, target_type

PROJECTION = "state_projection.safetensors"

_STATE_WIDTH = 256
_SYNTAX_LAYERS = 9  # in a base-sized encoder, the layers above these add little to a parse


class Labeller:
    def __init__(self, teacher: Checkpoint) -> None:
        self._teacher = teacher
        self._layers = _taught_layers(teacher)
        stored = read_tensors(teacher.folder / PROJECTION)
        self._mean = stored["mean"].to(teacher.network.device)
        self._directions = stored["directions"].to(teacher.network.device)
        self.state_width = self._directions.shape[-1]

    @torch.no_grad()
    def label(self, sentences: Sequence[Sequence[str]]) -> list[Example]:
        network = self._teacher.network
        batch_pieces = 1024 if network.device.type == "cpu" else 16384
        examples: dict[int, Example] = {}
        with mixed_precision(network.device):  # once, so that the weights are converted once
            for group, arrays in self._teacher.batches(sentences, batch_pieces=batch_pieces):
                forms = [sentences[index] for index in group]
                found = self._label_batch(forms, network.tensors(arrays))
                examples.update(zip(group, found, strict=True))
        return [examples[index] for index in range(len(sentences))]

    def _label_batch(self, forms: list[Sequence[str]], batch: Batch[Tensor]) -> Iterator[Example]:
        by_layer = self._teacher.network.encoder(batch)
        targets = self._targets(self._teacher.network.head(by_layer), batch.word_counts)
        words = by_layer[self._layers][:, word_mask(batch.word_counts, by_layer.shape[2])]
        projected = (words - self._mean) @ self._directions  # [3, n_words, state_width]
        states = projected.transpose(0, 1).half().cpu().numpy()
        return map(Example, forms, by_sentence(targets, forms), by_sentence(states, forms))

    def _targets(self, scores: dict[str, Tensor], word_counts: Tensor) -> np.ndarray:
        arcs = head_logits(scores["arcs"], word_counts)
        targets = np.zeros(len(arcs), target_type(self._teacher.config.labels))
        heads = _keep_best(arcs, targets["head"])
        head, words = self._teacher.network.head, word_indices(word_counts, arcs.shape[1])
        for task, logits in head.word_logits(scores, words, heads[:, 0]).items():
            _keep_best(logits, targets[task])
        if has_edges(targets):
            arcs = head_logits(scores["graph_arcs"], word_counts)
            heads = _keep_best(arcs, targets["edges"], exclusive=False)[:, :N_LABELLED_EDGES]
            labels = [head.biaffine("graph").label_logits(scores, words, one) for one in heads.T]
            _keep_best(torch.stack(labels, dim=1), targets["edge_labels"])
            shares = targets["edges"]["probabilities"][:, :N_LABELLED_EDGES, None]
            targets["edge_labels"]["probabilities"] *= shares
        return targets


def _keep_best(logits: Tensor, candidates: np.ndarray, *, exclusive: bool = True) -> Tensor:
    """Fill in the candidates, and return their classes."""
    missing = max(0, N_CANDIDATES - logits.shape[-1])
    best, classes = functional.pad(logits, (0, missing), value=IMPOSSIBLE).topk(N_CANDIDATES)
    probabilities = best.softmax(dim=-1) if exclusive else best.sigmoid()
    # An impossible head may lie past the sentence's end, and so outside a later batch.
    classes *= probabilities > 0
    candidates["classes"] = classes.cpu().numpy()
    candidates["probabilities"] = probabilities.cpu().numpy()
    return classes


@torch.no_grad()
def word_states(model: Checkpoint, sentences: Sequence[Sequence[str]]) -> Tensor:
    """[n_layers, all words, hidden]"""
    states = []
    for _, arrays in model.batches(sentences):
        batch = model.network.tensors(arrays)
        with mixed_precision(model.network.device):
            by_layer = model.network.encoder(batch)
        states.append(by_layer[:, word_mask(batch.word_counts, by_layer.shape[2])].float())
    return torch.cat(states, dim=1)


def save_state_projection(teacher: Checkpoint, sentences: Sequence[Sequence[str]]) -> None:
    """Fix how the teacher's states are cut down for the layer loss, for all later labelling."""
    states = word_states(teacher, sentences)[_taught_layers(teacher)].cpu()
    mean = states.mean(dim=1, keepdim=True)
    directions = torch.stack([principal_directions(one, _STATE_WIDTH) for one in states - mean])
    directions /= ((states - mean) @ directions).std(dim=(1, 2), keepdim=True).clamp(min=1e-3)
    write_tensors({"mean": mean, "directions": directions}, teacher.folder / PROJECTION)


def _taught_layers(teacher: Checkpoint) -> list[int]:
    n_layers = teacher.config.encoder.layers
    return thirds(max(min(n_layers, _SYNTAX_LAYERS), n_layers * 3 // 4))
