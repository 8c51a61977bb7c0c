//! Pure readers of what etcd and its surroundings write: settings, certificates, DNS messages, data files, metrics.

pub mod dns;
pub(crate) mod elf;
pub mod listing;
pub mod metrics;
pub mod pki;
pub mod proxy;
pub mod settings;
pub mod sntp;
pub mod storage;
