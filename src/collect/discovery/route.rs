//! A connection to a discovery service, straight or through an HTTP proxy.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::base::url::Url;
use crate::collect::net::{Connection, Dialer};
use crate::formats::proxy::Proxy;
use crate::model::discovery::DiscoveryError;
use crate::model::{Failure, Link, Stage};

/// The most that a proxy may say before the tunnel opens.
const MAX_HEAD: usize = 16 << 10;

pub struct Route<'a> {
    pub dialer: Dialer<'a>,
    pub service: &'a Url,
    pub proxy: Option<&'a Proxy>,
    /// The proxy is asked for a tunnel, and not to fetch for us.
    pub tunnels: bool,
    /// DiscoveryReply at each stage what silence from now on would mean.
    pub progress: &'a dyn Fn(DiscoveryError),
}

impl Route<'_> {
    pub async fn connect(&self, alpn: &[&[u8]]) -> Result<Connection, DiscoveryError> {
        let first_hop = if self.proxy.is_some() {
            DiscoveryError::Proxy
        } else {
            DiscoveryError::Service
        };
        let waits = |stage, _: &Link| (self.progress)(first_hop(Failure::Silent(stage)));
        waits(Stage::Dns, &Link::default());
        let place = self.proxy.map_or(self.service, |proxy| &proxy.url);
        let (mut stream, link) = self.dialer.open(place, &waits).await.map_err(first_hop)?;
        if self.tunnels
            && let Some(proxy) = self.proxy
        {
            waits(Stage::Request, &link);
            tunnel(&mut stream, proxy, self.service).await?;
        }
        let waits = |stage, _: &Link| (self.progress)(self.blame(Failure::Silent(stage)));
        self.dialer
            .secure(stream, link, self.service, alpn, &waits)
            .await
            .map_err(|failure| match failure {
                Failure::NotEtcd(what) => {
                    self.blame(Failure::Handshake(format!("it answers with {what}")))
                }
                other => self.blame(other),
            })
    }

    /// A failure of whoever is at the other end of the open connection.
    pub fn blame(&self, failure: Failure) -> DiscoveryError {
        if self.proxy.is_some() && !self.tunnels {
            DiscoveryError::Proxy(failure)
        } else {
            DiscoveryError::Service(failure)
        }
    }
}

async fn tunnel(
    stream: &mut TcpStream,
    proxy: &Proxy,
    service: &Url,
) -> Result<(), DiscoveryError> {
    let closed = |_| DiscoveryError::Proxy(Failure::Closed(Stage::Request));
    let not_http = || DiscoveryError::Proxy(Failure::NotEtcd("something that is not HTTP".into()));
    let login = proxy
        .authorization()
        .map(|value| format!("Proxy-Authorization: {value}\r\n"))
        .unwrap_or_default();
    let request = format!(
        "CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{login}\r\n",
        service.authority()
    );
    stream.write_all(request.as_bytes()).await.map_err(closed)?;
    // Byte by byte, because what follows the head is the service's.
    let mut head = Vec::new();
    while head.len() < MAX_HEAD {
        head.push(stream.read_u8().await.map_err(closed)?);
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut reply = httparse::Response::new(&mut headers);
        if reply.parse(&head).map_err(|_| not_http())?.is_complete() {
            return match reply.code {
                Some(200) => Ok(()),
                status => Err(DiscoveryError::ProxyReply(status.unwrap_or_default())),
            };
        }
    }
    Err(not_http())
}
