//! Certificate revocation lists, read as Go's `x509.ParseCRL` reads them.

use x509_parser::prelude::{CertificateRevocationList, FromDer, X509Certificate};

use super::{Certificate, pem};

/// The serial numbers that a list revokes. etcd checks neither its issuer nor its dates.
pub struct Revoked(Vec<Vec<u8>>);

/// None if etcd cannot parse it. PEM counts only from the very first byte, and only its first block.
pub fn read_revoked(text: &[u8]) -> Option<Revoked> {
    let blocks = pem::blocks(text);
    let der = match blocks.first() {
        Some(block) if text.starts_with(b"-----BEGIN X509 CRL") => &block.der,
        _ => text,
    };
    let Ok(([], list)) = CertificateRevocationList::from_der(der) else {
        return None;
    };
    let entries = list.iter_revoked_certificates();
    let serials = entries.map(|entry| entry.serial().to_bytes_be());
    Some(Revoked(serials.collect()))
}

impl Revoked {
    pub fn includes(&self, certificate: &Certificate) -> bool {
        X509Certificate::from_der(&certificate.der)
            .is_ok_and(|(_, parsed)| self.0.contains(&parsed.serial.to_bytes_be()))
    }
}
