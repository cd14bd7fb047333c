"""The library's errors and warnings in Python's terms. The native module calls these functions."""
import logging

_NO_MEMORY, _OS, _CORRUPT, _INVALID_ARGUMENT = 1, 2, 3, 6  # enum perfsym_error_code


class Error(Exception):
    """A failure for which Python has no exception of its own."""


class CorruptError(Error):
    """A recording is damaged or is none, or a file shrank while it was read."""


def exception(code: int, errno: int, message: str) -> Exception:
    if code == _OS:
        return OSError(errno, message)
    kinds: dict[int, type[Exception]] = {
        _NO_MEMORY: MemoryError, _CORRUPT: CorruptError, _INVALID_ARGUMENT: ValueError}
    return kinds.get(code, Error)(message)


def warn(message: str) -> None:
    logging.getLogger("perfsym").warning("%s", message)
