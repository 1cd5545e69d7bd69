//! Renders a target's templates, and builds the variables that they see.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use minijinja::{Environment, Value};

use super::markup::Markup;
use super::status::ShownStatus;
use super::template_values::{NamedValues, caveats, checklist, test_totals};
use crate::evidence::receipt::as_variables;
use crate::evidence::record::Record;
use crate::fingerprint::Project;
use crate::lanes::Lane;
use crate::redact::{Redacted, Redactor};
use crate::regions::Placement;
use crate::support::error::{Error, Result};
use crate::support::template::{self, Variables, identifier};

/// The variables that a template sees, by name.
pub type TemplateContext = BTreeMap<String, Value>;

/// What a page shows for a value that no record gives.
pub const UNKNOWN: &str = "unknown";

/// One result of a lane, as a template is to show it.
pub struct ShownResult<'a> {
    pub lane: &'a Lane,
    pub record: Option<&'a Record>,
    pub status: ShownStatus,
    pub is_fresh: bool,
    /// The versions of the lane's tracked tools that the result stands for. When this is empty,
    /// the record's own are shown.
    pub versions: &'a [String],
}

impl<'a> ShownResult<'a> {
    pub fn new(lane: &'a Lane, record: Option<&'a Record>, status: ShownStatus) -> Self {
        Self {
            lane,
            record,
            status,
            is_fresh: false,
            versions: &[],
        }
    }
}

/// Renders the templates of one placement, for the present content or for one release.
pub struct TargetTemplates<'a> {
    placement: &'a Placement<'a>,
    vars: &'a Variables,
    /// The release, for a target with `each`.
    tag: Option<&'a str>,
    markup: Markup,
    environment: Environment<'static>,
    /// The captures and tools of all the target's lanes. One template serves every lane, so each
    /// lane has all these names, if only with the fallback.
    capture_names: IndexSet<&'a String>,
    tool_names: IndexSet<&'a String>,
    /// The text for a value that no record gives.
    fallback: &'static str,
    redactor: Redactor,
}

impl<'a> TargetTemplates<'a> {
    pub fn new(
        placement: &'a Placement,
        vars: &'a Variables,
        tag: Option<&'a str>,
        fallback: &'static str,
        project: &Project,
    ) -> Self {
        let lanes = &placement.lanes;
        let steps = lanes.iter().flat_map(|lane| &lane.steps);
        let markup = Markup::for_placement(placement, project);
        Self {
            placement,
            vars,
            tag,
            markup,
            environment: markup.environment(),
            capture_names: steps.flat_map(|step| step.capture.keys()).collect(),
            tool_names: lanes.iter().flat_map(|lane| &lane.settings.tools).collect(),
            fallback,
            redactor: project.redactor(),
        }
    }

    /// Returns a context with the top-level `[vars]`, and a release's `tag`.
    pub fn vars_context(&self) -> TemplateContext {
        let mut context: TemplateContext = template_pairs(self.vars).collect();
        if let Some(tag) = self.tag {
            context.insert("tag".to_owned(), tag.into());
        }
        context.insert("vars".to_owned(), template_table(self.vars));
        context
    }

