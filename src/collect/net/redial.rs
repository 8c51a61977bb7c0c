//! Further dials of a port that has not answered the first.
//!
//! The kernel repeats a SYN only two or three times in a round. With more, a lost packet costs no second, and is not
//! taken for a firewall.

use std::net::SocketAddr;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use super::{Dialer, tcp};
use crate::model::Failure;

const FIRST_AFTER: Duration = Duration::from_millis(200);
const INTERVAL: Duration = Duration::from_millis(75);
const REDIALS: u32 = 10;
/// A port that is farther away than this is left to the first dial.
const LIFETIME: Duration = Duration::from_millis(400);

enum Redial {
    Answered(Result<TcpStream, Failure>),
    Unanswered,
    NotMade,
}

/// Never ends if none is answered. `note_silence` is told how many have gone unanswered so far.
pub async fn until_answered(
    addresses: &[SocketAddr],
    dialer: &Dialer<'_>,
    note_silence: &dyn Fn(u8),
) -> Result<TcpStream, Failure> {
    sleep(FIRST_AFTER).await;
    let redial = async |turn: u32| {
        sleep(INTERVAL * turn).await;
        let Some(_permit) = dialer.budget.permit_redial() else {
            return Redial::NotMade;
        };
        match timeout(LIFETIME, tcp::connect_any(addresses, dialer.segment)).await {
            Ok(Err(Failure::Local(_))) => Redial::NotMade,
            Ok(answer) => Redial::Answered(answer),
            Err(_) => Redial::Unanswered,
        }
    };
    let mut redials: FuturesUnordered<_> = (0..REDIALS).map(redial).collect();
    let mut unanswered = 0;
    while let Some(redial) = redials.next().await {
        match redial {
            Redial::Answered(answer) => return answer,
            // A name's other addresses get too little of a redial's time for their silence to count.
            Redial::Unanswered if addresses.len() == 1 => {
                unanswered += 1;
                note_silence(unanswered);
            }
            Redial::Unanswered | Redial::NotMade => {}
        }
    }
    std::future::pending().await
}
