//! `mustread` reads an OpenShift must-gather archive and tells what happened.
//!
//! The stable interface is the command line and its JSON. The library exports only [`run`].
//! `docs/architecture.md` describes the modules.

mod archive;
mod case;
mod cli;
mod cluster;
mod evidence;
mod fleet;
mod health;
mod index;
mod investigation;
mod layout;
mod limits;
mod parse;
mod query;
mod report;
mod rules;
mod signature;
mod time;
mod wording;

pub use cli::run;
