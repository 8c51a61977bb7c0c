//! Restarts that load changed settings or a changed CA, one member at a time.

use super::Site;
use crate::analysis::Member;
use crate::base::text::{list, unique};
use crate::base::url::Url;
use crate::model::Step;
use crate::rules::Finding;
use crate::rules::certificates::rotation;

/// The members that the findings name, if the cluster can spare each.
pub fn pending(findings: &[&Finding], site: &Site) -> Option<Vec<Step>> {
    let is_named = |member: &Member| {
        findings
            .iter()
            .any(|finding| finding.members.contains(&member.reference()))
    };
    let members: Vec<_> = site
        .serving_in_turn()
        .into_iter()
        .filter(|member| is_named(member))
        .collect();
    if members.is_empty() {
        return None;
    }
    let would_start = members
        .iter()
        .all(|member| site.would_start(&member.reference(), &[]));
    if !would_start || !site.view.has_no_broken_link() {
        return None;
    }
    in_turn(site, &members)
}

/// While a restart would shut out a certificate that is in use, every member has to trust both CAs first.
pub fn rotate_ca(_: &[&Finding], site: &Site) -> Option<Vec<Step>> {
    let advice: Vec<_> = site
        .each_host()
        .filter_map(|host| rotation::advice(host.view))
        .collect();
    if !advice.iter().any(|advice| advice.is_incomplete) {
        return None;
    }
    let paths = list(unique(advice.iter().flat_map(|advice| &advice.paths)));
    let mut steps = Vec::new();
    for member in &site.view.members {
        let what = format!(
            "Put both the old and the new CA in {paths}. Restart nothing before every member has both."
        );
        steps.push(Step::by_hand(&member.reference().label, what));
    }
    let here = site.here();
    // A host that has only the new CA cannot talk to the members, so the restarts are planned from another.
    let would_start = |member: &Member| {
        site.would_start(
            &member.reference(),
            &["cert_untrusted", "client_cert_rejected"],
        )
    };
    let mut restarts = None;
    if site.view.members.iter().all(would_start) {
        restarts = site
            .each_host()
            .find_map(|host| in_turn(&host, &host.serving_in_turn()));
    }
    steps.extend(
        restarts.unwrap_or_else(|| vec![Step::by_hand(&here, "Restart one member at a time.")]),
    );
    steps.extend(
        [
            "Give every member and every client a certificate from the new CA. That needs no restart of etcd.",
            "Remove the old CA on every member, and run this check again: it prints the last restarts.",
        ]
        .map(|what| Step::by_hand(&here, what)),
    );
    Some(steps)
}

/// None unless all members serve and one can be spared.
fn in_turn(site: &Site, members: &[&Member]) -> Option<Vec<Step>> {
    let view = site.view;
    let voters: Vec<Url> = view
        .voters()
        .map(|voter| site.url_of(voter))
        .collect::<Option<_>>()?;
    if voters.len() < 3 || !view.members.iter().all(Member::serves) {
        return None;
    }
    let mut steps = Vec::new();
    for member in members {
        let service = site.service(&member.reference());
        steps.extend([site.check(&voters), service.stop(), service.start()]);
    }
    steps.push(site.check(&voters));
    Some(steps)
}
