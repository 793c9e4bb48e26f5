"""The faults. Each injects one problem, waits until it shows in the API, and returns its ground truth."""
import base64
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from . import objects as o
from .api import Seen, path, path_of
from .lab import Lab
from .util import Json, Names, iso, now, utc, wait


def dead_webhook(lab: Lab, names: Names, endpoint: str) -> Json:
    """Nothing in the lab's network namespace listens on these ports."""
    ca = base64.b64encode((lab.cluster.pki / "ca.crt").read_bytes()).decode()
    return {"url": f"https://127.0.0.1:{names.randrange(9000, 9900)}/{endpoint}", "caBundle": ca}


def healthy(lab: Lab, names: Names) -> None:
    time.sleep(170)


def ns_race(lab: Lab, names: Names) -> Json:
    """An unkillable container drives the namespace controller into its longest back-off (60 s).

    The container is released right after a retry, and the test runs out of patience before the next.
    """
    test = lab.test(names, "builds")
    name, namespace, master = f"{names.word()}-1-build", test.namespace, lab.cluster.master
    test.step(f"Creating pod {name}")
    lab.api.create(o.pod(name, namespace, o.pod_spec(nodeSelector=lab.on_master, terminationGracePeriodSeconds=10)))
    pod = lab.ready(namespace, 1)[0]
    test.info(f'Pod "{name}": Phase="Running", Reason="", readiness=true.')

    # A frozen child cgroup acts like uninterruptible I/O: SIGKILL stays pending, and runc cannot thaw it.
    container = pod.obj["status"]["containerStatuses"][0]["containerID"].split("//")[1]
    freezer = next(c for c in master.cgroups if (c / "freezer.state").exists())
    ice = next(freezer.glob(f"**/{container}")) / "held"
    ice.mkdir()
    for pid in (ice.parent / "cgroup.procs").read_text().split():
        (ice / "cgroup.procs").write_text(pid)
    (ice / "freezer.state").write_text("FROZEN")
    frozen = now()

    def long_backoff() -> float | None:
        # The KCM log only paces the fault. No instant in the truth is taken from it.
        retries = [at / 1e9 for at, line in list(master.daemon("kube-controller-manager").lines)
                   if line.startswith("E") and f"still remain in namespace: {namespace}" in line]
        return retries[-1] if len(retries) > 1 and retries[-1] - retries[-2] > 35 else None

    deadline = time.time() + 400
    with ThreadPoolExecutor() as pool:
        teardown = pool.submit(test.destroy, lambda _: time.time() < deadline)
        deadline = wait("a long back-off", long_backoff, 300) + 60 - names.uniform(12, 24)
        (ice / "freezer.state").write_text("THAWED")
        released = now()
        teardown.result()
    result = test.finish()
    gone = wait("the namespace to go", lambda: lab.namespaces.named(namespace).gone)
    if "gave_up" not in result or not pod.gone or str(iso(pod.gone)) > result["timed_out"]:
        raise RuntimeError("the race did not play out as intended")
    return {"cause": "a container outlived its grace period; the namespace controller was backing off when it ended",
            "namespace": namespace, "pod": pod.truth(), "container_frozen": frozen, "container_released": released,
            "delete_requested": result["delete_requested"], "test_gave_up": result["gave_up"], "namespace_gone": iso(gone),
            "gone_after_give_up_seconds": round(gone - datetime.fromisoformat(result["gave_up"]).timestamp(), 3),
            "test_failure": result["failure"]}


def _never_deleted(lab: Lab, result: Json) -> Json:
    time.sleep(30)
    seen = lab.namespaces.named(result["namespace"])
    if seen.gone:
        raise RuntimeError(f"{seen.name} was deleted after all")
    return {"namespace": seen.name, "delete_requested": result["delete_requested"], "test_gave_up": result["gave_up"],
            "namespace_gone": None, "test_failure": result["failure"],
            "namespace_conditions": [c for c in seen.obj["status"]["conditions"] if c["status"] == "True"]}


