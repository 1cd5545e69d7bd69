//! Tells which variables a target's templates read. That decides whether the file, row, column or
//! path that they name differs by release or by a tool's version.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::fingerprint::Project;
use crate::lanes::Lane;
use crate::support::template::{self, Variables, identifier, reads_field};

/// Returns the `$names` in a jq path, without their dollar signs.
pub fn jq_variable_names(path: &str) -> impl Iterator<Item = &str> {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$\w+").expect("a valid pattern"));
    VARIABLE.find_iter(path).map(|found| &found.as_str()[1..])
}

/// Turns `tools["db-server"]` into `tools.db_server`, which names one field and not the whole table.
fn with_items_as_fields(source: &str) -> String {
    static ITEM: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"\b(tools|vars)\[\s*['"]([A-Za-z_][\w-]*)['"]\s*\]"#).expect("a valid pattern")
    });
    if !source.contains('[') {
        return source.to_owned();
    }
    let rewritten = ITEM.replace_all(source, |item: &Captures| {
        format!("{}.{}", &item[1], identifier(&item[2]))
    });
    rewritten.into_owned()
}

/// What one or more templates read.
#[derive(Clone, Default)]
pub struct TemplateInputs {
    /// The names that are read as `{{ name }}`.
    names: BTreeSet<String>,
    /// The names that are read as `$name`, of which jq itself may bind some.
    jq_names: BTreeSet<String>,
    /// The fields that are read as `{{ vars.field }}`.
    var_fields: BTreeSet<String>,
    /// The fields that are read as `{{ tools.field }}`.
    tool_fields: BTreeSet<String>,
}

impl TemplateInputs {
    /// A template with a mistake reads nothing here; rendering it reports the mistake.
    pub fn new<'t>(templates: impl IntoIterator<Item = &'t String>, project: &Project) -> Self {
        let config = &project.runbook.config;
        let mut inputs = Self::default();
        for source in templates {
            let source = &with_items_as_fields(source);
            inputs
                .names
                .extend(template::names(source).unwrap_or_default());
            let vars = config
                .vars
                .keys()
                .filter(|name| reads_field(source, "vars", name));
            inputs.var_fields.extend(vars.cloned());
            let tools = config
                .tools
                .keys()
                .filter(|name| reads_field(source, "tools", name));
            inputs.tool_fields.extend(tools.cloned());
        }
        inputs
    }

    pub fn for_jq_path(path: &String, project: &Project) -> Self {
        Self {
            jq_names: jq_variable_names(path).map(str::to_owned).collect(),
            ..Self::new([path], project)
        }
    }

    /// Whether the templates read this name, and the lane has no variable that hides it.
    fn reads_top_level(&self, lane: &Lane, name: &str) -> bool {
        let name = identifier(name);
        let is_read = self.names.contains(&name) || self.jq_names.contains(&name);
        let mut lane_names = lane.axes.keys().chain(lane.settings.vars.keys());
        is_read && !lane_names.any(|lane_name| identifier(lane_name) == name)
    }

    /// Returns those of the top-level variables that the templates read.
    pub fn named_vars(&self, lane: &Lane, vars: &Variables) -> Variables {
        vars.iter()
            .filter(|(name, _)| self.var_fields.contains(*name) || self.reads_top_level(lane, name))
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect()
    }

    /// Whether the templates differ from release to release, in a target with `each`.
    pub fn names_release(&self, lane: &Lane, vars: &Variables) -> bool {
        self.reads_top_level(lane, "tag") || !self.named_vars(lane, vars).is_empty()
    }

    pub fn names_tracked_tool(&self, lane: &Lane) -> bool {
        lane.tracked_tools
            .iter()
            .any(|(tool, _)| self.tool_fields.contains(tool))
    }

    /// Whether the templates read nothing but the lane's variables and `vars`, which are known
    /// before a run. `is_bound` says which `$names` pretag binds, and only those count.
    pub fn reads_only_declared(
        &self,
        lane: &Lane,
        vars: &Variables,
        is_bound: impl Fn(&str) -> bool,
    ) -> bool {
        let declared: BTreeSet<_> = lane
            .variables()
            .keys()
            .chain(vars.keys())
            .map(|name| identifier(name))
            .chain(["vars", "lane", "axes"].map(String::from))
            .collect();
        let bound_names = self.jq_names.iter().filter(|name| is_bound(name));
        self.names
            .iter()
            .chain(bound_names)
            .all(|name| declared.contains(name))
    }
}
