"""Builds the Python package, with a libperfsym of its own beside its native module.

PERFSYM_BUILD names a Meson build folder to take the library from, which saves compiling it anew.
"""
import os
import re
import shutil
import subprocess
from pathlib import Path

from setuptools import Extension, setup  # type: ignore
from setuptools.command.build_ext import build_ext  # type: ignore

SONAME = "libperfsym.so.0"
VERSION = re.findall(r" version: '(.*)'", Path("meson.build").read_text())[0]


class BuildWithLibrary(build_ext):  # type: ignore
    def build_extension(self, extension: Extension) -> None:
        folder = Path(os.environ.get("PERFSYM_BUILD") or Path(self.build_temp, "meson")).resolve()
        if not (folder / "build.ninja").exists():
            subprocess.run(["meson", "setup", "-Ddebug=false", "-Dwerror=false", folder],
                           check=True)
        subprocess.run(["ninja", "-C", folder, f"libperfsym.so.{VERSION}"], check=True)
        extension.library_dirs = [str(folder)]
        super().build_extension(extension)
        shutil.copy(folder / SONAME, Path(self.get_ext_fullpath(extension.name)).parent)


setup(
    version=VERSION,
    ext_modules=[Extension("perfsym._native", ["python/native.c"], include_dirs=["include"],
                           libraries=["perfsym"], runtime_library_dirs=["$ORIGIN"],
                           py_limited_api=True)],
    cmdclass={"build_ext": BuildWithLibrary},
    options={"build": {"build_base": "build-python", "force": True},
             "bdist_wheel": {"py_limited_api": "cp310"}},
)
