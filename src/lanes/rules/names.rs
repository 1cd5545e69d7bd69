//! The rules for the names of a lane's variables, and of its environment variables.

use crate::config::{ConfigPlace, ShortOrLong, is_env_name};
use crate::lanes::env_names::{LANE_PREFIX, env_name, is_runner_private};
use crate::lanes::lane::{BUILT_INS, Lane};
use crate::support::error::Result;

/// A name that the config declares, and where it does so.
struct DeclaredName<'a> {
    name: &'a String,
    place: ConfigPlace<'a>,
}

fn declared_in<'a>(
    parent: &ConfigPlace<'a>,
    names: impl IntoIterator<Item = &'a String>,
) -> Vec<DeclaredName<'a>> {
    names
        .into_iter()
        .map(|name| DeclaredName {
            name,
            place: parent.child(name),
        })
        .collect()
}

/// Each axis, variable and capture becomes an environment variable, and needs one of its own.
pub fn check_variables(lane: &Lane, gate_place: &ConfigPlace) -> Result<()> {
    let mut variables = declared_in(&gate_place.child("lanes"), lane.axes.keys());
    variables.extend(declared_in(
        &gate_place.child("vars"),
        lane.settings.vars.keys(),
    ));
    for step in &lane.steps {
        let place = step.place(gate_place).child("capture");
        variables.extend(declared_in(&place, step.capture.keys()));
    }

    let mut taken_env_names = BUILT_INS.map(env_name).to_vec();
    if !lane.needed_producers.is_empty() {
        taken_env_names.push(env_name("needs"));
    }
    for variable in lane.needs_variables() {
        let name = env_name(&variable);
        gate_place.child("needs").ensure(
            !taken_env_names.contains(&name),
            &format!("the files of two gates would both be in ${name}"),
            "rename one of those gates",
        )?;
        taken_env_names.push(name);
    }
    for DeclaredName { name, place } in variables {
        place.ensure(
            is_env_name(&name.replace('-', "_")),
            &format!("`{name}` cannot be the name of a variable"),
            "use ASCII letters, digits, `_` and `-`, starting with a letter",
        )?;
        place.ensure(
            !taken_env_names.contains(&env_name(name)),
            &format!(
                "`{name}` is already a built-in, axis, variable or capture of {}",
                lane.id
            ),
            "choose another name",
        )?;
        taken_env_names.push(env_name(name));
    }
    for (name, value) in &lane.settings.vars {
        if let ShortOrLong::Long(options) = value {
            gate_place.child("vars").child(name).ensure(
                options.required,
                "a variable that is not required needs a value",
                "write its default, such as `\"\"`",
            )?;
        }
    }
    Ok(())
}

/// Checks the names in `env`, `secrets` and `pass-env`.
pub fn check_environment(lane: &Lane, gate_place: &ConfigPlace) -> Result<()> {
    let settings = &lane.settings;
    let mut env = Vec::new();
    for step in &lane.steps {
        let place = step.place(gate_place).child("env");
        env.extend(declared_in(&place, step.env.keys()));
    }
    env.extend(declared_in(&gate_place.child("env"), settings.env.keys()));
    let secrets = declared_in(&gate_place.child("secrets"), &settings.secrets);

    for DeclaredName { name, place } in env.iter().chain(&secrets) {
        place.ensure(
            is_env_name(name) && !name.starts_with(LANE_PREFIX),
            &format!("`{name}` cannot be the name of an environment variable here"),
            "use ASCII letters, digits and `_`; `LANE_` is kept for the lane's variables",
        )?;
    }
    for DeclaredName { name, place } in &env {
        place.ensure(
            !settings.secrets.contains(name),
            &format!("`{name}` is both a secret and in `env`"),
            "keep one of them",
        )?;
    }
    for name in settings.secrets.iter().chain(&settings.pass_env) {
        // A glob in `pass-env` is allowed, and skips the runner's variables when it is applied.
        if is_env_name(name) && is_runner_private(name) {
            return Err(gate_place
                .child(name)
                .error(format!(
                    "`{name}` belongs to the runner, and no gate receives it"
                ))
                .remedy("store a token with the rights that the gate needs under another name"));
        }
    }
    Ok(())
}
