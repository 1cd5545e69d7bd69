//! Finds what release-please writes for one of the packages in its config.

use serde_json::Value;

use super::markers::marked_spans;
use crate::init::data_file::DataFile;
use crate::init::paths::{extension, join, normalize};
use crate::init::version_bump::VersionBump;
use crate::init::version_spans::{SEMVER, VERSION, VersionSpan};
use crate::init::{cargo, json_path, npm, python};

/// One entry of `packages` in release-please's config.
pub struct ReleasePackage<'a> {
    pub folder: String,
    options: &'a Value,
    /// The top level of the config, which has the defaults of all packages.
    defaults: &'a Value,
}

impl<'a> ReleasePackage<'a> {
    pub fn all_in(config: &'a Value) -> Vec<Self> {
        let Some(packages) = config["packages"].as_object() else {
            return Vec::new();
        };
        packages
            .iter()
            .map(|(folder, options)| Self {
                folder: normalize(folder),
                options,
                defaults: config,
            })
            .collect()
    }

    /// Adds the package's changelog, versions and `extra-files`. `config_name` is what a warning
    /// calls the config.
    pub fn add_to(&self, bump: &mut VersionBump, config_name: &str) {
        let changelog = self.text_option("changelog-path").unwrap_or("CHANGELOG.md");
        bump.add_file(self.resolve(changelog));
        match self.text_option("release-type").unwrap_or("node") {
            "node" => self.add_node(bump),
            "rust" => cargo::add_workspace(bump, &self.folder),
            "python" => self.add_python(bump),
            "simple" => self.add_simple(bump),
            "go" => self.add_go(bump),
            "helm" => bump.add_version_after(&self.resolve("Chart.yaml"), r#"(?m)^version: ["']?"#),
            other => bump.warn(
                config_name,
                &format!("pretag does not know the files of release type `{other}`"),
            ),
        }
        if let Some(entries) = self.option("extra-files").as_array() {
            for entry in entries {
                self.add_extra_files(bump, entry);
            }
        }
    }

    fn option(&self, name: &str) -> &Value {
        self.options.get(name).unwrap_or(&self.defaults[name])
    }

    fn text_option(&self, name: &str) -> Option<&str> {
        self.option(name).as_str()
    }

    /// A path in an option starts at the package's folder, or with a `/` at the repository's root.
    fn resolve(&self, path: &str) -> String {
        if path.starts_with('/') {
            normalize(path)
        } else {
            join(&self.folder, path)
        }
    }

    fn add_node(&self, bump: &mut VersionBump) {
        npm::add_workspace(bump, &self.folder);
        // release-please also updates the range at which `samples` depends on the package.
        if let Some(name) = npm::package_name(bump.files, &self.folder) {
            npm::add_sibling_ranges(bump, &[&self.resolve("samples")], &[name]);
        }
    }

    fn add_python(&self, bump: &mut VersionBump) {
        python::add_workspace(bump, &self.folder);
        if let Some(name) = self.text_option("package-name") {
            python::add_module_version(bump, &self.folder, name);
        }
        let version_modules = join(&globset::escape(&self.folder), "**/version.py");
        for file in bump.files.matching(&version_modules) {
            bump.add_version_after(file, python::MODULE_VERSION_PREFIX);
        }
    }

    /// The release type `simple` has a file that holds nothing but the version.
    fn add_simple(&self, bump: &mut VersionBump) {
        let file = self.resolve(self.text_option("version-file").unwrap_or("version.txt"));
        bump.add_matches(&file, &format!(r"\A\x{{FEFF}}?{VERSION}\s*\z"));
        if self.folder.is_empty() {
            bump.offer_release_name(&file, &format!(r"\A({VERSION})"));
        }
    }

    fn add_go(&self, bump: &mut VersionBump) {
        if let Some(file) = self.text_option("version-file") {
            bump.add_version_after(&self.resolve(file), r#"const Version = ""#);
        }
    }

    /// Adds one entry of `extra-files`, which is a path or a table with a `path`.
    fn add_extra_files(&self, bump: &mut VersionBump, entry: &Value) {
        let written_path = entry.as_str().or(entry["path"].as_str());
        let path = self.resolve(written_path.unwrap_or_default());
        if entry["glob"] == true {
            for file in bump.files.matching(&path) {
                self.add_extra_file(bump, file, entry);
            }
        } else {
            self.add_extra_file(bump, &path, entry);
        }
    }

    /// An entry without a `type` has its marked lines updated, and in a data file the top-level
    /// `version` too.
    fn add_extra_file(&self, bump: &mut VersionBump, file: &str, entry: &Value) {
        let Some(text) = bump.files.read(file) else {
            return;
        };
        let file_type = entry["type"].as_str();
        let data = DataFile::parse(file_type.unwrap_or(extension(file)), text);
        let selector = entry["jsonpath"].as_str().unwrap_or("$.version");
        // In YAML and TOML release-please replaces the whole value, and so drops a leading `v`.
        let version = format!("v?{SEMVER}");
        let mut spans: Vec<_> = json_path::select(&data, selector)
            .into_iter()
            .filter_map(|leaf| VersionSpan::find(&data.text, leaf.span.clone(), &version))
            .collect();
        if matches!(file_type, None | Some("generic")) {
            let date_format = self.text_option("date-format").unwrap_or("%Y-%m-%d");
            spans.extend(marked_spans(&data.text, date_format));
        }
        if spans.is_empty() {
            bump.warn(
                file,
                "pretag cannot find the version that `extra-files` means",
            );
        } else {
            bump.add_spans(file, spans);
        }
    }
}
