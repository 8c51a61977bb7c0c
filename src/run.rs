//! From arguments to a result, whatever happens on the way.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Map, Value};

use crate::collect;
use crate::outcome::Outcome;
use crate::params::Params;
use crate::rules::input::{internal_error, invalid_argument};
use crate::secrets::Secrets;
use crate::view::View;

/// Between rounds while waiting.
const PAUSE: Duration = Duration::from_millis(500);
/// How far a round may overrun before it is abandoned. Reading a file on a dead mount cannot be interrupted.
const OVERRUN: Duration = Duration::from_secs(5);

/// `progress` is told of each round that another will follow, and of the time left.
pub fn check(arguments: Map<String, Value>, mut progress: impl FnMut(&Outcome, Duration)) -> Outcome {
    let params = match Params::parse(arguments) {
        Ok(params) => params,
        Err(why) => return Outcome::refused(invalid_argument(&why), &Secrets::default()),
    };
    let controller = params.controller_time.map(|theirs| collect::clock::now() - theirs);
    let end = Instant::now() + params.wait_timeout;
    let memory = collect::Memory::default();
    loop {
        let outcome = round(&params, controller, memory.clone());
        let left = end.saturating_duration_since(Instant::now());
        if !outcome.retry.advised || left.is_zero() {
            return outcome;
        }
        progress(&outcome, left);
        thread::sleep(PAUSE.min(left));
    }
}

/// Runs on a thread of its own, so that neither a panic nor a hang keeps the result from being printed.
fn round(params: &Params, controller: Option<f64>, memory: collect::Memory) -> Outcome {
    let (sender, receiver) = mpsc::channel();
    let own = params.clone();
    let work = move || {
        sender
            .send(collect::round(&own, controller, &memory).map(|evidence| Outcome::of(&View::new(&evidence))))
            .is_ok()
    };
    let why = match thread::Builder::new()
        .spawn(work)
        .map(|worker| (receiver.recv_timeout(params.timeout + OVERRUN), worker))
    {
        Ok((Ok(Ok(outcome)), _)) => return outcome,
        Ok((Ok(Err(error)), _)) => format!("{error:#}"),
        Ok((Err(RecvTimeoutError::Timeout), _)) => "the round overran its timeout; a file system may be hanging".into(),
        Ok((Err(RecvTimeoutError::Disconnected), worker)) => {
            worker.join().err().map(describe_panic).unwrap_or_default()
        }
        Err(error) => format!("cannot start a thread: {error}"),
    };
    Outcome::refused(internal_error(&why), &params.secrets())
}

pub fn describe_panic(payload: Box<dyn std::any::Any + Send>) -> String {
    let message =
        payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref::<&str>().copied());
    // A panic's message may quote data between backticks.
    let message = message.and_then(|message| message.split('`').next()).unwrap_or("no message");
    format!("panic: {}", crate::text::clip(message, 200))
}
