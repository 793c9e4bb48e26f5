//! What all rules stand on: the finding, the set that runs them, linking by cause, and rules that are data.

mod alone;
pub mod declared;
pub mod finding;
mod finish;
pub mod link;
pub mod manual;
pub mod reason;
pub mod recurring;
pub mod scope;
pub mod set;
pub mod trigger;
