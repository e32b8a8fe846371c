"""What Java and Clojure share: Maven's download cache, and coverage by JaCoCo."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from pytest_retort.errors import NotMeasured
from pytest_retort.languages.common.caches import downloads, lay_downloads, warm
from pytest_retort.languages.common.coverage import LineHits, read_jacoco
from pytest_retort.languages.common.job import BuildJob
from pytest_retort.languages.common.sources import source_files
from pytest_retort.languages.protocol import Site

JACOCO = "0.8.14"
JACOCO_JARS = (
    f"org.jacoco:org.jacoco.agent:{JACOCO}:runtime",
    f"org.jacoco:org.jacoco.cli:{JACOCO}:nodeps",
)
QUICK_START = "-XX:TieredStopAtLevel=1"
POM = """\
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>usual</groupId><artifactId>usual</artifactId><version>1</version>
  <properties><maven.compiler.release>17</maven.compiler.release></properties>
  <dependencies>{dependencies}</dependencies>
  <build><plugins>
    <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.13.0</version></plugin>
    <plugin><artifactId>maven-surefire-plugin</artifactId><version>3.5.2</version></plugin>
  </plugins></build>
</project>
"""
COORDINATES = ("groupId", "artifactId", "version", "classifier")


def maven_repository(folder: Path) -> Path:
    """Below the downloads as below a home, where Leiningen and the Clojure CLI look."""
    return downloads(folder) / ".m2" / "repository"


def warm_maven(site: Site, goal: str, packages: Sequence[str], files: Mapping[str, str]) -> None:
    """Fetch JaCoCo, `packages` (group:artifact:version) and all that Maven needs for `goal`."""
    if not site.box.which("mvn"):
        return
    pom = POM.format(dependencies="".join(map(_dependency, [*JACOCO_JARS, *packages])))
    maven = ["mvn", "-B", "-q", f"-Dmaven.repo.local={maven_repository(site.cache)}", goal]
    warm(site, "usual", maven, files={"pom.xml": pom, **files})
    lay_downloads(site, "*.jar")


def coverage_agent(job: BuildJob, *options: str) -> str | None:
    """The JVM option that records which lines run, if the agent could be fetched."""
    agent = _jar(job, "agent", "runtime")
    settings = ",".join([f"destfile={job.scratch / 'jacoco.exec'}", *options])
    return f"-javaagent:{agent}={settings}" if agent.exists() else None


def jacoco_lines(job: BuildJob, class_folders: Sequence[Path]) -> LineHits:
    recorded, report = job.scratch / "jacoco.exec", job.scratch / "jacoco.xml"
    if not _jar(job, "cli", "nodeps").exists():
        raise NotMeasured("JaCoCo is fetched with Maven, which is not installed")
    if not recorded.exists():
        raise NotMeasured("the tests did not run in a JVM of their own, where JaCoCo could watch")
    java = ["java", QUICK_START, "-jar", str(_jar(job, "cli", "nodeps"))]
    classes = [word for folder in class_folders for word in ("--classfiles", str(folder))]
    job.tool([*java, "report", str(recorded), *classes, "--xml", str(report)])
    sources = source_files(job.language, job.project)
    hits = read_jacoco(report)
    paths = {name: _source_of(name, sources) for name in {hit[0] for hit in hits}}
    return [(path, line, ran) for name, line, ran in hits if (path := paths[name])]


def _source_of(name: Path, sources: Sequence[Path]) -> Path | None:
    return next((file for file in sources if str(file).endswith(f"/{name}")), None)


def _jar(job: BuildJob, part: str, classifier: str) -> Path:
    """From the shared cache, which no cell can change."""
    folder = maven_repository(job.site.cache) / "org/jacoco" / f"org.jacoco.{part}" / JACOCO
    return folder / f"org.jacoco.{part}-{JACOCO}-{classifier}.jar"


def _dependency(package: str) -> str:
    parts = zip(COORDINATES, package.split(":"), strict=False)
    return f"<dependency>{''.join(f'<{tag}>{value}</{tag}>' for tag, value in parts)}</dependency>"
