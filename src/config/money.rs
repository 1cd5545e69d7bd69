//! Amounts of money, and how a step reports what it spent.

use std::borrow::Cow;
use std::fmt;
use std::iter::Sum;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::expect::pattern_templates;
use super::{Capture, StepStream};
use crate::support::template::Syntax;

/// An amount of money, without a currency.
///
/// It is held in billionths, so that 0.1 + 0.2 reaches a budget of 0.3 exactly.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "f64", into = "f64")]
pub struct Amount(u64);

const BILLIONTHS_PER_UNIT: f64 = 1e9;
const BILLIONTHS_PER_CENT: u64 = 10_000_000;
const LARGEST: f64 = 1e9;

impl Amount {
    pub const ZERO: Self = Self(0);

    /// Adds, and stops at the largest amount.
    pub fn plus(self, other: Self) -> Self {
        let largest = (LARGEST * BILLIONTHS_PER_UNIT) as u64;
        Self(self.0.saturating_add(other.0).min(largest))
    }

    /// Multiplies, and stops at the largest amount.
    pub fn times(self, count: usize) -> Self {
        Self::ZERO.plus(Self(self.0.saturating_mul(count as u64)))
    }

    /// Subtracts, and stops at zero.
    pub fn minus(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }

    /// This amount times `part / whole`, rounded down, and never more than this amount.
    pub fn share(self, part: Self, whole: Self) -> Self {
        if whole.0 == 0 {
            return Self(0);
        }
        let product = u128::from(self.0) * u128::from(part.min(whole).0);
        Self((product / u128::from(whole.0)) as u64)
    }

    /// One of `count` equal parts, rounded down.
    pub fn divided_by(self, count: usize) -> Self {
        Self(self.0 / count.max(1) as u64)
    }
}

impl Sum for Amount {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Self::plus)
    }
}

impl TryFrom<f64> for Amount {
    type Error = &'static str;

    fn try_from(number: f64) -> Result<Self, Self::Error> {
        match number {
            0.0..=LARGEST => Ok(Self((number * BILLIONTHS_PER_UNIT).round() as u64)),
            ..0.0 => Err("an amount cannot be negative"),
            _ => Err("an amount must be a number up to 1000000000"),
        }
    }
}

impl From<Amount> for f64 {
    fn from(amount: Amount) -> Self {
        amount.0 as f64 / BILLIONTHS_PER_UNIT
    }
}

impl FromStr for Amount {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().parse::<f64>() {
            Ok(number) => Self::try_from(number),
            Err(_) => Err("an amount must be a plain number, such as 2.50"),
        }
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = f64::from(*self);
        if self.0.is_multiple_of(BILLIONTHS_PER_CENT) {
            write!(f, "{number:.2}")
        } else {
            write!(f, "{number}")
        }
    }
}

impl JsonSchema for Amount {
    fn schema_name() -> Cow<'static, str> {
        "Amount".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "number", "minimum": 0, "maximum": LARGEST as u64 })
    }
}

/// What a million tokens of one model cost.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ModelPrice {
    pub input: Amount,
    pub output: Amount,
    /// For input that is read from a cache. Default: `input`.
    pub cache_read: Option<Amount>,
    /// For input that is written to a cache. Default: `input`.
    pub cache_write: Option<Amount>,
}

/// Where a step says what it spent. The keys work like those of a capture.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SpendSource {
    from: Option<StepStream>,
    snapshot: Option<String>,
    /// Reads the files that this glob matches, and adds up their amounts.
    pub files: Option<String>,
    /// A regular expression: its first group, or the whole of its first match.
    matches: Option<String>,
    /// A filter: the sum of its results that are not null.
    jq: Option<String>,
    slurp: bool,
    /// The amount is a running total, which includes what the earlier steps spent.
    pub cumulative: bool,
}

impl SpendSource {
    /// The keys that are templates, each with the syntax of its result.
    pub fn templates(&self) -> impl Iterator<Item = (Syntax, &str)> {
        pattern_templates(&self.files, &self.matches, &self.jq)
    }

    /// The capture that reads the amount.
    pub fn as_capture(&self) -> Capture {
        Capture {
            from: self.from,
            snapshot: self.snapshot.clone(),
            files: self.files.clone(),
            matches: self.matches.clone(),
            jq: self.jq.clone(),
            slurp: self.slurp,
            secret: false,
            optional: true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Amount;

    fn amount(text: &str) -> Amount {
        text.parse().unwrap()
    }

    #[test]
    fn amounts_add_up_exactly_and_read_as_money() {
        assert_eq!(amount("0.1").plus(amount(" 2e-1\n")), amount("0.3"));
        let shown = ["2.5", "0.000012", "3", "-0"].map(|text| amount(text).to_string());
        assert_eq!(shown, ["2.50", "0.000012", "3.00", "0.00"]);
        for invalid in ["-0.01", "NaN", "inf", "$1", "1,5", "", "1e10"] {
            assert!(invalid.parse::<Amount>().is_err(), "{invalid}");
        }
    }
}
