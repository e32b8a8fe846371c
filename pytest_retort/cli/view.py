"""`retort view`"""

from __future__ import annotations

import argparse

from pytest_retort.cli.options import add_dir, add_filters, filters_from
from pytest_retort.errors import BadInput
from pytest_retort.reports.html.server import ReportServer
from pytest_retort.reports.selection import Selection, select
from pytest_retort.store.database import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_dir(parser)
    parser.add_argument("--port", type=int, default=0, help="on 127.0.0.1 (default: a free one)")
    add_filters(parser)


def run(arguments: argparse.Namespace) -> int:
    with Store(arguments.dir, read_only=True) as store:

        def selection() -> Selection:
            return select(store.runs(), filters_from(arguments), unreadable=store.unreadable)

        store.sync()
        try:
            server = ReportServer(store, selection, arguments.port)
        except (OSError, OverflowError) as error:
            raise BadInput(
                f"Cannot listen on port {arguments.port}: {error}", cure="Choose another --port."
            ) from error
        with server:
            print(f"Serving {store.results_dir} until Ctrl-C at\n{server.url}", flush=True)
            server.serve_forever()
    return 0
