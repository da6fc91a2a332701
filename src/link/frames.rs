//! Cuts a byte stream into frames.
//!
//! Small frames are read several at a time into a staging buffer and copied out. A large one is read
//! straight into a pooled buffer of its own.

use std::collections::VecDeque;

use bytes::Bytes;

use crate::base::{Buffer, Malformed, Pool};

const STAGING_BYTES: usize = 8 << 10;

/// A frame's claimed length is trusted this far, or to twice the largest frame that has come whole. Past it, the buffer
/// grows as the bytes arrive.
const TRUSTED_BYTES: usize = 5 << 20;

pub(crate) struct FrameReader {
    staging: Box<[u8]>,
    staged: usize,
    /// A large frame so far, and its full length.
    large: Option<(Buffer, usize)>,
    whole: VecDeque<Bytes>,
    pool: Pool,
    limit: usize,
    trusted: usize,
}

impl FrameReader {
    pub fn new(pool: Pool, limit: usize) -> Self {
        Self {
            staging: vec![0; STAGING_BYTES].into(),
            staged: 0,
            large: None,
            whole: VecDeque::new(),
            pool,
            limit,
            trusted: TRUSTED_BYTES,
        }
    }

    pub fn read_buffer(&mut self) -> &mut [u8] {
        let Some((buffer, length)) = &mut self.large else { return &mut self.staging[self.staged..] };
        if buffer.spare().is_empty() {
            buffer.grow_to((*length).min(buffer.len() * 4));
        }
        let missing = *length - buffer.len();
        let spare = buffer.spare();
        let room = missing.min(spare.len());
        &mut spare[..room]
    }

    pub fn handle_read(&mut self, count: usize) -> Result<(), Malformed> {
        let count = count.min(self.read_buffer().len());
        let Some((buffer, _)) = &mut self.large else {
            self.staged += count;
            return self.cut_staged();
        };
        buffer.advance(count);
        if let Some((buffer, _)) = self.large.take_if(|(buffer, length)| buffer.len() == *length) {
            self.trusted = self.trusted.max(2 * buffer.len());
            self.whole.push_back(buffer.freeze());
        }
        Ok(())
    }

    pub fn next_frame(&mut self) -> Option<Bytes> {
        self.whole.pop_front()
    }

    fn cut_staged(&mut self) -> Result<(), Malformed> {
        let mut rest = &self.staging[..self.staged];
        while let Some((prefix, body)) = rest.split_first_chunk() {
            let length = self.check_length(*prefix)?;
            if let Some((frame, after)) = body.split_at_checked(length) {
                self.whole.push_back(Bytes::copy_from_slice(frame));
                rest = after;
                continue;
            }
            if length + prefix.len() > STAGING_BYTES {
                let mut buffer = self.pool.take(length.min(self.trusted));
                buffer.extend(body);
                self.large = Some((buffer, length));
                rest = &[];
            }
            break;
        }
        let left = rest.len();
        self.staging.copy_within(self.staged - left..self.staged, 0);
        self.staged = left;
        Ok(())
    }

    fn check_length(&self, prefix: [u8; 4]) -> Result<usize, Malformed> {
        let size = u32::from_be_bytes(prefix) as usize;
        match &prefix {
            _ if size <= self.limit => Ok(size),
            [0x15 | 0x16, 0x03, ..] => Err(Malformed::Invalid("the port expects TLS, and TLS is off")),
            b"HTTP" => Err(Malformed::Invalid("the port speaks HTTP, not Kafka's protocol")),
            _ => Err(Malformed::TooLarge { size, limit: self.limit }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn feed(reader: &mut FrameReader, mut stream: &[u8], step: usize) -> Result<(), Malformed> {
        while !stream.is_empty() {
            let room = reader.read_buffer();
            let count = room.len().min(step).min(stream.len());
            room[..count].copy_from_slice(stream.split_off(..count).unwrap());
            reader.handle_read(count)?;
        }
        Ok(())
    }

    #[test]
    fn frames_come_out_whole_however_the_stream_is_cut() {
        let sizes = [0, 1, STAGING_BYTES - 5, STAGING_BYTES - 4, STAGING_BYTES - 3, 70_000, 3];
        let frames: Vec<Vec<u8>> =
            sizes.iter().map(|size| (0..*size).map(|i| (i % 251) as u8).collect()).collect();
        let stream: Vec<u8> = frames
            .iter()
            .flat_map(|frame| [&(frame.len() as u32).to_be_bytes()[..], frame].concat())
            .collect();
        for step in [1, 3, 4096, usize::MAX] {
            let mut reader = FrameReader::new(Pool::keeping(0), 1 << 20);
            feed(&mut reader, &stream, step).unwrap();
            assert_eq!(std::iter::from_fn(|| reader.next_frame()).collect::<Vec<_>>(), frames);
        }
    }

    #[test]
    fn a_claimed_length_is_not_allocated_until_its_bytes_come() {
        let pool = Pool::keeping(0);
        let mut reader = FrameReader::new(pool.clone(), 100 << 20);
        feed(&mut reader, &(20_u32 << 20).to_be_bytes(), 4).unwrap();
        assert!(pool.lent() < 6 << 20);
        feed(&mut reader, &vec![1; 20 << 20], usize::MAX).unwrap();
        assert_eq!(reader.next_frame().unwrap().len(), 20 << 20);
        feed(&mut reader, &(100_u32 << 20).to_be_bytes(), 4).unwrap();
        assert!((40 << 20..41 << 20).contains(&pool.lent()));
    }
}
