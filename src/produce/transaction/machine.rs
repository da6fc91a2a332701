//! The engine's side of a transactional producer.
//!
//! ```text
//! Probing ──▶ Initialising ──▶ Ready ──▶ Offered ──begin──▶ Working ──all batches and calls are over──▶ Ending ──▶ Ready
//!                  ▲───────────────────────────── if the epoch must be bumped ──────────────────────────┘
//! any ──fenced, or refused for good──▶ Failed
//! ```
//!
//! The rules:
//!
//! - Whatever fails in a transaction spoils it, and a spoiled one is only ever aborted.
//! - The epoch never changes inside a transaction, since that would drop its earlier records unnoticed.
//! - A request that had no answer may still arrive, and act on the next transaction. Under the second protocol
//!   that has another epoch. Under the first, the epoch is bumped before it begins.
//! - Only an answer with no error means that a transaction is committed.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::breather::Breather;
use super::calls::Caller;
use super::{Command, Fate, Remedy, Told, Transaction, TransactionError, TransactionalProducer};
use crate::base::{Branch, Error, ErrorCode, GroupOffsets, Instant, Outcome, Pending};
use crate::cluster::{Cluster, Router};
use crate::conn::Purpose;
use crate::produce::sender::Identity;
use crate::produce::{Key, Producer, Sender};
use crate::record::Stamp;

pub(in crate::produce) struct Transactor {
    pub breather: Breather,
    caller: Caller,
    stage: Stage,
    starting: Option<(Producer, Told<TransactionalProducer>)>,
    beginning: VecDeque<(Producer, Told<Transaction>)>,
    current: Option<Current>,
    commands: Vec<Command>,
}

enum Stage {
    New,
    Probing(Pending<bool>),
    Initialising(Pending<Stamp>),
    Ready,
    /// The inbox lets a transaction be opened, or has, and its notice is on the way.
    Offered,
    Working(Option<(Step, Pending<()>)>),
    Ending(Pending<Stamp>),
    Failed(TransactionError),
}

enum Step {
    AddPartitions(Vec<Key>),
    AwaitConsumer,
    AddGroup,
    CommitOffsets,
}

#[derive(Default)]
struct Current {
    fate: Arc<Fate>,
    /// Whether it is to be committed, once that has been said.
    commits: Option<bool>,
    /// Each with whether it asked for a commit.
    waiters: Vec<(bool, Told)>,
    /// Whether a broker may know of it.
    has_work: bool,
    must_bump: bool,
    enlisted: BTreeSet<Key>,
    unlisted: BTreeSet<Key>,
    groups: BTreeSet<Arc<str>>,
    offsets: VecDeque<(GroupOffsets, Told)>,
    on_commit: Vec<Box<dyn FnOnce() + Send>>,
}

impl Transactor {
    pub fn new(id: Arc<str>, timeout: Duration) -> Self {
        let (is_v2, attempts, starting, beginning, current, commands) = Default::default();
        let caller = Caller { id, timeout, is_v2, stamp: Stamp::NONE, attempts, purpose: Purpose::Control };
        Self {
            breather: Breather::default(),
            caller,
            stage: Stage::New,
            starting,
            beginning,
            current,
            commands,
        }
    }

    pub fn id(&self) -> &str {
        &self.caller.id
    }

    pub fn is_v2(&self) -> bool {
        self.caller.is_v2
    }

    /// Whether batches should leave without waiting for more records.
    pub fn is_committing(&self) -> bool {
        self.current.as_ref().is_some_and(|current| current.commits == Some(true))
    }

    pub fn is_idle(&self) -> bool {
        self.current.is_none()
    }

    pub fn take(&mut self, command: Command) {
        // The notices that follow this one need its transaction.
        let is_urgent = matches!(command, Command::Begun(_));
        self.commands.push(command);
        if is_urgent {
            self.obey_all();
        }
    }

