//! The result, as Ansible and `--json` print it. Every key is present on every path.

use super::length;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::facts::Facts;
use crate::analysis::{Health, Member, Quorum, Roster, State, View};
use crate::base::secrets::Secrets;
use crate::base::text::{count, printable};
use crate::rules::finding::{Finding, Retry};
use crate::rules::{self, clock};
use crate::verdict::{Rc, Severity, Verdict};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub failed: bool,
    pub changed: bool,
    pub rc: u8,
    pub msg: String,
    pub state: State,
    pub quorum: Quorum,
    pub cause: Option<Entry>,
    pub retry: Advice,
    pub findings: Vec<Entry>,
    pub warnings: Vec<String>,
    /// By name, in the order that they are shown.
    pub checks: Map<String, Value>,
    pub cluster: Cluster,
    pub members: Vec<Row>,
    pub targets: Vec<Row>,
    pub local: Local,
}

/// A finding.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub code: String,
    pub severity: Severity,
    pub summary: String,
    pub fix: String,
    pub subjects: Vec<String>,
    pub source: Option<String>,
    pub evidence: Map<String, Value>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Advice {
    pub advised: bool,
    pub after: Option<u64>,
    pub reason: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Cluster {
    pub id: Option<String>,
    pub leader: Option<String>,
    pub voters: Option<usize>,
    pub fault_tolerance: Option<usize>,
}

/// A member.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Row {
    pub name: String,
    pub id: Option<String>,
    pub peer_urls: Vec<String>,
    pub client_urls: Vec<String>,
    pub is_leader: bool,
    pub is_learner: bool,
    pub health: Health,
    pub version: Option<String>,
    pub latency_ms: Option<f64>,
    pub db_size_bytes: Option<u64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Local {
    pub hostname: String,
    pub name: Option<String>,
    pub is_member: Option<bool>,
    pub has_data: Option<bool>,
    pub clock_offset: Option<f64>,
    pub clock_reference: Option<String>,
    pub config: Option<String>,
    pub facts: Facts,
}

impl Outcome {
    pub fn of(view: &View) -> Self {
        let evidence = view.evidence;
        let is_live = view.roster == Roster::Live;
        let voters = view.count_voters(|member| view.is_up(member));
        let targets = view.targets().ok().filter(|_| {
            evidence.params.require.has_targets() || !evidence.params.member.is_empty()
        });
        let reference = clock::reference(view);
        let verdict = Verdict::of(view);
        let facts = Self {
            quorum: view.quorum(),
            cluster: Cluster {
                id: view.cluster_id.map(hex),
                leader: view.leader().map(Member::label),
                voters: is_live.then_some(voters.all),
                fault_tolerance: (is_live && !view.voters().any(Member::is_unseen))
                    .then(|| voters.tolerance()),
            },
            members: view
                .members
                .iter()
                .map(|member| Row::of(view, member))
                .collect(),
            targets: targets
                .iter()
                .flatten()
                .filter_map(|target| Some(Row::of(view, target.member?)))
                .collect(),
            local: Local {
                hostname: evidence.host.name.clone(),
                name: (view
                    .local()
                    .map(|member| member.listing.name.clone())
                    .filter(|name| is_live && !name.is_empty()))
                .or_else(|| {
                    evidence
                        .settings()
                        .map(|settings| settings.value("name").into())
                }),
                is_member: is_live.then(|| view.local().is_some()),
                has_data: evidence.has_data(),
                clock_offset: reference
                    .as_ref()
                    .map(|reference| clock::round(reference.offset.seconds)),
                clock_reference: (reference.map(|reference| reference.name)).or_else(|| {
                    (evidence.clock.synchronised == Some(true)).then(|| "the kernel".into())
                }),
                config: evidence.settings().map(|settings| settings.source.clone()),
                facts: Facts::of(view, &verdict),
            },
            ..Self::default()
        };
        facts
            .judged(&verdict, evidence.params.require.name())
            .cleaned(&evidence.secrets)
    }

    /// Adds a verdict to the facts.
    pub fn judged(mut self, verdict: &Verdict, require: &str) -> Self {
        self.findings = verdict
            .findings
            .iter()
            .map(|(severity, finding)| Entry::of(*severity, finding))
            .collect();
        (self.rc, self.failed, self.state) =
            (verdict.rc as u8, verdict.rc != Rc::Holds, verdict.state);
        self.retry = Advice::of(verdict.cause());
        self.checks = verdict
            .checks
            .iter()
            .map(|(name, skipped)| (name.to_string(), check(verdict, name, skipped)))
            .collect();
        self.quote_findings();
        match self.failed {
            true => length::shorten(&mut self, verdict),
            false => self.msg = self.headline(verdict, require),
        }
        self
    }

    /// Fills the keys that repeat a finding.
    pub(super) fn quote_findings(&mut self) {
        let warnings = self
            .findings
            .iter()
            .filter(|entry| entry.severity == Severity::Warning);
        self.warnings = warnings.map(|entry| entry.summary.clone()).collect();
        self.cause = self.findings.first().filter(|_| self.failed).cloned();
        if let Some(Entry {
            code, summary, fix, ..
        }) = &self.cause
        {
            self.msg = format!(
                "{code}: {summary}{} {fix}",
                if summary.ends_with(['?', '.']) {
                    ""
                } else {
                    "."
                }
            );
        }
    }

    fn headline(&self, verdict: &Verdict, require: &str) -> String {
        let mut line = match self.state {
            State::Absent => "there is no etcd cluster here yet".into(),
            State::Unknown => "no etcd cluster was seen".into(),
            state => format!("etcd is {}", word(state)),
        };
        if let (Some(voters), Some(leader)) = (self.cluster.voters, &self.cluster.leader) {
            line.push_str(&format!(": {}, leader {leader}", count(voters, "voter")));
            line.extend(
                self.cluster
                    .fault_tolerance
                    .map(|tolerance| format!(", {tolerance} can fail")),
            );
        }
        if self.state == State::Healthy && self.cluster.fault_tolerance.is_none() {
            line.push_str("; not every member could be asked");
        }
        if self.state == State::Healthy
            && self
                .checks
                .get("alarms")
                .is_some_and(|check| check["status"] == "skipped")
        {
            line.push_str("; alarms could not be checked");
        }
        if require == "startable" && self.local.config.is_none() {
            line.push_str("; no etcd settings were found, so only the host was checked");
        }
        if require == "safe_to_restart"
            && !self.targets.iter().any(|row| {
                self.local.config.is_some() && Some(&row.name) == self.local.name.as_ref()
            })
        {
            line.push_str("; its settings were not seen from here");
        }
        if require != "healthy" {
            line = format!("{require} holds; {line}");
        }
        for (_, note) in verdict
            .findings
            .iter()
            .filter(|(_, finding)| finding.answers_request)
        {
            line.push_str(&format!(
                "; {}",
                note.summary.split(": ").next().unwrap_or_default()
            ));
        }
        if !self.warnings.is_empty() {
            line.push_str(&format!(" ({})", count(self.warnings.len(), "warning")));
        }
        line
    }

    /// Masks secrets and spells out control characters, in all text that may come from a file or a server.
    pub fn cleaned(self, secrets: &Secrets) -> Self {
        fn clean(value: &mut Value, secrets: &Secrets) {
            match value {
                Value::String(text) => *text = printable(&secrets.mask(text)),
                Value::Array(items) => items.iter_mut().for_each(|item| clean(item, secrets)),
                // A password that happens to be one of our own words must not change what playbooks branch on.
                // The check that is named `quorum` is no such word.
                Value::Object(entries) => (entries.iter_mut())
                    .filter(|(key, item)| {
                        let words = [
                            "code", "severity", "state", "quorum", "health", "status", "require",
                            "faults",
                        ];
                        item.is_object() || !words.contains(&key.as_str())
                    })
                    .for_each(|(_, item)| clean(item, secrets)),
                _ => {}
            }
        }
        let mut value = serde_json::to_value(self).unwrap_or_default();
        clean(&mut value, secrets);
        serde_json::from_value(value).unwrap_or_else(|_| Self {
            failed: true,
            rc: Rc::CannotTell as u8,
            ..Self::default()
        })
    }
}

impl Entry {
    fn of(severity: Severity, finding: &Finding) -> Self {
        Self {
            code: finding.code.name.into(),
            severity,
            summary: finding.summary.clone(),
            fix: finding.fix.clone(),
            subjects: crate::base::text::unique(
                finding.members.iter().chain(&finding.subjects).cloned(),
            ),
            source: Some(finding.source.clone()).filter(|source| !source.is_empty()),
            evidence: finding.evidence.clone(),
        }
    }
}

impl Advice {
    fn of(cause: Option<&Finding>) -> Self {
        let after = cause.and_then(|cause| cause.retry_after);
        let reason = match (cause.map(|cause| cause.code.retry), after) {
            (None, _) => "the requirement holds",
            (Some(Retry::Yes(reason) | Retry::If(reason)), Some(_)) => reason,
            (Some(Retry::No), Some(_)) => "waiting may mend it",
            (Some(_), None) => "waiting will not mend it",
        };
        Self {
            advised: after.is_some(),
            after,
            reason: reason.into(),
        }
    }
}

impl Row {
    /// Its name; until its first start it has only a peer URL.
    pub fn label(&self) -> String {
        Some(&self.name)
            .filter(|name| !name.is_empty())
            .or(self.peer_urls.first())
            .cloned()
            .unwrap_or_default()
    }

    fn of(view: &View, member: &Member) -> Self {
        let texts = |urls: &[crate::base::url::Url]| urls.iter().map(ToString::to_string).collect();
        let quickest = member
            .replies()
            .filter(|probe| probe.done)
            .map(|probe| probe.elapsed)
            .min();
        Self {
            name: member.listing.name.clone(),
            id: member.id().map(hex),
            peer_urls: texts(&member.listing.peer_urls),
            client_urls: texts(&member.listing.client_urls),
            is_leader: view
                .leader()
                .is_some_and(|leader| std::ptr::eq(leader, member)),
            is_learner: member.listing.is_learner,
            health: member.health(),
            version: member.status().map(|status| status.version.clone()),
            latency_ms: quickest.map(|elapsed| (elapsed.as_secs_f64() * 1e4).round() / 10.0),
            db_size_bytes: member.status().map(|status| status.db_size),
        }
    }
}

fn check(verdict: &Verdict, name: &str, skipped: &Option<String>) -> Value {
    let own = verdict.findings.iter().filter(|(_, finding)| {
        rules::check_of(finding.code) == name && finding.source != "fail_on"
    });
    match (own.map(|(severity, _)| *severity).min(), skipped) {
        (Some(Severity::Error), _) => serde_json::json!({"status": "failed"}),
        (Some(Severity::Warning), _) => serde_json::json!({"status": "warned"}),
        (_, Some(reason)) => serde_json::json!({"status": "skipped", "reason": reason}),
        (_, None) => serde_json::json!({"status": "passed"}),
    }
}

/// As the result spells it.
pub fn word(value: impl Serialize) -> String {
    serde_json::to_value(value)
        .ok()
        .and_then(|value| value.as_str().map(String::from))
        .unwrap_or_default()
}

fn hex(id: u64) -> String {
    format!("{id:x}")
}
