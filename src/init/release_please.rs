//! What release-please writes: its manifest, and each package's changelog, versions and `extra-files`.

use regex::Regex;
use serde_json::{Map, Value, json};

use super::bump::Bump;
use super::document::Document;
use super::spots::{SEMVER, Spot, VERSION, literal};
use super::tree::join;
use super::{cargo, json_path, npm, python};

/// One of its packages, whose options default to those at the config's top level.
struct Package<'a> {
    folder: String,
    own: &'a Value,
    shared: &'a Value,
}

pub fn recognise(bump: &mut Bump, workflows: &str) -> bool {
    let tree = bump.tree;
    let mut inputs = action_inputs(bump);
    let mut file = |input: &str, usual: &str| {
        let named = inputs.remove(input);
        let named = named.and_then(|path| Some(join("", path.as_str()?)));
        let usual = ["", ".", ".github/", ".github/."].map(|start| format!("{start}{usual}"));
        named.into_iter().chain(usual).find(|path| tree.has(path))
    };
    let config_file = file("config-file", "release-please-config.json");
    let manifest = file("manifest-file", "release-please-manifest.json");
    if config_file.is_none() && manifest.is_none() && !workflows.contains("release-please") {
        return false;
    }
    let config = match &config_file {
        Some(file) => {
            serde_json::from_str(&tree.read(file).unwrap_or_default()).unwrap_or_else(|_| {
                bump.cannot_place(file, "it is not valid JSON");
                Value::Null
            })
        }
        None => {
            let path = inputs
                .get("path")
                .and_then(Value::as_str)
                .unwrap_or(".")
                .to_owned();
            json!({ "packages": { path: inputs } })
        }
    };
    let packages = config["packages"].as_object().into_iter().flatten();
    let packages: Vec<_> = packages
        .map(|(folder, own)| Package {
            folder: join("", folder),
            own,
            shared: &config,
        })
        .collect();
    for package in &packages {
        package.add_to(
            bump,
            config_file
                .as_deref()
                .unwrap_or("release-please's workflow"),
        );
    }
    let plugins = config["plugins"].as_array().into_iter().flatten();
    if plugins
        .flat_map(|plugin| [plugin, &plugin["type"]])
        .any(|name| name == "node-workspace")
    {
        let folders: Vec<_> = packages.iter().map(|package| &*package.folder).collect();
        let names = folders
            .iter()
            .filter_map(|folder| npm::package_name(tree, folder));
        npm::siblings(bump, &folders, &Vec::from_iter(names));
    }
    if let Some(manifest) = manifest {
        bump.names_release(&manifest, r#""\."\s*:\s*"(.+?)""#);
        bump.file(manifest);
    }
    true
}

/// The `with` of its action, which has the options where there is no config file.
fn action_inputs(bump: &Bump) -> Map<String, Value> {
    let mut inputs = Map::new();
    for file in bump.tree.matching(".github/workflows/*.{yml,yaml}") {
        let workflow = bump.tree.document(file);
        let steps = workflow.all(&["jobs", "*", "steps", "*", "uses"]);
        for step in steps
            .iter()
            .filter(|uses| uses.value.contains("/release-please-action@"))
        {
            for input in workflow.all(&["jobs", &step.keys[1], "steps", &step.keys[3], "with", "*"])
            {
                inputs.insert(input.keys[5].clone(), input.value.clone().into());
            }
        }
    }
    inputs
}

impl Package<'_> {
    fn option(&self, name: &str) -> &Value {
        self.own.get(name).unwrap_or(&self.shared[name])
    }

    /// A leading `/` stands for the repository's root.
    fn path(&self, path: &str) -> String {
        join(
            if path.starts_with('/') {
                ""
            } else {
                &self.folder
            },
            path,
        )
    }

    fn add_to(&self, bump: &mut Bump, config: &str) {
        let text = |name| self.option(name).as_str();
        bump.file(self.path(text("changelog-path").unwrap_or("CHANGELOG.md")));
        let version_file = text("version-file").map(|file| self.path(file));
        match text("release-type").unwrap_or("node") {
            "node" => {
                npm::bump(bump, &self.folder);
                if let Some(name) = npm::package_name(bump.tree, &self.folder) {
                    npm::siblings(bump, &[&self.path("samples")], &[name]);
                }
            }
            "rust" => cargo::bump(bump, &self.folder),
            "python" => {
                python::bump(bump, &self.folder);
                if let Some(name) = text("package-name") {
                    python::modules(bump, &self.folder, name);
                }
                let modules = join(&globset::escape(&self.folder), "**/version.py");
                for file in bump.tree.matching(&modules) {
                    bump.version_after(file, python::MODULE_VERSION);
                }
            }
            "simple" => {
                let file = version_file.unwrap_or(self.path("version.txt"));
                bump.cut(&file, &format!(r"\A\x{{FEFF}}?{VERSION}\s*\z"));
                if self.folder.is_empty() {
                    bump.names_release(&file, &format!(r"\A({VERSION})"));
                }
            }
            "go" => bump.version_after(&version_file.unwrap_or_default(), r#"const Version = ""#),
            "helm" => bump.version_after(&self.path("Chart.yaml"), r#"(?m)^version: ["']?"#),
            other => bump.cannot_place(
                config,
                &format!("pretag does not know the files of release type `{other}`"),
            ),
        }
        for extra in self.option("extra-files").as_array().into_iter().flatten() {
            let path = self.path(
                extra
                    .as_str()
                    .or(extra["path"].as_str())
                    .unwrap_or_default(),
            );
            let files = if extra["glob"] == true {
                bump.tree.matching(&path)
            } else {
                vec![&*path]
            };
            for file in files {
                self.extra_file(bump, file, extra);
            }
        }
    }

    fn extra_file(&self, bump: &mut Bump, file: &str, extra: &Value) {
        let Some(text) = bump.tree.read(file) else {
            return;
        };
        // A bare path has its marked lines updated, and in a data file the top-level `version` too.
        let kind = extra["type"].as_str();
        let document = Document::parse(kind.or(file.rsplit('.').next()).unwrap_or_default(), text);
        let values =
            json_path::select(&document, extra["jsonpath"].as_str().unwrap_or("$.version"));
        // In YAML and TOML it replaces the whole value, and so drops a `v`.
        let version = |span| Spot::find(&document.text, span, &format!("v?{SEMVER}"));
        let mut spots: Vec<_> = values
            .iter()
            .filter_map(|leaf| version(leaf.span.clone()))
            .collect();
        if matches!(kind, None | Some("generic")) {
            let date = literal(self.option("date-format").as_str().unwrap_or("%Y-%m-%d"));
            let date = date
                .replace("%Y", r"\d{4}")
                .replace("%m", r"\d\d")
                .replace("%d", r"\d\d");
            spots.extend(marked(&document.text, &date));
        }
        if spots.is_empty() {
            bump.cannot_place(
                file,
                "pretag cannot find the version that `extra-files` means",
            )
        } else {
            bump.spots(file, spots)
        }
    }
}

/// What is replaced on lines with an `x-release-please-…` marker, and in the blocks between two.
fn marked(text: &str, date: &str) -> Vec<Spot> {
    let marker = "x-release-please-(start-)?(major|minor|patch|version-date|version|date)";
    let Ok(marker) = Regex::new(marker) else {
        return Vec::new();
    };
    let mut spots = Vec::new();
    let mut block = None;
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let found = marker.captures(line);
        let named = found
            .as_ref()
            .and_then(|found| Some(found.get(2)?.as_str()));
        let opens_block = found.is_some_and(|found| found.get(1).is_some());
        let shapes: &[&str] = match named.filter(|_| !opens_block).or(block) {
            None => &[],
            Some("version") => &[SEMVER],
            Some("date") => &[date],
            Some("version-date") => &[SEMVER, date],
            Some("major") => &[r"\d+\b"],
            Some(_) => &[r"\b\d+\b"],
        };
        let found = shapes
            .iter()
            .filter_map(|shape| Spot::find(text, start..start + line.len(), shape));
        spots.extend(found.map(Spot::with_line_end));
        if line.contains("x-release-please-end") {
            block = None;
        } else if opens_block {
            block = block.or(named);
        }
        start += line.len();
    }
    spots
}
