//! Compresses sealed batches: cheap work on the spot, dear work in jobs for the host.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use super::Key;
use super::batch::Body;
use super::settings::Settings;
use crate::base::{Error, Job, NodeId, Pending, Rope, Signal, lock, pending};
use crate::conn::Action;
use crate::record::{BatchHeader, Compression, Compressor};

/// A job takes batches until it has this much, which is about a millisecond's work for zstd.
const JOB_BYTES: usize = 512 << 10;

/// Less than this is done sooner than another thread could be woken.
const INLINE_BYTES: usize = 16 << 10;

pub(super) struct Packer {
    compressors: Option<Compressors>,
    /// Batches that are not in a job yet.
    waiting: Vec<Work>,
    running: Vec<(Vec<Work>, Pending<()>)>,
}

#[derive(Clone)]
struct Work {
    key: Key,
    serial: u64,
    leader: Option<NodeId>,
    size: usize,
    batch: Arc<Mutex<Rope>>,
}

/// Compressors are dear to make, so each job borrows one.
#[derive(Clone)]
struct Compressors {
    codec: Compression,
    level: Option<i32>,
    idle: Arc<Mutex<Vec<Compressor>>>,
}

impl Compressors {
    fn compress(&self, batch: &mut Rope) {
        if BatchHeader::of_own(batch.first()).compression() != Ok(Compression::None) {
            return;
        }
        let idle = lock(&self.idle).pop();
        let compressor = idle.or_else(|| Compressor::new(self.codec, self.level).ok().flatten());
        let mut compressor = compressor.expect("the same settings have made a compressor before");
        compressor.compress(batch);
        lock(&self.idle).push(compressor);
    }

    fn compress_all(&self, works: &[Work]) {
        works.iter().for_each(|work| self.compress(&mut lock(&work.batch)));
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

    pub fn pack_now(&self, mut batch: Rope) -> Rope {
        self.compressors.iter().for_each(|compressors| compressors.compress(&mut batch));
        batch
    }

    /// The body for a batch that has just been sealed.
    pub fn pack(&mut self, key: Key, serial: u64, leader: Option<NodeId>, plain: Rope) -> Body {
        if !self.compressors.as_ref().is_some_and(|compressors| compressors.codec.is_dear()) {
            return Body::Unstamped(self.pack_now(plain));
        }
        let (size, batch) = (plain.len(), Arc::new(Mutex::new(plain)));
        self.waiting.push(Work { key, serial, leader, size, batch: batch.clone() });
        Body::Packing(batch)
    }

    /// The jobs under way for a broker. Each is a request to come.
    pub fn jobs_for(&self, node: NodeId) -> usize {
        self.running.iter().filter(|(works, _)| works[0].leader == Some(node)).count()
    }

    /// Starts jobs for the batches that wait, and returns the batches that are done.
    pub fn step(&mut self, signal: &Arc<Signal>, actions: &mut VecDeque<Action>) -> Vec<(Key, u64)> {
        let Some(compressors) = &self.compressors else { return Vec::new() };
        let ended = self.running.extract_if(.., |(_, ended)| ended.try_take().is_some());
        let mut done: Vec<_> = ended.flat_map(|(works, _)| works).collect();
        let mut waiting = self.waiting.drain(..).peekable();
        while waiting.peek().is_some() {
            let mut bytes = 0;
            let works = std::iter::from_fn(|| {
                waiting.next_if(|_| bytes < JOB_BYTES).inspect(|work| bytes += work.size)
            });
            let works: Vec<_> = works.collect();
            if bytes < INLINE_BYTES {
                done.extend(works);
                continue;
            }
            let ((reply, ended), input, compressors) = (pending(), works.clone(), compressors.clone());
            let work = move || {
                compressors.compress_all(&input);
                reply.send(Ok(()));
            };
            actions.push_back(Action::Run(Job::new(signal.clone(), work)));
            self.running.push((works, ended));
        }
        // This finds nothing to do for a job that ran. It is for small work, and jobs that were dropped.
        compressors.compress_all(&done);
        done.into_iter().map(|work| (work.key, work.serial)).collect()
    }
}
