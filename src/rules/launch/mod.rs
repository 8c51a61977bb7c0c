//! What stands between good settings and a running etcd: its unit, its container, the kubelet, and files beside them.

mod directories;
mod pod;
mod revocation;
mod service;

use super::{Finding, Topic, Weight};
use crate::analysis::View;

/// Its findings have the codes of other topics.
pub const TOPIC: Topic = Topic {
    check: "config",
    codes: &[],
    findings,
    skipped: super::never_skipped,
};

fn findings(view: &View) -> Vec<Finding> {
    let mut findings = revocation::findings(view);
    if let Some(files) = &view.evidence.instance.files {
        findings.extend(service::findings(view, files));
        findings.extend(pod::findings(view, files));
        findings.extend(directories::findings(view, files));
    }
    findings
        .into_iter()
        .map(|finding| finding.about([view.local_reference()]))
        .collect()
}

/// Of something that stops a start, and does nothing to an etcd that runs.
fn weight(view: &View) -> Weight {
    Weight::fault_if(view.start_matters())
}
