//! Redacts a trial's relayed calls for the publisher.

use std::collections::HashMap;

use super::text_filter::TextFilter;
use crate::evidence::receipt::{CallReport, ModelUsage};
use crate::redact::Redacted;
use crate::relay::Call;

pub struct CallReporter<'a> {
    filter: &'a TextFilter<'a>,
    /// Thousands of calls share a few hosts, paths and models, so each text is redacted once.
    redacted: HashMap<&'a str, Redacted<String>>,
}

impl<'a> CallReporter<'a> {
    pub fn new(filter: &'a TextFilter<'a>) -> Self {
        let redacted = HashMap::new();
        Self { filter, redacted }
    }

    pub fn report(&mut self, call: &'a Call) -> CallReport {
        CallReport {
            host: self.redact(&call.host),
            method: self.redact(&call.method),
            path: self.redact(&call.path),
            status: call.status,
            model: call.model.as_ref().map(|model| self.redact(model)),
            input_tokens: call.input_tokens,
            output_tokens: call.output_tokens,
            cost: call.cost,
        }
    }

    /// The totals of the models that took a call on.
    pub fn models(&mut self, calls: &'a [Call], may_show_names: bool) -> Vec<ModelUsage> {
        let mut usages = Vec::new();
        for call in calls {
            if let Some(model) = &call.model
                && call.status.is_some_and(|status| status < 300)
            {
                usages.push(ModelUsage {
                    model: self.redact(if may_show_names { model } else { "withheld" }),
                    calls: 1,
                    input_tokens: call.input_tokens.unwrap_or_default(),
                    output_tokens: call.output_tokens.unwrap_or_default(),
                    cost: call.cost,
                    cost_incomplete: call.is_cost_unknown,
                });
            }
        }
        ModelUsage::totals(usages)
    }

    fn redact(&mut self, text: &'a str) -> Redacted<String> {
        let entry = self.redacted.entry(text);
        entry.or_insert_with(|| self.filter.text(text)).clone()
    }
}
