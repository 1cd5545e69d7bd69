//! The hosts that a relayed secret may be sent to.

use std::borrow::Cow;
use std::fmt;
use std::net::IpAddr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

const HTTPS_PORT: u16 = 443;

/// The API host of each key whose name says where it belongs.
pub const WELL_KNOWN_HOSTS: [(&str, &str); 11] = [
    ("ANTHROPIC_API_KEY", "api.anthropic.com"),
    ("CLAUDE_CODE_OAUTH_TOKEN", "api.anthropic.com"),
    ("CODEX_API_KEY", "api.openai.com"),
    ("DEEPSEEK_API_KEY", "api.deepseek.com"),
    ("GEMINI_API_KEY", "generativelanguage.googleapis.com"),
    (
        "GOOGLE_GENERATIVE_AI_API_KEY",
        "generativelanguage.googleapis.com",
    ),
    ("GROQ_API_KEY", "api.groq.com"),
    ("MISTRAL_API_KEY", "api.mistral.ai"),
    ("OPENAI_API_KEY", "api.openai.com"),
    ("OPENROUTER_API_KEY", "openrouter.ai"),
    ("XAI_API_KEY", "api.x.ai"),
];

/// The host that a secret of this name is usually sent to.
pub fn well_known_host(secret: &str) -> Option<&'static str> {
    let (_, host) = WELL_KNOWN_HOSTS.iter().find(|(name, _)| *name == secret)?;
    Some(host)
}

/// A host and a port.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HostAddress {
    /// A name in lower case, or an IP address. An IPv6 address keeps its brackets.
    pub name: String,
    pub port: u16,
}

impl HostAddress {
    /// Reads `name` or `name:port`. The default port is that of HTTPS.
    pub fn parse(text: &str) -> Option<Self> {
        let (name, port) = match text.rsplit_once(':') {
            Some((name, port)) if !text.ends_with(']') => (name, port.parse().ok()?),
            _ => (text, HTTPS_PORT),
        };
        // This is how a URL reads it, so the name that is matched is the name that is called.
        let host = url::Host::parse(name).ok()?;
        if let url::Host::Domain(domain) = &host
            && !domain.split('.').all(is_label)
        {
            return None;
        }
        let name = host.to_string();
        Some(Self { name, port })
    }

    /// The name without the brackets of an IPv6 address.
    pub fn bare_name(&self) -> &str {
        self.name.trim_matches(['[', ']'])
    }

    pub fn ip(&self) -> Option<IpAddr> {
        self.bare_name().parse().ok()
    }
}

fn is_label(label: &str) -> bool {
    let mut characters = label.chars();
    !label.is_empty() && characters.all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
}

impl fmt::Display for HostAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            HTTPS_PORT => f.write_str(&self.name),
            port => write!(f, "{}:{port}", self.name),
        }
    }
}

/// One item of `hosts`.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct HostPattern {
    pub address: HostAddress,
    /// Whether it stands for every name below `address`, and not for that name itself.
    pub is_suffix: bool,
}

impl HostPattern {
    pub fn matches(&self, host: &HostAddress) -> bool {
        if !self.is_suffix {
            return self.address == *host;
        }
        let front = host.name.strip_suffix(&self.address.name);
        host.port == self.address.port && front.is_some_and(|front| front.ends_with('.'))
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let wildcard = if self.is_suffix { "*." } else { "" };
        write!(f, "{wildcard}{}", self.address)
    }
}

impl TryFrom<String> for HostPattern {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let suffix = text.strip_prefix("*.");
        let is_suffix = suffix.is_some();
        match HostAddress::parse(suffix.unwrap_or(&text)) {
            Some(address) if address.port != 0 && !(is_suffix && address.ip().is_some()) => {
                Ok(Self { address, is_suffix })
            }
            _ => Err(
                "this is not a host; write `api.example.com`, `api.example.com:8443` or `*.example.com`, without a scheme or a path",
            ),
        }
    }
}

impl JsonSchema for HostPattern {
    fn schema_name() -> Cow<'static, str> {
        "HostPattern".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "description": "A name, name:port, or *.suffix." })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &str, host: &str) -> bool {
        let pattern = HostPattern::try_from(pattern.to_owned()).unwrap();
        pattern.matches(&HostAddress::parse(host).unwrap())
    }

    #[test]
    fn a_pattern_matches_whole_labels_and_one_port() {
        assert!(matches("API.example.com", "api.EXAMPLE.com:443"));
        assert!(matches("*.example.com", "a.b.example.com"));
        assert!(matches("[::1]:8443", "[0::1]:8443"));
        assert!(!matches("example.com", "example.com:8443"));
        assert!(!matches("example.com", "api.example.com"));
        assert!(!matches("*.example.com", "example.com"));
        assert!(!matches("*.example.com", "notexample.com"));
    }

    #[test]
    fn anything_but_a_host_is_refused() {
        let texts = ["", "*", "a.*.b", "https://a.b", "a.b/c", "me@a.b", "a.b:0"];
        for text in texts {
            assert!(HostPattern::try_from(text.to_owned()).is_err(), "{text}");
        }
    }
}
