//! Certificates and keys, from PEM and PKCS#12. A parser's message can quote a key, so none is passed on.

use regex_lite::Regex;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use super::connector::provider;
use crate::base::Error;

const IDENTITY: &str = "TLS client certificate";

/// A chain, and the key that is known to belong to it.
pub(super) struct Identity(pub CertifiedKey);

impl Identity {
    pub fn from_pem(chain: &[u8], key: PrivateKeyDer<'static>) -> Result<Self, Error> {
        Self::new(certificates(chain, IDENTITY)?, key)
    }

    #[cfg(feature = "pkcs12")]
    pub fn from_store(store: &[u8], password: &str) -> Result<Self, Error> {
        let store = open(store, password, p12_keystore::Pkcs12ImportPolicy::Strict, IDENTITY)?;
        let (_, entry) = store
            .private_key_chain()
            .ok_or_else(|| Error::setting(IDENTITY, "the store holds no private key"))?;
        let chain = entry.certs().iter().map(|certificate| certificate.as_der().to_vec().into());
        Self::new(chain.collect(), PrivateKeyDer::Pkcs8(entry.key().as_der().to_vec().into()))
    }

    fn new(chain: Vec<CertificateDer<'static>>, key: PrivateKeyDer<'static>) -> Result<Self, Error> {
        Error::require(!chain.is_empty(), IDENTITY, "no certificate was found")?;
        let problem = |error| match error {
            rustls::Error::InconsistentKeys(_) => "the key does not belong to the first certificate".into(),
            error => error.to_string(),
        };
        CertifiedKey::from_der(chain, key, &provider())
            .map(Self)
            .map_err(|error| Error::setting(IDENTITY, problem(error)))
    }
}

/// Puts each boundary on a line of its own. In a properties file, all of a PEM is one line.
fn unfold(pem: &[u8]) -> Vec<u8> {
    let boundary = Regex::new(r"\s*(-----(BEGIN|END) [A-Z0-9 ]+-----)\s*").expect("the pattern is valid");
    boundary.replace_all(&String::from_utf8_lossy(pem), "\n$1\n").into_owned().into()
}

pub(super) fn certificates(pem: &[u8], setting: &'static str) -> Result<Vec<CertificateDer<'static>>, Error> {
    let certificates = CertificateDer::pem_slice_iter(&unfold(pem)).collect::<Result<_, _>>();
    certificates.map_err(|_| Error::setting(setting, "the text is not valid PEM"))
}

pub(super) fn key(pem: &[u8]) -> Result<PrivateKeyDer<'static>, Error> {
    let problem =
        "no private key was found in the PEM; one that is encrypted needs its password, and must be PKCS#8";
    PrivateKeyDer::from_pem_slice(&unfold(pem)).map_err(|_| Error::setting(IDENTITY, problem))
}

#[cfg(feature = "pkcs12")]
pub(super) fn encrypted_key(pem: &[u8], password: &str) -> Result<PrivateKeyDer<'static>, Error> {
    // rustls reads no such section, but decodes the same base64 under another label.
    let relabelled = String::from_utf8_lossy(pem).replace(" ENCRYPTED PRIVATE KEY-", " PRIVATE KEY-");
    let key = key(relabelled.as_bytes())?;
    let Ok(encrypted) = pkcs8::EncryptedPrivateKeyInfoRef::try_from(key.secret_der()) else { return Ok(key) };
    let problem = "the key cannot be decrypted: the password is wrong, or the cipher is not one of PBES2";
    let decrypted = encrypted.decrypt(password).map_err(|_| Error::setting(IDENTITY, problem))?;
    Ok(PrivateKeyDer::Pkcs8(decrypted.as_bytes().to_vec().into()))
}

#[cfg(feature = "pkcs12")]
pub(super) fn stored_certificates(
    store: &[u8],
    password: &str,
) -> Result<Vec<CertificateDer<'static>>, Error> {
    let store = open(store, password, p12_keystore::Pkcs12ImportPolicy::Raw, "TLS roots")?;
    let certificates = store.entries().filter_map(|(_, entry)| match entry {
        p12_keystore::KeyStoreEntry::Certificate(certificate) => Some(certificate.as_der().to_vec().into()),
        _ => None,
    });
    Ok(certificates.collect())
}

#[cfg(feature = "pkcs12")]
fn open(
    store: &[u8],
    password: &str,
    policy: p12_keystore::Pkcs12ImportPolicy,
    setting: &'static str,
) -> Result<p12_keystore::KeyStore, Error> {
    let problem = "the store cannot be opened: the password is wrong or missing, or it is not PKCS#12";
    p12_keystore::KeyStore::from_pkcs12(store, password, policy).map_err(|_| Error::setting(setting, problem))
}
