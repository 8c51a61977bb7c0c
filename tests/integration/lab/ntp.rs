//! Time servers on the router. A test cannot set the hosts' clock, so it moves the reference.

use std::net::UdpSocket;
use std::thread;
use std::time::{SystemTime, UNIX_EPOCH};

use super::ROUTER;

const SECONDS_FROM_1900_TO_1970: f64 = 2_208_988_800.0;

/// How a server answers.
#[derive(Clone, Copy)]
pub enum Answer {
    Good,
    /// Stratum 0 with the code `RATE`.
    KissOfDeath,
    /// The leap indicator says that its own clock is not set.
    Unsynchronised,
    /// The reply does not echo the request's timestamp.
    ToAnotherRequest,
    Truncated,
    Never,
}

/// Starts a good server whose clock is `ahead` seconds past the hosts'. Returns `host:port`.
pub fn serve(ahead: f64) -> String {
    serve_on(0, ahead, Answer::Good)
}

/// Starts a server on `port`, or on any port for 0.
pub fn serve_on(port: u16, ahead: f64, answer: Answer) -> String {
    let socket = UdpSocket::bind((ROUTER, port)).unwrap();
    let address = socket.local_addr().unwrap();
    thread::spawn(move || {
        let mut request = [0; 48];
        while let Ok((_, client)) = socket.recv_from(&mut request) {
            if let Some(reply) = reply(&request, ahead, answer) {
                socket.send_to(&reply, client).unwrap();
            }
        }
    });
    address.to_string()
}

fn reply(request: &[u8; 48], ahead: f64, answer: Answer) -> Option<Vec<u8>> {
    let unix = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap()
        .as_secs_f64();
    let seconds = unix + ahead + SECONDS_FROM_1900_TO_1970;
    let now = ((seconds * 2f64.powi(32)) as u128 as u64).to_be_bytes();
    // Version 4 and server mode, stratum 1, poll and precision; no root delay or dispersion.
    let header = [0b00_100_100, 1, 6, 0xe9, 0, 0, 0, 0, 0, 0, 0, 0];
    let mut packet = [&header[..], b"GPS\0", &now, &request[40..], &now, &now].concat();
    match answer {
        Answer::Good => {}
        Answer::KissOfDeath => {
            packet[1] = 0;
            packet[12..16].copy_from_slice(b"RATE");
        }
        Answer::Unsynchronised => packet[0] |= 0b11 << 6,
        Answer::ToAnotherRequest => packet[27] ^= 0xff,
        Answer::Truncated => packet.truncate(30),
        Answer::Never => return None,
    }
    Some(packet)
}
