//! This host's clock against its references.

use std::net::SocketAddr;

use super::dns::Resolver;
use super::sntp;
use crate::model::{Failure, Offset};

/// Unix time.
pub fn now() -> f64 {
    chrono::Utc::now().timestamp_micros() as f64 / 1e6
}

/// Tries up to three of the name's addresses, since a pool may list a dead server first.
pub async fn ask(resolver: &Resolver, host: &str, port: u16) -> Result<Offset, String> {
    let addresses = resolver
        .addresses(host)
        .await
        .map_err(|error| Failure::from(error).to_string())?;
    let mut failure = None;
    for ip in addresses.into_iter().take(3) {
        match sntp::ask(SocketAddr::new(ip, port)).await {
            Ok(reading) => {
                return Ok(Offset {
                    seconds: reading.offset,
                    margin: reading.round_trip / 2.0,
                });
            }
            Err(why) => failure.get_or_insert(why.to_string()),
        };
    }
    Err(failure.unwrap_or_default())
}

/// Whether the kernel holds its clock to be synchronised; None if it will not say.
#[expect(unsafe_code, reason = "no safe wrapper of adjtimex is at hand")]
pub fn synchronised() -> Option<bool> {
    // SAFETY: `timex` is plain integers, so zero is a value of it. With `modes` zero the call only fills it in.
    let (state, timex) = unsafe {
        let mut timex: libc::timex = std::mem::zeroed();
        (libc::adjtimex(&mut timex), timex)
    };
    // As timedatectl does, this goes by the error bound: chrony leaves STA_UNSYNC set unless it keeps the RTC.
    (state >= 0).then_some(timex.maxerror < 16_000_000)
}
