//! Released functions and constants that the crate itself no longer needs, made of what took their place.

use crate::analysis::{HostSummary, Member, MemberSummary, Quorum, State, Survey, View};
use crate::formats::listing::Listing;
use crate::model::{Params, Probe};
use crate::report::facts::Facts;
use crate::rules::{Code, Depth, Effect, Finding, Retry, Voice};
use crate::verdict::{Rc, Verdict, severity};

pub mod reach {
    pub const LOOK_THERE: &str = "Start etcd there. If it does not stay up, run etcd_health on";
}

pub mod clock {
    pub use crate::analysis::CONTROLLER_MARGIN;
    use crate::analysis::View;
    use crate::model::Offset;

    pub struct Reference {
        pub name: String,
        pub offset: Offset,
    }

    pub fn reference(view: &View) -> Option<Reference> {
        let reference = view.clock_reference()?;
        Some(Reference {
            name: reference.source.to_string(),
            offset: reference.offset,
        })
    }
}

pub mod host {
    use std::time::{Duration, Instant};

    use crate::collect::host;
    use crate::model::Listener;

    const AMPLE: Duration = Duration::from_secs(3600);

    pub fn listeners(ports: &[u16]) -> Option<Vec<Listener>> {
        host::listeners_until(ports, Instant::now() + AMPLE)
    }

    pub fn is_dialled(ports: &[u16], started: f64) -> Option<bool> {
        host::is_dialled_until(ports, started, Instant::now() + AMPLE)
    }
}

pub mod log {
    use std::time::Duration;

    use crate::base::secrets::Secrets;
    use crate::formats::settings::Log;
    use crate::model::FatalLogLine;

    pub fn last_words(log: &Log, secrets: &Secrets) -> Option<FatalLogLine> {
        crate::collect::log::last_words_within(log, secrets, Duration::MAX)
    }
}

pub mod pki {
    use crate::formats::pki::{self, Certificate, PrivateKey};

    pub fn read_authorities(text: &[u8]) -> Result<Vec<Certificate>, String> {
        pki::read_authorities(text).map_err(|error| error.to_string())
    }

    pub fn read_certificates(text: &[u8]) -> Result<Vec<Certificate>, String> {
        pki::read_certificates(text).map_err(|error| error.to_string())
    }

    pub fn read_key(text: &[u8]) -> Result<PrivateKey, String> {
        pki::read_key(text).map_err(|error| error.to_string())
    }
}

pub mod sntp {
    use std::net::SocketAddr;

    use crate::collect::sntp;
    use crate::formats::sntp::Reading;

    pub async fn ask(server: SocketAddr) -> Result<Reading, String> {
        sntp::ask(server).await.map_err(|error| error.to_string())
    }
}

pub mod storage {
    use std::fs::File;

    use crate::formats::storage::backend::{self, Membership};
    use crate::formats::storage::wal::{self, Head};

    pub fn head(bytes: &[u8]) -> Option<Head> {
        wal::head(bytes).ok()
    }

    pub fn membership(bytes: &[u8]) -> Option<Membership> {
        backend::membership(&bytes).ok()
    }

    pub fn membership_in(file: &File) -> Option<Membership> {
        backend::membership(file).ok()
    }
}

pub mod cluster {
    use crate::analysis::{MemberKey, MemberRef};
    use crate::rules::across::Gate;
    use crate::rules::{Finding, Weight};

    pub fn still_serves(members: impl Iterator<Item = String>) -> Finding {
        Finding::new(
            Weight::Fault,
            Gate::StillServes {
                members: members.collect(),
            },
        )
    }

    pub fn may_serve(possible: Vec<String>) -> Finding {
        if possible.is_empty() {
            return Finding::new(Weight::Fault, Gate::NoMemberList);
        }
        let voter = |label: String| MemberRef {
            key: MemberKey::Configured(label.clone()),
            label,
        };
        let voters: Vec<_> = possible.into_iter().map(voter).collect();
        let gate = Gate::MayServe {
            voters: voters.clone(),
            assumed_and_alive: Vec::new(),
            assumed_and_unlisted: Vec::new(),
        };
        Finding::new(Weight::Fault, gate).about(voters)
    }
}

pub mod values {
    use crate::formats::settings::flags::Kind;
    use crate::formats::settings::values;

    pub fn check(flag: &str, kind: Kind, value: &str) -> Result<(), String> {
        values::check(flag, kind, value).map_err(|why| why.to_string())
    }

    pub fn check_url(url: &str, binds: bool) -> Result<(), String> {
        values::check_url(url, binds).map_err(|why| why.clause().into())
    }
}

#[doc(hidden)]
impl Code {
    pub const fn lasting(
        depth: Depth,
        name: &'static str,
        meaning: &'static str,
        detection: &'static str,
        remedy: &'static str,
    ) -> Self {
        Self {
            name,
            depth,
            effect: Effect::Symptom,
            retry: Retry::No,
            meaning,
            detection,
            remedy,
        }
    }
}

#[doc(hidden)]
impl Finding {
    pub fn combine(findings: Vec<Self>) -> Option<Self> {
        let first = findings.first()?;
        let words: Vec<_> = findings
            .iter()
            .map(|finding| finding.words(&Voice::ONE_HOST))
            .collect();
        let summaries: Vec<_> = words.iter().map(|words| words.summary.as_str()).collect();
        let fixes: Vec<_> = words.iter().map(|words| words.fix_with_command()).collect();
        let all = first
            .code
            .finding(first.weight, summaries.join("; "), fixes.join(" "))
            .source(&first.source);
        let all = all.about(findings.iter().flat_map(|finding| finding.members.clone()));
        Some(all.subjects(findings.iter().flat_map(|finding| &finding.subjects)))
    }
}

#[doc(hidden)]
impl Verdict {
    pub fn settle(
        params: &Params,
        rc: Rc,
        state: State,
        findings: Vec<(bool, Finding)>,
        checks: Vec<(&'static str, Option<String>)>,
    ) -> Self {
        let marked = findings.into_iter().map(|(is_obstacle, mut finding)| {
            finding.is_obstacle = is_obstacle;
            finding
        });
        let (rc, findings) = severity::assign(params, rc, marked.collect(), &checks);
        Self {
            rc,
            state,
            quorum: Quorum::Unknown,
            findings,
            checks,
        }
    }
}

#[doc(hidden)]
impl View<'_> {
    pub fn quorum(&self) -> Quorum {
        with_survey(self, |survey| survey.quorum())
    }

    pub fn is_ruled_out(&self, member: &Member) -> bool {
        with_survey(self, |survey| {
            survey.is_ruled_out(&MemberSummary::of(self, member))
        })
    }

    pub fn is_telling(&self, probe: &Probe) -> bool {
        self.failure_is_conclusive(probe)
    }

    pub fn local_label(&self) -> String {
        self.local_reference().label
    }

    pub fn label(&self, probe: &Probe) -> String {
        self.reference_for(probe).label
    }
}

#[doc(hidden)]
impl Member<'_> {
    pub fn label(&self) -> String {
        self.reference().label
    }
}

#[doc(hidden)]
impl Listing {
    pub const MOST: usize = Self::MAX;
}

#[doc(hidden)]
impl Facts {
    pub fn of(view: &View, verdict: &Verdict) -> Self {
        with_survey(view, |survey| Self::of_host(survey, verdict))
    }
}

fn with_survey<T>(view: &View, read: impl FnOnce(&Survey) -> T) -> T {
    let summary = HostSummary::of(view);
    read(&Survey {
        params: &view.evidence.params,
        hosts: vec![&summary],
        missing: &[],
    })
}
