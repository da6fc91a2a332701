//! Chooses a message's partition.

use std::fmt;
use std::sync::Arc;

use crate::record::Message;

type Choose = dyn Fn(&str, &Message<'_>, usize) -> Option<i32> + Send + Sync;

/// How a message that names no partition gets one.
///
/// A hash is taken over all of a topic's partitions, available or not, so that a key stays put. The
/// hashing partitioners treat a message with a null key as [`Sticky`](Self::Sticky) does.
#[derive(Clone, Default)]
#[non_exhaustive]
pub enum Partitioner {
    /// The Java client's hash, and librdkafka's `murmur2_random`.
    #[default]
    Murmur2,
    /// librdkafka's default, `consistent_random`. Like it, this takes an empty key for no key.
    Crc32,
    /// librdkafka's `fnv1a_random`, which is also Sarama's default.
    Fnv1a,
    /// Ignores keys. Fills a batch for one available partition, then moves on to the next.
    Sticky,
    /// Ignores keys. Takes the available partitions in turn, a message each.
    RoundRobin,
    /// Ignores keys. Takes an available partition at random for each message.
    Random,
    /// Your own; see [`Partitioner::custom`].
    Custom(Arc<Choose>),
}

/// What a partitioner makes of a message.
pub(super) enum Choice {
    Exactly(i32),
    Sticky,
    Next,
    Random,
}

/// A number of partitions and its reciprocal, in one word so that it can be read atomically.
/// Multiplying by that takes a fraction of the time of a division.
#[derive(Clone, Copy)]
pub(super) struct Count(pub u64);

impl Count {
    pub fn new(count: u32) -> Self {
        Self(u64::from(u32::MAX.checked_div(count).unwrap_or(0)) << 32 | u64::from(count))
    }

    #[inline]
    pub fn get(self) -> usize {
        self.0 as u32 as usize
    }

    /// The estimate of the quotient is right, or one too low.
    #[inline]
    fn remainder(self, hash: u32) -> u32 {
        let (count, quotient) = (self.0 as u32, ((u64::from(hash) * (self.0 >> 32)) >> 32) as u32);
        let rest = hash - quotient * count;
        rest.min(rest.wrapping_sub(count))
    }
}

impl Partitioner {
    /// A partitioner that is given the topic, the message and the number of partitions. If it
    /// returns `None`, the message is placed as by [`Sticky`](Self::Sticky). It may be asked more
    /// than once about a message that has to wait.
    pub fn custom(choose: impl Fn(&str, &Message<'_>, usize) -> Option<i32> + Send + Sync + 'static) -> Self {
        Self::Custom(Arc::new(choose))
    }

    /// The partition for `key` out of `partitions`, if this partitioner goes by the key alone.
    ///
    /// ```
    /// assert_eq!(kafka_sansio::Partitioner::Murmur2.partition_for(b"foobar", 100), Some(66));
    /// ```
    #[inline]
    pub fn partition_for(&self, key: &[u8], partitions: usize) -> Option<i32> {
        Some(self.hash(key)?.checked_rem(partitions as u32)? as i32)
    }

    #[inline]
    fn hash(&self, key: &[u8]) -> Option<u32> {
        match self {
            Self::Murmur2 => Some(murmur2(key) & 0x7fff_ffff),
            Self::Crc32 if !key.is_empty() => Some(crc_fast::crc32_iso_hdlc(key)),
            Self::Fnv1a => Some(fnv1a(key).cast_signed().unsigned_abs()),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn choose(&self, topic: &str, message: &Message<'_>, partitions: Count) -> Choice {
        let partition = match self {
            _ if message.partition.is_some() => message.partition,
            Self::RoundRobin => return Choice::Next,
            Self::Random => return Choice::Random,
            Self::Custom(choose) => choose(topic, message, partitions.get()),
            _ => message.key_bytes().and_then(|key| Some(partitions.remainder(self.hash(key)?) as i32)),
        };
        partition.map_or(Choice::Sticky, Choice::Exactly)
    }
}

impl fmt::Debug for Partitioner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Murmur2 => "Murmur2",
            Self::Crc32 => "Crc32",
            Self::Fnv1a => "Fnv1a",
            Self::Sticky => "Sticky",
            Self::RoundRobin => "RoundRobin",
            Self::Random => "Random",
            Self::Custom(_) => "Custom",
        })
    }
}

/// MurmurHash2, with the seed that Kafka uses.
#[inline]
fn murmur2(key: &[u8]) -> u32 {
    const MULTIPLIER: u32 = 0x5bd1_e995;
    let (words, tail) = key.as_chunks::<4>();
    let mut hash = 0x9747_b28c ^ key.len() as u32;
    for word in words {
        let mixed = u32::from_le_bytes(*word).wrapping_mul(MULTIPLIER);
        hash = hash.wrapping_mul(MULTIPLIER) ^ (mixed ^ mixed >> 24).wrapping_mul(MULTIPLIER);
    }
    if !tail.is_empty() {
        hash = (hash ^ tail.iter().rev().fold(0, |word, byte| word << 8 | u32::from(*byte)))
            .wrapping_mul(MULTIPLIER);
    }
    hash = (hash ^ hash >> 13).wrapping_mul(MULTIPLIER);
    hash ^ hash >> 15
}

fn fnv1a(key: &[u8]) -> u32 {
    key.iter().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(*byte)).wrapping_mul(0x0100_0193))
}

#[cfg(test)]
mod tests {
    use super::Count;

    #[test]
    fn the_reciprocal_gives_the_exact_remainder() {
        let mut rng = fastrand::Rng::with_seed(1);
        for count in (1..2000).chain([65_536, 100_000, i32::MAX as u32]) {
            let edges = [0, count - 1, count, u32::MAX - 1, u32::MAX, u32::MAX / count * count];
            for hash in edges.into_iter().chain(std::iter::repeat_with(|| rng.u32(..)).take(200)) {
                assert_eq!(Count::new(count).remainder(hash), hash % count);
            }
        }
    }
}
