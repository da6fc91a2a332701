//! Where a broker listens.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use super::Error;

/// A host, by name or number, and a port.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    port: u16,
    host: Arc<str>,
}

impl Address {
    /// An address from its parts. An IPv6 host has no brackets here.
    pub fn new(host: &str, port: u16) -> Self {
        Self { host: host.into(), port }
    }

    /// The host's name or number.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// The TCP port.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The socket address, if the host is a number and so needs no look-up.
    pub(crate) fn literal(&self) -> Option<SocketAddr> {
        Some(SocketAddr::new(self.host.parse().ok()?, self.port))
    }

    /// Reads a bootstrap list: `HOST[:PORT]` entries, apart by commas or white space.
    pub(crate) fn parse_list(list: &str) -> Result<Vec<Self>, Error> {
        let entries = list.split(|c: char| c == ',' || c.is_whitespace()).filter(|entry| !entry.is_empty());
        let addresses = entries.map(Self::parse).collect::<Result<Vec<_>, _>>()?;
        if addresses.is_empty() {
            return Err(Error::setting("bootstrap", "the list is empty; give at least one HOST:PORT"));
        }
        Ok(addresses)
    }

    fn parse(entry: &str) -> Result<Self, Error> {
        // Whatever stands before an `@` may be a password, so the entry is not repeated.
        if entry.contains('@') {
            return Err(Error::setting(
                "bootstrap",
                "an entry contains '@'; give HOST:PORT with no user name",
            ));
        }
        let invalid = |problem| Error::setting("bootstrap", format!("{entry:?} {problem}"));
        if entry.contains("://") {
            return Err(invalid("has a scheme; give HOST:PORT, and turn TLS on in the configuration"));
        }
        let (host, port) = match entry.rsplit_once(':') {
            Some((host, port)) if !entry.ends_with(']') => (host, port),
            _ => (entry, "9092"),
        };
        let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
        let is_name = |host: &str| host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        let host = match bracketed {
            Some(number) if number.parse::<IpAddr>().is_ok() => number,
            None if !host.is_empty() && is_name(host) => host,
            _ => return Err(invalid("has no valid host; write an IPv6 address in brackets, as [::1]:9092")),
        };
        let port = port.parse().ok().filter(|port| *port != 0);
        Ok(Self::new(host, port.ok_or_else(|| invalid("has no port from 1 to 65535"))?))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (open, close) = if self.host.contains(':') { ("[", "]") } else { ("", "") };
        write!(f, "{open}{}{close}:{}", self.host.escape_debug(), self.port)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_tolerate_spaces_and_default_the_port() {
        let list = Address::parse_list(" a:1, b ,,[::1]:2\r\n[::2],").unwrap();
        let shown: Vec<_> = list.iter().map(Address::to_string).collect();
        assert_eq!(shown, ["a:1", "b:9092", "[::1]:2", "[::2]:9092"]);
    }

    #[test]
    fn bad_entries_are_named_with_their_fault() {
        let cases =
            [("", "empty"), ("a:x", "port"), ("a:0", "port"), ("::1", "brackets"), ("SSL://a:1", "scheme")];
        for (list, fault) in cases {
            let error = Address::parse_list(list).unwrap_err().to_string();
            assert!(error.contains(fault), "{error}");
        }
        assert!(!Address::parse_list("me:hunter2@a:1").unwrap_err().to_string().contains("hunter2"));
    }
}
