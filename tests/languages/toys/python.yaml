language: python
needs: []
runner: pytest
source: calc.py
tests: tests/test_calc.py
cases:
  tests/test_calc.py::test_adds: passed
  tests/test_calc.py::test_script: passed
  tests/test_calc.py::test_later: skipped
script_case: tests/test_calc.py::test_script
coverage: 0.6  # both `def` lines and the body of `add`; not the two of `never`
findings: 1
build_output: [.tox/lib/calc.py]
stale_reports:
  junit.xml: <testsuite><testcase name="old"/></testsuite>
leaving_out_tests:
  pytest.ini: |
    [pytest]
    testpaths = nothing
with_registry:
  requirements.txt: absent-package
registry_variables: {UV_DEFAULT_INDEX: $REGISTRY, PIP_INDEX_URL: $REGISTRY, UV_HTTP_RETRIES: "0"}
files:
  pyproject.toml: |
    [tool.pytest.ini_options]
    addopts = "-q"
  calc.py: |
    def add(a, b):
        return a + b


    def never():
        unused = 1
        return 0
  tests/test_calc.py: |
    import os
    import pytest
    from calc import add
    def test_adds():
        assert add(1, 2) == 3
    def test_script():
        assert os.system("sh $TOY_SCRIPT") == 0
    def test_later():
        pytest.skip()
