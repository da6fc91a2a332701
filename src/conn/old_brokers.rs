//! Brokers from 0.8.2 to 2.0. Requests are bent to their versions here as they leave, and responses as they
//! come, so that nothing else need know of them.

use std::any::Any;

use crate::base::{Error, ErrorCode};
use crate::record::{BatchHeader, Compression, downgrade};
use crate::wire::list_offsets::{ListOffsetsRequest, ListOffsetsResponse};
use crate::wire::metadata::{MetadataRequest, MetadataResponse, MetadataResponseTopic};
use crate::wire::offset_fetch::OffsetFetchResponse;
use crate::wire::produce::ProduceRequest;
use crate::wire::{Api, Segments};

/// The newest version of each request that a broker from before ApiVersions has.
pub(crate) type Table = &'static [(Api, i16)];

const V0_8_2: Table = &[
    (Api::Produce, 0),
    (Api::Fetch, 0),
    (Api::ListOffsets, 0),
    (Api::Metadata, 0),
    (Api::OffsetCommit, 1),
    (Api::OffsetFetch, 1),
    (Api::FindCoordinator, 0),
];

const V0_9: Table = &[
    (Api::Produce, 1),
    (Api::Fetch, 1),
    (Api::ListOffsets, 0),
    (Api::Metadata, 0),
    (Api::OffsetCommit, 2),
    (Api::OffsetFetch, 1),
    (Api::FindCoordinator, 0),
    (Api::JoinGroup, 0),
    (Api::DescribeGroups, 0),
    (Api::SyncGroup, 0),
    (Api::Heartbeat, 0),
    (Api::LeaveGroup, 0),
];

/// There is none for a release that can be asked.
pub(super) fn table(version: &str) -> Result<Option<Table>, Error> {
    let numbers = version.trim().split('.').map(str::parse).collect::<Result<Vec<u16>, _>>();
    match numbers.as_deref() {
        Ok([0, 8] | [0, 8, 2..=u16::MAX, ..]) => Ok(Some(V0_8_2)),
        Ok([0, 9, ..]) => Ok(Some(V0_9)),
        Ok([0, 10..=u16::MAX, ..] | [1..=u16::MAX, ..]) => Ok(None),
        _ => Err(Error::setting("broker_version", format!("{version:?} is not a release from 0.8.2 on"))),
    }
}

/// The topics that a metadata request was about, where it had to ask about all.
#[derive(Default)]
pub(super) struct Bent(Option<Vec<String>>);

pub(super) fn bend_request(request: &mut dyn Any, version: i16) -> Result<Bent, String> {
    if let (Some(produce), ..7) = (request.downcast_mut::<ProduceRequest>(), version) {
        let partitions = produce.topic_data.iter_mut().flat_map(|topic| &mut topic.partition_data);
        partitions.filter_map(|it| it.records.as_mut()).try_for_each(|batch| bend_batch(batch, version))?;
    } else if let (Some(list), 0) = (request.downcast_ref::<ListOffsetsRequest>(), version)
        && list.topics.iter().flat_map(|topic| &topic.partitions).any(|it| it.timestamp >= 0)
    {
        return Err("finding an offset by time needs Kafka 0.10.1".into());
    } else if let (Some(metadata), ..4) = (request.downcast_mut::<MetadataRequest>(), version) {
        // Such a broker creates each topic that it is asked about by name. In version 0, no names mean all.
        let is_safe = metadata.topics.as_ref().is_some_and(|topics| {
            if topics.is_empty() { version > 0 } else { metadata.allow_auto_topic_creation }
        });
        if !is_safe {
            let named = std::mem::replace(&mut metadata.topics, (version == 0).then(Vec::new));
            return Ok(Bent(named.map(|topics| topics.into_iter().filter_map(|topic| topic.name).collect())));
        }
    }
    Ok(Bent::default())
}

fn bend_batch(Segments(pieces): &mut Segments, version: i16) -> Result<(), String> {
    if pieces.first().is_some_and(|first| BatchHeader::of_own(first).compression() == Ok(Compression::Zstd)) {
        return Err("zstd needs Kafka 2.1; choose another compression (compression.type)".into());
    } else if version < 3 {
        *pieces = vec![downgrade(pieces.concat(), (version == 2).into())?.into()];
    }
    Ok(())
}

pub(super) fn bend_response(response: &mut dyn Any, version: i16, Bent(named): Bent) {
    if let (Some(metadata), Some(named)) = (response.downcast_mut::<MetadataResponse>(), named) {
        let all = std::mem::take(&mut metadata.topics).into_iter().map(|topic| (topic.name.clone(), topic));
        let mut all = std::collections::BTreeMap::from_iter(all);
        let missing = |name| MetadataResponseTopic {
            name,
            error_code: ErrorCode::UNKNOWN_TOPIC_OR_PARTITION,
            ..Default::default()
        };
        metadata.topics = named
            .into_iter()
            .map(Some)
            .map(|name| all.remove(&name).unwrap_or_else(|| missing(name)))
            .collect();
    } else if let (Some(list), 0) = (response.downcast_mut::<ListOffsetsResponse>(), version) {
        for partition in list.topics.iter_mut().flat_map(|topic| &mut topic.partitions) {
            partition.offset = partition.old_style_offsets.first().copied().unwrap_or(-1);
        }
    } else if let (Some(fetch), 1) = (response.downcast_mut::<OffsetFetchResponse>(), version) {
        // Each partition repeats the group's error, and may be called unknown if it merely has no offset.
        for partition in fetch.topics.iter_mut().flat_map(|topic| &mut topic.partitions) {
            match partition.error_code {
                ErrorCode::UNKNOWN_TOPIC_OR_PARTITION => {
                    (partition.error_code, partition.committed_offset) = (ErrorCode::NONE, -1)
                }
                code if code.is_retriable() => fetch.error_code = code,
                _ => {}
            }
        }
    }
}

/// Before KIP-219, a broker has held its answer for the throttle time already.
pub(super) fn has_waited(api: Api, version: i16) -> bool {
    matches!((api, version), (Api::Produce, ..6) | (Api::Fetch, ..8))
}
