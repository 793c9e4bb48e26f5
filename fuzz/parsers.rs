//! The program's parsers by themselves. Its library does not export them, and these few modules build far sooner.

#![allow(dead_code, unused_imports)]

#[path = "../src/limits.rs"]
pub mod limits;
#[path = "../src/parse/mod.rs"]
pub mod parse;
#[path = "../src/time/mod.rs"]
pub mod time;
#[path = "../src/wording/mod.rs"]
pub mod wording;