    fn obey_all(&mut self) {
        std::mem::take(&mut self.commands).into_iter().for_each(|command| self.obey(command));
    }

    /// Says that a partition has a batch. Returns whether that must wait until the coordinator knows.
    pub fn enlist(&mut self, key: Key) -> bool {
        let Some(current) = &mut self.current else { return true };
        let must_wait = !self.caller.is_v2 && !current.enlisted.contains(&key);
        current.unlisted.extend(must_wait.then_some(key));
        must_wait
    }

    /// Says that a batch has been sent.
    pub fn note_work(&mut self, now: Instant) {
        self.breather.note_sent(now);
        self.current.iter_mut().for_each(|current| current.has_work = true);
    }

    /// `leaves_gap` says that some partition's sequences cannot go on in this epoch.
    pub fn spoil(&mut self, error: Error, leaves_gap: bool) {
        let Some(current) = &mut self.current else { return };
        (current.must_bump, current.has_work) =
            (current.must_bump || leaves_gap, current.has_work || leaves_gap);
        if current.commits != Some(false) {
            tracing::warn!(id = &*self.caller.id, %error, "a transaction must be aborted");
            _ = current.fate.cause.set(error);
            current.commits = Some(false);
        }
    }

    fn obey(&mut self, command: Command) {
        let current = self.current.as_mut();
        match command {
            Command::Start(producer, reply) => self.starting = Some((producer, reply)),
            Command::Begin(producer, reply) => self.beginning.push_back((producer, reply)),
            Command::Begun(fate) => {
                (self.stage, self.caller.attempts) = (Stage::Working(None), Arc::default());
                self.current = Some(Current { fate, ..Current::default() });
            }
            Command::Spoil(error) if current.is_some_and(|it| it.commits.is_none()) => {
                self.spoil(error, false)
            }
            Command::Spoil(_) => {}
            Command::AddOffsets(fate, offsets, reply) => {
                match self.current.as_mut().filter(|it| Arc::ptr_eq(&it.fate, &fate) && it.commits.is_none())
                {
                    Some(_) if offsets.offsets.is_empty() => reply.send(Ok(())),
                    Some(current) => current.offsets.push_back((offsets, reply)),
                    None => reply.send(Err(match (fate.verdict(true), &self.current) {
                        (Some(Err(error)), _) => error,
                        (None, Some(Current { commits: Some(false), .. })) => fate.refusal(),
                        _ => misuse("add_offsets", "the transaction's commit has begun"),
                    })),
                }
            }
            Command::End(fate, commits, reply) => match (fate.verdict(commits), &mut self.current) {
                (None, Some(current)) => {
                    current.commits.get_or_insert(commits);
                    current.waiters.push((commits, reply));
                }
                (verdict, _) => reply.send(verdict.unwrap_or(Err(Error::Closed.into()))),
            },
        }
    }

    /// Tells whoever waits that a call has run out of time, and is being made again.
    fn report_delay(&mut self, error: &Error) {
        let retry = |outcome| TransactionError::new(error.clone(), Remedy::Retry, outcome);
        self.beginning.drain(..).for_each(|(_, reply)| reply.send(Err(retry(Outcome::NotStored))));
        let Some(current) = &mut self.current else { return };
        for (asks_commit, reply) in current.waiters.drain(..) {
            reply.send(Err(match current.commits {
                Some(true) => retry(Outcome::Unknown),
                _ if asks_commit => current.fate.refusal(),
                _ => retry(Outcome::NotStored),
            }));
        }
    }

    fn conclude(&mut self, end: Result<bool, TransactionError>) {
        let Some(Current { fate, waiters, offsets, on_commit, .. }) = self.current.take() else { return };
        on_commit.into_iter().filter(|_| end == Ok(true)).for_each(|tell| tell());
        _ = fate.end.set(end);
        for (commits, reply) in waiters.into_iter().chain(offsets.into_iter().map(|(_, reply)| (true, reply)))
        {
            reply.send(fate.verdict(commits).unwrap_or(Ok(())));
        }
    }

