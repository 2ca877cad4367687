"""Reading the files of `--dictionary`: a lemma, a tab and one of its forms on each line."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from distill.base.arguments import short_name
from distill.base.errors import InputError
from distill.base.files import display_name, read_lines
from distill.runtime.segmenting.tidy_text import tidy


@dataclass(frozen=True, repr=False)
class Dictionary:
    names: list[str]  # of its files
    pairs: list[tuple[str, str]]  # of a lemma and a form; sorted, and each once

    @classmethod
    def load(cls, paths: Sequence[str | Path], *, encoding: str | None) -> Self | None:
        """Further columns, such as UniMorph's features, are ignored."""
        if not paths:
            return None
        pairs = set().union(*(_read_pairs(path, encoding) for path in paths))
        return cls([short_name(path) for path in paths], sorted(pairs))

    def single_words(self) -> list[tuple[str, str]]:
        """The pairs that hold no space. Each lemma is also a form of itself."""
        pairs = [(lemma, form) for lemma, form in self.pairs if " " not in lemma + form]
        return pairs + [(lemma, lemma) for lemma in dict(pairs)]

    def lemmas_by_form(self) -> dict[str, set[str]]:
        """Of single words, by case-folded form."""
        lemmas = defaultdict(set)
        for lemma, form in self.single_words():
            lemmas[form.casefold()].add(lemma)
        return dict(lemmas)

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256("\n".join(map("\t".join, self.pairs)).encode()).hexdigest()


def _read_pairs(path: str | Path, encoding: str | None) -> set[tuple[str, str]]:
    pairs = set()
    for number, line in enumerate(read_lines(path, encoding=encoding), 1):
        if not line.strip() or (line.startswith("#") and "\t" not in line):
            continue
        lemma, _, rest = line.partition("\t")
        lemma, form = tidy(lemma), tidy(rest.partition("\t")[0])
        if not (lemma and form):
            raise InputError("expected a lemma, a tab and a form", display_name(path), number)
        pairs.add((lemma, form))
    if not pairs:
        raise InputError("has no entries; expected a lemma, a tab and a form", display_name(path))
    return pairs
