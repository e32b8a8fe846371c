"""Scoring a small project, against the language's own build and test command with coverage.

    python benchmarks/languages.py [TOY…]

The toys are those of the conformance suite. All of them take some minutes, and Swift runs
only when named. Both sides run in the same sandbox, with the dependencies already fetched.
"""

from __future__ import annotations

import sys
from pathlib import Path

from ratios import best_of, show

sys.path.insert(0, str(Path(__file__).parents[1]))

from pytest_retort.languages.common.jvm import JACOCO
from pytest_retort.testing.languages import ToyRun
from tests.support.toys import running

GOAL = 1.5
JACOCO_PLUGIN = f"org.jacoco:jacoco-maven-plugin:{JACOCO}"
LLVM = "v=$(rustc -vV | sed -n 's/^LLVM version: \\([0-9]*\\).*/\\1/p')"
# Each builds the work's own code anew, as scoring must.
OWN_COMMANDS = {
    "python": "python -m coverage run -m pytest && python -m coverage report",
    "go": "go test -count=1 -coverpkg=./... -coverprofile=c.out ./... && go tool cover -func=c.out",
    "vitest": "npm test -- -- --coverage --coverage.thresholds.lines=0",
    "rust": f"""{LLVM}; rm -rf target *.profraw
        export RUSTFLAGS=-Cinstrument-coverage LLVM_PROFILE_FILE=$PWD/%p.profraw
        cargo test --workspace && llvm-profdata-$v merge *.profraw -o all.profdata &&
        llvm-cov-$v report --instr-profile=all.profdata \
            $(find target/debug/deps -type f -perm -100 | sed 's/^/--object=/')""",
    "maven": f"""sed -i 's/<argLine>-/<argLine>@{{argLine}} -/' pom.xml; rm -rf target
        mvn -B {JACOCO_PLUGIN}:prepare-agent test {JACOCO_PLUGIN}:report""",
    # Clojure's own coverage tool is published on Clojars alone, so this side uses JaCoCo too.
    "deps": """set -- $CLJ_JVM_OPTS; jars=${1#*=}/.m2/repository/org/jacoco; rm -rf dump j.exec
        agent=$(ls $jars/*/*/*runtime.jar)=destfile=j.exec,classdumpdir=dump
        clojure "-J-javaagent:$agent,inclnolocationclasses=true,includes=my_toy.calc\\$*" \\
            -Sdeps '{:paths ["src" "test"]}' -M -e "(require 'my-toy.calc-test)
            (clojure.test/run-tests 'my-toy.calc-test) (System/exit 0)" &&
        java -jar $jars/*/*/*nodeps.jar report j.exec --classfiles dump --xml j.xml""",
    "c": "make -B CC='cc --coverage' calc test && gcov -t src/*.gcno",
    "cpp": """rm -rf build; cmake -B build -DCMAKE_CXX_FLAGS=--coverage && cmake --build build &&
        ctest --test-dir build && gcov -t $(find build -name '*.gcda')""",
    "objc": """sed -i 's/-O0 -i/-O0 --coverage -i/' GNUmakefile
        make -B && make check && llvm-cov gcov -t *.gcno""",
    "eunit": "rm -rf _build; rebar3 do eunit --cover, cover -v",
    "elixir": "mix test --force --cover; [ $? -eq 3 ]",  # below 90% it exits with 3
    "csharp": "rm -rf obj/Debug; dotnet test --disable-build-servers",
    "swift": "rm -rf .build/debug/*.build; swift test --enable-code-coverage",
}
PREPARATION = {
    "python": "python -m pip install -q coverage",
    "vitest": "npm install --no-save vitest@4 @vitest/coverage-v8@4",
}


def shell(run: ToyRun, command: str) -> None:
    with run.site() as site:
        result = site.box.run(["sh", "-c", command], cwd=run.project)
    if result.returncode:
        raise SystemExit(f"`{command}` failed:\n{result.stdout}{result.stderr}")


def score(run: ToyRun) -> None:
    result = run.test()
    if result.problem or result.failed or not result.passed:
        raise SystemExit(f"the toy did not pass: {result}")


def compare(name: str) -> None:
    with running(name) as run:
        shell(run, PREPARATION.get(name, ""))
        ours = best_of(lambda: score(run), 2)
        direct = best_of(lambda: shell(run, OWN_COMMANDS[name]), 2)
    note = f"{ours:.2f} s against {direct:.2f} s"
    show(f"scoring {run.language.name} ÷ its own command", ours / direct, GOAL, note=note)


if __name__ == "__main__":
    for toy in sys.argv[1:] or [name for name in OWN_COMMANDS if name != "swift"]:
        compare(toy)
