"""Named stacks from perf.data files, through libperfsym.

read() adds a recording's stacks up into Arrow tables, samples() goes through it one sample at a
time, and Symbolizer and Process name single addresses. Warnings go to the logger "perfsym".
"""
from perfsym import _native
from perfsym._messages import CorruptError, Error
from perfsym._native import map_files
from perfsym._options import Options
from perfsym._profile import Profile, Table, merge, read
from perfsym._samples import Branch, BranchFlag, Frame, Mode, Sample, samples
from perfsym._symbolizer import Process, Symbolizer

__version__ = _native.version()
__all__ = ["Branch", "BranchFlag", "CorruptError", "Error", "Frame", "Mode", "Options", "Process",
           "Profile", "Sample", "Symbolizer", "Table", "map_files", "merge", "read", "samples"]
