//! Readers of etcd's files on disk. They take no lock, read a bounded amount, and give None for anything odd.

pub mod backend;
mod bolt;
#[cfg(test)]
pub(crate) mod fuzz;
pub mod ids;
#[cfg(test)]
mod tests;
pub mod wal;
