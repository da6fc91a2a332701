//! Serves one request: decodes it, lets any fault strike, and encodes the answer.

use std::time::Duration;

use bytes::Bytes;

use super::fetch::HeldFetch;
use super::groups::HeldMember;
use super::produce::HeldProduce;
use super::shares::HeldShareFetch;
use super::{Cluster, Fault, Standing};
use crate::base::{ErrorCode, Instant, NodeId, millis};
use crate::wire::api_versions::{ApiVersion, ApiVersionsRequest, ApiVersionsResponse, FinalizedFeatureKey};
use crate::wire::{Api, Request, RequestHeader, decode_request, encode_response};

/// What a connection is to do after a request. It reads the next only when this one is done.
pub(crate) enum Served {
    Reply(Vec<Bytes>),
    /// The request takes no answer.
    Done,
    Close,
    /// Give it to [`Cluster::resume`] after each change, and at its deadline.
    Held(Box<Held>),
}

pub(crate) struct Held {
    pub deadline: Option<Instant>,
    /// The cluster's count of changes when it was last looked at.
    changes: u64,
    call: Call,
    waiting: Waiting,
}

pub(super) enum Waiting {
    Delayed(Bytes),
    Fetch(HeldFetch),
    Produce(HeldProduce),
    ShareFetch(HeldShareFetch),
    Join(HeldMember),
    Sync(HeldMember),
    Forever,
}

/// A request, as far as every handler needs to know it.
#[derive(Clone)]
pub(super) struct Call {
    pub node: NodeId,
    pub header: RequestHeader,
    fault: Fault,
}

impl Call {
    /// The code to answer with in place of carrying out the request.
    pub fn refusal(&self) -> Result<(), ErrorCode> {
        if let Fault::Refuse(code) = self.fault { Err(code) } else { Ok(()) }
    }

    /// The code for a result, once any fault has had its say.
    pub fn code<T>(&self, result: &Result<T, ErrorCode>) -> ErrorCode {
        match (result, &self.fault) {
            (Err(code), _) | (Ok(_), Fault::FailAfterApplying(code)) => *code,
            (Ok(_), _) => ErrorCode::NONE,
        }
    }

    pub fn throttle_ms(&self) -> i32 {
        if let Fault::Throttle(time) = self.fault { millis(time) } else { 0 }
    }

    pub fn reply<R: Request>(self, response: &R::Response) -> Served {
        let segments = encode_response::<R>(response, self.header.version, self.header.correlation_id);
        match &self.fault {
            Fault::LoseReply => Served::Close,
            Fault::Hang => self.hold(Waiting::Forever, None, 0),
            Fault::Garble(edit) => {
                let mut bytes = segments.concat();
                edit(&mut bytes);
                Served::Reply(vec![bytes.into()])
            }
            _ => Served::Reply(segments),
        }
    }

    pub fn hold(self, waiting: Waiting, deadline: Option<Instant>, changes: u64) -> Served {
        Served::Held(Box::new(Held { deadline, changes, call: self, waiting }))
    }
}

impl Held {
    /// Whether it is a request that the broker has not read yet, and will even if its sender has gone.
    pub fn is_delayed(&self) -> bool {
        matches!(self.waiting, Waiting::Delayed(_))
    }
}

impl Cluster {
    /// Serves a frame that has reached `node`. Like Kafka, it closes the connection on one that is not valid.
    pub(crate) fn serve(&mut self, node: NodeId, frame: Bytes, standing: &mut Standing) -> Served {
        let Ok(header) = RequestHeader::decode(&frame) else { return Served::Close };
        *self.served.entry(header.api).or_default() += 1;
        self.recorded.iter_mut().for_each(|recorded| recorded.push((node, frame.clone())));
        let fault =
            self.faults.get_mut(&header.api).and_then(|faults| faults.pop_front()).unwrap_or(Fault::None);
        self.note_request(node, header.api, &frame, &fault);
        let call = Call { node, header, fault };
        match call.fault {
            Fault::LoseRequest => Served::Close,
            Fault::Delay(delay) => call.hold(Waiting::Delayed(frame), Some(self.now + delay), self.changes),
            _ => self.dispatch(call, &frame, standing),
        }
    }

    /// Whether [`resume`](Self::resume) could give anything new.
    pub(crate) fn may_resume(&self, held: &Held) -> bool {
        let can_change = !matches!(held.waiting, Waiting::Delayed(_) | Waiting::Forever);
        held.deadline.is_some_and(|deadline| deadline <= self.now)
            || can_change && held.changes != self.changes
    }

    pub(crate) fn resume(&mut self, held: Box<Held>, standing: &mut Standing) -> Served {
        if !self.may_resume(&held) {
            return Served::Held(held);
        }
        let Held { call, waiting, deadline, .. } = *held;
        let deadline = deadline.unwrap_or_default();
        match waiting {
            Waiting::Delayed(frame) => self.dispatch(call, &frame, standing),
            Waiting::Fetch(fetch) => self.try_fetch(call, fetch, deadline),
            Waiting::Produce(produce) => self.try_acknowledge(call, produce, deadline),
            Waiting::ShareFetch(fetch) => self.try_share_fetch(call, fetch, deadline),
            Waiting::Join(member) => self.try_join(call, member),
            Waiting::Sync(member) => self.try_sync(call, member),
            Waiting::Forever => call.hold(waiting, None, 0),
        }
    }

