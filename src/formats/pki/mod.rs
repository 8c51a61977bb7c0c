//! Certificates, keys and TLS, judged as Go's `crypto/x509` and `crypto/tls` judge them.
//!
//! A diagnosis is only right if it agrees with etcd. The usual Rust verifier refuses much that etcd
//! accepts (a CA as the leaf, X.509 v1, RSA-1024) and accepts some that it refuses, so rustls does
//! the protocol here and nothing else. Where Go releases differ, the rules are those of Go 1.24.

mod certificate;
mod crl;
mod error;
mod files;
mod key;
mod names;
mod path;
mod pem;
mod saved;
pub(crate) mod signature;
mod signing_key;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
pub(crate) mod tests;
mod verify;

pub use certificate::{Certificate, Usage};
pub(crate) use crl::read_revoked;
pub use error::PemError;
pub(crate) use files::has_no_block;
pub(crate) use files::{digest_of_names, digest_of_subjects};
pub use files::{read_authorities, read_certificates, read_system_authorities};
pub use key::{PrivateKey, read_key};
pub(crate) use saved::PublicPart;
pub use signing_key::SigningKey;
pub use verify::{Fault, first_to_expire, old_go_accepts, verify};
