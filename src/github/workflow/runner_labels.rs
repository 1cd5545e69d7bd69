//! Chooses the `runs-on` labels of a job.

use crate::config::Config;
use crate::lanes::Lane;

/// The labels of every job whose lanes ask for no particular runner.
pub fn default_labels(config: &Config) -> Vec<String> {
    match &config.workflow.runs_on {
        Some(labels) => labels.items().to_vec(),
        None => vec!["ubuntu-latest".to_owned()],
    }
}

/// The lane's own labels, else the default ones if they suit its platform, else those of a hosted
/// runner. A macOS lane never gets the default labels.
pub fn labels_for_lane(lane: &Lane, config: &Config) -> Vec<String> {
    if let Some(labels) = &lane.settings.runs_on {
        return labels.items().to_vec();
    }
    let default = default_labels(config);
    let default_platform = platform_of(&default).unwrap_or("linux");
    let hosted = match lane.settings.platform.as_deref() {
        Some("macos") => "macos-latest",
        Some("linux") if default_platform != "linux" => "ubuntu-latest",
        Some("windows") if default_platform != "windows" => "windows-latest",
        _ => return default,
    };
    vec![hosted.to_owned()]
}

/// The platform that the labels name, if they name one.
pub fn platform_of(labels: &[String]) -> Option<&'static str> {
    let labels = labels.join(" ").to_lowercase();
    if labels.contains("windows") {
        Some("windows")
    } else if labels.contains("macos") {
        Some("macos")
    } else if labels.contains("linux") || labels.contains("ubuntu") {
        Some("linux")
    } else {
        None
    }
}