    /// Returns the context for one result of a lane. Where two values have one name, the one that
    /// is added later wins.
    pub fn lane_context(&self, result: &ShownResult) -> Result<TemplateContext> {
        let ShownResult { lane, record, .. } = *result;
        let mut captures = self.with_fallback(self.capture_names.iter().copied());
        let mut tools = self.with_fallback(self.tool_names.iter().copied());
        let mut tested_vars = self.with_fallback(self.vars.keys());
        let mut required_vars = self.with_fallback(lane.required_variables());
        let mut lane_vars = lane.variables();
        let mut set_vars = Variables::new();
        if let Some(record) = record {
            captures.extend(captured_values(record));
            tools.extend(as_variables(&record.tools));
            tested_vars.extend(as_variables(&record.vars));
            lane_vars.extend(as_variables(&record.variables));
            set_vars = as_variables(&record.set);
            required_vars.extend(set_vars.clone());
        }
        for ((tool, _), version) in lane.tracked_tools.iter().zip(result.versions) {
            tools.insert(tool.clone(), version.clone());
        }

        let mut context = self.vars_context();
        let tables = [
            ("axes", &lane.axes),
            ("set", &set_vars),
            ("tools", &tools),
            ("captures", &captures),
            ("tested", &tested_vars),
        ];
        for (name, table) in tables {
            context.insert(name.to_owned(), template_table(table));
        }
        for (name, value) in self.result_fields(result) {
            context.insert(name.to_owned(), value);
        }
        // Configs had `[vars]` before pretag offered these two, so a variable keeps either name.
        context
            .entry("tests".to_owned())
            .or_insert_with(|| test_totals(record, self.fallback));
        context.entry("signer".to_owned()).or_insert_with(|| {
            text_field(record, |record| Some(record.signer()?.name().to_owned()))
        });
        for variables in [&captures, &lane_vars, &required_vars] {
            context.extend(template_pairs(variables));
        }

        let word = self.status_word(result, &context)?;
        context.insert("status".to_owned(), word);
        Ok(context)
    }

    fn status_word(&self, result: &ShownResult, context: &TemplateContext) -> Result<Value> {
        if let Some(source) = self.placement.target.words.get(result.status.name()) {
            let word = self.render("words", source, context)?;
            return Ok(Value::from_safe_string(word.into_inner()));
        }
        let word = result.status.word_with_trials(result.record);
        Ok(match self.markup {
            // A word such as `not run` must stay one value too.
            Markup::Quoted(_) => word.into(),
            _ => Value::from_safe_string(word),
        })
    }

    /// Returns the names that pretag itself gives to a result, apart from tables.
    fn result_fields(&self, result: &ShownResult) -> Vec<(&'static str, Value)> {
        let ShownResult { lane, record, .. } = *result;
        let description = lane.settings.description.as_deref().unwrap_or_default();
        let spend = match record {
            Some(record) if record.spend.is_some() => record.spent().to_string(),
            _ => self.fallback.to_owned(),
        };
        let is_attested = record.is_some_and(|record| record.attestation.is_some());
        vec![
            ("outcome", result.status.name().into()),
            ("fresh", result.is_fresh.into()),
            ("lane", lane.id.as_str().into()),
            ("policy", lane.policy().to_string().into()),
            ("description", description.into()),
            ("date", text_field(record, |r| Some(r.date()))),
            (
                "commit",
                text_field(record, |r| Some(r.short_commit().to_owned())),
            ),
            ("sha", text_field(record, |r| Some(r.commit.clone()))),
            ("by", text_field(record, |r| Some(r.by.to_string()))),
            ("url", text_field(record, |r| r.url().map(str::to_owned))),
            (
                "reason",
                text_field(record, |r| Some(r.reason.as_ref()?.kind.to_string())),
            ),
            (
                "message",
                text_field(record, |r| Some(r.explanation().to_owned())),
            ),
            (
                "failure",
                text_field(record, |r| r.failure.as_deref().cloned()),
            ),
            (
                "trials",
                text_field(record, |r| Some(r.trials.as_ref()?.to_string())),
            ),
            ("judge", text_field(record, |r| r.judge.as_deref().cloned())),
            ("spend", spend.into()),
            ("attested", is_attested.into()),
            ("checklist", checklist(lane, record).into_iter().collect()),
            (
                "caveats",
                caveats(lane, record).into_iter().cloned().collect(),
            ),
        ]
    }

