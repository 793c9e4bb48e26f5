//! The flags of the commands that print rows.

#[derive(clap::Args)]
pub struct RowArgs {
    /// Give each row's file and line
    #[arg(long)]
    pub cite: bool,
    /// The format
    #[arg(short, long, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    output: RowFormat,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum RowFormat {
    Text,
    /// One object a line
    Json,
}

impl RowArgs {
    pub fn is_json(&self) -> bool {
        self.output == RowFormat::Json
    }
}
