//! A cluster, installed as Kubespray installs one.

use std::net::IpAddr;
use std::ops::{Index, IndexMut};

use serde_json::{Value, json};

use super::{CA_FILE, Certificate, Host, Lab, Layout, Member, Report, Role, Template, wait_until};

/// Members `kv-a`, `kv-b`… on hosts `rack-a`, `rack-b`…, with mutual TLS.
///
/// Plan it, change what should differ, then [`install`](Self::install) and [`up`](Self::up).
pub struct Cluster {
    pub ca: Certificate,
    pub members: Vec<Member>,
    layout: Layout,
}

impl Cluster {
    /// A healthy cluster.
    pub fn running(lab: &Lab, size: usize) -> Self {
        let mut cluster = Self::plan(lab, size);
        cluster.install().up();
        // Each of the two client listeners reads the key as it starts, and dies if a test is just rewriting it.
        for member in &cluster.members {
            wait_until("both client listeners serve", || {
                member.log().matches("serving client").count() >= 2
            });
        }
        cluster
    }

    /// Hosts with nothing on them yet.
    pub fn plan(lab: &Lab, size: usize) -> Self {
        let mut cluster = Self {
            ca: Certificate::authority("lab root"),
            members: vec![],
            layout: Layout::MAIN,
        };
        for _ in 0..size {
            cluster.plan_member(lab);
        }
        cluster
    }

    /// A second cluster on the same hosts, with the same CA.
    pub fn plan_beside(self, layout: Layout) -> Self {
        let twin = |member: &Member| {
            let name = format!("{}-{}", member.name, layout.service);
            Member::new(&name, member.host.clone(), layout)
        };
        Self {
            members: self.members.iter().map(twin).collect(),
            ca: self.ca,
            layout,
        }
    }

    /// Adds an empty host to the inventory, not to etcd's member list, and returns its index.
    pub fn plan_member(&mut self, lab: &Lab) -> usize {
        let index = self.members.len();
        let letter = char::from(b'a' + u8::try_from(index).unwrap());
        let host = lab.host(&format!("rack-{letter}"));
        self.members
            .push(Member::new(&format!("kv-{letter}"), host, self.layout));
        index
    }

    pub fn each(&mut self, change: impl FnMut(&mut Member)) -> &mut Self {
        self.members.iter_mut().for_each(change);
        self
    }

    /// Writes every member's certificates and env file.
    pub fn install(&mut self) -> &mut Self {
        self.install_certificates();
        (0..self.members.len()).for_each(|index| self.configure(index));
        self
    }

    pub fn install_certificates(&mut self) -> &mut Self {
        for (index, member) in self.members.iter().enumerate() {
            member.host.write(CA_FILE, &self.ca.pem);
            self.reissue(index, Role::Member, |_| ());
            self.reissue(index, Role::Admin, |_| ());
        }
        self
    }

    /// Writes one member's env file, with the whole inventory as its initial cluster.
    pub fn configure(&mut self, index: usize) {
        let entry = |member: &Member| format!("{}={}", member.name, member.peer_url());
        let entries: Vec<_> = self.members.iter().map(entry).collect();
        self[index].initial_cluster = entries.join(",");
        self[index].write_env_file();
    }

    /// Replaces a certificate on disk with one that `spoil` has changed.
    pub fn reissue(&self, index: usize, role: Role, spoil: impl FnOnce(&mut Template)) {
        let mut template = self.template(index, role);
        spoil(&mut template);
        self[index].put_certificate(role, &self.ca.issue(template));
    }

    /// A good certificate, which names every host of the inventory.
    pub fn template(&self, index: usize, role: Role) -> Template {
        let mut names = vec!["localhost".to_owned(), "127.0.0.1".to_owned()];
        for member in &self.members {
            names.extend([member.host.name.clone(), member.ip.to_string()]);
            names.extend(member.dns_name.clone());
            if member.access_ip != member.ip {
                names.push(member.access_ip.to_string());
            }
        }
        Template::leaf(&format!("{role} of {}", self[index].host.name), names)
    }

