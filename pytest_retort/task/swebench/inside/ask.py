"""`ask.py FUNCTION` reads its argument from stdin, and prints its answer, both as JSON."""

from __future__ import annotations

import json
import sys
import tempfile
from typing import Any

Row = dict[str, Any]


def classic(rows: list[Row]) -> list[Row]:
    """With version 4: what each lacks of its image, script and way of grading, or a `problem`."""
    from swebench.harness import constants
    from swebench.harness.log_parsers import MAP_REPO_TO_PARSER
    from swebench.harness.test_spec import test_spec

    # Its own `make_test_spec` would download files that only the building of an image needs.
    def spec_of(row: Row) -> Any:
        specs = constants.MAP_REPO_VERSION_TO_SPECS[row["repo"]][row["version"]]
        script = test_spec.make_eval_script_list(
            row, specs, "testbed", "/testbed", row["base_commit"], row["test_patch"]
        )
        return test_spec.TestSpec(
            **{key: row[key] for key in ("instance_id", "repo", "version")},
            **{key: [] for key in ("repo_script_list", "env_script_list")},
            **{key: row[key] for key in ("FAIL_TO_PASS", "PASS_TO_PASS")},
            eval_script_list=script,
            arch="x86_64",
            language=constants.MAP_REPO_TO_EXT[row["repo"]],
            docker_specs={},
            namespace="swebench",
        )

    def lacking(row: Row) -> Row:
        try:
            is_fail_only = row["repo"] in constants.FAIL_ONLY_REPOS
            found = {
                "log_parser": row.get("log_parser") or MAP_REPO_TO_PARSER[row["repo"]].__name__,
                "eval_type": "fail_only" if is_fail_only else "pass_and_fail",
            }
            if not (row.get("image") and row.get("eval_script")):
                spec = spec_of(row)
                found |= {"image": spec.instance_image_key, "eval_script": spec.eval_script}
        except KeyError:
            return {"problem": f"swebench knows no {row['repo']} of version {row['version']!r}"}
        except Exception as error:
            return {"problem": f"swebench cannot read it ({error})"}
        return {key: value for key, value in found.items() if not row.get(key)}

    return list(map(lacking, rows))


def scripts(rows: list[Row]) -> list[Row]:
    """Each row's `script` as the official harness runs it, or a `problem`."""
    from swebench.harness.log_parsers import PARSER_REGISTRY
    from swebench.harness.utils import make_test_spec

    def script(row: Row) -> Row:
        if row["log_parser"] not in PARSER_REGISTRY:
            return {"problem": f"swebench has no log parser {row['log_parser']!r}"}
        if row["eval_type"] not in ("pass_and_fail", "fail_only"):
            return {"problem": f"swebench has no eval_type {row['eval_type']!r}"}
        return {"script": make_test_spec(row).eval_script}

    return list(map(script, rows))


def grade(question: Row) -> Row:
    """The official report on one `log` of a `row`'s script."""
    from swebench.harness.grading import get_eval_report
    from swebench.harness.utils import make_test_spec

    row = question["row"]
    with tempfile.NamedTemporaryFile("w", errors="replace") as log:
        log.write(question["log"])
        log.flush()
        prediction = {"instance_id": row["instance_id"], "model_patch": ""}
        report = get_eval_report(make_test_spec(row), prediction, log.name, True)
    return dict(report[row["instance_id"]])


if __name__ == "__main__":
    function: Any = {"classic": classic, "scripts": scripts, "grade": grade}[sys.argv[1]]
    print(f"\n{json.dumps(function(json.load(sys.stdin)))}")
