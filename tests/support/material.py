"""Small generated stand-ins for the outside repositories that bundled tasks start from."""

from tests.support.football import write_football

# A repository whose own tests fail, and whose pytest set-up breaks any run that loads it.
HOUSE_REPOSITORY = {
    "README.md": "# A house's knowledge graph\n\nA server, a protocol and a client.\n",
    "pytest.ini": "[pytest]\naddopts = --an-option-of-a-missing-plugin\n",
    "conftest.py": "import a_missing_dependency\n",
    "inbetweenies/PROTOCOL.md": "# The sync protocol\n\nThe task's prompt has its rules.\n",
    "funkygibbon/server.py": 'SYNC_PATH = "/api/v1/sync/"\n',
    "funkygibbon/tests/test_server.py": "def test_needs_a_database():\n    raise OSError\n",
    "blowing-off/README.md": "# The existing client\n",
    "blowing-off/blowingoff/client.py": 'PROTOCOL = "inbetweenies-v2"\n',
}


def material_for(task_name, tmp_path):
    """A folder for `--retort-source`, or None for a task with no outside material."""
    folder = tmp_path / f"{task_name}-material"
    if task_name.startswith("brazil-bench"):
        write_football(folder / "data" / "kaggle")
    elif task_name == "funkygibbon-port":
        for name, text in HOUSE_REPOSITORY.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
    else:
        return None
    return folder
