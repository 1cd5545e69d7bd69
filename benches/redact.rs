//! Times `pretag redact` beside `cat` and `sed`, file to file, on a log and on hostile input.
//!
//!     cargo bench --bench redact [-- LOG SECRETS_JSON]
//!
//! Without arguments it makes its own 256 MiB log. `SECRETS_JSON` maps names to values.
#![allow(clippy::print_stdout)]

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

const SIZE: usize = 256 << 20;
const PLANTS: usize = 150;
const ALNUM: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

type Secrets = BTreeMap<String, String>;

fn main() -> io::Result<()> {
    let arguments: Vec<_> = std::env::args()
        .skip(1)
        .filter(|a| a != "--bench")
        .collect();
    let folder = tempfile::tempdir()?;
    let (input, output) = (folder.path().join("in"), folder.path().join("out"));
    let secrets: Secrets = if let [log, secrets] = &arguments[..] {
        fs::copy(log, &input)?;
        serde_json::from_slice(&fs::read(secrets)?)?
    } else {
        let secrets = made_up_secrets();
        fs::write(&input, log(&secrets))?;
        secrets
    };
    let size = fs::metadata(&input)?.len() as usize;

    let cat = median(&mut Command::new("cat"), &input, &output)?;
    let sed = median(&mut sed(&secrets), &input, &output)?;
    let row = |name: &str, seconds: f64| {
        println!(
            "{name:<24}{seconds:>8.3}{:>12.1}{:>14.1}",
            seconds / cat,
            sed / seconds
        );
    };
    println!(
        "{:<24}{:>8}{:>12}{:>14}",
        format!("{} MiB", size >> 20),
        "seconds",
        "time / cat",
        "speed / sed"
    );
    row("cat", cat);
    row("sed", sed);
    row(
        "pretag redact",
        median(&mut pretag(&secrets), &input, &output)?,
    );
    let masked = fs::read(&output)?;
    let count = |text| memchr::memmem::find_iter(&masked, text).count();
    assert_eq!(count("export KEY=[REDACTED:"), PLANTS, "plants masked");
    assert_eq!(count("[REDACTED:"), PLANTS, "masks in all");

    let values: Vec<_> = secrets.values().map(String::as_str).collect();
    let sample = String::from_utf8_lossy(&masked[..masked.len().min(1 << 20)]).replace('\n', " ");
    let hostile = [
        ("only secrets", values.join("\n") + "\n"),
        ("only escaped secrets", percent(&values.concat())),
        (
            "only escapes",
            "%41\\u0041&amp;\\\\n\x1b[0m&#65;\\x41".into(),
        ),
        ("one byte: A", "A".into()),
        ("one byte: 0", "0".into()),
        ("one byte: \\", "\\".into()),
        ("one byte: %", "%".into()),
        ("one byte: ESC", "\x1b".into()),
        ("one endless line", sample),
    ];
    let mut memory = Vec::new();
    for (name, unit) in hostile {
        let block = unit.repeat((1usize << 20).div_ceil(unit.len()));
        fs::write(
            &input,
            &block.repeat(size.div_ceil(block.len())).as_bytes()[..size],
        )?;
        row(name, median(&mut pretag(&secrets), &input, &output)?);
        memory.push((name, block));
    }
    println!("\nPeak memory over {} MiB", (10 * size) >> 20);
    for (name, block) in memory {
        let peak = peak_memory(&mut pretag(&secrets), block.as_bytes(), 10 * size)?;
        println!("{name:<24}{peak}");
    }
    Ok(())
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

fn median(command: &mut Command, input: &Path, output: &Path) -> io::Result<f64> {
    let mut times = Vec::new();
    for _ in 0..5 {
        // A new file each time: some file systems flush one that was truncated.
        let _ = fs::remove_file(output);
        command
            .stdin(File::open(input)?)
            .stdout(File::create(output)?);
        let start = Instant::now();
        assert!(command.status()?.success());
        times.push(start.elapsed().as_secs_f64());
    }
    times.sort_by(f64::total_cmp);
    Ok(times[2])
}

fn peak_memory(command: &mut Command, block: &[u8], size: usize) -> io::Result<String> {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()?;
    let mut stdin = child.stdin.take().expect("piped");
    for _ in 0..size.div_ceil(block.len()) {
        stdin.write_all(block)?;
    }
    let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
    drop(stdin);
    assert!(child.wait()?.success());
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    Ok(peak
        .unwrap_or("not measured without /proc")
        .trim()
        .to_owned())
}

fn percent(text: &str) -> String {
    text.bytes().map(|byte| format!("%{byte:02X}")).collect()
}

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }

    fn text(&mut self, alphabet: &str, length: usize) -> String {
        let pick = |_| char::from(alphabet.as_bytes()[self.below(alphabet.len())]);
        (0..length).map(pick).collect()
    }

    fn words(&mut self, most: usize, separator: &str) -> String {
        let words: Vec<_> = (0..=self.below(most))
            .map(|_| {
                let length = 2 + self.below(8);
                self.text("eeetttaaooiinnsshrdlcumwfgypbk", length)
            })
            .collect();
        words.join(separator)
    }
}

