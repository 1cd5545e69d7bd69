//! Tries every template, expression and filter of the lanes, so that none fails after a paid call.

use std::collections::HashSet;

use super::expand::known_names;
use super::lane::BUILT_INS;
use super::{Assignments, Runbook};
use crate::config::{Expectation, Form, Glob, Place, RANGE_REMEDY, expression, is_range};
use crate::support::error::Result;
use crate::support::template::{self, Syntax, Variables};
use crate::sys::jq::Query;

pub fn validate(runbook: &Runbook, assignments: &Assignments) -> Result<()> {
    let mut tried = HashSet::new();
    for lane in &runbook.lanes {
        let place = lane.place(&runbook.source);
        let mut check =
            |templates: Vec<(Syntax, &str)>, variables: &Variables, place: &Place| -> Result<()> {
                for (syntax, text) in templates {
                    let names: Vec<_> = variables.keys().cloned().collect();
                    if tried.insert((syntax, text.to_owned(), names)) {
                        try_template(syntax, text, variables, &place.child(text))?;
                    }
                }
                Ok(())
            };
        let unknown = |name: &str| (name.to_owned(), "value".to_owned());
        let mut variables: Variables = BUILT_INS.map(unknown).into();
        variables.extend(lane.required().map(|name| unknown(name)));
        variables.extend(
            lane.template_variables()
                .into_iter()
                .chain(assignments.reaching(lane)),
        );

        check(lane.opening_templates().collect(), &variables, &place)?;
        for step in &lane.steps {
            let place = step.place(&place);
            check(step.opening_templates(), &variables, &place)?;
            variables.extend(step.capture.keys().map(|name| unknown(name)));
            check(
                step.expect
                    .iter()
                    .flat_map(Expectation::templates)
                    .collect(),
                &variables,
                &place.child("expect"),
            )?;
            place.child("run").requires(
                step.run.as_ref().is_none_or(|run| {
                    run.items()
                        .first()
                        .is_some_and(|first| !first.trim().is_empty())
                }),
                "an empty command would pass without testing anything",
                "give the command to run",
            )?;
        }
        check(lane.closing_templates().collect(), &variables, &place)?;
        for name in &lane.settings.tools {
            let tool = &runbook.config.tools[name];
            let place = runbook.source.at(&["tools", name]);
            let arguments = match &tool.version {
                Some(Form::Long(arguments)) => arguments.as_slice(),
                _ => &[],
            };
            let templates = arguments.iter().chain(&tool.require);
            check(
                templates
                    .map(|text| (Syntax::Text, text.as_str()))
                    .collect(),
                &variables,
                &place,
            )?;
            // A range that depends on what a step captures is tried when it is known.
            let known = lane
                .template_variables()
                .into_iter()
                .chain(assignments.reaching(lane))
                .collect();
            if let Some(Ok(range)) = tool
                .require
                .as_ref()
                .map(|range| template::render(range, &known))
            {
                place.child("require").requires(
                    is_range(&range),
                    &format!(
                        "for {} this is `{range}`, which is not an npm-style version range",
                        lane.id
                    ),
                    RANGE_REMEDY,
                )?;
            }
        }
        for pattern in &lane.settings.pass_env {
            place
                .child(pattern)
                .accepts(Glob::new(pattern.trim_start_matches('!')))?;
        }
    }
    Ok(())
}

fn try_template(syntax: Syntax, text: &str, variables: &Variables, place: &Place) -> Result<()> {
    known_names(text, variables, place)?;
    let rendered = place.accepts(syntax.render(text, variables))?;
    place.accepts(match syntax {
        Syntax::Text => Ok(()),
        Syntax::Regex => expression(&rendered).map(drop),
        Syntax::Glob => Glob::new(&rendered).map(drop),
        Syntax::Jq => {
            let variables = variables.clone();
            Query {
                filter: rendered,
                variables,
                slurp: false,
            }
            .run(&[])
            .map(drop)
        }
    })
}
