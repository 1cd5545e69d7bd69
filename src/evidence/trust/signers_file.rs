//! Reads an allowed signers file just far enough to compare it with another. Only `ssh-keygen`
//! decides whether a signature is good.

use std::sync::LazyLock;

use globset::Glob;
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::evidence::receipt::digest;
use crate::redact::{Redacted, Redactor};

/// The namespace keeps a signature of a commit, or of anything else, from passing for a record's.
pub const NAMESPACE: &str = "pretag";

/// A key, a workflow or a file of roots whose signatures count.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TrustedSigner {
    /// The principals of a key, or a few words on a workflow or on roots.
    pub name: Redacted<String>,
    /// A digest that tells this signer from any other, whatever its name.
    pub id: String,
    /// When a retired key stopped being valid, as `YYYYMMDDHHMMSS` in UTC.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub valid_before: Option<String>,
}

impl TrustedSigner {
    /// Whether this is the same signer as `other`, and valid for at least as long.
    pub fn covers(&self, other: &Self) -> bool {
        self.id == other.id && lasts_as_long(&self.valid_before, &other.valid_before)
    }
}

fn lasts_as_long(end: &Option<String>, other_end: &Option<String>) -> bool {
    match (end, other_end) {
        (None, _) => true,
        (Some(_), None) => false,
        (Some(end), Some(other_end)) => end >= other_end,
    }
}

/// The keys that may sign records.
pub fn listed_keys(text: &str, redactor: &Redactor) -> Vec<TrustedSigner> {
    text.lines()
        .filter_map(SignerLine::parse)
        .filter(SignerLine::may_sign_records)
        .map(|line| TrustedSigner {
            name: redactor.composed(line.principals.trim_matches('"')),
            id: line.id(),
            valid_before: line.valid_before(),
        })
        .collect()
}

/// Returns the file without the keys that `allowed` lacks, and with the earlier end of validity for
/// those that it has retired.
pub fn limited_to(text: &str, allowed: &[TrustedSigner]) -> String {
    let mut limited = String::new();
    for text in text.split_inclusive('\n') {
        let Some(line) = SignerLine::parse(text).filter(SignerLine::may_sign_records) else {
            limited += text;
            continue;
        };
        let id = line.id();
        let ends: Vec<_> = allowed
            .iter()
            .filter(|signer| signer.id == id)
            .map(|signer| &signer.valid_before)
            .collect();
        let own_end = line.valid_before();
        if ends.iter().any(|end| lasts_as_long(end, &own_end)) {
            limited += text;
        } else if let Some(end) = ends.into_iter().flatten().max() {
            limited += &line.ending_at(end);
        }
    }
    limited
}

/// Puts the lines that may sign records first, because `ssh-keygen -Y find-principals` stops at the
/// first line that has the key, whatever its namespaces are.
pub fn with_usable_lines_first(text: &str) -> String {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_by_cached_key(|line| {
        SignerLine::parse(line).is_some_and(|line| !line.may_sign_records())
    });
    lines.join("\n") + "\n"
}

/// One line of the form `PRINCIPALS [OPTIONS] TYPE KEY [COMMENT]`.
struct SignerLine<'a> {
    principals: &'a str,
    options: Vec<&'a str>,
    key_type: &'a str,
    key: &'a str,
}

impl<'a> SignerLine<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        // In base64, every public key starts with `AAAA`.
        static LINE: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r#"(?x-u)
                ^\s* (?<principals> "(?u:[^"])*" | (?u:[^\s\#]\S*) ) \s+
                (?: (?<options> (?: "(?u:\\"|[^"])*" | (?u:[^\s"]) )+ ) \s+ )??
                (?<type> [\w@.-]+ ) \s+ (?<key> AAAA[A-Za-z0-9+/=]+ )"#;
            Regex::new(pattern).expect("a valid pattern")
        });
        static OPTION: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"(?:"[^"]*"|[^,"])+"#).expect("a valid pattern"));

        let parts = LINE.captures(line)?;
        let options = parts.name("options").map_or("", |found| found.as_str());
        Some(Self {
            principals: parts.name("principals")?.as_str(),
            options: OPTION
                .find_iter(options)
                .map(|found| found.as_str())
                .collect(),
            key_type: parts.name("type")?.as_str(),
            key: parts.name("key")?.as_str(),
        })
    }

    /// A key that vouches for certificates has other powers than the same key on its own.
    fn id(&self) -> String {
        let is_authority = self.option("cert-authority").is_some();
        let role = if is_authority { "authority" } else { "key" };
        digest(format!("{role} {}", self.key).as_bytes())
    }

    fn option(&self, name: &str) -> Option<&'a str> {
        self.options
            .iter()
            .find_map(|option| value_of(option, name))
    }

    fn valid_before(&self) -> Option<String> {
        let time = self.option("valid-before")?.trim_end_matches(['Z', 'z']);
        Some(format!("{time:0<14}"))
    }

    fn may_sign_records(&self) -> bool {
        let Some(patterns) = self.option("namespaces") else {
            return true;
        };
        let mut is_allowed = false;
        for pattern in patterns.split(',') {
            match pattern.strip_prefix('!') {
                Some(excluded) if matches_namespace(excluded) => return false,
                Some(_) => {}
                None => is_allowed |= matches_namespace(pattern),
            }
        }
        is_allowed
    }

    fn ending_at(&self, end: &str) -> String {
        let end_option = format!("valid-before=\"{end}\"");
        let mut options = self.options.clone();
        options.retain(|option| value_of(option, "valid-before").is_none());
        options.push(&end_option);
        let options = options.join(",");
        format!(
            "{} {options} {} {}\n",
            self.principals, self.key_type, self.key
        )
    }
}

/// The value of `option` if it has this name. An option without `=` has an empty value.
fn value_of<'a>(option: &'a str, name: &str) -> Option<&'a str> {
    let (found, value) = option.split_once('=').unwrap_or((option, ""));
    if found.eq_ignore_ascii_case(name) {
        Some(value.trim_matches('"'))
    } else {
        None
    }
}

fn matches_namespace(pattern: &str) -> bool {
    Glob::new(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(NAMESPACE))
}
