//! When a failed request is sent again, and after how long.

use std::time::Duration;

use http::HeaderMap;

use super::api_error::{Failure, mentions};

const MAX_FAULTS: u32 = 3;
const MAX_RATE_LIMITS: u32 = 5;
/// All the rate-limit pauses of one request together.
const MAX_WAIT: Duration = Duration::from_secs(180);
/// GitHub's advice for a limit that names no time.
const UNNAMED_PAUSE: Duration = Duration::from_secs(60);

/// Whether a request may be sent again when it is unknown if GitHub acted on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Replay {
    /// Doing it twice is the same as doing it once.
    Safe,
    Never,
}

pub(super) struct Retries {
    replay: Replay,
    first_pause: Duration,
    faults: u32,
    rate_limits: u32,
    waited: Duration,
}

impl Retries {
    pub fn new(replay: Replay, first_pause: Duration) -> Self {
        Self {
            replay,
            first_pause,
            faults: 0,
            rate_limits: 0,
            waited: Duration::ZERO,
        }
    }

    /// The pause before the next try, or `None` to give up.
    pub fn after(&mut self, failure: &Failure) -> Option<Duration> {
        let repeatable = match failure {
            Failure::RateLimited(pause) => {
                self.rate_limits += 1;
                self.waited = self.waited.saturating_add(*pause);
                let bearable = self.rate_limits <= MAX_RATE_LIMITS && self.waited <= MAX_WAIT;
                return bearable.then_some(*pause);
            }
            Failure::Unreachable(_) => true,
            Failure::Lost(_) | Failure::Refused { status: 500.., .. } => {
                self.replay == Replay::Safe
            }
            Failure::Refused { .. } | Failure::Unusable(_) => false,
        };
        self.faults += 1;
        (repeatable && self.faults < MAX_FAULTS).then(|| self.first_pause * self.faults.pow(2))
    }
}

/// Tells a rate limit, which comes as 403 or 429, from any other refusal. `now` is in Unix seconds.
pub(super) fn refusal(
    status: u16,
    headers: &HeaderMap,
    messages: Vec<String>,
    now: u64,
) -> Failure {
    let number = |name| headers.get(name)?.to_str().ok()?.trim().parse::<u64>().ok();
    let spent = number("x-ratelimit-remaining") == Some(0);
    let until_reset = number("x-ratelimit-reset")
        .filter(|_| spent)
        // One more second, since the reset is rounded down.
        .map(|reset| reset.saturating_sub(now).saturating_add(1));
    let named = number("retry-after").or(until_reset);
    let limited = named.is_some() || spent || mentions(&messages, "rate limit");
    if status == 429 || (status == 403 && limited) {
        Failure::RateLimited(named.map_or(UNNAMED_PAUSE, Duration::from_secs))
    } else {
        Failure::Refused { status, messages }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pause(status: u16, headers: &[(&'static str, &str)], message: &str) -> Option<u64> {
        let headers = headers
            .iter()
            .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
            .collect();
        match refusal(status, &headers, vec![message.into()], 1000) {
            Failure::RateLimited(pause) => Some(pause.as_secs()),
            _ => None,
        }
    }

    #[test]
    fn the_headers_say_how_long_to_wait() {
        let reset = ("x-ratelimit-reset", "1030");
        let spent = ("x-ratelimit-remaining", "0");
        assert_eq!(
            pause(429, &[("retry-after", "7"), spent, reset], ""),
            Some(7)
        );
        assert_eq!(pause(403, &[spent, reset], ""), Some(31));
        assert_eq!(pause(403, &[], "You hit a secondary Rate Limit"), Some(60));
        assert_eq!(pause(429, &[], ""), Some(60));
        let plenty = ("x-ratelimit-remaining", "900");
        assert_eq!(
            pause(403, &[plenty, reset], "Resource not accessible"),
            None
        );
        assert_eq!(pause(404, &[spent, reset], "Not Found"), None);
    }

    fn retries(replay: Replay, failure: &Failure) -> usize {
        let mut retries = Retries::new(replay, Duration::ZERO);
        std::iter::from_fn(|| retries.after(failure)).count()
    }

    #[test]
    fn a_write_that_may_have_happened_is_not_sent_again() {
        let lost = Failure::Lost(String::new());
        assert_eq!(retries(Replay::Never, &lost), 0);
        assert_eq!(retries(Replay::Safe, &lost), 2);
        let unreachable = Failure::Unreachable(String::new());
        assert_eq!(retries(Replay::Never, &unreachable), 2);
    }

    #[test]
    fn waiting_for_a_rate_limit_is_bounded() {
        let limit = |seconds| Failure::RateLimited(Duration::from_secs(seconds));
        assert_eq!(retries(Replay::Never, &limit(0)), 5);
        assert_eq!(retries(Replay::Never, &limit(60)), 3);
        assert_eq!(retries(Replay::Never, &limit(u64::MAX)), 0);
    }
}
