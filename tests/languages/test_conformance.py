"""Every language and runner against the conformance suite, with its real toolchain."""

import pytest

from pytest_retort.testing.languages import (
    LanguageConformance,
    RegistryConformance,
    RunnerConformance,
)
from tests.support.programs import need_rust_coverage
from tests.support.toys import load_toy

pytestmark = pytest.mark.slow


class WithToy:
    """`TestVitest` runs toys/vitest.yaml."""

    @pytest.fixture(scope="class")
    @classmethod
    def facts(cls):
        return load_toy(cls.__name__.removeprefix("Test").lower())

    @pytest.fixture(scope="class")
    @classmethod
    def language(cls, facts):
        return facts[0]

    @pytest.fixture(scope="class")
    @classmethod
    def toy(cls, facts):
        return facts[1]


class TestVitest(WithToy, LanguageConformance, RegistryConformance): ...


class TestJest(WithToy, RunnerConformance): ...


class TestNode(WithToy, RunnerConformance): ...


class TestBun(WithToy, RunnerConformance): ...


class TestPython(WithToy, LanguageConformance, RegistryConformance): ...


class TestGo(WithToy, LanguageConformance, RegistryConformance): ...


class TestRust(WithToy, LanguageConformance, RegistryConformance):
    def test_all_pass(self, run, toy):
        need_rust_coverage()
        super().test_all_pass(run, toy)


class TestMaven(WithToy, LanguageConformance, RegistryConformance): ...


class TestGradle(WithToy, RunnerConformance): ...


class TestDeps(WithToy, LanguageConformance, RegistryConformance): ...


class TestLeiningen(WithToy, RunnerConformance): ...


class TestC(WithToy, LanguageConformance): ...


class TestCpp(WithToy, LanguageConformance): ...


class TestObjc(WithToy, LanguageConformance): ...


class TestEunit(WithToy, LanguageConformance, RegistryConformance): ...


class TestCommonTest(WithToy, RunnerConformance): ...


class TestElixir(WithToy, LanguageConformance, RegistryConformance): ...


class TestCSharp(WithToy, LanguageConformance, RegistryConformance): ...


@pytest.mark.swift
class TestSwift(WithToy, LanguageConformance, RegistryConformance): ...
