//! Holds every lane against its rules, and checks what spans several lanes.

use indexmap::IndexSet;

use super::{lane, names, sandbox, steps};
use crate::config::is_env_name;
use crate::lanes::{Runbook, is_runner_private};
use crate::support::error::Result;

/// Reports the first rule that the runbook breaks. Templates that are filled in at run time are
/// left to [`super::validate`].
pub fn check_runbook(runbook: &Runbook) -> Result<()> {
    check_lanes(runbook)?;
    check_write_back_secrets(runbook)?;
    // Resolving a profile refuses one that is empty, or that has a selector for no lane.
    for name in runbook.config.profiles.keys() {
        runbook.profile(name)?;
    }
    check_pass_env_has_no_secret(runbook)
}

fn check_lanes(runbook: &Runbook) -> Result<()> {
    for gate_lanes in runbook.lanes.chunk_by(|a, b| a.gate == b.gate) {
        let gate_secrets: IndexSet<_> = gate_lanes
            .iter()
            .flat_map(|lane| &lane.settings.secrets)
            .collect();
        for lane in gate_lanes {
            let place = lane.place(&runbook.source);
            lane::check(lane, &runbook.config, &place)?;
            sandbox::check(lane, &place)?;
            names::check_variables(lane, &place)?;
            names::check_environment(lane, &place)?;
            steps::check(lane, &gate_secrets, &place)?;
        }
    }
    Ok(())
}

/// The secrets of a `write-back` can change a repository's secrets, so no step may get them.
fn check_write_back_secrets(runbook: &Runbook) -> Result<()> {
    let config = &runbook.config;
    for (rotating_secret, options) in &config.secrets {
        for name in options.write_back_secrets() {
            let place =
                runbook
                    .source
                    .place(&["secrets", rotating_secret, "write-back", "secrets", name]);
            place.ensure(
                is_env_name(name) && !is_runner_private(name),
                &format!("`{name}` cannot be the name of a secret"),
                "store the token under a name of your own, with ASCII letters, digits and `_`",
            )?;
            for lane in &runbook.lanes {
                place.ensure(
                    !lane.secrets_with_judge(config).contains(name),
                    &format!(
                        "`{name}` is for `write-back` alone, and {} lists it too",
                        lane.id
                    ),
                    "give that gate a secret of its own",
                )?;
            }
        }
    }
    Ok(())
}

fn check_pass_env_has_no_secret(runbook: &Runbook) -> Result<()> {
    let secrets = runbook.secret_names();
    for lane in &runbook.lanes {
        for name in &lane.settings.pass_env {
            let place = lane.place(&runbook.source).child("pass-env").child(name);
            place.ensure(
                !secrets.contains(name),
                &format!("`{name}` is a secret, which `pass-env` does not pass"),
                "list it under the gate's `secrets`",
            )?;
        }
    }
    Ok(())
}
