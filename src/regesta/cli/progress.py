"""A progress bar, on a terminal only."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from regesta.formats.inputs import find_files

_SECONDS_BETWEEN_REDRAWS = 0.1


@contextmanager
def reading_progress(
    inputs: Sequence[str] = (), shown: bool = True
) -> Iterator[Callable[[int], None] | None]:
    """Gives a function to call with each number of bytes read. Without inputs, no end is shown."""
    if not (shown and sys.stderr.isatty()):
        yield None
        return
    from rich import progress
    from rich.console import Console

    sized = inputs and "-" not in inputs
    total = sum(path.stat().st_size for path in find_files(inputs)) if sized else 0
    columns = progress.BarColumn(), progress.DownloadColumn(), progress.TimeRemainingColumn()
    bar = progress.Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,  # its thread could hold a lock while the workers are forked
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = bar.add_task("", total=total or None)
    drawn = 0.0

    def advance(size: int) -> None:
        nonlocal drawn
        bar.advance(task, size)
        if time.monotonic() - drawn > _SECONDS_BETWEEN_REDRAWS:
            bar.refresh()
            drawn = time.monotonic()

    with bar:
        yield advance