    pub(super) fn after(&self, milliseconds: i32) -> Instant {
        self.now + Duration::from_millis(milliseconds.max(0) as u64)
    }

    fn dispatch(&mut self, call: Call, frame: &Bytes, standing: &mut Standing) -> Served {
        let RequestHeader { api, version, .. } = call.header;
        if !self.admits(standing, api) {
            return Served::Close;
        } else if !self.versions(api).contains(&version) {
            return if api == Api::ApiVersions { self.refuse_version(call) } else { Served::Close };
        }
        match api {
            Api::Produce => {
                decode_request(frame).map_or(Served::Close, |request| self.produce(call, request))
            }
            Api::Fetch => decode_request(frame).map_or(Served::Close, |request| self.fetch(call, request)),
            Api::JoinGroup => {
                decode_request(frame).map_or(Served::Close, |request| self.join_group(call, request))
            }
            Api::SyncGroup => {
                decode_request(frame).map_or(Served::Close, |request| self.sync_group(call, request))
            }
            Api::SaslHandshake => self.sasl_handshake(call, frame, standing),
            Api::SaslAuthenticate => self.sasl_authenticate(call, frame, standing),
            Api::FindCoordinator => self.answer(call, frame, Self::find_coordinator),
            Api::Heartbeat => self.answer(call, frame, Self::heartbeat),
            Api::LeaveGroup => self.answer(call, frame, Self::leave_group),
            Api::ConsumerGroupHeartbeat => self.answer(call, frame, Self::consumer_group_heartbeat),
            Api::DescribeGroups => self.answer(call, frame, Self::describe_groups),
            Api::ConsumerGroupDescribe => self.answer(call, frame, Self::consumer_group_describe),
            Api::OffsetCommit => self.answer(call, frame, Self::offset_commit),
            Api::OffsetFetch => self.answer(call, frame, Self::offset_fetch),
            Api::ApiVersions => self.answer(call, frame, Self::api_versions),
            Api::Metadata => self.answer(call, frame, Self::metadata),
            Api::ListOffsets => self.answer(call, frame, Self::list_offsets),
            Api::InitProducerId => self.answer(call, frame, Self::init_producer_id),
            Api::AddPartitionsToTxn => self.answer(call, frame, Self::add_partitions_to_txn),
            Api::AddOffsetsToTxn => self.answer(call, frame, Self::add_offsets_to_txn),
            Api::EndTxn => self.answer(call, frame, Self::end_txn),
            Api::TxnOffsetCommit => self.answer(call, frame, Self::txn_offset_commit),
            Api::ShareGroupHeartbeat => self.answer(call, frame, Self::share_group_heartbeat),
            Api::ShareFetch => {
                decode_request(frame).map_or(Served::Close, |request| self.share_fetch(call, request))
            }
            Api::ShareAcknowledge => self.answer(call, frame, Self::share_acknowledge),
            Api::IncrementalAlterConfigs => self.answer(call, frame, Self::alter_configs),
            Api::CreateTopics => self.answer(call, frame, Self::create_topics),
            Api::DeleteTopics => self.answer(call, frame, Self::delete_topics),
            Api::DeleteRecords => self.answer(call, frame, Self::delete_records),
            Api::DescribeConfigs => self.answer(call, frame, Self::describe_configs),
            Api::CreatePartitions => self.answer(call, frame, Self::create_partitions),
            Api::ListGroups => self.answer(call, frame, Self::list_groups),
            Api::DeleteGroups => self.answer(call, frame, Self::delete_groups),
            Api::OffsetDelete => self.answer(call, frame, Self::offset_delete),
            Api::ShareGroupDescribe => self.answer(call, frame, Self::share_group_describe),
            _ => self.stand_ins.get(&api).map_or(Served::Close, |answer| answer(call)),
        }
    }

    fn answer<R: Request>(
        &mut self,
        call: Call,
        frame: &Bytes,
        handle: fn(&mut Self, &Call, R) -> R::Response,
    ) -> Served {
        let Ok(request) = decode_request(frame) else { return Served::Close };
        let response = handle(self, &call, request);
        call.reply::<R>(&response)
    }

    fn api_versions(&mut self, call: &Call, _: ApiVersionsRequest) -> ApiVersionsResponse {
        let api_keys = Api::ALL.iter().map(|api| self.offer(*api)).filter(|it| it.max_version >= 0).collect();
        let level = self.transaction_version();
        let feature = FinalizedFeatureKey {
            name: "transaction.version".into(),
            max_version_level: level,
            min_version_level: level,
        };
        ApiVersionsResponse {
            error_code: call.code(&call.refusal()),
            api_keys,
            finalized_features_epoch: if level > 0 { 1 } else { -1 },
            finalized_features: Vec::from_iter((level > 0).then_some(feature)),
            ..Default::default()
        }
    }

    /// From 2.4 on, the refusal says which versions of ApiVersions there are.
    fn refuse_version(&self, mut call: Call) -> Served {
        let api_keys =
            Vec::from_iter((self.release > super::Release::V2_1).then(|| self.offer(Api::ApiVersions)));
        call.header.version = 0;
        call.reply::<ApiVersionsRequest>(&ApiVersionsResponse {
            error_code: ErrorCode::UNSUPPORTED_VERSION,
            api_keys,
            ..Default::default()
        })
    }

    fn offer(&self, api: Api) -> ApiVersion {
        let (min_version, max_version) = self.versions(api).into_inner();
        ApiVersion { api_key: api as i16, min_version, max_version }
    }
}
