"""The service's log: one JSON object a line, on standard error."""

import json
import logging
from datetime import UTC, datetime

_STANDARD = {*vars(logging.makeLogRecord({})), "message"}


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        facts = {name: value for name, value in vars(record).items() if name not in _STANDARD}
        line = {"time": time, "level": record.levelname.lower(), "message": record.getMessage()}
        return json.dumps(line | facts, default=str)


def start_logging(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter())
    levels = {"stream_skel": level.upper()}
    if level == "debug":
        levels["kafka"] = "INFO"  # at DEBUG the client logs every message, and its passwords
    for name, least in levels.items():
        logging.getLogger(name).addHandler(handler)
        logging.getLogger(name).setLevel(least)
