//! What a target's templates see, and how their values stay text.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};
use minijinja::{Environment, HtmlEscape, Value};

use super::status::Status;
use crate::config::Place;
use crate::evidence::receipt::as_variables;
use crate::evidence::record::Record;
use crate::lanes::Lane;
use crate::redact::{Redacted, Redactor};
use crate::regions::Placement;
use crate::regions::markers::{has_extension, is_markdown};

use crate::support::error::Result;
use crate::support::markdown;
use crate::support::template::{self, Variables, identifier};

pub type Context = BTreeMap<String, Value>;

pub const UNKNOWN: &str = "unknown";

/// How values are written into a file.
#[derive(Clone, Copy)]
pub enum Markup {
    Markdown,
    Html,
    /// One line of plain text.
    Plain,
    /// As they are: the JSON editor quotes them.
    Json,
}

impl Markup {
    pub fn of(path: &str) -> Self {
        match has_extension(path, &["html", "htm", "xml", "svg", "vue", "astro"]) {
            true => Self::Html,
            false if is_markdown(path) => Self::Markdown,
            false => Self::Plain,
        }
    }

    fn escape(self, text: &str) -> String {
        match self {
            Self::Markdown => markdown::text(text),
            Self::Html => HtmlEscape(&markdown::one_line(text))
                .to_string()
                .replace('{', "&#123;"),
            Self::Plain => markdown::one_line(text),
            Self::Json => text.to_owned(),
        }
    }
}

pub struct View<'a> {
    placement: &'a Placement<'a>,
    vars: &'a Variables,
    /// For a target with `each`.
    tag: Option<&'a str>,
    environment: Environment<'static>,
    /// Names that every lane of the target answers to, if only with `unknown`.
    captures: IndexSet<&'a String>,
    tools: IndexSet<&'a String>,
    /// What stands in for a value that no record gives.
    unknown: &'static str,
    redactor: Redactor,
}

impl<'a> View<'a> {
    pub fn new(
        placement: &'a Placement,
        vars: &'a Variables,
        tag: Option<&'a str>,
        markup: Markup,
        unknown: &'static str,
        redactor: Redactor,
    ) -> Self {
        let mut environment = template::environment();
        environment.set_formatter(move |out, _, value| {
            if value.is_safe() {
                Ok(out.write_str(&value.to_string())?)
            } else {
                Ok(out.write_str(&markup.escape(&value.to_string()))?)
            }
        });
        if let Markup::Markdown = markup {
            environment.add_filter("code", |text: String| {
                Value::from_safe_string(markdown::code(&text))
            });
            environment.add_filter("fenced", |text: String| {
                Value::from_safe_string(markdown::fenced(&text))
            });
        }
        let lanes = || placement.lanes.iter();
        let captures = lanes()
            .flat_map(|lane| &lane.steps)
            .flat_map(|step| step.capture.keys());
        Self {
            captures: captures.collect(),
            tools: lanes().flat_map(|lane| &lane.settings.tools).collect(),
            placement,
            vars,
            tag,
            environment,
            unknown,
            redactor,
        }
    }

    /// The top-level `[vars]`, and a release's `tag`.
    pub fn vars(&self) -> Context {
        strings(self.vars)
            .chain(self.tag.map(|tag| ("tag".to_owned(), tag.into())))
            .chain([("vars".to_owned(), Value::from_pairs(strings(self.vars)))])
            .collect()
    }

    /// A lane with one of its records.
    pub fn entry(
        &self,
        lane: &Lane,
        record: Option<&Record>,
        status: Status,
        fresh: bool,
    ) -> Result<Context> {
        self.entry_on(lane, record, status, fresh, &[])
    }

