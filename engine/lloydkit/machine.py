"""The limits that a container or a batch system sets, through Linux's control groups."""

import functools
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

_ROOT = Path("/")


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:  # not Linux, or the group has no such limit
        return []


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's groups and of those above them, whose limits apply too."""
    for line in _words(_ROOT / "proc/self/cgroup"):
        _, _, rest = line.partition(":")
        controllers, _, group = rest.partition(":")
        if not controllers or controller in controllers.split(","):  # version 2 lists none
            mount = _ROOT / "sys/fs/cgroup" / (controllers and controller)
            own = Path(group.lstrip("/"))
            yield from (mount / folder for folder in (own, *own.parents))


@functools.cache
def cpu_quota() -> float:
    """The cores' worth of time that this process may use; infinite if there is no quota."""
    quotas = [math.inf]
    for group in _groups("cpu"):
        words = _words(group / "cpu.max")
        words = words or _words(group / "cpu.cfs_quota_us") + _words(group / "cpu.cfs_period_us")
        if len(words) == 2 and words[0].isdigit():  # "max" and -1 mean none
            quotas.append(int(words[0]) / int(words[1]))
    return min(quotas)


def memory_limit() -> float:
    """The bytes that this process could ever use; infinite if that is unknown."""
    limits = [math.inf]
    if hasattr(os, "sysconf"):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    own = " ".join(_words(_ROOT / "proc/self/limits"))  # as `ulimit -v` sets
    limits += map(int, re.findall(r"Max address space (\d+)", own))
    for group in _groups("memory"):
        words = _words(group / "memory.max") + _words(group / "memory.limit_in_bytes")
        limits += [int(word) for word in words if word.isdigit()]
    return min(limits)


def is_forked() -> bool:
    """Whether this process is a copy of its parent, as Linux records in its ninth field."""
    after_name = " ".join(_words(_ROOT / "proc/self/stat")).rpartition(")")[2].split()
    return bool(after_name and int(after_name[6]) & 0x40)  # PF_FORKNOEXEC
