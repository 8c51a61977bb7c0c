//! What a rule has to say.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::base::text::{list, unique};

/// A kind of finding, with the text that explains it.
#[derive(Debug)]
pub struct Code {
    pub name: &'static str,
    pub tier: Tier,
    pub retry: Retry,
    pub meaning: &'static str,
    pub detection: &'static str,
    pub remedy: &'static str,
}

/// How deep a finding lies. Of several, the first in this order is the cause and the rest may be its symptoms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    /// `absent` or `quorum_lost` does not hold, whatever else is wrong.
    Gate,
    Input,
    Start,
    Clock,
    Certificate,
    Membership,
    PeerTraffic,
    Refusal,
    Alarm,
    Risk,
    Reach,
    NoQuorum,
    Advice,
}

/// Whether waiting alone can mend it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Retry {
    No,
    /// With the reason.
    Yes(&'static str),
    /// The condition, and then the rule decides.
    If(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    Info,
    /// Suspicious, and nothing fails because of it.
    Warning,
    /// Something fails because of it. It is an error if the requirement is among what fails.
    Fault,
    /// The check fails whatever was required, because it cannot be made as asked.
    Fatal,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub code: &'static Code,
    pub weight: Weight,
    /// What is wrong and where, without a final stop.
    pub summary: String,
    /// Whole sentences.
    pub fix: String,
    /// The labels of the members whose failure it can explain. With none, it can explain any.
    pub members: Vec<String>,
    /// Hosts and files that it is about as well.
    pub subjects: Vec<String>,
    pub source: String,
    pub evidence: Map<String, Value>,
    /// Seconds after which a retry can help.
    pub retry_after: Option<u64>,
    /// It answers what was required, and says nothing of how the cluster is doing.
    pub answers_request: bool,
    /// It would keep the local member from starting or from meeting a peer, whoever it is about.
    pub hinders_start: bool,
    /// Of one that was combined from several alike: a summary and a fix in which only the first speaks.
    pub brief: Option<(String, String)>,
}

/// The usual advice on how long to wait: a few election timeouts.
pub const RETRY_AFTER: u64 = 5;

impl Code {
    /// One that no retry mends.
    pub const fn lasting(
        tier: Tier,
        name: &'static str,
        meaning: &'static str,
        detection: &'static str,
        remedy: &'static str,
    ) -> Self {
        Self {
            name,
            tier,
            retry: Retry::No,
            meaning,
            detection,
            remedy,
        }
    }

    pub fn finding(
        &'static self,
        weight: Weight,
        summary: impl Into<String>,
        fix: impl Into<String>,
    ) -> Finding {
        Finding {
            code: self,
            weight,
            summary: summary.into(),
            fix: fix.into(),
            members: Vec::new(),
            subjects: Vec::new(),
            source: String::new(),
            evidence: Map::new(),
            retry_after: matches!(self.retry, Retry::Yes(_)).then_some(RETRY_AFTER),
            answers_request: self.tier == Tier::Gate,
            hinders_start: matches!(self.tier, Tier::Start | Tier::Clock | Tier::PeerTraffic),
            brief: None,
        }
    }
}

impl std::fmt::Display for Retry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::No => write!(f, "No."),
            Self::Yes(reason) => write!(f, "Yes: {reason}."),
            Self::If(condition) => write!(f, "Only if {condition}."),
        }
    }
}

impl Weight {
    pub fn fault_if(bites: bool) -> Self {
        if bites { Self::Fault } else { Self::Warning }
    }
}

impl Finding {
    pub fn about(mut self, members: impl IntoIterator<Item = String>) -> Self {
        self.members = unique(self.members.into_iter().chain(members));
        self
    }

    pub fn subject(self, subject: impl ToString) -> Self {
        self.subjects([subject])
    }

    pub fn subjects(mut self, subjects: impl IntoIterator<Item = impl ToString>) -> Self {
        self.subjects = unique(
            self.subjects
                .into_iter()
                .chain(subjects.into_iter().map(|subject| subject.to_string())),
        );
        self
    }

    pub fn source(self, source: impl ToString) -> Self {
        Self {
            source: source.to_string(),
            ..self
        }
    }

    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.evidence
            .insert(key.into(), serde_json::to_value(value).unwrap_or_default());
        self
    }

    pub fn retry_if(self, helps: bool) -> Self {
        Self {
            retry_after: helps.then_some(RETRY_AFTER),
            ..self
        }
    }

    pub fn for_request(self) -> Self {
        Self {
            answers_request: true,
            ..self
        }
    }

    pub fn hinders_start_if(self, hinders: bool) -> Self {
        Self {
            hinders_start: self.hinders_start || hinders,
            ..self
        }
    }

    pub fn is(&self, code: &Code) -> bool {
        self.code.name == code.name
    }

    /// The words of its summary, without those that tell whose it is: names, addresses and other numbers.
    fn gist(&self) -> Vec<&str> {
        let is_name = |word: &str| {
            self.members
                .iter()
                .chain(&self.subjects)
                .any(|name| word == name)
        };
        let words = self
            .summary
            .split(' ')
            .map(|word| word.trim_end_matches([',', ':', ';']));
        words
            .filter(|word| !is_name(word) && !word.contains(char::is_numeric))
            .collect()
    }

    /// One finding that says what several of one code say. The first few speak, and all are named as subjects.
    pub fn combine(findings: Vec<Self>) -> Option<Self> {
        const MOST: usize = 3;
        let mut summaries = unique(findings.iter().map(|finding| finding.summary.clone()));
        if summaries.len() > MOST {
            let more = summaries.split_off(MOST).len();
            summaries.push(format!("and {more} more like it"));
        }
        let fixes = unique(findings.iter().map(|finding| finding.fix.clone()));
        let retry_after = findings
            .iter()
            .map(|finding| finding.retry_after)
            .collect::<Option<Vec<_>>>();
        let mut findings = findings.into_iter();
        let mut all = findings.next()?;
        let rest = findings.as_slice();
        let whose = |finding: &Self| {
            finding
                .members
                .iter()
                .chain(&finding.subjects)
                .next()
                .cloned()
        };
        let others: Vec<_> = rest
            .iter()
            .filter_map(whose)
            .filter(|name| Some(name) != whose(&all).as_ref())
            .collect();
        let is_one_mistake =
            summaries.len() > 1 && rest.iter().all(|other| other.gist() == all.gist());
        all.brief = (is_one_mistake && !others.is_empty()).then(|| {
            (
                format!("{}; likewise for {}", all.summary, list(others)),
                all.fix.clone(),
            )
        });
        let (members, subjects): (Vec<_>, Vec<_>) = findings
            .map(|finding| (finding.members, finding.subjects))
            .unzip();
        all = all.about(members.concat()).subjects(subjects.concat());
        all.summary = summaries.join("; ");
        all.fix = fixes[..fixes.len().min(MOST)].join(" ");
        all.retry_after = retry_after.and_then(|waits| waits.into_iter().max());
        Some(all)
    }
}
