//! What every command starts from: the global options and the project they point at.

use std::path::PathBuf;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

pub struct Context {
    pub config: Option<PathBuf>,
    pub format: Format,
}
