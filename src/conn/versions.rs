//! Which version of each request a broker and this client have in common.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use bytes::Bytes;

use super::ConnectionSettings;
use crate::base::{Error, ErrorCode, Malformed};
use crate::wire::api_versions::{ApiVersionsRequest, ApiVersionsResponse};
use crate::wire::{Api, Preamble, decode_response};

/// The version to ask with first. Later ones add nothing that we use, and would cost most brokers a
/// second round trip.
pub(super) const FIRST_TRY: i16 = 3;

#[derive(Clone)]
pub(super) struct Versions(BTreeMap<i16, RangeInclusive<i16>>);

pub(super) enum Negotiation {
    Agreed(Versions),
    AskAgainWith(i16),
    Refused(ErrorCode),
}

pub(crate) fn request() -> ApiVersionsRequest {
    ApiVersionsRequest {
        client_software_name: env!("CARGO_PKG_NAME").into(),
        client_software_version: env!("CARGO_PKG_VERSION").into(),
        ..Default::default()
    }
}

pub(super) fn read_answer(frame: &Bytes, asked: i16, correlation_id: i32) -> Result<Negotiation, Malformed> {
    // A refusal has the shape of version 0, and lists at most the versions of ApiVersions (KIP-511).
    let refused = frame.get(4..6) == Some(&ErrorCode::UNSUPPORTED_VERSION.0.to_be_bytes());
    let ApiVersionsResponse { error_code, api_keys, .. } =
        decode_response::<ApiVersionsRequest>(frame, if refused { 0 } else { asked }, correlation_id)?;
    let versions =
        Versions(api_keys.iter().map(|api| (api.api_key, api.min_version..=api.max_version)).collect());
    Ok(match error_code {
        ErrorCode::NONE => Negotiation::Agreed(versions),
        _ if refused && asked > 0 => {
            Negotiation::AskAgainWith(versions.choose(Api::ApiVersions, asked - 1).unwrap_or(0))
        }
        _ => Negotiation::Refused(error_code),
    })
}

impl Versions {
    #[cfg_attr(not(feature = "old-brokers"), expect(unused_variables))]
    pub fn stated(settings: &ConnectionSettings) -> Result<Option<Self>, Error> {
        #[cfg(feature = "old-brokers")]
        if let Some(table) =
            settings.broker_version.as_deref().map(super::old_brokers::table).transpose()?.flatten()
        {
            return Ok(Some(Self(table.iter().map(|(api, newest)| (*api as i16, 0..=*newest)).collect())));
        }
        Ok(None)
    }

    /// The newest version in common, up to `newest`.
    pub fn choose(&self, api: Api, newest: i16) -> Result<i16, String> {
        self.choose_within(api, 0..=newest)
    }

    /// Checks that the broker offers a request that the user has made.
    pub fn check(&self, Preamble { api_key, version, .. }: Preamble) -> Result<i16, String> {
        match self.0.get(&api_key) {
            Some(theirs) if theirs.contains(&version) => Ok(version),
            Some(theirs) => Err(format!("it takes versions {theirs:?} of API {api_key}, and not {version}")),
            None => Err(format!("it has no API {api_key}")),
        }
    }

    pub fn choose_within(&self, api: Api, allowed: RangeInclusive<i16>) -> Result<i16, String> {
        let ours = oldest_usable(api).max(*allowed.start())..=*allowed.end().min(api.versions().end());
        let theirs = self
            .0
            .get(&(api as i16))
            .ok_or_else(|| format!("it does not take {api:?} requests{}", advice(api)))?;
        let version = *ours.end().min(theirs.end());
        if ours.contains(&version) && theirs.contains(&version) {
            Ok(version)
        } else {
            let is_old = !cfg!(feature = "old-brokers") && *theirs.end() < oldest_usable(api);
            let advice = if is_old { "; the `old-brokers` feature has the older ones" } else { "" };
            Err(format!(
                "it takes versions {theirs:?} of {api:?}, and this client needs one of {ours:?}{advice}"
            ))
        }
    }
}

fn advice(api: Api) -> &'static str {
    match api {
        Api::InitProducerId => {
            ": idempotence and transactions need Kafka 0.11; set no transactional id, and idempotence(false) or enable.idempotence=false"
        }
        Api::ShareGroupHeartbeat => ": share groups need Kafka 4.1",
        Api::JoinGroup => ": groups need Kafka 0.9; assign the partitions by hand",
        _ => "",
    }
}

/// Older versions would drop a field that we rely on: message format 2, the isolation level, the
/// choice not to create topics, the rebalance timeout, a group's own error code, or SASL's framing.
fn oldest_usable(api: Api) -> i16 {
    match api {
        // Version 0 of these keeps offsets in ZooKeeper.
        Api::OffsetCommit | Api::OffsetFetch if cfg!(feature = "old-brokers") => 1,
        Api::SaslHandshake => 1,
        _ if cfg!(feature = "old-brokers") => 0,
        Api::Produce => 3,
        Api::Fetch | Api::Metadata => 4,
        Api::ListOffsets | Api::OffsetCommit | Api::OffsetFetch => 2,
        Api::JoinGroup => 1,
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ends_of_both_ranges_count() {
        let broker = |range| Versions([(Api::Fetch as i16, range)].into());
        assert_eq!(broker(0..=10).choose(Api::Fetch, i16::MAX), Ok(10));
        assert_eq!(broker(4..=99).choose(Api::Fetch, i16::MAX), Ok(*Api::Fetch.versions().end()));
        assert_eq!(broker(4..=99).choose(Api::Fetch, 12), Ok(12));
        assert_eq!(broker(0..=3).choose(Api::Fetch, i16::MAX).is_ok(), cfg!(feature = "old-brokers"));
        assert!(broker(13..=99).choose(Api::Fetch, 12).is_err());
        assert!(broker(0..=10).choose(Api::Produce, i16::MAX).unwrap_err().contains("Produce"));
    }
}
