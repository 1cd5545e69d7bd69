//! The names of environment variables that have a special meaning to a lane.

use crate::support::console::PLATFORM_TOKENS;
use crate::support::template;

/// Starts the name of each environment variable that carries one of a lane's variables.
pub const LANE_PREFIX: &str = "LANE_";

/// The variables that name the files through which a step commands GitHub's runner.
const RUNNER_COMMAND_FILES: [&str; 7] = [
    "GITHUB_ARTIFACTS",
    "GITHUB_ARTIFACTS_LIST",
    "GITHUB_ENV",
    "GITHUB_OUTPUT",
    "GITHUB_PATH",
    "GITHUB_STATE",
    "GITHUB_STEP_SUMMARY",
];

/// The environment variable that carries a lane's variable: `load-order` is `LANE_LOAD_ORDER`.
pub fn env_name(variable: &str) -> String {
    let name = template::identifier(variable)
        .replace('.', "_")
        .to_uppercase();
    format!("{LANE_PREFIX}{name}")
}

/// Whether the variable would give a gate power over GitHub or its runner, so that none may get it.
pub fn is_runner_private(name: &str) -> bool {
    PLATFORM_TOKENS.contains(&name)
        || name.starts_with("ACTIONS_")
        || RUNNER_COMMAND_FILES.contains(&name)
}
