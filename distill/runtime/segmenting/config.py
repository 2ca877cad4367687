"""What is stored about a segmenter, beside its network."""

from pydantic import BaseModel

from distill.formats.folders import Stored
from distill.runtime.segmenting.multiwords import MultiwordRules
from distill.runtime.segmenting.units import ByLetter


class SegmenterShape(BaseModel, frozen=True, defer_build=True):
    rows: int = 8192  # of the table of hashed features
    embedding: int = 32
    width: int = 64
    dilations: tuple[int, ...] = (1, 2, 4, 8)


class SegmenterConfig(Stored):
    indent = None

    shape: SegmenterShape
    by_letter: ByLetter
    spaces_in_tokens: bool  # as in Vietnamese
    sentence_threshold: float = 0  # the log-odds over which a sentence ends
    multiwords: MultiwordRules
