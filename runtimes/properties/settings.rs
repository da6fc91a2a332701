//! The properties that are not about security: how each is set, and read back.

use std::sync::Arc;
use std::time::Duration;

use super::{FLAGS, Unread, choose};
use crate::base::{Address, Error};
use crate::cluster::Isolation;
use crate::engine::Config;
use crate::fetch::{OutOfRange, Start};
use crate::group::GroupProtocol;
use crate::group::assignor::{Assignor, CooperativeSticky, Range, RoundRobin, Sticky};
use crate::produce::{Acks, Partitioner};

pub(super) struct Setting {
    /// Java's comes first.
    pub names: &'static [&'static str],
    set: fn(&mut Config, &str) -> Result<(), String>,
    /// It gives nothing for one that only changes another.
    get: fn(&Config) -> Option<String>,
}

/// A setting that is one field, of a type that has a [`Value`].
macro_rules! field {
    ($($name:literal)* => $($path:ident).*) => {
        Setting {
            names: &[$($name),*],
            set: |config, text| Value::parse(text).map(|value| config.$($path).* = value),
            get: |config| Some(config.$($path).*.show()),
        }
    };
}

const fn custom(names: &'static [&'static str], set: fn(&mut Config, &str) -> Result<(), String>) -> Setting {
    Setting { names, set, get: |_| None }
}

/// They are applied in this order, so one may depend on another before it.
pub(super) const SETTINGS: &[Setting] = &[
    Setting {
        names: &["bootstrap.servers", "metadata.broker.list"],
        set: |config, list| {
            config.bootstrap = Address::parse_list(&without_schemes(list));
            Ok(())
        },
        get: |config| {
            Some(Vec::from_iter(config.bootstrap.as_ref().ok()?.iter().map(Address::to_string)).join(","))
        },
    },
    field!("broker.version" => connection.broker_version),
    field!("client.id" => connection.client_id),
    field!("socket.connection.setup.timeout.ms" => connection.connect_timeout),
    field!("request.timeout.ms" => connection.request_timeout),
    field!("connections.max.idle.ms" => connection.idle_timeout),
    field!("receive.message.max.bytes" => connection.max_response_bytes),
    field!("default.api.timeout.ms" => cluster.operation_timeout),
    field!("metadata.max.age.ms" "topic.metadata.refresh.interval.ms" => cluster.metadata_max_age),
    field!("topic.metadata.propagation.max.ms" => cluster.wait_for_topics),
    field!("allow.auto.create.topics" => cluster.auto_create_topics),
    field!("acks" "request.required.acks" => presets.producer.acks),
    Setting {
        get: |config| Some(config.presets.producer.is_idempotent().show()),
        ..field!("enable.idempotence" => presets.producer.idempotence)
    },
    field!("compression.type" "compression.codec" => presets.producer.compression),
    Setting {
        get: |config| Some(config.presets.producer.compression_level.unwrap_or(-1).to_string()),
        ..custom(&["compression.level"], |config, text| set_level(config, text, None))
    },
    custom(&["compression.gzip.level"], |config, text| set_level(config, text, Some("gzip"))),
    custom(&["compression.zstd.level"], |config, text| set_level(config, text, Some("zstd"))),
    field!("transactional.id" => presets.producer.transactional_id),
    field!("transaction.timeout.ms" => presets.producer.transaction_timeout),
    field!("linger.ms" "queue.buffering.max.ms" => presets.producer.linger),
    field!("batch.size" => presets.producer.batch_bytes),
    field!("batch.num.messages" => presets.producer.batch_records),
    Setting {
        get: |config| Some(config.presets.producer.request_bytes.show()),
        ..custom(&["max.request.size", "message.max.bytes"], |config, text| {
            let producer = &mut config.presets.producer;
            number(text).map(|bytes| (producer.request_bytes, producer.max_record_bytes) = (bytes, bytes))
        })
    },
    field!("buffer.memory" => presets.producer.buffer_bytes),
    custom(&["queue.buffering.max.kbytes"], |config, text| {
        kibibytes(text).map(|bytes| config.presets.producer.buffer_bytes = Some(bytes))
    }),
    field!("max.in.flight.requests.per.connection" "max.in.flight" => presets.producer.max_in_flight),
    field!("delivery.timeout.ms" "message.timeout.ms" => presets.producer.delivery_timeout),
    field!("partitioner" "partitioner.class" => presets.producer.partitioner),
    custom(&["partitioner.ignore.keys"], |config, text| {
        bool::parse(text)
            .map(|on| on.then(|| config.presets.producer.partitioner = Partitioner::Sticky))
            .map(drop)
    }),
    Setting {
        get: |config| Some(config.presets.consumer.out_of_range.show()),
        ..custom(&["auto.offset.reset"], |config, text| {
            let consumer = &mut config.presets.consumer;
            consumer.out_of_range = Value::parse(text)?;
            consumer.start =
                if consumer.out_of_range == OutOfRange::Latest { Start::End } else { Start::Beginning };
            Ok(())
        })
    },
    field!("isolation.level" => presets.consumer.isolation),
    field!("client.rack" => presets.consumer.rack),
    field!("fetch.min.bytes" => presets.consumer.min_bytes),
    field!("fetch.max.bytes" => presets.consumer.max_bytes),
    field!("fetch.max.wait.ms" "fetch.wait.max.ms" => presets.consumer.max_wait),
    Setting {
        get: |config| Some((config.presets.consumer.buffer_bytes >> 10).show()),
        ..custom(&["queued.max.messages.kbytes"], |config, text| {
            kibibytes(text).map(|bytes| config.presets.consumer.buffer_bytes = bytes)
        })
    },
    field!("group.id" => presets.group.id),
    field!("group.instance.id" => presets.group.instance_id),
    field!("group.protocol" => presets.group.protocol),
    field!("group.remote.assignor" => presets.group.server_assignor),
    field!("partition.assignment.strategy" => presets.group.assignors),
    field!("session.timeout.ms" => presets.group.session_timeout),
    Setting {
        get: |config| Some(config.presets.group.heartbeat_interval().show()),
        ..field!("heartbeat.interval.ms" => presets.group.heartbeat_interval)
    },
    field!("max.poll.interval.ms" => presets.group.max_poll_interval),
    field!("auto.commit.interval.ms" => presets.group.commit_interval),
    Setting {
        get: |config| Some(config.presets.group.commit_interval.is_some().show()),
        ..custom(&["enable.auto.commit", "auto.commit.enable"], |config, text| {
            bool::parse(text).map(|on| _ = config.presets.group.commit_interval.take_if(|_| !on))
        })
    },
];

