//! Checks that each job finds its environment and its secrets, and that no other branch does.

use super::checks::DoctorFacts;
use super::finding::{Diagnosis, ok, problem, unknown, unreadable};
use crate::github::api::{MaybeReadable, OwnerPlan};
use crate::github::workflow::RequiredSecret;

const SECRETS_PAGE: &str = "Settings > Secrets and variables > Actions";
const ENVIRONMENT: &str = "that environment";
const ORGANISATION: &str = "the organisation";

/// One of the places where GitHub looks for a job's secret.
struct SecretStore<'a> {
    description: &'static str,
    names: &'a MaybeReadable<Vec<String>>,
    /// The permission that a fine-grained token needs to list the names.
    permission: &'static str,
}

/// GitHub ignores letter case in the names of secrets and environments.
fn contains_name(names: &[String], wanted: &str) -> bool {
    let wanted = wanted.to_lowercase();
    names.iter().any(|name| name.to_lowercase() == wanted)
}

impl DoctorFacts<'_> {
    pub(super) fn check_environment(&self, name: &str) -> Diagnosis {
        let claim = format!("the environment `{name}` exists");
        let page = "Settings > Environments";
        if self.settings.is_private && self.settings.plan == OwnerPlan::FreeOrganisation {
            return problem(
                format!(
                    "on the Free plan a private repository cannot use the environment `{name}`"
                ),
                "remove it from the config, or move to the Team plan",
            );
        }
        match &self.settings.environments {
            Ok(names) if contains_name(names, name) => ok(claim),
            Ok(_) => problem(
                format!(
                    "there is no environment `{name}`; a run would make one without reviewers or secrets"
                ),
                format!("create it under {page}"),
            ),
            Err(failure) => unreadable(&claim, failure, "Actions", page),
        }
    }

    pub(super) fn check_secret(&self, secret: &RequiredSecret) -> Diagnosis {
        let name = &secret.name;
        let mut subject = format!("the secret {name}");
        let command = secret.set_command();
        if let Some(environment) = &secret.environment {
            subject += &format!(" for `{environment}`");
        }

        let stores = self.secret_stores(secret.environment.as_deref());
        for store in &stores {
            if let Ok(names) = store.names
                && contains_name(names, name)
            {
                return self.check_place(secret, &subject, store, &stores[0]);
            }
        }
        if self
            .config
            .secrets
            .get(name)
            .is_some_and(|options| options.optional)
        {
            return ok(format!("{subject} was not found, and is optional"));
        }
        for store in &stores {
            if let Err(failure) = store.names {
                return unreadable(
                    &format!("{subject} is set"),
                    failure,
                    store.permission,
                    SECRETS_PAGE,
                );
            }
        }
        if secret.has_fallback {
            return unknown(
                format!(
                    "{subject} is not set, and only a run shows whether the job's setup exports it"
                ),
                format!("unless it does, run `{command}`"),
            );
        }
        problem(format!("{subject} is not set"), format!("run `{command}`"))
    }

    /// Judges the `store` in which a secret was found. `nearest` is the one that the job asks first.
    fn check_place(
        &self,
        secret: &RequiredSecret,
        subject: &str,
        store: &SecretStore,
        nearest: &SecretStore,
    ) -> Diagnosis {
        let place = store.description;
        let claim = format!("{subject} is set in {place}");
        let command = secret.set_command();
        if secret.environment.is_some() && place != ENVIRONMENT {
            if let Err(failure) = nearest.names {
                let claim = format!("{subject} is set in {ENVIRONMENT}, and not only in {place}");
                return unreadable(&claim, failure, nearest.permission, SECRETS_PAGE);
            }
            return problem(
                format!("{subject} is set only in {place}, where any branch can read it"),
                format!("run `{command}`, and delete it from {place}"),
            );
        }
        if place == ORGANISATION && self.settings.is_private {
            let caveat = "on the Free plan a private repository does not get it from there";
            match self.settings.plan {
                OwnerPlan::FreeOrganisation => {
                    return problem(format!("{claim}, but {caveat}"), format!("run `{command}`"));
                }
                OwnerPlan::Unknown => {
                    let remedy = format!("if that is your plan, run `{command}`");
                    return unknown(format!("{claim}, but {caveat}"), remedy);
                }
                _ => {}
            }
        }
        ok(claim)
    }

    /// The places from which a job in this environment gets its secrets, in order of precedence.
    fn secret_stores(&self, environment: Option<&str>) -> Vec<SecretStore<'_>> {
        let settings = self.settings;
        let mut stores = Vec::new();
        // GitHub answers 404 for the secrets of a missing environment, as if they were hidden.
        if let Some(environment) = environment
            && !self.is_known_to_be_missing(environment)
            && let Some(names) = settings.environment_secrets.get(environment)
        {
            stores.push(SecretStore {
                description: ENVIRONMENT,
                names,
                permission: "Environments",
            });
        }
        stores.push(SecretStore {
            description: "the repository",
            names: &settings.repository_secrets,
            permission: "Secrets",
        });
        stores.push(SecretStore {
            description: ORGANISATION,
            names: &settings.organisation_secrets,
            permission: "Secrets",
        });
        stores
    }

    fn is_known_to_be_missing(&self, environment: &str) -> bool {
        matches!(&self.settings.environments, Ok(names) if !contains_name(names, environment))
    }
}
