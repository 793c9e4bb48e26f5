//! The flags that choose rules.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::Global;
use crate::rules::{RuleSet, read_folder};
use std::sync::Arc;

#[derive(Clone, Debug, Default, clap::Args)]
pub struct RuleArgs {
    /// Add the TOML rules in this folder to those in the configuration folder's mustread/rules. Can be repeated
    #[arg(long = "rules", id = "rule_folders", value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// Turn a rule off. Can be repeated
    #[arg(long = "disable-rule", id = "disabled_rules", value_name = "NAME", value_delimiter = ',')]
    disabled: Vec<String>,
}

impl RuleArgs {
    pub fn load(&self, global: &Global) -> Result<Arc<RuleSet>> {
        let default = dirs::config_dir().map(|config| config.join("mustread/rules")).filter(|folder| folder.is_dir());
        let mut files = default.as_deref().map(read_folder).transpose()?.unwrap_or_default();
        for folder in &self.folders {
            let found = read_folder(folder)?;
            ensure!(!found.is_empty(), "{}: holds no .toml file; give the folder with your rules", folder.display());
            files.extend(found);
        }
        let once_each = files
            .into_iter()
            .unique_by(|file| std::fs::canonicalize(&file.name).unwrap_or_else(|_| file.name.clone().into()));
        let rules = RuleSet::with(once_each.collect(), &self.disabled)?;
        rules.warnings.iter().for_each(|warning| global.warn(warning));
        Ok(Arc::new(rules))
    }
}
