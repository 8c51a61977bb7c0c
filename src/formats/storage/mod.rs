//! Readers of etcd's files on disk. They take no lock, read a bounded amount, and say where a file is at fault.

pub mod backend;
pub mod bolt;
pub mod ids;
pub mod source;
#[cfg(test)]
pub(crate) mod tests;
pub mod wal;
