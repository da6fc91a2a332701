//! A tunnel through a SOCKS5 proxy (RFC 1928), with a password if there is one (RFC 1929).
//!
//! ```text
//! Greeting ──▶ (LoggingIn) ──▶ Connecting ──▶ Bound ──▶ open
//! ```

use std::fmt;
use std::io::IoSlice;
use std::net::IpAddr;

use super::{LinkError, Outbox};
use crate::base::{Address, Error};

const VERSION: u8 = 5;
const NO_LOGIN: u8 = 0;
const PASSWORD: u8 = 2;

/// A SOCKS5 proxy for every connection. It is given the brokers' names, and looks them up itself.
#[derive(Clone)]
pub struct Socks5 {
    address: Result<Address, Error>,
    login: Option<Vec<u8>>,
}

impl Socks5 {
    /// The proxy at `HOST:PORT`. A fault in that is reported on connecting.
    pub fn new(address: &str) -> Self {
        let has_port = address.trim().rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        let only = Address::parse_list(address)
            .ok()
            .filter(|list| list.len() == 1 && has_port && !address.contains('@'));
        let address = only
            .and_then(|mut list| list.pop())
            .ok_or_else(|| Error::setting("SOCKS5 proxy", "give one HOST:PORT"));
        Self { address, login: None }
    }

    /// The name and the password to give the proxy, if it asks. They travel in the clear.
    #[must_use]
    pub fn login(self, user: &str, password: &str) -> Self {
        let login =
            counted(user).zip(counted(password)).map(|(user, password)| [vec![1], user, password].concat());
        let checked = Error::require(
            login.is_some(),
            "SOCKS5 login",
            "the name and the password must have from 1 to 255 bytes",
        );
        Self { address: checked.and(self.address), login }
    }

    pub(crate) fn address(&self) -> Result<&Address, Error> {
        self.address.as_ref().map_err(Error::clone)
    }

    pub(crate) fn tunnel_to(&self, broker: &Address) -> Tunnel {
        let (target, login, outbox) = (broker.clone(), self.login.clone(), Outbox::default());
        let mut tunnel =
            Tunnel { target, login, state: State::Greeting, outbox, reply: Vec::new(), filled: 0 };
        let greeting = if self.login.is_some() {
            vec![VERSION, 2, NO_LOGIN, PASSWORD]
        } else {
            vec![VERSION, 1, NO_LOGIN]
        };
        tunnel.enter(State::Greeting, greeting, 2);
        tunnel
    }
}

impl fmt::Debug for Socks5 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Socks5").field("address", &self.address).finish_non_exhaustive()
    }
}

fn counted(text: &str) -> Option<Vec<u8>> {
    let length = u8::try_from(text.len()).ok().filter(|length| *length > 0)?;
    Some([&[length], text.as_bytes()].concat())
}

/// It reads exactly as much as each reply has, so that it takes nothing of what follows.
pub(crate) struct Tunnel {
    target: Address,
    login: Option<Vec<u8>>,
    state: State,
    outbox: Outbox,
    reply: Vec<u8>,
    filled: usize,
}

#[derive(Clone, Copy)]
enum State {
    Greeting,
    LoggingIn,
    Connecting,
    /// The rest of the last reply is an address of no use to us.
    Bound,
}

