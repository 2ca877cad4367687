"""Plain text for the teacher to label: one shuffled stream without repeats, from any sources."""

import hashlib
import random
import re
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from heapq import heappop, heappush
from itertools import islice
from pathlib import Path

from distill.base.arguments import short_name
from distill.base.errors import InputError
from distill.data.cached_stream import CachedStream
from distill.data.corpus_records import SourceRecord, record_source, refuse_replaced, sample_bytes
from distill.data.corpus_sources import (
    file_documents,
    find_files,
    hub_documents,
    is_on_hub,
    is_plain_text,
)
from distill.data.held_out import HeldOut
from distill.data.language import warn_if_other_language
from distill.data.wrapping import unwrap
from distill.ud.sentence import Sentence

CHECKED_CHARACTERS = 50_000_000
SHUFFLED_LINES = 100_000
SHUFFLED_CHARACTERS = 30_000_000
REMEMBERED_LINES = 1_000_000
FINGERPRINTED_BYTES = 64 * 2**20

_LONG_LINE = 150  # characters; a paragraph has no advantage over a long sentence
_LINE_END = re.compile(r"\r\n?|\n")


def _check_files(files: list[Path], encoding: str | None) -> bool:
    has_text = False
    n_left = CHECKED_CHARACTERS
    for index, path in enumerate(files):
        # The start of every file is read, since that is where a stray one of another kind fails.
        n_for_later_files = n_left - n_left // (len(files) - index)
        for document in file_documents(path, encoding):
            has_text = has_text or bool(document.strip())
            n_left -= len(document) + 1
            if has_text and n_left <= n_for_later_files:
                break
    return has_text


def read_corpus(
    sources: Sequence[str | Path], *, seed: int, encoding: str | None = None
) -> Iterator[str]:
    return Corpus(list(sources), seed, encoding).lines()


def _file_lines(path: Path, encoding: str | None) -> Iterator[str]:
    documents = file_documents(path, encoding)
    return documents if is_plain_text(path, encoding) else _record_lines(documents)


def _record_lines(texts: Iterable[str]) -> Iterator[str]:
    """A blank line follows each record, so that no sentence runs on into the next."""
    for text in texts:
        yield from _LINE_END.split(text)
        yield ""


def _interleaved(streams: Iterable[Iterator[str]]) -> Iterator[str]:
    waiting = deque(streams)
    while waiting:
        stream = waiting.popleft()
        if (line := next(stream, None)) is not None:
            yield line
            waiting.append(stream)


def text_hash(text: str) -> int:
    """The same in every process, unlike Python's `hash`, since label caches store it."""
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest())


def _without_repeats(lines: Iterable[str]) -> Iterator[str]:
    """Two sets of hashes bound the memory; a line that keeps coming back stays known."""
    recent: set[int] = set()
    older: set[int] = set()
    for line in lines:
        key = text_hash(line)
        if key not in recent and key not in older:
            yield line
        recent.add(key)
        if len(recent) >= REMEMBERED_LINES:
            recent, older = set(), recent


def _shuffled(lines: Iterable[str], rng: random.Random, *, favour_long: bool) -> Iterator[str]:
    """Shuffle in a bounded buffer, from which each line is drawn in proportion to its weight.

    For that, a line waits for an exponentially distributed time, whose rate is its weight.
    """
    waiting: list[tuple[float, str]] = []  # a heap, by the time at which a line is due
    now, n_characters = 0.0, 0
    for line in lines:
        weight = min(len(line), _LONG_LINE) ** 3 if favour_long else 1
        heappush(waiting, (now + rng.expovariate(weight), line))
        n_characters += len(line)
        while len(waiting) > SHUFFLED_LINES or n_characters > SHUFFLED_CHARACTERS:
            now, due = heappop(waiting)
            n_characters -= len(due)
            yield due
    yield from (line for _, line in sorted(waiting))


