//! Sets the pace of every loop that waits for something.

use std::time::Duration;

/// How long a wait blocks before it checks again for a timeout or a cancel.
pub const TICK: Duration = Duration::from_millis(20);
