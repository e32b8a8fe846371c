import pytest

pytestmark = pytest.mark.slow


def test_one_failed_replicate_need_not_break_the_build(project, parallel):
    project.agent("spend 1; [ $RETORT_REPLICATE = 1 ] || solve")
    project.matrix(replicates=2, expect={"pass_rate": 0.5, "cost_usd": 1})
    result = project.run(*parallel)
    assert result.code == 0 and "2 passed, 1 xfailed" in result.output
    assert project.cases()["greet[agent=mine,expect]"] == "passed"


def test_each_stack_gets_its_own_verdict(project):
    project.agent("""
        case $RETORT_FACTOR_MOOD in
          dear) spend 5; solve;;
          wrong) spend 1;;
          down) exit 75;;
          mute) solve;;
        esac
    """)
    moods = ["dear", "wrong", "down", "mute"]
    project.matrix(factors={"mood": moods}, retries=0, expect={"pass_rate": 0.8, "cost_usd": 2})
    result = project.run()
    gates = [project.cases()[f"greet[agent=mine,mood={mood},expect]"] for mood in moods]

    assert gates == ["failure", "failure", "error", "error"]
    assert project.cases()["greet[agent=mine,mood=down,rep=1]"] == "error"
    assert "expected a mean of at most $2.00, got $5.00" in result.output
    assert result.code == 1


def test_a_second_try_that_the_provider_took_leaves_no_verdict_to_gate_on(project):
    project.agent("[ $RETORT_ATTEMPT = 1 ] || exit 75")
    project.matrix(attempts=2, retries=0, expect={"pass_rate": 1})
    assert "second try lost" in project.run().output
    assert project.cases()["greet[agent=mine,expect]"] == "error"


@pytest.mark.parametrize(("pass_rate", "gate"), [(1, "error"), (0.5, "passed")])
def test_lost_second_tries_do_not_leave_the_passes_to_decide_alone(project, pass_rate, gate):
    project.agent("[ $RETORT_ATTEMPT = 1 ] || exit 75; [ $RETORT_REPLICATE = 1 ] || solve")
    project.matrix(replicates=2, attempts=2, retries=0, expect={"pass_rate": pass_rate})
    project.run()
    assert project.cases()["greet[agent=mine,expect]"] == gate
