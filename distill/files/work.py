"""What an engine is asked to do with each file."""

from collections.abc import Callable
from typing import NamedTuple

from distill.base.errors import InputError
from distill.files.output_formats import ResultForm
from distill.files.source import ReadOptions
from distill.runtime.parser import Parser


class Work(NamedTuple):
    parser: Parser
    options: ReadOptions
    on_error: Callable[[InputError], None]
    form: ResultForm
