//! The look-up commands' logic. It parses no arguments, and writes only to the stream that it is given.
//!
//! All text from an archive passes through `wording::printable` on its way to anything but JSON.

pub mod audit;
pub mod changes;
pub mod events;
pub mod files;
pub mod grep;
pub mod inventory;
mod lines;
pub mod logs;
pub mod machine_config;
mod miss;
pub mod moment;
pub mod objects;
mod order;
pub mod rollout;
pub mod routers;
mod search;
pub mod timeline;
pub mod top;
mod view;
pub mod why;

use crate::wording::table;
pub use miss::{Miss, suggestion};
pub use view::View;
