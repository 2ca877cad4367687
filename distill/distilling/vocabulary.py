"""A student's monolingual vocabulary: the teacher's, trimmed, or a new SentencePiece model."""

import io
import json
import math
import string
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import sentencepiece
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from distill.base.cores import available_cores
from distill.base.errors import InputError
from distill.runtime.pieces import SPECIAL_PIECES, UNKNOWN

_WORD_START = "▁"
_CONTINUES = "##"  # in WordPiece
_SCORE_DECIMALS = 3  # all of them would add 11 bytes a piece to a parser

WordCounts = Mapping[str, int]


def trim_vocabulary(teacher: Tokenizer, words: WordCounts, size: int) -> Tokenizer:
    """Every character seen, the most used pieces, then unseen pieces that look like the language.

    Each is a piece of the teacher's, so its embedding carries over exactly.
    """
    spec = json.loads(teacher.to_str())
    model = spec["model"]
    known = teacher.get_vocab()
    counts: Counter[str] = Counter()
    encodings = teacher.encode_batch(list(words), add_special_tokens=False)
    for encoding, count in zip(encodings, words.values(), strict=True):
        for piece in encoding.tokens:
            if piece in known and piece != UNKNOWN:
                counts[piece] += count

    alphabet = _letter_counts(counts)
    letters = [letter for letter, _ in alphabet.most_common()] + list(string.printable)
    if model["type"] == "BPE":
        letters += sorted(pre_tokenizers.ByteLevel.alphabet())
    word_end = model.get("end_of_word_suffix") or ""
    continues = model.get("continuing_subword_prefix") or ""
    singles = [
        piece
        for letter in letters
        for piece in (letter, continues + letter, letter + word_end, continues + letter + word_end)
        if piece in known
    ]
    # Pieces must have room too, however many characters there are.
    ranked = [*SPECIAL_PIECES, *list(dict.fromkeys(singles))[: size * 3 // 4]]
    ranked += [piece for piece, _ in counts.most_common()]
    if len(set(ranked)) < size:
        ranked += _similar_pieces(known, counts)
    # No text holds such marks, so only BPE itself can match the pieces that bear them.
    stays_bpe = model["type"] == "BPE" and bool(word_end or continues)
    if stays_bpe:
        merges = [
            (left, right, left + right.removeprefix(continues)) for left, right in model["merges"]
        ]
        ranked = list(_after_their_parts(ranked, merges))
    pieces = list(dict.fromkeys(ranked))[: max(size, len(SPECIAL_PIECES))]

    if stays_bpe:
        kept = set(pieces)
        model["merges"] = [merge[:2] for merge in merges if kept.issuperset(merge)]
    if stays_bpe or model["type"] == "WordPiece":
        model["vocab"] = {piece: index for index, piece in enumerate(pieces)}
    else:
        # BPE spends room on the pieces that lead to others; a unigram model needs none of them.
        scores = dict(model["vocab"]) if model["type"] == "Unigram" else _log_shares(pieces, counts)
        vocab = [[piece, round(scores[piece], _SCORE_DECIMALS)] for piece in pieces]
        spec["model"] = {"type": "Unigram", "unk_id": pieces.index(UNKNOWN), "vocab": vocab}
    return Tokenizer.from_str(json.dumps(spec))


def _after_their_parts(pieces: list[str], merges: list[tuple[str, str, str]]) -> Iterator[str]:
    """The pieces, each after those from which BPE merges it."""
    parts = {merged: (left, right) for left, right, merged in reversed(merges)}

    def with_parts(piece: str) -> Iterator[str]:
        for part in parts.pop(piece, ()):
            yield from with_parts(part)
        yield piece

    for piece in pieces:
        yield from with_parts(piece)


def train_vocabulary(words: WordCounts, size: int) -> Tokenizer:
    """A SentencePiece unigram model of at most `size` pieces."""
    normalizer = normalizers.NFKC()
    lines = (
        f"{part}\t{count}"
        for word, count in words.items()
        for part in normalizer.normalize_str(word).split()
    )
    model = io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=lines,
            input_format="tsv",
            model_writer=model,
            vocab_size=size - len(SPECIAL_PIECES) + 1,  # its own unknown piece is dropped below
            hard_vocab_limit=False,
            character_coverage=0.99995,
            split_digits=True,  # so that no piece gives away a number
            normalization_rule_name="identity",
            bos_id=-1,
            eos_id=-1,
            minloglevel=2,
            num_threads=available_cores(),
        )
    except RuntimeError as error:
        cause = str(error).rpartition("] ")[2]
        raise InputError(f"SentencePiece cannot work with vocab = {size}: {cause}") from None
    trained: Any = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    vocab = [(piece, 0.0) for piece in SPECIAL_PIECES]
    for index in range(1, len(trained)):
        vocab.append((trained.id_to_piece(index), round(trained.get_score(index), _SCORE_DECIMALS)))
    tokenizer = Tokenizer(models.Unigram(vocab, unk_id=SPECIAL_PIECES.index(UNKNOWN)))
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace(_WORD_START)]
    )
    return tokenizer


