//! Says which of the sealed releases are still supported.

use std::collections::{HashMap, HashSet};

use super::seal::Seal;
use crate::config::{Config, Track};
use crate::support::version::Version;

/// The newest release of each package's last minor lines. `seals` come newest version first, and
/// so does the result.
pub fn supported_releases<'a>(seals: &'a [Seal], config: &Config) -> Vec<&'a Seal> {
    let tags: Vec<_> = seals.iter().map(|seal| seal.tag.as_str()).collect();
    supported_positions(&tags, config.releases.supported.get())
        .into_iter()
        .map(|position| &seals[position])
        .collect()
}

fn supported_positions(tags: &[&str], line_count: usize) -> Vec<usize> {
    let mut versioned = Vec::new();
    for (position, tag) in tags.iter().enumerate() {
        if let (package, Some(version)) = Version::split_tag(tag) {
            versioned.push((position, package, version));
        }
    }
    // Without versions there are no lines, so each release is one.
    if versioned.is_empty() {
        return (0..tags.len().min(line_count)).collect();
    }
    let released_packages: HashSet<_> = versioned
        .iter()
        .filter(|(_, _, version)| !version.is_prerelease())
        .map(|(_, package, _)| *package)
        .collect();

    let mut lines_by_package: HashMap<_, HashSet<_>> = HashMap::new();
    let mut positions = Vec::new();
    for (position, package, version) in versioned {
        if version.is_prerelease() && released_packages.contains(package) {
            continue;
        }
        let lines = lines_by_package.entry(package).or_default();
        if lines.len() < line_count && lines.insert(version.leading_numbers(Track::Minor as usize))
        {
            positions.push(position);
        }
    }
    positions
}

#[cfg(test)]
mod tests {
    use super::supported_positions;

    #[test]
    fn each_of_the_last_lines_has_one_supported_release() {
        for (tags, line_count, wanted) in [
            ("v2.0.1 v2.0.0 v1.9.3 v1.9.2 v1.8.0", 2, "v2.0.1 v1.9.3"),
            ("v2.0.0-rc.1 v1.9.0 nightly", 1, "v1.9.0"),
            ("v1.0.0-rc.2 v1.0.0-rc.1", 2, "v1.0.0-rc.2"),
            ("web@3.1.0 web@3.0.0 api@1.2.0", 1, "web@3.1.0 api@1.2.0"),
            ("trixie bookworm bullseye", 2, "trixie bookworm"),
        ] {
            let tags: Vec<_> = tags.split(' ').collect();
            let positions = supported_positions(&tags, line_count);
            let supported: Vec<_> = positions.iter().map(|&position| tags[position]).collect();
            assert_eq!(supported.join(" "), wanted);
        }
    }
}
