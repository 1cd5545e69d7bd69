//! The rules that hold for a lane, once overrides and `where` have been applied.

use indexmap::IndexSet;

use super::Lane;
use super::lane::{BUILT_INS, PLATFORMS, env_name};
use crate::config::{
    Action, Config, EvidenceRule, Form, Place, Source, TrialRule, WaiverRule, stays_inside,
};
use crate::support::console::PLATFORM_TOKENS;
use crate::support::error::Result;

/// `secrets` are those of all the gate's lanes.
pub fn check(
    lane: &Lane,
    secrets: &IndexSet<&String>,
    config: &Config,
    place: &Place,
) -> Result<()> {
    let settings = &lane.settings;
    let gate = &config.gates[&lane.gate];
    place.conflicts(&[(
        "run",
        settings.run.is_some(),
        "steps",
        !gate.steps.is_empty(),
    )])?;
    place.requires(
        lane.is_checklist() || lane.steps.iter().any(|step| !step.always),
        &format!("lane {} has nothing to do", lane.id),
        "give it `run`, a `checklist`, or a step that is not teardown",
    )?;
    if let Some(platform) = settings
        .platform
        .as_ref()
        .filter(|p| !PLATFORMS.contains(&p.as_str()))
    {
        let known = PLATFORMS.map(String::from);
        return Err(place
            .child("platform")
            .unknown("platform", platform, &known));
    }
    if let Some(tool) = settings
        .tools
        .iter()
        .find(|t| !config.tools.contains_key(*t))
    {
        return Err(place
            .child("tools")
            .child(tool)
            .unknown("tool", tool, config.tools.keys()));
    }
    for (key, path) in settings.fixtures() {
        place.child(key).requires(
            stays_inside(path),
            "a fixture must lie inside the repository",
            "give its path from the repository's root",
        )?;
    }
    // Not each lane needs the step: one that has none spends nothing that pretag can see.
    let reports_spend = gate.steps.iter().any(|step| step.spend.is_some());
    place.pairs(&[("budget", settings.budget.is_some(), "spend", reports_spend)])?;
    let has_script = matches!(settings.run, Some(Form::Short(_)))
        || gate.steps.iter().any(|step| step.has_script());
    place.child("shell").requires(
        gate.shell.is_none() || has_script,
        "only a `run` string has a shell",
        "write `run` as a string, or remove `shell`",
    )?;
    trials(lane, place)?;
    trust(lane, config, place)?;
    variables(lane, place)?;
    environment(lane, place)?;
    steps(lane, secrets, place)
}

/// A rule that nobody could meet is a mistake.
fn trust(lane: &Lane, config: &Config, place: &Place) -> Result<()> {
    let signers = config.trust.signers.is_some();
    let workflow = config.trust.workflow.is_some();
    let (can_be_met, remedy) = match lane.evidence() {
        EvidenceRule::Any => (true, ""),
        EvidenceRule::Signed => (
            signers || workflow,
            "add `signers` or `workflow` to [trust]",
        ),
        EvidenceRule::Workflow => (workflow, "add `workflow` to [trust]"),
    };
    place
        .child("evidence")
        .requires(can_be_met, "no pass could count", remedy)?;
    place.child("waivers").requires(
        signers || lane.settings.waivers != Some(WaiverRule::Signed),
        "no waiver could count",
        "add `signers` to [trust], or write \"never\"",
    )
}

fn trials(lane: &Lane, place: &Place) -> Result<()> {
    let (settings, TrialRule { run, pass }) = (&lane.settings, lane.trials());
    place.child("trials").child("run").requires(
        (1..=TrialRule::LIMIT).contains(&run),
        &format!("a lane cannot have {run} trials"),
        &format!("give `run` a number from 1 to {}", TrialRule::LIMIT),
    )?;
    place.child("trials").child("pass").requires(
        (1..=run).contains(&pass),
        &format!("`pass` is {pass}, and `run` is {run}"),
        "give `pass` a number from 1 to that of `run`",
    )?;
    place.conflicts(&[(
        "trials",
        settings.trials.is_some(),
        "checklist",
        lane.is_checklist(),
    )])
}

fn variables<'a>(lane: &Lane, place: &Place<'a>) -> Result<()> {
    let under = |place: Place<'a>| move |name| (name, place.child(String::as_str(name)));
    let captures = lane.steps.iter().flat_map(|step| {
        step.capture
            .keys()
            .map(under(step.place(place).child("capture")))
    });
    let mut taken: Vec<_> = BUILT_INS.map(env_name).into();
    let axes = lane.axes.keys().map(under(place.child("lanes")));
    let vars = lane.settings.vars.keys().map(under(place.child("vars")));
    for (name, place) in axes.chain(vars).chain(captures) {
        place.requires(
            is_env_name(&name.replace('-', "_")),
            &format!("`{name}` cannot be the name of a variable"),
            "use ASCII letters, digits, `_` and `-`, starting with a letter",
        )?;
        place.requires(
            !taken.contains(&env_name(name)),
            &format!(
                "`{name}` is already a built-in, axis, variable or capture of {}",
                lane.id
            ),
            "choose another name",
        )?;
        taken.push(env_name(name));
    }
    for (name, value) in &lane.settings.vars {
        place.child("vars").child(name).requires(
            !matches!(value, Form::Long(options) if !options.required),
            "a variable that is not required needs a value",
            "write its default, such as `\"\"`",
        )?;
    }
    Ok(())
}

