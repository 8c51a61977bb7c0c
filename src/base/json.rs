//! The one place where our own JSON inputs are decoded: Ansible's arguments, results to merge, and captures.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// The values in the text, one after another, as a loop over hosts prints them.
pub fn documents<'j, T: Deserialize<'j>>(
    text: &'j [u8],
) -> impl Iterator<Item = serde_json::Result<T>> {
    // RFC 8259 lets a reader skip a byte-order mark, and some editors write one.
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    serde_json::Deserializer::from_slice(text).into_iter()
}

/// The only value in the text.
pub fn document<'j, T: Deserialize<'j>>(text: &'j [u8]) -> Result<T, JsonError> {
    let mut all = documents(text);
    let first = all.next().ok_or(JsonError::Empty)??;
    match all.next() {
        None => Ok(first),
        Some(_) => Err(JsonError::Trailing),
    }
}

/// A part of a document that was left for later.
pub fn part<'j, T: Deserialize<'j>>(json: &'j RawValue) -> Result<T, JsonError> {
    document(json.get().as_bytes())
}

/// The outermost level of a value. Decoded all at once, a document would take ten times its room.
pub enum Outline<'j> {
    List(Vec<&'j RawValue>),
    Object(Fields<'j>),
    Scalar,
}

pub type Fields<'j> = BTreeMap<String, &'j RawValue>;

/// It prints as the rest of a sentence that begins with the file.
#[derive(Debug)]
pub enum JsonError {
    Empty,
    CutOff,
    Trailing,
    Syntax(serde_json::Error),
    /// It is JSON, and not what was expected.
    Content(serde_json::Error),
}

impl From<serde_json::Error> for JsonError {
    fn from(error: serde_json::Error) -> Self {
        if error.is_eof() {
            Self::CutOff
        } else if error.is_data() {
            Self::Content(error)
        } else {
            Self::Syntax(error)
        }
    }
}

impl std::error::Error for JsonError {}

impl fmt::Display for JsonError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => write!(f, "is not JSON: it is empty"),
            Self::CutOff => write!(f, "is not JSON: it is cut off"),
            Self::Trailing => write!(f, "is not JSON: something follows its end"),
            Self::Syntax(error) => write!(f, "is not JSON: {error}"),
            // The message quotes the input, which may be long.
            Self::Content(error) => write!(
                f,
                "is damaged: {}",
                super::text::clip(&error.to_string(), 200)
            ),
        }
    }
}

impl<'j> Deserialize<'j> for Outline<'j> {
    fn deserialize<D: Deserializer<'j>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(OutlineVisitor)
    }
}

struct OutlineVisitor;

impl<'j> Visitor<'j> for OutlineVisitor {
    type Value = Outline<'j>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_seq<A: SeqAccess<'j>>(self, items: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(serde::de::value::SeqAccessDeserializer::new(items)).map(Outline::List)
    }

    fn visit_map<A: MapAccess<'j>>(self, fields: A) -> Result<Self::Value, A::Error> {
        Fields::deserialize(serde::de::value::MapAccessDeserializer::new(fields))
            .map(Outline::Object)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self::Value, E> {
        Ok(Outline::Scalar)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self::Value, E> {
        Ok(Outline::Scalar)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self::Value, E> {
        Ok(Outline::Scalar)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self::Value, E> {
        Ok(Outline::Scalar)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self::Value, E> {
        Ok(Outline::Scalar)
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Outline::Scalar)
    }
}
