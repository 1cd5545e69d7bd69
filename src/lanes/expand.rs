//! Makes the lanes of each gate: one for each combination of its axes, with the overrides applied.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use percent_encoding::percent_encode_byte;

use super::job::JobKeys;
use super::lane::{Lane, env_name};
use crate::config::{Config, Expectation, Form, Gate, Place, Source, Step};
use crate::support::error::{Remedy, Result};
use crate::support::template::{self, Syntax, Variables};

const LANE_LIMIT: usize = 10_000;

/// Every lane of every gate, in declared order.
pub fn expand(
    config: &Config,
    source: &Source,
    var: &impl Fn(&str) -> Result<String>,
) -> Result<Vec<Lane>> {
    let mut lanes = Vec::new();
    for (name, gate) in &config.gates {
        let place = source.at(&["gates", name]);
        let count = gate
            .lanes
            .values()
            .fold(1_usize, |n, values| n.saturating_mul(values.len()));
        place.requires(
            count.saturating_add(lanes.len()) <= LANE_LIMIT,
            &format!("the config has more than {LANE_LIMIT} lanes"),
            "use fewer axes or values",
        )?;
        let before = lanes.len();
        for axes in combinations(gate) {
            if let Some(mut lane) = instantiate(name, gate, axes, config) {
                settle(&mut lane, config, &place, var)?;
                lane.job = JobKeys::new(&lane.settings, &lane.axes, &place, known_names)?;
                let track = |name: &String| Some((name.clone(), config.tools.get(name)?.track?));
                lane.tracked = lane.settings.tools.iter().filter_map(track).collect();
                lanes.push(lane);
            }
        }
        place.requires(
            lanes.len() > before,
            "the overrides exclude every lane of this gate",
            "narrow the `exclude`, or remove the gate",
        )?;
    }
    Ok(lanes)
}

fn combinations(gate: &Gate) -> Vec<Variables> {
    let widen = |partial: Vec<Variables>, (axis, values): (&String, &Vec<_>)| {
        let with = |axes: &Variables, value: &crate::config::Scalar| {
            let mut axes = axes.clone();
            axes.insert(axis.clone(), value.0.clone());
            axes
        };
        let rows = partial.iter();
        rows.flat_map(|axes| values.iter().map(|value| with(axes, value)))
            .collect()
    };
    gate.lanes.iter().fold(vec![Variables::new()], widen)
}

fn instantiate(name: &str, gate: &Gate, axes: Variables, config: &Config) -> Option<Lane> {
    let mut settings = gate.settings();
    for change in &config.overrides {
        if change.gate.as_ref().is_none_or(|only| only == name) && change.r#where.holds(&axes) {
            if change.exclude {
                return None;
            }
            settings.apply(change);
        }
    }
    let short = settings.run.iter().map(|run| Step {
        run: Some(run.clone()),
        ..Step::default()
    });
    let declared = gate
        .steps
        .iter()
        .enumerate()
        .filter(|(_, step)| step.r#where.holds(&axes));
    let declared = declared.map(|(index, step)| Step {
        position: Some(index),
        ..step.clone()
    });
    let mut steps: Vec<_> = short.chain(declared).collect();
    steps.shrink_to_fit();
    for step in &mut steps {
        let fits = |expectation: &Expectation| expectation.r#where.holds(&axes);
        step.shell = step.shell.or(settings.shell).filter(|_| step.has_script());
        step.ready.retain(fits);
        step.expect.retain(fits);
    }
    let vars = settings
        .vars
        .iter()
        .filter_map(|(name, value)| match value {
            Form::Short(value) => Some((name.clone(), value.0.clone())),
            Form::Long(_) => None,
        });
    let parts = axes.values().map(|value| format!("/{}", escape(value)));
    let suffix = String::from_iter(parts);
    Some(Lane {
        id: format!("{name}{suffix}"),
        former_ids: gate
            .formerly
            .iter()
            .map(|old| format!("{old}{suffix}"))
            .collect(),
        project_vars: Variables::new(),
        tracked: Vec::new(),
        gate: name.to_owned(),
        vars: vars.collect(),
        axes,
        settings,
        steps,
        fixed: BTreeSet::new(),
        needs: Vec::new(),
        job: JobKeys::default(),
    })
}

fn escape(value: &str) -> String {
    let escaped = value.chars().map(|c| match c {
        '/' | '%' | '*' | '?' | '[' | ']' | '{' | '}' | '\\' => percent_encode_byte(c as u8).into(),
        plain => plain.to_string(),
    });
    escaped.collect()
}

