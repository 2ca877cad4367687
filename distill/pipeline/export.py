"""Turning a checkpoint into a parser that runs without torch."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import get_args

from distill.base.cores import obeys_threads
from distill.base.errors import InputError
from distill.base.files import folder_size_mib
from distill.base.progress import activity, say
from distill.base.writing import check_writable
from distill.data.stored_splits import read_split, read_treeless
from distill.data.treebank import Treebank
from distill.formats.finding import find_model
from distill.formats.folders import (
    CARD,
    GRAPH,
    TOKENIZER,
    ModelConfig,
    Precision,
    read_config,
    verify_files,
    write_config,
)
from distill.formats.own_parser import check_parser_replaceable
from distill.formats.resources import released_teachers
from distill.model.checkpoint import Checkpoint, copy_segmenter
from distill.model.devices import default_threads, using_threads
from distill.model.onnx.export import check_exportable, to_onnx
from distill.model.onnx.float_layers import NOTABLE_LOSS, int8_graph
from distill.pipeline.replacing import replace_if_better, scratch_folder_for
from distill.reporting.model_card import model_card
from distill.runtime.accuracy import accuracy, calibrate_confidence, raw_accuracy
from distill.runtime.lemmas.lexicon import Lexicon
from distill.runtime.load import load
from distill.training.finishing import is_worse_on_dev
from distill.ud.sentence import Sentence

logger = logging.getLogger(__name__)


@obeys_threads
def export(
    checkpoint: str | Path,
    *,
    out: str | Path,
    precision: Precision = "int8",
    threads: int | None = None,
) -> Path:
    """Write a parser folder and score it. Returns that folder.

    Args:
        checkpoint: The folder of a student or a teacher, or of a run, whose student is taken.
        out: The folder to write. It may be new, empty, or an unchanged parser, which is replaced.
        precision: "int8", "fp16" or "fp32". If int8 costs over 1 LAS on dev, the
            layers that cause it stay in fp32.
        threads: The most cores to use; all by default.
    """
    if precision not in get_args(Precision):
        raise InputError(f"{precision!r} is none of int8, fp16 and fp32", "--precision")
    with using_threads(default_threads()):
        _export(find_model(checkpoint, in_run="student"), Path(out), precision)
    return Path(out)


def export_if_better(student: Path, parser: Path, treebank: Treebank) -> None:
    """Replace a parser by a student's, unless it is that student's already or is better on dev."""

    def is_worse(new: Path, old: Path) -> bool:
        return is_worse_on_dev(load(new), load(old), treebank, place=old)

    if read_config(student).identity != read_config(parser).identity:
        _export(student, parser, "int8", is_worse)


@activity("parser: exporting and scoring")
def _export(
    source: Path,
    target: Path,
    precision: Precision,
    is_worse: Callable[[Path, Path], bool] = lambda new, old: False,
) -> None:
    check_writable(target)
    check_parser_replaceable(target)
    verify_files(source, read_config(source))
    if source in released_teachers().values():
        cause = "is released without the sentences that an export needs; distill a parser from it"
        raise InputError(f"{cause} with `distill run`", source.name)
    model = Checkpoint.load(source)
    check_exportable(model.network, precision, str(source))

    calibration = [sentence.forms for sentence in read_split(source, "calibration")]
    with scratch_folder_for(target) as folder:
        config = write_parser(model, folder, precision, calibration, read_split(source, "dev"))
        parser, gold = load(folder), read_split(source, config.split)
        config.scores = accuracy(parser, gold, read_treeless(source, config.split))
        # A teacher's parses have the words and sentences that this very segmenter finds.
        config.raw_scores = None if config.is_scored_by_agreement else raw_accuracy(parser, gold)
        write_card(config, folder)
        if not replace_if_better(target, folder, is_worse=is_worse):
            return
    las, before = config.scores["LAS"], model.config.scores.get("LAS", 0)
    if before - las > NOTABLE_LOSS:
        message = "On %s, %s scored %.1f points below the checkpoint, which fp32 would match."
        logger.warning(message, config.split, precision, before - las)
    raw = f", {config.raw_scores['LAS']:.2f} from running text" if config.raw_scores else ""
    say(f"parser: {config.score_name} {las:.2f} in {precision}{raw}, saved in {target}")


def write_parser(
    model: Checkpoint,
    folder: Path,
    precision: Precision,
    calibration: list[list[str]],
    dev: Sequence[Sentence] = (),
) -> ModelConfig:
    """All but the card. The config, which is returned, still has the checkpoint's scores.

    Without `dev`, int8 is used for every layer, whatever that costs, and confidence is not
    calibrated.
    """
    samples = (batch for _, batch in model.batches(calibration, batch_pieces=512))
    if precision == "int8":
        graph, in_floats = int8_graph(model, samples, dev)
        if in_floats:
            cause = f"int8 would cost over {NOTABLE_LOSS:g} LAS on dev"
            say(f"parser: {cause}, so it keeps in fp32: {', '.join(in_floats)}")
    else:
        graph = to_onnx(model.network, precision, samples)
    (folder / GRAPH).write_bytes(graph)
    model.splitter.save(folder / TOKENIZER)
    model.lexicon.save(folder)
    copy_segmenter(model.folder, folder)
    config = model.config.model_copy(update={"kind": "parser", "precision": precision})
    config.calibration = None
    write_config(config, folder)
    if dev:
        config.calibration = calibrate_confidence(load(folder), dev)
        write_config(config, folder)
    return config


def write_card(config: ModelConfig, folder: Path) -> None:
    """The last step of a parser's folder. It writes the config too, with the final scores."""
    write_config(config, folder)
    dictionaries = (name for one in Lexicon.load(folder).dictionaries for name in one.names)
    card = model_card(config, folder_size_mib(folder), list(dict.fromkeys(dictionaries)))
    (folder / CARD).write_text(card, encoding="utf-8", newline="\n")
    write_config(config, folder)  # again, for the card's checksum
    (folder / CARD).touch()  # a config that is newer than all other files counts as edited