impl Tunnel {
    pub(super) fn write_slices(&self) -> Vec<IoSlice<'_>> {
        self.outbox.slices()
    }

    pub(super) fn handle_written(&mut self, count: usize) {
        self.outbox.advance(count);
    }

    pub(super) fn read_buffer(&mut self) -> &mut [u8] {
        &mut self.reply[self.filled..]
    }

    /// Returns whether the tunnel is open.
    pub(super) fn handle_read(&mut self, count: usize) -> Result<bool, LinkError> {
        self.filled = self.reply.len().min(self.filled.saturating_add(count));
        match (self.state, &self.reply[..self.filled]) {
            (State::Connecting, [VERSION, code @ 1..=255, ..]) => return Err(explain(*code)),
            _ if self.filled < self.reply.len() => {}
            (State::Greeting, [VERSION, NO_LOGIN]) | (State::LoggingIn, [_, 0]) => self.connect()?,
            (State::Greeting, [VERSION, PASSWORD]) if self.login.is_some() => {
                let login = self.login.take().unwrap_or_default();
                self.enter(State::LoggingIn, login, 2);
            }
            (State::Greeting, [VERSION, _]) => {
                return Err(LinkError::Proxy(
                    "authentication failed: it wants a login that is not set".into(),
                ));
            }
            (State::LoggingIn, _) => {
                return Err(LinkError::Proxy("authentication failed: wrong name or password".into()));
            }
            (State::Connecting, [VERSION, 0, _, 1, _]) => self.enter(State::Bound, Vec::new(), 3 + 2),
            (State::Connecting, [VERSION, 0, _, 3, length]) => {
                self.enter(State::Bound, Vec::new(), usize::from(*length) + 2)
            }
            (State::Connecting, [VERSION, 0, _, 4, _]) => self.enter(State::Bound, Vec::new(), 15 + 2),
            (State::Bound, _) => return Ok(true),
            _ => return Err(LinkError::Proxy("it does not speak SOCKS5".into())),
        }
        Ok(false)
    }

    fn connect(&mut self) -> Result<(), LinkError> {
        let (kind, host) = match self.target.literal().map(|address| address.ip()) {
            Some(IpAddr::V4(ip)) => (1, ip.octets().to_vec()),
            Some(IpAddr::V6(ip)) => (4, ip.octets().to_vec()),
            None => (
                3,
                counted(self.target.host())
                    .ok_or(LinkError::Proxy("a name must have from 1 to 255 bytes".into()))?,
            ),
        };
        self.enter(
            State::Connecting,
            [&[VERSION, 1, 0, kind], &*host, &self.target.port().to_be_bytes()].concat(),
            5,
        );
        Ok(())
    }

    fn enter(&mut self, state: State, message: Vec<u8>, reply_length: usize) {
        self.outbox.push(vec![message.into()]);
        (self.state, self.reply, self.filled) = (state, vec![0; reply_length], 0);
    }
}

fn explain(code: u8) -> LinkError {
    let passing = |cause| LinkError::Broken(format!("the proxy cannot reach it: {cause}"));
    match code {
        2 => LinkError::Proxy("its rules do not allow the connection".into()),
        3 => passing("network unreachable"),
        4 => passing("host unreachable"),
        5 => passing("connection refused"),
        6 => passing("timed out"),
        7 | 8 => LinkError::Proxy("it does not take this kind of request or address".into()),
        _ => passing("general failure"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What the client has sent, and how the tunnel stands, after replies that come a byte at a time.
    fn converse(proxy: &Socks5, host: &str, replies: &[u8]) -> (Vec<u8>, Result<bool, String>) {
        let (mut tunnel, mut sent, mut result) =
            (proxy.tunnel_to(&Address::new(host, 258)), Vec::new(), Ok(false));
        for byte in replies {
            assert_eq!(result, Ok(false));
            sent.extend(tunnel.write_slices().iter().flat_map(|slice| slice.iter()));
            tunnel.handle_written(usize::MAX);
            tunnel.read_buffer()[0] = *byte;
            result = tunnel.handle_read(1).map_err(|error| format!("{error:?}"));
        }
        (sent, result)
    }

    #[test]
    fn a_name_goes_to_the_proxy_and_every_kind_of_reply_is_read_to_its_end() {
        let proxy = Socks5::new("proxy:1080").login("u", "pw");
        for bound in [&[1, 0, 0, 0, 0][..], &[3, 2, b'a', b'b'], &[4; 17]] {
            let (sent, result) = converse(&proxy, "k", &[&[5, 2, 1, 0, 5, 0, 0], bound, &[0, 0]].concat());
            assert_eq!(
                (&*sent, result),
                (&b"\x05\x02\x00\x02\x01\x01u\x02pw\x05\x01\x00\x03\x01k\x01\x02"[..], Ok(true))
            );
        }
    }

    #[test]
    fn each_refusal_is_named() {
        let cases: [(&[u8], _); 4] = [
            (&[5, 255], "a login"),
            (b"HT", "not speak"),
            (&[5, 0, 5, 2], "rules"),
            (&[5, 0, 5, 5], "Broken"),
        ];
        for (replies, words) in cases {
            assert!(converse(&Socks5::new("proxy:1080"), "::1", replies).1.unwrap_err().contains(words));
        }
        assert!(["proxy", "u:pw@proxy:1080"].iter().all(|address| Socks5::new(address).address().is_err()));
    }
}
