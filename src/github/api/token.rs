//! Finds the token for GitHub, and makes it known to the redactor.

use std::process::Command;

use secrecy::SecretString;

use crate::redact::{Secret, Secrets};
use crate::support::environment::variable;
use crate::support::error::{Error, Result};

/// The token in the environment, else the one with which `gh` is logged in to `site`.
pub(super) fn find_token(site: &str, secrets: &Secrets) -> Result<SecretString> {
    for name in ["GITHUB_TOKEN", "GH_TOKEN"] {
        if let Some(token) = variable(name) {
            return register(name, token, secrets);
        }
    }
    match gh_login_token(site) {
        Some(token) => register("GH_LOGIN", token, secrets),
        None => Err(Error::usage("no GitHub token")
            .remedy("set GITHUB_TOKEN or GH_TOKEN, or run `gh auth login`")),
    }
}

fn gh_login_token(site: &str) -> Option<String> {
    let host = site.split_once("://").map_or(site, |(_, host)| host);
    let output = Command::new("gh")
        .args(["auth", "token", "--hostname", host])
        .output()
        .ok()?;
    let token = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    if !output.status.success() || token.is_empty() {
        return None;
    }
    Some(token)
}

/// Has the token masked from now on, and checks that it can be sent.
fn register(name: &str, token: String, secrets: &Secrets) -> Result<SecretString> {
    secrets.learn([Secret::new(name, token.clone().into_bytes())]);
    // Octocrab panics on a token that cannot be a header.
    if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        let cause = "has a space, a line break or a non-ASCII character inside it";
        return Err(Error::usage(format!("{name} {cause}")).remedy("set it to the token alone"));
    }
    Ok(token.into())
}
