"""A student before its training: shape, vocabulary and inherited weights."""

from collections import Counter
from collections.abc import Sequence

from distill.base.errors import InputError
from distill.base.folders import EncoderShape
from distill.base.recipes import StudentRecipe
from distill.encoding.pieces import PieceSplitter
from distill.model.checkpoint import Checkpoint
from distill.training.inheritance import inherit
from distill.training.vocabulary import spell_pieces, train_vocabulary, trim_vocabulary

_WINDOW = 256


def student_shape(recipe: StudentRecipe, teacher: EncoderShape) -> EncoderShape:
    """The recipe's shape under this teacher, or an error that says why it cannot be."""
    if not recipe.heads and recipe.hidden % teacher.head_size:
        raise InputError(
            f"hidden = {recipe.hidden} is no multiple of the teacher's head size, "
            f"{teacher.head_size}; change it, or set heads"
        )
    return EncoderShape(
        **{
            **recipe.model_dump(),
            "layout": "student",
            "heads": recipe.heads or recipe.hidden // teacher.head_size,
            "piece_layers": min(recipe.piece_layers, recipe.layers),
            "window": min(_WINDOW, teacher.window),
        }
    )


def can_inherit(shape: EncoderShape, teacher: EncoderShape) -> bool:
    is_narrower = max(shape.hidden, shape.embedding) <= teacher.hidden
    return is_narrower and shape.head_size == teacher.head_size


def build_vocabulary(
    recipe: StudentRecipe, teacher: Checkpoint, words: Counter[str]
) -> PieceSplitter:
    if recipe.vocabulary == "trained":
        return PieceSplitter(train_vocabulary(words, recipe.vocab))
    return PieceSplitter(trim_vocabulary(teacher.splitter.tokenizer, words, recipe.vocab))


def inherit_weights(student: Checkpoint, teacher: Checkpoint, sample: Sequence[list[str]]) -> None:
    spellings = spell_pieces(student.splitter.tokenizer, teacher.splitter.tokenizer)
    batches = [student.network.tensors(batch) for _, batch in student.batches(sample)]
    inherit(student.network, teacher.network, spellings, batches)
