//! The rules about operators, updates, pools, ingress, DNS, connectivity checks and alerts.

mod alerts;
#[path = "../workloads/build.rs"]
mod build;
mod cluster;
mod network;
mod operators;
#[path = "../support/mod.rs"]
mod support;
mod updates;
