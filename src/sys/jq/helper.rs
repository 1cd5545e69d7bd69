//! The helper process that compiles and runs one jq filter.

use std::borrow::Cow;
use std::io::{self, Write};
use std::process::ExitCode;

use jaq_core::load::{self, Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Vars, data};
use jaq_json::Val;
use serde_json::Value;

use super::query::{JqQuery, MEMORY_LIMIT, TIME_LIMIT};
use crate::support::error::chain;
use crate::support::template::identifier;
use crate::support::text::decode;
use crate::sys::process;

const OUTPUT_LIMIT: usize = 64 << 20;

/// Reads a query from the first line of stdin, and its input from the rest. Prints the filter's
/// outputs and exits with 0, or prints an error's message and exits with 1.
pub fn serve() -> ExitCode {
    let (text, code) = match answer_request() {
        Ok(outputs) => (outputs, ExitCode::SUCCESS),
        Err(message) => (message, ExitCode::FAILURE),
    };
    match io::stdout().write_all(text.as_bytes()) {
        Ok(()) => code,
        Err(_) => ExitCode::FAILURE,
    }
}

fn answer_request() -> Result<String, String> {
    let (query, input) = read_request().map_err(|error| chain(&error))?;
    let filter = CompiledFilter::new(&query)?;
    let input = to_utf8(&input);
    check_json(&input)?;

    let mut output = String::new();
    let mut values = jaq_json::read::parse_many(&input)
        .map(|value| value.map_err(|error| error.to_string()))
        .peekable();
    if query.slurp && values.peek().is_some() {
        let array = values.collect::<Result<Val, _>>()?;
        filter.run(array, &mut output)?;
    } else {
        for value in values {
            filter.run(value?, &mut output)?;
        }
    }
    Ok(output)
}

fn read_request() -> io::Result<(JqQuery, Vec<u8>)> {
    let mut input = process::helper::accept(TIME_LIMIT, MEMORY_LIMIT)?;
    let header_end = memchr::memchr(b'\n', &input).ok_or(io::ErrorKind::UnexpectedEof)?;
    let query = serde_json::from_slice(input.drain(..=header_end).as_slice())?;
    Ok((query, input))
}

/// Decodes the input. Malformed input stays as it is, so that [`check_json`] refuses it and no
/// filter passes on repaired text.
fn to_utf8(input: &[u8]) -> Cow<'_, [u8]> {
    match decode(input) {
        Cow::Borrowed(text) => text.as_bytes().into(),
        Cow::Owned(text) if text.contains(char::REPLACEMENT_CHARACTER) => input.into(),
        Cow::Owned(text) => text.into_bytes().into(),
    }
}

/// Refuses what is not JSON. jaq's own reader accepts more, and has no limit on nesting.
fn check_json(input: &[u8]) -> Result<(), String> {
    let mut values = serde_json::Deserializer::from_slice(input).into_iter::<Value>();
    let Some(error) = values.find_map(Result::err) else {
        return Ok(());
    };
    // The message leaves out the column, which could reveal the length of a secret.
    let mut cause = error.to_string();
    if let Some(column) = cause.rfind(" column ") {
        cause.truncate(column);
    }
    Err(format!("not UTF-8 JSON or JSON Lines: {cause}"))
}

struct CompiledFilter {
    filter: jaq_core::Filter<data::JustLut<Val>>,
    /// The values of the variables, in the order in which the compiler was given their names.
    variables: Vec<Val>,
}

impl CompiledFilter {
    fn new(query: &JqQuery) -> Result<Self, String> {
        let arena = Arena::default();
        let definitions = jaq_core::defs()
            .chain(jaq_std::defs())
            .chain(jaq_json::defs());
        let program = File {
            code: query.filter.as_str(),
            path: (),
        };
        let modules = Loader::new(definitions)
            .load(&arena, program)
            .map_err(|errors| {
                let messages = errors.iter().map(|(_, error)| describe_syntax_error(error));
                messages.collect::<String>()
            })?;

        let mut names = Vec::new();
        let mut variables = Vec::new();
        for (name, value) in &query.variables {
            // A name such as `tools.node` is for templates; jq cannot spell it.
            if !name.contains('.') {
                names.push(format!("${}", identifier(name)));
                variables.push(Val::from(value.clone()));
            }
        }
        let filter = Compiler::default()
            .with_funs(
                jaq_core::funs()
                    .chain(jaq_std::funs())
                    .chain(jaq_json::funs()),
            )
            .with_global_vars(names.iter().map(String::as_str))
            .compile(modules)
            .map_err(|errors| {
                let unknown_names: Vec<_> = errors
                    .iter()
                    .flat_map(|(_, undefined)| undefined)
                    .map(|(name, _)| *name)
                    .collect();
                format!("jq does not know `{}`", unknown_names.join("`, `"))
            })?;
        Ok(Self { filter, variables })
    }

    /// Appends each result to `output`, as one line of JSON.
    fn run(&self, input: Val, output: &mut String) -> Result<(), String> {
        let variables = Vars::new(self.variables.iter().cloned());
        let context = Ctx::<data::JustLut<Val>>::new(&self.filter.lut, variables);
        for result in self.filter.id.run((context, input)) {
            let value = result.map_err(|exception| match exception.get_err() {
                Ok(error) => format!("jq: {error}"),
                Err(_) => "the filter halted".to_owned(),
            })?;
            output.push_str(&format!("{value}\n"));
            if output.len() > OUTPUT_LIMIT {
                return Err(format!("the filter gave over {} MiB", OUTPUT_LIMIT >> 20));
            }
        }
        Ok(())
    }
}

fn describe_syntax_error(error: &load::Error<&str>) -> String {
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
