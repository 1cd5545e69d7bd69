//! Picks the result by which a stale lane is explained.

use super::assessment::Assessment;
use crate::evidence::record::Record;
use crate::fingerprint::Project;

/// The newest result of a stale lane may be that of a backport, whose files say nothing of what has
/// changed here. So the newest result in the commit's own history takes its place, if that tested
/// content which is at least as near. The lane's state stays as it is.
pub fn prefer_results_of_own_line(assessments: &mut [Assessment], project: &Project) {
    let mut outdated: Vec<_> = assessments
        .iter_mut()
        .filter(|assessment| has_results_to_choose_from(assessment))
        .collect();
    let mut commits: Vec<_> = outdated
        .iter()
        .flat_map(|assessment| &assessment.history)
        .map(|record| record.commit.as_str())
        .collect();
    commits.sort_unstable();
    commits.dedup();
    if commits.len() < 2 {
        return;
    }
    // If git cannot answer, that only costs a better explanation.
    let head = &project.snapshot.commit;
    let Ok(ancestors) = project.repo.ancestors_among(&commits, head) else {
        return;
    };
    for assessment in &mut outdated {
        let Some(newest) = assessment.standing.record else {
            continue;
        };
        if ancestors.contains(&newest.commit) {
            continue;
        }
        let own = assessment
            .history
            .iter()
            .filter(|record| ancestors.contains(&record.commit))
            .filter(|record| record.outcome.decides() && !assessment.freshness.sets_aside(record))
            .max_by_key(|record| record.rank());
        if let Some(&own) = own
            && is_at_least_as_near(own, newest, project)
        {
            assessment.standing.record = Some(own);
        }
    }
}

fn has_results_to_choose_from(assessment: &Assessment) -> bool {
    assessment.outdated_commit().is_some()
        && assessment
            .standing
            .record
            .is_some_and(|record| !assessment.freshness.lacks_proof_of(record))
}

/// A result that was tested on a branch and merged by squashing is outside the history too, but near.
fn is_at_least_as_near(own: &Record, other: &Record, project: &Project) -> bool {
    let repo = &project.repo;
    let head = &project.snapshot.commit;
    let own_count = repo.count_differences(&own.commit, head);
    let other_count = repo.count_differences(&other.commit, head);
    match (own_count, other_count) {
        (Ok(own_count), Ok(other_count)) => own_count <= other_count,
        _ => false,
    }
}
