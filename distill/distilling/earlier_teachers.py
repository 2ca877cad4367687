"""What a teacher was before it was trained further, for the work that began with it.

A teacher takes a gigabyte, so its earlier self is kept only if other work has used it. It then
lies in `earlier/IDENTITY` inside the teacher's folder.
"""

from contextlib import suppress
from pathlib import Path

from distill.formats.finding import find_teacher
from distill.formats.folders import CONFIG, EARLIER, ModelConfig
from distill.jobs.job import stored_request

_IN_USE = ".in-use-{identity}"


def find_teacher_of(teacher: str | Path, identity: str | None) -> tuple[Path, ModelConfig]:
    """The teacher as it was when it had this identity, if that was kept. Else, as it is.

    Args:
        teacher: A finished teacher's folder, or that of a run.
        identity: The one that a study, a job or a cache of labels has stored, if any.
    """
    folder, config = find_teacher(teacher)
    if identity in config.earlier_identities:
        earlier = folder / EARLIER / str(identity)
        if (earlier / CONFIG).is_file():
            return find_teacher(earlier)
    return folder, config


def find_teacher_for(teacher: str | Path, out: str | Path) -> tuple[Path, ModelConfig]:
    """The teacher that the job in `out` began with, or the present one for a new job.

    Args:
        teacher: A finished teacher's folder, or that of a run.
        out: The job's folder.
    """
    request = stored_request(out)
    return find_teacher_of(teacher, request.teacher if request else None)


def mark_in_use(folder: Path, config: ModelConfig) -> None:
    """Have this teacher kept when it is trained further. Call it after the last refusal.

    Args:
        folder: The teacher's.
        config: The teacher's.
    """
    with suppress(OSError):  # a teacher that is read-only will not be trained further either
        (folder / _IN_USE.format(identity=config.identity)).touch()
