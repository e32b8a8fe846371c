"""Turns a pytest run into a run of one matrix, or refuses before anything starts."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace

import pytest
from _pytest.config import ConftestImportFailure

from pytest_retort.errors import BadInput
from pytest_retort.session import fixtures
from pytest_retort.session.collection import Collection
from pytest_retort.session.experiment import Experiment, load_experiment, usage_errors
from pytest_retort.session.launching import Launching
from pytest_retort.session.markers import respelt
from pytest_retort.session.selection import Request, read_request
from pytest_retort.session.settings import option_path, read_settings
from pytest_retort.session.signals import Interruption
from pytest_retort.store.folder import new_run_id

# By option: the name that the user typed, and what it would do to paid runs.
REFUSED = {
    "setupplan": ("--setup-plan", "would show fixtures, not cells"),
    "setuponly": ("--setup-only", "would run and pay for every agent, since fixtures do that"),
    "looponfail": ("--looponfail", "would buy the failed cells again at every saved file"),
}


@contextmanager
def matrix_conftests(early_config: pytest.Config) -> Iterator[None]:
    """The project's usual ones load after them, since `addopts` may name their options.

    Those may fail: they often import the project, which a matrix run does not need installed.
    """
    known = early_config.known_args_namespace
    known.cov_source = []  # a matrix run covers none of the project, and must not fail for that
    here = early_config.invocation_params.dir
    usual = early_config.getini("testpaths") if here == early_config.rootpath else []
    matrix = option_path(known.retort_matrix, here)
    known.file_or_dir = [str(matrix), *(known.file_or_dir or usual or [str(here)])]
    try:
        yield
    except ConftestImportFailure as failure:
        if matrix.is_relative_to(failure.path.parent):
            raise


def take_over(config: pytest.Config) -> None:
    """Runs before other plugins act on the options that it changes."""
    option = config.option
    with usage_errors():
        _refuse_wasteful_options(config)
    if option.retort_plan and hasattr(option, "numprocesses"):
        option.numprocesses = 0
    # pytest runs everything when it knows of no failure, and reads -k as substrings.
    last_failed, option.lf = getattr(option, "lf", False), False
    keyword, option.keyword = option.keyword, ""
    # A rerun of a real failure would be paid for, and would bias the pass rate.
    for name in ("reruns", "force_reruns"):
        if hasattr(option, name):
            setattr(option, name, 0)
    # Its timeout is meant for the project's tests, and would kill a paid run.
    config.pluginmanager.set_blocked("faulthandler")
    config.pluginmanager.register(Startup(keyword, last_failed), "retort-startup")


class Startup:
    def __init__(self, keyword: str, last_failed: bool) -> None:
        self._keyword = keyword
        self._last_failed = last_failed

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        handed = getattr(config, "workerinput", {}).get("retort")
        with usage_errors():
            settings = read_settings(config)
            if handed:
                session, request = handed["session"], Request(**handed["request"])
            else:
                session = new_run_id()
                request = read_request(config, settings.matrix, self._keyword, self._last_failed)
            experiment = load_experiment(config, settings, session)
            if not handed:
                experiment, request = _with_design(experiment, request)
            collection = Collection(experiment, request)
            config.option.markexpr, notes = respelt(config.option.markexpr, experiment.matrix.cells)
            collection.selection.notes += notes
            interruption = Interruption()
            if handed:
                self._join_as_worker(config, experiment, interruption, handed)
            else:
                handover = {"session": session, "request": asdict(request)}
                self._lead(config, experiment, collection, interruption, handover)
        config.args[:] = [str(settings.matrix)]
        config.pluginmanager.register(collection, "retort-collection")
        config.pluginmanager.register(fixtures, "retort-fixtures")

    def _join_as_worker(
        self,
        config: pytest.Config,
        experiment: Experiment,
        interruption: Interruption,
        handed: dict[str, object],
    ) -> None:
        from pytest_retort.session.worker import Worker

        worker = Worker(experiment, interruption, handed)
        launching = Launching(experiment, interruption, lambda: worker.link)
        config.pluginmanager.register(launching, "retort-launching")
        config.pluginmanager.register(worker, "retort-worker")  # last, so that it is asked first

    def _lead(
        self,
        config: pytest.Config,
        experiment: Experiment,
        collection: Collection,
        interruption: Interruption,
        handover: dict[str, object],
    ) -> None:
        from pytest_retort.session.controller import Controller

        controller = Controller(config, experiment, collection, interruption)
        config.pluginmanager.register(controller, "retort-controller")
        if config.pluginmanager.has_plugin("dsession"):
            from pytest_retort.session.workers import Workers

            config.pluginmanager.register(Workers(config, controller, handover), "retort-workers")
        else:
            launching = Launching(experiment, interruption, controller.link)
            config.pluginmanager.register(launching, "retort-launching")


def _with_design(experiment: Experiment, request: Request) -> tuple[Experiment, Request]:
    matrix, settings = experiment.matrix, experiment.settings
    if matrix.design is None:
        return experiment, request
    from pytest_retort.planning.design.choice import choose_design  # it imports numpy

    design = choose_design(
        matrix, matrix.design, settings.results_dir, resume=settings.resume is not None
    )
    return replace(experiment, design=design), replace(request, designed=design.names)


def _refuse_wasteful_options(config: pytest.Config) -> None:
    for name, (typed, effect) in REFUSED.items():
        if getattr(config.option, name, False):
            raise BadInput(f"{typed} {effect}.", cure="To see what would run, use --retort-plan.")
    if getattr(config.option, "dist", None) == "each":
        raise BadInput(
            "--dist each would buy every cell once for each worker.",
            cure="Use -n alone, and --retort-replicates for more runs.",
        )
