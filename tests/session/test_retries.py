"""Retries, second tries, parallel limits and `prepare`."""

import pytest

pytestmark = pytest.mark.slow


def test_passing_trouble_is_retried_in_a_fresh_workspace(project, parallel):
    project.agent("""
        spend 1
        [ -e litter ] && exit 0
        touch litter
        [ $(wc -l < "$HERE/started") -lt 3 ] && exit 75
        solve
    """)
    project.add_to_conftest("""
        @pytest.fixture(autouse=True)
        def note_earlier(retort_cell):
            with open("earlier", "a") as file:
                print(retort_cell.earlier and retort_cell.earlier.launch, file=file)
    """)
    result = project.run("--retort-backoff=0.1", *parallel)

    assert result.code == 0 and len(project.junit()) == 1
    assert project.column("status", "launch", "attempt") == [
        ("error", 1, 1),
        ("error", 2, 1),
        ("passed", 3, 1),
    ]
    assert (project.path / "earlier").read_text().split() == ["None", "1", "2"]
    assert "Total spend: $3.00" in result.output


def test_retries_run_out(project):
    project.agent("exit 75")
    project.matrix(retries=1)
    project.run("--retort-backoff=0")
    assert project.column("status") == ["error", "error"]
    assert list(project.cases().values()) == ["error"]


def test_a_second_try_gets_its_code_and_the_requirement_but_no_answer(project):
    project.write(
        "greet/task.yaml", "name: greet\nprompt: Greet.\nlanguages: [shell]\nown_tests: optional"
    )
    project.write(
        "greet/REQUIREMENTS.json",
        '{"requirements": [{"id": "R1", "requirement": "It is friendly."}]}',
    )
    project.write(
        "greet/checks/test_greet.py",
        """
        import pytest

        @pytest.mark.requirement("R1")
        def test_greets(solution):
            assert (solution.path / "greeting").read_text().strip() == "hello"
        """,
    )
    project.agent("""
        spend $RETORT_ATTEMPT
        cat > "$HERE/prompt"
        cmp "$HERE/prompt" TASK.md || exit
        if [ -e greeting ]; then solve; else echo hi > greeting; fi
    """)
    project.matrix(attempts=2)
    result = project.run()
    prompt = (project.path / "prompt").read_text()

    assert project.column("status", "attempt") == [("failed", 1), ("passed", 2)]
    assert "It is friendly." in prompt and "hello" not in prompt and "test_greets" not in prompt
    (case,) = project.junit()
    assert case.find(".//property[@name='cost_usd']").get("value") == "3.0"
    assert result.code == 0 and "first try" in result.output


def test_max_parallel_holds_across_workers(project):
    project.agent('mkdir "$HERE/busy" || exit 0; sleep 0.5; rmdir "$HERE/busy"; solve')
    project.matrix(replicates=3, profile={"max_parallel": 1})
    assert project.run("-n", "2").code == 0
    assert project.column("concurrency") == [1, 1, 1]


def test_cells_at_once_are_recorded_and_have_their_own_ports(project):
    project.agent("""
        echo $PORT >> "$HERE/ports"
        while [ $(wc -l < "$HERE/ports") -lt 2 ]; do sleep 0.1; done
        solve
    """)
    project.matrix(replicates=2)
    project.run("-n", "2")
    assert project.column("concurrency") == [2, 2]
    assert len(set((project.path / "ports").read_text().split())) == 2


def test_prepare_runs_once_a_model_and_outside_the_clock(project):
    project.agent('[ "$(tail -n 1 "$HERE/loaded")" = $RETORT_FACTOR_MODEL ] && solve')
    project.matrix(
        factors={"model": ["small", "large"]},
        profile={"prepare": "sleep 2; echo $RETORT_MODEL >> loaded"},
        replicates=2,
    )
    assert project.run("-n", "2").code == 0
    assert (project.path / "loaded").read_text().split() == ["small", "large"]
    assert max(project.column("duration_seconds")) < 2
