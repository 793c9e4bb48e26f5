//! The rules about operators and their configuration, OLM, certificates, updates, pools, ingress, DNS, connectivity checks and alerts.

mod alerts;
mod certificates;
mod configuration;
mod network;
mod olm;
mod operators;
mod updates;
