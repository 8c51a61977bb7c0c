//! What the change that `require` asks about would do to the quorum.

use super::{Member, Roster, Target, View};
use crate::base::quorum::{Change, Voters};
use crate::model::{Probe, Require};

/// A member further behind the leader than this is not counted on. etcd's own limit for unapplied entries is the same.
pub const MOST_LAG: u64 = 5_000;

pub struct Forecast<'v, 'a> {
    /// The targets that are yet to be added, removed or restarted.
    pub pending: Vec<Target<'v, 'a>>,
    /// The targets that have been added or removed already.
    pub settled: Vec<Target<'v, 'a>>,
    /// The labels of the removed ones that may be mistakes for members that are there.
    pub doubtful: Vec<String>,
    pub change: Change,
    pub now: Voters,
    /// The voters that stay, and cannot be counted on.
    pub missing: Vec<&'v Member<'a>>,
}

impl<'a> View<'a> {
    /// None unless a change is in question and the members are known.
    pub fn forecast(&self) -> Option<Forecast<'_, 'a>> {
        let params = &self.evidence.params;
        let targets = self
            .targets()
            .ok()
            .filter(|_| params.require.is_change() && self.roster == Roster::Live)?;
        let (pending, settled): (Vec<_>, Vec<_>) =
            targets
                .into_iter()
                .partition(|target| match params.require {
                    Require::SafeToAdd => target.member.is_none(),
                    Require::SafeToRemove => target.member.is_some(),
                    _ => true,
                });
        let is_target = |member: &Member| pending.iter().any(|target| target.is(member));
        // The voters that stay need each other, and from one of them a broken link to another can be seen.
        let stays_here = self
            .local()
            .is_some_and(|local| !is_target(local) && !local.listing.is_learner);
        let is_cut_off = |member: &Member| {
            let is_broken = |probe: &&Probe| probe.answer().is_none() && self.is_telling(probe);
            stays_here
                && !member.is_local
                && !member.peer.is_empty()
                && member.peer.iter().all(is_broken)
        };
        let is_up =
            |member: &Member| self.is_up(member) && (is_target(member) || !is_cut_off(member));
        let touched = Voters {
            all: self.count_voters(is_target).up,
            up: self
                .count_voters(|member| is_target(member) && is_up(member))
                .up,
        };
        let change = match params.require {
            Require::SafeToAdd => Change::Add(if params.learner { 0 } else { pending.len() }),
            Require::SafeToRemove => Change::Remove(touched),
            _ => Change::Restart(touched),
        };
        let missing = self
            .voters()
            .filter(|member| !is_target(member) && !is_up(member))
            .collect();
        let is_doubtful = |target: &&Target| {
            params.require == Require::SafeToRemove && self.may_be_mistaken(target)
        };
        let doubtful = settled
            .iter()
            .filter(is_doubtful)
            .map(|target| target.label.clone())
            .collect();
        Some(Forecast {
            doubtful,
            now: self.count_voters(is_up),
            pending,
            settled,
            change,
            missing,
        })
    }

    /// Whether a member can be counted on: it serves this cluster, and keeps up.
    pub fn is_up(&self, member: &Member) -> bool {
        member.serves()
            && self.lag(member).is_none()
            && !member.replies().any(|probe| self.is_split_off(probe))
    }

    /// How many entries a member is behind the leader, if that is too many.
    pub fn lag(&self, member: &Member) -> Option<u64> {
        // A linearizable read waits for the member to catch up, whatever its status said a moment before.
        let status = member
            .status()
            .filter(|_| !member.replies().any(Probe::served))?;
        // etcd 3.3 does not report what it has applied.
        let reached = if status.applied_index > 0 {
            status.applied_index
        } else {
            status.raft_index
        };
        self.leader()?
            .status()?
            .raft_index
            .checked_sub(reached)
            .filter(|behind| *behind > MOST_LAG)
    }

    /// Whether this host is a newcomer that is yet to be added.
    pub fn is_joining(&self) -> bool {
        self.evidence.params.require == Require::SafeToAdd && self.changes_local()
    }

    /// Whether the change is to this host's own member.
    pub fn changes_local(&self) -> bool {
        self.forecast()
            .is_some_and(|forecast| forecast.pending.iter().any(|target| target.is_local))
    }
}

impl Forecast<'_, '_> {
    pub fn is_safe(&self) -> bool {
        self.now.survive(self.change)
    }

    /// Whether it is safe even if each doubtful name stands for a voter that is up, and that one is removed too.
    pub fn is_safe_if_misnamed(&self) -> bool {
        let Change::Remove(named) = self.change else {
            return true;
        };
        // etcd never removes its last voter.
        let others_up = (self.now.up - named.up).min((self.now.all - named.all).saturating_sub(1));
        let more = self.doubtful.len().min(others_up);
        self.doubtful.is_empty()
            || self.now.survive(Change::Remove(Voters {
                all: named.all + more,
                up: named.up + more,
            }))
    }

    /// Whether it would be safe if so many of the missing voters were up.
    pub fn is_safe_with(&self, more: usize) -> bool {
        Voters {
            up: self.now.up + more,
            ..self.now
        }
        .survive(self.change)
    }

    /// The one addition that etcd allows although it stalls the cluster until the newcomer has started.
    pub fn is_second_voter(&self) -> bool {
        self.now == Voters { all: 1, up: 1 } && self.change == Change::Add(1)
    }
}
