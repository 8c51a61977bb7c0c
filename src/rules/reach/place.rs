//! Where probes went, as findings name it.

use std::fmt;

use crate::analysis::{MemberRef, View};
use crate::base::text::list;
use crate::base::url::Url;
use crate::model::Probe;
use crate::rules::Voice;

/// One port. It prints as "etcd1 (10.0.0.1:2379)", or as the address alone.
#[derive(Clone, Debug)]
pub struct Place {
    pub member: MemberRef,
    pub url: Url,
    label: String,
}

/// Several ports, with each member once. It prints as a list.
#[derive(Clone, Debug)]
pub struct Places(Vec<Place>);

impl Place {
    pub fn of(view: &View, probe: &Probe) -> Self {
        Self {
            member: view.reference_for(probe),
            url: probe.url.clone(),
            label: view.place(probe),
        }
    }
}

impl Places {
    pub fn of(view: &View, probes: &[&Probe]) -> Self {
        let mut places: Vec<Place> = Vec::new();
        for probe in probes {
            let place = Place::of(view, probe);
            if places.iter().all(|known| known.member != place.member) {
                places.push(place);
            }
        }
        Self(places)
    }

    pub fn members(&self) -> Vec<MemberRef> {
        self.0.iter().map(|place| place.member.clone()).collect()
    }

    /// Their hosts alone, as a list.
    pub fn hosts(&self) -> String {
        list(self.0.iter().map(|place| &place.url.host))
    }

    /// The same, without the hosts whose own results are in the report.
    pub fn hosts_not_heard(&self, voice: &Voice) -> String {
        let not_heard = self
            .0
            .iter()
            .filter(|place| voice.host_of(&place.member).is_none());
        list(not_heard.map(|place| &place.url.host))
    }

    /// The list, and then the form of the verb that agrees with it.
    pub fn with_verb(&self, singular: &str, plural: &str) -> String {
        let verb = if self.0.len() == 1 { singular } else { plural };
        format!("{self} {verb}")
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}

impl fmt::Display for Places {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&list(&self.0))
    }
}
