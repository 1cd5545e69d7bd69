//! Drives a command in a pseudo-terminal by what its screen shows.

use std::num::NonZeroU16;

use indexmap::IndexMap;
use secrecy::ExposeSecret;

use super::launcher::Launcher;
use super::problem::Problem;
use crate::config::{Step, Terminal, TerminalAction, compile_regex};
use crate::evidence::receipt::ReasonKind;
use crate::expect::{Finding, Observed};
use crate::redact::{Redacted, Redactor, Tally};
use crate::support::template::Syntax;
use crate::support::text::Sample;
use crate::sys::process::{Confinement, Ending, Launch, Limit, Process, Pty, Sink, stop_all};

const DEFAULT_ROWS: NonZeroU16 = NonZeroU16::new(24).unwrap();
const DEFAULT_COLS: NonZeroU16 = NonZeroU16::new(80).unwrap();
/// How many bytes are drawn between two checks of the time limit.
const DRAW_CHUNK: u64 = 256 << 10;
const ESC_KEY: &[u8] = b"\x1b";

/// What the terminal showed at one moment.
#[derive(Debug, Clone)]
pub struct Screen {
    pub plain: String,
    coloured: String,
}

impl Screen {
    /// Keeps the colours only if there is nothing to mask, since colour codes could split a secret.
    pub fn redacted(&self, redactor: &Redactor, tally: &mut Tally) -> Redacted<String> {
        let masked = redactor.screen(&self.plain, tally);
        if *masked == self.plain {
            redactor.screen(self.coloured.trim_end(), tally)
        } else {
            masked
        }
    }
}

/// Opens a pseudo-terminal and starts the command in it.
pub fn start(
    terminal: &Terminal,
    launch: &Launch,
    confinement: Option<&Confinement>,
    sink: Sink,
) -> Result<(Process, Pty), Problem> {
    let (rows, cols) = rows_and_cols(terminal);
    let pty = Pty::open(rows.get(), cols.get()).map_err(cannot_open)?;
    let process = Process::in_terminal(launch, confinement, &pty, sink).map_err(cannot_open)?;
    Ok((process, pty))
}

fn cannot_open(error: std::io::Error) -> Problem {
    Problem::environment(format!("cannot open a terminal: {error}"))
}

fn rows_and_cols(terminal: &Terminal) -> (NonZeroU16, NonZeroU16) {
    let rows = terminal.rows.map_or(DEFAULT_ROWS, |rows| rows.0);
    let cols = terminal.cols.map_or(DEFAULT_COLS, |cols| cols.0);
    (rows, cols)
}

/// Plays a step's script against its running command, and emulates the screen that it draws on.
pub struct TerminalDriver<'a> {
    script: &'a [TerminalAction],
    process: &'a mut Process,
    emulator: vt100::Parser<TerminalReplies>,
    pty: Pty,
    /// How many bytes of the command's output the emulator has drawn.
    drawn: u64,
    limit: &'a Limit,
}

impl<'a> TerminalDriver<'a> {
    pub fn new(
        terminal: &'a Terminal,
        process: &'a mut Process,
        pty: Pty,
        limit: &'a Limit,
    ) -> Self {
        let (rows, cols) = rows_and_cols(terminal);
        Self {
            script: &terminal.script,
            process,
            emulator: vt100::Parser::new_with_callbacks(rows, cols, 0, TerminalReplies::default()),
            pty,
            drawn: 0,
            limit,
        }
    }

    /// Plays the script, and then waits for the command to end. Whatever happens, `screens` gets
    /// the snapshots that were taken and the last screen.
    pub fn drive(
        mut self,
        step: &Step,
        launcher: &Launcher,
        screens: &mut IndexMap<String, Screen>,
        findings: &mut Vec<Finding>,
    ) -> Result<Ending, Problem> {
        screens.clear();
        let ending = self.play_script(step, launcher, screens, findings);
        // The last screen is taken before the program is stopped, since it may clear it
        // as it exits.
        screens.shift_remove("last");
        screens.insert("last".to_owned(), self.screen());
        if ending.is_err() {
            stop_all(&mut [self.process], &self.limit.cancel);
        }
        ending
    }

    fn play_script(
        &mut self,
        step: &Step,
        launcher: &Launcher,
        screens: &mut IndexMap<String, Screen>,
        findings: &mut Vec<Finding>,
    ) -> Result<Ending, Problem> {
        let context = launcher.step_output(Default::default());
        for action in self.script {
            let (syntax, template) = action.template().unwrap_or((Syntax::Text, ""));
            let text = syntax
                .render(template, &context.variables)
                .map_err(unusable_script)?;
            let shown = context.shown(syntax, template);

            match action {
                TerminalAction::Wait(_) => {
                    let goal = format!("show {shown}");
                    self.wait_for_screen(&goal, findings, |screen| screen.contains(&text))?;
                }
                TerminalAction::WaitGone(_) => {
                    let goal = format!("stop showing {shown}");
                    self.wait_for_screen(&goal, findings, |screen| !screen.contains(&text))?;
                }
                TerminalAction::WaitMatches(_) => {
                    let regex = compile_regex(&text).map_err(unusable_script)?;
                    let goal = format!("match {shown}");
                    self.wait_for_screen(&goal, findings, |screen| {
                        regex.is_match(screen.as_bytes())
                    })?;
                }
                TerminalAction::Type(_) => self.send(text.as_bytes())?,
                TerminalAction::TypeSecret(name) => self.type_secret(name, step, launcher)?,
                TerminalAction::Press(keys) => {
                    for key in keys.items() {
                        self.press(&key.bytes(self.emulator.screen().application_cursor()))?;
                    }
                }
                TerminalAction::Resize { rows, cols } => self.resize(rows.0, cols.0)?,
                TerminalAction::Snapshot(name) => {
                    screens.insert(name.clone(), self.screen());
                }
            }
        }
        self.wait_for("the program to end", |driver| driver.process.ending())
    }

