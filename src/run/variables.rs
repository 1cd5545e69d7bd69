//! Holds a lane's variables, and gives them out either unmasked or fit to be shown.

use indexmap::IndexMap;
use secrecy::{ExposeSecret, SecretString};

use crate::lanes::Lane;
use crate::redact::{MASK_START, Redactor};
use crate::support::template::{Variables, identifier};

/// The variables that a trial's templates can use.
pub struct LaneVariables {
    /// The variables from the config, the command line and pretag itself.
    pub given: Variables,
    pub captured: IndexMap<String, CapturedValue>,
}

/// What a step's `capture` found.
pub struct CapturedValue {
    /// The index of the step that the value was taken from.
    pub step: usize,
    pub is_secret: bool,
    /// `None` if nothing was found. Any value is cut from raw output, so it is guarded as a secret.
    pub value: Option<SecretString>,
}

impl LaneVariables {
    /// The variables of the lane itself, and the values of `--set`.
    pub fn new(lane: &Lane, set: &Variables) -> Self {
        let mut given = lane.template_variables();
        given.extend(set.clone());
        Self {
            given,
            captured: IndexMap::new(),
        }
    }

    /// The real values. They are for commands and checks, and never for a message.
    pub fn unmasked(&self) -> Variables {
        let mut variables = self.given.clone();
        for (name, captured) in &self.captured {
            if let Some(value) = &captured.value {
                variables.insert(name.clone(), value.expose_secret().to_owned());
            }
        }
        variables
    }

    /// The values as a message may show them. Captures are masked here, because a template could
    /// change a secret until the redactor no longer knows it.
    ///
    /// A capture from a step that `may_show_step` refuses becomes `{{ its_name }}`.
    pub fn masked(&self, redactor: &Redactor, may_show_step: impl Fn(usize) -> bool) -> Variables {
        let mut variables = self.given.clone();
        for (name, captured) in &self.captured {
            let Some(value) = &captured.value else {
                continue;
            };
            let masked = if captured.is_secret {
                format!("{MASK_START}{name}]")
            } else if may_show_step(captured.step) {
                // The value may be a short piece of a secret, which only `screen` masks.
                redactor
                    .screen(value.expose_secret(), &mut Default::default())
                    .into_inner()
            } else {
                format!("{{{{ {} }}}}", identifier(name))
            };
            variables.insert(name.clone(), masked);
        }
        variables
    }
}

/// The identifier by which a template reaches a variable: `my_tool` for `my-tool.version`.
pub fn root_identifier(variable: &str) -> String {
    identifier(variable.split('.').next().unwrap_or(variable))
}