/// For these, zero or less means that there is no limit.
const ENDLESS_AT_ZERO: [&str; 3] = ["connections.max.idle.ms", "delivery.timeout.ms", "metadata.max.age.ms"];

const ENDLESS_MS: &str = "3153600000000";

pub(super) fn apply(unread: &mut Unread, config: &mut Config) -> Result<(), Error> {
    if unread.0.get("api.version.request").is_some_and(|asks| bool::parse(asks) == Ok(false))
        && let Some(version) = unread.take("broker.version.fallback")
    {
        unread.take("api.version.request");
        unread.0.entry("broker.version".into()).or_insert(version);
    }
    // librdkafka has both, and waits for the longer.
    if let Some(socket) = unread.take("socket.timeout.ms") {
        let request = unread.take("request.timeout.ms").into_iter().chain([socket]);
        unread.0.extend(
            request
                .max_by_key(|text| Duration::parse(text).unwrap_or(Duration::MAX))
                .map(|text| ("request.timeout.ms".into(), text)),
        );
    }
    for Setting { names, set, .. } in SETTINGS {
        let Some(text) = unread.take(names[0]) else { continue };
        let text = match (names[0], &*text) {
            // One client takes this for always, and the other for never.
            (name @ ("metadata.max.age.ms" | "auto.commit.interval.ms"), "0") => {
                config.warnings.push(format!("{name}=0 is taken as 100"));
                "100"
            }
            (name, "0" | "-1") if ENDLESS_AT_ZERO.contains(&name) => ENDLESS_MS,
            ("batch.size", "0") => "1",
            (_, text) => text,
        };
        set(config, text).map_err(|problem| Error::setting(names[0], problem))?;
    }
    let producer = &mut config.presets.producer;
    // Both clients lower it by themselves, and librdkafka's default is a million.
    if producer.is_idempotent() && producer.max_in_flight > 5 {
        producer.max_in_flight = 5;
        config.warnings.push("max.in.flight.requests.per.connection is lowered to 5, for idempotence".into());
    }
    Ok(())
}

pub(super) fn read_back(config: &Config) -> impl Iterator<Item = (String, String)> {
    SETTINGS.iter().filter_map(|setting| Some((setting.names[0].into(), (setting.get)(config)?)))
}

/// Both clients let an address start with a listener's name, as in `SASL_SSL://`.
fn without_schemes(list: &str) -> String {
    Vec::from_iter(list.split(',').map(|entry| entry.rsplit("://").next().unwrap_or(entry))).join(",")
}

