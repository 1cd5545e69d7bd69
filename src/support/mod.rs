//! What every part uses: errors, the console, text, files, templates and HTTP.

pub mod ansi;
pub mod console;
pub mod cut;
pub mod echo;
pub mod environment;
pub mod error;
pub mod files;
pub mod http;
pub mod markdown;
pub mod parallel;
pub mod template;
pub mod text;
pub mod version;
