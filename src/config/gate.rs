//! The keys of a gate, and of the overrides that change some of its lanes.

use std::hash::Hash;
use std::num::NonZeroUsize;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Access, Amount, CommandLine, Cost, EvidenceRule, Fragment, Home, IgnoredPart, OneOrMany,
    Period, Policy, Publish, SandboxPaths, Scalar, Shell, ShortOrLong, Step, WaiverRule, When,
    Where, Workdir,
};

/// Declares `LaneSettings`, `Gate` and `Override` from one list of the keys that they share.
/// serde's `flatten` could share them too, but it would accept unknown keys.
macro_rules! shared_keys {
    ($($(#[$doc:meta])* $key:ident: $type:ty,)*) => {
        /// What a gate and its overrides say about one lane.
        #[derive(Debug, Clone, Default)]
        pub struct LaneSettings {
            $(pub $key: $type,)*
        }

        /// One named procedure: steps with expectations, or a checklist for a person.
        #[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
        pub struct Gate {
            /// Axes and their values. The gate has one lane for each combination.
            pub lanes: IndexMap<String, Vec<Scalar>>,
            pub steps: Vec<Step>,
            /// Earlier names of this gate, whose records still count.
            pub formerly: Vec<String>,
            $($(#[$doc])* pub $key: $type,)*
        }

        /// Gate keys for some lanes. Lists add, and single values replace.
        #[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
        pub struct Override {
            /// Only this gate's lanes.
            pub gate: Option<String>,
            pub r#where: Where,
            /// Drop these lanes.
            pub exclude: bool,
            $($(#[$doc])* pub $key: $type,)*
        }

        impl Gate {
            /// The settings of the gate's lanes, before any override.
            pub fn settings(&self) -> LaneSettings {
                LaneSettings { $($key: self.$key.clone(),)* }
            }
        }

        impl LaneSettings {
            pub fn apply(&mut self, change: &Override) {
                $(self.$key.merge(&change.$key);)*
            }
        }
    };
}

shared_keys! {
    description: Option<String>,
    /// What `check` asks of the lane. Default: must-pass.
    policy: Option<Policy>,
    /// Who must have signed a pass: nobody, a listed signer or the workflow, or the workflow alone. Default: any.
    evidence: Option<EvidenceRule>,
    /// Which waivers count: all, those that a listed signer has signed, or none. Default: any under `evidence = "any"`, else signed.
    waivers: Option<WaiverRule>,
    /// A paid lane runs only with `--allow-paid`. Default: free.
    cost: Option<Cost>,
    /// A requested lane runs only when it is named. Default: always.
    when: Option<When>,
    /// Gates that must have passed first. The files that one `produces` are in `$LANE_NEEDS_GATE`.
    needs: Vec<String>,
    /// Short for one step that must exit 0.
    run: Option<CommandLine>,
    /// What runs the `run` strings of the gate and its steps. Default: bash.
    shell: Option<Shell>,
    /// What a person confirms with `pretag attest`.
    checklist: Vec<String>,
    /// The files that the evidence depends on. Default: every tracked file.
    watch: Vec<String>,
    /// Files, or parts of files, that the evidence does not depend on.
    ignore: Vec<ShortOrLong<String, IgnoredPart>>,
    /// Globs of the watched files that a pass may leave changed in a private checkout.
    rewrites: Vec<String>,
    /// `linux`, `macos` or `windows`. Elsewhere the lane is blocked.
    platform: Option<String>,
    /// How long evidence stays fresh.
    max_age: Option<Period>,
    /// Where steps start: your checkout, an empty folder, or a private checkout of the commit. Default: repo.
    workdir: Option<Workdir>,
    /// A command that runs first in a private checkout, without secrets, such as `npm ci`. It is no part of the fingerprint.
    prepare: Option<CommandLine>,
    /// Default: inherit.
    home: Option<Home>,
    /// Confines the steps to the lane's own folders, on Linux. A table opens further paths. Default: false.
    sandbox: Option<ShortOrLong<bool, SandboxPaths>>,
    /// A folder or file of the repository, copied into the scratch folder.
    fixture: Option<String>,
    /// A folder or file of the repository, copied into a scratch HOME.
    home_fixture: Option<String>,
    /// The lane's variables: a default, or `{ required = true }` for one that `--set` must give.
    vars: IndexMap<String, ShortOrLong<Scalar, Required>>,
    env: IndexMap<String, Scalar>,
    /// Names or globs of variables to inherit; `!NAME` takes one away. A glob never passes a credential-like name.
    pass_env: Vec<String>,
    /// The environment variables that hold this lane's credentials.
    secrets: Vec<String>,
    /// Names from `[tools]`.
    tools: Vec<String>,
    /// Runs the steps several times, for a result that depends on chance.
    trials: Option<TrialRule>,
    /// No further trial starts once the lane has spent this much.
    budget: Option<Amount>,
    /// The time limit for the whole lane, or for each trial, not counting teardown. Default: 1h.
    timeout: Option<Period>,
    /// Globs of the files to publish with the receipt.
    collect: Vec<String>,
    /// Globs of the built files that the gates which need this one test, and that a release ships.
    produces: Vec<String>,
    /// Default: full.
    publish: Option<Publish>,
    /// What a pass does not prove.
    caveats: Vec<String>,
    /// A process that outlives the lane is still killed, but does not fail it.
    allow_leaks: Option<bool>,
    /// Output that means the product was never really tried.
    signals: Vec<Signal>,
    /// Whether the known errors of agent CLIs count as `signals` too. Default: true.
    builtin_signals: Option<bool>,
    /// No other lane runs beside this one.
    exclusive: Option<bool>,
    /// How many of the gate's lanes may run at once.
    max_parallel: Option<NonZeroUsize>,
    /// The runner labels of the lane's job in the generated workflow.
    runs_on: Option<OneOrMany<String>>,
    /// The GitHub environment of the lane's job in the generated workflow.
    environment: Option<String>,
    /// What the token of the lane's job may do besides reading the contents. Only `id-token` can be `write`.
    permissions: IndexMap<String, Access>,
    /// The container in which the lane's job runs.
    container: Option<Fragment>,
    /// The service containers of the lane's job.
    services: IndexMap<String, Fragment>,
    /// Workflow steps that prepare the lane's job. They get none of the gate's secrets.
    setup: Vec<Fragment>,
}

impl LaneSettings {
    /// The paths that are copied out of the repository, each after the name of its key.
    pub fn fixtures(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let fixtures = [
            ("fixture", &self.fixture),
            ("home-fixture", &self.home_fixture),
        ];
        fixtures
            .into_iter()
            .filter_map(|(key, path)| Some((key, path.as_ref()?)))
    }
}

/// A variable without a default, whose value `--set` must give.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Required {
    pub required: bool,
}

/// The lane passes when `pass` of at most `run` trials do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TrialRule {
    pub run: usize,
    pub pass: usize,
}

impl TrialRule {
    pub const ONCE: Self = Self { run: 1, pass: 1 };
    /// The most trials that a lane may have.
    pub const LIMIT: usize = 100;
}

/// A line of output that blocks the lane instead of failing it.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Signal {
    /// What the receipt calls this rule. Default: its expression.
    pub name: Option<String>,
    pub kind: SignalKind,
    pub matches: String,
}

/// Why a signal blocks the lane.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SignalKind {
    Auth,
    Quota,
    RateLimit,
    Overloaded,
    ModelAccess,
    Network,
    Environment,
}

/// How an override changes a key: it adds to a list or table, and replaces a single value.
trait Merge {
    fn merge(&mut self, other: &Self);
}

impl<T: Clone> Merge for Vec<T> {
    fn merge(&mut self, other: &Self) {
        self.extend_from_slice(other);
    }
}

impl<K: Clone + Eq + Hash, V: Clone> Merge for IndexMap<K, V> {
    fn merge(&mut self, other: &Self) {
        self.extend(other.clone());
    }
}

impl<T: Clone> Merge for Option<T> {
    fn merge(&mut self, other: &Self) {
        if other.is_some() {
            self.clone_from(other);
        }
    }
}
