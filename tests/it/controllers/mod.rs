//! The rules about Kubernetes' own controllers, through the binary.

mod apiservice_unavailable;
mod build;
mod condition_pileup;
mod crd_conversion_failing;
mod finalizer_pileup;
mod garbage_collector_stalled;
mod pod_unschedulable;
mod taint_eviction;
