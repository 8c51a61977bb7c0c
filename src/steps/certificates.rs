//! Renewing certificates with the installer that made them.

use super::Site;
use crate::analysis::View;
use crate::base::text::{quote, unique};
use crate::model::{Credentials, Step};
use crate::rules::Finding;

/// kubeadm's name for each of etcd's certificates, by its path below the certificate directory.
const KUBEADM: [(&str, &str); 4] = [
    ("/etcd/server.crt", "etcd-server"),
    ("/etcd/peer.crt", "etcd-peer"),
    ("/etcd/healthcheck-client.crt", "etcd-healthcheck-client"),
    ("/apiserver-etcd-client.crt", "apiserver-etcd-client"),
];
const KUBESPRAY_FOLDER: &str = "/etc/ssl/etcd/ssl/";

/// etcd and its clients read their certificates anew for each connection, so nothing is restarted.
pub fn renew(findings: &[&Finding], site: &Site) -> Option<Vec<Step>> {
    let members = unique(findings.iter().flat_map(|finding| finding.members.clone()));
    let mut steps = Vec::new();
    for host in site.each_host() {
        steps.extend(renew_here(&host)?);
    }
    if steps.is_empty() {
        return None;
    }
    for member in members
        .iter()
        .filter(|member| site.home_of(member).is_none())
    {
        let what = "Renew its certificates too. The same check on its host prints the commands.";
        steps.push(Step::by_hand(&member.label, what));
    }
    steps.push(site.check(&site.view.evidence.endpoints));
    Some(steps)
}

/// None where a renewal would not help, or where the issuer is not known.
fn renew_here(host: &Site) -> Option<Vec<Step>> {
    let (view, here) = (host.view, host.here());
    let evidence = view.evidence;
    let limit = evidence
        .now
        .saturating_add(evidence.params.cert_warn_seconds());
    let sides = sides(view);
    let roots_end = |side: &&Credentials| {
        side.roots()
            .is_some_and(|roots| roots.iter().all(|root| root.not_after < limit))
    };
    if sides.iter().any(roots_end) {
        return None;
    }
    let ending = sides
        .iter()
        .filter(|side| side.leaf().is_some_and(|leaf| leaf.not_after < limit));
    let paths = unique(ending.filter_map(|side| side.cert_path()));

    if !paths.is_empty() && paths.iter().all(|path| path.starts_with(KUBESPRAY_FOLDER)) {
        let what = "On Kubespray's controller, with your inventory: \
            ansible-playbook cluster.yml --tags etcd -e force_etcd_cert_refresh=true";
        return Some(vec![Step::by_hand(&here, what)]);
    }

    let mut steps = Vec::new();
    for path in paths {
        let (folder, name) = KUBEADM
            .iter()
            .find_map(|(end, name)| Some((path.strip_suffix(end)?, name)))?;
        let folder = quote(folder);
        if steps.is_empty() {
            let copy = format!("cp -a {folder} {folder}.before-$(date +%Y%m%d-%H%M%S)");
            steps.push(Step::run(&here, "Keep a copy of the certificates", copy));
        }
        let renew = format!("kubeadm certs renew {name} --cert-dir={folder}");
        steps.push(Step::run(&here, format!("Renew {path}"), renew));
    }
    let has_kubeadm = evidence.host.tools.iter().any(|tool| tool == "kubeadm");
    (has_kubeadm || steps.is_empty()).then_some(steps)
}

fn sides<'e>(view: &View<'e>) -> Vec<&'e Credentials> {
    let evidence = view.evidence;
    let of_clients = evidence
        .clients
        .items()
        .iter()
        .map(|client| &client.credentials);
    [
        &evidence.server,
        &evidence.peer,
        &evidence.dialer,
        &evidence.client,
    ]
    .into_iter()
    .chain(of_clients)
    .collect()
}
