//! The rules about pods and claims.

mod last_words;
mod recorded;
mod restarts;
mod starts;
mod stuck;
mod volumes;
