//! Puts findings into words: one paragraph for each code and severity, with what several hosts saw told once.

use serde_json::{Map, Value};

use crate::analysis::{MemberRef, Quorum};
use crate::base::text::{list, unique};
use crate::model::Step;
use crate::rules::{Code, Finding, Voice, Weight, Words};
use crate::steps::{self, Heard};
use crate::verdict::{Severity, Verdict};

/// The most findings that speak in one paragraph. All are named as subjects.
const MAX_SPEAKERS: usize = 3;

pub struct Paragraph {
    pub code: &'static Code,
    pub severity: Severity,
    /// It is info by nature, not because of `ignore`.
    pub is_note: bool,
    pub answers_request: bool,
    /// Never empty.
    sentences: Vec<Words>,
    /// If all are one mistake: where else it was made.
    repeated_for: Vec<String>,
    pub subjects: Vec<String>,
    pub source: Option<String>,
    pub evidence: Map<String, Value>,
    pub steps: Vec<Step>,
}

/// A finding, and the hosts that saw the same.
struct Sighting<'f> {
    severity: Severity,
    finding: &'f Finding,
    summary: String,
    hosts: Vec<&'f str>,
}

/// `heard` has each host's own member and its name, if there are several hosts.
pub fn all(verdict: &Verdict, heard: &[(MemberRef, String)], hosts: &[Heard]) -> Vec<Paragraph> {
    let mut groups: Vec<Vec<Sighting>> = Vec::new();
    for sighting in sightings(verdict) {
        let belongs = |first: &Sighting| {
            first.severity == sighting.severity && first.finding.is(sighting.finding.code)
        };
        match groups.iter_mut().find(|group| belongs(&group[0])) {
            Some(group) => group.push(sighting),
            None => groups.push(vec![sighting]),
        }
    }
    groups
        .iter()
        .map(|group| Paragraph::of(group, heard, hosts, verdict.quorum))
        .collect()
}

/// The first host to report something speaks for those that would say the same.
fn sightings(verdict: &Verdict) -> Vec<Sighting<'_>> {
    let mut sightings: Vec<Sighting> = Vec::new();
    for (severity, finding) in &verdict.findings {
        let summary = finding.words(&Voice::ONE_HOST).summary;
        let host = finding.seen_on.as_deref();
        let says_the_same = |earlier: &&mut Sighting| {
            host.is_some()
                && !earlier.hosts.is_empty()
                && earlier.finding.is(finding.code)
                && earlier.summary == summary
        };
        match sightings.iter_mut().find(says_the_same) {
            Some(earlier) => earlier.hosts.extend(host),
            None => sightings.push(Sighting {
                severity: *severity,
                finding,
                summary,
                hosts: host.into_iter().collect(),
            }),
        }
    }
    sightings
}

impl Sighting<'_> {
    fn words(&self, heard: &[(MemberRef, String)]) -> Words {
        let Some(speaker) = self.hosts.first() else {
            return self.finding.words(&Voice {
                heard,
                ..Voice::ONE_HOST
            });
        };
        let hosts = list(&self.hosts);
        let is_about_own_member = heard
            .iter()
            .any(|(own, host)| host == speaker && self.finding.members.contains(own));
        let (place, here) = if !self.finding.code.effect.is_cluster_wide() {
            (format!("on {hosts}: "), hosts.as_str())
        } else if is_about_own_member {
            (format!("on {speaker}: "), *speaker)
        } else if heard.len() > 1 && unique(&self.hosts).len() == heard.len() {
            (String::new(), *speaker)
        } else {
            (format!("seen from {hosts}: "), hosts.as_str())
        };
        let words = self.finding.words(&Voice { here, heard });
        Words {
            summary: place + &words.summary,
            ..words
        }
    }

    /// The hosts to fix come first.
    fn subjects(&self, heard: &[(MemberRef, String)]) -> Vec<String> {
        let (finding, voice) = (
            self.finding,
            Voice {
                heard,
                ..Voice::ONE_HOST
            },
        );
        let members = finding.members.iter().map(|member| member.label.as_str());
        let mut subjects = Vec::new();
        if !self.hosts.is_empty() {
            if !finding.code.effect.is_cluster_wide() {
                subjects.extend(&self.hosts);
            }
            subjects.extend(
                finding
                    .members
                    .iter()
                    .filter_map(|member| voice.host_of(member)),
            );
        }
        subjects.extend(members.chain(finding.subjects.iter().map(String::as_str)));
        subjects.into_iter().map(String::from).collect()
    }
}

impl Paragraph {
    fn of(
        group: &[Sighting],
        heard: &[(MemberRef, String)],
        hosts: &[Heard],
        quorum: Quorum,
    ) -> Self {
        let first = group[0].finding;
        let subjects: Vec<_> = group
            .iter()
            .map(|sighting| sighting.subjects(heard))
            .collect();
        let mut repeated_for = Vec::new();
        if group.iter().all(|other| other.finding.is_like(first)) {
            let places = unique(subjects.iter().filter_map(|subjects| subjects.first()));
            repeated_for.extend(places.into_iter().skip(1).cloned());
        }
        let source = match &first.seen_on {
            _ if first.source.is_empty() => None,
            Some(host) => Some(format!("{} on {host}", first.source)),
            None => Some(first.source.clone()),
        };
        Self {
            code: first.code,
            severity: group[0].severity,
            is_note: first.weight == Weight::Info,
            answers_request: first.answers_request,
            sentences: group.iter().map(|sighting| sighting.words(heard)).collect(),
            repeated_for,
            subjects: unique(subjects.concat()),
            source,
            evidence: first.evidence.clone(),
            steps: steps::of(
                &group
                    .iter()
                    .map(|sighting| sighting.finding)
                    .collect::<Vec<_>>(),
                hosts,
                quorum,
            ),
        }
    }

    pub fn first(&self) -> &Words {
        &self.sentences[0]
    }

    pub fn summary(&self, tell_once: bool) -> String {
        let mut summaries = unique(self.sentences.iter().map(|words| words.summary.clone()));
        if tell_once && summaries.len() > 1 && !self.repeated_for.is_empty() {
            return format!(
                "{}; likewise for {}",
                summaries[0],
                list(&self.repeated_for)
            );
        }
        if summaries.len() > MAX_SPEAKERS {
            let more = summaries.split_off(MAX_SPEAKERS).len();
            summaries.push(format!("and {more} more like it"));
        }
        summaries.join("; ")
    }

    pub fn fix(&self, tell_once: bool) -> String {
        let mut fixes = unique(self.sentences.iter().map(Words::fix_with_command));
        fixes.truncate(if tell_once && !self.repeated_for.is_empty() {
            1
        } else {
            MAX_SPEAKERS
        });
        fixes.join(" ")
    }
}
