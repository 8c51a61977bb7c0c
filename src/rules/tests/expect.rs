//! Assertions on a result. They chain, and show the findings when they fail.

use crate::report::outcome::{Entry, Outcome, word};
use crate::verdict::Severity;

impl Outcome {
    /// It passes without a warning.
    #[track_caller]
    pub fn is_clean(&self) -> &Self {
        self.expect(
            self.rc == 0 && self.warnings.is_empty(),
            "a pass without warnings",
        )
    }

    #[track_caller]
    pub fn passes(&self) -> &Self {
        self.expect(
            self.rc == 0 && !self.failed && self.cause.is_none(),
            "a pass",
        )
    }

    /// It is shown to fail, with this cause.
    #[track_caller]
    pub fn fails(&self, code: &str) -> &Self {
        self.expect(self.rc == 1, "rc 1").blames(code)
    }

    #[track_caller]
    pub fn cannot_tell(&self, code: &str) -> &Self {
        self.expect(self.rc == 2, "rc 2").blames(code)
    }

    #[track_caller]
    pub fn blames(&self, code: &str) -> &Self {
        let is_cause = self.cause.as_ref().is_some_and(|cause| cause.code == code);
        self.expect(self.failed && is_cause, &format!("the cause {code}"))
    }

    #[track_caller]
    pub fn has(&self, severity: Severity, code: &str) -> &Self {
        let found = self
            .findings
            .iter()
            .any(|entry| entry.code == code && entry.severity == severity);
        self.expect(found, &format!("{code} as {severity:?}"))
    }

    #[track_caller]
    pub fn warns(&self, code: &str) -> &Self {
        self.has(Severity::Warning, code)
    }

    #[track_caller]
    pub fn lacks(&self, code: &str) -> &Self {
        self.expect(
            self.findings.iter().all(|entry| entry.code != code),
            &format!("no {code}"),
        )
    }

    /// The cause's, or else the first finding's, summary or fix has this text.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        let has = |entry: &Entry| entry.summary.contains(text) || entry.fix.contains(text);
        self.expect(
            self.cause
                .as_ref()
                .or(self.findings.first())
                .is_some_and(has),
            &format!("the words '{text}'"),
        )
    }

    /// Of the members, the first finding names exactly these.
    #[track_caller]
    pub fn names(&self, names: &str) -> &Self {
        let is_named = |name: &&str| {
            self.findings[0]
                .subjects
                .iter()
                .any(|subject| subject == name)
        };
        let named: Vec<_> = self
            .members
            .iter()
            .map(|row| row.name.as_str())
            .filter(is_named)
            .collect();
        self.expect(named.join(" ") == names, &format!("the subjects {names}"))
    }

    #[track_caller]
    pub fn retries(&self, advised: bool) -> &Self {
        let agrees = self.retry.advised == advised && self.retry.after.is_some() == advised;
        self.expect(agrees, &format!("retry.advised {advised}"))
    }

    #[track_caller]
    pub fn stands(&self, state: &str, quorum: &str) -> &Self {
        self.expect(
            word(self.state) == state && word(self.quorum) == quorum,
            &format!("{state}, quorum {quorum}"),
        )
    }

    #[track_caller]
    pub fn checked(&self, check: &str, status: &str) -> &Self {
        self.expect(
            self.checks[check]["status"] == status,
            &format!("the {check} check {status}"),
        )
    }

    pub fn digest(&self) -> String {
        let line = |entry: &Entry| {
            format!(
                "\n  {:?} {} {:?}: {}. {}",
                entry.severity, entry.code, entry.subjects, entry.summary, entry.fix
            )
        };
        let findings: String = self.findings.iter().map(line).collect();
        format!(
            "rc {}, {:?}, quorum {:?}, retry {:?}{findings}",
            self.rc, self.state, self.quorum, self.retry.after
        )
    }

    #[track_caller]
    fn expect(&self, holds: bool, wanted: &str) -> &Self {
        assert!(holds, "expected {wanted}, and got {}", self.digest());
        self
    }
}