    fn with_fallback<'n>(&self, names: impl Iterator<Item = &'n String>) -> Variables {
        names
            .map(|name| (name.clone(), self.fallback.to_owned()))
            .collect()
    }

    pub fn has_custom_word(&self, status: ShownStatus) -> bool {
        self.placement.target.words.contains_key(status.name())
    }

    /// Renders the target's own word for a status, if its `words` have one.
    pub fn custom_word(
        &self,
        lane: &Lane,
        record: Option<&Record>,
        status: ShownStatus,
    ) -> Result<Option<String>> {
        if !self.has_custom_word(status) {
            return Ok(None);
        }
        let context = self.lane_context(&ShownResult::new(lane, record, status))?;
        Ok(Some(context["status"].to_string()))
    }

    /// Renders the `template` of a block.
    pub fn render_block(&self, source: &str, context: &TemplateContext) -> Result<String> {
        let rendered = self.render("template", source, context)?;
        Ok(match self.markup {
            Markup::Quoted(language) => language.quote_values(&rendered),
            _ => rendered.into_inner(),
        })
    }

    /// Renders `source`. An error points at `key`, the target's key that holds it.
    pub fn render(
        &self,
        key: &str,
        source: &str,
        context: &TemplateContext,
    ) -> Result<Redacted<String>> {
        if !template::is_template(source) {
            return Ok(self.redactor.composed(source));
        }
        match self
            .environment
            .render_str(source, Value::from_pairs(context.clone()))
        {
            Ok(rendered) => Ok(self.redactor.composed(&rendered)),
            Err(error) => Err(self.explain_error(&error, key, source, context)),
        }
    }

    fn explain_error(
        &self,
        error: &minijinja::Error,
        key: &str,
        source: &str,
        context: &TemplateContext,
    ) -> Error {
        let place = self.placement.place.child(key).child(source);
        if let Some(name) = self.name_with_hyphen_in(source, error) {
            let spelling = identifier(&name);
            return place
                .error(format!(
                    "a template reads the hyphen in `{name}` as a minus"
                ))
                .remedy(format!("write `{spelling}`"));
        }
        let used_names = template::names(source).unwrap_or_default();
        if let Some(name) = used_names.iter().find(|name| !context.contains_key(*name)) {
            return place.unknown_name("variable", name, context.keys());
        }
        let mut message = template::describe(error);
        if let Some(text) = error.range().and_then(|range| source.get(range)) {
            message += &format!(", at `{text}`");
        }
        place
            .error(message)
            .remedy("correct the template; `| default(\"…\")` covers what only some lanes have")
    }

    /// Finds a tool, capture or variable whose name has a hyphen, in the expression that failed.
    fn name_with_hyphen_in(&self, source: &str, error: &minijinja::Error) -> Option<String> {
        let offset = error.range()?.start;
        let start = source.get(..offset)?.rfind('{').unwrap_or(0);
        let expression = source[start..].split('}').next()?;
        let lanes = self.placement.lanes.iter();
        let lane_names = lanes.flat_map(|lane| lane.axes.keys().chain(lane.settings.vars.keys()));
        let mut names = lane_names
            .chain(self.vars.keys())
            .chain(self.tool_names.iter().copied())
            .chain(self.capture_names.iter().copied());
        let outside_quotes: String = expression.split(['"', '\'']).step_by(2).collect();
        names
            .find(|name| name.contains('-') && outside_quotes.contains(name.as_str()))
            .cloned()
    }
}

/// Returns a record's captures, with [`UNKNOWN`] for one that found nothing.
fn captured_values(record: &Record) -> impl Iterator<Item = (String, String)> {
    record.captures.iter().map(|(name, value)| match value {
        Some(value) => (name.clone(), value.to_string()),
        None => (name.clone(), UNKNOWN.to_owned()),
    })
}

/// Reads a text from the record. It is empty if there is no record, or the record lacks it.
fn text_field(record: Option<&Record>, read: fn(&Record) -> Option<String>) -> Value {
    record.and_then(read).unwrap_or_default().into()
}

fn template_pairs(variables: &Variables) -> impl Iterator<Item = (String, Value)> {
    variables
        .iter()
        .map(|(name, value)| (identifier(name), value.as_str().into()))
}

fn template_table(variables: &Variables) -> Value {
    Value::from_object(NamedValues::new(variables))
}
