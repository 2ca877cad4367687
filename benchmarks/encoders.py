"""What our own code for BERT's layers gains over the general way through transformers.

python benchmarks/encoders.py speed FILE.conllu [--encoder NAME]
python benchmarks/encoders.py inheritance RUN --treebank T [--words N]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
import transformers
from measuring import add_command, save_result

from distill.data.held_out import HeldOut
from distill.distilling.inheritance.from_states import StateFitter
from distill.distilling.inheritance.from_weights import WeightFitter
from distill.distilling.student_data import StudentData, load_like_teacher
from distill.distilling.student_start import StudentBuilder
from distill.distilling.student_training import teach
from distill.formats.folders import LABELS, TEACHER
from distill.formats.recipes import StudentRecipe, TeacherRecipe, parse_settings
from distill.model.checkpoint import Checkpoint
from distill.model.devices import mixed_precision
from distill.model.encoder import BaseEncoder
from distill.model.low_rank import add_updates
from distill.model.onnx.int8_teacher import Int8Encoder
from distill.model.pretrained import Pretrained
from distill.model.transformers_encoder import TransformersEncoder, transformers_shape
from distill.runtime.accuracy import accuracy
from distill.runtime.batches import Batch, Batcher
from distill.runtime.pieces import PieceSplitter
from distill.teaching.label_cache import LabelCache
from distill.teaching.labeller import Labeller
from distill.training.workspace import Workspace
from distill.ud.conllu import read_conllu
from distill.ud.samples import count_words, sample_of

_INHERITANCE_WORDS = 8000


def speed(given: argparse.Namespace) -> None:
    """Words a second of an encoder of BERT's kind, in our class and in that of transformers."""
    pretrained, recipe = Pretrained.fetch(given.encoder), TeacherRecipe.load()
    sentences = sample_of(list(read_conllu(given.file)), given.words)
    splitter = PieceSplitter(pretrained.tokenizer())
    batcher, split = (
        Batcher(splitter, pretrained.shape),
        [splitter.split(s.forms) for s in sentences],
    )
    groups = batcher.plan(split, batch_pieces=recipe.batch_pieces)
    batches = [batcher.batch([split[index] for index in group]) for group in groups]

    def words_a_second(work: Callable[[], object]) -> int:
        seconds = []
        for _ in range(2):
            start = time.perf_counter()
            work()
            seconds.append(time.perf_counter() - start)
        return round(count_words(sentences) / min(seconds))

    def measure(encoder: BaseEncoder) -> dict[str, int]:
        int8 = Int8Encoder(encoder, batches[::2])
        labelling = words_a_second(lambda: list(int8.encode(batches)))
        n_frozen = min(recipe.frozen_layers, encoder.shape.layers - 1)
        add_updates(encoder.requires_grad_(False).layers_from(n_frozen), recipe.rank)

        def train() -> None:
            for batch in batches:
                with mixed_precision(torch.device("cpu")):
                    states = encoder(Batch(*map(torch.from_numpy, batch)))
                states.sum().backward()

        return {"labelling": labelling, "training": words_a_second(train)}

    model = transformers.AutoModel.from_pretrained(pretrained.folder)
    general = TransformersEncoder(transformers_shape(model.config, window=recipe.window), model)
    figures = {"ours": measure(pretrained.encoder()), "transformers": measure(general)}
    save_result("encoder-speed", {"encoder": pretrained.name, **figures}, save=given.save)


def inheritance(given: argparse.Namespace) -> None:
    """Dev LAS of a finished run's student after each form of inheritance, and equal training."""
    teacher = Checkpoint.load(given.run / TEACHER)
    gold, split = load_like_teacher(given.treebank, teacher.folder, split=None, encoding=None)
    cache = LabelCache.of_teacher(given.run / LABELS, teacher.config)
    held_out = HeldOut.of(treebank=gold, teacher=teacher.folder)
    data = StudentData(teacher.folder, gold, split, held_out, cache)
    settings = {**parse_settings(given.set), "epochs": given.words / data.words_an_epoch()}
    recipe, builder = (
        StudentRecipe.load(settings=settings),
        StudentBuilder(teacher, data, cache, 0, ""),
    )
    fitters = {"none": None, "states": StateFitter, "weights": WeightFitter}

    figures = {}
    for form in given.forms:
        torch.manual_seed(0)
        model = builder.with_random_weights(recipe)
        if fitter := fitters[form]:
            fitter(
                model.network, builder.view(recipe, model, builder.teacher, _INHERITANCE_WORDS)
            ).fit()
        before = accuracy(model.parser(), gold.dev)["LAS"]
        with tempfile.TemporaryDirectory() as folder:
            options = {"cache": cache, "state_width": Labeller(teacher).state_width, "seed": 0}
            teach(model, recipe, data, Workspace(Path(folder)), **options, reserve=0)
        figures[form] = {"untrained": before, "trained": accuracy(model.parser(), gold.dev)["LAS"]}
    facts = {"encoder": teacher.config.pretrained, "words": given.words, "dev_LAS": figures}
    save_result(f"inheritance-{gold.name}", facts, save=given.save)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    command = add_command(commands, "speed", speed)
    command.add_argument("file", type=Path)
    command.add_argument("--encoder", default=TeacherRecipe.load().encoder)
    command.add_argument("--words", type=int, default=2000)

    command = add_command(commands, "inheritance", inheritance)
    command.add_argument("run", type=Path)
    command.add_argument("--treebank", required=True)
    command.add_argument("--words", type=int, default=200_000, help="to train each student on")
    forms = ["none", "states", "weights"]
    command.add_argument("--forms", nargs="+", choices=forms, default=forms)
    command.add_argument("--set", action="append", default=[], help="changes the student's recipe")
    given = parser.parse_args()
    given.function(given)


if __name__ == "__main__":
    main()
