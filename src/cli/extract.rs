use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::case_args::{CaseArgs, SourceArgs};
use super::object_args::ObjectArgs;
use super::{Global, Outcome, output};
use crate::query::objects::extract::{self, Entry};

/// Write the keys of Secrets or ConfigMaps to files, decoded
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    objects: ObjectArgs,
    /// The folder; - is standard output
    #[arg(long, value_name = "DIR", default_value = ".")]
    to: PathBuf,
    /// Only these keys
    #[arg(long, value_delimiter = ',')]
    keys: Vec<String>,
    /// Replace files that exist
    #[arg(long)]
    confirm: bool,
    #[command(flatten)]
    source: SourceArgs,
}

impl Args {
    pub(super) fn run(self, global: &Global) -> Result<Outcome> {
        let case = CaseArgs::from(self.source);
        let selection = self.objects.selection(&case)?;
        case.look_up(global, |view, _, out| {
            let entries = extract::entries(view, &selection, &self.keys)?;
            if self.to == Path::new("-") {
                return entries.iter().try_for_each(|entry| entry.print(view, out));
            }
            std::fs::create_dir_all(&self.to).ok().with_context(|| format!("{}: cannot be made", self.to.display()))?;
            for Entry { key, content } in entries {
                let path = self.to.join(key);
                ensure!(
                    self.confirm || path.symlink_metadata().is_err(),
                    "{}: exists; --confirm replaces it",
                    path.display()
                );
                output::write_private_file(&path, &content)?;
                writeln!(out, "{}", path.display())?;
            }
            Ok(())
        })
    }
}
