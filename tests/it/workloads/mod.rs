//! The rules about pods and claims.

mod causes;
mod last_words;
mod probes;
mod recorded;
mod restarts;
mod starts;
mod stuck;
mod volumes;
