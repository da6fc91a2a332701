//! GSSAPI (RFC 4752), on the system's Kerberos library.
//!
//! ```text
//! Establishing ◀──▶ (tokens) ──▶ Choosing (no security layer) ──▶ Done
//! ```

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use libgssapi::context::{ClientCtx, CtxFlags, SecurityContext};
use libgssapi::credential::{Cred, CredUsage};
use libgssapi::name::Name;
use libgssapi::oid::{GSS_MECH_KRB5, GSS_NT_HOSTBASED_SERVICE, GSS_NT_KRB5_PRINCIPAL};

use crate::base::lock;
use crate::sasl::{Attempt, Conversation, Mechanism, Sasl};

/// With a keytab, a ticket that has less than this left is replaced.
const MARGIN: Duration = Duration::from_secs(120);

/// The bit, and the whole first field, by which each side says that it needs no security layer.
const NO_LAYER: u8 = 1;

/// Kerberos. It converts into a [`Sasl`], and by default uses the ticket cache as `kinit` has left it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Kerberos {
    service: String,
    principal: Option<String>,
    keytab: Option<PathBuf>,
}

impl Kerberos {
    /// `service` is the first part of the brokers' principals, most often `kafka`.
    pub fn new(service: impl Into<String>) -> Self {
        Self { service: service.into(), principal: None, keytab: None }
    }

    /// Whose ticket to use, if not the default principal's.
    pub fn principal(self, principal: impl Into<String>) -> Self {
        Self { principal: Some(principal.into()), ..self }
    }

    /// Runs `kinit` with this keytab whenever the ticket is missing or about to end. That writes the
    /// default ticket cache, which `KRB5CCNAME` names.
    pub fn keytab(self, path: impl Into<PathBuf>) -> Self {
        Self { keytab: Some(path.into()), ..self }
    }

    fn credentials(&self) -> Result<Cred, String> {
        static RENEWING: Mutex<()> = Mutex::new(());
        let acquire = || {
            let name = self
                .principal
                .as_ref()
                .map(|name| Name::new(name.as_bytes(), Some(GSS_NT_KRB5_PRINCIPAL)))
                .transpose();
            name.and_then(|name| Cred::acquire(name.as_ref(), None, CredUsage::Initiate, None))
                .map_err(explain)
        };
        let (_turn, found) = (lock(&RENEWING), acquire());
        let lasts = found.as_ref().is_ok_and(|found| found.lifetime().is_ok_and(|left| left > MARGIN));
        let Some(keytab) = self.keytab.as_ref().filter(|_| !lasts) else { return found };
        let mut kinit = Command::new("kinit");
        kinit.args(["-k", "-t"]).arg(keytab).arg("--").args(&self.principal).stdin(Stdio::null());
        match kinit.output().map_err(|error| format!("cannot run kinit: {error}"))? {
            output if output.status.success() => acquire(),
            output => found.map_err(|_| String::from_utf8_lossy(&output.stderr).trim().into()),
        }
    }
}

impl From<Kerberos> for Sasl {
    fn from(kerberos: Kerberos) -> Self {
        Self::custom(kerberos)
    }
}

impl Mechanism for Kerberos {
    fn name(&self) -> &str {
        "GSSAPI"
    }

    fn begin(&self, attempt: &Attempt) -> Result<Box<dyn Conversation>, String> {
        let broker = format!("{}@{}", self.service, attempt.broker.host());
        let broker = Name::new(broker.as_bytes(), Some(GSS_NT_HOSTBASED_SERVICE)).map_err(explain)?;
        let flags = CtxFlags::GSS_C_MUTUAL_FLAG | CtxFlags::GSS_C_SEQUENCE_FLAG | CtxFlags::GSS_C_INTEG_FLAG;
        let context = ClientCtx::new(Some(self.credentials()?), broker, flags, Some(GSS_MECH_KRB5));
        Ok(Box::new(Exchange { context, is_done: false }))
    }
}

struct Exchange {
    context: ClientCtx,
    is_done: bool,
}

impl Conversation for Exchange {
    fn step(&mut self, challenge: &[u8]) -> Result<Option<Vec<u8>>, String> {
        if self.is_done {
            return Ok(None);
        } else if !self.context.is_complete() {
            let token =
                self.context.step(Some(challenge).filter(|it| !it.is_empty()), None).map_err(explain)?;
            return Ok(Some(token.map_or(Vec::new(), |token| token.to_vec())));
        }
        if !matches!(*self.context.unwrap(challenge).map_err(explain)?, [layers, _, _, _] if layers & NO_LAYER != 0)
        {
            return Err("the broker insists on a Kerberos security layer".into());
        }
        self.is_done = true;
        Ok(Some(self.context.wrap(false, &[NO_LAYER, 0, 0, 0]).map_err(explain)?.to_vec()))
    }
}

fn explain(error: libgssapi::error::Error) -> String {
    format!("Kerberos: {}", error.to_string().trim().replace('\n', "; "))
}
