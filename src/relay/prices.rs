//! Works out what a call cost.

use genai_prices::{PriceRequest, Usage, UsageKey};
use indexmap::IndexMap;

use crate::config::{Amount, ModelPrice};

const TOKENS_PER_PRICE: f64 = 1e6;

/// A call whose tokens are known.
pub struct MeteredCall<'a> {
    pub host: &'a str,
    /// The model that the reply names, or else the request.
    pub model: &'a str,
    /// The model that the request names. It may be an alias, or the name of a deployment.
    pub requested_model: Option<&'a str>,
    pub service_tier: Option<&'a str>,
    pub usage: &'a Usage,
}

impl MeteredCall<'_> {
    /// Goes by the config's `[prices]`, and then by the bundled list.
    pub fn cost(&self, prices: &IndexMap<String, ModelPrice>) -> Option<Amount> {
        if let Some(price) = prices.get(self.model) {
            return self.cost_at(price);
        }
        // A provider adds a date to the name. Any other name is another model, with another price.
        let requested_price = self.requested_model.and_then(|model| prices.get(model));
        let is_same_model = self
            .requested_model
            .is_some_and(|requested| self.model.starts_with(requested));
        match requested_price {
            Some(price) if is_same_model => self.cost_at(price),
            _ => self
                .listed_cost()
                .or_else(|| self.cost_at(requested_price?)),
        }
    }

    fn cost_at(&self, price: &ModelPrice) -> Option<Amount> {
        let [input, read, written, output] = [
            UsageKey::INPUT_TOKENS,
            UsageKey::CACHE_READ_TOKENS,
            UsageKey::CACHE_WRITE_TOKENS,
            UsageKey::OUTPUT_TOKENS,
        ]
        .map(|key| self.usage.get(key).unwrap_or_default());
        let uncached = (input - read - written).max(0.0);
        let total = uncached * f64::from(price.input)
            + read * f64::from(price.cache_read.unwrap_or(price.input))
            + written * f64::from(price.cache_write.unwrap_or(price.input))
            + output * f64::from(price.output);
        Amount::try_from(total / TOKENS_PER_PRICE).ok()
    }

    /// Takes the host's own price if the list knows the host, and else that of the model's maker.
    fn listed_cost(&self) -> Option<Amount> {
        let mut by_model = PriceRequest::new(self.model, self.usage);
        if let Some(tier) = self.service_tier {
            by_model = by_model.with_price_context("service_tier", tier);
        }
        let url = format!("https://{}", self.host);
        let by_host = by_model.clone().with_provider_api_url(&url);
        let price = genai_prices::calculate(&by_host)
            .or_else(|_| genai_prices::calculate(&by_model))
            .ok()?;
        Amount::try_from(price.total_price).ok()
    }
}
