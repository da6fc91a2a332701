//! A stand-in for an OIDC token endpoint, on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

/// It knows the client `ada` with the secret `s3cret`, and the scope `a b&c`. Its tokens last 4 s.
pub struct IdentityProvider {
    pub url: String,
}

impl IdentityProvider {
    pub fn start(token: fn() -> String) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/token", listener.local_addr().unwrap());
        std::thread::spawn(move || listener.incoming().for_each(|socket| answer(&socket.unwrap(), token)));
        Self { url }
    }
}

fn answer(mut socket: &TcpStream, token: fn() -> String) {
    let mut reader = BufReader::new(socket);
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
        socket,
        "HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )
    .unwrap();
}
