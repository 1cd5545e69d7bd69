//! What the templates that find a file, row, column or path depend on.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::fingerprint::Project;
use crate::lanes::Lane;
use crate::support::template::{self, Variables, identifier, reads_field};

/// The `$names` in a jq path.
pub fn mentions(path: &str) -> impl Iterator<Item = &str> {
    static MENTION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$\w+").expect("a valid pattern"));
    MENTION.find_iter(path).map(|found| &found.as_str()[1..])
}

#[derive(Clone, Default)]
pub struct Address {
    /// The names that its templates read.
    names: BTreeSet<String>,
    /// The `$names`, of which jq itself may bind some.
    mentioned: BTreeSet<String>,
    /// The fields of `vars` and of `tools` that it reads.
    vars: BTreeSet<String>,
    tools: BTreeSet<String>,
}

impl Address {
    /// A template with a mistake reads nothing; rendering it reports that.
    pub fn of<'t>(templates: impl IntoIterator<Item = &'t String>, project: &Project) -> Self {
        let config = &project.runbook.config;
        let mut address = Self::default();
        for source in templates {
            let read = |table| move |field: &&String| reads_field(source, table, field);
            address
                .names
                .extend(template::names(source).unwrap_or_default());
            address
                .vars
                .extend(config.vars.keys().filter(read("vars")).cloned());
            address
                .tools
                .extend(config.tools.keys().filter(read("tools")).cloned());
        }
        address
    }

    pub fn of_path(path: &String, project: &Project) -> Self {
        Self {
            mentioned: mentions(path).map(str::to_owned).collect(),
            ..Self::of([path], project)
        }
    }

    /// Whether it reads this name, and the lane has no variable that wins over it.
    fn reads(&self, lane: &Lane, name: &str) -> bool {
        let name = identifier(name);
        let mut own = lane.axes.keys().chain(lane.settings.vars.keys());
        (self.names.contains(&name) || self.mentioned.contains(&name))
            && !own.any(|own| identifier(own) == name)
    }

    /// Those of the top-level variables that it names.
    pub fn vars<'v>(&self, lane: &Lane, vars: &'v Variables) -> Vec<(&'v String, &'v String)> {
        vars.iter()
            .filter(|(name, _)| self.vars.contains(*name) || self.reads(lane, name))
            .collect()
    }

    /// Whether it differs from release to release, in a target with `each`.
    pub fn names_release(&self, lane: &Lane, vars: &Variables) -> bool {
        self.reads(lane, "tag") || !self.vars(lane, vars).is_empty()
    }

    pub fn names_tracked_tool(&self, lane: &Lane) -> bool {
        lane.tracked
            .iter()
            .any(|(tool, _)| self.tools.contains(tool))
    }

    /// Whether it can be looked up with no more than the lane's variables and `vars`. `given` says
    /// which `$names` pretag binds.
    pub fn is_declared(&self, lane: &Lane, vars: &Variables, given: impl Fn(&str) -> bool) -> bool {
        let variables = lane.variables();
        let declared = |name: &String| {
            ["vars", "lane", "axes"].contains(&name.as_str())
                || (variables.keys().chain(vars.keys())).any(|known| identifier(known) == *name)
        };
        let bound = self.mentioned.iter().filter(|name| given(name));
        self.names.iter().chain(bound).all(declared)
    }
}
