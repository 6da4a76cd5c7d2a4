"""Progress on standard error. The library is silent unless its logger is set to INFO, as the commands do."""

import logging
import sys
from collections.abc import Iterator, Sequence

from tqdm import tqdm

log = logging.getLogger("higpt_kit")


def track[Item](items: Sequence[Item], what: str) -> Iterator[Item]:
    """Show a bar once the work has taken a second; in a log file, a line every half minute."""
    shown = log.isEnabledFor(logging.INFO)
    pause = 0.2 if sys.stderr.isatty() else 30
    return iter(
        tqdm(items, desc=what, delay=max(pause, 1), mininterval=pause, maxinterval=60, leave=False, disable=not shown)
    )
