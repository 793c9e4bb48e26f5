//! The flags that choose a period.

use anyhow::Result;

use crate::case::Case;
use crate::rules::Window;

#[derive(Clone, Debug, Default, clap::Args)]
pub struct WindowArgs {}

impl WindowArgs {
    pub fn resolve(&self, _case: &Case) -> Result<Window> {
        Ok(Window::default())
    }
}
