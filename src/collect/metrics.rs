//! Reads a member's metrics.

use std::time::Duration;

use super::net::http::{Reply, Session};
use super::net::{Dialer, grpc};
use crate::base::url::Url;
use crate::formats::metrics::Fsyncs;
use crate::model::{Evidence, Failure, Port};

const PATH: &str = "/metrics";
/// Unless they are demanded they can only add a warning, so they do not hold the round up for long.
const TIMEOUT: Duration = Duration::from_secs(1);

/// Where to ask for the member at `client`. The local member may serve them on another port.
pub fn place(evidence: &Evidence, client: &Url) -> Url {
    if !evidence.listens_at(Port::Client, client) {
        return client.clone();
    }
    let own = evidence.instance.current();
    let mut urls = own.into_iter().flat_map(|settings| {
        let plain = settings
            .urls("listen-metrics-urls")
            .into_iter()
            .filter(|url| !url.tls);
        plain.chain(settings.urls("listen-client-http-urls"))
    });
    urls.next()
        .map_or_else(|| client.clone(), |url| url.dialable())
}

pub fn timeout(evidence: &Evidence) -> Duration {
    if evidence.params.demands_all_metrics() {
        TIMEOUT.max(evidence.params.timeout / 2)
    } else {
        TIMEOUT
    }
}

/// The error is the rest of a sentence that begins with the member.
pub async fn page(
    url: &Url,
    open: Option<grpc::Session>,
    dialer: Dialer<'_>,
    timeout: Duration,
) -> Result<Reply, String> {
    let request = async {
        if let Some(session) = open {
            return session.page(PATH, is_past_ours).await;
        }
        let session = Session::new(dialer.connect(url, &[], &|_, _| ()).await?, url).await?;
        session.for_long_pages().get(PATH).await
    };
    let reply = tokio::time::timeout(timeout, request)
        .await
        .map_err(|_| "does not give them in time")?;
    reply.map_err(|failure: Failure| failure.to_string())
}

/// The page is sorted by name, and most of it is gRPC's counters, which come after etcd's and Go's.
fn is_past_ours(page: &[u8]) -> bool {
    let end = &page[page.len().saturating_sub(1024)..];
    end.split(|byte| *byte == b'\n')
        .skip(1)
        .any(|line| line.starts_with(b"grpc_"))
}

pub fn go_minor(reply: &Reply) -> Option<u32> {
    let text = std::str::from_utf8(&reply.body).ok()?;
    text.rsplit_once("\ngo_info{version=\"go1.")?
        .1
        .split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

pub fn fsyncs(reply: &Reply) -> Result<Fsyncs, String> {
    std::str::from_utf8(&reply.body)
        .ok()
        .and_then(Fsyncs::parse)
        .ok_or_else(|| format!("answers HTTP {} without fsync times", reply.describe()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_is_read_until_the_counters_of_grpc_begin() {
        let page = format!(
            "{}go_info{{version=\"go1.22.1\"}} 1\n# HELP grpc_x\ngrpc_",
            Fsyncs::page(&[0.1])
        );
        assert!((0..page.len()).all(|length| !is_past_ours(&page.as_bytes()[..length])));
        assert!(is_past_ours(page.as_bytes()));
    }
}
