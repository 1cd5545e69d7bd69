//! Builds the parts of a command's environment that are the same for every step of a trial.

use std::ffi::OsString;

use secrecy::ExposeSecret;

use super::machine::Machine;
use super::problem::Problem;
use super::workspace::Workspace;
use crate::evidence::receipt::ReasonKind;
use crate::lanes::{Lane, inherited_environment};
use crate::redact::Secret;
use crate::support::environment::Environment;
use crate::support::files;
use crate::support::template::{self, Variables};
use crate::support::text::Sample;

/// The part of pretag's own environment that a command may see.
pub fn allowed_environment(machine: &Machine, pass_env: &[String]) -> Environment {
    inherited_environment(&machine.parent_environment, pass_env, &machine.secret_names)
}

/// The environment without secrets, the lane's variables or a step's `env`.
pub fn base_environment(
    machine: &Machine,
    lane: &Lane,
    workspace: &Workspace,
    variables: &Variables,
) -> Result<Environment, Problem> {
    let mut environment = allowed_environment(machine, &lane.settings.pass_env);
    environment.extend(workspace.environment_variables());
    for (name, value) in &lane.settings.env {
        environment.insert(name.clone(), fill_in(&value.0, variables)?.into());
    }
    Ok(environment)
}

pub fn secret_value(secret: &Secret) -> OsString {
    files::os_string(secret.value.expose_secret())
}

pub fn fill_in(template: &str, variables: &Variables) -> Result<String, Problem> {
    template::render(template, variables).map_err(|error| {
        let message = format!("cannot fill in `{template}`");
        Problem::new(ReasonKind::Expectation, message).with_sample(Sample::from_own_text(&error))
    })
}
