//! Writes etcd's IDs in hex, as etcdctl does. As numbers they would be rounded by whatever reads JSON into floats.
//!
//! For `#[serde(with = "crate::base::hex_id")]` on a `u64`, or on an `Option` or a `Vec` of them.

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub trait Ids: Sized {
    type Hex: Serialize + DeserializeOwned;

    fn to_hex(&self) -> Self::Hex;

    fn from_hex(hex: Self::Hex) -> Option<Self>;
}

pub fn serialize<T: Ids, S: Serializer>(ids: &T, serializer: S) -> Result<S::Ok, S::Error> {
    ids.to_hex().serialize(serializer)
}

pub fn deserialize<'de, T: Ids, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    T::from_hex(T::Hex::deserialize(deserializer)?)
        .ok_or_else(|| D::Error::custom("an ID is not in hex"))
}

impl Ids for u64 {
    type Hex = String;

    fn to_hex(&self) -> String {
        format!("{self:x}")
    }

    fn from_hex(hex: String) -> Option<Self> {
        Self::from_str_radix(&hex, 16).ok()
    }
}

impl Ids for Option<u64> {
    type Hex = Option<String>;

    fn to_hex(&self) -> Self::Hex {
        self.as_ref().map(u64::to_hex)
    }

    fn from_hex(hex: Self::Hex) -> Option<Self> {
        match hex {
            Some(hex) => u64::from_hex(hex).map(Some),
            None => Some(None),
        }
    }
}

impl Ids for Vec<u64> {
    type Hex = Vec<String>;

    fn to_hex(&self) -> Self::Hex {
        self.iter().map(u64::to_hex).collect()
    }

    fn from_hex(hex: Self::Hex) -> Option<Self> {
        hex.into_iter().map(u64::from_hex).collect()
    }
}
