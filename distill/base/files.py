"""Reading text files as people save them, and writing files that are never half there."""

import codecs
import io
import os
import re
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from xopen import xopen

from distill.base.errors import InputError, UnreadableFileError

COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
TEMPORARY_PREFIX = ".tmp"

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


@contextmanager
def write_atomically(path: str | Path) -> Iterator[Path]:
    """Yield a name beside `path` to write to. It becomes `path` only if the block succeeds."""
    target = Path(os.path.realpath(path))  # write through a link, not over it
    if os.path.isdir(path):
        raise InputError("is a folder, not a file", path)
    if os.path.exists(path) and not os.path.isfile(path):
        with _writing_to(path):
            yield Path(path)  # a pipe or a device such as /dev/null must not be replaced
        return
    temporary = _beside(target)
    with _writing_to(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary.touch(exist_ok=False)
    try:
        with _writing_to(path):
            yield temporary
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())  # or a power cut could leave the name without its content
            temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def check_not_an_input(targets: Iterable[str | Path], inputs: Iterable[str]) -> None:
    read = {Path(one).resolve() for one in inputs}
    for target in targets:
        if Path(target).resolve() in read:
            raise InputError("is an input, and would be overwritten", target)


def write_text(path: str | Path, text: str) -> None:
    with write_atomically(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="\n")


@contextmanager
def build_folder(path: str | Path) -> Iterator[Path]:
    """Yield an empty folder to fill. It replaces `path` only if the block succeeds."""
    target = Path(os.path.realpath(path))
    if os.path.exists(target) and not os.path.isdir(target):
        raise InputError("is a file, not a folder", path)
    if Path.cwd().is_relative_to(target):
        raise InputError("would replace the working folder; name a folder of its own", path)
    temporary, old = _beside(target), _beside(target)
    with _writing_to(path):
        temporary.mkdir(parents=True)
    try:
        with _writing_to(path):
            yield temporary
            # A rename cannot replace a full folder, so the old one steps aside first.
            if target.exists():
                target.rename(old)
            temporary.rename(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        shutil.rmtree(temporary, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)


def check_writable(path: str | Path) -> None:
    """Refuse an output folder that could not be made or written. Leaves nothing behind."""
    existing = Path(path).absolute()
    missing: list[str] = []
    while not os.path.lexists(existing) and existing != existing.parent:
        missing.insert(0, existing.name)
        existing = existing.parent
    if not os.path.isdir(existing):
        raise InputError(f"cannot be written: {existing} is not a folder", path)
    # Only trying tells: permission bits know nothing of read-only mounts or over-long names.
    with _writing_to(path), tempfile.TemporaryDirectory(prefix=".", dir=existing) as trial:
        Path(trial, *(name for name in missing if name != "..")).mkdir(parents=True, exist_ok=True)


def remove_leftovers(folder: Path) -> None:
    """What a killed process was still writing. Only for a folder that the caller has locked."""
    for path in folder.glob(f"{TEMPORARY_PREFIX}*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def folder_size_mib(path: str | Path) -> float:
    return sum(file.stat().st_size for file in Path(path).rglob("*") if file.is_file()) / 2**20


def _beside(path: Path) -> Path:
    # The suffix stays, because libraries choose a format by it.
    return path.with_name(f"{TEMPORARY_PREFIX}-{secrets.token_hex(4)}-{path.name[-60:]}")


@contextmanager
def _writing_to(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror or error}", path) from error
