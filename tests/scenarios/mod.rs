//! Scenarios that need no faults. Each is written once, and runs on every bed: the simulator, the
//! embedded broker and real Kafka.

#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

pub mod admin;
pub mod certificates;
pub mod consuming;
pub mod groups;
pub mod hosts;
pub mod identity_provider;
pub mod observing;
pub mod producing;
pub mod shares;
pub mod topics;
pub mod transactions;

use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, UNIX_EPOCH};

use kafka_sansio::run_loop::RunLoop;
use kafka_sansio::{Client, Config, Consumer, ConsumerEvent, Error, NewTopic, OwnedRecord};

pub type Waiting<T> = Pin<Box<dyn Future<Output = T>>>;

/// A cluster, and a way to run clients against it.
pub struct Bed {
    pub bootstrap: String,
    pub connect: Box<dyn Fn(Config) -> Waiting<Result<Client, Error>>>,
    pub run_loop: Box<dyn Fn(Config) -> Waiting<Result<RunLoop, Error>>>,
    pub sleep: Box<dyn Fn(Duration) -> Waiting<()>>,
    pub now: Box<dyn Fn() -> Duration>,
}

/// Declares a test for each scenario. `$run` takes an `async fn(&Bed)`.
#[macro_export]
macro_rules! scenario_tests {
    ($run:expr) => {
        $crate::scenario_tests! { @ $run;
            producing::every_field_survives_and_null_differs_from_empty
            producing::every_codec_and_level_round_trips
            producing::keys_keep_their_partition_and_order
            producing::concurrent_sends_get_distinct_offsets
            producing::weaker_acks_deliver_in_order_and_say_that_idempotence_is_off
            producing::a_small_buffer_holds_the_sender_back_and_empties_again
            producing::a_loop_that_is_always_ready_does_not_starve_the_driver
            producing::an_oversized_record_fails_alone_and_names_the_limit
            producing::a_rejected_record_fails_alone_and_the_flush_gives_it_back
            producing::log_append_time_is_reported_and_read
            producing::a_partition_serves_as_a_write_ahead_log
            consuming::seeks_move_the_position_at_once
            consuming::a_paused_partition_waits_while_others_flow
            consuming::the_end_is_announced_each_time_it_is_reached
            consuming::small_fetch_limits_lose_nothing
            consuming::offsets_are_found_by_time
            consuming::an_offset_out_of_range_says_what_was_missed
            consuming::a_topic_made_again_is_not_read_at_the_old_position
            groups::commits_by_hand_are_read_back_resumed_from_and_measured
            groups::two_members_of_one_client_share_and_hand_over_with_no_repeat
            groups::a_run_loop_keeps_key_order_buries_bad_records_and_commits_at_its_stop
            transactions::a_second_producer_with_the_same_id_fences_the_first
            admin::each_topic_has_its_own_result_and_a_group_is_moved_only_while_empty
            topics::topics_are_created_described_listed_and_deleted
            topics::a_missing_topic_fails_by_name_within_five_seconds
            topics::a_missing_topic_is_created_or_awaited_only_on_request
        }
    };
    (@ $run:expr; $($module:ident::$name:ident)*) => {
        $(#[test] fn $name() { $run($crate::scenarios::$module::$name) })*
    };
}

impl Bed {
    pub async fn client(&self) -> Client {
        self.client_with(|config| config).await
    }

    pub async fn client_with(&self, configure: impl FnOnce(Config) -> Config) -> Client {
        (self.connect)(configure(Config::new(&self.bootstrap))).await.unwrap()
    }

    /// A client, and a new topic.
    pub async fn topic(&self, partitions: i32, configs: &[(&str, &str)]) -> (Client, String) {
        let (client, name) = (self.client().await, unique_name());
        let topic = NewTopic::new(&name).partitions(partitions);
        client
            .create_topic(configs.iter().fold(topic, |topic, (key, value)| topic.config(*key, *value)))
            .await
            .unwrap();
        (client, name)
    }
}

pub fn unique_name() -> String {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    format!("test-{}-{}", UNIX_EPOCH.elapsed().unwrap().as_micros(), COUNT.fetch_add(1, Ordering::Relaxed))
}

/// Exactly the next `count` records.
pub async fn take(consumer: &mut Consumer, count: usize) -> Vec<OwnedRecord> {
    let mut records = Vec::new();
    while records.len() < count {
        records.extend(consumer.next_records().await.unwrap().unwrap().into_owned());
    }
    assert_eq!(records.len(), count);
    records
}

/// Everything up to the end of each of `partitions` partitions.
pub async fn drain(consumer: &mut Consumer, partitions: usize) -> Vec<OwnedRecord> {
    let (mut records, mut ended) = (Vec::new(), std::collections::BTreeSet::new());
    while ended.len() < partitions {
        match consumer.next().await.unwrap().unwrap() {
            ConsumerEvent::Records(chunk) => records.extend(chunk.into_owned()),
            ConsumerEvent::End { partition, .. } => _ = ended.insert(partition),
            other => panic!("{other:?}"),
        }
    }
    records
}

/// All of a topic's records.
pub async fn read_all(client: &Client, topic: &str) -> Vec<OwnedRecord> {
    let mut consumer = client.consumer().assign_all(topic).await.unwrap();
    let partitions = consumer.assignment().len();
    drain(&mut consumer, partitions).await
}

pub fn values(records: &[OwnedRecord]) -> Vec<String> {
    records
        .iter()
        .map(|record| String::from_utf8_lossy(record.value().unwrap_or(b"null")).into_owned())
        .collect()
}

pub fn offsets(records: &[OwnedRecord]) -> Vec<i64> {
    records.iter().map(OwnedRecord::offset).collect()
}

pub fn numbers(range: impl IntoIterator<Item = usize>) -> Vec<String> {
    range.into_iter().map(|number| number.to_string()).collect()
}

/// Asserts that an error's text has each of `parts`.
#[track_caller]
pub fn assert_says(error: impl std::fmt::Display, parts: &[&str]) {
    let text = error.to_string();
    assert!(parts.iter().all(|part| text.contains(part)), "{text:?} lacks one of {parts:?}");
}
