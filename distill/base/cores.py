"""How many cores we may use, and the name of the processor."""

import gc
import math
import os
import platform
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import ParamSpec, TypeVar

from distill.base.errors import InputError

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_MOUNT = Path("/sys/fs/cgroup")


def available_cores() -> int:
    """The cores that we may run on, within a container's CPU quota and `OMP_NUM_THREADS`."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1, *_cpu_quotas()]
    with suppress(ValueError):  # unset, or no number
        # OpenMP takes a list, with a count for each level of nesting.
        limits.append(int(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]))
    return min(limit for limit in limits if limit > 0)


def obeys_threads(command: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """While the command runs, `available_cores` gives at most its keyword argument `threads`.

    The limit is set in the environment, so that it reaches libraries and child processes too.
    """

    @wraps(command)
    def limited(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        threads = keywords.get("threads")
        if threads is None:
            return command(*arguments, **keywords)
        if not isinstance(threads, int) or threads < 1:
            raise InputError(f"must be 1 or more, not {threads!r}", "--threads")
        before = {name: os.environ.get(name) for name in ("OMP_NUM_THREADS", "RAYON_NUM_THREADS")}
        os.environ.update(dict.fromkeys(before, str(threads)))
        try:
            return command(*arguments, **keywords)
        finally:
            for name, value in before.items():
                if value is None:
                    del os.environ[name]
                else:
                    os.environ[name] = value

    return limited


def _cpu_quotas() -> Iterator[int]:
    """In cores, rounded up. A quota on our cgroup or on any above it holds for us."""
    try:
        lines = os.fsdecode(_OWN_CGROUPS.read_bytes()).splitlines()
    except OSError:  # not Linux
        return
    for line in lines:
        _, controllers, own = line.split(":", 2)
        if not controllers:  # cgroup v2
            mount, names = _CGROUP_MOUNT, ["cpu.max"]
        elif "cpu" in controllers.split(","):  # cgroup v1
            mount, names = _CGROUP_MOUNT / "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        # A container may be told its path on the host, and have only its own cgroup mounted.
        group = Path(own.lstrip("/"))
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):  # no such file, or "max" for no quota
                content = b" ".join((mount / folder / name).read_bytes() for name in names)
                quota, period = map(int, content.split())
                if quota > 0:
                    yield math.ceil(quota / period)


def limit_library_threads() -> None:
    """`tokenizers` ignores `OMP_NUM_THREADS`, and NumPy's BLAS a container's quota.

    Each sizes its pool once: the former for its first batch, the latter when it is imported.
    """
    for name in ("RAYON_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(name, str(available_cores()))


def collect_garbage_less_often() -> None:
    """For a process of our own. Importing and parsing make many objects, but hardly any cycles."""
    gc.set_threshold(100_000)


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    for line in cpuinfo.read_text().splitlines() if cpuinfo.exists() else ():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
