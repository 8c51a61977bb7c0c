//! Says what is wrong with an etcd cluster, how to fix it, and whether a retry can help.
//!
//! Data flows one way: [`params`] and [`config`] feed [`collect`], which does all the I/O and yields [`evidence`].
//! [`view`] arranges that by member, [`rules`] turn it into findings, and [`verdict`] judges them for [`outcome`].
//! [`merge`] judges the outcomes of several hosts instead.

pub mod ansible;
pub mod cli;
pub mod collect;
pub mod config;
pub mod dns;
pub mod evidence;
mod exit;
pub mod files;
pub mod finding;
#[cfg(test)]
mod fuzz;
pub mod merge;
pub mod net;
pub mod outcome;
pub mod params;
pub mod pki;
pub mod proxy;
pub mod quorum;
pub mod rules;
pub mod run;
pub mod secrets;
pub mod sntp;
pub mod storage;
#[cfg(test)]
mod testing;
pub mod text;
pub mod url;
pub mod verdict;
pub mod view;
