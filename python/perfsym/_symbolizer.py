"""Names for single addresses. The frames at one come innermost first."""
import os
import threading

from perfsym import _native
from perfsym._options import Options, Path, native_options
from perfsym._samples import Frame


class Symbolizer:
    """For addresses in files."""

    def __init__(self, options: Options = Options()) -> None:
        self._handle = _native.symbolizer_open(native_options(options))
        self._lock = threading.Lock()

    def symbolize(self, address: int, path: Path = "", build_id: str | None = None, *,
                  is_file_offset: bool = False) -> tuple[Frame, ...]:
        """Give a path, a build ID or both. The address is as nm shows it."""
        with self._lock:
            rows = _native.symbolize(self._handle, os.fsencode(path), build_id, is_file_offset,
                                     address)
        return tuple(map(Frame._make, rows))


class Process:
    """For run-time addresses in what a process has mapped now, and in the kernel."""

    def __init__(self, pid: int = 0, options: Options = Options()) -> None:
        """A `pid` of 0 stands for the kernel alone."""
        self._handle = _native.process_open(pid, native_options(options))
        self._lock = threading.Lock()

    def symbolize(self, address: int) -> tuple[Frame, ...]:
        with self._lock:
            return tuple(map(Frame._make, _native.process_symbolize(self._handle, address)))
