"""A progress bar for long work, shown only where a person is watching."""

import sys
import time
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from tqdm import tqdm

_PATIENCE = 1.0  # seconds before a bar appears unasked


def _is_watched() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel") or bool(sys.stderr and sys.stderr.isatty())


class ProgressBar:
    """A context, to be advanced at each step. Quick work never imports tqdm."""

    def __init__(
        self, progress: bool | None = False, title: str = "lloydkit", total: int | None = None
    ) -> None:
        if progress not in (None, True, False):
            raise TypeError(f"progress must be None, True or False, not {progress!r}")
        self.progress, self.title, self.total = progress, title, total
        self.bar: tqdm | None = None
        self.steps, self.began = 0, time.perf_counter()

    def __enter__(self) -> Self:
        return self

    def advance(self, moved: int | None = None) -> None:
        self.steps += 1
        if self.progress is None and time.perf_counter() - self.began > _PATIENCE:
            self.progress = _is_watched()
        if self.progress and self.bar is None:
            from tqdm import tqdm  # its text bar works in notebooks too, with no widgets

            self.bar = tqdm(desc=self.title, total=self.total, initial=self.steps - 1)
        if self.bar is not None:
            if moved is not None:
                self.bar.set_postfix_str(f"{moved} rows moved", refresh=False)
            self.bar.update()

    def __exit__(self, *exception: object) -> None:
        if self.bar is not None:
            self.bar.close()
