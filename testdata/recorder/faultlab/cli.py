"""The outer process installs, isolates and cleans up; the inner one plays and records."""
import argparse
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import cgroups, deps, gather
from .cluster import Cluster
from .faults import ns_discovery, ownerless
from .lab import Lab
from .objects import obj
from .scenarios import SCENARIOS
from .util import Json, Names, iso, now, wait

NEEDED = ("micromamba", "apt-get", "dpkg-deb", "unshare", "nsenter", "pivot_root", "ip", "openssl")


def main() -> int:
    parser = argparse.ArgumentParser(prog="record", description="Record a must-gather with known ground truth.")
    parser.add_argument("--kubernetes", required=True, metavar="VERSION", help="a version that conda-forge has, such as 1.34.3")
    parser.add_argument("--scenario", required=True, choices=SCENARIOS)
    parser.add_argument("--seed", type=int, default=1, help="picks names and delays (default: 1)")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR")
    parser.add_argument("--kcm-verbosity", type=int, default=2, metavar="N", help="KCM's --v (default: 2)")
    parser.add_argument("--settle", type=int, default=0, metavar="SECONDS", help="let the faults age this much longer (default: 0)")
    parser.add_argument("--cache", type=Path, metavar="DIR", help="for the binaries (default: $XDG_CACHE_HOME/faultlab)",
                        default=Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "faultlab"))
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.inside:
        return inner(args)
    if not re.fullmatch(r"1\.\d+\.\d+", args.kubernetes):
        parser.error("--kubernetes takes a full version, such as 1.34.3")
    if os.geteuid() or not cgroups.current():
        parser.error("needs root, on a host with cgroup v1")
    if missing := [tool for tool in NEEDED if not shutil.which(tool)]:
        parser.error(f"not on PATH: {', '.join(missing)}")
    if args.out.exists() and (not args.out.is_dir() or any(args.out.iterdir())):
        parser.error(f"{args.out} is not an empty directory")
    try:
        deps.install(args.cache.resolve(), args.kubernetes)
    except subprocess.CalledProcessError as error:
        parser.error(f"could not install the dependencies: {error}")
    return outer()


