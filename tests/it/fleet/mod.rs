//! `batch`, `merge`, `diff`, and what scripts and installers rely on.

mod batch;
mod diff;
mod merge;
mod scripting;
mod stored;
mod summary;
mod workspace;
