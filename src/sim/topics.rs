//! Topics, and what a test can do to their logs directly.

use std::collections::BTreeMap;

use super::log::Log;
use super::{Cluster, LogChange, Removal};
use crate::base::{ErrorCode, NodeId, Pool, TopicPartition, Uuid, check_topic_name};
use crate::record::{
    BatchBuilder, BatchHeader, HEADER_BYTES, Message, OwnedRecord, Records, Stamp, assemble,
};

/// More than this is taken for a mistake, before it takes all the memory.
pub(super) const MOST_PARTITIONS: i32 = 100_000;

/// The configuration entries that the simulation acts on, with Kafka's defaults.
pub(super) const DEFAULT_CONFIGS: [(&str, &str); 3] = [
    ("cleanup.policy", "delete"),
    ("max.message.bytes", "1048588"),
    ("message.timestamp.type", "CreateTime"),
];

pub(super) struct Topic {
    pub id: Uuid,
    pub configs: BTreeMap<String, String>,
    pub logs: Vec<Log>,
    /// Whether any of its logs has batches on their way to followers.
    pub replicating: bool,
}

impl Topic {
    pub fn config(&self, name: &str) -> &str {
        self.configs.get(name).map_or("", String::as_str)
    }
}

impl Cluster {
    /// Creates a topic, with up to three replicas of each partition.
    pub fn create_topic(&mut self, name: &str, partitions: i32) {
        if let Err(code) = self.try_create_topic(name, partitions, -1, false) {
            panic!("cannot create topic {name:?}: {code}");
        }
    }

    /// Deletes a topic, if it exists.
    pub fn delete_topic(&mut self, name: &str) {
        self.note(format_args!("topic {name} is deleted"));
        let logs = self.topics.get_mut(name).into_iter().flat_map(|topic| &mut topic.logs);
        logs.for_each(|log| log.note(LogChange::Removed(0..log.end, Removal::TopicDeleted)));
        self.collect_changes();
        self.topics.remove(name);
        self.forget_offsets(name);
        self.changes += 1;
    }

    /// How many partitions a topic has. It is zero if there is no such topic.
    pub fn partitions(&self, name: &str) -> i32 {
        self.topics.get(name).map_or(0, |topic| topic.logs.len() as i32)
    }

    /// Adds partitions to a topic, until it has `partitions`.
    pub fn grow_topic(&mut self, name: &str, partitions: i32) {
        let replicas = self.topic(name).logs[0].replicas.len();
        self.add_logs(name, partitions, replicas);
    }

    /// Sets a topic's configuration entry. `max.message.bytes`, `message.timestamp.type` and
    /// `cleanup.policy` (which makes keys required) have an effect.
    pub fn set_topic_config(&mut self, topic: &str, name: &str, value: &str) {
        self.topic(topic).configs.insert(name.into(), value.into());
    }

