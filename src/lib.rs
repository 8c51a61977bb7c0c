//! Says what is wrong with an etcd cluster, how to fix it, and whether a retry can help.

pub mod config;
pub mod files;
pub mod pki;
pub mod secrets;
#[cfg(test)]
mod testing;
pub mod text;
pub mod url;
