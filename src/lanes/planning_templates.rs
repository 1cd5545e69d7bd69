//! Renders the keys of a lane that planning itself reads, such as `watch`, `needs` and `secrets`.
//!
//! The other keys stay templates until the lane runs, since they may use values known only then.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::env_names::env_name;
use super::lane::Lane;
use super::project_vars::ProjectVarCache;
use super::template_names::checked_variable_names;
use crate::config::{Config, ConfigPlace, ShortOrLong, Step};
use crate::support::error::Result;
use crate::support::template::{self, Syntax, Variables};

/// Renders the keys in place, and fills in the lane's `project_vars` and `fixed`.
pub fn render(
    lane: &mut Lane,
    config: &Config,
    project_vars: &mut ProjectVarCache,
    place: &ConfigPlace,
) -> Result<()> {
    let mut variables = lane.variables();
    // A lane's own variable called `vars` hides the whole of `[vars]`.
    if !config.vars.is_empty() && !variables.contains_key("vars") {
        let description_vars = load_project_vars(lane, config, project_vars)?;
        for (name, value) in lane.project_vars.iter().chain(&description_vars) {
            variables.insert(format!("vars.{name}"), value.clone());
        }
    }

    let mut used_names = BTreeSet::new();
    for (syntax, text) in planning_templates(lane) {
        used_names.extend(render_in_place(syntax, text, &variables, place)?);
    }
    lane.fixed_variables = used_names;

    // A description is shown before `--set` gives any value, so it gets placeholders.
    for name in lane.required_variables() {
        variables.insert(name.clone(), format!("<{name}>"));
    }
    let settings = &mut lane.settings;
    if let Some(description) = &mut settings.description {
        render_in_place(Syntax::Text, description, &variables, place)?;
    }

    remove_repeats(&mut settings.needs);
    remove_repeats(&mut settings.secrets);
    remove_repeats(&mut settings.tools);
    Ok(())
}

/// The keys that planning reads, each with the syntax of its result.
fn planning_templates(lane: &mut Lane) -> Vec<(Syntax, &mut String)> {
    let settings = &mut lane.settings;
    let mut texts: Vec<&mut String> = Vec::new();
    texts.extend(&mut settings.needs);
    texts.extend(&mut settings.secrets);
    texts.extend(&mut settings.tools);
    texts.extend(&mut settings.pass_env);
    let optional_keys = [
        &mut settings.fixture,
        &mut settings.home_fixture,
        &mut settings.platform,
        &mut settings.environment,
    ];
    texts.extend(optional_keys.into_iter().flatten());
    if let Some(labels) = &mut settings.runs_on {
        texts.extend(labels.items_mut());
    }
    if let Some(ShortOrLong::Long(paths)) = &mut settings.sandbox {
        texts.extend(paths.read.iter_mut().chain(&mut paths.write));
    }
    for step in &mut lane.steps {
        if let Some(secrets) = &mut step.secrets {
            texts.extend(secrets);
        }
        texts.extend(&mut step.installs);
    }

    let mut globs: Vec<_> = settings.watch.iter_mut().collect();
    globs.extend(&mut settings.rewrites);
    let mut expressions = Vec::new();
    for ignored in &mut settings.ignore {
        match ignored {
            ShortOrLong::Short(glob) => globs.push(glob),
            ShortOrLong::Long(part) => {
                globs.push(&mut part.file);
                expressions.push(&mut part.matches);
            }
        }
    }

    let mut templates = Vec::new();
    templates.extend(texts.into_iter().map(|text| (Syntax::Text, text)));
    templates.extend(globs.into_iter().map(|glob| (Syntax::Glob, glob)));
    templates.extend(expressions.into_iter().map(|text| (Syntax::Regex, text)));
    templates
}

/// Puts the top-level `[vars]` that the lane depends on into its `project_vars`. Returns those
/// that only its description reads, which are kept apart so that no fingerprint covers them.
fn load_project_vars(
    lane: &mut Lane,
    config: &Config,
    project_vars: &mut ProjectVarCache,
) -> Result<Variables> {
    let planning_texts: Vec<String> = planning_templates(lane)
        .into_iter()
        .map(|(_, text)| text.clone())
        .collect();
    let run_time_texts = run_time_texts(lane, config);
    let own_env_names = own_env_names(lane);

    let mut description_vars = Variables::new();
    for name in config.vars.keys() {
        let env_name = env_name(&format!("vars.{name}"));
        // A lane's variable `vars-x` takes the environment variable that `vars.x` would have.
        let is_read_from_env = !own_env_names.contains(&env_name)
            && run_time_texts.iter().any(|text| text.contains(&env_name));
        let mut texts = planning_texts.iter().chain(&run_time_texts);
        if is_read_from_env || texts.any(|text| reads_project_var(text, name)) {
            lane.project_vars
                .insert(name.clone(), project_vars.get(name)?);
        } else if let Some(description) = &lane.settings.description
            && reads_project_var(description, name)
        {
            description_vars.insert(name.clone(), project_vars.get(name)?);
        }
    }
    Ok(description_vars)
}

fn reads_project_var(text: &str, name: &str) -> bool {
    template::reads_field(text, "vars", name)
}

/// The environment variables that carry the lane's own variables and captures.
fn own_env_names(lane: &Lane) -> Vec<String> {
    lane.variables()
        .keys()
        .chain(lane.required_variables())
        .chain(lane.capture_names())
        .map(|name| env_name(name))
        .collect()
}

/// The templates and scripts that are read only when the lane runs, those of its tools included.
fn run_time_texts(lane: &Lane, config: &Config) -> Vec<String> {
    let mut texts: Vec<_> = lane.templates().map(String::from).collect();
    let variables = lane.variables();
    for name_template in &lane.settings.tools {
        if let Ok(name) = template::render(name_template, &variables)
            && let Some(tool) = config.tools.get(&name)
        {
            for command in tool.version.iter().chain(&tool.latest) {
                texts.extend_from_slice(command.items());
            }
            if let Some(range) = &tool.require {
                texts.push(range.clone());
            }
        }
    }
    // A script is no template, and reads a variable only as `$LANE_VARS_NAME`. Without its braces
    // it cannot be mistaken for one.
    for script in lane.steps.iter().filter_map(Step::script) {
        texts.push(script.replace('{', " "));
    }
    texts
}

/// Replaces a template with its result, and returns the variables that it read.
fn render_in_place(
    syntax: Syntax,
    text: &mut String,
    variables: &Variables,
    gate_place: &ConfigPlace,
) -> Result<BTreeSet<String>> {
    let place = gate_place.child(text);
    let used_names = checked_variable_names(text, variables, &place)?;
    *text = place.check(syntax.render(text, variables))?;
    Ok(used_names)
}

fn remove_repeats(list: &mut Vec<String>) {
    let unique: IndexSet<String> = list.drain(..).collect();
    list.extend(unique);
}
