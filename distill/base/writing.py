"""Writing files and folders that are never half there."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from xopen import xopen

from distill.base.errors import InputError

TEMPORARY_PREFIX = ".tmp"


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


def write_lines(path: str | Path, lines: Iterable[str]) -> None:
    """Compressed, if its name says so. The lines have their ends."""
    with (
        write_atomically(path) as temporary,
        xopen(temporary, "wt", threads=0, encoding="utf-8", newline="\n") as file,
    ):
        file.writelines(lines)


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


def _beside(path: Path) -> Path:
    # The suffix stays, because libraries choose a format by it.
    return path.with_name(f"{TEMPORARY_PREFIX}-{secrets.token_hex(4)}-{path.name[-60:]}")


@contextmanager
def _writing_to(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror or error}", path) from error
