//! Any container into a stream of members, within limits.
//!
//! Packaging is told by content, never by name. This module knows nothing of Kubernetes, and no member's name
//! reaches the file system.

mod input;
mod meter;
mod packaging;
mod walk;

use std::io::Read;

pub use input::Input;
pub use meter::Budget;
pub use walk::{Entry, Walker, unreadable};

/// Receives what a [`Walker`] finds.
pub trait Sink {
    /// A plain file. The sink reports a read error as that member's damage.
    fn member(&mut self, entry: &Entry, content: &mut dyn Read);

    /// A small compressed member, to be passed to [`Walker::stream`] on whichever thread is free.
    fn packed(&mut self, entry: Entry, bytes: Vec<u8>);

    /// Part of the input cannot be read. An empty path means the input itself.
    fn damaged(&mut self, path: &str, problem: String);
}
