//! Runs a test in virtual time, from a seed.

use std::pin::pin;
use std::task::{Context, Poll};
use std::time::Duration;

use super::Simulator;
use crate::base::Instant;

/// Names the one seed that [`Simulation::seeds`] is to give.
const REPLAY: &str = "KSIO_SIM_SEED";

/// How many of the last requests a failure's timeline shows, besides the faults and the notes.
const SHOWN_REQUESTS: usize = 30;

/// A test that has not ended after this much virtual time is taken to hang.
const TIME_LIMIT: Duration = Duration::from_secs(24 * 3600);

/// A test that polls this often with no time passing is taken to spin.
const POLLS_PER_INSTANT: u64 = 1_000_000;

/// A test in virtual time. The same seed gives the same run.
///
/// ```
/// use kafka_sansio::Message;
/// use kafka_sansio::sim::{Api, Fault, Simulation};
///
/// Simulation::new(7).run(async |sim| {
///     sim.cluster(|cluster| cluster.create_topic("orders", 1));
///     let client = sim.connect(sim.config()).await.unwrap();
///     sim.cluster(|cluster| cluster.inject(Api::Produce, Fault::LoseReply));
///     client.producer().build().unwrap().topic("orders").send(Message::new("tea")).await.unwrap();
///     assert_eq!(sim.cluster(|cluster| cluster.records(("orders", 0)).len()), 1);
/// });
/// ```
#[derive(Debug)]
#[must_use]
pub struct Simulation {
    seed: u64,
    brokers: usize,
}

impl Simulation {
    /// A simulation of three brokers.
    pub fn new(seed: u64) -> Self {
        Self { seed, brokers: 3 }
    }

    /// A simulation for each seed, or for just the one in the environment variable `KSIO_SIM_SEED`.
    pub fn seeds(seeds: impl IntoIterator<Item = u64>) -> impl Iterator<Item = Self> {
        let replay = std::env::var(REPLAY).ok().filter(|text| !text.trim().is_empty());
        let replay = replay
            .map(|text| text.trim().parse().unwrap_or_else(|_| panic!("{REPLAY} is {text:?}, not a seed")));
        replay.into_iter().chain(seeds.into_iter().take_while(move |_| replay.is_none())).map(Self::new)
    }

    /// The seed.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// Sets the number of brokers.
    pub fn brokers(self, brokers: usize) -> Self {
        Self { brokers, ..self }
    }

    /// Runs `test` to its end, on this thread, and drops whatever tasks are left.
    ///
    /// It panics if the test waits for something that cannot happen, or takes more than a virtual day.
    /// On any panic it prints the seed and a timeline.
    pub fn run<T>(self, test: impl AsyncFnOnce(Simulator) -> T) -> T {
        crate::runtimes::handle::forget_work();
        let sim = Simulator::new(self.seed, self.brokers, None);
        let (_ending, _report) = (sim.ending(), Report(self.seed, sim.clone()));
        let (mut main, mut polls) = (pin!(test(sim.clone())), 0);
        loop {
            let Some((id, waker)) = sim.next_ready() else {
                polls = if pass_time(&sim) { 0 } else { polls };
                continue;
            };
            polls += 1;
            assert!(polls < POLLS_PER_INSTANT, "a task spins without letting time pass");
            let cx = &mut Context::from_waker(&waker);
            if id != super::executor::MAIN {
                sim.poll_task(id, cx);
            } else if let Poll::Ready(result) = main.as_mut().poll(cx) {
                return result;
            }
        }
    }
}

/// Lets the cluster act on what the tasks have done. If that wakes none, it moves on to the next
/// event, and returns true.
fn pass_time(sim: &Simulator) -> bool {
    let now = sim.world().now;
    if sim.advance_to(now) {
        return false;
    }
    let next = sim.next_event().expect("every task is waiting, and nothing is left that could wake one");
    assert!(next - Instant::ZERO <= TIME_LIMIT, "the test has not ended after a day of virtual time");
    sim.advance_to(next.max(now));
    next > now
}

struct Report(u64, Simulator);

impl Drop for Report {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let (seed, timeline) = (self.0, self.1.world().network.cluster.timeline(SHOWN_REQUESTS));
            eprintln!("{timeline}the simulation failed with seed {seed}; {REPLAY}={seed} replays it");
        }
    }
}
