//! Parts for servers that misbehave: TLS, HTTP/2 frames and protobuf, written by hand.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::{Certificate, Host, servers};

pub const DATA: u8 = 0;
pub const HEADERS: u8 = 1;
pub const SETTINGS: u8 = 4;
pub const PING: u8 = 6;
pub const CONTINUATION: u8 = 9;
pub const END_STREAM: u8 = 1;
pub const END_HEADERS: u8 = 4;

pub trait Stream: Read + Write {}
impl<S: Read + Write> Stream for S {}

/// Hands each connection to `serve`, behind TLS if there is a certificate.
pub fn listen(
    host: &Host,
    port: u16,
    certificate: Option<&Certificate>,
    serve: impl Fn(&mut dyn Stream) -> io::Result<()> + Clone + Send + 'static,
) {
    let config = certificate.map(|own| {
        let chain = CertificateDer::pem_slice_iter(own.pem.as_bytes())
            .map(Result::unwrap)
            .collect();
        let key = PrivateKeyDer::from_pem_slice(own.key_pem.as_bytes()).unwrap();
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let builder = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap();
        Arc::new(
            builder
                .with_no_client_auth()
                .with_single_cert(chain, key)
                .unwrap(),
        )
    });
    servers::tcp(host, port, move |mut stream: TcpStream| {
        stream.set_nodelay(true)?;
        match &config {
            Some(config) => serve(&mut StreamOwned::new(
                ServerConnection::new(config.clone()).unwrap(),
                stream,
            )),
            None => serve(&mut stream),
        }
    });
}

/// Sends `bytes` again and again, until the client leaves.
pub fn flood(stream: &mut dyn Stream, bytes: &[u8]) -> io::Result<()> {
    let many = bytes.repeat(1 + 16_384 / bytes.len());
    loop {
        stream.write_all(&many)?;
    }
}

/// Sends `bytes` one at a time and over again, too quickly for any timeout between reads.
pub fn drip(stream: &mut dyn Stream, bytes: &[u8]) -> io::Result<()> {
    bytes.iter().cycle().try_for_each(|byte| {
        std::thread::sleep(Duration::from_millis(40));
        stream.write_all(&[*byte])
    })
}

/// Says no more, and keeps the connection open.
pub fn stall(stream: &mut dyn Stream) -> io::Result<()> {
    io::copy(stream, &mut io::sink()).map(drop)
}

/// Reads the head of an HTTP/1 request.
pub fn request(stream: &mut dyn Stream) -> io::Result<String> {
    let (mut head, mut chunk) = (String::new(), [0; 16_384]);
    while !head.ends_with("\r\n\r\n") {
        match stream.read(&mut chunk)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            length => head.push_str(&String::from_utf8_lossy(&chunk[..length])),
        }
    }
    Ok(head)
}

/// Speaks HTTP/2, and has `answer` write the reply to each call, given its stream ID and its message.
pub fn grpc(
    stream: &mut dyn Stream,
    mut answer: impl FnMut(&mut dyn Stream, u32, &[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let (mut preface, mut head) = ([0; 24], [0; 9]);
    stream.read_exact(&mut preface)?;
    if !preface.starts_with(b"PRI") {
        return Ok(());
    }
    stream.write_all(&frame(SETTINGS, 0, 0, &[]))?;
    loop {
        stream.read_exact(&mut head)?;
        let [a, b, c, kind, _, id @ ..] = head;
        let mut payload = vec![0; u32::from_be_bytes([0, a, b, c]) as usize];
        stream.read_exact(&mut payload)?;
        if let (DATA, Some(message)) = (kind, payload.get(5..)) {
            answer(stream, u32::from_be_bytes(id), message)?;
        }
    }
}

pub fn frame(kind: u8, flags: u8, id: u32, payload: &[u8]) -> Vec<u8> {
    let length = u32::try_from(payload.len()).unwrap().to_be_bytes();
    [&length[1..], &[kind, flags], &id.to_be_bytes(), payload].concat()
}

/// One header, in HPACK without compression.
pub fn header(name: &str, value: &str) -> Vec<u8> {
    let text = |text: &str| [&[u8::try_from(text.len()).unwrap()], text.as_bytes()].concat();
    [vec![0], text(name), text(value)].concat()
}

/// How the reply to a call begins: its headers, and the prefix of a message of this length.
pub fn opening(id: u32, length: usize) -> Vec<u8> {
    let prefix = [&[0][..], &u32::try_from(length).unwrap().to_be_bytes()].concat();
    [
        frame(HEADERS, END_HEADERS, id, &grpc_headers()),
        frame(DATA, 0, id, &prefix),
    ]
    .concat()
}

pub fn data(id: u32, bytes: &[u8]) -> Vec<u8> {
    bytes
        .chunks(16_384)
        .flat_map(|chunk| frame(DATA, 0, id, chunk))
        .collect()
}

pub fn reply(id: u32, message: &[u8]) -> Vec<u8> {
    let trailers = frame(
        HEADERS,
        END_HEADERS | END_STREAM,
        id,
        &header("grpc-status", "0"),
    );
    [opening(id, message.len()), data(id, message), trailers].concat()
}

/// What etcd says to a caller who has yet to log in.
pub fn denial(id: u32) -> Vec<u8> {
    refusal(id, "etcdserver: permission denied")
}

pub fn refusal(id: u32, message: &str) -> Vec<u8> {
    let headers = [
        grpc_headers(),
        header("grpc-status", "7"),
        header("grpc-message", message),
    ];
    frame(HEADERS, END_HEADERS | END_STREAM, id, &headers.concat())
}

/// A protobuf field of bytes, text or a message.
pub fn field(number: u8, content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut field = vec![number << 3 | 2];
    prost::encode_length_delimiter(content.as_ref().len(), &mut field).unwrap();
    [&field, content.as_ref()].concat()
}

fn grpc_headers() -> Vec<u8> {
    [
        header(":status", "200"),
        header("content-type", "application/grpc"),
    ]
    .concat()
}
