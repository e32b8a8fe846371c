"""TypeScript on Node.js or Bun: vitest, jest, node:test and bun test."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from pytest_retort.errors import NotMeasured
from pytest_retort.languages.common.caches import downloads, lay_downloads, warm
from pytest_retort.languages.common.javascript import TOOLS, run_script
from pytest_retort.languages.common.job import Job, WorkFault
from pytest_retort.languages.common.sources import files_like, json_object, text_of
from pytest_retort.languages.common.toolchain import Finding, Ran, Toolchain
from pytest_retort.languages.protocol import Environment, Language, Site, SuiteRequest

MEASURING_PACKAGES = ("c8@10", "tsx@4")
USUAL_PACKAGES = ("typescript", "@types/node", "vitest", "@vitest/coverage-v8")
TEST_SETUP = re.compile(r"(\.setup|^setupTests|^test-setup)\.[cm]?[jt]sx?$")
TEST_CALL = re.compile(r"^\s*(await )?(describe|suite|it|test)\b[\w.]*[(`]", re.MULTILINE)
CALL_OF_SCRIPT = re.compile(
    r"\b(?:npm|pnpm|yarn|bun) run (?:-s |--silent )?([\w:.-]+)(?: --(?= ))?"
)
MAX_NESTING = 5


class TypeScript(Toolchain):
    name = "typescript"
    title = "TypeScript"
    version_command = ("node", "--version")
    install_hint = "Install Node.js 20 or later with npm; for Bun projects bun; to lint, oxlint."
    test_note = (
        "Your tests are run with the `test` script of package.json, after `npm install`. "
        "Use vitest, jest, node:test or `bun test`."
    )
    suffixes = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")
    project_files = ("package.json",)

    def environment(self, private: Path, cache: Path) -> Environment:
        return Environment(
            env={
                "npm_config_cache": str(downloads(private) / "npm"),
                "npm_config_audit": "false",
                "npm_config_fund": "false",
                "npm_config_update_notifier": "false",
                "BUN_INSTALL_CACHE_DIR": str(downloads(private) / "bun"),
            }
        )

    def provision(self, site: Site) -> None:
        install = ("npm", "install", "--prefix=.", f"--cache={downloads(site.cache) / 'npm'}")
        warm(site, TOOLS, [*install, *MEASURING_PACKAGES])
        warm(site, "usual", [*install, *USUAL_PACKAGES], ["rm", "-rf", "node_modules"])
        lay_downloads(site, "*/content-v2/*")

    def is_test(self, file: PurePosixPath) -> bool:
        in_mocks = "__mocks__" in file.parts
        return super().is_test(file) or in_mocks or bool(TEST_SETUP.search(file.name))

    def holds_tests(self, project: Path, file: PurePosixPath) -> bool:
        return file.suffix in self.suffixes and bool(TEST_CALL.search(text_of(project / file)))

    def reads_command(self, command: str) -> bool:
        return True

    def test(self, job: Job, request: SuiteRequest) -> Ran | None:
        try:
            package = json_object(job.project / "package.json")
        except NotMeasured as reason:
            raise WorkFault(f"it did not build: {reason}") from reason
        job.need("node")
        uses_bun = any(job.project.glob("bun.lock*"))
        needed = _table(package, "dependencies") | _table(package, "devDependencies")
        if not all((job.project / "node_modules" / name).exists() for name in needed):
            manager = ["bun", "install"] if uses_bun else ["npm", "install", "--prefer-offline"]
            job.fetch([*manager, "--no-save"])
        scripts = _table(package, "scripts")
        if "no test specified" in scripts.get("test", "no test specified"):
            scripts["test"] = _usual_script(needed, uses_bun)
        command = re.sub(r"\bnpm test\b", "npm run test", request.command or "npm test")
        return run_script(job, request, _spelled_out(command, scripts))

    def declared_dependencies(self, project: Path) -> frozenset[str]:
        return frozenset(
            name
            for manifest in files_like(project, "package.json")
            for kind in ("dependencies", "devDependencies", "optionalDependencies")
            for name in _table(json_object(manifest), kind)
        )

    def findings(self, job: Job, files: Sequence[Path]) -> Iterable[Finding]:
        settings = job.scratch / "oxlintrc.json"  # the same rules for every project
        settings.write_text(json.dumps({"categories": {"suspicious": "warn"}}))
        options = ["--format=json", "--no-ignore", "--disable-nested-config", "-c", str(settings)]
        result = job.tool(["oxlint", *options, *map(str, files)], exit_codes=(0, 1))
        for found in json.loads(result.stdout)["diagnostics"]:
            spans = [label["span"] for label in found["labels"]]
            what = f"{found.get('code')} {spans}"
            yield Path(found["filename"]), spans[0]["line"] if spans else 0, what


def _table(package: Mapping[str, Any], key: str) -> dict[str, str]:
    table = package.get(key)
    return {name: str(value) for name, value in table.items()} if isinstance(table, dict) else {}


def _usual_script(dependencies: Mapping[str, str], uses_bun: bool) -> str:
    for runner in ("vitest", "jest"):
        if runner in dependencies:
            return runner
    return "bun test" if uses_bun else "node --test"


def _spelled_out(command: str, scripts: Mapping[str, str], depth: int = 0) -> str:
    """`command` with each `npm run NAME` replaced by that script, so that the runner shows."""

    def script(call: re.Match[str]) -> str:
        if call[1] not in scripts or depth == MAX_NESTING:
            return call[0]
        steps = [scripts[name] for name in (f"pre{call[1]}", call[1]) if name in scripts]
        return _spelled_out(" && ".join(steps), scripts, depth + 1)

    return CALL_OF_SCRIPT.sub(script, command)


def pytest_retort_languages() -> list[Language]:
    return [TypeScript()]
