//! A member as etcd lists it, on either port and in its database.

use crate::base::text::clip;
use crate::base::url::Url;

/// One row of a member list.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listing {
    pub id: u64,
    /// Empty from `member add` until the member's first start.
    pub name: String,
    pub peer_urls: Vec<Url>,
    pub client_urls: Vec<Url>,
    pub is_learner: bool,
}

impl Listing {
    /// The most members in a list. etcd's authors advise seven.
    pub const MOST: usize = 64;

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
