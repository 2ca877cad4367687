"""Detecting a file's kind from its name or its first lines, and refusing what is not text."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, get_args

from distill.base.errors import UnreadableFileError
from distill.base.files import display_name, uncompressed_name
from distill.files.tables import starts_table
from distill.ud.conllu import looks_like_conllu

Kind = Literal["text", "lines", "tokens", "conllu", "jsonl", "csv", "tsv", "parquet"]
KINDS: tuple[Kind, ...] = get_args(Kind)
RECORD_KINDS = ("jsonl", "csv", "tsv", "parquet")  # these hold one document a record

_KIND_OF_SUFFIX: dict[str, Kind] = {
    ".conll": "conllu",
    ".conllu": "conllu",
    ".conllup": "conllu",
    ".conllx": "conllu",
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".tab": "tsv",
    ".tsv": "tsv",
}

_SAVE_AS_TEXT = "save its text as a .txt file"
_AS_IT_IS = "(`parse --input text` reads it as it is)"
_JSON = f"is JSON, not JSON Lines; write one JSON object a line, with a `text` field {_AS_IT_IS}"
_HTML = f"is HTML, full of markup; {_SAVE_AS_TEXT} {_AS_IT_IS}"
_XML = f"is XML, full of markup; {_SAVE_AS_TEXT} {_AS_IT_IS}"
_RTF = f"is an RTF document, full of markup; {_SAVE_AS_TEXT} {_AS_IT_IS}"
_PDF = f"is a PDF document, not plain text; {_SAVE_AS_TEXT}"
_WIKIPEDIA = "is a Wikipedia XML dump, full of markup; use hf:wikimedia/wikipedia:CONFIG"
_NULS = (
    "is full of NUL bytes, so it is binary or UTF-16; "
    f"if it is text, name the encoding with --encoding {_AS_IT_IS}"
)

_REFUSED_SUFFIXES = {
    (".htm", ".html", ".xhtml"): _HTML,
    (".xml",): _XML,
    (".rtf",): _RTF,
    (".pdf",): _PDF,
    (".doc", ".docx"): f"is a Word document, not plain text; {_SAVE_AS_TEXT}",
    (".epub", ".odt", ".ppt", ".pptx"): f"is a formatted document, not plain text; {_SAVE_AS_TEXT}",
    (".ods", ".xls", ".xlsx"): "is a spreadsheet, not plain text; save it as CSV in UTF-8",
    (".tar", ".tbz2", ".tgz", ".txz"): "is a tar archive of files; unpack it first",
    (".7z", ".rar", ".zip"): "is an archive of files; unpack it first",
    (".arrow", ".feather"): "is an Arrow table; save it as Parquet",
}
FOREIGN_SUFFIXES = frozenset(suffix for suffixes in _REFUSED_SUFFIXES for suffix in suffixes)

_PARQUET_START = re.compile(r"PAR1\x15")
_WIKIPEDIA_START = re.compile(r"(<\?xml[^>]*>\s*)?<mediawiki")
_BINARY_STARTS = {
    r"%PDF-\d": _PDF,
    r"PK\x03\x04": "is a zip archive, as Word and Excel files are; unpack it, or save it as text",
}
_MARKUP_STARTS = {
    r"(?i)<!doctype html|<html[\s>]": _HTML,
    r"<\?xml\s": _XML,
    r"\{\\rtf": _RTF,
    # An object that starts on the next line, or a list of objects or of strings.
    r'\{\s*\n\s*"|\[\s*\{\s*"|\[\s*\n\s*"|\["[^"]*",\s*"|[\[{]$': _JSON,
}
_JSON_RECORD = re.compile(r'\s*\{\s*"[^"]*"\s*:')
_HEAD_CHARACTERS = 4096


def suffix_of(path: str | Path) -> str:
    """The ending in lower case, before that of any compression."""
    return Path(uncompressed_name(path)).suffix


def kind_by_name(path: str | Path) -> Kind | None:
    return _KIND_OF_SUFFIX.get(suffix_of(path))


def kind_by_content(path: str | Path, head: Sequence[str], text_column: str) -> Kind:
    """The kind of a file whose name does not show it. `head` is its first lines."""
    start = _start_of(head)
    first_line = start.partition("\n")[0].strip()
    if _PARQUET_START.match(start):
        raise _refusal("is Parquet; name it .parquet, or give parse --input parquet", path)
    if _WIKIPEDIA_START.match(start):
        raise _refusal(_WIKIPEDIA, path, 1)
    suffix = suffix_of(path)
    for suffixes, cause in _REFUSED_SUFFIXES.items():
        if suffix in suffixes:
            raise _refusal(cause, path)
    refuse_binary(path, head)
    if _JSON_RECORD.match(first_line):
        return "jsonl"
    if suffix == ".json" and start:
        raise _refusal(_JSON, path)
    for pattern, cause in _MARKUP_STARTS.items():
        if re.match(pattern, start):
            raise _refusal(cause, path)
    if looks_like_conllu(head):
        return "conllu"
    if starts_table(first_line, text_column):
        return "tsv" if "\t" in first_line else "csv"
    return "text"


def refuse_binary(path: str | Path, head: Sequence[str]) -> None:
    """A stray NUL in a text is parsed like any character. Many are a sign of something else."""
    start = _start_of(head)
    for pattern, cause in _BINARY_STARTS.items():
        if re.match(pattern, start):
            raise _refusal(cause, path)
    if start.count("\0") > max(2, len(start) / 20):
        raise _refusal(_NULS, path, 1)


def _start_of(head: Sequence[str]) -> str:
    return "\n".join(line[:_HEAD_CHARACTERS] for line in head).strip()[:_HEAD_CHARACTERS]


def _refusal(cause: str, path: str | Path, line: int | None = None) -> UnreadableFileError:
    return UnreadableFileError(cause, display_name(path), line)
