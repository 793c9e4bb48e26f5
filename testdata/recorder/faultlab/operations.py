"""Faults of day-to-day operation: drains, storage, certificates and etcd."""
import base64
import signal
import time

from . import objects as o
from . import webhook
from .api import ApiError, path, path_of
from .lab import Lab
from .util import Json, Names, iso, now, wait

DRAIN_SECONDS = 630  # a drain may retry for ten minutes before it counts as blocked


def drain_blocked(lab: Lab, names: Names) -> Json:
    """The driver drains a node as `oc adm drain` does. The budget asks for the only replica, so it allows nothing."""
    node, namespace = lab.cluster.nodes[-1].name, lab.namespace(names)
    app, bystander = names.name(), names.name()
    version = "policy/v1" if lab.cluster.minor >= 22 else "policy/v1beta1"
    lab.api.create(o.workload(app, namespace, o.pod_spec(nodeSelector={o.HOSTNAME: node})))
    lab.api.create(o.pod(bystander, namespace, o.pod_spec(nodeSelector={o.HOSTNAME: node})))
    held = next(pod for pod in lab.ready(namespace, 2) if pod.name != bystander)
    budget = {"minAvailable": 1, "selector": {"matchLabels": {"app": app}}}
    lab.api.create(o.obj(version, "PodDisruptionBudget", app, namespace, spec=budget))
    time.sleep(10)
    cordoned, refusals = time.time(), 0
    lab.api.patch(path("v1", "nodes", name=node), {"spec": {"unschedulable": True}})
    while time.time() - cordoned < DRAIN_SECONDS:
        for pod in (p for p in lab.pods.live() if p.obj["spec"].get("nodeName") == node and not p.terminating):
            try:
                eviction = o.obj(version, "Eviction", pod.name, pod.namespace)
                lab.api.call("POST", path("v1", "pods", pod.namespace, pod.name) + "/eviction", eviction)
            except ApiError as error:
                refusals += error.code == 429
        time.sleep(5)
    if not refusals or held.terminating:
        raise RuntimeError("the budget did not block the drain")
    return {"cause": "a disruption budget allows no eviction of its only pod", "node": node, "cordoned": iso(cordoned),
            "namespace": namespace, "budget": app, "pod": held.truth(), "evicted": bystander, "refusals": refusals}


def _mounting(volume: Json) -> Json:
    mount = {"volumeMounts": [{"name": "data", "mountPath": "/data"}]}
    return o.pod_spec(container=mount, volumes=[{"name": "data", **volume}])


def claim_unbound(lab: Lab, names: Names) -> Json:
    namespace, claim, app, storage_class = lab.namespace(names), names.name(), names.name(), names.word()
    spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": storage_class, "resources": {"requests": {"storage": "1Gi"}}}
    lab.api.create(o.obj("v1", "PersistentVolumeClaim", claim, namespace, spec=spec))
    lab.api.create(o.workload(app, namespace, _mounting({"persistentVolumeClaim": {"claimName": claim}})))
    pod = wait("an unschedulable pod", lambda: next(
        (p for p in lab.pods.live(namespace) if p.condition("PodScheduled").get("reason") == "Unschedulable"), None))
    time.sleep(320)
    return {"cause": "a claim names a storage class that does not exist", "namespace": namespace, "claim": claim,
            "storage_class": storage_class, "deployment": app, "pod": pod.truth()}


def mount_failing(lab: Lab, names: Names) -> Json:
    namespace, secret, app = lab.namespace(names), names.name(), names.name()
    lab.api.create(o.workload(app, namespace, _mounting({"secret": {"secretName": secret}}), replicas=2))
    time.sleep(320)
    return {"cause": "pods mount a Secret that does not exist", "namespace": namespace, "secret": secret,
            "deployment": app, "pods": [pod.truth() for pod in lab.pods.live(namespace)]}


def webhook_cert_expired(lab: Lab, names: Names) -> Json:
    """A webhook that admits everything works until its serving certificate runs out."""
    namespace, app, label = lab.namespace(names), names.name(), names.word()
    name, port, expires = f"{names.name()}.{names.word()}.example.com", names.randrange(9000, 9900), time.time() + 60
    webhook.serve(lab.cluster.pki, port, expires)
    lab.api.patch(path("v1", "namespaces", name=namespace), {"metadata": {"labels": {label: "checked"}}})
    authority = base64.b64encode((lab.cluster.pki / "ca.crt").read_bytes()).decode()
    lab.api.create(o.obj("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", names.name(), webhooks=[{
        "name": name, "admissionReviewVersions": ["v1"], "sideEffects": "None", "failurePolicy": "Fail",
        "clientConfig": {"url": f"https://127.0.0.1:{port}/validate", "caBundle": authority},
        "namespaceSelector": {"matchLabels": {label: "checked"}},
        "rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}]}]))
    time.sleep(3)
    deployment = lab.api.create(o.workload(app, namespace, o.pod_spec()))
    lab.ready(namespace, 1)
    time.sleep(max(0, expires - time.time()) + 15)
    scaled = now()
    lab.api.patch(path_of(deployment), {"spec": {"replicas": 3}})
    time.sleep(100)
    if len(lab.pods.live(namespace)) != 1:
        raise RuntimeError("the webhook still admits pods")
    return {"cause": "a webhook's serving certificate expired", "webhook": name, "expired": iso(expires),
            "namespace": namespace, "deployment": app, "scaled": scaled}


def etcd_stall(lab: Lab, names: Names) -> Json:
    """etcd runs only in short bursts, as on a host that is starved of CPU or stuck on its disk."""
    etcd, namespace = lab.cluster.master.daemon("etcd").popen, lab.namespace(names)
    marker = path_of(lab.api.create(o.obj("v1", "ConfigMap", names.name(), namespace)))
    writers = [lab.writer(marker) for _ in range(4)]
    with lab.quiet:
        began = time.time()
        while time.time() - began < 100:
            etcd.send_signal(signal.SIGSTOP)
            time.sleep(names.choice([1.5, 2, 3, 8]))
            etcd.send_signal(signal.SIGCONT)
            time.sleep(names.uniform(0.3, 1))
        ended = now()
        for writer in writers:
            writer.set()
        time.sleep(20)
    time.sleep(130)
    return {"cause": "etcd was paused for seconds at a time", "began": iso(began), "ended": ended}
