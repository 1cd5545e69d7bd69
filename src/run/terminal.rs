//! Drives a command in a pseudo-terminal by what its screen shows.

use std::num::NonZeroU16;

use indexmap::IndexMap;
use secrecy::ExposeSecret;

use super::launcher::Launcher;
use super::problem::Problem;
use crate::config::{Action, Step, Terminal, expression};
use crate::evidence::receipt::ReasonKind;
use crate::expect::{Finding, Observed};
use crate::redact::{Redacted, Redactor, Tally};
use crate::support::template::Syntax;
use crate::support::text::Sample;
use crate::sys::process::Limit;
use crate::sys::process::{Ending, Launch, Process, Pty, Sink, stop_all};

const ROWS: NonZeroU16 = NonZeroU16::new(24).unwrap();
const COLS: NonZeroU16 = NonZeroU16::new(80).unwrap();
/// How much is drawn between two looks at the limit.
const CHUNK: u64 = 256 << 10;

#[derive(Debug, Clone)]
pub struct Screen {
    pub plain: String,
    pub coloured: String,
}

impl Screen {
    /// In colour only when there is nothing to mask, since colour codes could split a secret.
    pub fn redacted(&self, redactor: &Redactor, tally: &mut Tally) -> Redacted<String> {
        match redactor.screen(&self.plain, tally) {
            plain if *plain == self.plain => redactor.screen(self.coloured.trim_end(), tally),
            masked => masked,
        }
    }
}

fn size(terminal: &Terminal) -> (NonZeroU16, NonZeroU16) {
    (
        terminal.rows.map_or(ROWS, |n| n.0),
        terminal.cols.map_or(COLS, |n| n.0),
    )
}

pub fn start(terminal: &Terminal, launch: &Launch, sink: Sink) -> Result<(Process, Pty), Problem> {
    let (rows, cols) = size(terminal);
    let started = Pty::open(rows.get(), cols.get())
        .and_then(|pty| Ok((Process::in_terminal(launch, &pty, sink)?, pty)));
    started.map_err(|error| Problem::environment(format!("cannot open a terminal: {error}")))
}

pub struct Driver<'a> {
    script: &'a [Action],
    process: &'a mut Process,
    parser: vt100::Parser<Replies>,
    pty: Pty,
    drawn: u64,
    limit: &'a Limit,
}

impl<'a> Driver<'a> {
    pub fn new(
        terminal: &'a Terminal,
        process: &'a mut Process,
        pty: Pty,
        limit: &'a Limit,
    ) -> Self {
        let (rows, cols) = size(terminal);
        let parser = vt100::Parser::new_with_callbacks(rows, cols, 0, Replies::default());
        Self {
            script: &terminal.script,
            process,
            parser,
            pty,
            drawn: 0,
            limit,
        }
    }

    /// Plays the script, then waits for the command to end. The last screen is kept in any case.
    pub fn drive(
        mut self,
        step: &Step,
        launcher: &Launcher,
        screens: &mut IndexMap<String, Screen>,
        findings: &mut Vec<Finding>,
    ) -> Result<Ending, Problem> {
        screens.clear();
        let played = self.script.iter().try_for_each(|action| {
            if let Action::Snapshot(name) = action {
                screens.insert(name.clone(), self.screen());
            }
            self.play(action, step, launcher, findings)
        });
        let ending = played
            .and_then(|()| self.until("the program to end", |driver| driver.process.ending()));
        // Before it is stopped, since a program may clear the screen as it goes.
        screens.shift_remove("last");
        screens.insert("last".to_owned(), self.screen());
        if ending.is_err() {
            stop_all(&mut [self.process], &self.limit.cancel);
        }
        ending
    }

