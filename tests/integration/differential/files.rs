//! Certificates and keys in every state, which a change then names.

use std::fs;

use rcgen::ExtendedKeyUsagePurpose;
use time::Duration;

use crate::lab::{Certificate, Host, Template};

pub const DIRECTORY: &str = "/etc/etcd/pki";

/// Contents by file name.
pub struct Pki(Vec<(String, String)>);

impl Pki {
    pub fn new<'a>(hosts: impl Iterator<Item = &'a Host>) -> Self {
        let mut names: Vec<_> = hosts.map(|host| host.ip.to_string()).collect();
        names.extend(["localhost".into(), "127.0.0.1".into()]);
        let good = Template::leaf("member", names);
        let (ca, other_ca) = (
            Certificate::authority("root"),
            Certificate::authority("other"),
        );
        let changed = |change: fn(&mut Template)| {
            let mut template = good.clone();
            change(&mut template);
            ca.issue(template)
        };
        let member = changed(|_| ());
        let mut files = vec![
            ("ca.crt".to_owned(), ca.pem.clone()),
            ("other-ca.crt".into(), other_ca.pem.clone()),
            ("bundle.crt".into(), format!("{}{}", other_ca.pem, ca.pem)),
            ("chain.crt".into(), format!("{}{}", member.pem, ca.pem)),
            (
                "windows.crt".into(),
                format!("A remark\n{}", member.pem).replace('\n', "\r\n"),
            ),
            ("cut.crt".into(), member.pem[..member.pem.len() / 2].into()),
            (
                "both.pem".into(),
                format!("{}{}", member.pem, member.key_pem),
            ),
            ("empty".into(), String::new()),
            ("text".into(), "no certificate\n".into()),
        ];
        for (name, pair) in [
            ("member", member),
            (
                "client",
                changed(|client| client.common_name = "client".into()),
            ),
            (
                "rsa",
                changed(|rsa| rsa.algorithm = &rcgen::PKCS_RSA_SHA256),
            ),
            ("expired", changed(|expired| expired.ends = -Duration::DAY)),
            (
                "nameless",
                changed(|nameless| nameless.names = vec!["elsewhere.test".into()]),
            ),
            (
                "client-only",
                changed(|own| own.usages = vec![ExtendedKeyUsagePurpose::ClientAuth]),
            ),
            ("foreign", other_ca.issue(good.clone())),
        ] {
            files.push((format!("{name}.crt"), pair.pem));
            files.push((format!("{name}.key"), pair.key_pem));
        }
        Self(files)
    }

    pub fn install(&self, host: &Host) {
        for (name, content) in &self.0 {
            host.write(&format!("{DIRECTORY}/{name}"), content);
        }
        fs::create_dir(host.path(&format!("{DIRECTORY}/directory"))).unwrap();
    }
}
