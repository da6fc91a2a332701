//! A record as one line of JSON, which loses nothing.

use std::borrow::Cow;
use std::io::{self, Write};

use anyhow::{Context, Result, bail};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use kafka_sansio::{Headers, Message, Record, TopicPartition};
use serde::de::IgnoredAny;
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

/// A field that is not known is refused, since it would be dropped otherwise.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a record's fields")]
pub struct Line {
    pub topic: Option<String>,
    partition: Option<i32>,
    #[serde(rename = "offset")]
    _offset: Option<IgnoredAny>,
    #[serde(rename = "delivery_count")]
    _delivery_count: Option<IgnoredAny>,
    timestamp: Option<i64>,
    key: Option<String>,
    key_base64: Option<String>,
    value: Option<String>,
    value_base64: Option<String>,
    headers: Option<Vec<Pair>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a header's key and value")]
struct Pair {
    key: Option<String>,
    key_base64: Option<String>,
    value: Option<String>,
    value_base64: Option<String>,
}

impl Line {
    pub fn into_message(self) -> Result<Message<'static>> {
        let mut headers = Headers::new();
        for pair in self.headers.into_iter().flatten() {
            let name = read_field("key", pair.key, pair.key_base64)?.context("a header has no key")?;
            match read_field("value", pair.value, pair.value_base64)? {
                Some(value) => headers.push(name, value),
                None => headers.push_null(name),
            }
        }
        let message =
            read_field("value", self.value, self.value_base64)?.map_or(Message::null(), Message::new);
        let message = read_field("key", self.key, self.key_base64)?.into_iter().fold(message, Message::key);
        let message = self.partition.into_iter().fold(message, Message::partition);
        Ok(self.timestamp.into_iter().fold(message, Message::timestamp).headers(headers))
    }
}

fn read_field(name: &str, text: Option<String>, base64: Option<String>) -> Result<Option<Vec<u8>>> {
    match (text, base64) {
        (Some(_), Some(_)) => bail!("it has both `{name}` and `{name}_base64`"),
        (_, Some(base64)) => {
            Ok(Some(STANDARD.decode(base64).with_context(|| format!("`{name}_base64` is not base64"))?))
        }
        (text, None) => Ok(text.map(String::into_bytes)),
    }
}

pub fn write(
    out: &mut impl Write,
    partition: &TopicPartition,
    record: &Record<'_>,
    deliveries: Option<u16>,
) -> io::Result<()> {
    let headers = record.headers();
    let headers: Vec<_> =
        headers.iter().map(|header| Fields(Some(header.name_bytes()), header.value())).collect();
    let mut serializer = serde_json::Serializer::new(out);
    let mut map = serializer.serialize_map(None)?;
    map.serialize_entry("topic", &*partition.topic)?;
    map.serialize_entry("partition", &partition.partition)?;
    map.serialize_entry("offset", &record.offset())?;
    map.serialize_entry("timestamp", &record.timestamp())?;
    Fields(record.key(), record.value()).write(&mut map)?;
    map.serialize_entry("headers", &headers)?;
    deliveries.iter().try_for_each(|count| map.serialize_entry("delivery_count", count))?;
    Ok(map.end()?)
}

/// A key and a value.
struct Fields<'a>(Option<&'a [u8]>, Option<&'a [u8]>);

impl Fields<'_> {
    fn write<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
        for (name, base64_name, bytes) in [("key", "key_base64", self.0), ("value", "value_base64", self.1)] {
            let (name, text) = match bytes.map(str::from_utf8).transpose() {
                Ok(text) => (name, text.map(Cow::Borrowed)),
                Err(_) => (base64_name, bytes.map(|bytes| STANDARD.encode(bytes).into())),
            };
            map.serialize_entry(name, &text)?;
        }
        Ok(())
    }
}

impl Serialize for Fields<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(2))?;
        self.write(&mut map)?;
        map.end()
    }
}
