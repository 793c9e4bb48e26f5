//! `get` and `describe`: API objects, named and printed as `oc` does it.

mod columns;
pub mod describe;
pub mod extract;
mod fields;
pub mod get;
mod json;
pub mod jsonpath;
pub mod resource;
pub mod select;

mod sort;
pub mod yaml;