/// Renders the keys that planning itself reads.
fn settle(
    lane: &mut Lane,
    config: &Config,
    place: &Place,
    var: &impl Fn(&str) -> Result<String>,
) -> Result<()> {
    let mut variables = lane.variables();
    let later = later_templates(lane, config);
    let required: Vec<_> = lane.required().cloned().collect();
    let captures = lane.steps.iter().flat_map(|step| step.capture.keys());
    let own_names = variables.keys().chain(&required).chain(captures);
    let own_names: Vec<_> = own_names.map(|name| env_name(name)).collect();
    let Lane {
        settings,
        steps,
        fixed,
        project_vars,
        ..
    } = lane;

    let mut globs: Vec<_> = settings.watch.iter_mut().collect();
    let mut expressions = Vec::new();
    for ignored in &mut settings.ignore {
        match ignored {
            Form::Short(glob) => globs.push(glob),
            Form::Long(part) => {
                globs.push(&mut part.file);
                expressions.push(&mut part.matches);
            }
        }
    }
    let lists = [
        &mut settings.needs,
        &mut settings.secrets,
        &mut settings.tools,
        &mut settings.pass_env,
    ];
    let singles = [
        &mut settings.fixture,
        &mut settings.home_fixture,
        &mut settings.platform,
        &mut settings.environment,
    ];
    let texts = (lists
        .into_iter()
        .flatten()
        .chain(singles.into_iter().flatten()))
    .chain(
        settings
            .runs_on
            .iter_mut()
            .flat_map(|labels| labels.items_mut()),
    )
    .chain(
        steps
            .iter_mut()
            .flat_map(|step| step.secrets.iter_mut().flatten().chain(&mut step.installs)),
    );
    let templates = (texts.map(|text| (Syntax::Text, text)))
        .chain(globs.into_iter().map(|glob| (Syntax::Glob, glob)))
        .chain(expressions.into_iter().map(|text| (Syntax::Regex, text)));
    let templates = Vec::from_iter(templates);
    let mut described = Variables::new();
    // A lane's own variable of this name hides the table.
    for name in config
        .vars
        .keys()
        .filter(|_| !variables.contains_key("vars"))
    {
        let reads = |text: &String| template::reads_field(text, "vars", name);
        let in_scripts = env_name(&format!("vars.{name}"));
        let is_hidden = own_names.contains(&in_scripts);
        if later
            .iter()
            .any(|text| reads(text) || (!is_hidden && text.contains(&in_scripts)))
            || templates.iter().any(|(_, text)| reads(text))
        {
            project_vars.insert(name.clone(), var(name)?);
        } else if settings.description.as_ref().is_some_and(reads) {
            described.insert(name.clone(), var(name)?);
        }
    }
    variables.extend(
        project_vars
            .iter()
            .chain(&described)
            .map(|(name, value)| (format!("vars.{name}"), value.clone())),
    );
    for (syntax, text) in templates {
        fixed.extend(fill(syntax, text, &variables, &place.child(text))?);
    }

    variables.extend(
        required
            .into_iter()
            .map(|name| (name.clone(), format!("<{name}>"))),
    );
    if let Some(text) = &mut settings.description {
        fill(Syntax::Text, text, &variables, &place.child(text))?;
    }
    for list in [
        &mut settings.needs,
        &mut settings.secrets,
        &mut settings.tools,
    ] {
        *list = IndexSet::<String>::from_iter(list.drain(..))
            .into_iter()
            .collect();
    }
    Ok(())
}

/// The templates and scripts that are read only when the lane runs.
fn later_templates(lane: &Lane, config: &Config) -> Vec<String> {
    if config.vars.is_empty() {
        return Vec::new();
    }
    let listed = &lane.settings.tools;
    let variables = lane.variables();
    let tools = listed
        .iter()
        .filter_map(|name| config.tools.get(&template::render(name, &variables).ok()?));
    let of_tools = tools.flat_map(|tool| {
        tool.version
            .iter()
            .chain(&tool.latest)
            .flat_map(|run| run.items())
            .chain(&tool.require)
    });
    let scripts = lane.steps.iter().filter_map(|step| match &step.run {
        // A script is no template: only `$LANE_VARS_NAME` reads a variable there.
        Some(Form::Short(script)) => Some(script.replace('{', " ")),
        _ => None,
    });
    lane.templates()
        .map(String::from)
        .chain(of_tools.cloned())
        .chain(scripts)
        .collect()
}

/// Renders a template in place, and returns the variables that it used.
fn fill(
    syntax: Syntax,
    text: &mut String,
    variables: &Variables,
    place: &Place,
) -> Result<BTreeSet<String>> {
    let used = known_names(text, variables, place)?;
    *text = place.accepts(syntax.render(text, variables))?;
    Ok(used)
}

/// The variables that a template uses, each of which must be one of `variables`.
pub fn known_names(text: &str, variables: &Variables, place: &Place) -> Result<BTreeSet<String>> {
    let used = place
        .accepts(template::names(text))
        .remedy("correct the template; for a plain `{{`, write `{{ '{{' }}`")?;
    let known = || {
        variables
            .keys()
            .map(|name| template::identifier(name.split('.').next().unwrap_or(name)))
    };
    match used
        .iter()
        .find(|name| !known().any(|other| other == **name))
    {
        Some(name) if name == "vars" => Err(place
            .error("this reads a variable that `[vars]` does not have")
            .remedy("declare it in the top-level `[vars]`")),
        Some(name) => Err(place.unknown("variable", name, &known().collect::<Vec<_>>())),
        None => Ok(used),
    }
}
