//! PLAIN (RFC 4616).

use super::{Attempt, Conversation, Mechanism, Sasl};

impl Sasl {
    /// PLAIN. It sends the password as it is, so use it with TLS.
    pub fn plain(user: &str, password: &str) -> Self {
        Self::with_password(user, password, Plain(Some(format!("\0{user}\0{password}").into())))
    }
}

#[derive(Clone)]
struct Plain(Option<Vec<u8>>);

impl Mechanism for Plain {
    fn name(&self) -> &str {
        "PLAIN"
    }

    fn begin(&self, _: &Attempt) -> Result<Box<dyn Conversation>, String> {
        Ok(Box::new(self.clone()))
    }
}

impl Conversation for Plain {
    fn step(&mut self, _: &[u8]) -> Result<Option<Vec<u8>>, String> {
        Ok(self.0.take())
    }
}
