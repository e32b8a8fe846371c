"""C++: CMake with ctest, or make."""

from __future__ import annotations

from pytest_retort.languages.common.native import Native
from pytest_retort.languages.protocol import Language


class Cpp(Native):
    name = "cpp"
    title = "C++"
    version_command = ("c++", "--version")
    install_hint = "Install g++ or clang, make and CMake 3.21 or later."
    suffixes = (".cpp", ".cc", ".cxx", ".hpp", ".hh", ".h")


def pytest_retort_languages() -> list[Language]:
    return [Cpp()]
