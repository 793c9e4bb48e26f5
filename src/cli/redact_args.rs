//! The flags that ask for pseudonyms, and the redaction that they set up.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::map_store::MapStore;
use crate::case::Case;
use crate::report::Secrets;
use crate::report::redact::{self, Map, Redaction};
use crate::report::screen::Printed;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Redaction")]
pub struct RedactArgs {
    /// Replace addresses, host and node names, the cluster's domain and ID, and users with pseudonyms
    #[arg(long)]
    redact: bool,
    /// Also replace this word, wherever it stands. Can be repeated; implies --redact
    #[arg(long, value_name = "WORD", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    redact_word: Vec<String>,
    /// Save the pseudonyms here, for your eyes only, and keep those that it has; implies --redact
    #[arg(long, value_name = "FILE")]
    pub redact_map: Option<PathBuf>,
}

pub struct Redactor {
    redaction: Redaction,
    map: MapStore,
}

/// What printed output passes through on its way to someone else.
pub struct Screen {
    secrets: Secrets,
    pub redactor: Option<Redactor>,
}

impl RedactArgs {
    pub fn is_on(&self) -> bool {
        self.redact || !self.redact_word.is_empty() || self.redact_map.is_some()
    }

    /// None unless a flag asks for it. `learn` adds the names of what is going to be redacted.
    pub fn redactor(&self, learn: impl FnOnce(&mut Redaction, &mut Map)) -> Result<Option<Redactor>> {
        let learn = |map: &mut Map| {
            let mut redaction = Redaction::default();
            learn(&mut redaction, map);
            self.redact_word.iter().for_each(|word| redact::add_word(map, word));
            redaction
        };
        self.is_on().then(|| Redactor::new(self.redact_map.clone(), learn)).transpose()
    }
}

impl Redactor {
    pub fn new(map_file: Option<PathBuf>, learn: impl FnOnce(&mut Map) -> Redaction) -> Result<Redactor> {
        let map = MapStore::new(map_file);
        Ok(Redactor { redaction: map.update(|map| Ok(learn(map)))?, map })
    }

    pub fn apply<T: Serialize + DeserializeOwned>(&self, data: &T) -> Result<T> {
        self.map.update(|map| self.redaction.apply(map, data))
    }

    /// Arguments, with what their pseudonyms stand for.
    pub fn restore(&self, case: &Case, words: &[String]) -> Result<Vec<String>> {
        // A copy, since the case may wait for other threads, and the map is locked.
        redact::restore(case, &self.map.update(|map| Ok(map.clone()))?, words)
    }
}

impl Screen {
    pub fn new(cases: &[&Case], redactor: Option<Redactor>) -> Result<Screen> {
        Ok(Screen { secrets: Secrets::of(cases)?, redactor })
    }

    pub fn pass(&self, output: &[u8]) -> Result<String> {
        let mut printed = Printed::masked(output, &self.secrets);
        if let Some(Redactor { redaction, map }) = &self.redactor {
            map.update(|map| printed.redact(redaction, map))?;
        }
        Ok(printed.into_text())
    }
}
