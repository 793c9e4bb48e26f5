"""What every scenario shares: watches, the build log and healthy background churn."""
import contextlib
import threading
import time

from . import objects as o
from .api import Seen, Watch, path, path_of
from .cluster import Cluster
from .e2e import Test
from .util import Json, Names, wait


class Lab:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self.api = cluster, cluster.api
        self.namespaces, self.pods, self.nodes = (Watch(self.api, path("v1", r)) for r in ("namespaces", "pods", "nodes"))
        self.jobs = Watch(self.api, path("batch/v1", "jobs"))
        self.build_log: list[str] = []
        self.tests: list[Test] = []
        self.done = threading.Event()
        self.quiet = threading.Lock()  # held by a churn round, or by a fault that takes the API away
        self.halted = False  # the control plane is broken for good: no churn, and no CronJob will finish
        self.doomed: set[str] = set()  # nodes whose readiness is meant to change
        self.on_master = {o.HOSTNAME: cluster.master.name}

    def test(self, names: Names, sig: str, color: bool = False) -> Test:
        title = f"[sig-{sig}] {names.word().title()} should handle {names.name()} [Suite:openshift/conformance/parallel]"
        test = Test(self.api, self.build_log, title, names.namespace(), color)
        self.tests.append(test)
        return test

    def halt(self) -> None:
        """End the churn, ahead of a fault that no test would survive."""
        self.halted = True
        self.done.set()
        with self.quiet:
            wait("the CronJobs to rest", lambda: 8 < time.time() % 60 < 55 and all(j.condition("Complete") for j in self.jobs.live()))

    def namespace(self, names: Names) -> str:
        """A long-lived namespace that belongs to no test."""
        name = f"{names.name()}-{names.suffix()}"
        self.api.create(o.obj("v1", "Namespace", name))
        wait("a service account", lambda: self.api.exists(path("v1", "serviceaccounts", name, "default")), every=1)
        return name

    def ready(self, namespace: str, count: int) -> list[Seen]:
        def check() -> list[Seen] | None:
            pods = [p for p in self.pods.live(namespace) if p.condition("Ready").get("status") == "True"]
            return pods if len(pods) >= count else None

        return wait(f"{count} ready pods in {namespace}", check)

    def custom(self, crd: Json, *items: Json) -> None:
        self.api.create(crd)
        for item in items:
            wait(f"{item['kind']} to be served", lambda: self.api.create(item), every=2)

    def writer(self, url: str) -> threading.Event:
        """Keep changing an object, as a busy controller would, until the returned event is set."""
        stop = threading.Event()

        def write() -> None:
            while not stop.wait(0.05):
                with contextlib.suppress(OSError):
                    self.api.patch(url, {"data": {"at": str(time.time())}})

        threading.Thread(target=write, daemon=True).start()
        return stop

    def residents(self, names: Names) -> Json:
        """A Deployment and a CronJob that stay for the whole recording."""
        namespace, app, cron = self.namespace(names), names.name(), names.name()
        self.api.create(o.workload(app, namespace, o.pod_spec(), replicas=len(self.cluster.nodes)))
        self.ready(namespace, len(self.cluster.nodes))
        self.api.create(o.cronjob(cron, namespace, self.cluster.minor, self.cluster.master.name))
        return {"namespace": namespace, "deployment": app, "cronjob": cron}

    def churn(self, names: Names) -> list[str]:
        """Run well-behaved tests, one after the other, until the faults have played out. Return any failures."""
        failures = []
        while not self.done.wait(names.uniform(1, 4)):
            with self.quiet:
                test, app = self.test(names, names.choice(["apps", "cli", "node", "api-machinery"])), names.name()
                test.step(f"Creating deployment {app}")
                self.api.create(o.obj("v1", "ConfigMap", app, test.namespace, data={"key": names.word()}))
                deployment = self.api.create(o.workload(app, test.namespace, o.pod_spec(nodeSelector=self.on_master)))
                self.ready(test.namespace, 1)
                # It never fires: some kubelets take minutes over a pod that is deleted while it starts.
                cron = self.api.create(o.cronjob(names.name(), test.namespace, self.cluster.minor,
                                                 self.cluster.master.name, "0 0 29 2 *"))
                if names.random() < 0.5:
                    test.step("Scaling it up")
                    self.api.patch(path_of(deployment), {"spec": {"replicas": 2}})
                    self.ready(test.namespace, 2)
                test.info(f"Deployment {app} is available")
                time.sleep(names.uniform(2, 8))
                if names.random() < 0.5:  # otherwise the namespace controller has to do it
                    test.step("Deleting the workloads")
                    self.api.delete(path_of(deployment))
                    self.api.delete(path_of(cron))
                test.destroy()
                if failure := test.finish()["failure"]:
                    failures.append(failure)
        return failures