    /// Waits until the screen's text meets the condition, and adds a finding on whether it did.
    fn wait_for_screen(
        &mut self,
        goal: &str,
        findings: &mut Vec<Finding>,
        condition: impl Fn(&str) -> bool,
    ) -> Result<(), Problem> {
        let wanted = format!("the screen to {goal}");
        let result = self.wait_until(&wanted, |driver| {
            condition(&driver.emulator.screen().contents())
        });
        let observed = match result {
            Ok(()) => Observed::new(true, "that it did"),
            Err(_) => Observed::new(false, "that it never did"),
        };
        findings.push(Finding::new("wait", wanted, Ok(observed)));
        result
    }

    fn type_secret(&mut self, name: &str, step: &Step, launcher: &Launcher) -> Result<(), Problem> {
        let Some(secret) = launcher.secrets_of(step).find(|secret| secret.name == name) else {
            let message = format!("{name} is not set, and the script types it");
            return Err(Problem::new(ReasonKind::MissingSecret, message));
        };
        self.send(secret.value.expose_secret())
    }

    fn press(&mut self, key: &[u8]) -> Result<(), Problem> {
        self.send(key)?;
        // A program that read Esc together with the next key would take the two for Alt
        // and that key.
        if key == ESC_KEY {
            self.process.poll()?;
            self.wait_until("the program to read Esc", |driver| {
                driver.pty.is_input_read() || driver.process.is_gone()
            })?;
        }
        Ok(())
    }

    fn resize(&mut self, rows: NonZeroU16, cols: NonZeroU16) -> Result<(), Problem> {
        self.emulator.set_size(rows, cols);
        self.pty
            .resize(rows.get(), cols.get())
            .map_err(Problem::environment)
    }

    fn send(&mut self, mut bytes: &[u8]) -> Result<(), Problem> {
        if let Some(ending) = self.process.ending() {
            let message = format!("the program gave {ending} before the script had ended");
            return Err(Problem::new(ReasonKind::Expectation, message));
        }
        self.wait_until("the program to take its input", |driver| {
            let sent = driver.pty.send(bytes);
            bytes = &bytes[sent..];
            bytes.is_empty()
        })
    }

    fn wait_until(
        &mut self,
        wanted: &str,
        mut condition: impl FnMut(&Self) -> bool,
    ) -> Result<(), Problem> {
        self.wait_for(wanted, |driver| condition(driver).then_some(()))
    }

    /// Draws output as it arrives, until `find` returns a value. Fails if the program ends or the
    /// limit is reached first.
    fn wait_for<T>(
        &mut self,
        wanted: &str,
        mut find: impl FnMut(&Self) -> Option<T>,
    ) -> Result<T, Problem> {
        let problem = loop {
            // The ending is read before drawing, so that a program's last output is never missed.
            let ending = self.process.ending();
            if let Err(problem) = self.draw() {
                break problem;
            }
            if let Some(value) = find(self) {
                return Ok(value);
            }
            if let Some(ending) = ending {
                break Problem::new(
                    ReasonKind::Expectation,
                    format!("the program gave {ending}"),
                );
            }
            if let Err(stop) = self.limit.check() {
                break stop.into();
            }
            self.process.poll()?;
        };
        let message = format!("{} while waiting for {wanted}", problem.message);
        Err(Problem::new(problem.kind, message))
    }

    /// Feeds the emulator the output that it has not drawn yet.
    fn draw(&mut self) -> Result<(), Problem> {
        let output = self.process.stdout();
        while self.drawn < output.len() {
            let bytes = output
                .read(self.drawn..self.drawn + DRAW_CHUNK)
                .map_err(Problem::environment)?;
            self.emulator.process(&bytes);
            self.drawn += bytes.len() as u64;
            // A program that asks without reading loses the replies, as it would in any terminal.
            let replies = std::mem::take(&mut self.emulator.callbacks_mut().unsent);
            self.pty.send(replies.as_bytes());
            if self.drawn < output.len() {
                self.limit.check()?;
            }
        }
        Ok(())
    }

    fn screen(&self) -> Screen {
        let screen = self.emulator.screen();
        Screen {
            plain: screen.contents(),
            coloured: screen.contents_formatted_basic(),
        }
    }
}

fn unusable_script(why: String) -> Problem {
    let message = "the script has a template or an expression that cannot be used";
    Problem::new(ReasonKind::Expectation, message).with_sample(Sample::from_own_text(&why))
}

/// Replies to the questions that programs put to their terminal, and would hang on otherwise.
#[derive(Default)]
struct TerminalReplies {
    unsent: String,
}

impl vt100::Callbacks for TerminalReplies {
    fn unhandled_csi(
        &mut self,
        screen: &mut vt100::Screen,
        prefix: Option<u8>,
        _: Option<u8>,
        parameters: &[&[u16]],
        action: char,
    ) {
        if prefix.is_some() {
            return;
        }
        let first_parameter = parameters.concat().first().copied().unwrap_or(0);
        match (first_parameter, action) {
            // The program asks where the cursor is.
            (6, 'n') => {
                let (row, col) = screen.cursor_position();
                self.unsent += &format!("\x1b[{};{}R", row + 1, col + 1);
            }
            // The program asks whether the terminal works.
            (5, 'n') => self.unsent += "\x1b[0n",
            // The program asks what the terminal is: a VT220 with colours.
            (0, 'c') => self.unsent += "\x1b[?62;22c",
            _ => {}
        }
    }
}
