//! Writes times and durations as reports show them.

use chrono::{DateTime, TimeDelta, Utc};

/// Such as `2026-01-31 12:00 UTC`.
pub fn format_time(time: DateTime<Utc>) -> String {
    time.format("%Y-%m-%d %H:%M UTC").to_string()
}

/// Such as `250 ms`, `1.5 s` or `2 min 5 s`.
pub fn format_duration(elapsed: TimeDelta) -> String {
    match elapsed.num_seconds() {
        ..1 => format!("{} ms", elapsed.num_milliseconds().max(0)),
        1..60 => format!("{:.1} s", seconds(elapsed)),
        whole => format!("{} min {} s", whole / 60, whole % 60),
    }
}

/// The duration in seconds. It is never negative, even if the clock was set back during a run.
pub fn seconds(elapsed: TimeDelta) -> f64 {
    elapsed.as_seconds_f64().max(0.0)
}
