//! Made-up secrets, an ordinary log, and inputs that are hard to redact.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

pub const PLANTS: usize = 150;
const ALNUM: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

pub type Secrets = BTreeMap<String, String>;

/// Texts to repeat, each the slowest known of its kind, and whether it is made from the secrets.
pub fn hostile(secrets: &Secrets, log: &[u8]) -> Vec<(&'static str, String, bool)> {
    let values: Vec<_> = secrets
        .values()
        .map(|value| value.chars().collect::<Vec<_>>())
        .collect();
    let mut random = Random(3);
    let mut drawn = |unit: &dyn Fn(&mut Random, &[char]) -> String| {
        let next = |_| {
            let value = &values[random.below(values.len())];
            unit(&mut random, value)
        };
        (0..20_000).map(next).collect::<String>()
    };
    let text = |characters: &[char]| String::from_iter(characters);
    let piece = |random: &mut Random, value: &[char], length: usize| {
        let start = random.below(value.len().saturating_sub(length) + 1);
        value[start..].iter().take(length).collect::<String>()
    };
    let sample = String::from_utf8_lossy(&log[..log.len().min(1 << 20)]);
    vec![
        ("one endless line", sample.replace('\n', " "), false),
        ("base64", drawn(&|random, _| random.text(ALNUM, 40)), false),
        (
            "digits",
            drawn(&|random, _| random.text("0123456789", 40)),
            false,
        ),
        ("sk-sk-sk-", "sk-".into(), false),
        ("-api-key=-api-key=", "-api-key=".repeat(900) + " ", false),
        ("a dot on each line", ".\n".into(), false),
        ("ellipses", "(..".into(), false),
        (
            "broken escapes",
            drawn(&|random, _| random.text("%&\\\x1b[#4ux;0", 40)),
            false,
        ),
        ("only secrets", drawn(&|_, value| text(value) + "\n"), true),
        (
            "escaped secrets",
            drawn(&|_, value| percent(&text(value))),
            true,
        ),
        (
            "near misses",
            drawn(&|random, value| piece(random, value, 15)),
            true,
        ),
        (
            "pieces and ellipses",
            drawn(&|random, value| piece(random, value, 7) + ".."),
            true,
        ),
        (
            "a character on each line",
            drawn(&|_, value| value.iter().flat_map(|&c| [c, '\n']).collect()),
            true,
        ),
        // One secret has a run of zeros, so this is in many places of its hex form.
        ("303030..303030..", "303030..".into(), true),
    ]
}

/// So many secrets of this length.
pub fn tokens(count: usize, length: usize) -> Secrets {
    let mut random = Random(4);
    let secret = |number| (format!("SECRET_{number}"), random.text(ALNUM, length));
    (0..count).map(secret).collect()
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

pub fn made_up_secrets() -> Secrets {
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
pub fn log(secrets: &Secrets, size: usize) -> String {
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
        while log.len() < size / PLANTS * number {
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
