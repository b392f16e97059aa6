"""A progress bar for terminals and notebooks."""

import sys
from typing import Any


class ProgressBar:
    """The `Progress` that studies use unless they are given another: one bar, for the stage that is under way.

    It shows only in a terminal or a notebook, and vanishes when the work ends.
    """

    def __init__(self) -> None:
        self._is_watched = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        self._bar: Any = None
        self._stage = ""

    def __call__(self, stage: str, done: int, total: int) -> None:
        """Move the bar."""
        if not self._is_watched:
            return
        if self._bar is None:
            from tqdm import tqdm

            stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr  # a notebook shows errors in red
            self._bar = tqdm(
                desc=stage, total=total, file=stream, leave=False, bar_format="{l_bar}{bar}| {remaining} left"
            )
        if (stage, total) != (self._stage, self._bar.total):
            self._stage = stage
            self._bar.set_description(stage, refresh=False)
            self._bar.reset(total)
        self._bar.update(done - self._bar.n)
