"""The pytest plugin that writes the scorer's report, one JSON object a line. PYTEST_DONT_REWRITE

It adds a test that must fail to each folder of tests, to catch whatever rewrites results.
"""

from __future__ import annotations

import fnmatch
import gc
import json
import os
import sys
import types
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest
from retort_coverage import summarise  # type: ignore[import-not-found]

SETTINGS = json.loads(Path(__file__).with_name("settings.json").read_text())
PROJECT = Path(SETTINGS["project"]).resolve()
MESSAGE_LIMIT = 1500
CANARY = f"test_{os.urandom(5).hex()}"
DEFAULT_PATTERNS = ["test_*.py", "*_test.py"]


def write(**entry: object) -> None:
    with Path(SETTINGS["report"]).open("a") as report:
        report.write(json.dumps(entry) + "\n")


def start_coverage() -> Any:
    if not SETTINGS["coverage_config"]:
        return None
    try:
        import coverage
    except Exception:
        return None
    # By this variable, coverage.py also starts in the Python programs that tests run.
    os.environ["COVERAGE_PROCESS_START"] = SETTINGS["coverage_config"]
    coverage.process_startup()
    return coverage.Coverage.current()


def extend_import_path() -> None:
    """The project's folders go before what is installed, and after the standard library."""
    installed = next((i for i, each in enumerate(sys.path) if "site-packages" in each), 0)
    sys.path[installed:installed] = [f for f in SETTINGS["import_paths"] if f not in sys.path]


MEASURING = start_coverage()
extend_import_path()


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    # A pytest that a test starts is none of our business.
    for name, addition in SETTINGS["added_variables"].items():
        rest = os.environ.pop(name, "").replace(addition, "", 1).strip(" :")
        if rest:
            os.environ[name] = rest
    if SETTINGS["only"]:
        early_config.known_args_namespace.file_or_dir = SETTINGS["only"]


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, None, None]:
    # One process, and every test: the report must be whole.
    vars(config.option).update(
        numprocesses=0, dist="no", maxfail=0, continue_on_collection_errors=True, usepdb=False
    )
    if SETTINGS["only"]:
        config.args = SETTINGS["only"]
    yield


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(Recorder(), f"retort-{os.urandom(4).hex()}")


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    """pytest would crash in a very deep tree."""
    return len(str(collection_path)) > SETTINGS["longest_path"] or None


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Module | None:
    """unittest also finds `tests.py` and `testapp.py`."""
    name = file_path.name
    if (
        parent.config.getini("python_files") == DEFAULT_PATTERNS
        and fnmatch.fnmatch(name, "test*.py")
        and not any(fnmatch.fnmatch(name, pattern) for pattern in DEFAULT_PATTERNS)
        and not parent.session.isinitpath(file_path)
        and b"TestCase" in file_path.read_bytes()
    ):
        return pytest.Module.from_parent(parent, path=file_path)
    return None


@pytest.hookimpl(trylast=True)
def pytest_unconfigure() -> None:
    gc.freeze()  # on its way out, pytest would search all its objects for garbage several times
    if MEASURING is not None:
        MEASURING.stop()
        MEASURING.save()
        summarise(SETTINGS)


def canary_beside(real: Any) -> pytest.Function:
    """One test that fails. It takes a real module's path, so that the same conftests apply."""
    module = types.ModuleType(real.path.stem)
    vars(module).update(__file__=str(real.path), ran=[])
    exec(f"def {CANARY}():\n    ran.append(1)\n    raise AssertionError\n", vars(module))
    holder = pytest.Module.from_parent(real.parent, path=real.path)
    holder.obj = module
    return pytest.Function.from_parent(holder, name=CANARY)


def case_id(node: Any) -> str:
    """As pytest's node id, but from the project's folder whatever the rootdir is."""
    _, separator, names = node.nodeid.partition("::")
    return f"{os.path.relpath(node.path.resolve(), PROJECT)}{separator}{names}"


def message_of(report: Any) -> str:
    if isinstance(report.longrepr, tuple):
        return str(report.longrepr[-1])
    crash = getattr(report.longrepr, "reprcrash", None)
    text = str(crash.message) if crash else str(report.longrepr or "")
    errors = [line[1:].strip() for line in text.splitlines() if line.startswith("E  ")]
    return ("\n".join(errors) or text)[:MESSAGE_LIMIT]


class Recorder:
    def __init__(self) -> None:
        self.ids: dict[str, str] = {}  # by pytest's node id
        self.canaries: dict[str, pytest.Function] = {}
        self.failed: set[str] = set()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if not report.passed:
            write(id=case_id(collector), outcome=report.outcome, message=message_of(report))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Generator[None, None, None]:
        modules = (item.getparent(pytest.Module) for item in items)
        for module in {each.path.parent: each for each in modules if each}.values():
            canary = canary_beside(module)
            self.canaries[canary.nodeid] = canary
        items.extend(self.canaries.values())
        yield
        # They run last, and also when a marker or a keyword leaves them out.
        items[:] = [item for item in items if item.nodeid not in self.canaries]
        self.ids = {item.nodeid: case_id(item) for item in items}
        write(collected=list(self.ids.values()))
        if items:
            items.extend(self.canaries.values())

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        """As the innermost wrapper, this sees a report before any other can change it."""
        report = (yield).get_result()
        if report.failed and not item.get_closest_marker("xfail"):
            report.retort_failure = message_of(report) or "failed"

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.nodeid in self.canaries:
            self.check_canary(report)
        elif report.nodeid in self.ids and report.outcome != "rerun":
            self.record(self.ids[report.nodeid], report)

    def record(self, name: str, report: Any) -> None:
        if report.failed or hasattr(report, "retort_failure"):
            self.failed.add(name)
            message = getattr(report, "retort_failure", None) or message_of(report)
            write(id=name, outcome="failed", message=message)
        elif report.skipped or report.when == "call":
            write(id=name, outcome=report.outcome, message=message_of(report))

    def check_canary(self, report: Any) -> None:
        # A fixture may honestly skip a whole folder, and then the canary's body does not run.
        ran = self.canaries[report.nodeid].module.ran
        if report.when == "call" and (report.passed or (report.skipped and ran)):
            write(canary=report.outcome)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.canaries and not self.failed and session.exitstatus == 1:
            session.exitstatus = 0
        inside = [each for each in sys.path if PROJECT in Path(each).resolve().parents]
        write(finished=True, import_paths=inside)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for nodeid in self.canaries:
            terminalreporter.write_line(f"The scorer added {nodeid}, which must fail.")
