//! Reads the answers to produce requests, and splits batches that were refused for what is in them,
//! so that only the records at fault fail.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::batch::{Batch, Body};
use super::calls::SizeLimit;
use super::delivery::Verdict;
use super::dispatch::Request;
use super::partition::{Response, Sequel, is_refusal};
use super::sender::TopicState;
use super::{Acks, Key, Sender};
use crate::base::{
    Address, Alarm, Branch, Error, ErrorCode, Instant, LeaderEpoch, Limiter, NodeId, Pending, TopicPartition,
    Uuid,
};
use crate::cluster::{Cluster, Hint, RETRY, Router};
use crate::conn::Answer;
use crate::record::{BatchBuilder, Stamp, next_sequence};
use crate::wire::produce::{BatchIndexAndErrorMessage, PartitionProduceResponse, ProduceResponse};

/// How long an oversized record's error may wait for the broker to state its limit.
const LIMIT_WAIT: Duration = Duration::from_secs(2);

/// Where a broker will not state its limit, batches are halved, but not below this.
const SMALLEST_GUESS: usize = 16 << 10;

/// A batch was too large, and the topic's limit has been asked for.
pub(super) struct Oversize {
    key: Key,
    size: usize,
    /// The batch, if it could not be split.
    batch: Option<Batch>,
    limit: Pending<Option<usize>>,
    deadline: Instant,
}

impl Sender {
    pub(super) fn take_results(&mut self, cluster: &mut Cluster, router: &mut Router, alarm: &mut Alarm) {
        while let Some((request, answer)) = self.brokers.values_mut().find_map(|broker| {
            let answer = broker.requests.front_mut()?.answer.try_take()?;
            Some((broker.requests.pop_front()?, answer))
        }) {
            self.transactor.iter_mut().for_each(|it| it.breather.note_answer(alarm.now));
            self.handle_answer(&request, answer, cluster, router, alarm.now);
        }
        while let Some((_, key)) = self.retries.first().copied().filter(|(at, _)| alarm.passed(*at)) {
            self.retries.pop_first();
            cluster.surroundings.reached(Branch::BatchRetried);
            self.partition(key).end_wait();
            self.place(key);
        }
        for mut oversize in std::mem::take(&mut self.oversized) {
            match oversize.limit.try_take() {
                None if !alarm.passed(oversize.deadline) => self.oversized.push(oversize),
                limit => self.apply_limit(oversize, limit.and_then(Result::ok).flatten()),
            }
        }
    }

    pub(super) fn give_up_oversized(&mut self) {
        std::mem::take(&mut self.oversized).into_iter().for_each(|oversize| self.apply_limit(oversize, None));
    }

    fn handle_answer(
        &mut self,
        request: &Request,
        answer: Result<Answer<ProduceResponse>, Error>,
        cluster: &mut Cluster,
        router: &mut Router,
        now: Instant,
    ) {
        let answers = answer.as_ref().map(|answer| self.match_answers(request, &answer.body));
        if let Ok(answer) = &answer {
            self.take_hints(&answer.body, cluster);
        }
        for (index, (key, serial)) in request.batches.iter().copied().enumerate() {
            let partition = &mut self.topics[key.topic].partitions[key.partition];
            let answer = answers.as_ref().map(|answers| answers[index]).map_err(|error| *error);
            let response = read_response(answer, self.shared.settings.acks, &partition.home.name);
            if let Response::Failed { error, .. } = &response {
                tracing::info!(partition = %partition.home.name, %error, "an attempt at a batch has failed");
                partition.home.count(|counts| counts.retries += 1);
                cluster.note(error);
            }
            match partition.handle_response(serial, response, &mut self.ledger, now) {
                Sequel::None => {}
                Sequel::Wait(failures) => {
                    _ = self.retries.insert((now + RETRY.wait(failures, &mut cluster.rng), key))
                }
                Sequel::Refused(batch, error) => {
                    let at_fault = answer.ok().flatten().map_or(&[][..], |answer| &answer.record_errors);
                    self.handle_refusal(key, *batch, error, at_fault, router, now);
                }
            }
            self.place(key);
        }
    }

