//! Compresses sealed batches: cheap work on the spot, dear work in jobs for the host.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use super::Key;
use super::batch::Body;
use super::producer::Shared;
use super::settings::Settings;
use crate::base::{Buffer, Error, Job, NodeId, Pending, Pool, lock, pending};
use crate::conn::Action;
use crate::record::{Compression, Compressor};

/// A job takes batches until it has this much, which is about a millisecond's work for zstd.
const JOB_BYTES: usize = 512 << 10;

/// Less than this is done sooner than another thread could be woken.
const INLINE_BYTES: usize = 16 << 10;

pub(super) struct Packer {
    compressors: Option<Compressors>,
    /// Batches that are not in a job yet.
    waiting: Vec<Work>,
    running: Vec<(Vec<Work>, Pending<Vec<Buffer>>)>,
}

#[derive(Clone)]
struct Work {
    key: Key,
    serial: u64,
    leader: Option<NodeId>,
    plain: Bytes,
}

/// Compressors are dear to make, so each job borrows one.
#[derive(Clone)]
struct Compressors {
    codec: Compression,
    level: Option<i32>,
    idle: Arc<Mutex<Vec<Compressor>>>,
}

impl Compressors {
    fn compress(&self, plain: &[u8], pool: &Pool) -> Buffer {
        let idle = lock(&self.idle).pop();
        let compressor = idle.or_else(|| Compressor::new(self.codec, self.level).ok().flatten());
        let mut compressor = compressor.expect("the same settings have made a compressor before");
        let packed = compressor.compress(plain, pool);
        lock(&self.idle).push(compressor);
        packed
    }

    fn compress_all(&self, works: &[Work], pool: &Pool) -> Vec<Buffer> {
        works.iter().map(|work| self.compress(&work.plain, pool)).collect()
    }
}

impl Packer {
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        let (codec, level) = (settings.compression, settings.compression_level);
        let first = Compressor::new(codec, level)?;
        let compressors =
            first.map(|first| Compressors { codec, level, idle: Arc::new(Mutex::new(vec![first])) });
        Ok(Self { compressors, waiting: Vec::new(), running: Vec::new() })
    }

    pub fn pack_now(&self, plain: Buffer, pool: &Pool) -> Buffer {
        match &self.compressors {
            Some(compressors) => compressors.compress(&plain, pool),
            None => plain,
        }
    }

    /// The body for a batch that has just been sealed.
    pub fn pack(
        &mut self,
        key: Key,
        serial: u64,
        leader: Option<NodeId>,
        plain: Buffer,
        pool: &Pool,
    ) -> Body {
        if !self.compressors.as_ref().is_some_and(|compressors| compressors.codec.is_dear()) {
            return Body::Unstamped(self.pack_now(plain, pool));
        }
        let plain = plain.freeze();
        self.waiting.push(Work { key, serial, leader, plain: plain.clone() });
        Body::Packing(plain)
    }

    /// The jobs under way for a broker. Each is a request to come.
    pub fn jobs_for(&self, node: NodeId) -> usize {
        self.running.iter().filter(|(works, _)| works[0].leader == Some(node)).count()
    }

    /// Starts jobs for the batches that wait, and returns the batches that are done.
    pub fn step(&mut self, shared: &Shared, actions: &mut VecDeque<Action>) -> Vec<(Key, u64, Buffer)> {
        let Some(compressors) = &self.compressors else { return Vec::new() };
        let mut done = Vec::new();
        let mut finish = |works: &[Work], packed: Option<Vec<Buffer>>| {
            let packed = packed.unwrap_or_else(|| compressors.compress_all(works, &shared.pool));
            done.extend(works.iter().zip(packed).map(|(work, packed)| (work.key, work.serial, packed)));
        };
        self.running.retain_mut(|(works, result)| {
            result.try_take().map(|packed| finish(works, packed.ok())).is_none()
        });
        let mut waiting = self.waiting.drain(..).peekable();
        while waiting.peek().is_some() {
            let mut bytes = 0;
            let works = std::iter::from_fn(|| {
                waiting.next_if(|_| bytes < JOB_BYTES).inspect(|work| bytes += work.plain.len())
            });
            let works: Vec<_> = works.collect();
            if bytes < INLINE_BYTES {
                finish(&works, None);
                continue;
            }
            let ((reply, result), input) = (pending(), works.clone());
            let (compressors, pool) = (compressors.clone(), shared.pool.clone());
            let work = move || {
                let packed = compressors.compress_all(&input, &pool);
                drop(input);
                reply.send(Ok(packed));
            };
            actions.push_back(Action::Run(Job::new(shared.surroundings.signal.clone(), work)));
            self.running.push((works, result));
        }
        done
    }
}
