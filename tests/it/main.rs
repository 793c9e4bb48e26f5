//! Every test that drives the binary. Constructed cases are gathered at 15:00 on 5 March 2024.

mod admission;
mod analyze;
mod browser;
mod cache;
mod changes;
mod control_plane;
mod controllers;
mod declared_rules;
mod errors;
mod fleet;
mod health;
mod inputs;
mod layers;
mod lookups;
mod mcp;
mod namespaces;
mod nodes;
mod openshift;
mod reports;
mod services;
mod snapshots;
mod status;
mod support;
mod verdict;
mod why;
mod workloads;