    fn fail(&mut self, error: Error, outcome: Outcome) -> Stage {
        self.conclude(Err(TransactionError::new(error.clone(), Remedy::GiveUp, outcome)));
        let remedy =
            if self.starting.is_some() && error.is_retriable() { Remedy::Retry } else { Remedy::GiveUp };
        Stage::Failed(TransactionError::new(error, remedy, Outcome::NotStored))
    }

    /// The next stage, if this one is over.
    fn advance(&mut self, is_drained: bool, cluster: &mut Cluster, router: &mut Router) -> Option<Stage> {
        match &mut self.stage {
            Stage::New => {
                self.caller.purpose = Purpose::Transaction(cluster.new_reader());
                Some(Stage::Probing(self.caller.probe(router)))
            }
            Stage::Probing(probe) => Some(match probe.try_take()? {
                Ok(is_v2) => {
                    self.caller.is_v2 = is_v2;
                    Stage::Initialising(self.caller.initialise(router))
                }
                Err(error) => self.fail(error, Outcome::NotStored),
            }),
            Stage::Initialising(answer) => Some(match answer.try_take()? {
                Ok(stamp) => {
                    self.caller.stamp = stamp;
                    Stage::Ready
                }
                Err(error) if error.is_retriable() && self.starting.is_none() => {
                    self.report_delay(&error);
                    Stage::Initialising(self.caller.initialise(router))
                }
                Err(error) => self.fail(error, Outcome::NotStored),
            }),
            Stage::Working(None) => self.next_step(is_drained, router),
            Stage::Ending(answer) => {
                let result = answer.try_take()?;
                Some(self.handle_end(result, cluster, router))
            }
            Stage::Ready | Stage::Offered | Stage::Working(Some(_)) | Stage::Failed(_) => None,
        }
    }

    fn next_step(&mut self, is_drained: bool, router: &mut Router) -> Option<Stage> {
        let (caller, current) = (&self.caller, self.current.as_mut()?);
        if let (Some((offsets, _)), None | Some(true)) = (current.offsets.front_mut(), current.commits) {
            if let Some(commit) = offsets.after.take() {
                return Some(Stage::Working(Some((Step::AwaitConsumer, commit))));
            }
            current.has_work = true;
            return Some(Stage::Working(Some(
                match !caller.is_v2 && current.groups.insert(offsets.group.clone()) {
                    true => (Step::AddGroup, caller.add_group(&offsets.group, router)),
                    false => (Step::CommitOffsets, caller.commit_offsets(offsets, router)),
                },
            )));
        }
        let commits = current.commits.filter(|_| is_drained)?;
        if !current.has_work {
            self.conclude(Ok(commits));
            return Some(Stage::Ready);
        }
        current.must_bump |= std::mem::take(&mut self.caller.attempts).any_unanswered();
        Some(Stage::Ending(self.caller.end(commits, router)))
    }

