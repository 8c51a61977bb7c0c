//! PEM blocks, found where Go's `pem.Decode` finds them.

use data_encoding::{BASE64, Encoding};
use std::sync::LazyLock;

/// The error for a file whose first block is hidden by a byte-order mark.
pub const HIDDEN_BY_MARK: &str =
    "starts with a byte-order mark, which hides its first PEM block from etcd";

pub struct Block<'a> {
    pub label: &'a [u8],
    /// Whether the headers announce OpenSSL's traditional encryption.
    pub encrypted: bool,
    pub der: Vec<u8>,
}

/// Every well-formed block. Other text, and a damaged block, is passed over.
pub fn blocks(text: &[u8]) -> Vec<Block<'_>> {
    let mut found = Vec::new();
    let mut open: Option<Open> = None;
    for line in text.split_inclusive(|&byte| byte == b'\n').map(trim_end) {
        if let Some(label) = boundary(line, b"-----BEGIN ") {
            open = Some(Open {
                label,
                ..Open::default()
            });
        } else if let Some(label) = boundary(line, b"-----END ") {
            found.extend(open.take().and_then(|open| open.close(label)));
        } else if let Some(open) = &mut open {
            open.push(line);
        }
    }
    found
}

/// The block that is lost because a UTF-8 byte-order mark shares its first line.
pub fn hidden_by_mark(text: &[u8]) -> Option<Block<'_>> {
    let rest = text.strip_prefix(b"\xEF\xBB\xBF")?;
    let without_mark = blocks(rest);
    if without_mark.len() == blocks(text).len() {
        return None;
    }
    without_mark.into_iter().next()
}

/// Why `text` yields no block of the `wanted` kind, as a predicate of the file.
pub fn explain_absence(text: &[u8], wanted: &str) -> String {
    let begins = text.windows(11).filter(|w| w == b"-----BEGIN ").count();
    match text {
        [] => "is empty".into(),
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => {
            "is UTF-16 text with a byte-order mark, which etcd cannot read".into()
        }
        [0x30, 0x81 | 0x82, ..] => format!("holds no PEM {wanted}; it looks like binary DER"),
        _ if text.starts_with(b"LS0tLS") => {
            format!("holds a PEM {wanted} in base64, as a kubeconfig does; decode it")
        }
        _ if begins > 0 && !text.trim_ascii().contains(&b'\n') => {
            format!("holds no PEM {wanted} that etcd can read; its line breaks are lost")
        }
        _ if begins > blocks(text).len() => {
            format!("holds no PEM {wanted}; a block in it is indented, cut short or damaged")
        }
        _ => format!("holds no PEM {wanted}"),
    }
}

/// A block whose end has not been seen yet.
#[derive(Default)]
struct Open<'a> {
    label: &'a [u8],
    has_headers: bool,
    encrypted: bool,
    in_body: bool,
    base64: Vec<u8>,
}

impl<'a> Open<'a> {
    fn push(&mut self, line: &[u8]) {
        if !self.in_body && line.contains(&b':') {
            self.has_headers = true;
            self.encrypted |= line.starts_with(b"DEK-Info");
        } else {
            self.in_body = true;
            let digits = line.iter().filter(|byte| !b" \t\r".contains(byte));
            self.base64.extend(digits);
        }
    }

    fn close(self, label: &[u8]) -> Option<Block<'a>> {
        // Go ignores the spare bits of the last digit, but allows padding at the very end only.
        static LENIENT: LazyLock<Encoding> = LazyLock::new(|| {
            let mut specification = BASE64.specification();
            specification.check_trailing_bits = false;
            specification.encoding().unwrap_or(BASE64)
        });
        let padded_early = self.base64.iter().rev().skip(4).any(|&byte| byte == b'=');
        if label != self.label || padded_early || (self.has_headers && !self.in_body) {
            return None;
        }
        Some(Block {
            label: self.label,
            encrypted: self.encrypted,
            der: LENIENT.decode(&self.base64).ok()?,
        })
    }
}

fn boundary<'a>(line: &'a [u8], prefix: &[u8]) -> Option<&'a [u8]> {
    line.strip_prefix(prefix)?.strip_suffix(b"-----")
}

fn trim_end(line: &[u8]) -> &[u8] {
    let mut line = (line.strip_suffix(b"\r\n"))
        .or(line.strip_suffix(b"\n"))
        .unwrap_or(line);
    while let [rest @ .., b' ' | b'\t'] = line {
        line = rest;
    }
    line
}
