"""How many words a second a GPU trains, labels and parses.

python benchmarks/gpu.py TREEBANK --corpus C --out DIR [--device cuda] [--seconds 55]

The teacher has XLM-R base's shape and pieces, but random weights, so nothing is downloaded. Each
stage gets `--seconds`, and the batches that a long training would choose on this device.
"""

import time
from pathlib import Path
from typing import Any

import transformers
from measuring import argument_parser, corpus_paragraphs, save_result
from tokenizers import Tokenizer

import distill
from distill.base.files import read_lines
from distill.formats.finding import find_model
from distill.formats.folders import read_config, tokenizer_file
from distill.formats.recipes import Recipe, StudentRecipe, TeacherRecipe
from distill.model.devices import choose_device, training_batch
from distill.pipeline.record import seconds_spent_in
from distill.runtime.pieces import END, MASK, START, UNKNOWN
from distill.teaching.label_cache import LabelCache


def save_random_encoder(folder: Path) -> None:
    tokenizer = Tokenizer.from_str("\n".join(read_lines(tokenizer_file(find_model("multi")))))
    special = {"cls_token": START, "sep_token": END, "unk_token": UNKNOWN, "mask_token": MASK}
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, pad_token="<padding piece>", **special
    ).save_pretrained(folder)
    config = transformers.XLMRobertaConfig(
        vocab_size=tokenizer.get_vocab_size(),
        max_position_embeddings=514,
    )
    transformers.XLMRobertaModel(config).save_pretrained(folder)


def batch_setting(recipe: Recipe, device: str) -> dict[str, int]:
    grown = training_batch(recipe.batch_pieces, choose_device(device), n_words=1e9)
    return {"batch_pieces": grown}


def training_speed(model: Path) -> int:
    """Over its steps alone."""
    last = read_config(model).dev_curve[-1]
    return round(last.words / max(last.seconds, 0.1))  # a curve counts in tenths


def parsing_speed(name: str, paragraphs: list[str], **settings: Any) -> int:
    """From running text to CoNLL-U."""
    parser = distill.load(name, **settings)
    parser.parse(" ".join(paragraphs[:20]))  # to warm up
    start, n_words = time.perf_counter(), 0
    for sentence in parser.annotate(parser.segmenter.segment("\n\n".join(paragraphs[20:]))):
        sentence.to_conllu()
        n_words += len(sentence)
    return round(n_words / (time.perf_counter() - start))


def main() -> None:
    options = argument_parser(__doc__)
    options.add_argument("treebank")
    options.add_argument("--corpus", type=Path, required=True, help="with a sentence a line")
    options.add_argument("--device", default="cuda")
    options.add_argument("--encoder", help="in place of the random one")
    options.add_argument("--student", default="default", help="its recipe")
    options.add_argument("--parser", default="en")
    options.add_argument("--seconds", type=float, default=55)
    options.add_argument("--parsed-words", type=int, default=150_000)
    options.add_argument("--out", type=Path, required=True)
    given = options.parse_args()

    encoder, teacher, labels, student = (
        given.out / name for name in ("encoder", "teacher", "labels", "student")
    )
    if given.encoder:
        encoder = given.encoder
    else:
        save_random_encoder(encoder)
    each = {"device": given.device, "time_budget": given.seconds}
    trained = {"treebank": given.treebank, **each}
    settings = batch_setting(TeacherRecipe.load(), given.device)
    distill.teacher(encoder=encoder, start="none", out=teacher, settings=settings, **trained)
    distill.label(teacher=teacher, corpus=given.corpus, out=labels, **each)
    settings = batch_setting(StudentRecipe.load(given.student), given.device)
    trained |= {"recipe": given.student, "settings": settings}
    distill.student(teacher=teacher, labels=labels, out=student, **trained)
    cache = LabelCache.of_teacher(labels, read_config(teacher))
    n_labelled = cache.n_words("corpus") + cache.n_words("treebank")
    paragraphs = corpus_paragraphs(given.corpus, given.parsed_words)
    speeds = {
        "teacher": training_speed(teacher),
        "label": round(n_labelled / seconds_spent_in(labels)),
        "student": training_speed(student),
        "parse": parsing_speed(given.parser, paragraphs, device=given.device),
        "parse on one core": parsing_speed(given.parser, paragraphs, threads=1),
    }
    save_result("stages", {"words_per_s": speeds}, given.device, save=given.save)


if __name__ == "__main__":
    main()
