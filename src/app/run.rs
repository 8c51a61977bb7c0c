//! From arguments to a result: one round, or as many as the wait takes.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Map, Value};

use super::merge;
use crate::analysis::View;
use crate::base::secrets::Secrets;
use crate::collect;
use crate::model::{Params, Require};
use crate::report::outcome::Outcome;
use crate::rules::input::{internal_error, invalid_argument};

/// Between rounds while waiting.
const PAUSE: Duration = Duration::from_millis(500);
/// How far a round may overrun before it is abandoned. Reading a file on a dead mount cannot be interrupted.
const OVERRUN: Duration = Duration::from_secs(5);

/// `progress` is told of each round that another will follow, and of the time left.
pub fn check(
    arguments: Map<String, Value>,
    mut progress: impl FnMut(&Outcome, Duration),
) -> Outcome {
    let params = match Params::parse(arguments) {
        Ok(params) => params,
        Err(why) => return Outcome::refused(invalid_argument(&why), &Secrets::default()),
    };
    if let Some(results) = &params.merge {
        return merge::diagnose(&params, results);
    }
    let controller = params
        .controller_time
        .map(|theirs| collect::clock::now() - theirs);
    let start = Instant::now();
    let memory = collect::Memory::default();
    loop {
        let (outcome, election) = round(&params, controller, memory.clone());
        // A loss of quorum is watched until the end, and for at least as long as an election could still mend it.
        let is_watched = params.require == Require::QuorumLost && !outcome.failed;
        let wait = params
            .wait_timeout
            .max(election.min(params.timeout * 2) * u32::from(is_watched));
        let left = wait.saturating_sub(start.elapsed());
        if !(outcome.retry.advised || is_watched) || left.is_zero() {
            return outcome;
        }
        progress(&outcome, left);
        thread::sleep(PAUSE.min(left));
    }
}

/// Runs on a thread of its own, so that a hang cannot keep the result from being printed.
/// With the result comes the time in which an election could still give the cluster a leader.
fn round(params: &Params, controller: Option<f64>, memory: collect::Memory) -> (Outcome, Duration) {
    let (sender, receiver) = mpsc::channel();
    let own = params.clone();
    let work = move || {
        let judge = |evidence| {
            let view = View::new(&evidence);
            (Outcome::of(&view), view.election_time())
        };
        sender
            .send(collect::round(&own, controller, &memory).map(judge))
            .is_ok()
    };
    let why = match thread::Builder::new()
        .spawn(work)
        .map(|_| receiver.recv_timeout(params.timeout + OVERRUN))
    {
        Ok(Ok(Ok(judged))) => return judged,
        Ok(Ok(Err(error))) => format!("{error:#}"),
        Ok(Err(_)) => "the round overran its timeout; a file system may be hanging".into(),
        Err(error) => format!("cannot start a thread: {error}"),
    };
    (
        Outcome::refused(internal_error(&why), &params.secrets()),
        Duration::ZERO,
    )
}
