//! Certificate and key files, as they were read.

use serde::{Deserialize, Serialize};

use crate::base::file_error::FileError;
use crate::formats::pki::{Certificate, PrivateKey};
use crate::formats::settings::shared;

/// The files that one side of a TLS connection uses.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Credentials {
    pub ca: Option<PemFile<Vec<Certificate>>>,
    pub cert: Option<PemFile<Vec<Certificate>>>,
    #[serde(with = "public_part")]
    pub key: Option<PemFile<PrivateKey>>,
    /// The other side's certificate cannot be checked against any CA, as with etcd's auto-TLS.
    pub trusts_any: bool,
    /// The CA file holds no PEM block at all. etcd starts on that, and trusts nobody.
    #[serde(default)]
    pub ca_is_blank: bool,
    /// Why the pair that was found first is not the one in use: a path, and what is wrong with it.
    pub passed_over: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PemFile<T> {
    #[serde(serialize_with = "shared::path")]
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

/// A private key cannot be serialised. Its public part is enough to tell which certificate it belongs to.
mod public_part {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::PemFile;
    use crate::formats::pki::{PrivateKey, PublicPart};

    pub fn serialize<S: Serializer>(
        key: &Option<PemFile<PrivateKey>>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        let public = key.clone().map(|file| PemFile {
            content: file.content.map(|key| PublicPart::of(&key)),
            path: file.path,
            source: file.source,
            given: file.given,
        });
        public.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<PemFile<PrivateKey>>, D::Error> {
        let Some(file) = Option::<PemFile<PublicPart>>::deserialize(deserializer)? else {
            return Ok(None);
        };
        let content = match file.content {
            Ok(public) => Ok(public
                .stand_in()
                .ok_or_else(|| D::Error::custom("a public key is damaged"))?),
            Err(error) => Err(error),
        };
        Ok(Some(PemFile {
            content,
            path: file.path,
            source: file.source,
            given: file.given,
        }))
    }
}
