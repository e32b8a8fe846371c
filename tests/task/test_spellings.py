"""Commands and services, in each way that people write them."""

import pytest

from pytest_retort.errors import BadInput
from pytest_retort.values.task import Service
from tests.support.scoring import make_task

DB = {"command": "serve", "ready": "ping"}


@pytest.mark.parametrize(
    ("services", "name"),
    [
        ({"my-db": DB}, "my-db"),
        ([{"name": "db", **DB}], "db"),
        ([{"db": DB}], "db"),
        ([DB], "service"),
        (DB, "service"),
    ],
)
def test_services(tmp_path, services, name):
    assert make_task(tmp_path, {}, services=services).services == (Service(name=name, **DB),)


@pytest.mark.parametrize("services", [[DB, DB], {"a-b": DB, "a_b": DB}])
def test_two_services_cannot_share_a_variable(tmp_path, services):
    with pytest.raises(BadInput, match=r"task.yaml:\d+: Two services .*_PORT"):
        make_task(tmp_path, {}, services=services)


@pytest.mark.parametrize(
    ("written", "line"),
    [
        (["pytest", "-k", "a or b"], "pytest -k 'a or b'"),
        (["db", "-p$PORT", "${DATA_DIR}/a b"], 'db -p"${PORT}" "${DATA_DIR}"\'/a b\''),
        (["sh", "-c", "n=1; echo $n"], "sh -c 'n=1; echo $n'"),
        (["make all"], "make all"),
        (["make all", "make check"], "{ make all\n} && { make check\n}"),
    ],
)  # fmt: skip
def test_a_command_may_be_a_list_of_words_or_of_lines(tmp_path, written, line):
    task = make_task(tmp_path, {}, setup=written, test=written, services=DB | {"ready": written})
    assert task.setup == task.test == task.services[0].ready == line
