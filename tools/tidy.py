"""Runs clang-tidy, for tools/lint, on the given sources and on those that cover the given headers.

Most of clang-tidy's time goes into parsing library headers, so those are precompiled. A source
is skipped if it passed before with the same headers, flags and checks.
"""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
CACHE = ROOT / ".cache" / "lint"
MINGW = "x86_64-w64-mingw32"
STANDARD_HEADERS = (
    "algorithm array cmath functional map memory numeric optional set span stdexcept string "
    "variant vector"
)
# A source gets the first of these sets whose leading header it includes, or else none.
PRECOMPILED = [
    "hwy/highway.h",
    "gtest/gtest.h gmock/gmock.h fmt/format.h filesystem",
    "nlohmann/json.hpp fmt/format.h",
    "filesystem fmt/format.h chrono",
    "fmt/format.h fmt/ranges.h",
    "vector",
]


@dataclass(frozen=True)
class Command:
    compiler: str
    flags: tuple[str, ...]


def run(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        arguments,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).replace(str(ROOT), "").encode()).hexdigest()


@cache
def text(file: Path) -> str:
    return file.read_text(encoding="utf-8")


@cache
def included_files(source: Path) -> frozenset[Path]:
    """The source, and all the project's headers that it includes."""
    found, waiting = {source}, [source]
    while waiting:
        file = waiting.pop()
        for name in re.findall(r'^#include "(.+?)"', text(file), re.MULTILINE):
            for header in {ROOT / name, (file.parent / name).resolve()} - found:
                if header.is_file():
                    found.add(header)
                    waiting.append(header)
    return frozenset(found)


@cache
def compile_commands() -> dict[Path, Command]:
    """One for each source. The CPU kernels have one for each instruction set: the first counts."""
    commands: dict[Path, Command] = {}
    for entry in json.loads(text(ROOT / "build" / "compile_commands.json")):
        compiler, *words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        flags = tuple(w for w in words if re.match("-(D|I|W|std|isystem|fopenmp)", w))
        unit = Path(entry["file"])
        joined = (
            re.findall(r'^#include "(.+)"', text(unit), re.MULTILINE)
            if "Unity" in unit.parts
            else []
        )
        for source in joined or [unit]:
            commands.setdefault(Path(source).resolve(), Command(compiler, flags))
    return commands


def command_for(source: Path) -> Command | None:
    """A source that this build leaves out borrows the flags of a neighbour."""
    commands = compile_commands()
    if source in commands:
        return commands[source]
    in_windows_folder = source.parent == ROOT / "platform" / "windows"
    folder = source.parent.parent if in_windows_folder else source.parent
    neighbour = next((c for file, c in commands.items() if file.parent == folder), None)
    if neighbour is None or not (in_windows_folder or source.stem.endswith("_windows")):
        return neighbour
    compiler = shutil.which(f"{MINGW}-g++", path=ROOT / ".env-windows-compiler" / "bin")
    after = [f"-idirafter{folder}" for folder in search_folders(neighbour.compiler)]
    portable = [flag for flag in after if "/sysroot/" not in flag and "/c++" not in flag]
    return Command(compiler, (*neighbour.flags, *portable)) if compiler else None


@cache
def search_folders(compiler: str) -> list[str]:
    """Where the compiler looks for headers, but for its own built-in ones."""
    listing = run(compiler, "-E", "-v", "-xc++", "-").stdout.partition("<...>")[2]
    folders = re.findall("^ (.+)", listing.partition("End of")[0], re.MULTILINE)
    own = r"/lib/gcc/[^/]+/[^/]+/include(-fixed)?$"
    return [f for f in map(os.path.normpath, folders) if not re.search(own, f)]


@cache
def toolchain_flags(compiler: str) -> tuple[str, ...]:
    """Makes clang read the libraries that the build's compiler reads."""
    target = MINGW if MINGW in compiler else "x86_64-linux-gnu"
    folders = (("-isystem" if "/c++" in f else "-idirafter") + f for f in search_folders(compiler))
    return ("--no-default-config", f"--target={target}", "-nostdlibinc", *folders)


