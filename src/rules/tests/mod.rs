//! The pure core, from evidence to result. Each test describes a cluster with [`fixture::Cluster`].

mod addresses;
mod alarms;
mod auth;
mod certificates;
mod changes;
mod clock;
mod cluster;
mod data;
mod discovery;
pub mod expect;
pub mod fixture;
mod input;
mod loopback;
mod membership;
mod ports;
mod properties;
mod proxy;
mod reach;
mod settings;
mod shape;
mod snapshots;
mod srv;
pub mod tls;
mod traffic;
mod verdict;
mod view;
mod writable;
