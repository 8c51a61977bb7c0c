//! Real certificates for the make-believe cluster.

use std::net::IpAddr;
use std::sync::LazyLock;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair,
};
use time::OffsetDateTime;

use super::fixture::{CONFIG, Cluster, NOW};
use crate::formats::pki::{self, Certificate, PrivateKey};
use crate::model::{Credentials, PemFile};

pub const DAY: i64 = 86_400;

type Authority = CertifiedIssuer<'static, KeyPair>;

static CA: LazyLock<Authority> = LazyLock::new(authority);

/// What a certificate is to say. Times are seconds from now.
#[derive(Clone)]
pub struct Request {
    pub names: Vec<String>,
    pub starts: i64,
    pub ends: i64,
    /// Empty allows both.
    pub usages: Vec<ExtendedKeyUsagePurpose>,
    /// It is signed by another CA of the same name.
    pub is_foreign: bool,
}

pub struct Pair {
    pub certificate: Certificate,
    pub key: PrivateKey,
}

pub fn sound(ip: IpAddr) -> Request {
    let names = vec![ip.to_string(), "127.0.0.1".into()];
    Request {
        names,
        starts: -100 * DAY,
        ends: 365 * DAY,
        usages: Vec::new(),
        is_foreign: false,
    }
}

impl Cluster {
    /// Gives members a certificate that differs from a sound one.
    pub fn certificate(self, names: &str, edit: impl Fn(&mut Request)) -> Self {
        self.node(names, |node| {
            let mut request = sound(node.ip);
            edit(&mut request);
            node.certificate = Some(request.issue());
        })
    }
}

impl Request {
    pub fn issue(&self) -> Pair {
        let time = |seconds| OffsetDateTime::from_unix_timestamp(NOW + seconds).unwrap();
        let mut params = CertificateParams::new(self.names.clone()).unwrap();
        (params.not_before, params.not_after) = (time(self.starts), time(self.ends));
        params.extended_key_usages.clone_from(&self.usages);
        let (key, foreign) = (
            KeyPair::generate().unwrap(),
            self.is_foreign.then(authority),
        );
        let signed = params
            .signed_by(&key, foreign.as_ref().unwrap_or(&CA))
            .unwrap();
        Pair {
            certificate: Certificate::parse(signed.der()).unwrap(),
            key: pki::read_key(key.serialize_pem().as_bytes()).unwrap(),
        }
    }
}

impl Pair {
    /// As /ssl/ca.pem, /ssl/NAME.pem and /ssl/NAME-key.pem, found in the settings.
    pub fn files(&self, name: &str) -> Credentials {
        fn file<T>(name: &str, content: T) -> Option<PemFile<T>> {
            Some(PemFile {
                path: format!("/ssl/{name}.pem"),
                source: CONFIG.into(),
                given: false,
                content: Ok(content),
            })
        }
        Credentials {
            ca: file("ca", vec![Certificate::parse(CA.der()).unwrap()]),
            cert: file(name, vec![self.certificate.clone()]),
            key: file(&format!("{name}-key"), self.key.clone()),
            ..Credentials::default()
        }
    }
}

fn authority() -> Authority {
    let mut params = CertificateParams::default();
    params
        .distinguished_name
        .push(DnType::CommonName, "etcd-ca");
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}
