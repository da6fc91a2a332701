//! A place in a partition, as people write it.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::{Span, SpanRelativeTo, Timestamp};
use kafka_sansio::{Admin, Start, TopicPartition};

pub const FORMS: &str = "beginning, end, an offset, -N for the last N of each partition, a time with its zone such as \
    2027-01-31T09:00:00Z or s@MILLISECONDS, or an age such as 90m";

#[derive(Clone, Copy, PartialEq)]
pub enum Position {
    At(Start),
    /// So many offsets before the end.
    Last(i64),
}

impl Position {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim().to_ascii_lowercase();
        match (text.as_str(), text.parse::<i64>()) {
            ("beginning" | "earliest", _) => Ok(Self::At(Start::Beginning)),
            ("end" | "latest", _) => Ok(Self::At(Start::End)),
            (digits, Ok(number)) if digits.starts_with('-') => Ok(Self::Last(number.saturating_neg())),
            (_, Ok(offset)) => Ok(Self::At(Start::Offset(offset))),
            (text, _) => time(text).map(|time| Self::At(Start::Time(time))).ok_or(format!("give {FORMS}")),
        }
    }

    /// Where a consumer begins. For the last records it must then seek.
    pub fn start(self) -> Start {
        if let Self::At(start) = self { start } else { Start::End }
    }

    pub async fn find(
        self,
        admin: &Admin,
        partitions: &[TopicPartition],
    ) -> Result<BTreeMap<TopicPartition, i64>> {
        let find = async |start| admin.find_offsets(partitions.iter().map(|it| (it, start))).await?.all();
        Ok(match self {
            Self::At(start) => find(start).await?.into_iter().collect(),
            Self::Last(count) => (find(Start::End).await?.into_iter().zip(find(Start::Beginning).await?))
                .map(|((partition, end), (_, first))| (partition, (end - count).max(first)))
                .collect(),
        })
    }
}

fn time(text: &str) -> Option<i64> {
    if let Some(millis) = text.strip_prefix("s@") {
        return millis.parse().ok();
    }
    let ago = || {
        let age = text.parse::<Span>().ok()?.abs().to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
        Timestamp::now().checked_sub(age).ok()
    };
    text.parse().ok().or_else(ago).map(Timestamp::as_millisecond)
}
