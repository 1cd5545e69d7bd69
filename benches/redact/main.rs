//! Times `pretag redact` beside `cat` and `sed` on a log, then on hostile input, and as its job grows.
//!
//!     cargo bench --bench redact [-- LOG SECRETS_JSON]
//!
//! Without arguments it makes its own 128 MiB log. `SECRETS_JSON` maps names to values.
#![allow(clippy::print_stdout)]

mod inputs;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;
use std::time::Instant;

use inputs::{PLANTS, Secrets};

const LOG: usize = 128 << 20;
const HOSTILE: usize = 16 << 20;

fn main() -> io::Result<()> {
    let arguments: Vec<_> = std::env::args()
        .skip(1)
        .filter(|word| word != "--bench")
        .collect();
    let (secrets, log) = if let [log, secrets] = &arguments[..] {
        (serde_json::from_slice(&fs::read(secrets)?)?, fs::read(log)?)
    } else {
        let secrets = inputs::made_up_secrets();
        let log = inputs::log(&secrets, LOG).into_bytes();
        (secrets, log)
    };
    let folder = tempfile::tempdir()?;
    let files = Files::within(folder.path());
    let seconds = ordinary(&files, &secrets, &log)?;
    hostile(&files, &secrets, &log, seconds / log.len() as f64)?;
    growth(&secrets, &log)
}

/// Returns the seconds from file to file.
fn ordinary(files: &Files, secrets: &Secrets, log: &[u8]) -> io::Result<f64> {
    files.fill(log)?;
    // In turns, so that a busy moment weighs on all of them.
    let mut rounds = Vec::new();
    for _ in 0..7 {
        let mut round = Vec::new();
        for is_piped in [false, true] {
            round.push(files.time(Command::new("cat"), is_piped)?);
            round.push(files.time(pretag(secrets), is_piped)?);
            let masked = fs::read(&files.output)?;
            let count = |text| memchr::memmem::find_iter(&masked, text).count();
            // In base64, a character or two at the start also spell what comes before the secret.
            let plants = memchr::memmem::find_iter(&masked, "export KEY=");
            let is_masked = |&at: &usize| masked[at..].iter().take(16).any(|&byte| byte == b'[');
            assert_eq!(plants.filter(is_masked).count(), PLANTS, "plants masked");
            assert_eq!(count("[REDACTED:"), PLANTS, "masks in all");
        }
        round.push(files.time(sed(secrets), false)?);
        rounds.push(round);
    }
    let [cat, file, piped_cat, piped, sed] =
        [0, 1, 2, 3, 4].map(|column| median(rounds.iter().map(|round| round[column]).collect()));
    println!(
        "{:<32}{:>9}{:>14}",
        format!("A log of {} MiB", log.len() >> 20),
        "seconds",
        "over cat"
    );
    for (name, seconds) in [
        ("cat", cat),
        ("cat, from a pipe", piped_cat),
        ("sed", sed),
        ("pretag redact", file),
        ("pretag redact, from a pipe", piped),
    ] {
        println!("{name:<32}{seconds:>9.3}{:>14.1}", seconds / cat);
    }
    println!("From a file, over sed: {:.2}", file / sed);
    println!(
        "From a pipe, over cat from a pipe: {:.1}",
        piped / piped_cat
    );
    Ok(file)
}

fn hostile(files: &Files, secrets: &Secrets, log: &[u8], usual: f64) -> io::Result<()> {
    println!(
        "\n{:<32}{:>9}{:>14}",
        format!("{} MiB of nothing but", HOSTILE >> 20),
        "seconds",
        "over the log"
    );
    let mut worst = [0f64; 2];
    for (name, unit, is_of_secrets) in inputs::hostile(secrets, log) {
        files.fill(&unit.repeat(HOSTILE.div_ceil(unit.len())).as_bytes()[..HOSTILE])?;
        let times: io::Result<_> = (0..3).map(|_| files.time(pretag(secrets), false)).collect();
        let seconds = median(times?);
        let ratio = seconds / HOSTILE as f64 / usual;
        println!("{name:<32}{seconds:>9.3}{ratio:>14.1}");
        let worst = &mut worst[usize::from(is_of_secrets)];
        *worst = worst.max(ratio);
    }
    println!(
        "The worst, byte for byte: {:.1}, or {:.1} if made from the secrets",
        worst[0], worst[1]
    );
    Ok(())
}

