//! The action's `record`, `check` and `seal`.

use std::path::PathBuf;

use super::step::{Action, receipts_folder};
use crate::cli::context::block_on;
use crate::cli::counting::{Counting, time};
use crate::cli::{check, record, seal};
use crate::github::workflow::Inputs;
use crate::redact::Secret;
use crate::support::error::{Cause, Error, Exit, Result};

impl Action {
    pub fn record(&self, mut inputs: Inputs) -> Result<Exit> {
        let receipts = receipts_folder(&mut inputs);
        let mut args = record::Args {
            receipts: vec![PathBuf::from(&receipts)],
            expect: inputs.words("lanes")?,
            commit: inputs.text("commit"),
            ..Default::default()
        };
        args.signing.to_attest = inputs.text("to-attest").map(PathBuf::from);
        if args.signing.to_attest.is_some() {
            inputs.finish("record with to-attest")?;
        } else {
            (args.pr, args.base, args.dry_run) =
                (true, inputs.text("base"), inputs.flag("dry-run")?);
            args.signing.bundle = inputs.text("bundle").map(PathBuf::from);
            let key = inputs.text("sign-key");
            self.context
                .secrets
                .learn(key.clone().map(|key| Secret::new("SIGN_KEY", key.into())));
            args.signing.job_key = Some(key.unwrap_or_default().into());
            inputs.finish("record")?;
        }
        // download-artifact makes no folder when no job has uploaded anything.
        std::fs::create_dir_all(&receipts).or_usage(|| &receipts)?;
        block_on(record::execute(args, &self.context))
    }

    pub fn check(&self, mut inputs: Inputs) -> Result<Exit> {
        let args = check::Args {
            rev: inputs.text("commit"),
            counting: counting(&mut inputs)?,
            status: inputs.flag("status")?,
            once_merged_into: inputs.text("base"),
            summary: true,
            ..Default::default()
        };
        inputs.finish("check")?;
        if args.status && args.counting.as_of.is_some() {
            let error = Error::usage("a status is the verdict of now");
            return Err(error.remedy("leave out the input status, or as-of"));
        }
        let ended = block_on(check::execute(args, &self.context));
        self.output("ready", matches!(ended, Ok(Exit::Done)))?;
        ended
    }

    pub fn seal(&self, mut inputs: Inputs) -> Result<Exit> {
        let unnamed =
            || Error::usage("seal needs the release's name").remedy("give it in the input tag");
        let args = seal::Args {
            tag: inputs.text("tag").ok_or_else(unnamed)?,
            rev: inputs.text("commit"),
            counting: counting(&mut inputs)?,
            unready: inputs.text("unready"),
            pr: true,
            base: inputs.text("base"),
            dry_run: inputs.flag("dry-run")?,
            ..Default::default()
        };
        inputs.finish("seal")?;
        block_on(seal::execute(args, &self.context))
    }
}

fn counting(inputs: &mut Inputs) -> Result<Counting> {
    let as_of = inputs.text("as-of").map(|text| time(&text)).transpose();
    let counting = Counting {
        profile: inputs.text("profile"),
        require: inputs.words("lanes")?,
        remote: inputs.flag("remote")?,
        records_from: inputs.words("records-from")?,
        config_from: inputs.text("config-from"),
        as_of: as_of.map_err(|cause| Error::usage(cause).at("the input as-of"))?,
        latest: inputs.flag("latest")?,
    };
    if counting.latest && counting.as_of.is_some() {
        let error = Error::usage("what was the latest version at another time cannot be asked");
        return Err(error.remedy("leave out the input latest, or as-of"));
    }
    Ok(counting)
}
