"""Each CLI as its makers publish it for Linux, with the runtime that it needs, for a container."""

from __future__ import annotations

from pathlib import Path

from pytest_retort.errors import BenchError
from pytest_retort.sandboxes.packages import Platform, from_npm, from_pypi, run_uv
from pytest_retort.trees import remove

NODE, BUN, PYTHON = "22", "1.5.0", "3.12"


def claude(version: str, platform: Platform, folder: Path) -> list[Path]:
    name = f"@anthropic-ai/claude-code-linux-{platform.cpu}{_musl(platform)}"
    return [from_npm(platform, folder, f"{name}@{version}") / name / "claude"]


def codex(version: str, platform: Platform, folder: Path) -> list[Path]:
    modules = from_npm(platform, folder, f"@openai/codex@{version}-linux-{platform.cpu}")
    vendor = modules / "@openai/codex/vendor" / f"{platform.machine}-unknown-linux-musl"
    return [vendor / ("bin" if (vendor / "bin").is_dir() else "codex") / "codex"]


def opencode(version: str, platform: Platform, folder: Path) -> list[Path]:
    # Its baseline build also runs where x86-64 is emulated.
    cpu = "x64-baseline" if platform.cpu == "x64" else platform.cpu
    name = f"opencode-linux-{cpu}{_musl(platform)}"
    return [from_npm(platform, folder, f"{name}@{version}") / name / "bin/opencode"]


def gemini(version: str, platform: Platform, folder: Path) -> list[Path]:
    _need_glibc("gemini", platform)
    node, cli = f"node-linux-{platform.cpu}", "@google/gemini-cli"
    modules = from_npm(platform, folder, f"{cli}@{version}", f"{node}@{NODE}")
    remove(modules / node / "include")
    return [modules / node / "bin/node", (modules / ".bin/gemini").resolve()]


def omp(version: str, platform: Platform, folder: Path) -> list[Path]:
    _need_glibc("omp", platform)
    bun = f"@oven/bun-linux-{'x64' if platform.cpu == 'x64' else platform.machine}"
    modules = from_npm(platform, folder, f"@oh-my-pi/pi-coding-agent@{version}", f"{bun}@{BUN}")
    return [modules / bun / "bin/bun", (modules / ".bin/omp").resolve()]


def hermes(version: str, platform: Platform, folder: Path) -> list[Path]:
    wanted, pythons = (
        f"cpython-{PYTHON}-linux-{platform.machine}-{platform.libc}",
        folder / "python",
    )
    options = ["--install-dir", str(pythons), "--no-bin", "--no-registry"]
    run_uv("python", "install", *options, wanted, what=f"Python {PYTHON}, for hermes,")
    [python] = [each for each in pythons.glob("cpython-*") if not each.is_symlink()]
    packages = python / "lib" / f"python{PYTHON}" / "site-packages"
    target = ["--python-platform", platform.triple, "--python-version", PYTHON]
    from_pypi(packages, *target, f"hermes-agent[mcp]=={version}")
    # Its volume is read-only, so each start would compile it anew, on the clock.
    script = "import compileall, sys; compileall.compile_dir(sys.argv[1], quiet=2)"
    here = ["run", "--no-project", "--python", PYTHON, "python", "-I", "-c", script]
    run_uv(*here, str(packages.parent), what=f"Python {PYTHON}, for hermes,")
    return [python / "bin" / f"python{PYTHON}", packages / "bin/hermes"]


RELEASES = {each.__name__: each for each in (claude, codex, opencode, gemini, omp, hermes)}


def _musl(platform: Platform) -> str:
    return "-musl" if platform.libc == "musl" else ""


def _need_glibc(name: str, platform: Platform) -> None:
    if platform.libc != "gnu":
        raise BenchError(f"{name} needs an image with glibc. Use another image, or another agent.")
