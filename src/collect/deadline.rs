//! When a round must end.

use std::time::{Duration, Instant};

/// For what is looked at on this host once the probes have used up `timeout`. The result then takes 0.1 s at most.
const AFTER_PROBES: Duration = Duration::from_millis(400);

#[derive(Clone, Copy)]
pub struct Deadline {
    pub probes: Instant,
    pub all: Instant,
}

impl Deadline {
    pub fn after(timeout: Duration) -> Self {
        let probes = Instant::now() + timeout;
        Self {
            probes,
            all: probes + AFTER_PROBES,
        }
    }

    /// For work that was asked for, and has a time of its own.
    pub fn later_by(self, time: Duration) -> Self {
        Self {
            all: self.all + time,
            ..self
        }
    }

    pub fn left(self) -> Duration {
        self.all.saturating_duration_since(Instant::now())
    }
}