def corpus_fingerprints(sources: Sequence[str | Path]) -> list[str]:
    """One hash a source: of a hub name, or of local bytes. Large files are sampled."""
    fingerprints = []
    for source in sources:
        digest = hashlib.sha256()
        if is_on_hub(source):
            digest.update(str(source).encode())
        else:
            files = find_files(source)
            for path in files:
                size = path.stat().st_size
                digest.update(size.to_bytes(8))
                for block in sample_bytes(path, size, max(FINGERPRINTED_BYTES // len(files), 4096)):
                    digest.update(block)
        fingerprints.append(digest.hexdigest())
    return fingerprints


class Corpus:
    """All readers of one `Corpus` share a single stream of each data set on the hub."""

    def __init__(self, sources: list[str | Path], seed: int, encoding: str | None) -> None:
        self.sources = sources
        self.seed = seed
        self.encoding = encoding
        on_hub = map(str, filter(is_on_hub, sources))
        self._hub_streams = {name: CachedStream(hub_documents(name), name) for name in on_hub}

    @property
    def names(self) -> list[str]:
        return list(map(short_name, self.sources))

    def lines(self, held_out: HeldOut | None = None, *, favour_long: bool = False) -> Iterator[str]:
        """Stream non-empty lines in NFC, always in one order. A hard-wrapped paragraph is one line.

        Whatever learns from the lines must give `held_out`, which takes out those that hold part
        of a wrapped dev or test sentence, and must still `mark` or `mask` the others.

        With `favour_long`, long lines tend to come first. A short run reads only the start, and
        learns more from a long sentence than from as many words in short ones.
        """
        streams = [self._source_lines(source) for source in self.sources]
        if held_out is not None:
            streams = list(map(held_out.without_wrapped, streams))
        lines = _without_repeats(_interleaved(streams))
        return _shuffled(lines, random.Random(self.seed), favour_long=favour_long)

    def _source_lines(self, source: str | Path) -> Iterator[str]:
        if is_on_hub(source):
            lines = unwrap(_record_lines(self._hub_streams[str(source)]))
        else:
            files = find_files(source)
            random.Random(self.seed).shuffle(files)
            lines = (line for path in files for line in unwrap(_file_lines(path, self.encoding)))
        for line in lines:
            yield unicodedata.normalize("NFC", line)

    def fingerprint(self) -> str:
        return " ".join(sorted(corpus_fingerprints(self.sources)))

    def records(self) -> list[SourceRecord]:
        """What a job stores, for `refuse_replaced` when it is resumed."""
        return [record_source(source, self.encoding) for source in self.sources]

    def refuse_replaced(self, stored: Sequence[SourceRecord], job_folder: str | Path) -> None:
        """Sources, files and lines may be added. `job_folder` is named in the refusal."""
        for record in stored:
            refuse_replaced(record, self.sources, self.encoding, job_folder)

    def check(self, train: list[Sentence], *, is_limited: bool) -> None:
        for source in self.sources:
            if is_on_hub(source) and not is_limited:
                raise InputError("a corpus on the hub may be endless; give a --time-budget", source)
        self.check_readable()
        warn_if_other_language(list(islice(self.lines(), 2000)), train)

    def check_readable(self) -> None:
        """Refuse a corpus that would fail later, as far as the start of each source shows it."""
        for source in self.sources:  # a mistyped last name should not wait for the first to be read
            if not is_on_hub(source):
                find_files(source)
        for source in self.sources:
            if is_on_hub(source):
                has_text = any(document.strip() for document in self._hub_streams[str(source)])
            else:
                has_text = _check_files(find_files(source), self.encoding)
            if not has_text:
                raise InputError("the corpus is empty", source)

    def rough_words(self, *, at_most: float) -> float:
        """About how many words it has: by its spaces, or by length in scripts that have few."""
        total = 0.0
        for line in self.lines():
            total += max(1.1 * (line.count(" ") + 1), len(line) / 8)
            if total >= at_most:
                break
        return min(total, at_most)
