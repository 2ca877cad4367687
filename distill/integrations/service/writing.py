"""Sentences in each of UDPipe's output formats, a part at a time."""

import re
from collections.abc import Sequence

from distill.base.errors import InputError
from distill.ud.sentence import Sentence

_SPACES_MARK = re.compile(r"(?<=[\t|])Spaces(?:After|Before|InToken)=[^\t|\n]*")
_ESCAPE = re.compile(r"\\(?:u([0-9A-Fa-f]{4})|.)")
_UDPIPE_ESCAPES = {" ": r"\s", "\t": r"\t", "\r": r"\r", "\n": r"\n"}


class ConlluWriter:
    def __init__(self, *, confidence: bool = False) -> None:
        self._confidence = confidence

    def write(self, sentences: Sequence[Sentence]) -> str:
        return "".join(sentence.to_conllu(confidence=self._confidence) for sentence in sentences)

    def finish(self) -> str:
        return ""


class UDPipeWriter(ConlluWriter):
    """UDPipe itself turns CoNLL-U into the other formats."""

    def __init__(self, output_format: str) -> None:
        from ufal import udpipe

        super().__init__()
        self._writer = udpipe.OutputFormat.newOutputFormat(output_format)
        if self._writer is None:
            known = "conllu, horizontal, vertical, plaintext, epe and matxin"
            raise InputError(f"{output_format!r:.80} is none of {known}", "output")

    def write(self, sentences: Sequence[Sentence]) -> str:
        from ufal import udpipe

        conllu = _SPACES_MARK.sub(
            lambda mark: _ESCAPE.sub(_as_udpipe_reads_it, mark[0]), super().write(sentences)
        )
        reader = udpipe.InputFormat.newConlluInputFormat()
        reader.setText(conllu.replace("\0", "\ufffd"))  # a NUL would end its input
        sentence, error = udpipe.Sentence(), udpipe.ProcessingError()
        written = []
        while reader.nextSentence(sentence, error):
            written.append(self._writer.writeSentence(sentence))
        if error.occurred():
            raise InputError(error.message, "data")
        return "".join(written)

    def finish(self) -> str:
        return self._writer.finishDocument()


def make_writer(output_format: str, *, confidence: bool = False) -> ConlluWriter:
    if output_format in ("conllu", "conllu=v2"):
        return ConlluWriter(confidence=confidence)
    return UDPipeWriter(output_format)


def _as_udpipe_reads_it(escape: re.Match[str]) -> str:
    """It lacks UD's escapes by code point, as for a no-break space, and takes such spaces raw."""
    if escape[1] and (space := chr(int(escape[1], 16))).isspace():
        return _UDPIPE_ESCAPES.get(space, space)
    return escape[0]
