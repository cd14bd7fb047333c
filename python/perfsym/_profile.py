"""Profiles, whose tables go to any library that speaks Arrow."""
import os
from collections.abc import Iterable
from dataclasses import dataclass, field

from perfsym import _native
from perfsym._messages import warn
from perfsym._options import Options, Path, native_options


@dataclass(frozen=True)
class Table:
    """Give it to pyarrow.table(), polars.DataFrame() or DuckDB, as often as you like."""

    _profile: object = field(repr=False)
    name: str

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _native.profile_table(self._profile, self.name)


class Profile:
    """The distinct stacks of recordings, added up. read() and merge() make one."""

    def __init__(self, handle: object) -> None:
        self._handle = handle
        self.stacks = Table(handle, "stacks")
        self.labels = Table(handle, "labels")
        self.locations = Table(handle, "locations")
        self.frames = Table(handle, "frames")
        self.samples = Table(handle, "samples")


def read(path: Path = "perf.data", options: Options = Options(), *,
         allow_damage: bool = False) -> Profile:
    """With `allow_damage`, a corrupt recording gives its intact samples and a warning."""
    handle, damage = _native.profile_read(os.fsencode(path), native_options(options))
    if damage and not allow_damage:
        raise damage
    if damage:
        warn(str(damage))
    return Profile(handle)


def merge(profiles: Iterable[Profile]) -> Profile:
    """A location becomes one row wherever its file was loaded. Stacks stay apart by recording."""
    return Profile(_native.profile_merge(tuple(profile._handle for profile in profiles)))
