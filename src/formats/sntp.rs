//! SNTP (RFC 4330): how far this host's clock is from a time server's.

use std::fmt;

pub const LENGTH: usize = 48;
const CLIENT: u8 = 3;
const SERVER: u8 = 4;
/// Seconds from 1900, where NTP counts from, to 1970.
pub const UNIX_IN_NTP: f64 = 2_208_988_800.0;
/// After this many seconds a timestamp wraps, first in 2036. Also the number of ticks in a second.
pub const ERA: f64 = 4_294_967_296.0;
/// The start of 2026. A server is taken to be within 68 years of this or of our clock, whichever is later.
pub const EARLIEST_PIVOT: f64 = 1_767_225_600.0;
/// The most error, in seconds, that a server may admit to: NTP's MAXDISP.
const MAX_ROOT_DISTANCE: f64 = 16.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    /// This clock minus the server's, in seconds. It is right to within half the round trip.
    pub offset: f64,
    pub round_trip: f64,
}

/// Why a server is no reference. It prints as a clause that follows the server's name.
#[derive(Clone, Debug, PartialEq)]
pub enum NtpError {
    Refused,
    Unreachable(String),
    Silent,
    NotNtp,
    NotOurRequest,
    KissOfDeath(String),
    Unsynchronised,
    NoTime,
    TooUncertain { seconds: f64 },
    Contradictory,
}

/// The protocol, without socket or clock. Times are seconds after `start`, so a step of the clock does no harm.
pub struct Client {
    /// Unix time by this host's clock.
    start: f64,
    /// Each request's nonce and time. A late reply to an earlier one still counts.
    sent: Vec<([u8; 8], f64)>,
    /// What was wrong with the last packet that was ignored.
    pub ignored: Option<NtpError>,
}

impl Client {
    pub fn new(start: f64) -> Self {
        Self {
            start,
            sent: Vec::new(),
            ignored: None,
        }
    }

    /// The nonce takes the place of the transmit timestamp, which a server only echoes.
    pub fn request(&mut self, nonce: [u8; 8], now: f64) -> [u8; LENGTH] {
        self.sent.push((nonce, now));
        let mut packet = [0; LENGTH];
        packet[0] = 4 << 3 | CLIENT;
        packet[40..].copy_from_slice(&nonce);
        packet
    }

    /// Gives nothing if the packet is no reply to one of the requests.
    pub fn receive(&mut self, packet: &[u8], now: f64) -> Option<Result<Reading, NtpError>> {
        let Some(reply) = Reply::parse(packet) else {
            self.ignored = Some(NtpError::NotNtp);
            return None;
        };
        let Some(&(_, sent)) = self.sent.iter().find(|(nonce, _)| *nonce == reply.origin) else {
            self.ignored = Some(NtpError::NotOurRequest);
            return None;
        };
        Some(
            reply
                .check()
                .and_then(|()| reply.reading(self.start + sent, now - sent)),
        )
    }
}

struct Reply {
    leap: u8,
    stratum: u8,
    root_distance: f64,
    reference_id: [u8; 4],
    origin: [u8; 8],
    received: u64,
    transmitted: u64,
}

impl Reply {
    fn parse(packet: &[u8]) -> Option<Self> {
        let packet: &[u8; LENGTH] = packet.first_chunk()?;
        let (version, mode) = (packet[0] >> 3 & 7, packet[0] & 7);
        let (words, stamps) = (packet.as_chunks::<4>().0, packet.as_chunks::<8>().0);
        // The root delay is signed, and slightly negative on some servers.
        let (delay, dispersion) = (i32::from_be_bytes(words[1]), u32::from_be_bytes(words[2]));
        (mode == SERVER && (3..=4).contains(&version)).then(|| Self {
            leap: packet[0] >> 6,
            stratum: packet[1],
            root_distance: (f64::from(delay).abs() / 2.0 + f64::from(dispersion)) / 65536.0,
            reference_id: words[3],
            origin: stamps[3],
            received: u64::from_be_bytes(stamps[4]),
            transmitted: u64::from_be_bytes(stamps[5]),
        })
    }

    /// Whether the server is fit to be a reference.
    fn check(&self) -> Result<(), NtpError> {
        let code = String::from_utf8_lossy(&self.reference_id);
        // INIT and STEP are how ntpd says that it has no time yet.
        let is_kiss =
            code.bytes().all(|byte| byte.is_ascii_uppercase()) && code != "INIT" && code != "STEP";
        if self.stratum == 0 && is_kiss {
            Err(NtpError::KissOfDeath(code.into()))
        } else if self.leap == 3 || !(1..=15).contains(&self.stratum) {
            Err(NtpError::Unsynchronised)
        } else if self.received == 0 || self.transmitted == 0 {
            Err(NtpError::NoTime)
        } else if self.root_distance >= MAX_ROOT_DISTANCE {
            Err(NtpError::TooUncertain {
                seconds: self.root_distance,
            })
        } else {
            Ok(())
        }
    }

    /// `sent` is the Unix time of the request, and `elapsed` how long the reply took.
    fn reading(&self, sent: f64, elapsed: f64) -> Result<Reading, NtpError> {
        let held = self.transmitted.wrapping_sub(self.received) as i64 as f64 / ERA;
        // The slack is for a server whose clock ticks coarsely.
        if !(-0.1..=elapsed + 0.1).contains(&held) {
            return Err(NtpError::Contradictory);
        }
        let in_first_era = self.received as f64 / ERA - UNIX_IN_NTP;
        let received =
            in_first_era + ((sent.max(EARLIEST_PIVOT) - in_first_era) / ERA).round() * ERA;
        let round_trip = (elapsed - held).max(0.0);
        Ok(Reading {
            offset: sent + round_trip / 2.0 - received,
            round_trip,
        })
    }
}

impl fmt::Display for NtpError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused => write!(f, "refuses the connection"),
            Self::Unreachable(why) => write!(f, "cannot be reached: {why}"),
            Self::Silent => write!(f, "does not answer"),
            Self::NotNtp => write!(f, "answers with something other than an NTP reply"),
            Self::NotOurRequest => write!(f, "sends a reply that does not match the request"),
            Self::KissOfDeath(code) => write!(f, "sends a kiss-of-death ({code})"),
            Self::Unsynchronised => write!(f, "is not synchronised itself"),
            Self::NoTime => write!(f, "sends a reply without a time"),
            Self::TooUncertain { seconds } => {
                write!(f, "says that its own time may be off by {seconds:.0} s")
            }
            Self::Contradictory => write!(f, "sends times that contradict each other"),
        }
    }
}
