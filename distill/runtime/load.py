"""Loading any model as a parser."""

import hashlib
from collections.abc import Iterable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, get_args

from distill.base.cores import available_cores
from distill.base.errors import InputError
from distill.base.replacing import checksum
from distill.formats.finding import find_model
from distill.formats.folders import (
    CONFIG,
    GRAPH,
    MODEL_FILES,
    GraphMethod,
    ModelConfig,
    read_config,
    tokenizer_file,
    verify_files,
)
from distill.runtime.batches import Batcher
from distill.runtime.decoding import Decoder
from distill.runtime.lemmas.lexicon import Lexicon
from distill.runtime.onnx_backend import OnnxBackend
from distill.runtime.parser import Parser
from distill.runtime.pieces import PieceSplitter
from distill.runtime.scheduling import Backend
from distill.runtime.segmenting.exceptions import read_exceptions
from distill.runtime.segmenting.segmenter import Segmenter
from distill.ud.sentence import MAX_WORDS


def load(
    model: str | Path,
    *,
    threads: int | None = None,
    batch_pieces: int | None = None,
    device: str = "cpu",
    max_words: int = MAX_WORDS,
    graph: GraphMethod | None = None,
    exceptions: str | Path | Iterable[str] = (),
) -> Parser:
    """Load a model for parsing.

    Args:
        model: A parser, checkpoint or `run` folder, a released parser's name, or hf:OWNER/NAME.
        threads: How many cores to use; all by default.
        batch_pieces: The size of a batch, in the tokenizer's pieces; by default, what suits the
            device. Smaller batches take less memory.
        device: cpu, cuda, cuda:N or mps. A GPU runs the network through torch, in half precision.
        max_words: A given sentence that is longer is refused, and running text is split there.
        graph: How enhanced dependencies are found: tree, graph or ensemble. By default, the one
            that did best on dev.
        exceptions: Tokens such as `Prof.` or `C++`, which are never split and never end a
            sentence: a list of them, or a file with one a line. After a tab may come a lemma.
    """
    limits = {"threads": threads, "batch_pieces": batch_pieces, "max_words": max_words}
    for name, value in limits.items():
        if value is not None and value < 1:
            raise InputError(f"{name} must be 1 or more, not {value}")
    folder = find_model(model)
    config_checksum = checksum(folder / CONFIG)
    config = read_config(folder)
    if graph is not None and graph not in get_args(GraphMethod):
        raise InputError(f"{graph!r} is none of tree, graph and ensemble", "--graph")
    if graph not in (None, "tree") and config.graph is None:
        raise InputError(f"was trained without enhanced dependencies, so has no {graph}", model)
    user_tokens = read_exceptions(exceptions)
    user_lemmas = {token: lemma for token, lemma in user_tokens.items() if lemma}
    verify_files(folder, config)
    backend = _load_backend(folder, config, threads=threads, device=device)
    lexicon = Lexicon.load(folder)
    lines = [f"{token}\t{lemma or ''}" for token, lemma in sorted(user_tokens.items())]
    identity = [config.identity, config.precision, graph]
    if lines:
        identity.append(hashlib.sha256("\n".join(lines).encode()).hexdigest())
    if config.deleted_features:  # which `adapt` sets even where it keeps the old weights
        identity.append(str(config.deleted_features))
    files = [folder / name for name in (CONFIG, *MODEL_FILES)]
    if isinstance(exceptions, str | Path):
        files.append(Path(exceptions))
    parser = Parser(
        backend,
        Batcher(PieceSplitter.load(tokenizer_file(folder), lexicon.normalizer), config.encoder),
        Decoder(config, lexicon, graph, user_lemmas),
        Segmenter.load(folder, user_tokens),
        batch_pieces=batch_pieces,
        max_words=max_words,
        identity=identity,
        files=files,
        can_reload=partial(_is_unchanged, folder.resolve(), config_checksum),
        reload=partial(
            _reload,
            folder.resolve(),
            config_checksum,
            threads=threads,
            batch_pieces=batch_pieces,
            device=device,
            max_words=max_words,
            graph=graph,
            exceptions=lines,
        ),
    )
    _check_unchanged(folder, config_checksum)  # or the files read could be of two models
    return parser


def _reload(folder: Path, config_checksum: str, **options: Any) -> Parser:
    _check_unchanged(folder, config_checksum)
    parser = load(folder, **options)
    _check_unchanged(folder, config_checksum)
    return parser


def _is_unchanged(folder: Path, config_checksum: str) -> bool:
    """The config stands for the whole model, since it holds the other files' checksums."""
    config = folder / CONFIG
    return config.is_file() and checksum(config) == config_checksum


def _check_unchanged(folder: Path, config_checksum: str) -> None:
    if not _is_unchanged(folder, config_checksum):
        raise InputError("was removed or changed after it was loaded; load it again", folder)


def _load_backend(
    folder: Path, config: ModelConfig, *, threads: int | None, device: str
) -> Backend:
    """ONNX Runtime runs an exported parser on the CPU. All else takes torch."""
    if config.kind == "parser" and device == "cpu":
        threads = threads or available_cores()
        return OnnxBackend(folder / GRAPH, threads=threads, width=config.encoder.hidden)
    if config.kind != "parser" and find_spec("torch") is None:
        raise InputError("is a checkpoint, which needs torch; export it to a parser first", folder)
    if find_spec("torch") is None or find_spec("onnx") is None:
        cause = f"{device!r} is not cpu, and a GPU (cuda, cuda:N or mps) needs torch and onnx"
        raise InputError(f"{cause}; run pip install torch onnx", "--device")
    from distill.model.torch_backend import TorchBackend

    return TorchBackend.load(folder, config, threads=threads, device=device)