def spell_pieces(student: Tokenizer, teacher: Tokenizer) -> list[list[int]]:
    """For each of the student's pieces, the teacher's pieces that spell it."""
    known = teacher.get_vocab()
    spellings = []
    for piece, _ in sorted(student.get_vocab().items(), key=lambda item: item[1]):
        if piece in known and (piece in SPECIAL_PIECES or _shares_pieces(student, teacher)):
            spellings.append([known[piece]])
        else:
            spellings.append(_spell(piece, teacher) or [known[UNKNOWN]])
    return spellings


def _shares_pieces(student: Tokenizer, teacher: Tokenizer) -> bool:
    """Whether equal names mean equal pieces: a bare "de" starts a word only in WordPiece."""
    return isinstance(student.model, models.WordPiece) == isinstance(
        teacher.model, models.WordPiece
    )


def _spell(piece: str, teacher: Tokenizer) -> list[int]:
    if isinstance(teacher.model, models.Unigram):
        return [token.id for token in teacher.model.tokenize(piece)]
    if (continued := teacher.token_to_id(_CONTINUES + piece)) is not None:
        return [continued]
    return teacher.encode(piece.removeprefix(_WORD_START), add_special_tokens=False).ids


def _letter_counts(counts: Counter[str]) -> Counter[str]:
    letters: Counter[str] = Counter()
    for piece, count in counts.items():
        for letter in piece:
            letters[letter] += count
    return letters


def _similar_pieces(known: Mapping[str, int], seen: Counter[str]) -> list[str]:
    """Unseen pieces in the same alphabet, ranked by how much likelier their letter triples are
    in the seen pieces than in the whole vocabulary."""
    alphabet = set("".join(seen).lower())
    candidates = [piece for piece in known if alphabet.issuperset(piece.lower())]
    in_seen = Counter(triple for piece in seen for triple in _triples(piece))
    in_all = Counter(triple for piece in candidates for triple in _triples(piece))
    odds = {
        triple: math.log((in_seen[triple] + 0.1) / (count + 5)) for triple, count in in_all.items()
    }

    def rank(piece: str) -> tuple[float, int]:
        evidence = [odds[triple] for triple in _triples(piece)]
        return -sum(evidence) / len(evidence), known[piece]

    return sorted(candidates, key=rank)


def _triples(piece: str) -> Iterator[str]:
    lowered = piece.lower()
    return (lowered[start : start + 3] for start in range(max(1, len(lowered) - 2)))


def _log_shares(pieces: list[str], counts: Counter[str]) -> dict[str, float]:
    total = counts.total() + len(pieces)
    return {piece: math.log((counts[piece] + 0.1) / total) for piece in pieces}
