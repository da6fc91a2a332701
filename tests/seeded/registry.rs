//! A service for locks, a roster and offsets, in virtual time. Its requests and answers can be lost or late.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use fastrand::Rng;
use kafka_sansio::coordination::{Answer, Locks, Plan, Roll, Roster, Session, Trouble};
use kafka_sansio::sim::Simulator;
use kafka_sansio::{Committed, LoadOffsets, OffsetStore, StoreOffsets, TopicPartition};

#[derive(Clone)]
pub struct Registry {
    sim: Simulator,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    /// The share of calls that go wrong, and a time before which none gets through.
    pub unreliability: f32,
    pub down_until: Duration,
    /// Each offset that was stored, when, and whether the request was held up on its way.
    pub commits: Vec<(Duration, TopicPartition, i64, bool)>,
    pub refused_commits: usize,
    /// Each with its session and its token.
    pub locks: BTreeMap<TopicPartition, (u64, u64)>,
    /// When each ends.
    sessions: BTreeMap<u64, Duration>,
    roll: Roll,
    counter: u64,
    seed: u64,
    now: Duration,
    is_late: bool,
}

struct OwnSession {
    registry: Registry,
    id: u64,
    timeout: Duration,
}

impl Registry {
    pub fn new(sim: &Simulator, seed: u64) -> Self {
        Self { sim: sim.clone(), state: Arc::new(Mutex::new(State { seed, ..State::default() })) }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock().unwrap();
        state.now = self.sim.now();
        let ended =
            Vec::from_iter(state.sessions.iter().filter(|(_, end)| **end <= state.now).map(|(id, _)| *id));
        ended.into_iter().for_each(|id| state.end(id));
        state
    }

    /// A caller that is told of a failure may have its request carried out all the same, before or after.
    fn call<T: Send + 'static>(
        &self,
        answer: impl FnOnce(Result<T, Trouble>) + Send + 'static,
        work: impl FnOnce(&mut State) -> Result<T, Trouble> + Send + 'static,
    ) {
        let (registry, mut state) = (self.clone(), self.state());
        let mut rng = Rng::with_seed(state.seed);
        let (fault, delay) = (
            (rng.f32() < state.unreliability).then(|| rng.u8(..4)),
            Duration::from_millis(rng.u64(..15_000)),
        );
        let fault = if state.now < state.down_until { Some(0) } else { fault };
        state.seed = rng.get_seed();
        drop(state);
        self.sim.spawn(async move {
            let (sim, lost) = (&registry.sim, Err(Trouble::Passing("the connection broke".into())));
            let apply = |is_late| {
                let mut state = registry.state();
                state.is_late = is_late;
                work(&mut state)
            };
            sim.sleep(Duration::from_millis(1)).await;
            match fault {
                None => answer(apply(false)),
                Some(0) => answer(lost),
                Some(1) => answer(apply(false).and(lost)),
                Some(2) => (answer(lost), sim.sleep(delay).await, drop(apply(true))).0,
                Some(_) => {
                    let result = apply(false);
                    sim.sleep(delay).await;
                    answer(result);
                }
            }
        });
    }
}

impl State {
    pub fn offset(&self, partition: &TopicPartition) -> Option<i64> {
        self.commits.iter().rev().find(|commit| commit.1 == *partition).map(|commit| commit.2)
    }

    fn end(&mut self, id: u64) {
        self.sessions.remove(&id);
        self.locks.retain(|_, (holder, _)| *holder != id);
        self.roll.members.retain(|(member, _)| *member != id.to_string());
    }

    fn next(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }
}

impl Locks for Registry {
    fn open(&self, _: &str, timeout: Duration, answer: Answer<Arc<dyn Session>>) {
        let registry = self.clone();
        self.call(
            |result| answer.give(result),
            move |state| {
                let id = state.next();
                state.sessions.insert(id, state.now + timeout);
                Ok(Arc::new(OwnSession { registry, id, timeout }) as _)
            },
        );
    }
}

impl OwnSession {
    fn call<T: Send + 'static>(
        &self,
        answer: Answer<T>,
        work: impl FnOnce(&mut State, u64) -> T + Send + 'static,
    ) {
        let id = self.id;
        self.registry.call(
            |result| answer.give(result),
            move |state| {
                if state.sessions.contains_key(&id) { Ok(work(state, id)) } else { Err(Trouble::Ousted) }
            },
        );
    }
}

impl Session for OwnSession {
    fn timeout(&self) -> Duration {
        self.timeout
    }

    fn renew(&self, answer: Answer<()>) {
        let timeout = self.timeout;
        self.call(answer, move |state, id| _ = state.sessions.insert(id, state.now + timeout));
    }

    fn acquire(&self, partitions: Vec<TopicPartition>, answer: Answer<Vec<Option<u64>>>) {
        self.call(answer, |state, id| {
            let take = |partition| {
                let token = state.next();
                Some(state.locks.entry(partition).or_insert((id, token)).1).filter(|held| *held == token)
            };
            partitions.into_iter().map(take).collect()
        });
    }

    /// It does not look at the tokens, so one that comes late would free a lock that was taken again.
    fn release(&self, locks: Vec<(TopicPartition, u64)>, answer: Answer<()>) {
        self.call(answer, move |state, id| {
            state
                .locks
                .retain(|partition, (holder, _)| *holder != id || locks.iter().all(|(it, _)| it != partition))
        });
    }

    fn close(&self, answer: Answer<()>) {
        self.call(answer, State::end);
    }

    fn roster(&self) -> Option<&dyn Roster> {
        Some(self)
    }
}

impl Roster for OwnSession {
    fn enrol(&self, topics: Vec<String>, answer: Answer<String>) {
        self.call(answer, |state, id| {
            state.roll.members.retain(|(member, _)| *member != id.to_string());
            state.roll.members.push((id.to_string(), topics.into()));
            id.to_string()
        });
    }

    fn look(&self, answer: Answer<Roll>) {
        self.call(answer, |state, _| state.roll.clone());
    }

    fn publish(&self, version: i64, plan: Plan, answer: Answer<()>) {
        self.call(answer, move |State { roll, .. }, _| {
            if roll.version == version {
                (roll.plan, roll.version) = (plan.into(), version + 1);
            }
        });
    }
}

impl OffsetStore for Registry {
    fn load(&self, request: LoadOffsets) {
        let partitions = request.partitions().to_vec();
        self.call(
            |result| match result {
                Ok(offsets) => request.answer(Ok::<_, &str>(offsets)),
                Err(trouble) => request.fail(trouble),
            },
            move |state| Ok(partitions.iter().map(|(it, _)| state.offset(it).map(Committed::new)).collect()),
        );
    }

    fn store(&self, request: StoreOffsets) {
        let (commits, is_fenced) = (request.commits().to_vec(), request.session::<OwnSession>().is_some());
        self.call(
            |result| match result {
                Ok(()) => request.answer(Ok::<_, &str>(())),
                Err(trouble) => request.fail(trouble),
            },
            move |state| {
                let token = |partition| state.locks.get(partition).map(|(_, token)| *token);
                if is_fenced && commits.iter().any(|it| token(&it.partition) != it.lease.fencing_token()) {
                    state.refused_commits += 1;
                    return Err(Trouble::Ousted);
                }
                let (now, is_late) = (state.now, state.is_late);
                state
                    .commits
                    .extend(commits.into_iter().map(|it| (now, it.partition, it.committed.offset, is_late)));
                Ok(())
            },
        );
    }

    fn is_fenced_by(&self, session: &dyn Session) -> bool {
        (session as &dyn Any).is::<OwnSession>()
    }
}