    fn handle_end(&mut self, result: Result<Stamp, Error>, cluster: &Cluster, router: &mut Router) -> Stage {
        const NOT_OPEN: [ErrorCode; 2] = [ErrorCode::INVALID_TXN_STATE, ErrorCode::UNKNOWN_PRODUCER_ID];
        // A coordinator that has forgotten our id has also forgotten whether another producer took it over.
        const FENCED: [ErrorCode; 3] = [
            ErrorCode::PRODUCER_FENCED,
            ErrorCode::INVALID_PRODUCER_EPOCH,
            ErrorCode::INVALID_PRODUCER_ID_MAPPING,
        ];
        let (commits, was_unanswered) = (self.is_committing(), self.caller.attempts.any_unanswered());
        // An attempt that was told to wait, or to look for another coordinator, may have taken effect too.
        let is_in_doubt = self.caller.attempts.made.load(Relaxed) > 1;
        let must_bump = match result {
            Ok(stamp) => {
                self.caller.stamp = stamp;
                !self.caller.is_v2 && (was_unanswered || self.current.as_ref().is_some_and(|it| it.must_bump))
            }
            Err(error) if error.is_retriable() => {
                self.report_delay(&error);
                return Stage::Ending(self.caller.end(commits, router));
            }
            Err(error) => {
                let code = error.code().unwrap_or_default();
                let is_refused = NOT_OPEN.contains(&code) || code == ErrorCode::TRANSACTION_ABORTABLE;
                // Under the first protocol, a late InitProducerId makes the coordinator forget a commit.
                let is_aborted = self.caller.is_v2 && code == ErrorCode::INVALID_TXN_STATE;
                if commits && (is_aborted || is_refused && !is_in_doubt) {
                    self.spoil(error, false);
                    return Stage::Working(None);
                } else if commits || !NOT_OPEN.contains(&code) {
                    let is_unknown = commits && (is_in_doubt || !FENCED.contains(&code));
                    return self.fail(error, if is_unknown { Outcome::Unknown } else { Outcome::NotStored });
                }
                true
            }
        };
        self.conclude(Ok(commits));
        if !must_bump {
            return Stage::Ready;
        }
        cluster.surroundings.reached(Branch::TransactionEpochBumped);
        Stage::Initialising(self.caller.initialise(router))
    }
}

/// It promises nothing about the transaction.
fn misuse(call: &'static str, problem: &'static str) -> TransactionError {
    TransactionError::new(Error::setting(call, problem), Remedy::GiveUp, Outcome::Unknown)
}

impl Fate {
    /// The answer to a commit or an abort, once the transaction has ended.
    fn verdict(&self, commits: bool) -> Option<Result<(), TransactionError>> {
        Some(match self.end.get()?.clone() {
            Ok(committed) if committed == commits => Ok(()),
            Ok(true) => Err(misuse("abort", "the transaction has been committed")),
            Ok(false) => Err(self.refusal()),
            Err(error) => Err(error),
        })
    }

    fn refusal(&self) -> TransactionError {
        TransactionError::new(
            self.cause.get().cloned().unwrap_or(Error::NoTransaction),
            Remedy::Abort,
            Outcome::NotStored,
        )
    }
}

impl Sender {
    /// Takes a turn, before batches are sent.
    pub(in crate::produce) fn step_transaction(
        &mut self,
        cluster: &mut Cluster,
        router: &mut Router,
        now: Instant,
    ) {
        let Some(mut transactor) = self.transactor.take() else { return };
        // A batch that has failed comes before whatever its sender has made of that.
        self.pass_on_spoiler(&mut transactor);
        transactor.obey_all();
        if self.closing.is_some() {
            transactor.beginning.clear();
            transactor.current.iter_mut().for_each(|current| _ = current.commits.get_or_insert(false));
        }
        let enlisted = transactor.take_step();
        self.transactor = Some(transactor);
        for key in enlisted {
            self.partition(key).is_held = false;
            self.place(key);
        }
        self.abandon_if_aborting(now);
        let Some(mut transactor) = self.transactor.take() else { return };
        self.pass_on_spoiler(&mut transactor);
        self.enlist_partitions(&mut transactor, router);
        while let Some(stage) = transactor.advance(self.ledger.is_empty(), cluster, router) {
            match stage {
                Stage::Ending(_) if transactor.is_v2() => transactor.breather.note_ending(now),
                _ => transactor.breather.note_ended(now),
            }
            transactor.stage = stage;
        }
        self.answer_beginners(&mut transactor, cluster);
        self.transactor = Some(transactor);
    }

