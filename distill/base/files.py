"""Reading text files as people save them."""

import codecs
import io
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from xopen import xopen

from distill.base.errors import InputError, UnreadableFileError

COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")

# Decoding runs a block ahead of reading, so a raised error could not tell its line. Bad bytes
# become a lone surrogate instead, which valid text never holds, and are refused in their line.
_MARK_BAD_BYTES = "distill-mark-bad-bytes"
_BAD_BYTES = "\udfff"
codecs.register_error(_MARK_BAD_BYTES, lambda error: (_BAD_BYTES, error.end))


def display_name(path: str | Path) -> str:
    """What to call `path` in a message."""
    return "<stdin>" if str(path) == "-" else str(path)


def uncompressed_name(path: str | Path) -> str:
    """The file's name in lower case, without the suffix of its compression."""
    name = Path(path).name.lower()
    stem, suffix = os.path.splitext(name)
    return stem if suffix in COMPRESSION_SUFFIXES else name


def natural_order(path: str | Path) -> list[str | int]:
    """A sort key that puts `part2` before `part10`."""
    parts = re.split(r"([0-9]+)", str(path))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def read_lines(
    path: str | Path, *, encoding: str | None = None, keep_bad_lines: bool = False
) -> Iterator[str]:
    """Stream the lines of a file, compressed or not, without their ends. `-` is standard input.

    With `keep_bad_lines`, the caller must look for `has_bad_bytes`. A file that begins with bad
    bytes is refused all the same: it is UTF-16, or no text at all.
    """
    name = display_name(path)
    codec = _codec(encoding, name)
    try:
        # In-process decompression (threads=0) raises at a cut archive and leaves no child behind.
        with xopen(_target(path), "rt", threads=0, encoding=codec, errors=_MARK_BAD_BYTES) as file:
            for number, line in enumerate(file, 1):
                is_bad_start = number == 1 and has_bad_bytes(line[:1])
                if is_bad_start or (has_bad_bytes(line) and not keep_bad_lines):
                    raise UnreadableFileError(bad_bytes_cause(encoding), name, number)
                yield line.removesuffix("\n")
    except InputError:
        raise
    except Exception as error:  # every decompressor has error classes of its own
        raise UnreadableFileError(_why_unreadable(error, path), name) from error


def has_bad_bytes(line: str) -> bool:
    return _BAD_BYTES in line


def bad_bytes_cause(encoding: str | None) -> str:
    return f"not valid {encoding or 'UTF-8'}; name the encoding with --encoding"


def _codec(encoding: str | None, name: str) -> str:
    try:
        codec = codecs.lookup(encoding or "utf-8").name
        "".encode(codec)  # refuses codecs that are not for text, such as base64
    except (LookupError, ValueError):
        raise InputError(f"unknown --encoding {encoding!r}; try cp1252 or utf-16", name) from None
    return "utf-8-sig" if codec == "utf-8" else codec


def _target(path: str | Path) -> str | Path | io.BytesIO:
    if str(path) != "-":
        return path
    try:
        sys.stdin.fileno()
    except io.UnsupportedOperation:  # replaced by a stream in memory, as test runners do
        return io.BytesIO(sys.stdin.buffer.read())
    return "-"


def _why_unreadable(error: Exception, path: str | Path) -> str:
    if isinstance(error, FileNotFoundError):
        return "no such file"
    if str(path) != "-" and os.path.isdir(path):
        return "is a folder, not a file"
    if isinstance(error, OSError) and error.strerror:
        return f"cannot be read: {error.strerror}"
    if isinstance(error, UnicodeError):
        return f"cannot be decoded ({error}); check --encoding"
    if isinstance(error, EOFError):
        return "the archive is truncated; copy or download it again"
    return f"the archive is damaged ({error})"


def folder_size_mib(path: str | Path) -> float:
    return sum(file.stat().st_size for file in Path(path).rglob("*") if file.is_file()) / 2**20