def precompiled_header(source: Path, command: Command) -> tuple[str, Command] | None:
    """The text of the header that suits the source, and the flags that it must share with it."""
    code = "".join(map(text, included_files(source)))
    names = next((n for n in PRECOMPILED if f"#include <{n.split()[0]}>" in code), None)
    if names is None or MINGW in command.compiler:
        return None
    shared = "-(std|isystem|fopenmp|D(HWY|NDEBUG))"
    flags = (*(f for f in command.flags if re.match(shared, f)), *toolchain_flags(command.compiler))
    lines = (f"#include <{name}>\n" for name in f"{STANDARD_HEADERS} {names}".split())
    return "".join(lines), Command("clang++-22", flags)


@cache
def tools_version() -> str:
    files = [ROOT / ".clang-tidy", *sorted(ROOT.glob("environments/*.yml")), Path(__file__)]
    return digest(run("clang-tidy-22", "--version").stdout, *map(text, files))


def precompile(header: tuple[str, Command], folder: Path) -> Path:
    code, command = header
    source = folder / f"{digest(header)}.h"
    source.write_text(code)
    output = source.with_suffix(".pch")
    options = ("-xc++-header", "-fpch-instantiate-templates", source, "-o", output)
    result = run(command.compiler, *command.flags, *options)
    if result.returncode != 0:
        sys.exit(result.stdout)
    return output


def stamp(source: Path, command: Command) -> Path:
    """A file that exists if the source has passed as it is now."""
    contents = [(file, text(file)) for file in sorted(included_files(source))]
    return CACHE / digest(tools_version(), command, contents)


def tidy(source: Path, command: Command, pch: Path | None) -> bool:
    flags = [*command.flags, *toolchain_flags(command.compiler), "-Wno-unknown-warning-option"]
    if pch is not None:
        flags += ["-include-pch", str(pch)]
    result = run("clang-tidy-22", "--quiet", source, "--", *flags)
    if result.returncode == 0:
        stamp(source, command).touch()
    elif source not in compile_commands() and "file not found" in result.stdout:
        print(f"skipped {source.relative_to(ROOT)}: it needs headers that this machine lacks")
    else:
        print(result.stdout, flush=True)
        return False
    return True


def choose_sources(files: list[Path]) -> list[Path]:
    """The sources among the files, and one more for each header that none of those includes."""
    chosen = [file for file in files if file.suffix == ".cpp"]
    known = [file for file in compile_commands() if not file.is_relative_to(ROOT / "build")]
    for header in (file for file in files if file.suffix not in (".cpp", ".cu")):
        user = next((s for s in chosen + known if header in included_files(s)), None)
        if user is None:
            print(f"skipped {header.relative_to(ROOT)}: no source of this build includes it")
        elif user not in chosen:
            chosen.append(user)
    return chosen


def main() -> int:
    CACHE.mkdir(parents=True, exist_ok=True)
    stale = {}
    for source in choose_sources([Path(name).resolve() for name in sys.argv[1:]]):
        command = command_for(source)
        if command is None:
            print(f"skipped {source.relative_to(ROOT)}: this machine cannot build it")
        elif not stamp(source, command).exists():
            stale[source] = command

    headers = {source: precompiled_header(source, command) for source, command in stale.items()}
    # Precompiling costs about as much as two sources save.
    worthwhile = [h for h in set(headers.values()) if h and list(headers.values()).count(h) > 2]
    jobs = int(os.environ.get("TRAINMARK_LINT_JOBS") or len(os.sched_getaffinity(0)))
    with TemporaryDirectory() as folder, ThreadPoolExecutor(jobs) as pool:
        built = pool.map(lambda header: precompile(header, Path(folder)), worthwhile)
        pch: dict[object, Path] = dict(zip(worthwhile, built, strict=True))
        passed = list(pool.map(lambda s: tidy(s, stale[s], pch.get(headers[s])), stale))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
