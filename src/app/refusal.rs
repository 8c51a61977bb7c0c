//! The result of a run that ended before anything was judged.

use crate::base::secrets::Secrets;
use crate::collect::host;
use crate::report::outcome::{Local, Outcome};
use crate::rules::Finding;
use crate::verdict::Verdict;

impl Outcome {
    pub fn refused(finding: Finding, secrets: &Secrets) -> Self {
        let local = Local {
            hostname: host::name(),
            ..Local::default()
        };
        Self {
            local,
            ..Self::default()
        }
        .judged(&Verdict::refused(finding), "")
        .cleaned(secrets)
    }
}