    /// The same, with the versions of the lane's tracked tools that the record stands for.
    pub fn entry_on(
        &self,
        lane: &Lane,
        record: Option<&Record>,
        status: Status,
        fresh: bool,
        versions: &[String],
    ) -> Result<Context> {
        let or_unknown = |names: &mut dyn Iterator<Item = &String>, known: Option<Variables>| {
            let unknown = names.map(|name| (name.clone(), self.unknown.to_owned()));
            unknown
                .chain(known.unwrap_or_default())
                .collect::<Variables>()
        };
        let captures = record.map(|record| {
            let value = |value: &Option<Redacted<String>>| {
                value
                    .as_ref()
                    .map_or(UNKNOWN.to_owned(), ToString::to_string)
            };
            record
                .captures
                .iter()
                .map(|(k, v)| (k.clone(), value(v)))
                .collect()
        });
        let captures = or_unknown(&mut self.captures.iter().copied(), captures);
        let mut tools = or_unknown(
            &mut self.tools.iter().copied(),
            record.map(|r| as_variables(&r.tools)),
        );
        let tracked = lane.tracked.iter().map(|(tool, _)| tool.clone());
        tools.extend(tracked.zip(versions.iter().cloned()));
        let tested = or_unknown(&mut self.vars.keys(), record.map(|r| as_variables(&r.vars)));
        let given = or_unknown(&mut lane.required(), record.map(|r| as_variables(&r.set)));
        let table = |variables: &Variables| Value::from_pairs(strings(variables));
        let text = |field: fn(&Record) -> Option<String>| {
            Value::from(record.and_then(field).unwrap_or_default())
        };
        let description = lane.settings.description.clone();
        let fields = [
            ("outcome", Value::from(status.name())),
            ("fresh", fresh.into()),
            ("lane", lane.id.clone().into()),
            ("policy", lane.policy().to_string().into()),
            ("description", description.unwrap_or_default().into()),
            ("date", text(|r| Some(r.date()))),
            ("commit", text(|r| Some(r.short_commit().to_owned()))),
            ("sha", text(|r| Some(r.commit.clone()))),
            ("by", text(|r| Some(r.by.to_string()))),
            ("url", text(|r| r.url().map(str::to_owned))),
            (
                "reason",
                text(|r| Some(r.reason.as_ref()?.kind.to_string())),
            ),
            ("message", text(|r| Some(r.explanation().to_owned()))),
            ("failure", text(|r| r.failure.as_deref().cloned())),
            ("trials", text(|r| Some(r.trials.as_ref()?.to_string()))),
            (
                "spend",
                record
                    .and_then(|r| r.spend.map(|_| r.spent().to_string()))
                    .unwrap_or(self.unknown.to_owned())
                    .into(),
            ),
            ("checklist", Value::from_iter(checklist(lane, record))),
            ("judge", text(|r| r.judge.as_deref().cloned())),
            (
                "attested",
                record.is_some_and(|r| r.attestation.is_some()).into(),
            ),
            (
                "caveats",
                Value::from_iter(caveats(lane, record).into_iter().cloned()),
            ),
            ("axes", table(&lane.axes)),
            (
                "set",
                table(&record.map_or(Variables::new(), |r| as_variables(&r.set))),
            ),
            ("tools", table(&tools)),
            ("captures", table(&captures)),
            ("tested", table(&tested)),
        ];
        let mut context = self.vars();
        context.extend(fields.map(|(name, value)| (name.to_owned(), value)));
        // A variable of this name, which came first, keeps it.
        context
            .entry("signer".to_owned())
            .or_insert_with(|| text(|r| Some(r.signer()?.name().to_owned())));
        let mut variables = lane.variables();
        variables.extend(
            record
                .iter()
                .flat_map(|record| as_variables(&record.variables)),
        );
        context.extend(
            strings(&captures)
                .chain(strings(&variables))
                .chain(strings(&given)),
        );

        let word = match self.placement.target.words.get(status.name()) {
            Some(word) => self.render("words", word, &context)?.into_inner(),
            None => status.word_for(record),
        };
        context.insert("status".to_owned(), Value::from_safe_string(word));
        Ok(context)
    }

    pub fn has_word(&self, status: Status) -> bool {
        self.placement.target.words.contains_key(status.name())
    }

    /// The user's own word for a status, if the target has one.
    pub fn word(
        &self,
        lane: &Lane,
        record: Option<&Record>,
        status: Status,
    ) -> Result<Option<String>> {
        let word = || Ok(self.entry(lane, record, status, false)?["status"].to_string());
        self.has_word(status).then(word).transpose()
    }

    /// `key` is the target's key that holds `source`.
    pub fn render(&self, key: &str, source: &str, context: &Context) -> Result<Redacted<String>> {
        if !template::is_template(source) {
            return Ok(self.redactor.composed(source));
        }
        let rendered = self
            .environment
            .render_str(source, Value::from_pairs(context.clone()));
        let rendered = rendered.map_err(|error| {
            let place: Place = self.placement.place.child(key).child(source);
            let used = template::names(source).unwrap_or_default();
            match used.iter().find(|name| !context.contains_key(*name)) {
                Some(name) => place.unknown("variable", name, context.keys()),
                None => {
                    let at = error.range().and_then(|range| source.get(range));
                    let at = at.map(|text| format!(", at `{text}`")).unwrap_or_default();
                    let mistake = place.error(format!("{}{at}", template::describe(&error)));
                    mistake.remedy(
                        "correct the template; `| default(\"…\")` covers what only some lanes have",
                    )
                }
            }
        })?;
        Ok(self.redactor.composed(&rendered))
    }
}

/// The lane's own caveats and its record's. One with a variable is known only once it has run.
pub fn caveats<'a>(lane: &'a Lane, record: Option<&'a Record>) -> IndexSet<&'a String> {
    let declared = lane
        .settings
        .caveats
        .iter()
        .filter(|text| !template::is_template(text));
    declared
        .chain(
            record
                .iter()
                .flat_map(|record| &record.caveats)
                .map(|text| &**text),
        )
        .collect()
}

/// As it was filled in, once a person has gone through it.
fn checklist(lane: &Lane, record: Option<&Record>) -> Vec<String> {
    let asked = record
        .and_then(|record| record.attestation.as_ref())
        .map(|it| &it.items);
    let item = |(index, text): (usize, &String)| match asked.and_then(|items| items.get(index)) {
        Some(item) if template::is_template(text) => item.text.to_string(),
        _ => template::render(text, &lane.template_variables()).unwrap_or(text.clone()),
    };
    lane.settings
        .checklist
        .iter()
        .enumerate()
        .map(item)
        .collect()
}

fn strings(variables: &IndexMap<String, String>) -> impl Iterator<Item = (String, Value)> {
    variables
        .iter()
        .map(|(name, value)| (identifier(name), value.as_str().into()))
}
