//! The cipher suites that Go knows. They count up to TLS 1.2; those of TLS 1.3 cannot be chosen.

/// Go's HTTP/2 server does not start without one of these.
pub(crate) const FOR_HTTP2: [&str; 2] = [
    "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
    "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256",
];

const ECDHE_RSA: &str = "TLS_ECDHE_RSA_WITH_";
const ECDHE_ECDSA: &str = "TLS_ECDHE_ECDSA_WITH_";

/// A key exchange, and the ciphers that Go has for it.
#[rustfmt::skip]
const SUITES: [(&str, &str); 4] = [
    (ECDHE_ECDSA, "AES_128_GCM_SHA256 AES_256_GCM_SHA384 CHACHA20_POLY1305_SHA256 CHACHA20_POLY1305 AES_128_CBC_SHA \
        AES_256_CBC_SHA AES_128_CBC_SHA256 RC4_128_SHA"),
    (ECDHE_RSA, "AES_128_GCM_SHA256 AES_256_GCM_SHA384 CHACHA20_POLY1305_SHA256 CHACHA20_POLY1305 AES_128_CBC_SHA \
        AES_256_CBC_SHA AES_128_CBC_SHA256 RC4_128_SHA 3DES_EDE_CBC_SHA"),
    ("TLS_RSA_WITH_", "AES_128_GCM_SHA256 AES_256_GCM_SHA384 AES_128_CBC_SHA AES_256_CBC_SHA AES_128_CBC_SHA256 \
        RC4_128_SHA 3DES_EDE_CBC_SHA"),
    ("TLS_", "AES_128_GCM_SHA256 AES_256_GCM_SHA384 CHACHA20_POLY1305_SHA256"),
];

pub(crate) fn exists(name: &str) -> bool {
    SUITES.iter().any(|(exchange, ciphers)| {
        let cipher = name.strip_prefix(exchange);
        ciphers.split(' ').any(|known| Some(known) == cipher)
    })
}

/// Whether a server with this kind of key can use the suite. Ed25519 goes with ECDSA.
pub(crate) fn fits_key(name: &str, is_rsa: bool) -> bool {
    if is_rsa {
        name.starts_with(ECDHE_RSA) || name.starts_with("TLS_RSA_")
    } else {
        name.starts_with(ECDHE_ECDSA)
    }
}

/// Whether HTTP/2, and so gRPC, may run over it.
pub(crate) fn carries_http2(name: &str) -> bool {
    name.starts_with("TLS_ECDHE_") && (name.contains("_GCM_") || name.contains("_CHACHA20_"))
}

/// Whether every Go offers it when no suites are chosen.
pub(crate) fn is_default(name: &str) -> bool {
    let is_aes_cbc = name.contains("_AES_") && name.ends_with("_CBC_SHA");
    carries_http2(name) || name.starts_with("TLS_ECDHE_") && is_aes_cbc
}
