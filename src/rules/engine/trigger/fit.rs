//! The table of which fields matter to which fault.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::cluster::change::Field;
use crate::wording::fits;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fit {
    faults: Vec<String>,
    #[serde(default)]
    pub fields: Vec<String>,
    #[serde(default)]
    pub kinds: BTreeMap<String, Vec<String>>,
}

static TABLE: LazyLock<Vec<Fit>> = LazyLock::new(|| {
    let mut file: BTreeMap<String, Vec<Fit>> =
        toml::from_str(include_str!("fits.toml")).expect("built-in TOML is valid");
    file.remove("fit").unwrap_or_default()
});

impl Fit {
    /// By a fault's own names if the table has one of them, and else by the needs that it breaks.
    pub fn of(names: &[String], needs: &[String]) -> Option<&'static Fit> {
        let (last, others) = TABLE.split_last()?;
        let naming = |names: &[String]| {
            others.iter().find(|fit| fit.faults.iter().any(|fault| names.iter().any(|name| fits(fault, name))))
        };
        Some(naming(names).or_else(|| naming(needs)).unwrap_or(last)).filter(|fit| !fit.fields.is_empty())
    }

    pub fn patterns(&self, kind: &str) -> impl Iterator<Item = &str> {
        self.fields.iter().chain(self.kinds.get(kind).into_iter().flatten()).map(String::as_str)
    }
}

pub fn matches(pattern: &str, field: &Field) -> bool {
    let (path, value) = pattern.split_once('=').map_or((pattern, None), |(path, value)| (path, Some(value)));
    let shape = field.shape();
    match path.split_once('[') {
        // The removal of a label leaves only the map known.
        Some((map, _)) => field.path.contains(path) || (field.key().is_none() && shape == format!("metadata.{map}")),
        None => {
            format!(".{shape}.").contains(&format!(".{path}."))
                && value.zip(field.after.as_deref()).is_none_or(|(wanted, got)| wanted == got)
        }
    }
}
