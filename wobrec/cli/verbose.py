"""`--verbose`: shows the decisions that our packages log."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from wobrec.installation import PACKAGES

LINE_FORMAT = "%(asctime)s.%(msecs)03d %(name)s: %(message)s"


class _LineHandler(logging.Handler):
    def __init__(self, show: Callable[[str], None]) -> None:
        super().__init__()
        self._show = show
        self.setFormatter(logging.Formatter(LINE_FORMAT, datefmt="%H:%M:%S"))

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self._show(self.format(record))
        except Exception:  # as in logging's own handlers, a line that cannot be shown must not stop the work
            self.handleError(record)


@contextmanager
def showing_log(show: Callable[[str], None]) -> Iterator[None]:
    """Gives `show` each line that our packages log. Libraries stay quiet, since their logs hold URLs and keys."""
    handler = _LineHandler(show)
    loggers = [logging.getLogger(name) for name in ("wobrec", *PACKAGES)]
    for logger in loggers:
        logger.setLevel(logging.DEBUG)
        logger.addHandler(handler)
    try:
        yield
    finally:
        for logger in loggers:
            logger.setLevel(logging.NOTSET)
            logger.removeHandler(handler)
