//! A sealed release's evidence, as the files of one zip.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::audit::as_sealed;
use crate::config::Policy;
use crate::evidence::receipt::Archive;
use crate::evidence::record::{Record, Records, Seal, SealedLane, SignaturePolicy, State};
use crate::evidence::trust::{Anchors, Trust, canonical};
use crate::redact::Redactor;
use crate::support::error::{Cause, Error, Result};

const WORKFLOW: &str = "trust/workflow.json";
const SIGNERS: &str = "trust/allowed_signers";
const ROOT: &str = "trust/trusted_root.json";
const SINCE: &str = "trust/previous-seal.json";
/// For all but the receipts, which are not read here.
const SIZE_LIMIT: u64 = 256 << 20;

pub struct ReleaseZip {
    pub seal: Seal,
    /// The seal that its rules were compared with.
    pub since: Option<Seal>,
    pub records: Vec<Record>,
    pub anchors: Anchors,
}

impl ReleaseZip {
    /// By path. Records and signatures stand where the seal names them, as they were signed.
    pub fn files(&self, redactor: &Redactor) -> Result<BTreeMap<String, Vec<u8>>> {
        let mut files =
            BTreeMap::from([(self.seal.path(), redactor.json(&self.seal)?.into_inner())]);
        for record in &self.records {
            files.insert(record.path(), canonical(&record.file));
            let signatures = record.vouchers.signatures().iter();
            files.extend(signatures.map(|it| (it.path.clone(), canonical(&it.content))));
        }
        let json =
            |value: Option<serde_json::Value>| value.map(|value| redactor.json(&value)).transpose();
        let workflow = json(
            self.anchors
                .workflow
                .is_some()
                .then(|| serde_json::json!(self.anchors)),
        )?;
        let since = json(self.since.as_ref().map(|seal| serde_json::json!(seal)))?;
        for (path, text) in [
            (SIGNERS, self.anchors.signers.clone()),
            (ROOT, self.anchors.root.clone()),
            (WORKFLOW, workflow.map(|json| json.into_inner())),
            (SINCE, since.map(|json| json.into_inner())),
        ] {
            files.extend(text.map(|text| (path.to_owned(), text)));
        }
        Ok(files
            .into_iter()
            .map(|(path, text)| (path, text.into_bytes()))
            .collect())
    }

    /// `None` for anything but a zip with a seal, or with records that should have one.
    pub fn read(path: &Path) -> Option<Result<Self>> {
        let archive = path
            .is_file()
            .then(|| Archive::open(path.to_owned()))?
            .ok()?;
        let is_sealed = archive
            .files
            .keys()
            .any(|path| Seal::is_path(path) || Record::is_path(path));
        is_sealed.then(|| Self::unpack(&archive).map_err(|error| error.at(path.display())))
    }

    fn unpack(archive: &Archive) -> Result<Self> {
        let mut left = SIZE_LIMIT;
        let mut read = |wanted: &dyn Fn(&str) -> bool| {
            let files = archive.files.iter().filter(|(path, _)| wanted(path));
            let read = files.map(|(path, (_, size))| {
                let large = || {
                    Error::usage(format!(
                        "its records are larger than {} MiB",
                        SIZE_LIMIT >> 20
                    ))
                };
                left = left.checked_sub(*size).ok_or_else(large)?;
                let mut content = Vec::new();
                archive.copy(path, &mut content).or_usage(|| path)?;
                Ok((path.clone(), content))
            });
            read.collect::<Result<Vec<_>>>()
        };
        let seal = match &read(&Seal::is_path)?[..] {
            [(path, json)] => Seal::parse(path, json)?,
            _ => return Err(Error::usage("it must hold exactly one seal")),
        };
        let signatures = read(&Record::is_signature_path)?.into_iter().collect();
        let records = Records::parse_signed(&read(&Record::is_path)?, &signatures)?;
        let [signers, root, workflow, since] = [SIGNERS, ROOT, WORKFLOW, SINCE].map(|name| {
            Ok::<_, Error>(
                read(&|path| path == name)?
                    .pop()
                    .map(|(_, text)| canonical(&text)),
            )
        });
        let workflow =
            workflow?.map(|json| serde_json::from_str::<Anchors>(&json).or_usage(|| WORKFLOW));
        Ok(Self {
            since: since?
                .map(|json| serde_json::from_str(&json).or_usage(|| SINCE))
                .transpose()?,
            anchors: Anchors {
                signers: signers?,
                root: root?,
                ..workflow.transpose()?.unwrap_or_default()
            },
            seal,
            records,
        })
    }

    /// Where the seal does not follow from the records beside it, going by the zip's own signers.
    pub fn contradictions(&self) -> Result<Vec<String>> {
        let mut records = match as_sealed(&self.seal, &self.records) {
            Ok(records) => records,
            Err(differences) => return Ok(differences),
        };
        let trust = Trust::new(self.anchors.clone());
        records
            .iter_mut()
            .for_each(|record| record.vouchers.judge_by(&trust));
        let by_path: BTreeMap<_, _> = records
            .iter()
            .map(|record| (record.path(), record))
            .collect();
        let others = self
            .records
            .iter()
            .map(Record::path)
            .collect::<BTreeSet<_>>()
            .into_iter();
        let others = others.filter(|path| !by_path.contains_key(path));
        let of_lanes = self.seal.lanes.iter().filter_map(|lane| {
            let record = lane
                .record
                .as_ref()
                .and_then(|link| by_path.get(&link.path));
            Some(format!(
                "{} is sealed as {}, but {}",
                lane.lane,
                lane.state,
                contradiction(lane, record.copied())?
            ))
        });
        let found = others
            .map(|path| format!("{path} is not named by the seal"))
            .chain(of_lanes)
            .collect();
        trust.trouble().map(|()| found)
    }
}

fn contradiction(lane: &SealedLane, record: Option<&Record>) -> Option<String> {
    let meets = match (lane.state, lane.rules.policy) {
        (State::Pass | State::Waived, _) | (State::Fail, Policy::MustRecord) => true,
        (_, policy) => policy == Policy::Advisory,
    };
    if lane.met != meets {
        return Some("its `met` does not follow from that".to_owned());
    }
    if !matches!(lane.state, State::Pass | State::Waived | State::Fail) {
        return None;
    }
    let Some(record) = record else {
        return Some("it names no record".to_owned());
    };
    if record.outcome.to_string() != lane.state.to_string() {
        return Some(format!("its record says {}", record.outcome));
    }
    if record.fingerprint != lane.fingerprint && Some(&record.fingerprint) != lane.v1.as_ref() {
        return Some("its record is of other content".to_owned());
    }
    let signer = record.signer().map(|signer| signer.name());
    let is_other = signer != lane.signer.as_ref().map(|name| name.as_str());
    (SignaturePolicy::new(lane.rules.evidence, lane.rules.waivers).objection(record))
        .or_else(|| is_other.then(|| format!("its signer is {}", signer.unwrap_or("nobody"))))
}
