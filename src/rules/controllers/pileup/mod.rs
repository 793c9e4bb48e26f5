//! Lists in an object that a controller keeps adding to.

pub mod conditions;
pub mod finalizers;
mod growth;
