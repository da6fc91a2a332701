// Written by `cargo xtask codegen`. Do not edit.

use crate::wire::prelude::*;

impl Request for AlterUserScramCredentialsRequest {
    const API: Api = Api::AlterUserScramCredentials;
    type Response = AlterUserScramCredentialsResponse;

    fn throttle_time_ms(response: &Self::Response) -> i32 {
        response.throttle_time_ms
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AlterUserScramCredentialsRequest {
    pub deletions: Vec<ScramCredentialDeletion>,
    pub upsertions: Vec<ScramCredentialUpsertion>,
}

impl Wire for AlterUserScramCredentialsRequest {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.deletions);
        w.put(&self.upsertions);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.deletions = r.get()?;
        it.upsertions = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ScramCredentialDeletion {
    pub name: String,
    pub mechanism: i8,
}

impl Wire for ScramCredentialDeletion {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.name);
        w.put(&self.mechanism);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.name = r.get()?;
        it.mechanism = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ScramCredentialUpsertion {
    pub name: String,
    pub mechanism: i8,
    pub iterations: i32,
    pub salt: Bytes,
    pub salted_password: Bytes,
}

impl Wire for ScramCredentialUpsertion {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.name);
        w.put(&self.mechanism);
        w.put(&self.iterations);
        w.put(&self.salt);
        w.put(&self.salted_password);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.name = r.get()?;
        it.mechanism = r.get()?;
        it.iterations = r.get()?;
        it.salt = r.get()?;
        it.salted_password = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AlterUserScramCredentialsResponse {
    pub throttle_time_ms: i32,
    pub results: Vec<AlterUserScramCredentialsResult>,
}

impl Wire for AlterUserScramCredentialsResponse {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.throttle_time_ms);
        w.put(&self.results);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.throttle_time_ms = r.get()?;
        it.results = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct AlterUserScramCredentialsResult {
    pub user: String,
    pub error_code: ErrorCode,
    pub error_message: Option<String>,
}

impl Default for AlterUserScramCredentialsResult {
    fn default() -> Self {
        Self {
            user: Default::default(),
            error_code: Default::default(),
            error_message: Some(Default::default()),
        }
    }
}

impl Wire for AlterUserScramCredentialsResult {
    fn encode(&self, w: &mut Writer) {
        w.put(&self.user);
        w.put(&self.error_code);
        w.put(&self.error_message);
        w.no_tags();
    }

    fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut it = Self::default();
        it.user = r.get()?;
        it.error_code = r.get()?;
        it.error_message = r.get()?;
        r.skip_tags()?;
        Ok(it)
    }
}