/// It counts only if it is for any codec, or for the one that is chosen.
fn set_level(config: &mut Config, text: &str, codec: Option<&str>) -> Result<(), String> {
    let (producer, level) = (&mut config.presets.producer, number::<i32>(text)?);
    let chosen = producer.compression.to_string();
    if codec.map_or(["gzip", "zstd"].contains(&&*chosen), |codec| codec == chosen) {
        producer.compression_level = Some(level).filter(|level| *level != -1);
    } else if level != -1 {
        config.warnings.push(format!("the compression level {level} is ignored: the codec is {chosen}"));
    }
    Ok(())
}

fn number<T: std::str::FromStr>(text: &str) -> Result<T, String> {
    text.parse().map_err(|_| format!("{text:?} is not a number in its range"))
}

fn kibibytes(text: &str) -> Result<usize, String> {
    number(text).map(|count: usize| count.saturating_mul(1024))
}

trait Value: Sized {
    fn parse(text: &str) -> Result<Self, String>;
    fn show(&self) -> String;
}

macro_rules! plain_values {
    ($($type:ty: $parse:expr;)*) => {$(
        impl Value for $type {
            fn parse(text: &str) -> Result<Self, String> {
                $parse(text)
            }

            fn show(&self) -> String {
                self.to_string()
            }
        }
    )*};
}

plain_values! {
    usize: number;
    bool: |text| choose(text, FLAGS);
    String: |text: &str| Ok(text.into());
    Arc<str>: |text: &str| Ok(text.into());
    crate::record::Compression: |text| choose(text, &Self::ALL.map(|codec| (codec.name(), codec)));
}

/// Each value is shown by the first of its names.
macro_rules! choices {
    ($($type:ident { $($($name:literal)* => $variant:ident,)* })*) => {$(
        impl Value for $type {
            fn parse(text: &str) -> Result<Self, String> {
                choose(last_part(text), &[$($(($name, Self::$variant),)*)*])
            }

            fn show(&self) -> String {
                [$((matches!(self, Self::$variant), [$($name),*][0])),*].iter().find(|(is, _)| *is).map_or("", |(_, name)| name).into()
            }
        }
    )*};
}

choices! {
    Acks { "all" "-1" => All, "1" => Leader, "0" => None, }
    Isolation { "read_committed" => ReadCommitted, "read_uncommitted" => ReadUncommitted, }
    GroupProtocol { "classic" => Classic, "consumer" => Consumer, }
    OutOfRange { "earliest" "smallest" "beginning" => Earliest, "latest" "largest" "end" => Latest, "none" "error" => Error, }
    Partitioner {
        "murmur2_random" "murmur2" "DefaultPartitioner" => Murmur2,
        "consistent_random" "consistent" => Crc32,
        "fnv1a_random" "fnv1a" => Fnv1a,
        "random" => Random,
        "RoundRobinPartitioner" => RoundRobin,
        "UniformStickyPartitioner" => Sticky,
    }
}

/// One of Kafka's own classes goes by the last part of its name. Any other keeps it whole, and matches nothing.
fn last_part(name: &str) -> &str {
    name.strip_prefix("org.apache.kafka.").and_then(|rest| rest.rsplit('.').next()).unwrap_or(name)
}

impl Value for Duration {
    fn parse(text: &str) -> Result<Self, String> {
        Self::try_from_secs_f64(number::<f64>(text)? / 1000.0)
            .map_err(|_| format!("{text:?} is not a time in milliseconds"))
    }

    fn show(&self) -> String {
        (self.as_micros() as f64 / 1000.0).to_string()
    }
}

/// What is not set is shown as empty.
impl<T: Value> Value for Option<T> {
    fn parse(text: &str) -> Result<Self, String> {
        T::parse(text).map(Some)
    }

    fn show(&self) -> String {
        self.as_ref().map(T::show).unwrap_or_default()
    }
}

impl Value for Vec<Arc<dyn Assignor>> {
    fn parse(text: &str) -> Result<Self, String> {
        let known: [(&str, Arc<dyn Assignor>); 4] = [
            ("RangeAssignor", Arc::new(Range)),
            ("RoundRobinAssignor", Arc::new(RoundRobin)),
            ("StickyAssignor", Arc::new(Sticky)),
            ("CooperativeStickyAssignor", Arc::new(CooperativeSticky)),
        ];
        let choices = Vec::from_iter(
            known.iter().flat_map(|(class, it)| [(it.name(), it.clone()), (*class, it.clone())]),
        );
        text.split(',').map(|name| choose(last_part(name.trim()), &choices)).collect()
    }

    fn show(&self) -> String {
        let names = Vec::from_iter(self.iter().map(|assignor| assignor.name()));
        if names.is_empty() { "range,cooperative-sticky".into() } else { names.join(",") }
    }
}
