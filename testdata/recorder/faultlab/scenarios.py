"""Which faults each scenario plays, and on how many nodes."""
from collections.abc import Callable
from dataclasses import dataclass, field

from . import faults, operations
from .cluster import Tuning
from .lab import Lab
from .support import batch, control_plane, edits, lifecycle, placement, policy, routing
from .util import Json, Names


@dataclass
class Scenario:
    plays: list[Callable[[Lab, Names], Json | None]]  # played side by side
    nodes: int = 1
    tuning: Tuning = field(default_factory=Tuning)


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
    "routing": Scenario([routing.selector_typo, routing.port_renamed, routing.ingress_backend_missing, routing.database_chain,
                         routing.backend_scaled_to_zero]),
    "edits": Scenario([edits.bad_image, edits.bad_env, edits.bad_command, edits.bad_probe, edits.configmap_edited,
                       edits.secret_deleted]),
    "policy": Scenario([policy.rolebinding_deleted, policy.serviceaccount_deleted, policy.limitrange_oom, policy.quota_lowered,
                        policy.pod_security_enforced, policy.admission_policy]),
    "placement": Scenario([placement.node_label_removed, placement.cordon_forgotten, placement.daemonset_untolerated,
                           placement.preemption, placement.request_typo], nodes=3),
    "batch": Scenario([batch.statefulset_stuck, batch.job_backoff, batch.job_deadline, batch.cronjob_blocked, batch.cronjob_suspended,
                       batch.autoscaler_blind]),
    "lifecycle": Scenario([lifecycle.emptydir_evicted, lifecycle.claim_in_use, lifecycle.volume_released, lifecycle.namespace_deleted,
                           lifecycle.replica_fight]),
    "capacity": Scenario([placement.max_pods_reached, placement.runtime_killed, control_plane.list_flood], nodes=3,
                         tuning=Tuning(max_pods=6)),
    "scheduler-stopped": Scenario([control_plane.scheduler_stopped]),
    "kcm-stopped": Scenario([control_plane.controller_manager_stopped]),
    "etcd-full": Scenario([control_plane.etcd_full], tuning=Tuning(etcd_quota=64 * 1024**2)),
}
