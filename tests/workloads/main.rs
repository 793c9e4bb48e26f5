//! The rules about pods and claims.

mod build;
mod recorded;
mod restarts;
mod starts;
mod stuck;
#[path = "../support/mod.rs"]
mod support;
mod volumes;