    fn take_hints(&self, response: &ProduceResponse, cluster: &mut Cluster) {
        for topic in &response.responses {
            for answer in
                topic.partition_responses.iter().filter(|answer| answer.current_leader.leader_id >= 0)
            {
                let is_it = |own: &&TopicState| {
                    if topic.topic_id == Uuid::ZERO {
                        *own.lanes.name == topic.name
                    } else {
                        own.id == topic.topic_id
                    }
                };
                let Some(own) = self.topics.iter().find(is_it) else { continue };
                let (node, epoch) = (
                    NodeId(answer.current_leader.leader_id),
                    LeaderEpoch(answer.current_leader.leader_epoch),
                );
                let address = response
                    .node_endpoints
                    .iter()
                    .find(|it| it.node_id == node.0)
                    .map(|it| Address::new(&it.host, it.port as u16));
                cluster.take_hint(
                    &TopicPartition::new(own.lanes.name.clone(), answer.index),
                    Hint { topic_id: topic.topic_id, node, epoch, address },
                );
            }
        }
    }

    /// What the response says of each of the request's batches.
    fn match_answers<'a>(
        &self,
        request: &Request,
        response: &'a ProduceResponse,
    ) -> Vec<Option<&'a PartitionProduceResponse>> {
        // A response names its topics by id or by name, and leaves the other blank.
        let names = |(index, id): &(usize, Uuid)| {
            [((*id, ""), *index), ((Uuid::ZERO, &*self.topics[*index].lanes.name), *index)]
        };
        let topics = LazyCell::new(|| BTreeMap::from_iter(request.topics.iter().flat_map(names)));
        let mut answers = vec![None; request.batches.len()];
        for (place, answered) in response.responses.iter().enumerate() {
            let name = (answered.topic_id, &*answered.name);
            let in_order =
                request.topics.get(place).into_iter().flat_map(names).find(|(own, _)| *own == name);
            let Some(topic) = in_order.map(|(_, topic)| topic).or_else(|| topics.get(&name).copied()) else {
                continue;
            };
            for answer in &answered.partition_responses {
                let key = Key { topic, partition: answer.index as usize };
                if let Ok(index) = request.batches.binary_search_by_key(&key, |(key, _)| *key) {
                    answers[index] = Some(answer);
                }
            }
        }
        answers
    }

    fn handle_refusal(
        &mut self,
        key: Key,
        batch: Batch,
        error: Error,
        at_fault: &[BatchIndexAndErrorMessage],
        router: &mut Router,
        now: Instant,
    ) {
        let (size, count, deadline) =
            (batch.header().size, batch.count, batch.opened.deadline(self.shared.settings.delivery_timeout));
        let mut faulty = vec![false; count];
        for record in at_fault {
            faulty.get_mut(record.batch_index as usize).into_iter().for_each(|faulty| *faulty = true);
        }
        let (parts, mut rejected) = if batch.whole || count == 1 || faulty.iter().all(|faulty| *faulty) {
            (Vec::new(), Some(batch))
        } else if faulty.contains(&true) {
            let [good, bad] = self.split(key, batch, |index| faulty[index]);
            (vec![good], Some(bad))
        } else {
            (self.split(key, batch, |index| index >= count / 2).into(), None)
        };
        let partition = &mut self.topics[key.topic].partitions[key.partition];
        partition.put_back(parts.into_iter(), rejected.is_some());
        if error.code() == Some(ErrorCode::MESSAGE_TOO_LARGE) {
            let limit = router.ask_one(SizeLimit(partition.home.name.topic.clone()));
            self.oversized.push(Oversize {
                key,
                size,
                batch: rejected.take(),
                limit,
                deadline: deadline.min(now + LIMIT_WAIT),
            });
        }
        if let Some(batch) = rejected {
            self.ledger.fail(&partition.home, batch, error);
        }
    }

    /// Makes two batches of one, each with at least one record. They take up its sequences, so if it
    /// was stored after all, the broker stores neither.
    fn split(&mut self, key: Key, batch: Batch, is_second: impl Fn(usize) -> bool) -> [Batch; 2] {
        self.shared.surroundings.reached(Branch::BatchSplit);
        let home = &self.topics[key.topic].partitions[key.partition].home;
        let (records, pool, mut stamp) = (batch.records(&home.name), &self.shared.pool, batch.stamp);
        let parts = [false, true].map(|second| {
            let messages = records.iter().enumerate().filter(|(index, _)| is_second(*index) == second);
            let builder = BatchBuilder::of(messages.map(|(_, record)| record.to_message()), 0, pool);
            let builder = builder.expect("each part has a record");
            let (count, body) = (builder.count(), self.packer.pack_now(builder.finish()));
            let next = stamp.map(|stamp| Stamp { sequence: next_sequence(stamp.sequence, count), ..stamp });
            home.lanes.lane(key.partition).held.fetch_add(body.charge(), Relaxed);
            Batch {
                serial: self.ledger.next_serial(),
                count,
                stamp: std::mem::replace(&mut stamp, next),
                opened: self.ledger.reopen(batch.opened),
                charge: body.charge(),
                body: Body::Unstamped(body),
                promise: batch.promise.part(),
                ..batch
            }
        });
        let mut counts = [0, 0];
        let places = (0..batch.count).map(|index| {
            let part = usize::from(is_second(index));
            counts[part] += 1;
            (parts[part].promise.receipt(), counts[part] - 1)
        });
        let moved = Verdict::Moved(places.collect());
        self.ledger.settle(home, batch, moved);
        parts
    }

    fn apply_limit(&mut self, Oversize { key, size, batch, .. }: Oversize, limit: Option<usize>) {
        let home = &self.topics[key.topic].partitions[key.partition].home;
        let guess = batch.is_none().then(|| (size / 2).max(SMALLEST_GUESS));
        if let Some(limit) = limit.or(guess) {
            home.lanes.batch_bytes.fetch_min(limit, Relaxed);
        }
        if let Some(batch) = batch {
            let refused_by = Limiter::Broker(home.name.topic.clone());
            self.ledger.fail(home, batch, Error::RecordTooLarge { size, limit, refused_by });
        }
    }
}

