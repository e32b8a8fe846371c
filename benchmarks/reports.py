"""Start-up of the `retort` command, and how the reports grow with the number of runs.

With the path of adrianco/retort's master.db as its argument, the 1,091 runs are the published
ones; otherwise they are made up. The large stores hold copies of their rows, with no folders.
A second argument is an earlier version's page for 10,000 runs, to set the opening against.
"""

from __future__ import annotations

import csv
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from ratios import best_of, show

PROGRAMS = Path(sys.executable).parent
RUNS = 1091


def run(program: str, *arguments: object) -> tuple[float, int]:
    """Processor seconds and peak memory."""
    command = [PROGRAMS / program, *map(str, arguments)]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss


def made_up_master(path: Path) -> Path:
    generator = random.Random(1)
    rows = [
        {
            "experiment": f"lab/experiment-{number // 100}",
            "task": generator.choice(["books", "football", "catalog"]),
            "status": "completed",
            "started_at": f"2026-05-01 10:00:00.{number + 1:06}",
            "replicate": number % 3 + 1,
            "language": generator.choice(["python", "go", "rust", "java"]),
            "model": generator.choice(["small", "medium", "large"]),
            "effort": generator.choice(["low", "medium", "high"]),
            "requirement_coverage": int(generator.random() < 0.8),
            "duration_seconds": generator.lognormvariate(5, 1),
            "cost_usd": generator.lognormvariate(0, 1),
            "tokens": generator.randint(10**5, 10**7),
        }
        for number in range(RUNS)
    ]
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def enlarged(results: Path, target: Path, size: int) -> Path:
    target.mkdir()
    shutil.copy(results / "results.db", target)
    generator = random.Random(size)
    with closing(sqlite3.connect(target / "results.db")) as database, database:
        database.row_factory = sqlite3.Row
        originals = [dict(row) for row in database.execute("SELECT * FROM launches")]
        insert = f"INSERT INTO launches VALUES ({', '.join(':' + name for name in originals[0])})"
        for number in range(size - len(originals)):
            row = originals[number % len(originals)] | {"id": f"copy-{number:06}"}
            row["started_at"] = f"{row['started_at'][:19]}.{number:06}+00:00"  # or it is a repeat
            for figure in ("duration_seconds", "cost_usd"):
                row[figure] = row[figure] and row[figure] * generator.uniform(0.8, 1.25)
            database.execute(insert, row)
    return target


def open_and_filter(*reports: Path) -> list[float]:
    """The seconds that each takes to open, with its table filled: the best of three, in turn."""
    from pytest_retort.scoring.checks.fixtures.browser import started_browser

    times: dict[Path, list[tuple[float, ...]]] = {report: [] for report in reports}
    with started_browser() as browser:
        for report in reports * 3:
            page = browser.new_page()
            start = time.perf_counter()
            page.goto(report.as_uri())
            page.wait_for_selector("#table td", state="attached")
            opened = time.perf_counter()
            page.wait_for_selector("figure svg", state="attached")
            plotted = time.perf_counter()
            page.fill("#search", "go")
            page.inner_text("#count")
            times[report].append((opened - start, plotted - start, time.perf_counter() - plotted))
            page.close()
    for report in reports:
        print(
            "{}: {:.0f} MB, opens in {:.2f} s, has a plot at {:.2f} s, filters in {:.2f} s".format(
                report.name, report.stat().st_size / 1e6, *min(times[report])
            )
        )
    return [min(times[report])[0] for report in reports]


def main(scratch: Path) -> None:
    results = scratch / "results"
    master = sys.argv[1] if len(sys.argv) > 1 else made_up_master(scratch / "master.csv")
    run("retort", "import", master, "--dir", results)
    floor = best_of(lambda: run("pytest", "--version"), 5)
    show("retort --help ÷ pytest --version", best_of(lambda: run("retort", "--help"), 5) / floor, 2)
    records = best_of(lambda: run("retort", "records", "--dir", results), 5)
    show("records on 1,091 runs ÷ pytest --version", records / floor, 5)

    stores = [enlarged(results, scratch / str(size), size) for size in (10_000, 100_000)]
    for command in (["records"], ["compare", "--by", "language"], ["report"]):
        small, large = (
            run("retort", *command, "--dir", store, *output(command[0], store)) for store in stores
        )
        note = f"({small[0]:.1f} s to {large[0]:.1f} s)"
        show(f"{command[0]}, 10,000 to 100,000 runs, time", large[0] / small[0], 12, note=note)
        show(f"{command[0]}, 10,000 to 100,000 runs, memory", large[1] / small[1], 12)
    earlier = [Path(name).absolute() for name in sys.argv[2:3]]
    opened = open_and_filter(stores[0] / "report.html", *earlier)
    if earlier:
        show("the page for 10,000 runs opens ÷ the earlier one", opened[0] / opened[1], 2)


def output(command: str, store: Path) -> list[object]:
    return ["-o", store / "report.html"] if command == "report" else []


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
