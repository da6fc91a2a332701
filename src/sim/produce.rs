//! Serves the requests that write to logs.

use bytes::Bytes;

use super::serve::{Call, Served, Waiting};
use super::transactions::Part;
use super::{Cluster, Release};
use crate::base::{ErrorCode, Instant, NodeId, TopicPartition, Uuid};
use crate::record::{BatchHeader, Decoder, HEADER_BYTES, assemble};
use crate::wire::delete_records::{
    DeleteRecordsPartitionResult, DeleteRecordsRequest, DeleteRecordsResponse, DeleteRecordsTopicResult,
};
use crate::wire::init_producer_id::{InitProducerIdRequest, InitProducerIdResponse};
use crate::wire::produce::{
    BatchIndexAndErrorMessage, LeaderIdAndEpoch, NodeEndpoint, PartitionProduceResponse, ProduceRequest,
    ProduceResponse, TopicProduceResponse,
};

/// A produce request that waits for its batches to be replicated.
pub(super) struct HeldProduce {
    response: ProduceResponse,
    awaited: Vec<Awaited>,
}

struct Awaited {
    /// Its topic's and its own place in the response.
    place: (usize, usize),
    topic: Uuid,
    epoch: i32,
    end: i64,
}

impl Cluster {
    pub(super) fn produce(&mut self, call: Call, request: ProduceRequest) -> Served {
        let mut held = HeldProduce {
            response: ProduceResponse { throttle_time_ms: call.throttle_ms(), ..Default::default() },
            awaited: Vec::new(),
        };
        for topic in request.topic_data {
            let (name, mut answers) = (self.topic_name(&topic.name, topic.topic_id), Vec::new());
            for partition in topic.partition_data {
                let mut answer = PartitionProduceResponse {
                    index: partition.index,
                    base_offset: -1,
                    ..Default::default()
                };
                let name = call.refusal().and(name.clone());
                let appended = name.and_then(|name| {
                    Ok((
                        self.accept(
                            &call,
                            (&name, request.transactional_id.as_deref()),
                            partition.records.and_then(|mut records| records.0.pop()).unwrap_or_default(),
                            &mut answer,
                        )?,
                        name,
                    ))
                });
                answer.error_code = call.code(&appended);
                if let (Ok(((epoch, end), topic)), ErrorCode::NONE, -1) =
                    (appended, answer.error_code, request.acks)
                {
                    held.awaited.push(Awaited {
                        place: (held.response.responses.len(), answers.len()),
                        topic: self.topics[&topic].id,
                        epoch,
                        end,
                    });
                }
                answers.push(answer);
            }
            held.response.responses.push(TopicProduceResponse {
                name: topic.name,
                topic_id: topic.topic_id,
                partition_responses: answers,
            });
        }
        self.changes += 1;
        let mut answers = held.response.responses.iter().flat_map(|topic| &topic.partition_responses);
        match request.acks {
            // Closing the connection is the only way to tell such a producer of an error.
            0 if answers.any(|answer| answer.error_code != ErrorCode::NONE) => Served::Close,
            0 => Served::Done,
            _ => self.try_acknowledge(call, held, self.after(request.timeout_ms)),
        }
    }

    pub(super) fn try_acknowledge(&mut self, call: Call, mut held: HeldProduce, deadline: Instant) -> Served {
        let timed_out = deadline <= self.now;
        held.awaited.retain(|awaited| {
            let answer = &mut held.response.responses[awaited.place.0].partition_responses[awaited.place.1];
            // A topic that is made again under its name says nothing of these batches.
            let name = self.topic_name("", awaited.topic);
            answer.error_code =
                match name.and_then(|name| self.led_log(call.node, &name, answer.index, awaited.epoch)) {
                    Ok(log) if log.high_watermark >= awaited.end => ErrorCode::NONE,
                    Ok(_) if timed_out => ErrorCode::REQUEST_TIMED_OUT,
                    Ok(_) => return true,
                    Err(_) => ErrorCode::NOT_LEADER_OR_FOLLOWER,
                };
            false
        });
        if held.awaited.is_empty() {
            self.add_hints(&mut held.response);
            call.reply::<ProduceRequest>(&held.response)
        } else {
            call.hold(Waiting::Produce(held), Some(deadline), self.changes)
        }
    }

    fn add_hints(&self, response: &mut ProduceResponse) {
        for topic in &mut response.responses {
            for answer in
                topic.partition_responses.iter_mut().filter(|answer| answer.error_code != ErrorCode::NONE)
            {
                let name = self.topic_name(&topic.name, topic.topic_id).unwrap_or_default();
                if let Some((NodeId(leader_id), leader_epoch, address)) =
                    self.hint(answer.error_code, &name, answer.index)
                {
                    answer.current_leader = LeaderIdAndEpoch { leader_id, leader_epoch };
                    response.node_endpoints.push(NodeEndpoint {
                        node_id: leader_id,
                        host: address.host().into(),
                        port: address.port().into(),
                        rack: None,
                    });
                }
            }
        }
    }

