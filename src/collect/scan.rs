//! The deadline and the progress line of work that reads a whole database. It happens after the probes, and only on request.

use std::cell::Cell;
use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::base::text::{printable, span};
use crate::model::Params;

/// Before the first line, and between two.
const INTERVAL: Duration = Duration::from_millis(500);
const CLEAR_LINE: &str = "\r\x1b[K";

/// Off for the module, which Ansible may give a terminal too.
static SHOWS_PROGRESS: AtomicBool = AtomicBool::new(false);

pub struct Scan {
    pub deadline: Instant,
    next_line: Cell<Instant>,
    has_line: Cell<bool>,
}

pub fn show_progress_on_a_terminal() {
    SHOWS_PROGRESS.store(std::io::stderr().is_terminal(), Ordering::Relaxed);
}

impl Scan {
    pub fn begin(params: &Params) -> Self {
        let now = Instant::now();
        Self {
            deadline: now + params.scan_timeout,
            next_line: Cell::new(now + INTERVAL),
            has_line: Cell::new(false),
        }
    }

    /// Says what is being done, now and then. False once the time is up.
    pub fn goes_on(&self, doing: impl FnOnce() -> String) -> bool {
        let now = Instant::now();
        if now >= self.next_line.get() && SHOWS_PROGRESS.load(Ordering::Relaxed) {
            let left = span(self.deadline.saturating_duration_since(now).as_secs_f64());
            let _ = write!(
                std::io::stderr(),
                "{CLEAR_LINE}{}; gives up in {left}",
                printable(&doing())
            );
            self.next_line.set(now + INTERVAL);
            self.has_line.set(true);
        }
        now < self.deadline
    }
}

impl Drop for Scan {
    fn drop(&mut self) {
        if self.has_line.get() {
            let _ = write!(std::io::stderr(), "{CLEAR_LINE}");
        }
    }
}
