//! Drives a command in a pseudo-terminal by what its screen shows.

use std::fs::File;
use std::io::{self, Write};
use std::num::NonZeroU16;
use std::os::fd::OwnedFd;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};
use secrecy::ExposeSecret;

use super::attempt::Attempt;
use super::expect::{Finding, Observed};
use super::limit::Limit;
use super::problem::Problem;
use super::process::{Ending, Launch, Process, stop_all};
use super::stage::Stage;
use crate::config::{Action, Step, Terminal, expression};
use crate::receipt::ReasonKind;
use crate::redact::{Redacted, Redactor, Tally};
use crate::template::Syntax;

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

/// Plays the script, then waits for the command to end. The last screen is kept in any case.
pub fn drive(
    terminal: &Terminal,
    launch: &Launch,
    attempt: &mut Attempt,
    stage: &Stage,
    limit: &Limit,
) -> Result<Ending, Problem> {
    let (rows, cols) = (
        terminal.rows.map_or(ROWS, |n| n.0),
        terminal.cols.map_or(COLS, |n| n.0),
    );
    let start = || {
        let (ours, theirs) = open(rows, cols)?;
        let (keyboard, input) = (File::from(ours.try_clone()?), theirs.try_clone()?);
        let sink = stage.sink(&attempt.name, "terminal", false);
        io::Result::Ok((
            Process::in_terminal(launch, ours, theirs, sink)?,
            keyboard,
            input,
        ))
    };
    let (process, keyboard, input) = start()
        .map_err(|error| Problem::environment(format!("cannot open a terminal: {error}")))?;
    let mut driver = Driver {
        process: attempt.process.insert(process),
        parser: vt100::Parser::new_with_callbacks(rows, cols, 0, Replies::default()),
        keyboard,
        input,
        drawn: 0,
        limit,
    };
    attempt.screens.clear();
    let played = terminal.script.iter().try_for_each(|action| {
        if let Action::Snapshot(name) = action {
            attempt.screens.insert(name.clone(), driver.screen());
        }
        driver.play(action, attempt.step, stage, &mut attempt.findings)
    });
    let ending =
        played.and_then(|()| driver.until("the program to end", |driver| driver.process.ending()));
    // Before it is stopped, since a program may clear the screen as it goes.
    attempt.screens.shift_remove("last");
    attempt.screens.insert("last".to_owned(), driver.screen());
    if ending.is_err() {
        stop_all(&mut [driver.process], &limit.cancel);
    }
    ending
}

fn open(rows: NonZeroU16, cols: NonZeroU16) -> io::Result<(OwnedFd, OwnedFd)> {
    let ours = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    rustix::io::fcntl_setfd(&ours, rustix::io::FdFlags::CLOEXEC)?;
    grantpt(&ours)?;
    unlockpt(&ours)?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let theirs = rustix::fs::open(ptsname(&ours, Vec::new())?, flags, Mode::empty())?;
    resize(&theirs, rows, cols)?;
    Ok((ours, theirs))
}

fn resize(terminal: &OwnedFd, rows: NonZeroU16, cols: NonZeroU16) -> io::Result<()> {
    let size = Winsize {
        ws_row: rows.get(),
        ws_col: cols.get(),
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    Ok(tcsetwinsize(terminal, size)?)
}

struct Driver<'a> {
    process: &'a mut Process,
    parser: vt100::Parser<Replies>,
    keyboard: File,
    /// The program's end, which shows whether it has read what was typed.
    input: OwnedFd,
    drawn: u64,
    limit: &'a Limit,
}

impl Driver<'_> {
    fn play(
        &mut self,
        action: &Action,
        step: &Step,
        stage: &Stage,
        findings: &mut Vec<Finding>,
    ) -> Result<(), Problem> {
        let scene = stage.scene(Default::default());
        let unusable = |why: String| Problem::new(ReasonKind::Expectation, why);
        let (syntax, template) = action.template().unwrap_or((Syntax::Text, ""));
        let text = syntax
            .render(template, &stage.variables)
            .map_err(unusable)?;
        let mut wait = |verb: &str, shows: &dyn Fn(&str) -> bool| {
            let wanted = format!("the screen to {verb} {}", scene.shown(syntax, template));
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
                match stage.secrets_of(step).find(|secret| secret.name == *name) {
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
                    let is_read = |driver: &Self| {
                        rustix::io::ioctl_fionread(&driver.input).is_ok_and(|unread| unread == 0)
                    };
                    self.until("the program to read Esc", |d| {
                        (is_read(d) || d.process.is_gone()).then_some(())
                    })?;
                }
                Ok(())
            }),
            Action::Resize { rows, cols } => {
                self.parser.set_size(rows.0, cols.0);
                resize(&self.input, rows.0, cols.0).map_err(Problem::environment)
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
            bytes = &bytes[(&driver.keyboard).write(bytes).unwrap_or(0)..];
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
            self.limit.check().map_err(waiting)?;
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
            let _ = self
                .keyboard
                .write(std::mem::take(&mut self.parser.callbacks_mut().0).as_bytes());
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
