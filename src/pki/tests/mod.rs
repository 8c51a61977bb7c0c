mod cases;
mod chains;
mod der;
mod etcd;
mod handshakes;
mod properties;

/// January 2027. Only certificates that are never shown to a real etcd depend on it.
const NOW: i64 = 1_800_000_000;
