"""Objective-C: CMake with ctest, or make."""

from __future__ import annotations

from pytest_retort.languages.common.native import Native
from pytest_retort.languages.protocol import Language


class ObjectiveC(Native):
    name = "objc"
    title = "Objective-C"
    version_command = ("clang", "--version")
    install_hint = "Install Xcode's command-line tools, or clang and GNUstep Base; make and CMake."
    suffixes = (".m", ".mm", ".h")


def pytest_retort_languages() -> list[Language]:
    return [ObjectiveC()]