    /// Checks a batch and appends it, unless it is a retry. Returns the leader epoch, and the offset after it.
    fn accept(
        &mut self,
        call: &Call,
        (topic, transactional_id): (&str, Option<&str>),
        batch: Bytes,
        answer: &mut PartitionProduceResponse,
    ) -> Result<(i32, i64), ErrorCode> {
        let (mut header, stamps_time) = self.validate(call, topic, &batch, answer)?;
        let is_transactional = header.has(BatchHeader::TRANSACTIONAL);
        if is_transactional {
            let part = Part::Partition(TopicPartition::new(topic, answer.index));
            self.verify(transactional_id.unwrap_or_default(), header.stamp, part, call.header.version >= 12)?;
        }
        let (now, takes_strangers) = (self.unix_millis, self.release > Release::V2_1);
        let replicated_at = (!self.replication_delay.is_zero()).then(|| self.now + self.replication_delay);
        let log = self.led_log(call.node, topic, answer.index, -1)?;
        let stored = match log.check_sequence(&header, takes_strangers)? {
            Some(original) => {
                answer.log_append_time_ms = original.max_timestamp;
                original
            }
            None => {
                let mut bytes = batch.to_vec();
                if stamps_time {
                    (header.attributes, header.max_timestamp) =
                        (header.attributes | BatchHeader::LOG_APPEND_TIME, now);
                    bytes = assemble(&mut header, &batch[HEADER_BYTES..]);
                    answer.log_append_time_ms = now;
                }
                if is_transactional {
                    log.open_transactions.entry(header.stamp.producer_id).or_insert(log.end);
                }
                log.append(bytes, header, replicated_at)
            }
        };
        (answer.base_offset, answer.log_start_offset) = (stored.base_offset, log.start);
        let epoch = log.epoch;
        self.topics.get_mut(topic).into_iter().for_each(|topic| topic.replicating |= replicated_at.is_some());
        Ok((epoch, stored.next_offset()))
    }

    /// Returns the batch's header, and whether the topic uses log append time.
    fn validate(
        &mut self,
        call: &Call,
        name: &str,
        batch: &Bytes,
        answer: &mut PartitionProduceResponse,
    ) -> Result<(BatchHeader, bool), ErrorCode> {
        self.led_log(call.node, name, answer.index, -1)?;
        let topic = &self.topics[name];
        let header = BatchHeader::read(batch)
            .ok()
            .flatten()
            .filter(|header| header.size == batch.len() && !BatchHeader::is_old(batch));
        let header = header
            .filter(|header| header.count == header.last_offset_delta as usize + 1)
            .ok_or(ErrorCode::CORRUPT_MESSAGE)?;
        if topic.config("max.message.bytes").parse().is_ok_and(|limit: usize| batch.len() > limit) {
            return Err(ErrorCode::MESSAGE_TOO_LARGE);
        }
        let records = Decoder::whole_batch(TopicPartition::new(name, answer.index), batch.clone(), 0)
            .map_err(|_| ErrorCode::CORRUPT_MESSAGE)?;
        if topic.config("cleanup.policy").contains("compact") {
            let keyless = (0..).zip(&records).filter(|(_, record)| record.key().is_none());
            let batch_index_error_message =
                Some("a compacted topic takes no record without a key".to_owned());
            answer.record_errors = keyless
                .map(|(batch_index, _)| BatchIndexAndErrorMessage {
                    batch_index,
                    batch_index_error_message: batch_index_error_message.clone(),
                })
                .collect();
            if !answer.record_errors.is_empty() {
                return Err(if self.release > Release::V2_1 {
                    ErrorCode::INVALID_RECORD
                } else {
                    ErrorCode::CORRUPT_MESSAGE
                });
            }
        }
        Ok((header, topic.config("message.timestamp.type") == "LogAppendTime"))
    }

    pub(super) fn init_producer_id(
        &mut self,
        call: &Call,
        request: InitProducerIdRequest,
    ) -> InitProducerIdResponse {
        let who = match &request.transactional_id {
            Some(id) => self.initialise(call, id, &request),
            None => call.refusal().map(|()| (self.next_id().into(), 0)),
        };
        let (error_code, (producer_id, producer_epoch)) = (call.code(&who), who.unwrap_or((-1, -1)));
        InitProducerIdResponse {
            throttle_time_ms: call.throttle_ms(),
            error_code,
            producer_id,
            producer_epoch,
            ..Default::default()
        }
    }

    pub(super) fn delete_records(
        &mut self,
        call: &Call,
        request: DeleteRecordsRequest,
    ) -> DeleteRecordsResponse {
        let topics = request.topics.into_iter().map(|topic| {
            let partitions = topic.partitions.iter().map(|asked| {
                let start = call.refusal().and_then(|()| {
                    self.trim_led(call.node, &topic.name, asked.partition_index, asked.offset)
                });
                DeleteRecordsPartitionResult {
                    partition_index: asked.partition_index,
                    error_code: call.code(&start),
                    low_watermark: start.unwrap_or(-1),
                }
            });
            DeleteRecordsTopicResult { partitions: partitions.collect(), name: topic.name }
        });
        DeleteRecordsResponse { throttle_time_ms: call.throttle_ms(), topics: topics.collect() }
    }

    fn trim_led(&mut self, node: NodeId, topic: &str, partition: i32, before: i64) -> Result<i64, ErrorCode> {
        self.changes += 1;
        let log = self.led_log(node, topic, partition, -1)?;
        let before = if before == -1 { log.high_watermark } else { before };
        if !(0..=log.high_watermark).contains(&before) {
            return Err(ErrorCode::OFFSET_OUT_OF_RANGE);
        }
        log.trim(before);
        Ok(log.start)
    }
}
