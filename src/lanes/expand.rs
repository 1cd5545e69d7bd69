//! Makes the lanes of each gate: one for each combination of its axes, with the overrides applied.

use percent_encoding::percent_encode_byte;

use super::lane::Lane;
use super::produced::unhide_versions;
use super::project_vars::{ProjectVarCache, ReadFile};
use super::{job_templates, planning_templates, tools};
use crate::config::{Config, ConfigSource, Gate, LaneSettings, Scalar, ShortOrLong, Step};
use crate::support::error::Result;
use crate::support::template::Variables;

const LANE_LIMIT: usize = 10_000;

/// Every lane of every gate, in declared order. Their `needs` are not linked yet.
pub fn expand(config: &Config, source: &ConfigSource, read_file: ReadFile) -> Result<Vec<Lane>> {
    let mut project_vars = ProjectVarCache::new(config, source, read_file);
    let mut lanes = Vec::new();
    for (name, gate) in &config.gates {
        let place = source.place(&["gates", name]);
        let earlier_lanes = lanes.len();
        place.ensure(
            count_combinations(gate).saturating_add(earlier_lanes) <= LANE_LIMIT,
            &format!("the config has more than {LANE_LIMIT} lanes"),
            "use fewer axes or values",
        )?;
        for axes in combinations(gate) {
            let Some(settings) = settings_for(name, gate, &axes, config) else {
                continue;
            };
            let mut lane = new_lane(name, gate, axes, settings);
            planning_templates::render(&mut lane, config, &mut project_vars, &place)?;
            unhide_versions(&mut lane.settings, config);
            lane.job = job_templates::render(&lane.settings, &lane.axes, &place)?;
            tools::resolve(&mut lane, config, source, &mut project_vars)?;
            lane.relayed_secrets = relayed_secrets(&lane.settings, config);
            lanes.push(lane);
        }
        place.ensure(
            lanes.len() > earlier_lanes,
            "the overrides exclude every lane of this gate",
            "narrow the `exclude`, or remove the gate",
        )?;
    }
    Ok(lanes)
}

fn count_combinations(gate: &Gate) -> usize {
    gate.lanes
        .values()
        .map(Vec::len)
        .fold(1, usize::saturating_mul)
}

/// Every way to give each axis one of its values. The last axis changes fastest.
fn combinations(gate: &Gate) -> Vec<Variables> {
    let mut combinations = vec![Variables::new()];
    for (axis, values) in &gate.lanes {
        let mut extended = Vec::new();
        for combination in &combinations {
            for Scalar(value) in values {
                let mut axes = combination.clone();
                axes.insert(axis.clone(), value.clone());
                extended.push(axes);
            }
        }
        combinations = extended;
    }
    combinations
}

/// The gate's settings with each fitting override applied, or `None` if one excludes the lane.
fn settings_for(
    gate_name: &str,
    gate: &Gate,
    axes: &Variables,
    config: &Config,
) -> Option<LaneSettings> {
    let mut settings = gate.settings();
    for change in &config.overrides {
        let fits_gate = change.gate.as_ref().is_none_or(|name| name == gate_name);
        if fits_gate && change.r#where.fits(axes) {
            if change.exclude {
                return None;
            }
            settings.apply(change);
        }
    }
    Some(settings)
}

/// A lane none of whose templates is rendered yet.
fn new_lane(gate_name: &str, gate: &Gate, axes: Variables, settings: LaneSettings) -> Lane {
    let id_suffix: String = axes
        .values()
        .map(|value| format!("/{}", escape_for_id(value)))
        .collect();
    Lane {
        id: format!("{gate_name}{id_suffix}"),
        gate: gate_name.to_owned(),
        former_ids: gate
            .formerly
            .iter()
            .map(|former| format!("{former}{id_suffix}"))
            .collect(),
        vars: variable_defaults(&settings),
        steps: steps_for(gate, &axes, &settings),
        axes,
        settings,
        ..Lane::default()
    }
}

/// Percent-encodes what would split an id into parts, or make a selector for it a glob.
fn escape_for_id(value: &str) -> String {
    let mut escaped = String::new();
    for c in value.chars() {
        if r"/%*?[]{}\".contains(c) {
            escaped.push_str(percent_encode_byte(c as u8));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

fn variable_defaults(settings: &LaneSettings) -> Variables {
    let mut defaults = Variables::new();
    for (name, value) in &settings.vars {
        if let ShortOrLong::Short(Scalar(default)) = value {
            defaults.insert(name.clone(), default.clone());
        }
    }
    defaults
}

/// The lane's steps, without the steps and expectations whose `where` does not fit it.
fn steps_for(gate: &Gate, axes: &Variables, settings: &LaneSettings) -> Vec<Step> {
    let mut steps = Vec::new();
    if let Some(command) = &settings.run {
        steps.push(Step {
            run: Some(command.clone()),
            ..Step::default()
        });
    }
    for (index, step) in gate.steps.iter().enumerate() {
        if step.r#where.fits(axes) {
            steps.push(Step {
                position: Some(index),
                ..step.clone()
            });
        }
    }
    for step in &mut steps {
        if step.has_script() {
            step.shell = step.shell.or(settings.shell);
        }
        step.ready
            .retain(|expectation| expectation.r#where.fits(axes));
        step.expect
            .retain(|expectation| expectation.r#where.fits(axes));
    }
    // A step is large and there may be thousands of lanes, so spare capacity adds up.
    steps.shrink_to_fit();
    steps
}

fn relayed_secrets(settings: &LaneSettings, config: &Config) -> Vec<String> {
    let mut names = settings.secrets.clone();
    names.retain(|name| !config.hosts_of(name).is_empty());
    names
}
