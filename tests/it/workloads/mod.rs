//! The rules about pods and claims.

mod recorded;
mod restarts;
mod starts;
mod stuck;
mod volumes;
