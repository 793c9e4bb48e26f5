//! Rules that are data, and the `rules` command.

mod built_in;
mod files;
mod language;
mod manual;
