"""Starting a teacher from another one: whether that fits, and what carries over."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch

from distill.base.arguments import short_name
from distill.formats.finding import find_any_teacher
from distill.formats.folders import LabelSets, ModelConfig, PretrainedSource, StartRecord
from distill.formats.older.migrations import with_later_keys
from distill.model.checkpoint import Checkpoint
from distill.model.encoder import DistanceBias
from distill.model.head import Head, Tagger, head_logits, word_indices
from distill.model.network import Network
from distill.model.reopening import carry_over_head, rows_by_class
from distill.model.ridge import ridge
from distill.runtime.enhanced.templates import GRAPH_TASK
from distill.runtime.labels import with_new_classes
from distill.runtime.tasks import MAX_CLASSES
from distill.ud.universal import RELATIONS, UPOS, without_subtype

NO_START = "none"

# The recipe keys, besides the encoder, that a teacher's weights depend on.
_FIXED_KEYS = (
    *("keep_layers", "window", "rank", "word_vector", "mix_layers"),
    *("tag_width", "arc_width", "label_width", "label_scorer"),
)
_GRAPH_KEYS = "graph_arc_width", "graph_label_width"


@dataclass(frozen=True)
class HeadStart:
    """A finished teacher, whose updates and head a new one begins with."""

    name: str  # as the user gave it, without its folders
    folder: Path
    config: ModelConfig

    @classmethod
    def find(cls, teacher: str) -> Self:
        return cls(short_name(teacher), *find_any_teacher(teacher))

    def fixed_values(self) -> dict[str, Any]:
        """What a recipe must have to start from it."""
        config, source = self.config, self.config.pretrained_source
        recipe = with_later_keys(config.recipe)
        keys = (*_FIXED_KEYS, *_GRAPH_KEYS) if config.graph else _FIXED_KEYS
        values = {key: recipe[key] for key in keys if key in recipe}
        return {"encoder": source.location if source else config.pretrained, **values}

    def conflict(self, recipe: Mapping[str, Any], encoder: PretrainedSource) -> str | None:
        """The first key by which a recipe does not fit. A copy of the same encoder does fit."""
        fixed, own = self.fixed_values(), self.config.pretrained_source
        if own and own.checksum == encoder.checksum:
            del fixed["encoder"]
        differing = [key for key, value in fixed.items() if recipe[key] != value]
        if not differing and own and own.checksum != encoder.checksum:
            return "encoder"
        return differing[0] if differing else None

    def load(self, encoder: PretrainedSource, device: torch.device, *, merge: bool) -> Checkpoint:
        config = self.config
        if config.pretrained_source:
            config = config.model_copy(update={"pretrained_source": encoder})
        return Checkpoint.load(self.folder, device, merge=merge, config=config)

    def record(self) -> StartRecord:
        config = self.config
        sources = [config.treebank, config.treebank.entities, *config.helpers]
        licences = [source.licence for source in sources if source and source.licence]
        licences += config.teacher_start.licences if config.teacher_start else []
        return StartRecord(
            name=self.name,
            licences=list(dict.fromkeys(licences)),
            unseen_scores=config.unseen_scores,
        )


def with_borrowed_classes(own: LabelSets, borrowed: LabelSets) -> dict[str, list[str]]:
    """A treebank's classes, and those of a start or of helpers that it may lack only by chance.

    Those are UD's tags and relations, unless the treebank follows another scheme, and the feature
    bundles that are made of its own features.
    """
    labels = {task: list(classes) for task, classes in own.items()}
    for task, universal in (("upos", UPOS), ("deprel", RELATIONS)):
        if task in own and universal.issuperset(map(without_subtype, own[task])):
            more = filter(universal.__contains__, borrowed.get(task, ()))
            labels[task] = with_new_classes(own[task], more)
    if "feats" in own:
        pairs = set(_pairs_in(own["feats"]))
        bundles = [name for name in borrowed.get("feats", ()) if pairs.issuperset(name.split("|"))]
        labels["feats"] = with_new_classes(own["feats"], bundles)[:MAX_CLASSES]
    return labels


def replace_head(network: Network, labels: LabelSets, config: ModelConfig) -> None:
    """Give a start's network, which has these `labels`, the tasks and classes of `config`."""
    old, shape = network.head, config.encoder
    head = Head(config.head, config.labels, n_layers=shape.layers, width=shape.hidden)
    subtypes = {relation: without_subtype(relation) for relation in config.labels["deprel"]}
    carry_over_head(old, labels, head, config.labels, {"deprel": subtypes})
    network.head = head.to(old.layer_mix.device)
    if "feats" in labels and "feats" in config.labels:
        _compose_new_bundles(old, labels["feats"], head, config.labels["feats"])


@torch.no_grad()
def copy_tree_scorer(model: Checkpoint, sentences: Sequence[Sequence[str]]) -> None:
    """Let a new scorer of enhanced graphs begin as that of trees, if the two have the same widths.

    Most edges are tree arcs, which a random scorer takes all of a short training to learn.
    """
    labels, head = model.config.labels, model.network.head
    tree, graph = head.biaffine("tree"), head.biaffine("graph")
    if graph.widths != tree.widths:
        return
    templates = list(labels[GRAPH_TASK])
    relations = {name: without_subtype(name.rpartition(">")[2]) for name in templates}
    weights = tree.state_dict()
    layer = "label_output" if tree.is_diagonal else "label_query"
    weights[f"{layer}.weight"], weights[f"{layer}.bias"] = rows_by_class(
        tree.label_layer.weight, tree.label_layer.bias, list(labels["deprel"]), templates, relations
    )
    graph.load_state_dict(weights)

    # A tree's scores only rank the heads, where a graph's are above zero for an edge. So zero is
    # moved to halfway between a word's best head and its second.
    best_two = []
    for _, arrays in model.batches([forms for forms in sentences if len(forms) > 1]):
        batch = model.network.tensors(arrays)
        arcs = model.network(batch)["arcs"]
        words = torch.from_numpy(word_indices(arrays.word_counts, arcs.shape[1])).to(arcs.device)
        best_two.append(head_logits(arcs, batch.word_counts, words).topk(2).values)
    if best_two:
        graph.distance_bias.weight.sub_(torch.cat(best_two).mean() / DistanceBias.GAIN)


@torch.no_grad()
def _compose_new_bundles(old: Head, known: Sequence[str], new: Head, wanted: Sequence[str]) -> None:
    """Bundles seldom carry over between languages, but their features do.

    So the known bundles' weights are regressed on their features, which gives those of a new one.
    """
    taggers = old.scorers["feats"], new.scorers["feats"]
    assert isinstance(taggers[0], Tagger) and isinstance(taggers[1], Tagger)
    source, target, pairs = taggers[0].output, taggers[1].output, _pairs_in(known)

    def incidence(bundles: Sequence[str]) -> torch.Tensor:
        rows = [[pair in own for pair in pairs] for own in (name.split("|") for name in bundles)]
        return torch.tensor(rows).to(source.weight)

    weight, bias = ridge(incidence(known), torch.cat([source.weight, source.bias[:, None]], dim=1))
    composed, is_known = incidence(wanted) @ weight + bias, set(known)
    rows = [index for index, name in enumerate(wanted) if name not in is_known]
    target.weight[rows], target.bias[rows] = composed[rows, :-1], composed[rows, -1]


def _pairs_in(bundles: Iterable[str]) -> list[str]:
    return sorted({pair for bundle in bundles for pair in bundle.split("|")})
