//! Files that etcd would not open, or that do not fit each other.

use super::DAMAGED;
use crate::analysis::{Member, MemberRef, Roster, View};
use crate::formats::storage::damage::{Damage, Flaw};
use crate::rules::rejoin::{Backup, Rejoin, caution};
use crate::rules::{Code, Diagnosis, Finding, Voice, Weight, Words};

#[derive(Debug)]
struct Damaged {
    member: MemberRef,
    damage: Damage,
    remedy: Remedy,
}

#[derive(Debug)]
enum Remedy {
    /// It serves, so what it has can still be saved.
    KeepRunning { etcdctl: String },
    Rejoin {
        others_have_quorum: bool,
        rejoin: Rejoin,
    },
    /// No other member has the data.
    Restore(Backup),
}

pub fn finding(view: &View) -> Option<Finding> {
    let damage = view.evidence.data.contents.seen()?.damage.as_ref()?;
    if !super::is_for_here(view) || !view.files_matter() {
        return None;
    }
    let weight = match damage.flaw {
        // With no entry left, it does not know its members.
        Flaw::LogBehindDatabase { last, term, .. } => {
            Weight::fault_if(last == 0 || leader_knows_better(view, term))
        }
        _ => Weight::Fault,
    };
    let diagnosis = Damaged {
        member: view.local_reference(),
        damage: damage.clone(),
        remedy: remedy(view),
    };
    Some(
        Finding::new(weight, diagnosis)
            .about([view.local_reference()])
            .subject(&damage.path)
            .source(&damage.path),
    )
}

/// The leader of that term remembers what the member has confirmed. A later one sends the lost entries again.
fn leader_knows_better(view: &View, term: u64) -> bool {
    let status = view
        .leader()
        .filter(|leader| !leader.is_local)
        .and_then(Member::status);
    status.is_some_and(|status| status.raft_term.is_some_and(|now| now <= term))
}

fn remedy(view: &View) -> Remedy {
    if view.local_serves() {
        return Remedy::KeepRunning {
            etcdctl: view.etcdctl(),
        };
    }
    if view.members.len() <= 1 && !view.serves() {
        return Remedy::Restore(Backup::of(view));
    }
    let has_live_list = view.roster == Roster::Live;
    let row = match view.local() {
        Some(local) if has_live_list => Some(&local.listing),
        _ => None,
    };
    Remedy::Rejoin {
        others_have_quorum: has_live_list && view.serves(),
        rejoin: Rejoin::with_data(view, row),
    }
}

impl Diagnosis for Damaged {
    fn code(&self) -> &'static Code {
        &DAMAGED
    }

    fn words(&self, _: &Voice) -> Words {
        let summary = format!("the data of {} is damaged: {}", self.member, self.damage);
        match &self.remedy {
            Remedy::KeepRunning { etcdctl } => Words::new(
                summary,
                "Do not restart it, since it may not come back. Replace the member, or restore it if it is the only one. \
                Save a snapshot first, from another member if there is one",
            )
            .command(format!("{etcdctl} snapshot save etcd-backup.db")),
            Remedy::Rejoin { others_have_quorum: true, rejoin } => rejoin.words(summary, &format!("Check the disk. {}", caution(true))),
            Remedy::Rejoin { rejoin, .. } => rejoin.words(
                summary,
                "Check the disk. The others have shown no quorum: change nothing until they do, \
                or restore a snapshot if too few have valid data.",
            ),
            Remedy::Restore(backup) => backup.words(
                summary,
                "No other member is known to have the data, so check the disk and restore your newest snapshot. Before that,",
            ),
        }
    }
}
