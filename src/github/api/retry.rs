//! Decides whether a failed request is sent again, and after how long.

use std::time::Duration;

use http::HeaderMap;

use super::api_error::Failure;
use super::wording::RefusalReason;

/// A request is given up at this many failures, not counting rate limits.
const MAX_FAILURES: u32 = 3;
const MAX_RATE_LIMITS: u32 = 5;
/// The longest that one request may wait for rate limits in all.
const MAX_RATE_LIMIT_WAIT: Duration = Duration::from_secs(180);
/// The pause that GitHub advises when a rate limit names no time.
const DEFAULT_RATE_LIMIT_PAUSE: Duration = Duration::from_secs(60);

/// Whether a request may be sent again when it is unknown if GitHub acted on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Replay {
    /// Doing it twice is the same as doing it once.
    Safe,
    Never,
}

/// Counts the failures of one request.
pub(super) struct Retries {
    replay: Replay,
    first_pause: Duration,
    failures: u32,
    rate_limits: u32,
    rate_limit_wait: Duration,
}

impl Retries {
    pub fn new(replay: Replay, first_pause: Duration) -> Self {
        Self {
            replay,
            first_pause,
            failures: 0,
            rate_limits: 0,
            rate_limit_wait: Duration::ZERO,
        }
    }

    /// Counts a failure, and returns the pause before the next try, or `None` to give up.
    pub fn pause_after(&mut self, failure: &Failure) -> Option<Duration> {
        let may_repeat = match failure {
            Failure::RateLimited(pause) => return self.pause_after_rate_limit(*pause),
            Failure::Unreachable(_) => true,
            Failure::Lost(_) | Failure::Refused { status: 500.., .. } => {
                self.replay == Replay::Safe
            }
            Failure::Refused { .. } | Failure::Unusable(_) => false,
        };
        self.failures += 1;
        if !may_repeat || self.failures >= MAX_FAILURES {
            return None;
        }
        Some(self.first_pause * self.failures.pow(2))
    }

    fn pause_after_rate_limit(&mut self, pause: Duration) -> Option<Duration> {
        self.rate_limits += 1;
        self.rate_limit_wait = self.rate_limit_wait.saturating_add(pause);
        if self.rate_limits > MAX_RATE_LIMITS || self.rate_limit_wait > MAX_RATE_LIMIT_WAIT {
            return None;
        }
        Some(pause)
    }
}

/// Tells a rate limit, which comes as 403 or 429, from any other refusal. `now` is in Unix seconds.
pub(super) fn classify_refusal(
    status: u16,
    headers: &HeaderMap,
    messages: Vec<String>,
    now: u64,
) -> Failure {
    let is_quota_spent = header_number(headers, "x-ratelimit-remaining") == Some(0);
    let mut seconds_to_wait = header_number(headers, "retry-after");
    if seconds_to_wait.is_none()
        && is_quota_spent
        && let Some(reset) = header_number(headers, "x-ratelimit-reset")
    {
        // Wait one second more, because the time of the reset is rounded down.
        seconds_to_wait = Some(reset.saturating_sub(now).saturating_add(1));
    }
    let names_rate_limit = seconds_to_wait.is_some()
        || is_quota_spent
        || RefusalReason::RateLimited.is_given_in(&messages);
    if status == 429 || (status == 403 && names_rate_limit) {
        Failure::RateLimited(seconds_to_wait.map_or(DEFAULT_RATE_LIMIT_PAUSE, Duration::from_secs))
    } else {
        Failure::Refused { status, messages }
    }
}

fn header_number(headers: &HeaderMap, name: &str) -> Option<u64> {
    headers.get(name)?.to_str().ok()?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pause(status: u16, headers: &[(&'static str, &str)], message: &str) -> Option<u64> {
        let headers = headers
            .iter()
            .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
            .collect();
        match classify_refusal(status, &headers, vec![message.into()], 1000) {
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

    fn count_retries(replay: Replay, failure: &Failure) -> usize {
        let mut retries = Retries::new(replay, Duration::ZERO);
        std::iter::from_fn(|| retries.pause_after(failure)).count()
    }

    #[test]
    fn a_write_that_may_have_happened_is_not_sent_again() {
        let lost = Failure::Lost(String::new());
        assert_eq!(count_retries(Replay::Never, &lost), 0);
        assert_eq!(count_retries(Replay::Safe, &lost), 2);
        let unreachable = Failure::Unreachable(String::new());
        assert_eq!(count_retries(Replay::Never, &unreachable), 2);
    }

    fn rate_limit(seconds: u64) -> Failure {
        Failure::RateLimited(Duration::from_secs(seconds))
    }

    #[test]
    fn waiting_for_a_rate_limit_is_bounded() {
        assert_eq!(count_retries(Replay::Never, &rate_limit(0)), 5);
        assert_eq!(count_retries(Replay::Never, &rate_limit(60)), 3);
        assert_eq!(count_retries(Replay::Never, &rate_limit(u64::MAX)), 0);
    }
}
