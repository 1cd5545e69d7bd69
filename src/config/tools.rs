//! The `[tools.NAME]` tables: the programs that lanes depend on, and where their versions come from.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::packages::UpstreamPackage;
use super::values::{CommandLine, ShortOrLong};
use crate::support::version::{RangeSyntax, VersionRange};

/// The advice for text that is not a range.
pub const RANGE_REMEDY: &str = "write it like `>=2.1 <3`, `^1.0.3`, `2.x` or `~=2.1`";

/// A program that lanes depend on, and how to learn its version.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Tool {
    /// The command that prints the version. Default: the tool's name and `--version`.
    pub version: Option<CommandLine>,
    /// A range, such as `>=2.1 <3`, outside which a lane is blocked.
    pub require: Option<String>,
    /// A regular expression that picks the version out of the output.
    pub matches: Option<String>,
    /// Versions that differ at this level have separate results. Default: minor with `package`, `versions` or `install`.
    pub track: Option<Track>,
    /// A command that prints the newest version. Default: the highest of `versions` that is no prerelease.
    pub latest: Option<CommandLine>,
    /// Short for `versions` and `install`: `npm:NAME`, `pypi:NAME`, `conda:NAME` or `mise:NAME`.
    pub package: Option<String>,
    /// A command that prints the versions that exist, one on each line or as a JSON array.
    pub versions: Option<CommandLine>,
    /// A command that puts `$TOOL_VERSION` into `$TOOL_DIR`, whose `bin` then comes first on the lane's PATH.
    pub install: Option<CommandLine>,
    /// The range of versions that you claim to work with. A template, so it can come from a manifest through `[vars]`.
    pub supports: Option<String>,
    /// Which tracked levels of `supports` need a pass. Default: ends.
    pub coverage: Option<Coverage>,
}

/// How much of a tool's version tells its results apart.
// Each variant's number is how many components of the version count.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Track {
    Major = 1,
    Minor,
    Patch,
}

/// Which tracked levels of a supported range need a pass.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Coverage {
    /// The lowest and the highest.
    #[default]
    Ends,
    /// Each one that exists.
    Every,
}

impl Tool {
    /// A tool whose version can be chosen is always tracked, or a pass on an old version would
    /// clear a fail on a new one.
    pub fn tracked_at(&self) -> Option<Track> {
        if self.has_list() || self.can_be_installed() {
            self.track.or(Some(Track::Minor))
        } else {
            self.track
        }
    }

    pub fn has_list(&self) -> bool {
        self.versions.is_some() || self.package.is_some()
    }

    pub fn can_be_installed(&self) -> bool {
        self.install.is_some() || self.package.is_some()
    }

    /// Whether a command can name the newest version, whatever is installed.
    pub fn knows_latest(&self) -> bool {
        self.latest.is_some() || self.has_list()
    }

    pub fn upstream_package(&self) -> Option<UpstreamPackage<'_>> {
        UpstreamPackage::parse(self.package.as_deref()?)
    }

    pub fn versions_command(&self) -> Option<CommandLine> {
        self.versions.clone().or_else(|| {
            let script = &self.upstream_package()?.manager.versions;
            Some(ShortOrLong::Short(script.clone()))
        })
    }

    pub fn install_command(&self) -> Option<CommandLine> {
        self.install.clone().or_else(|| {
            let script = &self.upstream_package()?.manager.install;
            Some(ShortOrLong::Short(script.clone()))
        })
    }

    /// Reads a range as the tool's ecosystem means it.
    pub fn parse_range(&self, text: &str) -> Option<VersionRange> {
        VersionRange::parse_as(text, self.range_syntax())
    }

    pub fn range_syntax(&self) -> RangeSyntax {
        match self.upstream_package() {
            Some(package) if package.manager.has_python_ranges => RangeSyntax::Python,
            _ => RangeSyntax::Any,
        }
    }
}
