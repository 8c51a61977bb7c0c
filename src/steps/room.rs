//! Making room in the database.

use super::Site;
use crate::model::Step;
use crate::rules::Finding;

pub fn nospace(_: &[&Finding], site: &Site) -> Option<Vec<Step>> {
    let members = site.serving_in_turn();
    let urls: Vec<_> = members
        .iter()
        .filter_map(|member| site.url_of(member))
        .collect();
    let mut steps = vec![site.backup(urls.first()?)];

    let revision = format!(
        r#"$({} endpoint status -w fields | sed -n 's/^"Revision" : //p')"#,
        site.etcdctl()
    );
    steps.push(site.ask(
        "Drop the old revisions",
        &format!("--command-timeout=5m compact --physical {revision}"),
    ));
    for (member, url) in members.iter().zip(&urls) {
        let etcdctl = site.etcdctl_at(std::slice::from_ref(url));
        let why = format!(
            "Defragment {}, which does not serve meanwhile",
            member.reference()
        );
        steps.push(Step::run(
            &site.here(),
            why,
            format!("{etcdctl} --command-timeout=5m defrag"),
        ));
    }
    steps.push(site.ask("Allow writes again", "alarm disarm"));
    steps.push(site.check(&urls));
    Some(steps)
}
