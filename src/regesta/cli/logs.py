"""Logging as JSON lines on standard error, for a log collector (`--logs json`)."""

import json
import logging
import os
import re
import sys
import traceback
from datetime import UTC, datetime
from typing import Any

_SECRET_NAME = re.compile(r"PASSWORD|SECRET|TOKEN|_KEY", re.I)
_MIN_SECRET_LENGTH = 6  # to hide anything shorter would garble every line
_LOGIN = re.compile(r"(?<=://)\S*@")
_QUERY = re.compile(r"(://[^\s?]*\?)\S+")
_VISITOR_LOGGERS = ("regesta.web", "regesta.accounts", "regesta.stories", "strawberry", "uvicorn")

log = logging.getLogger("regesta")


class JsonLines(logging.Formatter):
    """Formats a log record as one line of JSON, with secrets redacted.

    The items of `extra={"facts": {…}}` become further keys.
    """

    def __init__(self) -> None:
        super().__init__()
        named = (value for name, value in os.environ.items() if _SECRET_NAME.search(name))
        self._secrets = sorted((it for it in named if len(it) >= _MIN_SECRET_LENGTH), key=len)

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": self._redact(record.getMessage().strip("\n")),
            **getattr(record, "facts", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            line["error"] = self._describe(error, record.name.startswith(_VISITOR_LOGGERS))
        return json.dumps(line)

    def _describe(self, error: BaseException, may_quote_visitor: bool) -> dict[str, Any]:
        """Return an error's type, message and stack.

        The message is left out for the web's loggers, since an unforeseen error may quote what a
        visitor typed.
        """
        frames = traceback.extract_tb(error.__traceback__)
        stack = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        text = {} if may_quote_visitor else {"message": self._redact(str(error))}
        return {"type": type(error).__name__, **text, "stack": stack}

    def _redact(self, text: str) -> str:
        for secret in reversed(self._secrets):
            text = text.replace(secret, "***")
        return _QUERY.sub(r"\1***", _LOGIN.sub("***@", text))


def log_as_json() -> None:
    """Send all logs, warnings and uncaught errors to standard error as JSON lines."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)
    sys.excepthook = lambda *error: log.critical("regesta failed", exc_info=error)


def is_json() -> bool:
    """Return whether `log_as_json` has been called."""
    return any(isinstance(it.formatter, JsonLines) for it in logging.root.handlers)
