"""The schemas and the manual say what the readers do."""

import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from pytest_retort.matrix import schema
from pytest_retort.matrix.load import load_matrix
from pytest_retort.running.registry import load_registry
from pytest_retort.task.bundled import bundled_root
from pytest_retort.task.schema import TaskFile
from pytest_retort.userfiles.schema import json_schema
from tests.support.manual import examples
from tests.support.programs import PROJECT
from tests.support.userfiles import MATRIX_KEYS, write

MATRICES = examples("docs/matrix.md", "yaml")


@pytest.mark.parametrize(("name", "model"), [("matrix", schema.MatrixFile), ("task", TaskFile)])
def test_the_shipped_schema_is_the_readers(name, model):
    shipped = json.loads((PROJECT / "pytest_retort" / name / f"{name}.schema.json").read_text())
    assert shipped == json_schema(model), "run scripts/write-schemas"
    jsonschema.Draft7Validator.check_schema(shipped)


def test_the_schemas_take_our_own_files_and_find_a_typo():
    matrices = [path.read_text("utf-8") for path in PROJECT.glob("exp*.yaml")]
    tasks = [path.read_text("utf-8") for path in bundled_root().glob("*/task.yaml")]
    for model, texts in [(schema.MatrixFile, matrices + MATRICES), (TaskFile, tasks)]:
        validator = jsonschema.Draft7Validator(json_schema(model))
        for text in texts:
            validator.validate(yaml.safe_load(text))
        assert not validator.is_valid({**yaml.safe_load(texts[0]), "nmae": "x"})


def test_the_manual_names_every_key_of_a_matrix():
    page = (PROJECT / "docs/matrix.md").read_text("utf-8")
    assert {"mcp_servers", "args", "cache_write"} <= MATRIX_KEYS
    assert [key for key in MATRIX_KEYS if f"`{key}`" not in page] == []


@pytest.mark.parametrize(
    "text",
    # The last matrix is examples/instructions, which has tests of its own.
    MATRICES[:-1] + examples("docs/from-adrianco-retort.md", "yaml"),
    ids=lambda text: text[:9],
)
def test_the_manuals_examples_have_the_cells_that_they_say(tmp_path, text):
    write(tmp_path, {"matrix.yaml": text})
    design = Path("all") if "--retort-design=all" in text else None
    matrix = load_matrix(tmp_path / "matrix.yaml", load_registry().known_names(), design=design)
    assert text.startswith(f"# {len(matrix.cells)} cells")
