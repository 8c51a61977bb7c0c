//! Lists as people and Ansible write them in one string.

/// Splits `a, b,` and a printed Python or JSON list alike. `[::1]:2379` is an address, not a list.
pub fn split_list(text: &str) -> Vec<String> {
    let text = text.trim_start_matches('\u{feff}').trim();
    let inner = text
        .strip_prefix('[')
        .and_then(|text| text.strip_suffix(']'));
    let is_address = |inner: &str| {
        inner
            .split(']')
            .next()
            .is_some_and(|ip| ip.parse::<std::net::Ipv6Addr>().is_ok())
    };
    let items = inner
        .filter(|inner| !is_address(inner))
        .unwrap_or(text)
        .split([',', '\n']);
    items
        .map(|item| item.trim().trim_matches(['\'', '"']).trim().to_owned())
        .filter(|item| !item.is_empty())
        .collect()
}

/// The same, where a space parts items too.
pub fn split_urls(text: &str) -> Vec<String> {
    split_list(text)
        .iter()
        .flat_map(|item| item.split_whitespace())
        .map(String::from)
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn bracketed_addresses_are_not_lists() {
        assert_eq!(split_list("[::1]"), ["[::1]"]);
        assert_eq!(split_list("[::1]:2379,[::2]"), ["[::1]:2379", "[::2]"]);
        assert_eq!(split_list("['[::1]:2379']"), ["[::1]:2379"]);
        assert!(split_list("[]").is_empty());
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn every_spelling_of_a_list_gives_its_items(items in prop::collection::vec("[g-z][a-z0-9:/.]{0,8}", 0..5)) {
            let json = format!("{items:?}");
            for text in [items.join(","), items.join(" , ") + ",", json.replace('"', "'"), json] {
                prop_assert_eq!(&split_list(&text), &items);
            }
        }
    }
}
