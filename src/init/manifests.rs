//! The kinds of file that declare a package's name or version.

/// Where one kind of file has the name and the version.
pub struct ManifestKind {
    /// A glob for the file's name.
    pub files: &'static str,
    pub layout: ManifestLayout,
}

pub enum ManifestLayout {
    /// A data file has `name` and `version` in the first of these tables that has them. The empty
    /// text is the top level.
    Tables(&'static [&'static str]),
    /// A text has them directly after a match of these expressions.
    Text {
        name: &'static str,
        version: &'static str,
    },
    /// The file holds a version without a name, directly after a match of this expression.
    VersionOnly(&'static str),
}

use ManifestLayout::{Tables, Text, VersionOnly};

/// Of several files in one folder that have the same version, the first in this list declares it.
pub const MANIFEST_KINDS: &[ManifestKind] = &[
    kind("Cargo.toml", Tables(&["package", "workspace.package"])),
    kind("pyproject.toml", Tables(&["project", "tool.poetry"])),
    kind("package.json", Tables(&[""])),
    kind(
        "{deno.json,deno.jsonc,jsr.json,composer.json,plugin.json,Chart.yaml,pubspec.yaml,galaxy.yml,gleam.toml,Project.toml}",
        Tables(&[""]),
    ),
    kind(
        "pom.xml",
        Text {
            name: r"(?s)\A(?:.*?</parent>)?.*?<artifactId>",
            version: r"</artifactId>\s*(?:<(?:groupId|name|packaging)>[^<]*</[a-zA-Z]+>\s*)*<version>",
        },
    ),
    kind(
        "setup.py",
        Text {
            name: r#"\bname ?= ?["']"#,
            version: r#"\bversion ?= ?["']"#,
        },
    ),
    kind(
        "setup.cfg",
        Text {
            name: r"(?m)^name ?= ?",
            version: r"(?m)^version ?= ?",
        },
    ),
    kind(
        "*.gemspec",
        Text {
            name: r#"\.name *= *["']"#,
            version: r#"\.version *= *["']"#,
        },
    ),
    kind(
        "mix.exs",
        Text {
            name: r"\bapp: :",
            version: r#"(?:@version|\bversion:) ""#,
        },
    ),
    kind("{VERSION,VERSION.txt,version.txt}", VersionOnly(r"\Av?")),
    kind(
        "{_version,version,__version__,__about__,__init__}.py",
        VersionOnly(r#"(?m)^(?:__version__|VERSION)(?:: str)? ?= ?["']"#),
    ),
    kind(
        "version.{go,rb}",
        VersionOnly(r#"\b(?:Version|VERSION|version)(?: string)? *= *["']v?"#),
    ),
    kind(
        "{main,root}.go",
        VersionOnly(r#"(?m)^(?:const |var |\t)[Vv]ersion(?: +string)? *= *"v?"#),
    ),
    kind(
        "{gradle.properties,build.gradle,build.gradle.kts}",
        VersionOnly(r#"(?m)^(?:version|VERSION_NAME) *=? *["']?"#),
    ),
    kind(
        "{Directory.Build.props,*.csproj,*.fsproj}",
        VersionOnly("<Version(?:Prefix)?>"),
    ),
    kind(
        "CMakeLists.txt",
        VersionOnly(r"\bproject *\([^)]*\bVERSION\s+"),
    ),
    kind(
        "{.release-please-manifest.json,release-please-manifest.json}",
        VersionOnly(r#""\."\s*:\s*""#),
    ),
];

const fn kind(files: &'static str, layout: ManifestLayout) -> ManifestKind {
    ManifestKind { files, layout }
}
