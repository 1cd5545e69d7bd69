//! Which runner a lane gets.

use crate::config::Config;
use crate::lanes::Lane;

/// Each platform, with the word that starts the labels of its hosted runners.
const SYSTEMS: [(&str, &str); 3] = [
    ("linux", "ubuntu"),
    ("macos", "macos"),
    ("windows", "windows"),
];

pub fn usual_runner(config: &Config) -> Vec<String> {
    match &config.workflow.runs_on {
        Some(labels) => labels.items().to_vec(),
        None => vec!["ubuntu-latest".to_owned()],
    }
}

/// The lane's own labels, else the usual runner if that can be of the lane's platform.
pub fn runner(lane: &Lane, config: &Config) -> Vec<String> {
    let labels = first_runner(lane, config);
    let found = system_of(&labels).unwrap_or("linux");
    let wanted = SYSTEMS
        .iter()
        .find(|(system, _)| lane.settings.platform.as_deref() == Some(system));
    match wanted {
        Some((system, word)) if *system != found && lane.settings.runs_on.is_none() => {
            vec![format!("{word}-latest")]
        }
        _ => labels,
    }
}

/// What 0.1.0 chose. Its workflows hold a digest of that.
pub fn first_runner(lane: &Lane, config: &Config) -> Vec<String> {
    match (&lane.settings.runs_on, lane.settings.platform.as_deref()) {
        (Some(labels), _) => labels.items().to_vec(),
        (None, Some("macos")) => vec!["macos-latest".to_owned()],
        (None, _) => usual_runner(config),
    }
}

/// The platform that the labels name, if they do.
pub fn system_of(labels: &[String]) -> Option<&'static str> {
    let labels = labels.join(" ").to_lowercase();
    let mut systems = SYSTEMS.into_iter().rev();
    let found = systems.find(|(system, word)| labels.contains(system) || labels.contains(word));
    found.map(|(system, _)| system)
}
