"""Run the manifests in deploy/ on a lab cluster, kill one shard, and compare the merge with a single run.

    sudo python3 testdata/recorder/faultlab/job_trial.py --binary target/release/mustread

The lab has no pod network and no storage class, so the pods get `hostNetwork` and the claim gets a hostPath volume.
Nothing else in the manifests is changed.
"""
import argparse
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

# The recorder enters its namespaces by running sys.argv again, so this has to work as a plain script.
if not __package__:
    sys.path[0] = str(Path(__file__).resolve().parents[1])

from faultlab import cgroups, cli, deps, image
from faultlab.api import path
from faultlab.cluster import Cluster
from faultlab.objects import obj
from faultlab.util import Json, Names, now, wait

PROJECT = Path(__file__).resolve().parents[3]
NAMESPACE = "trial"
VOLUME = "/var/lib/trial"
IMAGE = "localhost/mustread:latest"
CORRUPT_EVERY = 10
PATIENCE = 1800


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", required=True, type=Path, help="the mustread to put into the image")
    parser.add_argument("--kubernetes", default="1.34.3", metavar="VERSION", help="1.29 or later (default: 1.34.3)")
    parser.add_argument("--cases", type=int, default=90, metavar="N", help="enough to catch a shard at work (default: 90)")
    parser.add_argument("--cache", type=Path, metavar="DIR", help="for the cluster's binaries, as for `record`",
                        default=Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "faultlab"))
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if os.geteuid() or not cgroups.current():
        parser.error("needs root, on a host with cgroup v1")
    if not args.binary.is_file():
        parser.error(f"{args.binary} is not a file; run `cargo build --release`")
    tools = deps.install(args.cache.resolve(), args.kubernetes)
    if not args.inside:
        return cli.outer()
    if os.getppid() != 1 or subprocess.check_output(["ip", "-o", "address"]):
        sys.exit("--inside is internal: it needs fresh pid and network namespaces")
    # A copy, so that a build meanwhile does not change the program half-way.
    binary = Path(shutil.copy(args.binary, args.inside))
    Trial(Cluster(args.inside, tools, args.kubernetes, Names("job-trial"), nodes=1)).run(binary, args.cases)
    return 0


def say(text: str) -> None:
    print(now(), text, flush=True)


def build_image(binary: Path) -> bytes:
    """What the Containerfile's last stage gives, with this host's libraries in place of a base image."""
    containerfile = (PROJECT / "deploy/Containerfile").read_text()
    settings = dict(re.findall(r"^(USER|ENTRYPOINT) (.+)$", containerfile, re.MULTILINE))
    libraries = re.findall(r"(/\S+) \(0x", subprocess.check_output(["ldd", binary], text=True))
    layer = image._tar({"usr/local/bin/mustread": binary.read_bytes(),
                        **{library.lstrip("/"): Path(library).read_bytes() for library in libraries}})
    config = {"architecture": "amd64", "os": "linux",
              "config": {"Env": ["PATH=/usr/local/bin"], "User": settings["USER"], "Entrypoint": json.loads(settings["ENTRYPOINT"])},
              "rootfs": {"type": "layers", "diff_ids": ["sha256:" + hashlib.sha256(layer).hexdigest()]}}
    manifest = [{"Config": "config.json", "RepoTags": [IMAGE], "Layers": ["layer.tar"]}]
    return image._tar({"layer.tar": layer, "config.json": json.dumps(config).encode(), "manifest.json": json.dumps(manifest).encode()})


def write_cases(volume: Path, count: int) -> None:
    recordings = sorted(archive.parent for archive in (PROJECT / "testdata/lab").glob("*/must-gather.tar.gz"))
    names = [f"cases/run-{number:03}" for number in range(count)]
    for number, name in enumerate(names):
        shutil.copytree(recordings[number % len(recordings)], volume / name)
        if number % CORRUPT_EVERY == 0:
            (volume / name / "must-gather.tar.gz").write_bytes(b"\x1f\x8b but no gzip")
            (volume / name / "build-log.txt").unlink()
    (volume / "cases.txt").write_text("".join(f"{name}\n" for name in names))
    volume.chmod(0o775)  # the image's user is in group 0


def contents(folder: Path) -> dict[Path, bytes]:
    return {file.relative_to(folder): hashlib.sha256(file.read_bytes()).digest() for file in folder.rglob("*") if file.is_file()}


def require(holds: object, claim: str) -> None:
    if not holds:
        sys.exit(f"not so: {claim}")
    say(claim)


