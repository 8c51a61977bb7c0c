use super::fixture::Cluster;
use super::tls::{DAY, Request, sound};
use crate::base::url::Url;
use crate::model::{Answer, Client, Fact, Failure, Origin, Port, Probe, Read, ServerList};

type Attempt = Result<Answer, Failure>;

fn served(cluster_id: u64) -> Answer {
    Answer {
        cluster_id: Some(cluster_id),
        read: Read::Served,
        ..Answer::default()
    }
}

/// A healthy cluster, beside an API server whose attempts have come out so.
fn beside(attempts: Vec<Attempt>, edit: impl Fn(&mut Request)) -> Cluster {
    let mut request = sound([127, 0, 0, 1].into());
    edit(&mut request);
    let attempt = |(outcome, port)| {
        let url = Url {
            tls: true,
            host: "lb.test".into(),
            port,
        };
        Probe {
            outcome,
            ..Probe::new(url, Port::Client, Origin::Configured)
        }
    };
    let attempts: Vec<_> = attempts.into_iter().zip(1..).map(attempt).collect();
    let list = ServerList {
        setting: "--etcd-servers".into(),
        source: "api.yaml:9".into(),
        urls: attempts.iter().map(|attempt| attempt.url.clone()).collect(),
        is_malformed: false,
        attempts,
    };
    let client = Client {
        name: "kube-apiserver".into(),
        source: "api.yaml".into(),
        credentials: request.issue().files("api"),
        lists: vec![list],
        gap: None,
    };
    Cluster::three()
        .tls()
        .on("a")
        .with(move |evidence| evidence.clients = Fact::Seen(vec![client.clone()]))
}

fn usable(attempts: Vec<Attempt>) -> Cluster {
    beside(attempts, |_| ()).require("usable")
}

#[test]
fn one_server_of_a_list_is_enough() {
    usable(vec![Ok(served(1))]).check().is_clean();
    usable(vec![Ok(served(1)), Err(Failure::Refused)])
        .check()
        .passes()
        .warns("member_down");
    usable(vec![Err(Failure::Refused), Err(Failure::Refused)])
        .check()
        .fails("member_down")
        .stands("healthy", "held")
        .retries(true);
    usable(vec![Ok(served(1)), Ok(served(2))])
        .check()
        .fails("cluster_id_mismatch");
    usable(vec![Ok(served(1))]).refuses("c").check().passes();
    usable(vec![Ok(served(1))])
        .leaderless("a b c")
        .check()
        .fails("no_quorum");
}

#[test]
fn a_client_s_certificate_fails_only_usable_and_only_if_it_is_refused() {
    let expired = |attempt| beside(vec![attempt], |request| request.ends = -DAY);
    let rejected = || Err(Failure::ClientCertRejected("alert".into()));
    expired(rejected())
        .require("usable")
        .check()
        .fails("cert_expired")
        .says("/ssl/api.pem")
        .lacks("client_cert_rejected");
    expired(Ok(served(1)))
        .require("usable")
        .check()
        .passes()
        .warns("cert_expired");
    for require in ["healthy", "startable", "safe_to_restart"] {
        expired(rejected())
            .require(require)
            .check()
            .passes()
            .warns("cert_expired");
    }
    beside(vec![Ok(served(1))], |request| request.ends = DAY)
        .check()
        .passes()
        .warns("cert_expiring");
}

#[test]
fn what_was_not_tried_is_never_usable() {
    Cluster::three()
        .require("usable")
        .check()
        .cannot_tell("client_unknown");
    let untried = || {
        beside(vec![Ok(served(1))], |_| ()).with(|evidence| {
            if let Fact::Seen(clients) = &mut evidence.clients {
                clients[0].lists[0].attempts.clear();
            }
        })
    };
    untried()
        .require("usable")
        .check()
        .cannot_tell("client_unknown");
    untried().check().is_clean();
}