    /// Batches in flight are waited for, so that an abort need not cost an epoch.
    fn abandon_if_aborting(&mut self, now: Instant) {
        let Some(Current { commits: Some(false), fate, .. }) =
            self.transactor.as_ref().and_then(|it| it.current.as_ref())
        else {
            return;
        };
        let error = Error::Aborted(fate.cause.get().cloned().map(Arc::new));
        self.shared.inbox.shut(error.clone());
        self.read_notices(now);
        if !self.ledger.is_empty() {
            self.fail_all(|partition| (!partition.has_in_flight()).then(|| error.clone()), now);
        }
    }

    fn pass_on_spoiler(&mut self, transactor: &mut Transactor) {
        if let Some((error, leaves_gap)) = self.ledger.spoiler.take() {
            transactor.spoil(error, leaves_gap);
        }
    }

    fn enlist_partitions(&mut self, transactor: &mut Transactor, router: &mut Router) {
        let (Stage::Working(step @ None), Some(current)) = (&mut transactor.stage, &mut transactor.current)
        else {
            return;
        };
        if current.commits != Some(false) && !current.unlisted.is_empty() {
            let keys = Vec::from_iter(current.unlisted.iter().copied());
            let adding = transactor
                .caller
                .add_partitions(keys.iter().map(|key| self.partition(*key).home.name.clone()), router);
            (*step, current.has_work) = (Some((Step::AddPartitions(keys), adding)), true);
        }
    }

    fn answer_beginners(&mut self, transactor: &mut Transactor, cluster: &mut Cluster) {
        if transactor.current.is_none() {
            // The transaction's own result has told of whatever failed in it.
            self.ledger.failures.forget();
        }
        if let Stage::Failed(error) = &transactor.stage {
            transactor.starting.take().into_iter().for_each(|(_, reply)| reply.send(Err(error.clone())));
            transactor.beginning.drain(..).for_each(|(_, reply)| reply.send(Err(error.clone())));
        }
        if matches!(transactor.stage, Stage::Ready) {
            self.identity = Identity::Known(transactor.caller.stamp);
            transactor.stage = Stage::Offered;
            self.shared.inbox.offer();
            transactor
                .starting
                .take()
                .into_iter()
                .for_each(|(producer, reply)| reply.send(Ok(TransactionalProducer(producer))));
        }
        transactor.beginning.retain(|(_, reply)| !reply.is_abandoned());
        if matches!(transactor.stage, Stage::Offered) && !transactor.beginning.is_empty() {
            // Whoever gets the offer, the next turn hears of it.
            cluster.turn_again();
            if let Some(fate) = self.shared.inbox.open()
                && let Some((producer, reply)) = transactor.beginning.pop_front()
            {
                reply.send(Ok(Transaction { producer, fate }));
            }
        }
        if transactor.current.as_ref().is_some_and(|current| current.commits.is_none()) {
            let error = misuse("transaction", "the producer has one open already");
            transactor.beginning.drain(..).for_each(|(_, reply)| reply.send(Err(error.clone())));
        }
    }
}

impl Transactor {
    /// Takes the result of the step under way. Returns the partitions that it has enlisted.
    fn take_step(&mut self) -> Vec<Key> {
        let (Stage::Working(slot), Some(current)) = (&mut self.stage, &mut self.current) else {
            return Vec::new();
        };
        let Some(result) = slot.as_mut().and_then(|(_, answer)| answer.try_take()) else { return Vec::new() };
        match (slot.take().map(|(step, _)| step), result) {
            (_, Err(error)) => self.spoil(error, false),
            (Some(Step::AddPartitions(keys)), Ok(())) => {
                keys.iter().for_each(|key| _ = current.unlisted.remove(key));
                current.enlisted.extend(&keys);
                return keys;
            }
            (Some(Step::CommitOffsets), Ok(())) => {
                if let Some((offsets, reply)) = current.offsets.pop_front() {
                    current.on_commit.push(offsets.on_commit);
                    reply.send(Ok(()));
                }
            }
            _ => {}
        }
        Vec::new()
    }
}
