//! Says what is wrong with an etcd cluster, how to fix it, and whether a retry can help.

pub mod pki;
