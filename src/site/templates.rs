//! Fills the site's templates. Values are escaped, so nothing in a record becomes markup.

use std::sync::LazyLock;

use minijinja::Environment;
use serde::Serialize;

use crate::report::{markup_environment, render_markup};
use crate::support::error::Result;

static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| markup_environment(template_source));

pub fn render(template: &str, context: impl Serialize) -> Result<String> {
    render_markup(&ENVIRONMENT, template, context)
}

fn template_source(name: &str) -> Option<&'static str> {
    match name {
        "head.html" => Some(include_str!("templates/head.html")),
        "index.html" => Some(include_str!("templates/index.html")),
        "release.html" => Some(include_str!("templates/release.html")),
        "style.css" => Some(include_str!("templates/style.css")),
        "index.css" => Some(include_str!("templates/index.css")),
        "badge.svg" => Some(include_str!("templates/badge.svg")),
        "feed.xml" => Some(include_str!("templates/feed.xml")),
        _ => None,
    }
}
