//! Members of a group, each as a process, and what they have read.
//!
//! A member is a program that takes `BROKERS TOPIC GROUP STYLE`. The style is the name of an assignor,
//! `consumer` for KIP-848, `share`, or `default`. It prints `start` just before it makes its client, then
//! `PARTITION OFFSET` for each record before that can be committed. On SIGTERM it closes.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Mutex, MutexGuard};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::release::{NEWEST, Release};
use crate::shell::{self, cache, root};

const PARTITIONS: usize = 6;

/// How long members must have kept to their shares for a group to count as settled.
const CALM: Duration = Duration::from_millis(700);

const PATIENCE: Duration = Duration::from_secs(90);

#[derive(Clone, Copy)]
pub struct Reading {
    pub at: Instant,
    /// The process, by the order of starting. The feeder is 0.
    pub reader: usize,
    pub partition: usize,
    pub offset: usize,
}

/// A process, which is killed if this is dropped.
pub struct Process(pub Child);

/// A new topic that is being fed, and the members of a new group that read it. Both have one name.
pub struct Crowd {
    pub name: String,
    /// Whether a group counts as settled though some members have no partition.
    pub has_standbys: bool,
    paused: BTreeSet<usize>,
    brokers: String,
    processes: BTreeMap<usize, (Process, JoinHandle<()>)>,
    count: usize,
    /// Each line, with its reader and time. A lock in its place would hold up the timing of the next ones.
    lines: Sender<Line>,
    unheard: Mutex<Receiver<Line>>,
    heard: Mutex<Heard>,
}

type Line = (usize, Instant, String);

#[derive(Default)]
struct Heard {
    starts: BTreeMap<usize, Instant>,
    fed: BTreeSet<(usize, usize)>,
    readings: Vec<Reading>,
}

pub fn java() -> Result<Command> {
    Ok(Release::get(NEWEST)?.tool("Member"))
}

pub fn franz_go() -> Command {
    Command::new(franz_go_program())
}

fn franz_go_program() -> PathBuf {
    cache().join("peers/franz-go-member")
}

/// A librdkafka that knows KIP-848, as Debian's kcat does not. It takes minutes to build.
pub fn build_librdkafka() -> Result<PathBuf> {
    let (mut cargo, built) = (Command::new("cargo"), cache().join("peers"));
    cargo.args(["build", "--release", "--bin", "librdkafka-member", "--target-dir"]).arg(&built);
    shell::run(cargo.current_dir(root().join("xtask/peers/rust")))?;
    Ok(built.join("release/librdkafka-member"))
}

pub fn build_franz_go() -> Result<()> {
    let sources = root().join("xtask/peers/go/member");
    shell::run(Command::new("go").args(["build", "-o"]).arg(franz_go_program()).current_dir(sources))
}

impl Process {
    /// Sends a signal, named as `kill` names it, and waits for the end. Returns whether that was a success.
    pub fn end(&mut self, signal: &str) -> Result<bool> {
        self.signal(signal)?;
        Ok(self.0.wait()?.success())
    }

