//! Users' SCRAM credentials (KIP-554). A password never leaves the client: only its salted hash does.

use super::each::each;
use super::operation::ask;
use super::{Admin, Each, Operation, coded};
use crate::base::{Error, Pending, check_name};
use crate::cluster::Target;
use crate::sasl::scram::{SHA_256, SHA_512};
use crate::wire::alter_user_scram_credentials::{
    AlterUserScramCredentialsRequest, ScramCredentialDeletion, ScramCredentialUpsertion,
};
use crate::wire::describe_user_scram_credentials::DescribeUserScramCredentialsRequest;

coded! {
    /// The hash of a SCRAM credential.
    ScramMechanism {
        1 Sha256 "SCRAM-SHA-256."
        2 Sha512 "SCRAM-SHA-512."
    }
}

/// What is public of a credential.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct ScramCredential {
    /// The user's name, with no `User:` before it.
    pub user: String,
    /// Its hash.
    pub mechanism: ScramMechanism,
    /// How often the password is hashed, from 4,096 to 16,384.
    pub iterations: u32,
}

impl ScramCredential {
    /// One with 4,096 iterations, as Kafka's tools make it.
    pub fn new(user: impl Into<String>, mechanism: ScramMechanism) -> Self {
        Self { user: user.into(), mechanism, iterations: 4096 }
    }
}

impl Admin {
    /// Every credential, in order. They need Kafka 2.7, and brokers hear of changes a moment later.
    pub fn describe_scram_credentials(&self) -> Pending<Vec<ScramCredential>> {
        self.run(ask(Target::Any, DescribeUserScramCredentialsRequest { users: None }, |response| {
            Error::check(response.error_code, "the SCRAM credentials", response.error_message.as_deref())?;
            let mut credentials = Vec::new();
            for result in response.results {
                Error::check(
                    result.error_code,
                    format_args!("user {:?}", result.user),
                    result.error_message.as_deref(),
                )?;
                credentials.extend(result.credential_infos.iter().map(|it| ScramCredential {
                    iterations: it.iterations as u32,
                    ..ScramCredential::new(&result.user, it.mechanism.into())
                }));
            }
            credentials.sort();
            Ok(credentials)
        }))
    }

    /// Makes or replaces credentials, each with its password. The hashing takes this thread some milliseconds for each.
    pub fn set_scram_credentials(
        &self,
        passwords: impl IntoIterator<Item = (ScramCredential, impl AsRef<str>)>,
    ) -> Pending<Each<ScramCredential, ()>> {
        self.run(each(passwords.into_iter().map(|(credential, password)| {
            let altering =
                self.salt(&credential, password.as_ref()).map_or_else(Operation::failed, |salted| {
                    let request =
                        AlterUserScramCredentialsRequest { upsertions: vec![salted], ..Default::default() };
                    alter(&credential.user, request)
                });
            (credential, altering)
        })))
    }

    /// Deletes credentials, whatever their iterations.
    pub fn delete_scram_credentials(
        &self,
        credentials: impl IntoIterator<Item = ScramCredential>,
    ) -> Pending<Each<ScramCredential, ()>> {
        self.run(each(credentials.into_iter().map(|it| {
            let deletions =
                vec![ScramCredentialDeletion { name: it.user.clone(), mechanism: it.mechanism.into() }];
            let altering =
                alter(&it.user, AlterUserScramCredentialsRequest { deletions, ..Default::default() });
            (it, altering)
        })))
    }

    fn salt(&self, credential: &ScramCredential, password: &str) -> Result<ScramCredentialUpsertion, Error> {
        let ScramCredential { user, mechanism, iterations } = credential.clone();
        Error::require(
            (4096..=16_384).contains(&iterations),
            "iterations",
            "Kafka takes from 4,096 to 16,384",
        )?;
        Error::require(!password.is_empty(), "password", "it is empty")?;
        let hash = match mechanism {
            ScramMechanism::Sha256 => &SHA_256,
            ScramMechanism::Sha512 => &SHA_512,
            ScramMechanism::Other(_) => return Err(Error::setting("mechanism", "it is not known")),
        };
        let salt = [(); 3].map(|()| self.tether.surroundings.host.seed().to_be_bytes()).concat();
        Ok(ScramCredentialUpsertion {
            name: user,
            mechanism: mechanism.into(),
            iterations: iterations as i32,
            salted_password: (hash.salt)(password, &salt, iterations).into(),
            salt: salt.into(),
        })
    }
}

fn alter(user: &str, request: AlterUserScramCredentialsRequest) -> Operation<()> {
    let subject = format!("the credential of user {user:?}");
    let altering = ask(Target::Controller, request, move |response| {
        let result = response.results.first().ok_or_else(|| Error::unanswered(&subject))?;
        Error::check(result.error_code, &subject, result.error_message.as_deref())
    });
    altering.checked(check_name(user, "user"))
}