fn environment(lane: &Lane, place: &Place) -> Result<()> {
    let settings = &lane.settings;
    let tables = lane.steps.iter().map(|step| (step.place(place), &step.env));
    let tables: Vec<_> = tables.chain([(place.clone(), &settings.env)]).collect();
    let declared = tables.iter().flat_map(|(place, env)| {
        env.keys()
            .map(|name| (name, place.child("env").child(name)))
    });
    let secrets = settings
        .secrets
        .iter()
        .map(|name| (name, place.child("secrets").child(name)));
    for (name, place) in declared.clone().chain(secrets) {
        place.requires(
            is_env_name(name) && !name.starts_with("LANE_"),
            &format!("`{name}` cannot be the name of an environment variable here"),
            "use ASCII letters, digits and `_`; `LANE_` is kept for the lane's variables",
        )?;
    }
    if let Some((name, place)) = declared
        .clone()
        .find(|(name, _)| settings.secrets.contains(name))
    {
        let both = format!("`{name}` is both a secret and in `env`");
        return Err(place.error(both).remedy("keep one of them"));
    }
    for name in settings.secrets.iter().chain(&settings.pass_env) {
        place.child(name).requires(
            !(is_env_name(name) && is_runner_private(name)),
            &format!("`{name}` belongs to the runner, and no gate receives it"),
            "store a token with the rights that the gate needs under another name",
        )?;
    }
    Ok(())
}

fn steps(lane: &Lane, secrets: &IndexSet<&String>, place: &Place) -> Result<()> {
    let mut running = Vec::new();
    let mut past_checklist = false;
    for step in &lane.steps {
        let place = step.place(place);
        if let Some(tool) = step
            .installs
            .iter()
            .find(|tool| !lane.settings.tools.contains(tool))
        {
            let error = place
                .child("installs")
                .child(tool)
                .error(format!("`{tool}` is not a tool of {}", lane.id));
            return Err(error.remedy("list it under the gate's `tools`"));
        }
        if let Some(name) = step
            .secrets
            .iter()
            .flatten()
            .find(|name| !secrets.contains(name))
        {
            let error = place
                .child(name)
                .error(format!("`{name}` is not a secret of {}", lane.gate));
            return Err(error.remedy("a step can only narrow the lane's `secrets`; add it there"));
        }
        let own = step.secrets.as_ref().unwrap_or(&lane.settings.secrets);
        for action in step.terminal.iter().flat_map(|terminal| &terminal.script) {
            match action {
                Action::TypeSecret(name) if !own.contains(name) => {
                    return Err(place.child(name).unknown("secret of this step", name, own));
                }
                _ => {}
            }
        }
        let named = step.signal.keys().chain(&step.r#await);
        if let Some(name) = named.into_iter().find(|name| !running.contains(name)) {
            let what = "running background step";
            return Err(place.child(name).unknown(what, name, running));
        }
        running.retain(|name| Some(*name) != step.r#await.as_ref());
        if let Some(name) = step.name.as_ref().filter(|_| step.background) {
            let twice = "two background steps have this name";
            place
                .child(name)
                .requires(!running.contains(&name), twice, "rename one")?;
            running.push(name);
        }
        let after = "after-checklist";
        place.pairs(&[(
            after,
            step.after_checklist,
            "checklist",
            lane.is_checklist(),
        )])?;
        place.child(after).requires(
            !past_checklist || step.after_checklist || step.always,
            "an ordinary step follows one that runs after the checklist",
            "move it up, or mark it too",
        )?;
        past_checklist |= step.after_checklist;
    }
    Ok(())
}

/// The secrets of a `write-back` can change a repository's secrets, so no step may get them.
pub fn check_write_backs(lanes: &[Lane], config: &Config, source: &Source) -> Result<()> {
    for (login, options) in &config.secrets {
        for name in options.storing_secrets() {
            let place = source.at(&["secrets", login, "write-back", "secrets", name]);
            place.requires(
                is_env_name(name) && !is_runner_private(name),
                &format!("`{name}` cannot be the name of a secret"),
                "store the token under a name of your own, with ASCII letters, digits and `_`",
            )?;
            if let Some(lane) = lanes
                .iter()
                .find(|lane| lane.secrets_with_judge(config).contains(name))
            {
                let shared = format!(
                    "`{name}` is for `write-back` alone, and {} lists it too",
                    lane.id
                );
                return Err(place
                    .error(shared)
                    .remedy("give that gate a secret of its own"));
            }
        }
    }
    Ok(())
}

pub fn is_env_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// GitHub's tokens, the runner's, and the files through which a step commands the runner.
pub fn is_runner_private(name: &str) -> bool {
    const COMMAND_FILES: [&str; 5] = ["ENV", "OUTPUT", "PATH", "STATE", "STEP_SUMMARY"];
    let file = name.strip_prefix("GITHUB_");
    PLATFORM_TOKENS.contains(&name)
        || name.starts_with("ACTIONS_")
        || file.is_some_and(|file| COMMAND_FILES.contains(&file))
}
