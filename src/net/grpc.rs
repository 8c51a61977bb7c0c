//! etcd's client API over a connection of our own making.

use etcd_client::{Channel, Client, ConnectOptions, Error};
use http::Uri;
use hyper::client::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tonic::body::Body;
use tower::BoxError;
use tower::util::BoxCloneSyncService;

use super::{Connection, Witness};
use crate::evidence::Failure;
use crate::text::clip;
use crate::url::Url;

pub const ALPN: &[&[u8]] = &[b"h2"];

pub struct Session {
    channel: Channel,
    witness: Witness,
}

/// Why a call failed.
pub enum Refusal {
    /// etcd answered with this message.
    Said(String),
    Broken(Failure),
}

impl Session {
    pub async fn new(Connection { stream, witness }: Connection, url: &Url) -> Result<Self, Failure> {
        let started = http2::handshake::<_, _, Body>(TokioExecutor::new(), TokioIo::new(stream)).await;
        let (sender, driver) = started.map_err(|_| witness.failure(is_http2))?;
        tokio::spawn(driver);
        let origin = url.to_string();
        let call = move |mut request: http::Request<Body>| {
            let (mut sender, uri) = (sender.clone(), format!("{origin}{}", request.uri().path()));
            async move {
                *request.uri_mut() = uri.parse::<Uri>()?;
                Ok::<_, BoxError>(sender.send_request(request).await?.map(Body::new))
            }
        };
        Ok(Self { channel: Channel::Custom(BoxCloneSyncService::new(tower::service_fn(call))), witness })
    }

    /// Costs no round trip, unless the options hold a login.
    pub async fn client(&self, options: ConnectOptions) -> Result<Client, Refusal> {
        Client::from_channel(self.channel.clone(), Some(options)).await.map_err(|error| self.refusal(error))
    }

    pub fn refusal(&self, error: Error) -> Refusal {
        let (broken, message) = match &error {
            Error::GRpcStatus(status) => (std::error::Error::source(status).is_some(), status.message().to_owned()),
            other => (false, other.to_string()),
        };
        let from_etcd = ["etcdserver:", "auth:", "context "].iter().any(|start| message.starts_with(start));
        match broken {
            true => Refusal::Broken(self.witness.failure(is_http2)),
            false if from_etcd => Refusal::Said(clip(&message, 120)),
            false => Refusal::Broken(Failure::NotEtcd(format!("HTTP/2 that is not etcd's ({})", clip(&message, 80)))),
        }
    }
}

/// A server's first frame is its SETTINGS.
fn is_http2(first: &[u8]) -> bool {
    first.first() == Some(&0) && first.get(3).is_none_or(|kind| *kind == 4)
}
