"""Choosing the form of inheritance that a teacher allows."""

from distill.distilling.inheritance.from_states import StateFitter
from distill.distilling.inheritance.from_student import StudentFitter
from distill.distilling.inheritance.from_weights import WeightFitter
from distill.distilling.inheritance.view import TeacherView
from distill.formats.folders import EncoderShape
from distill.model.network import Network


def can_inherit(student: EncoderShape, teacher: EncoderShape) -> bool:
    return student.hidden <= teacher.hidden and student.embedding <= teacher.embedding


def inherit_from(student: Network, view: TeacherView) -> None:
    """Fit a student with random weights to a view of the teacher in the student's vocabulary."""
    shape, teacher = student.encoder.shape, view.teacher.encoder.shape
    takes_heads = shape.head_size == teacher.head_size and shape.heads <= teacher.heads
    if takes_heads and teacher.layout == "bert":
        WeightFitter(student, view).fit()
    elif takes_heads and teacher.layout == "student":
        StudentFitter(student, view).fit()
    else:
        StateFitter(student, view).fit()