def outer() -> int:
    """Run the lab in fresh namespaces. When their init (a shell) ends, the kernel ends all the rest."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    with tempfile.TemporaryDirectory(prefix="faultlab-") as state:
        name, lab = Path(state).name, None
        try:
            cgroups.create(name)
            lab = subprocess.Popen(["unshare", "--net", "--mount", "--pid", "--ipc", "--uts", "--kill-child", "--mount-proc",
                                    "bash", "-c", '"$@"; exit', "init", sys.executable, *sys.argv, "--inside", state],
                                   stdin=subprocess.DEVNULL, start_new_session=True)
            return lab.wait()
        except KeyboardInterrupt:
            return 130
        finally:
            if lab:
                lab.kill()
            cgroups.thaw(name)
            wait(f"cgroup {name} to empty", lambda: cgroups.remove(name), 60)


def inner(args: argparse.Namespace) -> int:
    if os.getppid() != 1 or subprocess.check_output(["ip", "-o", "address"]):
        sys.exit("--inside is internal: it needs fresh pid and network namespaces")
    args.out.mkdir(parents=True, exist_ok=True)
    cluster = Cluster(args.inside, deps.install(args.cache.resolve(), args.kubernetes), args.kubernetes,
                      names(args, "cluster"), SCENARIOS[args.scenario].nodes, SCENARIOS[args.scenario].tuning)
    try:
        record(args, cluster)
        return 0
    except Exception:  # noqa: BLE001 - whatever went wrong, the daemons' logs are saved
        traceback.print_exc()
        (args.out / "failed").mkdir()
        for process in cluster.processes():
            file = args.out / "failed" / f"{process.node.name}-{process.argv[0]}-{process.popen.pid}.log"
            file.write_text("".join(f"{line}\n" for _, line in list(process.lines)))
        print(f"recording failed; the daemons' logs are in {args.out / 'failed'}", file=sys.stderr, flush=True)
        cgroups.thaw(args.inside.name)
        os._exit(1)  # do not wait for the other faults' threads


def names(args: argparse.Namespace, purpose: str) -> Names:
    return Names(f"{args.seed}/{args.kubernetes}/{args.scenario}/{args.kcm_verbosity}/{purpose}")


def record(args: argparse.Namespace, cluster: Cluster) -> None:
    def phase(name: str) -> None:
        phases[name] = now()
        print(f"{phases[name]} {args.scenario} {args.kubernetes}: {name}", flush=True)

    phases: dict[str, str | None] = {}
    scenario = SCENARIOS[args.scenario]
    phase("boot")
    cluster.start(args.kcm_verbosity, short_lease=args.scenario == "apiserver-restart")
    for namespace in gather.CONTROL_PLANE.values():
        cluster.api.create(obj("v1", "Namespace", namespace))
    lab = Lab(cluster)
    phase("churn")
    residents = lab.residents(names(args, "residents"))
    pool = ThreadPoolExecutor(len(scenario.plays) + 1)
    churn = pool.submit(lab.churn, names(args, "churn"))
    time.sleep(20)
    phase("faults")
    playing = {f.__name__.replace("_", "-"): pool.submit(f, lab, names(args, f.__name__)) for f in scenario.plays}
    faults = [{"fault": name, **truth} for name, future in playing.items() if (truth := future.result())]
    dropped = [fault for fault in faults if "dropped" in fault]
    faults = [fault for fault in faults if "dropped" not in fault]
    time.sleep(args.settle)
    lab.done.set()
    if (failures := churn.result()) and ns_discovery not in scenario.plays:
        raise RuntimeError(f"unplanned test failures: {failures}")

    def snapshot() -> Json:
        return {"terminating_namespaces": [n.truth() for n in lab.namespaces.live() if n.terminating],
                "ownerless_pods": ownerless(lab)}

    # Gather between two rounds of the CronJobs, and again if the state moved meanwhile.
    for _ in range(4):
        wait("the CronJobs to rest", lambda: lab.halted or (
            6 < time.time() % 60 < 50 and all(j.condition("Complete") for j in lab.jobs.live(residents["namespace"]))))
        time.sleep(3)
        phase("gather")
        state = snapshot()
        root, complaints = gather.collect(cluster, args.kubernetes)
        if state == snapshot():
            break
    else:
        raise RuntimeError("the cluster did not hold still for the gather")
    phase("end")

    # An accident would make the truth incomplete, so it fails the recording.
    if dead := [p.argv[0] for p in cluster.processes() if p.expected_to_run and p.popen.poll() is not None]:
        raise RuntimeError(f"unplanned exit of {dead}")
    if any(node not in lab.doomed for _, node, _ in lab.nodes.readiness):
        raise RuntimeError(f"unplanned change of node readiness: {[(iso(at), *rest) for at, *rest in lab.nodes.readiness]}")
    if not faults and any(state.values()):
        raise RuntimeError(f"the cluster was not healthy: {state}")

    host_paths = [args.inside, args.cache.resolve(), args.out.resolve(), Path(__file__).resolve().parent]
    gather.pack(root, args.out / "must-gather.tar.gz", names(args, "archive"), host_paths)
    (args.out / "build-log.txt").write_text("\n".join(lab.build_log))
    truth = {"scenario": args.scenario, "kubernetes": args.kubernetes, "seed": args.seed, "kcm_verbosity": args.kcm_verbosity,
             "settle": args.settle, "nodes": [n.name for n in cluster.nodes], "phases": phases, "faults": faults, "state_at_gather": state,
             "healthy": [ref for fault in faults for ref in fault.get("healthy", [])], "dropped": dropped,
             "residents": residents, "tests": [test.truth for test in lab.tests],
             "namespaces": [n.truth() for n in lab.namespaces.all()], "oc_complaints": complaints}
    (args.out / "truth.json").write_text(json.dumps(truth, indent=2) + "\n")
