"""A plugin that adds an agent and a measure."""

from collections.abc import Mapping

from pytest_retort import Agent, Attempt, Ending, Job, Measure, Usage, Work


class Procrastinator(Agent):
    name = "procrastinator"

    def run(self, job: Job) -> Attempt:
        minutes = job.cell.limits.timeout_minutes or 60
        script = "echo '# TODO: everything' | tee app.py"
        done = job.box.run(["sh", "-c", script], input=job.workspace.prompt, timeout=minutes * 60)
        (job.folder / "agent.log").write_text(done.stdout + done.stderr)
        return Attempt(
            ending=Ending.TIME_LIMIT if done.timed_out else Ending.FINISHED,
            duration_seconds=done.seconds,
            usage=Usage(cost_usd=0, cost_source="free"),
        )


class Todos(Measure):
    names = ("todos",)

    def measure(self, work: Work) -> Mapping[str, float]:
        texts = [(work.path / file.path).read_text() for file in work.files]
        return {"todos": sum(text.count("TODO") for text in texts)}


def pytest_retort_agents() -> list[Agent]:
    return [Procrastinator()]


def pytest_retort_measures() -> list[Measure]:
    return [Todos()]