class Trial:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self.api, self.volume = cluster, cluster.api, cluster.master.file(VOLUME)

    def run(self, binary: Path, cases: int) -> None:
        say("starting the cluster")
        self.cluster.start(kcm_verbosity=2, short_lease=False)
        imported = self.cluster.master.run("ctr", "-n", "k8s.io", "images", "import", "-", stdin=build_image(binary))
        require(not imported.returncode, f"the image is imported {imported.stderr.decode()}")
        write_cases(self.volume, cases)
        self.create_volume()

        self.apply("shards.yaml")
        finished_before = self.kill_shard(1)
        self.wait_for("mustread-shards")
        self.check_shards(finished_before)
        self.apply("merge.yaml")
        self.wait_for("mustread-merge")

        subprocess.run([binary, "batch", "-q", "--list=cases.txt", "--out=single", "--allow-failed-cases"], cwd=self.volume, check=True)
        merged = contents(self.volume / "results")
        require(merged == contents(self.volume / "single"), f"the merge equals a single run in all its {len(merged)} files")
        require((self.volume / "results/index.html").stat().st_uid != 0, "it was not written by root")

    def create_volume(self) -> None:
        self.api.create(obj("v1", "Namespace", NAMESPACE))
        wait("a service account", lambda: self.api.exists(path("v1", "serviceaccounts", NAMESPACE, "default")), every=1)
        self.api.create(obj("v1", "PersistentVolume", NAMESPACE, spec={
            "accessModes": ["ReadWriteMany"], "capacity": {"storage": "1Ti"}, "hostPath": {"path": VOLUME}}))
        self.apply("volume.yaml")

    def apply(self, file: str) -> None:
        manifest = yaml.safe_load((PROJECT / "deploy" / file).read_text())
        manifest["metadata"]["namespace"] = NAMESPACE
        if manifest["kind"] == "Job":
            manifest["spec"]["template"]["spec"]["hostNetwork"] = True
        self.api.create(manifest)
        say(f"applied {file}")

    def pods(self) -> list[Json]:
        return self.api.items(path("v1", "pods", NAMESPACE))

    def results_of(self, shard: int) -> dict[Path, int]:
        """When each of a shard's reports was written."""
        return {file: file.stat().st_mtime_ns for file in (self.volume / f"shards/{shard}").glob("*/report.json")}

    def kill_shard(self, shard: int) -> dict[Path, int]:
        """SIGKILL, as from the OOM killer, once the shard has something to resume from."""
        try:
            wait(f"shard {shard} to finish some cases", lambda: len(self.results_of(shard)) >= 3, timeout=300, every=0.02)
        except TimeoutError:
            self.show_pods()
            raise
        pod = next(pod for pod in self.pods() if pod["metadata"]["name"].startswith(f"mustread-shards-{shard}-"))
        wanted = f'labels."io.kubernetes.pod.uid"=={pod["metadata"]["uid"]},labels."io.kubernetes.container.name"==mustread'
        container = self.cluster.master.run("ctr", "-n", "k8s.io", "containers", "list", "-q", wanted).stdout.decode().strip()
        killed = self.cluster.master.run("ctr", "-n", "k8s.io", "tasks", "kill", "--signal", "SIGKILL", container)
        complete = json.loads((self.volume / f"shards/{shard}/batch.json").read_text())["complete"]
        require(not killed.returncode and not complete, f"shard {shard} is killed at work (if not, raise --cases)")
        return self.results_of(shard)

    def check_shards(self, finished_before: dict[Path, int]) -> None:
        codes = sorted(pod["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"] for pod in self.pods())
        require(codes == [0, 0, 0, 137], f"three pods succeeded and one was killed: exit codes {codes}")
        require(all(file.stat().st_mtime_ns == written for file, written in finished_before.items()),
                f"its successor kept the {len(finished_before)} cases that were done")

    def wait_for(self, job: str) -> None:
        def ending() -> set[str]:
            conditions = self.api.get(path("batch/v1", "jobs", NAMESPACE, job))["status"].get("conditions", [])
            return {condition["type"] for condition in conditions if condition["status"] == "True"} & {"Complete", "Failed"}

        if "Failed" in wait(f"{job} to end", ending, timeout=PATIENCE, every=2):
            self.show_pods()
            sys.exit(f"{job} failed")
        say(f"{job} is complete")

    def show_pods(self) -> None:
        for event in self.api.items(path("v1", "events", NAMESPACE)):
            print(event["involvedObject"]["name"], event["reason"], event["message"], file=sys.stderr)
        for log in sorted(self.cluster.master.file("/var/log/pods").glob(f"{NAMESPACE}_*/*/*.log")):
            print(log.parent.parent.name, log.read_text(), sep="\n", file=sys.stderr)


if __name__ == "__main__":
    sys.exit(main())