fn read_response(
    answer: Result<Option<&PartitionProduceResponse>, &Error>,
    acks: Acks,
    partition: &TopicPartition,
) -> Response {
    let answer = match answer {
        Ok(Some(answer)) => answer,
        Ok(None) if acks == Acks::None => return Response::Stored { base_offset: None, append_time: None },
        Ok(None) => return Response::Failed { error: Error::unanswered(partition), certain: false },
        Err(error) => {
            return Response::Failed {
                error: error.clone(),
                // Neither can strike a request that has been written.
                certain: matches!(error, Error::Unsupported { .. } | Error::Authentication { .. }),
            };
        }
    };
    let stated = |value: i64| Some(value).filter(|value| *value >= 0);
    match answer.error_code {
        ErrorCode::NONE => Response::Stored {
            base_offset: stated(answer.base_offset),
            append_time: stated(answer.log_append_time_ms),
        },
        ErrorCode::DUPLICATE_SEQUENCE_NUMBER => Response::Stored { base_offset: None, append_time: None },
        code => {
            let of_record =
                answer.record_errors.first().and_then(|record| record.batch_index_error_message.as_deref());
            let error = Error::broker(code, partition, of_record.or(answer.error_message.as_deref()));
            Response::Failed { error, certain: is_refusal(code) }
        }
    }
}