    /// Appends messages as one batch, as another producer would, and returns the first offset.
    pub fn append<'a>(
        &mut self,
        partition: impl Into<TopicPartition>,
        messages: impl IntoIterator<Item = Message<'a>>,
    ) -> i64 {
        self.append_as(&partition.into(), messages, -1, 0)
    }

    /// As [`append`](Self::append), inside the open transaction of `producer_id`, which it begins if need be.
    pub fn append_in_transaction<'a>(
        &mut self,
        partition: impl Into<TopicPartition>,
        producer_id: i64,
        messages: impl IntoIterator<Item = Message<'a>>,
    ) -> i64 {
        let partition = partition.into();
        let offset = self.append_as(&partition, messages, producer_id, BatchHeader::TRANSACTIONAL);
        self.log_mut(&partition).open_transactions.entry(producer_id).or_insert(offset);
        offset
    }

    /// Writes the marker that commits or aborts the transaction of `producer_id`.
    pub fn end_transaction(&mut self, partition: impl Into<TopicPartition>, producer_id: i64, commit: bool) {
        let (partition, key) = (partition.into(), [0, 0, 0, u8::from(commit)]);
        let attributes = BatchHeader::TRANSACTIONAL | BatchHeader::CONTROL;
        let marker = self.append_as(&partition, [Message::new(&[0; 6]).key(&key)], producer_id, attributes);
        let log = self.log_mut(&partition);
        if let Some(first) = log.open_transactions.remove(&producer_id).filter(|_| !commit) {
            log.aborted.push((producer_id, first, marker));
        }
    }

    /// Appends bytes as they are, as a batch of `count` records. They need not be valid.
    #[doc(hidden)]
    pub fn append_raw(&mut self, partition: impl Into<TopicPartition>, bytes: &[u8], count: usize) {
        let model = BatchBuilder::of(vec![Message::null(); count], 0, &Pool::keeping(0))
            .expect("a batch has a record");
        self.log_mut(&partition.into()).append(
            bytes.to_vec(),
            BatchHeader::of_own(model.finish().first()),
            None,
        );
    }

    /// A partition's batches as they are stored.
    #[doc(hidden)]
    pub fn raw_batches(&self, partition: impl Into<TopicPartition>) -> Vec<Vec<u8>> {
        self.log(&partition.into()).batches.iter().map(|batch| batch.bytes.to_vec()).collect()
    }

    /// Every record in a partition's log, committed or not.
    pub fn records(&self, partition: impl Into<TopicPartition>) -> Vec<OwnedRecord> {
        self.log(&partition.into()).records().flat_map(Records::into_owned).collect()
    }

    /// Deletes the records before an offset, as retention does.
    pub fn trim(&mut self, partition: impl Into<TopicPartition>, before: i64) {
        self.noted_log(partition, format_args!("is trimmed to offset {before}")).trim(before);
    }

    /// Keeps only the newest record of each key, as compaction does.
    pub fn compact(&mut self, partition: impl Into<TopicPartition>) {
        self.noted_log(partition, format_args!("is compacted")).compact();
    }

    /// Makes a partition forget its producers' sequences, as it does when they have been idle for long.
    pub fn forget_producers(&mut self, partition: impl Into<TopicPartition>) {
        self.noted_log(partition, format_args!("forgets its producers")).forget_producers();
    }

    /// A count of -1 asks for the default.
    pub(super) fn try_create_topic(
        &mut self,
        name: &str,
        partitions: i32,
        replicas: i16,
        dry_run: bool,
    ) -> Result<Uuid, ErrorCode> {
        let brokers = self.listed_brokers().count();
        let partitions = if partitions == -1 { 1 } else { partitions };
        let replicas = if replicas == -1 { brokers.min(3) } else { replicas.max(0) as usize };
        let faults = [
            (check_topic_name(name).is_err(), ErrorCode::INVALID_TOPIC_EXCEPTION),
            (self.topics.contains_key(name), ErrorCode::TOPIC_ALREADY_EXISTS),
            (!(1..=MOST_PARTITIONS).contains(&partitions), ErrorCode::INVALID_PARTITIONS),
            (!(1..=brokers).contains(&replicas), ErrorCode::INVALID_REPLICATION_FACTOR),
        ];
        if let Some((_, code)) = faults.into_iter().find(|(at_fault, _)| *at_fault) {
            return Err(code);
        }
        let id = Uuid(u128::from(self.rng.u64(..)) << 64 | self.next_id() as u128);
        if !dry_run {
            let configs = DEFAULT_CONFIGS.map(|(name, value)| (name.into(), value.into())).into();
            self.topics.insert(name.into(), Topic { id, configs, logs: Vec::new(), replicating: false });
            self.add_logs(name, partitions, replicas);
        }
        Ok(id)
    }

    fn add_logs(&mut self, name: &str, partitions: i32, replicas: usize) {
        let mut nodes: Vec<NodeId> = self.listed_brokers().map(|(node, _)| node).collect();
        if nodes.is_empty() {
            nodes = self.brokers();
        }
        self.note(format_args!("topic {name} has {partitions} partition(s)"));
        let has_ledger = self.history.is_some();
        let logs = &mut self.topic(name).logs;
        for partition in logs.len()..partitions as usize {
            let replicas =
                nodes.iter().copied().cycle().skip(partition % nodes.len()).take(replicas.min(nodes.len()));
            logs.push(Log::new(TopicPartition::new(name, partition as i32), replicas.collect(), has_ledger));
        }
    }

    fn append_as<'a>(
        &mut self,
        partition: &TopicPartition,
        messages: impl IntoIterator<Item = Message<'a>>,
        producer_id: i64,
        attributes: i16,
    ) -> i64 {
        let Some(builder) = BatchBuilder::of(messages, self.unix_millis, &Pool::keeping(0)) else {
            return self.log(partition).end;
        };
        let plain = builder.finish().to_vec();
        let mut header = BatchHeader {
            attributes,
            stamp: Stamp { producer_id, ..Stamp::NONE },
            ..BatchHeader::of_own(&plain)
        };
        let bytes = assemble(&mut header, &plain[HEADER_BYTES..]);
        self.log_mut(partition).append(bytes, header, None).base_offset
    }

    /// The name of the topic that a request means, by its id if it gives one.
    pub(super) fn topic_name(&self, name: &str, id: Uuid) -> Result<String, ErrorCode> {
        if id == Uuid::ZERO {
            return Ok(name.into());
        }
        self.topics
            .iter()
            .find(|(_, topic)| topic.id == id)
            .map(|(name, _)| name.clone())
            .ok_or(ErrorCode::UNKNOWN_TOPIC_ID)
    }

    /// A log that `node` leads, for a request that takes it to be in `epoch`.
    pub(super) fn led_log(
        &mut self,
        node: NodeId,
        topic: &str,
        partition: i32,
        epoch: i32,
    ) -> Result<&mut Log, ErrorCode> {
        let log = self.topics.get_mut(topic).and_then(|topic| topic.logs.get_mut(partition as usize));
        let log = log.ok_or(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION)?;
        log.check_leader(node, epoch).map(|()| log)
    }

    fn topic(&mut self, name: &str) -> &mut Topic {
        self.topics.get_mut(name).unwrap_or_else(|| panic!("the cluster has no topic {name:?}"))
    }

    pub(super) fn log(&self, partition: &TopicPartition) -> &Log {
        let log =
            self.topics.get(&*partition.topic).and_then(|topic| topic.logs.get(partition.partition as usize));
        log.unwrap_or_else(|| panic!("the cluster has no {partition}"))
    }

    /// A log to change, with a line in the timeline that says how.
    pub(super) fn noted_log(
        &mut self,
        partition: impl Into<TopicPartition>,
        how: std::fmt::Arguments<'_>,
    ) -> &mut Log {
        let partition = partition.into();
        self.note(format_args!("{partition} {how}"));
        self.log_mut(&partition)
    }

    pub(super) fn log_mut(&mut self, partition: &TopicPartition) -> &mut Log {
        self.changes += 1;
        let log = self
            .topics
            .get_mut(&*partition.topic)
            .and_then(|topic| topic.logs.get_mut(partition.partition as usize));
        log.unwrap_or_else(|| panic!("the cluster has no {partition}"))
    }
}