fn made_up_secrets() -> Secrets {
    let mut random = Random(1);
    let shapes = [
        ("ghp_", 36),
        ("github_pat_", 82),
        ("sk-ant-api03-", 95),
        ("sk-proj-", 156),
        ("xoxb-0000000000-", 35),
        ("AIza", 35),
        ("pa\"ss'w/rd&<é>", 12),
        ("", 20),
        ("", 32),
        ("", 40),
    ];
    let secret = |(number, (prefix, length))| {
        (
            format!("SECRET_{number}"),
            format!("{prefix}{}", random.text(ALNUM, length)),
        )
    };
    shapes.into_iter().enumerate().map(secret).collect()
}

/// An agent's transcript mixed with build output, and each secret planted in several spellings.
fn log(secrets: &Secrets) -> String {
    let mut random = Random(2);
    let spellings: [fn(&str) -> String; 5] = [
        str::to_owned,
        percent,
        |value| STANDARD.encode(value),
        |value| hex::encode(value),
        |value| {
            serde_json::json!(value)
                .to_string()
                .trim_matches('"')
                .to_owned()
        },
    ];
    let values = || secrets.values();
    let plants = spellings
        .iter()
        .flat_map(|spell| values().map(|value| spell(value)));
    let mut log = String::new();
    for (number, plant) in (1..=PLANTS).zip(plants.cycle()) {
        log += &format!("+ export KEY={plant}\n");
        while log.len() < SIZE / PLANTS * number {
            log += &entry(&mut random);
        }
    }
    log
}

fn entry(random: &mut Random) -> String {
    let event = |kind: &str, key: &str, text: String| {
        let content = serde_json::json!({ "type": kind, key: text });
        format!(
            "{}\n",
            serde_json::json!({ "type": "message", "content": [content] })
        )
    };
    let count = 1 + random.below(60);
    match random.below(6) {
        0 => event("text", "text", random.words(200, " ")),
        1 => event("thinking", "signature", random.text(ALNUM, 10 * count)),
        2 => {
            let line = |number| {
                format!(
                    "{number:6}\t    let {} = f(&self[\"x\"])?;\n",
                    random.words(4, "_")
                )
            };
            event("tool_result", "content", (0..2 * count).map(line).collect())
        }
        3 => (0..count / 4)
            .map(|_| {
                format!(
                    "data: {}",
                    event("text_delta", "text", random.words(2, " "))
                )
            })
            .collect(),
        4 => (0..count)
            .map(|_| {
                format!(
                    "\x1b[1m\x1b[32m   Compiling\x1b[0m {} v1.2.3\n",
                    random.words(3, "_")
                )
            })
            .collect(),
        _ => (0..count)
            .map(|_| {
                format!(
                    "test {} ... ok sha256:{}\n",
                    random.words(4, "::"),
                    random.text("0123456789abcdef", 64)
                )
            })
            .collect(),
    }
}