    fn signal(&self, signal: &str) -> Result<()> {
        shell::output(Command::new("kill").args(["-s", signal, &self.0.id().to_string()])).map(drop)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Crowd {
    /// `ours` is the program of our own member, which also feeds.
    pub fn start(ours: &Path, brokers: &str) -> Result<Self> {
        Self::fed_every(10, ours, brokers)
    }

    /// Each partition gets a record after each pause of so many milliseconds.
    pub fn fed_every(millis: u32, ours: &Path, brokers: &str) -> Result<Self> {
        let (name, (processes, count, heard, has_standbys, paused)) =
            (format!("test-{:016x}", fastrand::u64(..)), Default::default());
        let (lines, unheard) = channel();
        let mut crowd = Self {
            name: name.clone(),
            brokers: brokers.into(),
            processes,
            count,
            lines,
            unheard: unheard.into(),
            heard,
            has_standbys,
            paused,
        };
        crowd.spawn(Command::new(ours).args([brokers, &name, &millis.to_string()]))?;
        crowd.wait_until("the feeder has not begun", |heard| heard.fed.len() > 20 * PARTITIONS)?;
        Ok(crowd)
    }

    /// Starts a member, and returns its number.
    pub fn join(&mut self, mut program: Command, style: &str) -> Result<usize> {
        self.spawn(program.args([&self.brokers, &self.name, &self.name, style]))
    }

    pub fn spawn(&mut self, command: &mut Command) -> Result<usize> {
        let (mut child, reader) = (command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?, self.count);
        let (lines, heard) =
            (BufReader::new(child.stdout.take().context("it has no output")?), self.lines.clone());
        let listening = thread::spawn(move || {
            lines
                .lines()
                .map_while(Result::ok)
                .for_each(|line| _ = heard.send((reader, Instant::now(), line)))
        });
        self.processes.insert(reader, (Process(child), listening));
        self.count += 1;
        Ok(reader)
    }

    /// See [`Process::end`].
    pub fn end(&mut self, reader: usize, signal: &str) -> Result<bool> {
        let (mut process, listening) = self.processes.remove(&reader).context("it has ended already")?;
        let succeeded = process.end(signal)?;
        _ = listening.join();
        Ok(succeeded)
    }

    /// Freezes a member, or lets it go on.
    pub fn pause(&mut self, reader: usize, pauses: bool) -> Result<()> {
        _ = if pauses { self.paused.insert(reader) } else { self.paused.remove(&reader) };
        self.processes.get(&reader).context("it has ended")?.0.signal(if pauses { "STOP" } else { "CONT" })
    }

    /// Waits until every partition is being read by one member alone, and every member has one.
    pub fn settle(&self) -> Result<()> {
        thread::sleep(CALM);
        self.wait_until("the group has not settled", |heard| {
            let recent = heard.readings.iter().rev().take_while(|it| it.at.elapsed() < CALM);
            let shares = BTreeSet::from_iter(recent.map(|it| (it.partition, it.reader)));
            let readers = BTreeSet::from_iter(shares.iter().map(|(_, reader)| reader));
            shares.iter().map(|(partition, _)| *partition).eq(0..PARTITIONS)
                && (self.has_standbys
                    || readers.into_iter().eq(self
                        .processes
                        .keys()
                        .skip(1)
                        .filter(|it| !self.paused.contains(it))))
        })
    }

    pub fn readings(&self) -> Vec<Reading> {
        self.heard().readings.clone()
    }

    /// From when a member began to make its client until its first record.
    pub fn time_to_first_record(&self, reader: usize) -> Option<Duration> {
        let heard = self.heard();
        Some(heard.readings.iter().find(|it| it.reader == reader)?.at - *heard.starts.get(&reader)?)
    }

    /// The longest that any partition has gone unread, of the gaps that have ended since `since`.
    pub fn longest_pause(&self, since: Instant) -> Duration {
        let mut last = [None; PARTITIONS];
        let gaps = self.readings().into_iter().filter_map(|it| {
            last[it.partition].replace(it.at).filter(|_| it.at > since).map(|before| it.at - before)
        });
        gaps.max().unwrap_or_default()
    }

    /// How many records have been read more than once.
    pub fn repeats(&self) -> usize {
        let heard = self.heard();
        heard.readings.len() - heard.read().len()
    }

    /// Stops feeding, and fails unless every record is then read.
    pub fn finish(&mut self) -> Result<()> {
        ensure!(self.end(0, "TERM")?, "the feeder has failed");
        self.wait_until("records are missing", |heard| heard.read() == heard.fed)
    }

    fn heard(&self) -> MutexGuard<'_, Heard> {
        let mut heard = self.heard.lock().unwrap();
        self.unheard.lock().unwrap().try_iter().for_each(|line| heard.note(line));
        heard
    }

    fn wait_until(&self, problem: &str, holds: impl Fn(&Heard) -> bool) -> Result<()> {
        let start = Instant::now();
        while !holds(&self.heard()) {
            ensure!(start.elapsed() < PATIENCE, "{problem} after {PATIENCE:?}");
            thread::sleep(Duration::from_millis(100));
        }
        Ok(())
    }
}

impl Heard {
    fn note(&mut self, (reader, at, line): Line) {
        match line
            .split_once(' ')
            .and_then(|(partition, offset)| partition.parse().ok().zip(offset.parse().ok()))
        {
            Some(record) if reader == 0 => _ = self.fed.insert(record),
            Some((partition, offset)) => self.readings.push(Reading { at, reader, partition, offset }),
            None => _ = self.starts.entry(reader).or_insert(at),
        }
    }

    fn read(&self) -> BTreeSet<(usize, usize)> {
        self.readings.iter().map(|it| (it.partition, it.offset)).collect()
    }
}
