"""C: CMake with ctest, or make."""

from __future__ import annotations

from pytest_retort.languages.common.native import Native
from pytest_retort.languages.protocol import Language


class C(Native):
    name = "c"
    title = "C"
    version_command = ("cc", "--version")
    install_hint = "Install gcc or clang, make and CMake 3.21 or later."
    suffixes = (".c", ".h")


def pytest_retort_languages() -> list[Language]:
    return [C()]
