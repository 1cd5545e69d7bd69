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

/// The labels of a lane's runner: its own, else the usual ones if those suit its platform, else
/// those of a hosted runner. A macOS lane never gets the usual runner.
pub fn runner(lane: &Lane, config: &Config) -> Vec<String> {
    if let Some(labels) = &lane.settings.runs_on {
        return labels.items().to_vec();
    }
    let usual = usual_runner(config);
    let usual_system = system_of(&usual).unwrap_or("linux");
    let hosted = match lane.settings.platform.as_deref() {
        Some("macos") => "macos-latest",
        Some("linux") if usual_system != "linux" => "ubuntu-latest",
        Some("windows") if usual_system != "windows" => "windows-latest",
        _ => return usual,
    };
    vec![hosted.to_owned()]
}

/// The platform that the labels name, if they do.
pub fn system_of(labels: &[String]) -> Option<&'static str> {
    let labels = labels.join(" ").to_lowercase();
    let mut systems = SYSTEMS.into_iter().rev();
    let found = systems.find(|(system, word)| labels.contains(system) || labels.contains(word));
    found.map(|(system, _)| system)
}