def ns_stuck(lab: Lab, names: Names) -> Json:
    test, group = lab.test(names, "api-machinery"), f"{names.word()}.example.com"
    kind, name, finalizer = f"{names.word().title()}Backup", names.name(), f"{group}/{names.word()}-cleanup"
    crd = o.crd(group, kind, "v1")
    test.step(f"Creating {kind} {name}")
    lab.custom(crd, o.obj(f"{group}/v1", kind, name, test.namespace, {"finalizers": [finalizer]}, spec={}))
    test.destroy(lambda waited: waited < 75)
    return {"cause": "a custom resource has a finalizer that no controller removes", "crd": crd["metadata"]["name"],
            "object": name, "finalizer": finalizer, **_never_deleted(lab, test.finish())}


def ns_discovery(lab: Lab, names: Names) -> Json:
    """This also blocks every background namespace deleted afterwards; see state_at_gather."""
    home, service, group = lab.namespace(names), names.name(), f"{names.word()}.metrics.example.com"
    lab.api.create(o.obj("v1", "Service", service, home, spec={"selector": {"app": service}, "ports": [{"port": 443}]}))
    test, injected = lab.test(names, "cli"), now()
    lab.api.create(o.obj("apiregistration.k8s.io/v1", "APIService", f"v1beta1.{group}", spec={
        "group": group, "version": "v1beta1", "service": {"namespace": home, "name": service},
        "insecureSkipTLSVerify": True, "groupPriorityMinimum": 100, "versionPriority": 100}))
    time.sleep(10)
    test.destroy(lambda waited: waited < 75)
    return {"cause": "an APIService has no endpoints, so discovery is incomplete", "apiservice": f"v1beta1.{group}",
            "service": f"{home}/{service}", "apiservice_created": injected, **_never_deleted(lab, test.finish())}


def gc_stall(lab: Lab, names: Names) -> Json:
    """Whether pods pile up depends on the Kubernetes version; `stalled` says what happened."""
    home, namespace = lab.namespace(names), lab.namespace(names)
    group, kind, stored = f"apps.{names.word()}.example.com", f"{names.word().title()}Runner", names.name()
    crd, webhook = o.crd(group, kind, "v1beta1"), dead_webhook(lab, names, "convert")
    lab.custom(crd, o.obj(f"{group}/v1beta1", kind, stored, home, spec={}))
    cronjobs = [f"{names.word()}-{job}" for job in ("rollover", "prune", "report")]
    for name in cronjobs:
        lab.api.create(o.cronjob(name, namespace, lab.cluster.minor, lab.cluster.master.name))
    injected = now()  # from here on, the preferred version can only be read through the webhook
    lab.api.patch(path_of(crd), {"spec": {
        "versions": [o.crd_version("v1beta1"), o.crd_version("v1beta2", storage=False)],
        "conversion": {"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1beta1"], "clientConfig": webhook}}}})
    wait("two rounds of deleted Jobs", lambda: sum(bool(j.gone) for j in lab.jobs.all(namespace)) >= 6, 400)
    time.sleep(25)
    orphans = [p for p in ownerless(lab) if p["namespace"] == namespace]
    return {"cause": "a left-over CRD has a dead conversion webhook, so its informers cannot sync",
            "crd": crd["metadata"]["name"], "resource": f"{group}/v1beta2, Resource={kind.lower()}s",
            "stored_object": f"{home}/{stored}", "webhook_url": webhook["url"], "webhook_broken": injected,
            "namespace": namespace, "cronjobs": cronjobs, "stalled": len(orphans) >= 3,
            "jobs_deleted": [j.truth() for j in lab.jobs.all(namespace) if j.gone]}


def ownerless(lab: Lab) -> list[Json]:
    """Pods that still exist although their Job is gone."""
    gone = {j.obj["metadata"]["uid"]: j for j in lab.jobs.all() if j.gone}
    return [p.truth() | {"job": gone[ref["uid"]].name, "job_gone": iso(gone[ref["uid"]].gone)} for p in lab.pods.live()
            for ref in p.obj["metadata"].get("ownerReferences", []) if ref["uid"] in gone]


