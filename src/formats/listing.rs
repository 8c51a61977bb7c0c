//! A member as etcd lists it, on either port and in its database.

use serde::{Deserialize, Serialize};

use crate::base::text::clip;
use crate::base::url::Url;

/// One row of a member list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    #[serde(with = "crate::base::hex_id")]
    pub id: u64,
    /// Empty from `member add` until the member's first start.
    pub name: String,
    pub peer_urls: Vec<Url>,
    pub client_urls: Vec<Url>,
    pub is_learner: bool,
}

impl Listing {
    /// The most members in a list. etcd's authors advise seven.
    pub const MAX: usize = 64;

    /// Keeps what a server may send to a size that fits a result. Unix sockets are left out.
    pub fn new(
        id: u64,
        name: &str,
        peer_urls: &[String],
        client_urls: &[String],
        is_learner: bool,
    ) -> Self {
        let urls = |texts: &[String]| {
            texts
                .iter()
                .filter_map(|text| Url::parse(text).ok())
                .take(8)
                .collect()
        };
        Self {
            id,
            name: clip(name, 253),
            peer_urls: urls(peer_urls),
            client_urls: urls(client_urls),
            is_learner,
        }
    }

    /// Whether the word is exactly its name, its hex ID or one of its peer URLs.
    pub fn is_named(&self, word: &str) -> bool {
        let is_id =
            self.id != 0 && u64::from_str_radix(word.trim_start_matches("0x"), 16) == Ok(self.id);
        let is_at = |url: Url| {
            self.peer_urls
                .iter()
                .any(|own| own.authority() == url.authority())
        };
        self.name == word || is_id || Url::parse(word).is_ok_and(is_at)
    }

    /// About how many bytes it takes in memory.
    pub fn footprint(&self) -> usize {
        let urls = self
            .peer_urls
            .iter()
            .chain(&self.client_urls)
            .map(|url| 96 + url.host.len());
        size_of::<Self>() + self.name.len() + urls.sum::<usize>()
    }
}
