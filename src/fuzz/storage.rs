//! etcd's files on disk, and the IDs that it derives.

use super::{Parser, seeds, text};
use crate::formats::listing::Listing;
use crate::formats::storage::tests::{File, log};
use crate::formats::storage::{backend, ids, wal};

pub const PARSERS: &[Parser] = &[
    Parser {
        name: "wal",
        seeds: || {
            vec![
                log(0, 1, 2, &[wal::SNAPSHOT, wal::STATE]),
                log(9, u64::MAX, 300, &[wal::STATE]),
            ]
        },
        run: |bytes| {
            let head = wal::head(bytes).ok()?;
            let longer = wal::head(&[bytes, &[0xff; 9]].concat()).unwrap();
            assert_eq!(
                (head.member_id, head.cluster_id),
                (longer.member_id, longer.cluster_id)
            );
            assert!(longer.is_blank || !head.is_blank);
            Some(())
        },
    },
    Parser {
        name: "bbolt",
        seeds: || {
            [1, 9]
                .map(|per_leaf| {
                    File::of(
                        &[(1, "a".into()), (2, "b".into())].into(),
                        &[3].into(),
                        per_leaf,
                    )
                    .0
                })
                .into()
        },
        run: |bytes| {
            backend::membership(&bytes)
                .ok()
                .map(|read| assert!(read.members.len() <= Listing::MAX))
        },
    },
    Parser {
        name: "ids",
        seeds: || seeds(["a=http://a:2380,b=https://b:2380,a=http://[::1]:2380,"]),
        run: |bytes| {
            let text = text(bytes);
            let (id, reversed) = (
                ids::cluster_id(&text, "t"),
                text.rsplit(',').collect::<Vec<_>>().join(","),
            );
            assert_eq!(id, ids::cluster_id(&reversed, "t"));
            id.map(drop)
        },
    },
];
