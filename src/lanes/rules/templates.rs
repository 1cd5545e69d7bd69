//! Tries every template, expression and filter of the lanes, so that none fails after a paid call.

use std::collections::HashSet;

use crate::config::{
    CommandLine, ConfigPlace, Expectation, Glob, RANGE_REMEDY, Step, Tool, compile_regex,
};
use crate::lanes::lane::BUILT_INS;
use crate::lanes::{Assignments, Lane, Runbook, checked_variable_names};
use crate::support::error::Result;
use crate::support::template::{self, Syntax, Variables};
use crate::sys::jq::JqQuery;

/// Stands for the value of a variable that is known only once the lane runs.
const PLACEHOLDER: &str = "value";

/// Renders each run-time template of each lane with the variables that it will have, and compiles
/// the result if that is a regular expression, a glob or a jq filter.
pub fn check_templates(runbook: &Runbook, assignments: &Assignments) -> Result<()> {
    let mut checker = TemplateChecker::default();
    for lane in &runbook.lanes {
        let mut known_values = lane.template_variables();
        known_values.extend(assignments.for_lane(lane));
        checker.check_lane(lane, &known_values, runbook)?;
    }
    Ok(())
}

/// Goes through a lane in the order in which it runs.
#[derive(Default)]
struct TemplateChecker<'a> {
    /// The variables that the lane has at the point that the check has reached.
    variables: Variables,
    /// Each template that has been tried, with the names of the variables that it had. The lanes
    /// of a gate share most templates, and trying a jq filter is slow.
    tried: HashSet<(Syntax, &'a str, Vec<String>)>,
}

impl<'a> TemplateChecker<'a> {
    /// `known_values` are the lane's variables whose values are known before it runs.
    fn check_lane(
        &mut self,
        lane: &'a Lane,
        known_values: &Variables,
        runbook: &'a Runbook,
    ) -> Result<()> {
        self.variables.clear();
        self.add_placeholders(BUILT_INS);
        self.add_placeholders(lane.required_variables());
        self.add_placeholders(lane.needs_variables());
        self.variables.extend(known_values.clone());

        let place = lane.place(&runbook.source);
        self.check_templates(lane.opening_templates(), &place)?;
        for step in &lane.steps {
            self.check_step(step, &step.place(&place))?;
        }
        self.check_templates(lane.closing_templates(), &place)?;
        for name in &lane.settings.tools {
            let tool = &runbook.config.tools[name];
            let tool_place = runbook.source.place(&["tools", name]);
            self.check_templates(tool_templates(tool), &tool_place)?;
            check_required_range(tool, lane, known_values, &tool_place)?;
        }
        for pattern in &lane.settings.pass_env {
            let glob = Glob::new(pattern.trim_start_matches('!'));
            place.child(pattern).check(glob)?;
        }
        Ok(())
    }

    fn check_step(&mut self, step: &'a Step, place: &ConfigPlace) -> Result<()> {
        self.check_templates(step.opening_templates(), place)?;
        // A step's own expectations already see what it captures.
        self.add_placeholders(step.capture.keys());
        let expectations = step.expect.iter().flat_map(Expectation::templates);
        self.check_templates(expectations, &place.child("expect"))?;
        if let Some(command) = &step.run {
            place.child("run").ensure(
                !command.is_blank(),
                "an empty command would pass without testing anything",
                "give the command to run",
            )?;
        }
        Ok(())
    }

    fn add_placeholders(&mut self, names: impl IntoIterator<Item = impl Into<String>>) {
        for name in names {
            self.variables.insert(name.into(), PLACEHOLDER.to_owned());
        }
    }

    fn check_templates(
        &mut self,
        templates: impl IntoIterator<Item = (Syntax, &'a str)>,
        place: &ConfigPlace,
    ) -> Result<()> {
        for (syntax, text) in templates {
            let names = self.variables.keys().cloned().collect();
            let is_new = self.tried.insert((syntax, text, names));
            if is_new {
                try_template(syntax, text, &self.variables, &place.child(text))?;
            }
        }
        Ok(())
    }
}

fn try_template(
    syntax: Syntax,
    text: &str,
    variables: &Variables,
    place: &ConfigPlace,
) -> Result<()> {
    checked_variable_names(text, variables, place)?;
    let rendered = place.check(syntax.render(text, variables))?;
    match syntax {
        Syntax::Text => {}
        Syntax::Regex => {
            place.check(compile_regex(&rendered))?;
        }
        Syntax::Glob => {
            place.check(Glob::new(&rendered))?;
        }
        Syntax::Jq => {
            let query = JqQuery {
                filter: rendered,
                variables: variables.clone(),
                slurp: false,
            };
            // Without any input, the filter is only compiled.
            place.check(query.run(&[]))?;
        }
    }
    Ok(())
}

fn tool_templates(tool: &Tool) -> impl Iterator<Item = (Syntax, &str)> {
    tool.version
        .iter()
        .flat_map(CommandLine::arguments)
        .chain(&tool.require)
        .map(|text| (Syntax::Text, text.as_str()))
}

/// Checks that the tool's `require` is a version range for this lane. A range that reads a capture
/// cannot be rendered yet, and is checked when the lane runs.
fn check_required_range(
    tool: &Tool,
    lane: &Lane,
    known_values: &Variables,
    place: &ConfigPlace,
) -> Result<()> {
    if let Some(range_template) = &tool.require
        && let Ok(range) = template::render(range_template, known_values)
    {
        place.child("require").ensure(
            tool.parse_range(&range).is_some(),
            &format!(
                "for {} this is `{range}`, which is not a version range",
                lane.id
            ),
            RANGE_REMEDY,
        )?;
    }
    Ok(())
}
