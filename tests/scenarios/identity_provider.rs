//! A stand-in for an OIDC token endpoint, on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use rustls::{ServerConnection, StreamOwned};

use super::certificates::{Authority, server_config};

/// It knows the client `ada` with the secret `s3cret`, and the scope `a b&c`. Its tokens last 4 s.
pub struct IdentityProvider {
    pub url: String,
}

impl IdentityProvider {
    /// It speaks HTTPS if it has an authority to vouch for it.
    pub fn start(token: fn() -> String, authority: Option<&Authority>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let tls = authority.map(|authority| server_config(&authority.issue("127.0.0.1", 2200)));
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}/token", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for socket in listener.incoming().map(Result::unwrap) {
                _ = match tls.clone().map(|config| ServerConnection::new(config).unwrap()) {
                    Some(connection) => answer(StreamOwned::new(connection, socket), token),
                    None => answer(socket, token),
                };
            }
        });
        Self { url }
    }
}

fn answer(socket: impl Read + Write, token: fn() -> String) -> std::io::Result<()> {
    let mut reader = BufReader::new(socket);
    reader.fill_buf()?;
    let head: Vec<_> =
        reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| {
        head.iter()
            .find_map(|line| line.split_once(": ").filter(|(it, _)| it.eq_ignore_ascii_case(name)))
            .unwrap()
            .1
    };
    let mut form = vec![0; header("content-length").parse().unwrap()];
    reader.read_exact(&mut form).unwrap();
    let (status, body) = match (header("authorization"), &*form) {
        ("Basic YWRhOnMzY3JldA==", b"grant_type=client_credentials&scope=a+b%26c") => {
            (200, format!(r#"{{"access_token": "{}", "expires_in": 4}}"#, token()))
        }
        _ => (401, r#"{"error": "invalid_client"}"#.into()),
    };
    write!(
        reader.get_mut(),
        "HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )?;
    reader.get_mut().flush()
}