fn growth(secrets: &Secrets, log: &[u8]) -> io::Result<()> {
    println!(
        "\n{:<32}{:>9}{:>14}{:>9}{:>9}",
        "From a pipe", "seconds", "peak MiB", "growth", "of peak"
    );
    let line = &log[..log.len().min(200)];
    let start = &log[..log.len().min(1 << 20)];
    let one_line: Vec<_> = start
        .iter()
        .copied()
        .filter(|&byte| byte != b'\n')
        .collect();
    let jobs = |scale: usize| {
        [
            (
                format!("{} MiB of log", (scale * log.len()) >> 20),
                secrets.clone(),
                log,
                scale,
            ),
            (
                format!("{} MiB on one line", scale * 16),
                secrets.clone(),
                &one_line[..],
                scale * 16,
            ),
            (
                format!("{} secrets", scale * 100),
                inputs::tokens(scale * 100, 40),
                line,
                1,
            ),
            (
                format!("a secret of {} KiB", scale * 12),
                inputs::tokens(1, (scale * 12) << 10),
                line,
                1,
            ),
        ]
    };
    for pair in jobs(1).into_iter().zip(jobs(10)) {
        let mut usual = None;
        for (name, secrets, block, repeats) in <[_; 2]>::from(pair) {
            let (seconds, peak) = cost(pretag(&secrets), block, repeats)?;
            print!("{name:<32}{seconds:>9.3}{peak:>14.1}");
            match usual.replace((seconds, peak)) {
                Some(usual) => println!("{:>9.1}{:>9.1}", seconds / usual.0, peak / usual.1),
                None => println!(),
            }
        }
    }
    Ok(())
}

/// Seconds, and MiB at the peak, which is not a number without `/proc`.
fn cost(mut command: Command, block: &[u8], repeats: usize) -> io::Result<(f64, f64)> {
    const END: &[u8] = b"\n~the end~\n";
    let start = Instant::now();
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let mut stdin = child.stdin.take().expect("piped");
    let mut stdout = child.stdout.take().expect("piped");
    // The peak can only be read while the process lives, so its input stays open until all is out.
    thread::scope(|scope| {
        let writer = scope.spawn(|| {
            (0..repeats).try_for_each(|_| stdin.write_all(block))?;
            stdin.write_all(END)
        });
        let mut buffer = vec![0; 1 << 16];
        let mut end = Vec::new();
        while !end.ends_with(END) {
            let length = stdout.read(&mut buffer)?;
            assert!(length > 0, "pretag ended early");
            end.drain(..end.len().saturating_sub(END.len()));
            end.extend(&buffer[length.saturating_sub(END.len())..length]);
        }
        writer.join().expect("no panic")
    })?;
    let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
    drop(stdin);
    assert!(child.wait()?.success());
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let peak = peak.and_then(|peak| peak.split_whitespace().next()?.parse().ok());
    Ok((
        start.elapsed().as_secs_f64(),
        peak.unwrap_or(f64::NAN) / 1024.0,
    ))
}

struct Files {
    input: PathBuf,
    output: PathBuf,
}

impl Files {
    fn within(folder: &Path) -> Self {
        Self {
            input: folder.join("in"),
            output: folder.join("out"),
        }
    }

    /// Waits for the disk, which would else be busy while something is timed.
    fn fill(&self, bytes: &[u8]) -> io::Result<()> {
        let mut file = File::create(&self.input)?;
        file.write_all(bytes)?;
        file.sync_all()
    }

    fn time(&self, mut command: Command, is_piped: bool) -> io::Result<f64> {
        // A new file each time: some file systems flush one that was truncated.
        let _ = fs::remove_file(&self.output);
        command.stdout(File::create(&self.output)?);
        let start = Instant::now();
        if is_piped {
            let mut cat = Command::new("cat")
                .arg(&self.input)
                .stdout(Stdio::piped())
                .spawn()?;
            assert!(
                command
                    .stdin(cat.stdout.take().expect("piped"))
                    .status()?
                    .success()
            );
            assert!(cat.wait()?.success());
        } else {
            assert!(command.stdin(File::open(&self.input)?).status()?.success());
        }
        Ok(start.elapsed().as_secs_f64())
    }
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

fn pretag(secrets: &Secrets) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pretag"));
    command
        .args(["redact", "--secret"])
        .args(secrets.keys())
        .envs(secrets);
    command
}

fn sed(secrets: &Secrets) -> Command {
    let mut command = Command::new("sed");
    for value in secrets.values() {
        command.args(["-e", &format!("s|{value}|***|g")]);
    }
    command
}
