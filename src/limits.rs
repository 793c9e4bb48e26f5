//! Bounds on what an input may cost. `docs/limits.md` gives the reason for each default.

use bytesize::ByteSize;

#[derive(Clone, Copy, Debug, clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Limits {
    /// Refuse an input that holds more than this once inflated
    #[arg(long, global = true, hide_short_help = true, value_name = "SIZE", default_value = "64GiB")]
    pub max_total_size: ByteSize,
    /// Stop inflating a large stream that expands by more than this factor
    #[arg(long, global = true, hide_short_help = true, value_name = "N", default_value_t = 500)]
    pub max_ratio: u64,
    /// Refuse an input with more files than this
    #[arg(long, global = true, hide_short_help = true, value_name = "N", default_value_t = 2_000_000)]
    pub max_members: u64,
    /// Skip archives that lie deeper than this inside other archives
    #[arg(long, global = true, hide_short_help = true, value_name = "N", default_value_t = 5,
          value_parser = clap::value_parser!(u32).range(1..=64))]
    pub max_nesting: u32,
    /// Do not parse a YAML or JSON file larger than this
    #[arg(long, global = true, hide_short_help = true, value_name = "SIZE", default_value = "256MiB")]
    pub max_document_size: ByteSize,
    /// Stop parsing a YAML or JSON file that nests deeper than this
    #[arg(long, global = true, hide_short_help = true, value_name = "N", default_value_t = 200,
          value_parser = clap::value_parser!(u32).range(1..=1000))]
    pub max_document_depth: u32,
    /// Stop parsing a YAML file whose aliases expand to more values than this
    #[arg(long, global = true, hide_short_help = true, value_name = "N", default_value_t = 100_000)]
    pub max_aliases: u32,
    /// Cut log lines longer than this
    #[arg(long, global = true, hide_short_help = true, value_name = "SIZE", default_value = "16MiB")]
    pub max_line_length: ByteSize,
}

impl Default for Limits {
    fn default() -> Limits {
        use clap::{Args, FromArgMatches};
        let no_flags = Limits::augment_args(clap::Command::new("limits")).get_matches_from(["limits"]);
        Limits::from_arg_matches(&no_flags).expect("every limit has a default")
    }
}
