//! GET requests over HTTP/1.1. Redirects are not followed.

use bytes::Bytes;
use http::{HeaderMap, Request, header};
use http_body_util::{BodyExt, Empty};
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;

use super::{Connection, Witness};
use crate::evidence::Failure;
use crate::text::clip;
use crate::url::Url;

pub struct Session {
    sender: http1::SendRequest<Empty<Bytes>>,
    witness: Witness,
    host: String,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Session {
    pub async fn new(Connection { stream, witness }: Connection, url: &Url) -> Result<Self, Failure> {
        let (sender, driver) = http1::handshake(TokioIo::new(stream)).await.map_err(|_| failure(&witness))?;
        tokio::spawn(driver);
        Ok(Self { sender, witness, host: url.authority() })
    }

    pub async fn get(&mut self, target: &str) -> Result<Reply, Failure> {
        self.get_with(target, &[]).await
    }

    pub async fn get_with(&mut self, target: &str, headers: &[(&str, String)]) -> Result<Reply, Failure> {
        let request = Request::get(target).header(header::HOST, &self.host).header(header::USER_AGENT, "etcd_health");
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let request = request.body(Empty::new()).map_err(|error| Failure::Local(error.to_string()))?;
        let exchange = async {
            self.sender.ready().await?;
            let (head, body) = self.sender.send_request(request).await?.into_parts();
            Ok(Reply { status: head.status.as_u16(), headers: head.headers, body: body.collect().await?.to_bytes() })
        };
        exchange.await.map_err(|_: hyper::Error| failure(&self.witness))
    }
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }

    /// "404 from nginx".
    pub fn describe(&self) -> String {
        let server = self.header("server").map(|server| format!(" from {}", clip(server, 40)));
        format!("{}{}", self.status, server.unwrap_or_default())
    }
}

fn failure(witness: &Witness) -> Failure {
    witness.failure(|first| first.starts_with(b"HTTP/1"))
}
