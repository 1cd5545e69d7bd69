//! Follows one call from its request to the end of its reply, and keeps its ledger entry true.

use std::sync::{Arc, OnceLock};

use genai_prices::UsageKey;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, Method, StatusCode};
use indexmap::IndexMap;
use serde::Deserialize;

use super::call::Call;
use super::json_objects::JsonObjects;
use super::ledger::CallLedger;
use super::prices::MeteredCall;
use super::refusal::CallRefusal;
use super::usage::{ReplyReader, is_counting_path, is_model_path, model_in_path};
use crate::config::{ModelPrice, SignalKind};

/// How far a call has come.
#[derive(Clone, Copy, PartialEq)]
enum CallStage {
    Running,
    /// The whole reply has come.
    Ended,
    /// The lane stopped listening, or the attempt ended.
    Abandoned,
    /// The request may have reached the host, but the reply broke off.
    Broken,
    NeverSent,
}

/// A call in progress. Dropping it before its end marks it as abandoned.
pub struct OpenCall {
    call: Call,
    position: usize,
    stage: CallStage,
    ledger: CallLedger,
    prices: Arc<IndexMap<String, ModelPrice>>,
    requested_model: Arc<OnceLock<String>>,
    reader: ReplyReader,
    is_read: bool,
    is_stream: bool,
}

/// Looks for the model in a request's body as that streams by.
pub struct RequestReader {
    objects: JsonObjects,
    model: Arc<OnceLock<String>>,
}

#[derive(Deserialize)]
struct ModelRequest {
    model: String,
}

impl RequestReader {
    pub fn push(&mut self, chunk: &[u8]) {
        self.objects.push(chunk, |text| {
            if let Ok(ModelRequest { model }) = serde_json::from_slice(text) {
                self.model.get_or_init(|| model);
            }
        });
    }
}

impl OpenCall {
    pub fn new(call: Call, ledger: CallLedger, prices: Arc<IndexMap<String, ModelPrice>>) -> Self {
        let requested_model = match model_in_path(&call.path) {
            Some(model) => OnceLock::from(model.to_owned()),
            None => OnceLock::new(),
        };
        Self {
            position: ledger.add(call.clone()),
            call,
            stage: CallStage::Running,
            ledger,
            prices,
            requested_model: Arc::new(requested_model),
            reader: ReplyReader::default(),
            is_read: false,
            is_stream: false,
        }
    }

    /// Returns `None` if the request cannot be one that is paid for.
    pub fn request_reader(&self) -> Option<RequestReader> {
        if !self.may_be_paid() {
            return None;
        }
        Some(RequestReader {
            objects: JsonObjects::default(),
            model: Arc::clone(&self.requested_model),
        })
    }

    pub fn begin_reply(&mut self, status: StatusCode, headers: &HeaderMap) {
        let content_type = headers
            .get(CONTENT_TYPE)
            .and_then(|value| value.to_str().ok());
        self.is_stream = content_type.is_some_and(|name| name.contains("event-stream"))
            || self.call.path.ends_with(":streamGenerateContent");
        self.is_read = self.may_be_paid() || status.is_client_error();
        self.call.status = Some(status.as_u16());
        self.update_ledger();
    }

    /// Call it before the lane gets the chunk, so that its next call finds this one paid for.
    pub fn read_reply(&mut self, chunk: &[u8], is_last: bool) {
        if self.is_read {
            self.reader.push(chunk);
        }
        if is_last {
            self.stage = CallStage::Ended;
        }
        if is_last || self.has_final_counts() || self.reader.facts.error.is_some() {
            self.update_ledger();
        }
    }

    /// Ends a call whose host could not be reached, so that it cost nothing.
    pub fn fail_to_connect(&mut self, cause: &str) {
        self.fail(
            CallStage::NeverSent,
            format!("could not be reached: {cause}"),
        );
    }

    /// Ends a call that the host may have worked on.
    pub fn break_off(&mut self, message: String) {
        self.fail(CallStage::Broken, message);
    }

    fn fail(&mut self, stage: CallStage, message: String) {
        self.stage = stage;
        self.call.refusal = Some(CallRefusal::blocked(SignalKind::Network, message));
        self.update_ledger();
    }

    fn may_be_paid(&self) -> bool {
        self.call.method == Method::POST.as_str() && !is_counting_path(&self.call.path)
    }

    fn has_final_counts(&self) -> bool {
        let has_ended = self.stage == CallStage::Ended;
        self.stage != CallStage::Broken && self.reader.has_final_counts(self.is_stream, has_ended)
    }

    fn update_ledger(&self) {
        let facts = &self.reader.facts;
        let requested_model = self.requested_model.get();
        let mut call = self.call.clone();
        call.is_to_model |= self.may_be_paid() && (requested_model.is_some() || facts.has_counts());
        if let Some(status) = call.status {
            let error = facts.error.as_deref();
            // A path that no format has may be the product's own mistake.
            let is_unknown_path = status == StatusCode::NOT_FOUND
                && !is_model_path(&call.path)
                && !error.is_some_and(|error| error.contains("model"));
            let is_about_model = call.is_to_model && !is_unknown_path;
            call.refusal = CallRefusal::from_reply(status, error, is_about_model).or(call.refusal);
        }

        if call.is_to_model {
            call.model = facts.model.as_ref().or(requested_model).cloned();
            if self.has_final_counts() {
                self.add_usage(&mut call);
            }
            // Providers charge nothing for a request that they redirect or refuse.
            let may_have_cost = call.status.is_none_or(|status| status < 300);
            let is_over = !matches!(self.stage, CallStage::Running | CallStage::NeverSent);
            let is_settled = is_over || self.has_final_counts();
            call.is_cost_unknown = may_have_cost && is_settled && call.cost.is_none();
        }
        self.ledger.replace(self.position, call);
    }

    fn add_usage(&self, call: &mut Call) {
        let facts = &self.reader.facts;
        let Some(usage) = facts.usage() else {
            return;
        };
        [call.input_tokens, call.output_tokens] = [UsageKey::INPUT_TOKENS, UsageKey::OUTPUT_TOKENS]
            .map(|key| Some(usage.get(key).unwrap_or_default() as u64));
        if let Some(model) = &call.model {
            let metered = MeteredCall {
                host: &call.host,
                model,
                requested_model: self.requested_model.get().map(String::as_str),
                service_tier: facts.service_tier.as_deref(),
                usage: &usage,
            };
            call.cost = metered.cost(&self.prices);
        }
    }
}

impl Drop for OpenCall {
    fn drop(&mut self) {
        if self.stage == CallStage::Running {
            self.stage = CallStage::Abandoned;
            self.update_ledger();
        }
    }
}
