//! The hosts that a fix is carried out on, and what is known of each.

use super::service::Service;
use crate::analysis::{Member, MemberRef, View};
use crate::base::text::{commas, quote};
use crate::base::url::Url;
use crate::model::{Port, Step};
use crate::rules::Finding;

/// A host that gave its evidence.
pub struct Heard<'v, 'e> {
    pub name: &'v str,
    pub view: &'v View<'e>,
}

#[derive(Clone, Copy)]
pub struct Site<'v, 'e> {
    /// Of the host on which commands for the whole cluster run, with the credentials that worked there.
    pub view: &'v View<'e>,
    hosts: &'v [Heard<'v, 'e>],
}

impl<'v, 'e> Site<'v, 'e> {
    /// From the host that saw it; or, for what follows from comparing hosts, from one that the cluster serves.
    pub fn of(finding: &Finding, hosts: &'v [Heard<'v, 'e>]) -> Option<Self> {
        let host = match &finding.seen_on {
            Some(name) => hosts.iter().find(|host| host.name == name),
            None => hosts
                .iter()
                .find(|host| host.view.serves())
                .or(hosts.first()),
        };
        Some(Self {
            view: host?.view,
            hosts,
        })
    }

    /// The `host` of a step that runs here.
    pub fn here(&self) -> String {
        match self.view.local() {
            Some(member) if !member.listing.name.is_empty() => member.listing.name.clone(),
            _ => self.view.evidence.host.name.clone(),
        }
    }

    /// The view from the member's own host, if that was heard.
    pub fn home_of(&self, member: &MemberRef) -> Option<&'v View<'e>> {
        let mut views = self.hosts.iter().map(|host| host.view);
        views.find(|view| view.is_related && view.local_reference() == *member)
    }

    /// How the member's etcd is run. Only its own host's evidence tells.
    pub fn service(&self, member: &MemberRef) -> Service<'e> {
        Service::of(
            &member.label,
            self.home_of(member).map(|view| view.evidence),
        )
    }

    /// The members that serve, with the leader last: work on it disturbs the most.
    pub fn serving_in_turn(&self) -> Vec<&'v Member<'e>> {
        let mut members: Vec<_> = self
            .view
            .members
            .iter()
            .filter(|member| member.serves())
            .collect();
        members.sort_by_key(|member| self.view.leader().is_some_and(|leader| leader.is(member)));
        members
    }

    /// A client URL at which the member answered this host.
    pub fn url_of(&self, member: &Member) -> Option<Url> {
        member.replies().next().map(|probe| probe.url.clone())
    }

    /// The start of an etcdctl command that reaches one voter that serves.
    pub fn etcdctl(&self) -> String {
        let mut probes = self.view.answered();
        let serving = probes.find(|probe| probe.port == Port::Client && probe.served());
        self.etcdctl_at(&[serving
            .map_or(&self.view.evidence.endpoints[0], |probe| &probe.url)
            .clone()])
    }

    /// The same for these endpoints, of which there is at least one.
    pub fn etcdctl_at(&self, urls: &[Url]) -> String {
        let evidence = self.view.evidence;
        let program = Service::of("", Some(evidence)).etcdctl();
        let mut command = format!("{program} --endpoints={}", quote(commas(urls)));
        if urls.iter().any(|url| url.tls) {
            let client = &evidence.client;
            let files = [
                ("cacert", client.ca_path()),
                ("cert", client.cert_path()),
                ("key", client.key_path()),
            ];
            for (flag, path) in files {
                command.extend(path.map(|path| format!(" --{flag}={}", quote(path))));
            }
        }
        // With only a name, etcdctl asks for the password.
        if let Some(login) = &evidence.params.login {
            command += &format!(" --user={}", quote(&login.user));
        }
        command
    }

    /// A step that runs etcdctl here. `arguments` are quoted already.
    pub fn ask(&self, why: &str, arguments: &str) -> Step {
        Step::run(&self.here(), why, format!("{} {arguments}", self.etcdctl()))
    }

    /// Saves a snapshot from a member that is known to be sound. The file's name has the time, so it replaces no other.
    pub fn backup(&self, from: &Url) -> Step {
        let etcdctl = self.etcdctl_at(std::slice::from_ref(from));
        let folder = Service::of("", Some(self.view.evidence)).backup_folder();
        Step::run(
            &self.here(),
            "Save a backup",
            format!(
                "mkdir -p {0} && {etcdctl} snapshot save {0}/etcd-$(date +%Y%m%d-%H%M%S).db",
                quote(folder)
            ),
        )
    }

    /// Waits until all of these serve. It ends most procedures.
    pub fn check(&self, urls: &[Url]) -> Step {
        let health = format!("{} endpoint health", self.etcdctl_at(urls));
        Step::run(
            &self.here(),
            "Check that the members serve",
            until_it_works(&health),
        )
    }
}

/// Tries a command for about two minutes, and has its exit status.
pub fn until_it_works(command: &str) -> String {
    format!("(for try in $(seq 60); do {command} && exit; sleep 2; done; false)")
}
