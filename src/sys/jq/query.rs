//! Runs jq filters in a process of their own, which bounds their time and memory and has no
//! environment for them to read.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use jaq_core::load::{self, Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Vars, data};
use jaq_json::Val;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::support::error::chain;
use crate::support::template::{Variables, identifier};
use crate::sys::process::helper;

pub const ROLE: &str = "__jq";

const TIME_LIMIT: Duration = Duration::from_secs(20);
const MEMORY_LIMIT: u64 = 2 << 30;
const OUTPUT_LIMIT: usize = 64 << 20;
const EXPRESSIONS_PER_PROCESS: usize = 200;

#[derive(Debug, Serialize, Deserialize)]
pub struct Query {
    pub filter: String,
    /// Offered to the filter as `$name`.
    pub variables: Variables,
    /// Whether the filter gets one array of all the input's values, instead of each in turn.
    pub slurp: bool,
}

impl Query {
    /// Every output for JSON or JSON Lines `input`. Empty input only checks the filter.
    pub fn run(&self, input: &[u8]) -> Result<Vec<Value>, String> {
        let header = serde_json::to_string(self).map_err(io::Error::from);
        let ended = header.and_then(|header| helper::ask(ROLE, &[header.as_bytes(), b"\n", input]));
        let ended = ended.map_err(|error| format!("cannot run the filter: {}", chain(&error)))?;
        match ended.status.code() {
            Some(0) => serde_json::Deserializer::from_slice(&ended.stdout)
                .into_iter()
                .collect::<Result<_, _>>()
                .map_err(|error| format!("the filter's result is not JSON: {error}")),
            Some(1) => Err(String::from_utf8_lossy(&ended.stdout).into_owned()),
            _ => Err(format!(
                "the filter went past its limit of {} s, {} GiB of memory or its stack",
                TIME_LIMIT.as_secs(),
                MEMORY_LIMIT >> 30
            )),
        }
    }
}

/// The outputs of many expressions, in order, a batch at a time. One error fails its whole batch.
pub fn in_batches(
    expressions: &[&str],
    document: &str,
) -> impl Iterator<Item = Result<Vec<Value>, String>> {
    expressions.chunks(EXPRESSIONS_PER_PROCESS).map(|batch| {
        let query = Query {
            filter: batch.join(", "),
            variables: Variables::new(),
            slurp: false,
        };
        query.run(document.as_bytes())
    })
}

/// The helper process: a query on the first line of stdin, and its input after that.
pub fn serve() -> ExitCode {
    let answer = read_request()
        .map_err(|error| chain(&error))
        .and_then(|(query, input)| evaluate(&query, &input));
    let (Ok(text) | Err(text)) = &answer;
    let written = io::stdout().write_all(text.as_bytes());
    ExitCode::from(u8::from(answer.is_err() || written.is_err()))
}

fn read_request() -> io::Result<(Query, Vec<u8>)> {
    let mut input = helper::accept(TIME_LIMIT, MEMORY_LIMIT)?;
    let header_end = memchr::memchr(b'\n', &input).ok_or(io::ErrorKind::UnexpectedEof)?;
    let query = serde_json::from_slice(input.drain(..=header_end).as_slice())?;
    Ok((query, input))
}

pub(super) fn evaluate(query: &Query, input: &[u8]) -> Result<String, String> {
    let arena = Arena::default();
    let definitions = jaq_core::defs().chain(jaq_std::defs().chain(jaq_json::defs()));
    let program = File {
        code: query.filter.as_str(),
        path: (),
    };
    let modules = Loader::new(definitions)
        .load(&arena, program)
        .map_err(|errors| errors.iter().map(|(_, e)| syntax(e)).collect::<String>())?;
    let variables = || {
        query
            .variables
            .iter()
            .filter(|(name, _)| !name.contains('.'))
    };
    let names = variables().map(|(name, _)| name);
    let names: Vec<_> = names.map(|name| format!("${}", identifier(name))).collect();
    let filter = Compiler::default()
        .with_funs(jaq_core::funs().chain(jaq_std::funs().chain(jaq_json::funs())))
        .with_global_vars(names.iter().map(String::as_str))
        .compile(modules)
        .map_err(|errors| {
            let unknown = errors.iter().flat_map(|(_, unknown)| unknown);
            let unknown: Vec<_> = unknown.map(|(name, _)| *name).collect();
            format!("jq does not know `{}`", unknown.join("`, `"))
        })?;

    let mut output = String::new();
    let mut apply = |value: Val| {
        let variables = Vars::new(variables().map(|(_, value)| Val::from(value.clone())));
        let context = Ctx::<data::JustLut<Val>>::new(&filter.lut, variables);
        for result in filter.id.run((context, value)) {
            let value = result.map_err(|exception| match exception.get_err() {
                Ok(error) => format!("jq: {error}"),
                Err(_) => "the filter halted".to_owned(),
            })?;
            output += &format!("{value}\n");
            if output.len() > OUTPUT_LIMIT {
                return Err(format!("the filter gave over {} MiB", OUTPUT_LIMIT >> 20));
            }
        }
        Ok(())
    };
    let input = input.strip_prefix("\u{feff}".as_bytes()).unwrap_or(input);
    // jaq reads more than JSON, and without a limit on nesting.
    for value in serde_json::Deserializer::from_slice(input).into_iter::<Value>() {
        value.map_err(|error| {
            // Without the column, which could tell the length of a secret.
            let cause = error.to_string();
            let cause = cause
                .rsplit_once(" column ")
                .map_or(&*cause, |(cause, _)| cause);
            format!("not UTF-8 JSON or JSON Lines: {cause}")
        })?;
    }
    let mut values = jaq_json::read::parse_many(input)
        .map(|value| value.map_err(|error| error.to_string()))
        .peekable();
    if query.slurp && values.peek().is_some() {
        apply(values.collect::<Result<_, _>>()?)?;
    } else {
        values.try_for_each(|value| apply(value?))?;
    }
    Ok(output)
}

fn syntax(error: &load::Error<&str>) -> String {
    let first = match error {
        load::Error::Io(_) => return "a jq filter cannot import modules".to_owned(),
        load::Error::Lex(errors) => errors.first().map(|(wanted, at)| (wanted.as_str(), *at)),
        load::Error::Parse(errors) => errors.first().map(|(wanted, at)| (wanted.as_str(), *at)),
    };
    match first.unwrap_or(("a filter", "")) {
        (wanted, "") => format!("jq expected {wanted} at the end"),
        (wanted, at) => format!("jq expected {wanted} at `{at}`"),
    }
}
