//! What a check reports.

use serde::Serialize;

use crate::github::api::UnreadableSetting;

/// How a check came out. The variants are ordered from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DoctorStatus {
    Ok,
    Unknown,
    Problem,
}

/// The result of one check.
#[derive(Debug, Serialize)]
pub struct DoctorFinding {
    pub check: &'static str,
    /// The file, secret or environment that was checked.
    pub name: Option<String>,
    pub status: DoctorStatus,
    pub message: String,
    pub remedy: Option<String>,
}

/// A [`DoctorFinding`] that does not yet say which check it comes from.
pub struct Diagnosis {
    status: DoctorStatus,
    message: String,
    remedy: Option<String>,
}

impl Diagnosis {
    pub fn into_finding(self, check: &'static str, name: Option<&str>) -> DoctorFinding {
        DoctorFinding {
            check,
            name: name.map(str::to_owned),
            status: self.status,
            message: self.message,
            remedy: self.remedy,
        }
    }
}

pub fn ok(message: impl Into<String>) -> Diagnosis {
    Diagnosis {
        status: DoctorStatus::Ok,
        message: message.into(),
        remedy: None,
    }
}

pub fn problem(message: impl Into<String>, remedy: impl Into<String>) -> Diagnosis {
    Diagnosis {
        status: DoctorStatus::Problem,
        message: message.into(),
        remedy: Some(remedy.into()),
    }
}

pub fn unknown(message: impl Into<String>, remedy: impl Into<String>) -> Diagnosis {
    Diagnosis {
        status: DoctorStatus::Unknown,
        message: message.into(),
        remedy: Some(remedy.into()),
    }
}

/// Reports that `claim` could not be checked. A fine-grained token needs `permission` to check it,
/// and a person can look at `page` instead.
pub fn unreadable(
    claim: &str,
    failure: &UnreadableSetting,
    permission: &str,
    page: &str,
) -> Diagnosis {
    let alternative = if failure.is_forbidden {
        format!("use a token that may read \"{permission}\"")
    } else {
        "run this again".to_owned()
    };
    let message = format!("cannot tell whether {claim} ({})", failure.cause);
    unknown(message, format!("look under {page}, or {alternative}"))
}
