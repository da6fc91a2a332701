//! SCRAM (RFC 5802, RFC 7677). As in Kafka, names and passwords are taken as they are, with no SASLprep.
//!
//! ```text
//! Opening ──▶ Opened ──salt and nonce──▶ Proved ──the broker's proof──▶ done
//! ```

use std::ops::RangeInclusive;

use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use ctutils::CtEq;
use hmac::{EagerHash, Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256, Sha512};

use super::{Attempt, Conversation, Mechanism, Sasl};

/// Fewer would let an impostor guess at the password cheaply. Kafka allows up to 16,384.
const ITERATIONS: RangeInclusive<u32> = 4096..=1_000_000;

impl Sasl {
    /// SCRAM-SHA-256.
    pub fn scram_sha_256(user: &str, password: &str) -> Self {
        Self::scram(&SHA_256, user, password, "")
    }

    /// SCRAM-SHA-512.
    pub fn scram_sha_512(user: &str, password: &str) -> Self {
        Self::scram(&SHA_512, user, password, "")
    }

    /// A delegation token (KIP-48) over SCRAM-SHA-256, by its id and its HMAC in base64.
    pub fn delegation_token_sha_256(id: &str, hmac: &str) -> Self {
        Self::scram(&SHA_256, id, hmac, ",tokenauth=true")
    }

    /// A delegation token over SCRAM-SHA-512.
    pub fn delegation_token_sha_512(id: &str, hmac: &str) -> Self {
        Self::scram(&SHA_512, id, hmac, ",tokenauth=true")
    }

    fn scram(hash: &'static Hash, user: &str, password: &str, extensions: &'static str) -> Self {
        Self::with_password(
            user,
            password,
            Scram { hash, user: escape(user), password: password.into(), extensions },
        )
    }
}

pub(crate) struct Hash {
    pub mechanism: &'static str,
    /// The salted password, which is all that a broker needs of it.
    pub salt: fn(&str, &[u8], u32) -> Vec<u8>,
    prove: fn(&str, &[u8], u32, &str) -> Proofs,
}

pub(crate) const SHA_256: Hash =
    Hash { mechanism: "SCRAM-SHA-256", salt: salted::<Sha256>, prove: prove::<Sha256> };
pub(crate) const SHA_512: Hash =
    Hash { mechanism: "SCRAM-SHA-512", salt: salted::<Sha512>, prove: prove::<Sha512> };

/// What each side must send, in base64.
pub(crate) struct Proofs {
    pub client: String,
    pub server: String,
}

impl Hash {
    pub fn proofs(&self, password: &str, salt: &[u8], iterations: u32, transcript: &str) -> Proofs {
        (self.prove)(password, salt, iterations, transcript)
    }
}

fn salted<H: EagerHash>(password: &str, salt: &[u8], iterations: u32) -> Vec<u8> {
    let mut salted = vec![0; <H as Digest>::output_size()];
    pbkdf2::pbkdf2_hmac::<H>(password.as_bytes(), salt, iterations, &mut salted);
    salted
}

fn prove<H: EagerHash>(password: &str, salt: &[u8], iterations: u32, transcript: &str) -> Proofs {
    let sign = |key: &[u8], text: &str| {
        let mac = Hmac::<H>::new_from_slice(key).expect("HMAC takes a key of any length");
        mac.chain_update(text).finalize().into_bytes()
    };
    let salted = salted::<H>(password, salt, iterations);
    let key = sign(&salted, "Client Key");
    let proof = Vec::from_iter(key.iter().zip(sign(&H::digest(&key), transcript)).map(|(a, b)| a ^ b));
    Proofs {
        client: BASE64.encode(proof),
        server: BASE64.encode(sign(&sign(&salted, "Server Key"), transcript)),
    }
}

pub(crate) fn escape(user: &str) -> String {
    user.replace('=', "=3D").replace(',', "=2C")
}

#[derive(Clone)]
struct Scram {
    hash: &'static Hash,
    user: String,
    password: String,
    extensions: &'static str,
}

impl Mechanism for Scram {
    fn name(&self) -> &str {
        self.hash.mechanism
    }

    fn begin(&self, attempt: &Attempt) -> Result<Box<dyn Conversation>, String> {
        Ok(Box::new(Exchange {
            scram: self.clone(),
            nonce: format!("{:032x}", attempt.nonce),
            state: State::Opening,
        }))
    }
}

