//! A web server and an HTTP proxy that remember what they were asked.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use super::{Host, servers};

/// A server's address, and the heads of the requests that it got.
#[derive(Clone)]
pub struct Server {
    pub authority: String,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Server {
    pub fn url(&self, target: &str) -> String {
        format!("http://{}{target}", self.authority)
    }

    pub fn heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }

    fn start(
        host: &Host,
        port: u16,
        serve: impl Fn(&str, usize, TcpStream) -> io::Result<()> + Clone + Send + 'static,
    ) -> Self {
        let server = Self {
            authority: format!("{}:{port}", host.ip),
            heads: Arc::default(),
        };
        let heads = server.heads.clone();
        servers::tcp(host, port, move |mut stream| {
            let (mut head, mut byte) = (String::new(), [0]);
            while !head.ends_with("\r\n\r\n") {
                stream.read_exact(&mut byte)?;
                head.push(byte[0].into());
            }
            let mut heads = heads.lock().unwrap();
            heads.push(head.clone());
            let count = heads.len();
            drop(heads);
            serve(&head, count, stream)
        });
        server
    }
}

/// `answer` gets the request's target and its number, from 1, and gives the whole response.
pub fn site(
    host: &Host,
    port: u16,
    answer: impl Fn(&str, usize) -> String + Clone + Send + 'static,
) -> Server {
    Server::start(host, port, move |head, count, mut stream| {
        stream.write_all(answer(target(head), count).as_bytes())?;
        stream.shutdown(Shutdown::Write)
    })
}

/// More header lines may follow the status.
pub fn response(status: &str, body: &str) -> String {
    format!(
        "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}",
        body.len()
    )
}

/// Tunnels and fetches, for addresses with a port. With a `login`, only for those who give that `user:password`.
pub fn proxy(host: &Host, port: u16, login: Option<&str>) -> Server {
    let (inside, login) = (
        host.clone(),
        login.map(|login| data_encoding::BASE64.encode(login.as_bytes())),
    );
    Server::start(host, port, move |head, _, mut client| {
        if login.as_ref().is_some_and(|login| !head.contains(login)) {
            return client.write_all(response("407 Who Is There", "").as_bytes());
        }
        let place = target(head)
            .trim_start_matches("http://")
            .split('/')
            .next()
            .unwrap();
        let Ok(mut server) = inside.net.enter(|| TcpStream::connect(place)) else {
            return client.write_all(response("502 Bad Gateway", "").as_bytes());
        };
        if head.starts_with("CONNECT") {
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        } else {
            server.write_all(
                head.replacen("\r\n", "\r\nConnection: close\r\n", 1)
                    .as_bytes(),
            )?;
        }
        let (mut requests, mut onward) = (client.try_clone()?, server.try_clone()?);
        thread::spawn(move || {
            io::copy(&mut requests, &mut onward).and_then(|_| onward.shutdown(Shutdown::Write))
        });
        io::copy(&mut server, &mut client)?;
        client.shutdown(Shutdown::Write)
    })
}

fn target(head: &str) -> &str {
    head.split(' ').nth(1).unwrap_or_default()
}
