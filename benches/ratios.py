#!/usr/bin/env python3
"""Times mustread on a .tar.gz, as ratios to `tar -xzf` in the same run. See docs/performance.md."""
import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from grow import grow

PROJECT = Path(__file__).resolve().parent.parent
SAMPLE = PROJECT / "testdata/lab/mixed-1.22.4/must-gather.tar.gz"


@dataclass
class Work:
    name: str
    command: list[str | Path]
    before: Callable[[], object] = lambda: None  # not timed
    seconds: list[float] = field(default_factory=list)
    cpu_seconds: list[float] = field(default_factory=list)
    peak_kib: int = 0

    def run(self, environment: dict[str, str]) -> None:
        self.before()
        os.sync()  # or this run pays for writing out what the one before left
        with tempfile.NamedTemporaryFile("r") as usage:
            # GNU time, because a child of Python starts out with Python's own peak memory.
            timed = ["time", "-q", "-o", usage.name, "-f", "%U %S %M", *map(str, self.command)]
            started = time.perf_counter()
            done = subprocess.run(timed, stdout=subprocess.DEVNULL, env=environment, check=False)
            self.seconds.append(time.perf_counter() - started)
            if done.returncode > 1:
                sys.exit(f"{self.name} failed")
            user, system, peak = usage.read().split()
        self.cpu_seconds.append(float(user) + float(system))
        self.peak_kib = max(self.peak_kib, int(peak))

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


def emptied(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()


def some_pod(binary: Path, archive: Path, environment: dict[str, str]) -> tuple[str, str]:
    """The namespace and name of the pod in the middle of the list."""
    command = [str(binary), "get", "pods", "-A", "--no-headers", "--from", str(archive)]
    rows = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout.splitlines()
    namespace, name, *_ = rows[len(rows) // 2].split()
    return namespace, name


def plan(binary: Path, archive: Path, scratch: Path, namespace: str, pod: tuple[str, str]) -> list[Work]:
    home, name = pod
    tree, cache = scratch / "tree", scratch / "cache"
    analyze: list[str | Path] = [binary, "analyze", archive]
    cold: list[str | Path] = [*analyze, "--out", scratch / "report.html"]
    inflater = "igzip" if shutil.which("igzip") else "gzip"
    works = [
        Work("tar -xzf", ["tar", "-xzf", archive, "-C", tree], lambda: emptied(tree)),
        Work(f"{inflater} -dc, the outer stream only", [inflater, "-dc", archive]),
        Work("rg -z for one name, already unpacked", ["rg", "-z", "-a", "-F", name, tree]),
        Work("cold analyze, one job", [*cold, "--jobs", "1"], lambda: emptied(cache)),
        Work("cold analyze, with cache and HTML", cold, lambda: emptied(cache)),
        Work("warm analyze", analyze),
        Work("warm why", [binary, "why", f"pod/{name}", "-n", home, "--from", archive]),
        Work("warm changes", [binary, "changes", "--from", archive]),
        Work("warm health", [binary, "health", "--from", archive]),
        Work("warm get pods -A", [binary, "get", "pods", "-A", "--from", archive]),
        Work("warm timeline of one namespace", [binary, "timeline", f"ns/{namespace}", "--from", archive]),
        Work("warm grep for one name", [binary, "grep", "-F", name, "--from", archive]),
    ]
    return [work for work in works if shutil.which(work.command[0])]


def report(works: list[Work], cache_share: float) -> None:
    print("| Work | Seconds | Ratio to tar | Cores busy | Peak MiB |\n|---|--:|--:|--:|--:|")
    for work in works:
        cores = statistics.median(work.cpu_seconds) / work.median
        print(f"| {work.name} | {work.median:.2f} | {work.median / works[0].median:.3f} | {cores:.1f} | {work.peak_kib // 1024} |")
    print(f"\nThe cache is {cache_share:.2f} times the size of the archive.")
    alone, *together = (work.median for work in works if work.name.startswith("cold"))
    if together:
        print(f"{len(os.sched_getaffinity(0))} jobs are {alone / together[0]:.2f} times as fast as one.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", nargs="?", type=Path, default=SAMPLE, help="default: a recording in testdata")
    parser.add_argument("--grow", type=float, metavar="GB", help="first grow it to about this much content")
    parser.add_argument("--runs", type=int, default=5, help="the median of this many (default: 5)")
    parser.add_argument("--binary", type=Path, help="default: a release build of this checkout")
    parser.add_argument("--namespace", help="for the timeline (default: that of a pod in the archive)")
    parser.add_argument("--quick", action="store_true", help="leave out rg and the run with one job")
    args = parser.parse_args()
    if not shutil.which("time"):
        parser.error("needs GNU time on PATH; install the package `time`")
    if not args.binary:
        subprocess.run(["cargo", "build", "--release", "--locked"], cwd=PROJECT, check=True)
    binary = (args.binary or PROJECT / "target/release/mustread").resolve()
    with tempfile.TemporaryDirectory(prefix="mustread-bench-") as folder:
        scratch, archive = Path(folder), args.archive.resolve()
        if args.grow:
            grow(archive, args.grow * 1e9, archive := scratch / "grown.tar.gz")
        environment = {"PATH": os.environ["PATH"], "HOME": folder, "MUSTREAD_CACHE_DIR": str(scratch / "cache")}
        namespace, name = some_pod(binary, archive, environment)
        works = plan(binary, archive, scratch, args.namespace or namespace, (namespace, name))
        works = [work for work in works if not (args.quick and work.name.startswith(("rg", "cold analyze, one")))]
        print(f"{archive.name}: {archive.stat().st_size / 1e6:.0f} MB, looking up {args.namespace or namespace} and {name}\n", flush=True)
        for _ in range(args.runs):  # in turn, so that a busy moment does not hit one work alone
            for work in works:
                work.run(environment)
        report(works, sum(file.stat().st_size for file in (scratch / "cache").iterdir()) / archive.stat().st_size)


if __name__ == "__main__":
    main()
