//! The rules about operators, updates, pools, ingress, DNS, connectivity checks and alerts.

mod alerts;
mod network;
mod operators;
mod updates;
