//! The header of a record batch.
//!
//! ```text
//!  0 base offset      8 length          12 leader epoch    16 format   17 CRC-32C of all after it
//! 21 attributes      23 last offset delta                  27 base timestamp    35 max timestamp
//! 43 producer id     51 producer epoch  53 base sequence   57 record count      61 records
//! ```

use bytes::{Buf, BufMut};
use crc_fast::{CrcAlgorithm, Digest};

use super::{Compression, message_set};
use crate::base::{Malformed, Rope};

pub(crate) const HEADER_BYTES: usize = 61;

/// The base offset and the length, which the length does not count.
const PREFIX_BYTES: usize = 12;
const FORMAT_AT: usize = 16;
const CRC_AT: usize = 17;
const ATTRIBUTES_AT: usize = 21;
const STAMP_AT: usize = 43;

/// Who wrote a batch, and its place in that producer's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub producer_id: i64,
    pub epoch: i16,
    pub sequence: i32,
}

impl Stamp {
    /// The stamp of a producer that is not idempotent.
    pub const NONE: Self = Self { producer_id: -1, epoch: -1, sequence: -1 };
}

/// The sequence after `count` records. Sequences wrap from `i32::MAX` to zero.
pub(crate) fn next_sequence(sequence: i32, count: usize) -> i32 {
    sequence.wrapping_add(count as i32) & i32::MAX
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct BatchHeader {
    pub base_offset: i64,
    /// The whole batch's size, header included.
    pub size: usize,
    pub leader_epoch: i32,
    pub attributes: i16,
    pub last_offset_delta: i32,
    pub base_timestamp: i64,
    pub max_timestamp: i64,
    pub stamp: Stamp,
    pub count: usize,
}

impl BatchHeader {
    pub const LOG_APPEND_TIME: i16 = 0x08;
    pub const TRANSACTIONAL: i16 = 0x10;
    pub const CONTROL: i16 = 0x20;

    /// The header of the batch that `bytes` starts with, or `None` if that batch is cut short, as
    /// the last one in a fetch may be.
    pub fn read(bytes: &[u8]) -> Result<Option<Self>, Malformed> {
        Self::read_start(bytes, bytes.len())
    }

    /// As `read`, where `bytes` is only the start of `length` bytes.
    fn read_start(bytes: &[u8], length: usize) -> Result<Option<Self>, Malformed> {
        let Some(mut head) = bytes.get(..=FORMAT_AT) else { return Ok(None) };
        let (base_offset, stated, leader_epoch) = (head.get_i64(), head.get_i32(), head.get_i32());
        // Old formats have other headers, but keep their length and format in the same places.
        let size = usize::try_from(stated).unwrap_or(0) + PREFIX_BYTES;
        match bytes[FORMAT_AT] {
            2 => {}
            0 | 1 => {
                return message_set::header(base_offset, size)
                    .map(|header| (size <= length).then_some(header));
            }
            format => return Err(Malformed::Format(format)),
        }
        if size < HEADER_BYTES {
            return Err(Malformed::Invalid("its length is less than a header's"));
        }
        let Some(mut rest) = bytes.get(ATTRIBUTES_AT..HEADER_BYTES).filter(|_| size <= length) else {
            return Ok(None);
        };
        let header = Self {
            base_offset,
            size,
            leader_epoch,
            attributes: rest.get_i16(),
            last_offset_delta: rest.get_i32(),
            base_timestamp: rest.get_i64(),
            max_timestamp: rest.get_i64(),
            stamp: Stamp { producer_id: rest.get_i64(), epoch: rest.get_i16(), sequence: rest.get_i32() },
            count: rest
                .get_i32()
                .try_into()
                .map_err(|_| Malformed::Invalid("its record count is negative"))?,
        };
        let end = base_offset.checked_add(i64::from(header.last_offset_delta) + 1);
        if base_offset < 0 || end.is_none_or(|end| end <= base_offset) {
            return Err(Malformed::Invalid("its offsets are out of range"));
        }
        Ok(Some(header))
    }

    /// Whether what `bytes` starts with is in message format 0 or 1.
    pub fn is_old(bytes: &[u8]) -> bool {
        matches!(bytes.get(FORMAT_AT), Some(0 | 1))
    }

    /// The size that a batch claims, of which only the start has come.
    pub fn claimed_size(bytes: &[u8]) -> Option<usize> {
        Some(usize::try_from(bytes.get(8..PREFIX_BYTES)?.get_i32()).ok()? + PREFIX_BYTES)
    }

    /// The header of a batch that this client built, from its first piece.
    pub fn of_own(batch: &[u8]) -> Self {
        Self::read_start(batch, usize::MAX)
            .ok()
            .flatten()
            .expect("a batch from the builder has a valid header")
    }

    /// Writes the header over the start of `batch`. [`stamp`] makes the checksum right.
    pub fn write(&self, mut batch: &mut [u8]) {
        batch.put_i64(self.base_offset);
        batch.put_i32((self.size - PREFIX_BYTES) as i32);
        batch.put_i32(self.leader_epoch);
        batch.put_u8(2);
        batch.put_u32(0);
        batch.put_i16(self.attributes);
        batch.put_i32(self.last_offset_delta);
        batch.put_i64(self.base_timestamp);
        batch.put_i64(self.max_timestamp);
        write_stamp(&mut batch, self.stamp);
        batch.put_i32(self.count as i32);
    }

    /// The offset after the batch. Compaction may have removed the records just before it.
    pub fn next_offset(&self) -> i64 {
        self.base_offset + i64::from(self.last_offset_delta) + 1
    }

    pub fn has(&self, attribute: i16) -> bool {
        self.attributes & attribute != 0
    }

    pub fn compression(&self) -> Result<Compression, Malformed> {
        Compression::from_id(self.attributes & 0x07)
    }
}

fn write_stamp(out: &mut &mut [u8], stamp: Stamp) {
    out.put_i64(stamp.producer_id);
    out.put_i16(stamp.epoch);
    out.put_i32(stamp.sequence);
}

/// Writes the stamp and the checksum, after which the batch is ready to send.
pub(crate) fn stamp(batch: &mut Rope, stamp: Stamp, is_transactional: bool) {
    const SMALL_PIECE: usize = 16 << 10;
    batch.first()[ATTRIBUTES_AT + 1] |= if is_transactional { BatchHeader::TRANSACTIONAL as u8 } else { 0 };
    write_stamp(&mut &mut batch.first()[STAMP_AT..], stamp);
    let mut digest = Digest::new(CrcAlgorithm::Crc32Iscsi);
    for (piece, from) in batch.pieces().zip(std::iter::once(ATTRIBUTES_AT).chain(std::iter::repeat(0))) {
        // The checksum reads a piece at several places at once. In a small one, the processor learns that too late.
        if piece.len() <= SMALL_PIECE {
            piece.chunks(64).for_each(|line| branches::prefetch_read_data::<_, 0>(line.as_ptr()));
        }
        digest.update(&piece[from..]);
    }
    batch.first()[CRC_AT..ATTRIBUTES_AT].copy_from_slice(&(digest.finalize() as u32).to_be_bytes());
}

pub(super) fn verify(batch: &[u8]) -> Result<(), Malformed> {
    let checksum = crc_fast::crc32_iscsi(&batch[ATTRIBUTES_AT..]).to_be_bytes();
    if batch[CRC_AT..ATTRIBUTES_AT] == checksum { Ok(()) } else { Err(Malformed::Checksum) }
}

/// A whole batch, made of a header and a body that were changed apart.
#[cfg(feature = "sim")]
pub(crate) fn assemble(header: &mut BatchHeader, body: &[u8]) -> Vec<u8> {
    let mut batch = Rope::copy([&[0; HEADER_BYTES][..], body].into_iter(), &crate::base::Pool::keeping(0));
    header.size = batch.len();
    header.write(batch.first());
    stamp(&mut batch, header.stamp, false);
    batch.to_vec()
}

/// Sets the fields that a broker sets, which the checksum does not cover.
#[cfg(feature = "sim")]
pub(crate) fn place(batch: &mut [u8], base_offset: i64, leader_epoch: i32) {
    (&mut batch[..]).put_i64(base_offset);
    (&mut batch[PREFIX_BYTES..]).put_i32(leader_epoch);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sequences_wrap_to_zero() {
        assert_eq!(next_sequence(i32::MAX, 1), 0);
        assert_eq!(next_sequence(i32::MAX - 1, 5), 3);
    }
}
