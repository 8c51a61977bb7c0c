//! Certificate and key files, as they were read.

use crate::base::file_error::FileError;
use crate::formats::pki::{Certificate, PrivateKey};

/// The files that one side of a TLS connection uses.
#[derive(Clone, Debug, Default)]
pub struct Credentials {
    pub ca: Option<PemFile<Vec<Certificate>>>,
    pub cert: Option<PemFile<Vec<Certificate>>>,
    pub key: Option<PemFile<PrivateKey>>,
    /// The other side's certificate cannot be checked against any CA, as with etcd's auto-TLS.
    pub trusts_any: bool,
    /// Why the pair that was found first is not the one in use: a path, and what is wrong with it.
    pub passed_over: Option<String>,
}

#[derive(Clone, Debug)]
pub struct PemFile<T> {
    pub path: String,
    /// The argument, variable or line that names it.
    pub source: String,
    /// It was named in an argument, not found.
    pub given: bool,
    pub content: Result<T, FileError>,
}

impl Credentials {
    pub fn roots(&self) -> Option<&[Certificate]> {
        self.ca.as_ref()?.content.as_deref().ok()
    }

    pub fn chain(&self) -> Option<&[Certificate]> {
        self.cert.as_ref()?.content.as_deref().ok()
    }

    pub fn leaf(&self) -> Option<&Certificate> {
        self.chain()?.first()
    }

    pub fn ca_path(&self) -> Option<&str> {
        self.ca.as_ref().map(|file| file.path.as_str())
    }

    pub fn cert_path(&self) -> Option<&str> {
        self.cert.as_ref().map(|file| file.path.as_str())
    }

    pub fn key_path(&self) -> Option<&str> {
        self.key.as_ref().map(|file| file.path.as_str())
    }

    pub fn private_key(&self) -> Option<&PrivateKey> {
        self.key.as_ref()?.content.as_ref().ok()
    }

    /// None unless both files were read.
    pub fn key_matches(&self) -> Option<bool> {
        Some(self.private_key()?.matches(self.leaf()?))
    }

    /// The files that gave nothing, each with its reason in place of content.
    pub fn unreadable(&self) -> impl Iterator<Item = Unreadable<'_>> {
        let certificates = [&self.ca, &self.cert]
            .into_iter()
            .flatten()
            .filter_map(PemFile::unreadable);
        certificates.chain(self.key.iter().filter_map(PemFile::unreadable))
    }
}

pub struct Unreadable<'a> {
    pub path: &'a str,
    pub source: &'a str,
    pub given: bool,
    pub error: &'a FileError,
}

impl<T> PemFile<T> {
    fn unreadable(&self) -> Option<Unreadable<'_>> {
        let error = self.content.as_ref().err()?;
        Some(Unreadable {
            path: &self.path,
            source: &self.source,
            given: self.given,
            error,
        })
    }
}
