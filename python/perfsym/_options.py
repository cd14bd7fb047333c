import os
from dataclasses import dataclass

Path = str | os.PathLike[str]
NativeOptions = tuple[tuple[bytes, ...], int, int]


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each means what the option of that name does for `perfsym report`."""

    build_id_directory: Path | None = None  # None is $PERF_BUILDID_DIR or ~/.debug; "" is none
    debuginfod_urls: str | None = None  # None is $DEBUGINFOD_URLS
    symfs: Path = ""
    kallsyms: Path = ""
    vmlinux: Path = ""
    itrace: str = ""

    # Which samples to keep. All but `time` are lists with commas.
    pids: str = ""
    tids: str = ""
    comms: str = ""
    dsos: str = ""
    symbols: str = ""
    cpus: str = ""
    time: str = ""

    inline_frames: bool = True
    source_lines: bool = False
    demangle: bool = True
    parameter_lists: bool = False
    trust_paths: bool = False
    any_owner: bool = False  # open a recording that belongs to neither the caller nor root
    branches: bool = False  # fill Sample.branches
    time_index: bool = False  # fill Profile.samples
    jobs: int = 0  # 0 is a thread for each CPU in read(), and just the caller's in samples()


def native_options(options: Options) -> NativeOptions:
    """In the order of struct perfsym_options and enum perfsym_flag."""
    cache, urls = options.build_id_directory, options.debuginfod_urls
    if cache is None:
        cache = os.environ.get("PERF_BUILDID_DIR") or os.path.expanduser("~/.debug")
    strings = (cache, options.symfs, options.kallsyms, options.vmlinux,
               os.environ.get("DEBUGINFOD_URLS", "") if urls is None else urls,
               options.itrace, options.pids, options.tids, options.comms, options.dsos,
               options.symbols, options.cpus, options.time)
    flags = (options.inline_frames, options.source_lines, not options.demangle,
             options.parameter_lists, options.trust_paths, options.any_owner, options.branches,
             options.time_index)
    return (tuple(os.fsencode(string) for string in strings),
            sum(flag << bit for bit, flag in enumerate(flags)), options.jobs)