    /// Starts every member, whatever comes of it.
    pub fn start(&mut self) -> &mut Self {
        self.members.iter_mut().for_each(Member::launch);
        self.members.iter_mut().for_each(Member::wait_listening);
        self
    }

    /// Starts every member and waits until all of them serve.
    pub fn up(&mut self) -> &mut Self {
        self.start().members.iter().for_each(Member::wait_serving);
        self
    }

    /// Makes member 0 the leader, so that any other can fail without an election.
    pub fn lead_from_first(&self) -> &Self {
        let target = format!("{:x}", self[0].status().id);
        wait_until("the first member leads", || {
            let leader = self
                .members
                .iter()
                .find(|member| member.status().is_leader());
            if let Some(leader) = leader.filter(|leader| leader.name != self[0].name) {
                let _ = leader.try_etcdctl(&["move-leader", &target]);
            }
            self[0].status().is_leader()
        });
        self.members.iter().for_each(Member::wait_serving);
        self
    }

    /// Tells etcd about a planned member, and prepares that member to join. It is not started.
    pub fn announce(&mut self, index: usize, flags: &[&str]) {
        let urls = format!("--peer-urls={}", self[index].peer_url());
        let command = [&["member", "add", &self[index].name, &urls], flags].concat();
        self[0].etcdctl(&command);
        self[index].set("INITIAL_CLUSTER_STATE", "existing");
        self.configure(index);
    }

    /// Gives each member an `access_ip` that is on no interface, and that the router translates.
    pub fn behind_nat(&mut self, lab: &Lab) -> &mut Self {
        for (last, member) in (101..).zip(&mut self.members) {
            let (inside, outside) = (member.ip, IpAddr::from([198, 18, 7, last]));
            let inward = format!("ip daddr {outside} dnat ip to {inside}");
            let outward = format!("ip saddr {inside} ct status dnat snat ip to {outside}");
            lab.router.nft("nat", "prerouting", -100, &inward);
            lab.router.nft("nat", "postrouting", 100, &outward);
            member.access_ip = outside;
        }
        self
    }

    /// A host that is no member and has the CA and a client certificate, with the arguments
    /// that name them and every endpoint.
    pub fn client(&self, lab: &Lab) -> (Host, Value) {
        let host = lab.host("bastion");
        let certificate = self.ca.issue(Template::leaf("operator", vec![]));
        let arguments = json!({
            "endpoints": self.endpoints(),
            "ca_cert": host.write("/etc/operator/ca.crt", &self.ca.pem),
            "client_cert": host.write("/etc/operator/tls.crt", certificate.pem),
            "client_key": host.write("/etc/operator/tls.key", certificate.key_pem),
        });
        (host, arguments)
    }

    pub fn endpoints(&self) -> Vec<String> {
        self.members.iter().map(Member::client_url).collect()
    }

    /// Runs the module on a member's host with an installer's arguments, and `more` over them.
    #[track_caller]
    pub fn check(&self, index: usize, more: Value) -> Report {
        self[index].host.check(self.arguments(index, more))
    }

    pub fn arguments(&self, index: usize, more: Value) -> Value {
        let member = &self[index];
        let mut arguments = json!({
            "endpoints": self.endpoints(),
            "ip": member.ip,
            "access_ip": member.access_ip,
        });
        if member.tls {
            arguments["ca_cert"] = CA_FILE.into();
            arguments["client_cert"] = member.cert_file(Role::Admin).into();
            arguments["client_key"] = member.key_file(Role::Admin).into();
        }
        super::with(&arguments, more)
    }
}

impl Index<usize> for Cluster {
    type Output = Member;

    fn index(&self, index: usize) -> &Member {
        &self.members[index]
    }
}

impl IndexMut<usize> for Cluster {
    fn index_mut(&mut self, index: usize) -> &mut Member {
        &mut self.members[index]
    }
}
