//! A named value that must not leave the process.

use secrecy::{ExposeSecret, SecretSlice};

use super::credential::FRAGMENT;

#[derive(Debug, Clone)]
pub struct Secret {
    pub name: String,
    pub value: SecretSlice<u8>,
}

impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.value.expose_secret() == other.value.expose_secret()
    }
}

impl Secret {
    pub fn new(name: &str, value: Vec<u8>) -> Self {
        Self {
            name: name.to_owned(),
            value: value.into(),
        }
    }

    /// The value of an environment variable, unless it is unset or blank.
    pub fn from_env(name: &str) -> Option<Self> {
        let value = std::env::var_os(name)?.into_encoded_bytes();
        if value.trim_ascii().is_empty() {
            return None;
        }
        Some(Self::new(name, value))
    }

    /// Whether the value is so short that it may also turn up in innocent text.
    pub fn is_too_short(&self) -> bool {
        self.value.expose_secret().trim_ascii().len() < FRAGMENT
    }
}
