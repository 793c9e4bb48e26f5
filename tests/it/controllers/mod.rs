//! The rules about Kubernetes' own controllers, through the binary.

mod apiservice_unavailable;
mod build;
mod component_down;
mod condition_pileup;
mod crd_conversion_failing;
mod finalizer_pileup;
mod garbage_collector_stalled;
mod obstacles;
mod pod_unschedulable;
mod taint_eviction;
