"""Run the real `oc adm inspect`, add the real logs where must-gather keeps them, and pack the result."""
import gzip
import re
import shutil
import signal
import tarfile
import time
from pathlib import Path
from subprocess import CompletedProcess

from .api import path
from .cluster import AUDIT_LOG, Cluster
from .util import Names, utc

CONTROL_PLANE = {name: f"openshift-{name}" for name in ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")}
CLUSTER_SCOPED = ["nodes", "customresourcedefinitions", "apiservices", "validatingwebhookconfigurations",
                  "mutatingwebhookconfigurations", "storageclasses"]
SECRET = rb"PRIVATE KEY|eyJhbGciOi|ZXlKaGJHY2lP|LS0tLS1CRUdJTiB(?:FQy|SU0E|QUklW)"  # keys and JWTs, plain or base64


def collect(cluster: Cluster, version: str) -> tuple[Path, list[str]]:
    """Fill a fresh directory; return it with notes on whatever did not go smoothly."""
    root = cluster.master.file("/must-gather")
    shutil.rmtree(root, ignore_errors=True)
    services = path("apiregistration.k8s.io/v1", "apiservices")
    down = [s["metadata"]["name"] for s in cluster.api.items(services)
            if any(c["status"] != "True" for c in s["status"].get("conditions", []))]
    if not down:
        notes = _inspect(cluster, root)
        _add_logs(cluster, root, version)
        return root, notes

    # `oc adm inspect` 4.20 writes nothing while an APIService is unavailable. So the logs and that
    # APIService are saved first; then it is removed, with KCM paused so that nothing else heals.
    saved = {name: _oc(cluster, "get", "apiservice", name, "-oyaml", "--show-managed-fields").stdout for name in down}
    cluster.master.daemon("kube-controller-manager").popen.send_signal(signal.SIGSTOP)
    _add_logs(cluster, root, version)
    for name in down:
        cluster.api.delete(f"{services}/{name}")
    shutil.rmtree(cluster.master.file("/var/home/.kube"), ignore_errors=True)  # oc's cached discovery
    time.sleep(3)
    notes = _inspect(cluster, root)
    for name, text in saved.items():
        _write(root / f"cluster-scoped-resources/apiregistration.k8s.io/apiservices/{name}.yaml", text)
    return root, [*notes, *(f"APIService {name} was saved by `oc get` and removed before `oc adm inspect`" for name in down)]


def _oc(cluster: Cluster, *args: str) -> CompletedProcess[bytes]:
    return cluster.master.run("oc", *args, "--kubeconfig", cluster.kubeconfig(cluster.master, "admin"))


def _inspect(cluster: Cluster, root: Path) -> list[str]:
    """Return oc's complaints, except those about absent OpenShift types."""
    crds = cluster.api.items(path("apiextensions.k8s.io/v1", "customresourcedefinitions"))
    # Custom resources go one by one, since a broken one fails the whole call.
    calls = [[",".join(CLUSTER_SCOPED)], *([crd["metadata"]["name"], "--all-namespaces"] for crd in crds),
             *([["resourcequotas", "--all-namespaces"]] if cluster.api.items(path("v1", "resourcequotas")) else []),
             ["namespaces"]]
    output = b"".join(_oc(cluster, "adm", "inspect", f"--dest-dir=/{root.name}", *args).stderr for args in calls)
    errors = sorted({line.strip() for line in output.decode().splitlines() if "skipping the inspection" not in line})
    for needed in ("cluster-scoped-resources/core/nodes", "namespaces/default/core/events.yaml"):
        if not (root / needed).exists():
            raise RuntimeError(f"oc adm inspect wrote no {needed}: {errors[-3:]}")
    return errors


def _write(file: Path, data: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(data)


def _add_logs(cluster: Cluster, root: Path, version: str) -> None:
    """Only the line prefixes and the file names are made up here, never a message."""
    master = cluster.master
    for name, namespace in CONTROL_PLANE.items():
        pod = f"{namespace if name == 'kube-scheduler' else name}-{master.name}"
        for file, process in zip(("current.log", "previous.log"), reversed(master.runs[name])):
            text = "".join(f"{utc(at // 10**9):%Y-%m-%dT%H:%M:%S}.{at % 10**9:09}Z {line}\n" for at, line in list(process.lines))
            _write(root / "namespaces" / namespace / "pods" / pod / name / name / "logs" / file, text.encode())
    journal = sorted((at, f"{utc(at / 1e9):%b %d %H:%M:%S.%f} {node.name} kubenswrapper[{process.popen.pid}]: {line}\n")
                     for node in cluster.nodes for process in node.runs["kubelet"] for at, line in list(process.lines))
    _write(root / "host_service_logs/masters/kubelet_service.log", "".join(line for _, line in journal).encode())
    audit = master.file(AUDIT_LOG).read_bytes()
    _write(root / f"audit_logs/kube-apiserver/{master.name}-audit.log.gz", gzip.compress(audit[:audit.rfind(b"\n") + 1]))
    _write(root / "version", f"openshift/must-gather\n0.0.0-faultlab-kubernetes-{version}\n".encode())


def pack(root: Path, archive: Path, names: Names, host_paths: list[Path]) -> None:
    """Refuse to pack a key, a token or a path of the recording machine."""
    forbidden = re.compile(b"|".join([SECRET, *(re.escape(bytes(p)) for p in host_paths)]))
    for file in filter(Path.is_file, root.rglob("*")):
        data = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        if match := forbidden.search(data):
            raise RuntimeError(f"{file.relative_to(root)} contains {match[0]!r}")
    top = f"must-gather.local.{names.randrange(10**18, 9 * 10**18)}"
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(root / "timestamp", f"{top}/timestamp")
        tar.add(root, f"{top}/faultlab-must-gather-sha256-{names.hex(64)}")