def admission(lab: Lab, names: Names) -> Json:
    """Each of three plugins denies one request from a test and, repeatedly, the pods of a ReplicaSet."""
    key, quota, hook = "topology.kubernetes.io/zone", names.name(), f"{names.word()}.policy.example.com"
    webhook, denials = dead_webhook(lab, names, "validate"), []
    for plugin in ("LimitPodHardAntiAffinityTopology", "ResourceQuota", "ValidatingAdmissionWebhook"):
        test, home, app = lab.test(names, "scheduling", color=True), lab.namespace(names), names.name()
        spec = o.pod_spec()
        if plugin == "LimitPodHardAntiAffinityTopology":
            spec["affinity"] = o.apart(app, key)
        elif plugin == "ResourceQuota":
            for namespace in (home, test.namespace):
                url = path_of(lab.api.create(o.obj("v1", "ResourceQuota", quota, namespace, spec={"hard": {"pods": "1"}})))
                wait("quota usage", lambda: lab.api.get(url)["status"].get("used"), every=1)
                lab.api.create(o.pod(names.name(), namespace, spec))
        else:
            lab.api.patch(path("v1", "namespaces", name=home), {"metadata": {"labels": {"e2e-run": test.namespace}}})
            lab.api.create(o.obj("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", hook, webhooks=[{
                "name": hook, "clientConfig": webhook, "failurePolicy": "Fail", "sideEffects": "None",
                "admissionReviewVersions": ["v1"], "namespaceSelector": {"matchLabels": {"e2e-run": test.namespace}},
                "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}]}]))
        time.sleep(3)
        direct = test.expect_denial(o.pod(names.name(), test.namespace, spec))
        created = now()
        url = path_of(lab.api.create(o.workload(app, home, spec, replicas=2, kind="ReplicaSet")))
        condition = wait("ReplicaFailure", lambda: lab.api.get(url)["status"].get("conditions"), every=1)[0]
        denials.append({"plugin": plugin, "direct": direct, "replicaset": {
            "name": app, "namespace": home, "created": created, "message": condition["message"]}})
        test.destroy()
        test.finish()
    return {"cause": "three admission plugins refuse pods", "topology_key": key, "quota": quota, "webhook": hook,
            "webhook_url": webhook["url"], "denials": denials}


def taint(lab: Lab, names: Names) -> Json:
    namespace, nodes = lab.namespace(names), [n.name for n in lab.cluster.nodes[1:]]
    mark = {"key": names.word(), "value": "true", "effect": "NoExecute"}
    spread, pinned, movable, tolerant = (f"{names.word()}-{role}" for role in ("guard", "router", "api", "agent"))
    prefer = {"weight": 100, "preference": {"matchExpressions": [{"key": o.HOSTNAME, "operator": "In", "values": nodes}]}}
    for app, replicas, spec in (
        (spread, 3, o.pod_spec(affinity=o.apart(spread))),
        (pinned, 1, o.pod_spec(nodeSelector={o.HOSTNAME: nodes[0]})),
        (movable, 2, o.pod_spec(affinity={"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [prefer]}})),
        (tolerant, 1, o.pod_spec(nodeSelector={o.HOSTNAME: nodes[1]}, tolerations=[mark])),
    ):
        lab.api.create(o.workload(app, namespace, spec, replicas))
    lab.ready(namespace, 7)
    time.sleep(15)
    exposed, applied = [p for p in lab.pods.live() if p.obj["spec"].get("nodeName") in nodes], {}
    for node in nodes:
        applied[node] = now()
        lab.api.patch(path("v1", "nodes", name=node), {"spec": {"taints": [mark]}})
        time.sleep(names.uniform(0.5, 2))

    def unschedulable() -> list[Seen]:
        return [p for p in lab.pods.live(namespace) if p.condition("PodScheduled").get("reason") == "Unschedulable"]

    wait("unschedulable replacements", lambda: len(unschedulable()) == 3)
    time.sleep(70)
    return {"cause": "a NoExecute taint on all nodes but one", "taint": mark, "taint_applied": applied,
            "untainted_node": lab.cluster.master.name, "namespace": namespace,
            "evicted": [p.truth() for p in exposed if p.terminating],
            "tolerated": [p.truth() for p in exposed if not p.terminating],
            "pending": [p.truth() | {"message": p.condition("PodScheduled")["message"]} for p in unschedulable()],
            "deployments": {"degraded": [spread, pinned], "recovered": [movable], "unaffected": [tolerant]}}


def finalizers(lab: Lab, names: Names) -> Json:
    """The driver plays a controller that appends on every sync without checking what is there."""
    group, bad, good = "machineconfiguration.openshift.io", names.name(), names.name()
    spec = {"kubeletConfig": {"maxPods": 220}, "machineConfigPoolSelector": {"matchLabels": {"custom-kubelet": "max-pods"}}}
    items = [o.obj(f"{group}/v1", "KubeletConfig", name, spec=spec) for name in (good, bad)]
    lab.custom(o.crd(group, "KubeletConfig", "v1", "Cluster"), *items)
    for item, rounds in zip(items, (1, names.randint(4, 7))):
        finalizer = f"99-worker-{uuid.UUID(names.hex(32), version=4)}-kubelet"
        syncs: list[float] = []
        for _ in range(rounds):
            syncs.append(time.time())
            conditions = [{"type": "Success", "status": "True", "message": "Success",
                           "lastTransitionTime": f"{utc(at):%Y-%m-%dT%H:%M:%SZ}"} for at in syncs]
            lab.api.patch(path_of(item), {"metadata": {"finalizers": [finalizer] * len(syncs)}})
            stored = lab.api.patch(path_of(item) + "/status", {"status": {"conditions": conditions}})
            time.sleep(names.uniform(3, 8))
    return {"cause": "a controller appends the same finalizer and condition on every sync", "kind": "KubeletConfig",
            "object": bad, "healthy_object": good, "finalizer": finalizer, "syncs": [iso(at) for at in syncs],
            "finalizer_count": len(stored["metadata"]["finalizers"]), "condition_count": len(stored["status"]["conditions"])}


def workloads(lab: Lab, names: Names) -> Json:
    namespace = lab.namespace(names)
    probe = {"exec": {"command": ["cat", "/tmp/healthy"]}, "periodSeconds": 5, "timeoutSeconds": 5}
    specs = {"crashloop": o.pod_spec("echo 'fatal: cannot read configuration' >&2; sleep 2; exit 3"),
             "oom": o.pod_spec("sleep 3; exec dd if=/dev/zero of=/dev/null bs=200M",
                               {"resources": {"limits": {"memory": "48Mi"}}}),
             "liveness": o.pod_spec(container={"livenessProbe": probe}),
             "readiness": o.pod_spec(container={"readinessProbe": probe}),
             "missing-image": o.pod_spec(container={"image": f"localhost/lab/{names.word()}:2"})}
    pods = {problem: lab.api.create(o.pod(names.name(), namespace, spec))["metadata"]["name"] for problem, spec in specs.items()}

    def status(name: str) -> Json:
        return dict(lab.pods.named(name).obj["status"].get("containerStatuses", [{}])[0])

    time.sleep(100)
    for problem in ("crashloop", "oom", "liveness"):
        wait(f"{problem} restarts", lambda: status(pods[problem]).get("restartCount", 0) >= 2)
    return {"cause": "five pods, each broken in its own way", "namespace": namespace, "pods": {
        problem: lab.pods.named(name).truth() | {k: status(name).get(k) for k in ("restartCount", "state", "lastState")}
        for problem, name in pods.items()}}


def node_notready(lab: Lab, names: Names) -> Json:
    node, namespace = lab.cluster.nodes[-1], lab.namespace(names)
    brief = [{"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 20}]
    lab.api.create(o.workload(names.name(), namespace, o.pod_spec(nodeSelector={o.HOSTNAME: node.name}, tolerations=brief)))
    pod = lab.ready(namespace, 1)[0]
    stopped = now()
    lab.doomed.add(node.name)
    node.daemon("kubelet").kill()
    wait("the eviction", lambda: pod.terminating, 240)
    time.sleep(20)
    return {"cause": "a kubelet was killed", "node": node.name, "kubelet_stopped": stopped, "evicted": [pod.truth()],
            "node_not_ready": next(iso(at) for at, name, status in lab.nodes.readiness if (name, status) == (node.name, "Unknown"))}


def apiserver_restart(lab: Lab, names: Names) -> Json:
    master = lab.cluster.master
    kcm = master.daemon("kube-controller-manager")
    with lab.quiet:
        truth: Json = {"cause": "the API server was down for longer than KCM's renew deadline", "apiserver_killed": now()}
        kcm.expected_to_run = False
        master.daemon("kube-apiserver").kill()
        truth |= {"kcm_exit_code": kcm.popen.wait(90), "kcm_exited": now()}
        time.sleep(names.uniform(3, 8))
        master.start("kube-apiserver")
        truth["apiserver_started"] = now()
        lab.cluster.wait_for_api()
        truth["apiserver_ready"] = now()
        master.start("kube-controller-manager")
        truth["kcm_started"] = now()
    time.sleep(50)
    return truth
