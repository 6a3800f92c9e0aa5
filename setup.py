"""Installs the start-up hook. pyproject.toml holds the metadata."""

from pathlib import Path
from tempfile import TemporaryDirectory

from setuptools import Command, setup
from setuptools.command.build import build


class BuildStartupHook(Command):
    """Copy startup/ to the wheel's root, and so to site-packages, where Python runs .pth files."""

    editable_mode = False  # setuptools sets it.

    def initialize_options(self) -> None:
        self.build_lib = None

    def finalize_options(self) -> None:
        self.set_undefined_options("build_py", ("build_lib", "build_lib"))

    def run(self) -> None:
        directory = self.build_lib
        if self.editable_mode:  # An editable wheel omits `build_lib`.
            directory = self.get_finalized_command("install").install_lib
        self.mkpath(directory)
        for path in self.get_source_files():
            self.copy_file(path, directory)

    def get_source_files(self) -> list[str]:
        """setuptools adds these files to the sdist."""
        return sorted(path.as_posix() for path in Path("startup").glob("*_startup.*"))


class Build(build):
    sub_commands = (*build.sub_commands, ("build_startup_hook", None))


# A persistent build directory would add the modules of earlier builds to the wheel.
with TemporaryDirectory() as build_directory:
    setup(
        cmdclass={"build": Build, "build_startup_hook": BuildStartupHook},
        options={"build": {"build_base": build_directory}},
    )
