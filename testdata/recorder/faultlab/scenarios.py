"""Which faults each scenario plays, and on how many nodes."""
from collections.abc import Callable
from dataclasses import dataclass

from . import faults, operations
from .lab import Lab
from .util import Json, Names


@dataclass
class Scenario:
    plays: list[Callable[[Lab, Names], Json | None]]  # played side by side
    nodes: int = 1


SCENARIOS = {
    "healthy": Scenario([faults.healthy], nodes=2),
    "ns-race": Scenario([faults.ns_race]),
    "ns-stuck": Scenario([faults.ns_stuck]),
    "ns-discovery": Scenario([faults.ns_discovery]),
    "gc-stall": Scenario([faults.gc_stall]),
    "admission": Scenario([faults.admission]),
    "taint": Scenario([faults.taint], nodes=3),
    "finalizers": Scenario([faults.finalizers]),
    "workloads": Scenario([faults.workloads]),
    "node-notready": Scenario([faults.node_notready], nodes=3),
    "apiserver-restart": Scenario([faults.apiserver_restart]),
    "drain-blocked": Scenario([operations.drain_blocked], nodes=2),
    "storage": Scenario([operations.claim_unbound, operations.mount_failing]),
    "webhook-cert-expired": Scenario([operations.webhook_cert_expired]),
    "etcd-stall": Scenario([operations.etcd_stall]),
    "mixed": Scenario([faults.ns_race, faults.ns_stuck, faults.gc_stall, faults.admission, faults.finalizers, faults.workloads]),
}
