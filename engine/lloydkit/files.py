"""Writing a file so that a failure leaves what was there before."""

import contextlib
import os
import shutil
import stat
import tempfile
from collections.abc import Callable
from pathlib import Path


def write_atomically(path: Path, write: Callable[[Path], object]) -> None:
    """Let `write` fill a draft with the same suffix, in a private folder, and then put it in place.

    A file that was there passes on its permissions. A pipe or a device is written to.
    """
    is_stream = path.exists() and not path.is_file()
    target = path if is_stream else path.resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {target.name}: there is no folder {target.parent}")
    with tempfile.TemporaryDirectory(
        prefix=".", dir=None if is_stream else target.parent
    ) as folder:
        draft = Path(folder, f"draft{path.suffix}")
        write(draft)
        with draft.open("r+b") as file:
            if is_stream:
                with target.open("wb") as stream:
                    shutil.copyfileobj(file, stream)
                return
            os.fsync(file.fileno())
        if target.exists():
            _pass_on_permissions(target.stat(), draft)
        draft.replace(target)


def _pass_on_permissions(old: os.stat_result, new: Path) -> None:
    if hasattr(os, "chown"):
        with contextlib.suppress(PermissionError):
            os.chown(new, -1, old.st_gid)
            os.chown(new, old.st_uid, -1)  # only root may
    new.chmod(stat.S_IMODE(old.st_mode))
