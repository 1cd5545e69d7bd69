//! Checks that the workflow's jobs can get pretag's action from its repository.

use super::checks::DoctorFacts;
use super::finding::{Diagnosis, ok, problem, unknown};
use crate::github::api::{ActionSharing, ActionSource, MaybeReadable};

const ACCESS_SETTING: &str =
    "\"Access\" under Settings > Actions > General of the action's repository";

impl DoctorFacts<'_> {
    pub(super) fn check_action(&self, source: &MaybeReadable<ActionSource>) -> Diagnosis {
        let action = self.requirements.action.as_str();
        let source = match source {
            Ok(source) => source,
            Err(failure) => {
                return unknown(
                    format!("cannot find the repository of {action} ({})", failure.cause),
                    "check its name; if it is private, use a token that may read it",
                );
            }
        };
        if !source.has_version {
            return problem(
                format!("the repository of {action} has no such commit, tag or branch"),
                "push it there, or name another with `pretag workflow --action`",
            );
        }
        let has_same_owner = owner(action).eq_ignore_ascii_case(owner(self.repository));
        let usable = format!("{action} exists, and this repository may use it");
        let remedy = "make the action's repository public, or copy it into this one and use `--action ./FOLDER`";
        match source.sharing {
            ActionSharing::Public => ok(usable),
            _ if !self.settings.is_private => problem(
                format!("{action} is private, so no public repository can use it"),
                remedy,
            ),
            ActionSharing::NotShared => problem(
                format!("{action} is private, and is shared with no other repository"),
                format!("allow this one with {ACCESS_SETTING}"),
            ),
            ActionSharing::WithOwner if !has_same_owner => problem(
                format!("{action} is private, and is shared only with its owner's repositories"),
                remedy,
            ),
            ActionSharing::WithOwner | ActionSharing::WithEnterprise => ok(usable),
            ActionSharing::Hidden => unknown(
                format!("{action} is private, and this token cannot tell whether it is shared"),
                format!("look at {ACCESS_SETTING}"),
            ),
        }
    }
}

fn owner(name: &str) -> &str {
    name.split_once('/').map_or(name, |(owner, _)| owner)
}