struct Exchange {
    scram: Scram,
    nonce: String,
    state: State,
}

enum State {
    Opening,
    /// With our first message, less its header.
    Opened(String),
    /// With the proof that the broker owes.
    Proved(String),
}

impl Conversation for Exchange {
    fn step(&mut self, challenge: &[u8]) -> Result<Option<Vec<u8>>, String> {
        let challenge = str::from_utf8(challenge).map_err(|_| "the broker's message is not text")?;
        let (state, message) = match &self.state {
            State::Opening => {
                let first = format!("n={},r={}{}", self.scram.user, self.nonce, self.scram.extensions);
                (State::Opened(first.clone()), format!("n,,{first}"))
            }
            State::Opened(first) => self.prove(first, challenge)?,
            State::Proved(owed) => {
                let given = challenge.split(',').next().and_then(|field| field.strip_prefix("v="));
                let is_proved = given.is_some_and(|given| given.as_bytes().ct_eq(owed.as_bytes()).into());
                return is_proved
                    .then_some(None)
                    .ok_or("the broker has not proved that it knows the password".into());
            }
        };
        self.state = state;
        Ok(Some(message.into()))
    }
}

impl Exchange {
    fn prove(&self, first: &str, challenge: &str) -> Result<(State, String), String> {
        let mut fields = challenge.split(',');
        let mut field = |name| fields.next()?.strip_prefix(name);
        let (nonce, salt, iterations) =
            (|| Some((field("r=")?, BASE64.decode(field("s=")?).ok()?, field("i=")?.parse().ok()?)))()
                .ok_or("the broker's challenge is not SCRAM's")?;
        if nonce.strip_prefix(&self.nonce).is_none_or(str::is_empty) {
            return Err("the broker's nonce does not continue ours".into());
        } else if !ITERATIONS.contains(&iterations) {
            return Err(format!(
                "the broker asks for {iterations} iterations, which is outside {ITERATIONS:?}"
            ));
        }
        let last = format!("c=biws,r={nonce}");
        let proofs = self.scram.hash.proofs(
            &self.scram.password,
            &salt,
            iterations,
            &format!("{first},{challenge},{last}"),
        );
        Ok((State::Proved(proofs.server), format!("{last},p={}", proofs.client)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The example in section 3 of RFC 7677.
    const NONCE: &str = "rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0";
    const SALT: &str = "s=W22ZaJ0SNY7soEsUEjb6gQ==";

    fn converse(user: &str, challenges: &[&str]) -> Result<Vec<String>, String> {
        let scram = Scram { hash: &SHA_256, user: escape(user), password: "pencil".into(), extensions: "" };
        let mut exchange = Exchange { scram, nonce: NONCE[..20].into(), state: State::Opening };
        let steps = [""]
            .iter()
            .chain(challenges)
            .filter_map(|challenge| exchange.step(challenge.as_bytes()).transpose());
        steps.map(|message| Ok(String::from_utf8(message?).unwrap())).collect()
    }

    #[test]
    fn the_messages_are_those_of_the_standard() {
        let challenges =
            [&*format!("r={NONCE},{SALT},i=4096"), "v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4="];
        let last = format!("c=biws,r={NONCE},p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=");
        assert_eq!(converse("user", &challenges).unwrap(), ["n,,n=user,r=rOprNGfwEbeRWgbNEkqO", &last]);
        assert!(converse("a,b=c", &[]).unwrap()[0].starts_with("n,,n=a=2Cb=3Dc,r="));
    }

    #[test]
    fn a_broker_that_cuts_corners_is_refused() {
        let sound = format!("r={NONCE},{SALT},i=4096");
        let cases = [
            ([&*sound, ""], "not proved"),
            ([&sound, "v=7rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4="], "not proved"),
            ([&sound.replace("4096", "1"), ""], "iterations"),
            ([&sound.replace("4096", "4000000000"), ""], "iterations"),
            ([&sound.replace("rOpr", ""), ""], "nonce"),
            (["", ""], "not SCRAM's"),
        ];
        for (challenges, words) in cases {
            assert!(converse("user", &challenges).unwrap_err().contains(words));
        }
    }
}
