//! Readers of etcd's files on disk. They take no lock, read a bounded amount, and give None for anything odd.

pub mod backend;
mod bolt;
pub mod ids;
#[cfg(test)]
pub(crate) mod tests;
pub mod wal;
