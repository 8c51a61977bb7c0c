//! What a member's metrics say of the traffic from its peers.

use std::collections::BTreeMap;

use super::counters::Line;

#[derive(Debug, Default)]
pub struct PeerTraffic {
    /// Bytes of raft messages, by their sender. A follower answers each of its leader's heartbeats.
    received: BTreeMap<u64, u64>,
    connected: BTreeMap<u64, bool>,
}

impl PeerTraffic {
    pub fn parse(page: &str) -> Self {
        let mut traffic = Self::default();
        for line in page.lines().filter_map(Line::parse) {
            match line.name {
                "etcd_network_peer_received_bytes_total" => {
                    // The messages that only keep a connection open have no sender.
                    let sender = line.member("From").filter(|id| *id != 0);
                    traffic
                        .received
                        .extend(sender.map(|id| (id, line.value as u64)));
                }
                "etcd_network_active_peers" => {
                    let peer = line.member("Remote");
                    traffic
                        .connected
                        .extend(peer.map(|id| (id, line.value > 0.0)));
                }
                _ => {}
            }
        }
        traffic
    }

    /// Whether nothing came from this peer since `earlier`, while something came from another.
    pub fn lacks_only(&self, peer: u64, earlier: &Self) -> bool {
        let has_grown = |(id, bytes): (&u64, &u64)| {
            earlier
                .received
                .get(id)
                .is_some_and(|before| bytes > before)
        };
        self.received.get(&peer) == earlier.received.get(&peer)
            && self.received.iter().any(has_grown)
    }

    pub fn is_disconnected(&self, peer: u64) -> bool {
        self.connected.get(&peer) == Some(&false)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// With the bytes from nobody, from b and from c.
    fn page([nobody, b, c]: [u32; 3]) -> PeerTraffic {
        PeerTraffic::parse(&format!(
            "# HELP etcd_network_active_peers The current number\n\
             etcd_network_active_peers{{Local=\"a\",Remote=\"b\"}} 1\n\
             etcd_network_active_peers{{Local=\"a\",Remote=\"c\"}} 0\n\
             etcd_network_peer_received_bytes_total{{From=\"0\"}} {nobody}\n\
             etcd_network_peer_received_bytes_total{{From=\"b\"}} {b}\n\
             etcd_network_peer_received_bytes_total{{From=\"c\"}} {:e}\n",
            f64::from(c)
        ))
    }

    #[test]
    fn only_a_peer_at_zero_is_disconnected() {
        assert_eq!(
            [0xb, 0xc, 0xd].map(|peer| page([0; 3]).is_disconnected(peer)),
            [false, true, false]
        );
    }

    #[test]
    fn a_page_without_the_counters_shows_nothing() {
        let empty = PeerTraffic::parse("404 page not found");
        assert!(!empty.lacks_only(0xc, &empty) && !page([1, 2, 3]).lacks_only(0xd, &empty));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn a_peer_is_missed_only_while_another_is_heard(
            before in prop::array::uniform3(0..u32::MAX - 2),
            more in prop::array::uniform3(0..3u32),
        ) {
            let after = page(std::array::from_fn(|index| before[index] + more[index]));
            prop_assert_eq!(after.lacks_only(0xc, &page(before)), more[1] > 0 && more[2] == 0);
        }
    }
}
