"""The schemas and the manual say what the readers do."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from pytest_retort.matrix import keys as matrix_keys
from pytest_retort.matrix.load import load_matrix
from pytest_retort.running.registry import load_registry
from pytest_retort.task import keys as task_keys
from pytest_retort.task.bundled import bundled_root
from tests.support.programs import PROJECT
from tests.support.userfiles import write


def examples(page):
    return re.findall(r"```yaml\n(.*?)```", (PROJECT / "docs" / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("keys", [matrix_keys, task_keys])
def test_the_shipped_schema_is_the_readers(keys):
    [file] = Path(keys.__file__).parent.glob("*.schema.json")
    assert json.loads(file.read_text()) == keys.SCHEMA, "run scripts/write-schemas"
    jsonschema.Draft7Validator.check_schema(keys.SCHEMA)


def test_the_schemas_take_our_own_files_and_find_a_typo():
    matrices = [path.read_text("utf-8") for path in PROJECT.glob("exp*.yaml")]
    tasks = [path.read_text("utf-8") for path in bundled_root().glob("*/task.yaml")]
    for keys, texts in [(matrix_keys, matrices + examples("matrix.md")), (task_keys, tasks)]:
        validator = jsonschema.Draft7Validator(keys.SCHEMA)
        for text in texts:
            validator.validate(yaml.safe_load(text))
        assert not validator.is_valid({**yaml.safe_load(texts[0]), "nmae": "x"})


def test_the_manual_names_every_key_of_a_matrix():
    page = (PROJECT / "docs/matrix.md").read_text("utf-8")
    tables = [value for name, value in vars(matrix_keys).items() if re.fullmatch("[A-Z_]+", name)]
    tables = [t for t in tables if type(t) is dict and all(type(v) is dict for v in t.values())]
    assert matrix_keys.MCP_SERVER in tables
    assert [key for table in tables for key in table if f"`{key}`" not in page] == []


@pytest.mark.parametrize(
    "text", examples("matrix.md") + examples("from-adrianco-retort.md"), ids=lambda text: text[:9]
)
def test_the_manuals_examples_have_the_cells_that_they_say(tmp_path, text):
    write(tmp_path, {"matrix.yaml": text, "rules.md": ""})
    design = Path("all") if "--retort-design=all" in text else None
    matrix = load_matrix(tmp_path / "matrix.yaml", load_registry().known_names(), design=design)
    assert text.startswith(f"# {len(matrix.cells)} cells")
