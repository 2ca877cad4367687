"""Loading a student or an exported parser for further training, and adding labels to it."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from distill.formats.folders import GRAPH, TOKENIZER, LabelSets, ModelConfig, read_config
from distill.model.checkpoint import Checkpoint
from distill.model.head import Biaffine, Head, Tagger
from distill.model.network import Network
from distill.model.onnx.stored_weights import read_network
from distill.runtime.enhanced.templates import GRAPH_TASK
from distill.runtime.labels import class_indices
from distill.runtime.lemmas.lexicon import Lexicon
from distill.runtime.pieces import PieceSplitter

_NEW_CLASS_BIAS_DROP = 0.5  # in logits

# By task, for a new class: the existing class that is most often predicted for it.
SimilarClasses = Mapping[str, Mapping[str, str]]


def reopen(folder: Path, device: torch.device | str = "cpu") -> Checkpoint:
    """A student's or a parser's folder as a student in fp32. Int8 weights keep their rounding."""
    config = read_config(folder)
    if config.kind != "parser":
        return Checkpoint.load(folder, device)
    network = read_network(config, folder / GRAPH).to(device)
    config.kind, config.precision = "student", "fp32"
    splitter = PieceSplitter.load(folder / TOKENIZER)
    return Checkpoint(folder, config, network, splitter, Lexicon.load(folder))


def with_classes(
    network: Network, labels: LabelSets, config: ModelConfig, similar: SimilarClasses | None = None
) -> Network:
    """A copy of a network that has these `labels`, with the tasks and classes of `config`.

    Its predictions stay the same. A new class copies the weights of its similar class, or else the
    mean of all classes, with a lower bias. A new task starts at random.
    """
    changed = Network(config)
    changed.encoder.load_state_dict(network.encoder.state_dict())
    carry_over_head(network.head, labels, changed.head, config.labels, similar)
    return changed.to(network.device).eval()


def carry_over_head(
    head: Head,
    labels: LabelSets,
    changed: Head,
    changed_labels: LabelSets,
    similar: SimilarClasses | None = None,
) -> None:
    """Give a new head the weights of one of the same widths, as `with_classes` describes."""
    weights, old = changed.state_dict(), head.state_dict()
    weights.update((name, old[name]) for name in old.keys() & weights.keys())

    scorers = list(head.scorers)
    layer_names = {layer: name for name, layer in changed.named_modules()}
    mixes = []
    for name, scorer in changed.scorers.items():
        assert isinstance(scorer, Tagger | Biaffine)
        mixes.append(old["layer_mix"][scorers.index(name if name in scorers else "tree")])
        if name not in scorers:
            continue
        task = {"tree": "deprel", "graph": GRAPH_TASK}.get(name, name)
        layer = layer_names[scorer.label_layer if isinstance(scorer, Biaffine) else scorer.output]
        weights[f"{layer}.weight"], weights[f"{layer}.bias"] = rows_by_class(
            old[f"{layer}.weight"],
            old[f"{layer}.bias"],
            list(labels[task]),
            list(changed_labels[task]),
            (similar or {}).get(task, {}),
        )
    weights["layer_mix"] = torch.stack(mixes)
    changed.load_state_dict(weights)


def rows_by_class(
    weight: Tensor,
    bias: Tensor,
    old: list[str],
    new: list[str],
    similar: Mapping[str, str],
) -> tuple[Tensor, Tensor]:
    """A class has one row, or in a full biaffine scorer several, the last for its constant."""
    weight, bias = weight.unflatten(0, (len(old), -1)), bias.unflatten(0, (len(old), -1))
    weight = torch.cat([weight, weight.mean(dim=0, keepdim=True)])
    bias = torch.cat([bias, bias.mean(dim=0, keepdim=True)])
    index = class_indices(old)
    mean = len(old)
    sources = [index.get(name, index.get(similar.get(name, name), mean)) for name in new]
    if new[: len(old)] == old:  # by position, since a name may occur several times
        sources[: len(old)] = range(len(old))
    weight, bias = weight[sources], bias[sources]
    is_new = torch.tensor([name not in index for name in new], device=bias.device)
    bias[is_new, -1] -= _NEW_CLASS_BIAS_DROP
    return weight.flatten(0, 1), bias.flatten()