    fn play(
        &mut self,
        action: &Action,
        step: &Step,
        launcher: &Launcher,
        findings: &mut Vec<Finding>,
    ) -> Result<(), Problem> {
        let produced = launcher.step_output(Default::default());
        let unusable = |why: String| {
            Problem::new(
                ReasonKind::Expectation,
                "the script has a template or an expression that cannot be used",
            )
            .showing(Sample::of(&why))
        };
        let (syntax, template) = action.template().unwrap_or((Syntax::Text, ""));
        let text = syntax
            .render(template, &produced.variables)
            .map_err(unusable)?;
        let mut wait = |verb: &str, shows: &dyn Fn(&str) -> bool| {
            let wanted = format!("the screen to {verb} {}", produced.shown(syntax, template));
            let seen = self.until(&wanted, |driver| {
                shows(&driver.parser.screen().contents()).then_some(())
            });
            let found = if seen.is_ok() {
                "that it did"
            } else {
                "that it never did"
            };
            findings.push(Finding::new(
                "wait",
                wanted,
                Ok(Observed::new(seen.is_ok(), found)),
            ));
            seen
        };
        match action {
            Action::Wait(_) => wait("show", &|screen| screen.contains(&text)),
            Action::WaitGone(_) => wait("stop showing", &|screen| !screen.contains(&text)),
            Action::WaitMatches(_) => {
                let pattern = expression(&text).map_err(unusable)?;
                wait("match", &|screen| pattern.is_match(screen.as_bytes()))
            }
            Action::Type(_) => self.send(text.as_bytes()),
            Action::TypeSecret(name) => {
                match launcher
                    .secrets_of(step)
                    .find(|secret| secret.name == *name)
                {
                    Some(secret) => self.send(secret.value.expose_secret()),
                    None => Err(Problem::new(
                        ReasonKind::MissingSecret,
                        format!("{name} is not set, and the script types it"),
                    )),
                }
            }
            Action::Press(keys) => keys.items().iter().try_for_each(|key| {
                let bytes = key.bytes(self.parser.screen().application_cursor());
                self.send(&bytes)?;
                // Read together with the next key, Esc would be taken for Alt.
                if bytes == b"\x1b" {
                    self.process.poll()?;

                    self.until("the program to read Esc", |d| {
                        (d.pty.is_input_read() || d.process.is_gone()).then_some(())
                    })?;
                }
                Ok(())
            }),
            Action::Resize { rows, cols } => {
                self.parser.set_size(rows.0, cols.0);
                self.pty
                    .resize(rows.0.get(), cols.0.get())
                    .map_err(Problem::environment)
            }
            Action::Snapshot(_) => Ok(()),
        }
    }

    fn send(&mut self, mut bytes: &[u8]) -> Result<(), Problem> {
        if let Some(ending) = self.process.ending() {
            return Err(Problem::new(
                ReasonKind::Expectation,
                format!("the program gave {ending} before the script had ended"),
            ));
        }
        self.until("the program to take its input", |driver| {
            bytes = &bytes[driver.pty.send(bytes)..];
            bytes.is_empty().then_some(())
        })
    }

    /// Draws what arrives until `found` gives a value.
    fn until<T>(
        &mut self,
        wanted: &str,
        mut found: impl FnMut(&Self) -> Option<T>,
    ) -> Result<T, Problem> {
        let waiting = |problem: Problem| {
            Problem::new(
                problem.kind,
                format!("{} while waiting for {wanted}", problem.message),
            )
        };
        loop {
            let ending = self.process.ending();
            self.draw().map_err(waiting)?;
            if let Some(value) = found(self) {
                return Ok(value);
            }
            if let Some(ending) = ending {
                return Err(waiting(Problem::new(
                    ReasonKind::Expectation,
                    format!("the program gave {ending}"),
                )));
            }
            self.limit.check().map_err(|stop| waiting(stop.into()))?;
            self.process.poll()?;
        }
    }

    fn draw(&mut self) -> Result<(), Problem> {
        let output = self.process.stdout();
        while self.drawn < output.len() {
            let bytes = output
                .read(self.drawn..self.drawn + CHUNK)
                .map_err(Problem::environment)?;
            self.parser.process(&bytes);
            self.drawn += bytes.len() as u64;
            // A program that asks without reading loses the answers, as it would anywhere.
            self.pty
                .send(std::mem::take(&mut self.parser.callbacks_mut().0).as_bytes());
            if self.drawn < output.len() {
                self.limit.check()?;
            }
        }
        Ok(())
    }

    fn screen(&self) -> Screen {
        let screen = self.parser.screen();
        Screen {
            plain: screen.contents(),
            coloured: screen.contents_formatted_basic(),
        }
    }
}

/// Answers to the questions that programs put to their terminal, and wait on.
#[derive(Default)]
struct Replies(String);

impl vt100::Callbacks for Replies {
    fn unhandled_csi(
        &mut self,
        screen: &mut vt100::Screen,
        prefix: Option<u8>,
        _: Option<u8>,
        parameters: &[&[u16]],
        action: char,
    ) {
        let (row, col) = screen.cursor_position();
        match (
            prefix,
            parameters.concat().first().copied().unwrap_or(0),
            action,
        ) {
            (None, 6, 'n') => self.0 += &format!("\x1b[{};{}R", row + 1, col + 1),
            (None, 5, 'n') => self.0 += "\x1b[0n",
            (None, 0, 'c') => self.0 += "\x1b[?62;22c",
            _ => {}
        }
    }
}
