//! From arguments to a result, whatever happens on the way.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Map, Value};

use crate::outcome::Outcome;
use crate::params::{Params, Require};
use crate::rules::input::{internal_error, invalid_argument};
use crate::secrets::Secrets;
use crate::view::View;
use crate::{collect, merge};

/// Between rounds while waiting.
const PAUSE: Duration = Duration::from_millis(500);
/// How far a round may overrun before it is abandoned. Reading a file on a dead mount cannot be interrupted.
const OVERRUN: Duration = Duration::from_secs(5);

/// `progress` is told of each round that another will follow, and of the time left.
pub fn check(arguments: Map<String, Value>, progress: impl FnMut(&Outcome, Duration)) -> Outcome {
    let attempt = catch_unwind(AssertUnwindSafe(|| rounds(arguments, progress)));
    attempt.unwrap_or_else(|panic| Outcome::refused(internal_error(&describe_panic(panic)), &Secrets::default()))
}

fn rounds(arguments: Map<String, Value>, mut progress: impl FnMut(&Outcome, Duration)) -> Outcome {
    let params = match Params::parse(arguments) {
        Ok(params) => params,
        Err(why) => return Outcome::refused(invalid_argument(&why), &Secrets::default()),
    };
    if let Some(results) = &params.merge {
        return merge::diagnose(&params, results);
    }
    let controller = params.controller_time.map(|theirs| collect::clock::now() - theirs);
    let start = Instant::now();
    let memory = collect::Memory::default();
    loop {
        let (outcome, election) = round(&params, controller, memory.clone());
        // A loss of quorum is watched until the end, and for at least as long as an election could still mend it.
        let is_watched = params.require == Require::QuorumLost && !outcome.failed;
        let wait = params.wait_timeout.max(election.min(params.timeout * 2) * u32::from(is_watched));
        let left = wait.saturating_sub(start.elapsed());
        if !(outcome.retry.advised || is_watched) || left.is_zero() {
            return outcome;
        }
        progress(&outcome, left);
        thread::sleep(PAUSE.min(left));
    }
}

/// Runs on a thread of its own, so that neither a panic nor a hang keeps the result from being printed.
/// With the result comes the time in which an election could still give the cluster a leader.
fn round(params: &Params, controller: Option<f64>, memory: collect::Memory) -> (Outcome, Duration) {
    let (sender, receiver) = mpsc::channel();
    let own = params.clone();
    let work = move || {
        let judge = |evidence| {
            let view = View::new(&evidence);
            (Outcome::of(&view), view.election_time())
        };
        sender.send(collect::round(&own, controller, &memory).map(judge)).is_ok()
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
    (Outcome::refused(internal_error(&why), &params.secrets()), Duration::ZERO)
}

fn describe_panic(payload: Box<dyn std::any::Any + Send>) -> String {
    let message =
        payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref::<&str>().copied());
    // A panic's message may quote data between backticks.
    let message = message.and_then(|message| message.split('`').next()).unwrap_or("no message");
    format!("panic: {}", crate::text::clip(message, 200))
}
