//! Finds the offset that a partition is to be read from.
//!
//! A position moves only on a definite answer from a leader. Any other failure is tried again.

use std::collections::BTreeMap;

use super::answers::DOUBTFUL_TRIES;
use super::fetcher::State;
use super::shared::Then;
use super::shelf::{Item, Slot, Source};
use super::{Fetcher, OutOfRange, Start};
use crate::base::{
    Alarm, Branch, ClientEvent, Error, Instant, LeaderEpoch, NodeId, PartitionProblem, Pending, Uuid,
};
use crate::cluster::{Cluster, Isolation, ListOffsets, Query, Router, TimedOffset, Watch};

#[derive(Clone)]
pub(super) enum Goal {
    Start(Start),
    /// A fetch at this offset was out of range. Find out on which side.
    Check(i64),
    /// Move by the user's policy, for this reason.
    Reset(Start, PartitionProblem),
}

impl Goal {
    /// A time is asked for after the end, so that a record which arrives between the two is not missed.
    fn queries(&self) -> Vec<Query> {
        match self {
            Self::Start(start) | Self::Reset(start, _) => match start {
                Start::Offset(_) => vec![],
                Start::Beginning => vec![Query::Earliest],
                Start::End => vec![Query::Latest],
                Start::Time(time) => vec![Query::Latest, Query::Time(*time)],
            },
            Self::Check(_) => vec![Query::Earliest, Query::Latest],
        }
    }
}

#[derive(Default)]
pub(super) struct Locator {
    /// Partitions whose topic must be found first, and since when.
    unlocated: BTreeMap<Slot, Instant>,
    asking: Vec<Asking>,
    /// Each with its start, and whether a committed offset comes before that.
    following: Vec<(Watch, (Start, bool), Then, Instant)>,
    waiters: Vec<(Vec<Slot>, Then)>,
}

struct Asking {
    /// Each with the generation that asked.
    goals: Vec<(Slot, u64, Goal)>,
    answers: Pending<Vec<Result<Option<TimedOffset>, Error>>>,
}

impl Locator {
    pub fn set_unlocated(&mut self, slot: Slot, unlocated: bool, now: Instant) {
        if unlocated {
            self.unlocated.insert(slot, now);
        } else {
            self.unlocated.remove(&slot);
        }
    }

    pub fn tell_when_located(&mut self, slots: Vec<Slot>, then: Then) {
        self.waiters.push((slots, then));
    }

    pub fn follow(&mut self, topic: Watch, start: (Start, bool), then: Then, now: Instant) {
        self.following.push((topic, start, then, now));
    }

    /// Fails whoever waits for a partition that `picks`.
    pub fn fail_waiters(&mut self, picks: impl Fn(&Slot) -> bool, error: &Error) {
        let waiters =
            self.waiters.extract_if(.., |(slots, then)| slots.iter().any(&picks) && !then.is_abandoned());
        waiters.for_each(|(_, then)| then.send(Err(error.clone())));
    }

    pub fn abandon(&mut self, error: &Error) {
        let following = self.following.drain(..).map(|(_, _, then, _)| then);
        following
            .chain(self.waiters.drain(..).map(|(_, then)| then))
            .for_each(|then| then.send(Err(error.clone())));
    }
}

impl Fetcher {
    pub(super) fn locate(&mut self, cluster: &mut Cluster, router: &mut Router, alarm: &mut Alarm) {
        self.assign_followed(cluster, alarm);
        self.take_offsets(cluster, alarm.now);
        while self.ask_for_offsets(cluster, router, alarm) {}
        let is_pending = |slot: &Slot| {
            matches!(self.readers[*slot].state, State::Loading | State::Unlocated(_) | State::Locating)
        };
        let waiters = self
            .locator
            .waiters
            .extract_if(.., |(slots, then)| then.is_abandoned() || !slots.iter().any(is_pending));
        waiters.for_each(|(_, then)| then.send(Ok(())));
    }

    /// Deals with a position that is not in the log, as the user has chosen.
    pub(super) fn reset(&mut self, slot: Slot, problem: PartitionProblem, now: Instant) {
        if problem == PartitionProblem::Recreated {
            self.shared.surroundings.reached(Branch::TopicRecreated);
        }
        let start = match (self.shared.settings.out_of_range, &problem) {
            (OutOfRange::Error, _) => return self.stop(slot, problem, now),
            (_, PartitionProblem::Truncated { diverged_at, .. }) => Start::Offset(*diverged_at),
            (OutOfRange::Earliest, _) => Start::Beginning,
            (OutOfRange::Latest, _) => Start::End,
        };
        self.set_state(slot, State::Unlocated(Goal::Reset(start, problem)), now);
    }

    fn assign_followed(&mut self, cluster: &mut Cluster, alarm: &mut Alarm) {
        for (watch, start, then, since) in std::mem::take(&mut self.locator.following) {
            match cluster
                .find_topic(&watch, 0, since, alarm)
                .map(|found| found.map(|view| view.leaders.len()))
            {
                None => self.locator.following.push((watch, start, then, since)),
                Some(Err(error)) => then.send(Err(error)),
                Some(Ok(count)) => {
                    self.topic(watch.name(), cluster).followed = Some(count);
                    let slots = self.assign_missing(watch.name(), 0..count, start.0, start.1);
                    self.locator.tell_when_located(slots, then);
                    self.read_cursors(cluster, alarm.now);
                }
            }
        }
    }

    /// Asks each leader apart, so that a partition with none holds up no other. Returns whether any
    /// partition has moved on, and so may need asking for again.
    fn ask_for_offsets(&mut self, cluster: &mut Cluster, router: &mut Router, alarm: &mut Alarm) -> bool {
        if self.locator.unlocated.is_empty() {
            return false;
        }
        self.follow_metadata(cluster, alarm.now);
        let (mut moved, mut groups) = (false, BTreeMap::<(Option<NodeId>, bool), Vec<_>>::new());
        for (slot, since) in self.locator.unlocated.clone() {
            let reader = &self.readers[slot];
            let (State::Unlocated(goal), Some(topic)) =
                (&reader.state, self.topics.get(&reader.partition.topic))
            else {
                continue;
            };
            let goal = goal.clone();
            let Some(found) = cluster.find_topic(&topic.watch, reader.partition.partition, since, alarm)
            else {
                continue;
            };
            moved = true;
            match (found.map(drop), goal) {
                (Err(error), goal) => self.handle_lookup_error(slot, goal, error, alarm.now),
                (
                    Ok(()),
                    goal @ (Goal::Start(Start::Offset(offset)) | Goal::Reset(Start::Offset(offset), _)),
                ) => self.arrive(slot, goal, [offset, offset], cluster, alarm.now),
                (Ok(()), goal) => {
                    let group =
                        (cluster.metadata.leader(&reader.partition).node, matches!(goal, Goal::Check(_)));
                    groups.entry(group).or_default().push((slot, reader.generation, goal));
                    self.set_state(slot, State::Locating, alarm.now);
                }
            }
        }
        self.dial_early(groups.values().flatten().map(|(slot, ..)| &self.readers[*slot]), cluster);
        for ((_, is_check), goals) in groups {
            let queries = goals.iter().flat_map(|(slot, _, goal)| {
                goal.queries().into_iter().map(|query| (self.readers[*slot].partition.clone(), query))
            });
            let isolation =
                if is_check { Isolation::ReadUncommitted } else { self.shared.settings.isolation };
            let answers = router.ask(ListOffsets { isolation, queries: queries.collect() }, Ok);
            self.locator.asking.push(Asking { goals, answers });
        }
        moved
    }

    fn take_offsets(&mut self, cluster: &mut Cluster, now: Instant) {
        for mut asking in std::mem::take(&mut self.locator.asking) {
            let Some(answers) = asking.answers.try_take() else {
                self.locator.asking.push(asking);
                continue;
            };
            let mut answers = answers.unwrap_or_default().into_iter();
            for (slot, generation, goal) in asking.goals {
                let own: Vec<_> = answers.by_ref().take(goal.queries().len()).collect();
                if self.readers[slot].generation != generation {
                    continue;
                }
                let offsets = own
                    .into_iter()
                    .filter_map(Result::transpose)
                    .map(|found| found.map(|found| found.offset));
                match offsets.collect::<Result<Vec<_>, _>>().as_deref() {
                    Ok(&[only]) => self.arrive(slot, goal, [only, only], cluster, now),
                    Ok(&[first, .., last]) => self.arrive(slot, goal, [first, last], cluster, now),
                    Ok([]) => self.set_state(slot, State::Unlocated(goal), now),
                    Err(error) => self.handle_lookup_error(slot, goal, error.clone(), now),
                }
            }
        }
    }

    /// Acts on the first and the last offset that a goal's queries gave.
    fn arrive(
        &mut self,
        slot: Slot,
        goal: Goal,
        [first, last]: [i64; 2],
        cluster: &mut Cluster,
        now: Instant,
    ) {
        let reader = &mut self.readers[slot];
        let Some(id) = cluster.metadata.view_of(&reader.partition.topic).map(|view| view.id) else {
            return self.set_state(slot, State::Unlocated(goal), now);
        };
        if reader.is_from_another_topic(id) && !matches!(goal, Goal::Reset(Start::Beginning | Start::End, _))
        {
            return self.reset(slot, PartitionProblem::Recreated, now);
        }
        (reader.topic_id, reader.leader) = (id, cluster.metadata.leader(&reader.partition));
        let offset = match goal {
            Goal::Start(start) => {
                reader.at_beginning = start == Start::Beginning;
                let mut shelf = self.shared.shelf();
                let cursor = &mut shelf.cursors[slot];
                if cursor.generation == reader.generation {
                    (cursor.position, cursor.topic_id, cursor.sought) = (Start::Offset(last), id, false);
                    // The next owner must not start at a later end, and skip what has come meanwhile.
                    if cursor.source == Source::Fallback && matches!(start, Start::End | Start::Time(_)) {
                        shelf.set_mark(slot, last.into());
                    }
                }
                last
            }
            // With no topic id to go by, or with an offset that was committed, an epoch that the log has never had is the only sign of a new topic.
            Goal::Check(offset)
                if (first..=last).contains(&offset)
                    && (id == Uuid::ZERO || reader.watermarks.is_none())
                    && reader.failures >= DOUBTFUL_TRIES
                    && reader.epochs.last() != LeaderEpoch::UNKNOWN =>
            {
                return self.reset(slot, PartitionProblem::Recreated, now);
            }
            Goal::Check(offset) if (first..=last).contains(&offset) => {
                return self.wait(slot, offset, cluster, now);
            }
            Goal::Check(offset) if offset < first && reader.at_beginning => {
                self.shared.supply(|shelf| shelf.push(slot, reader.generation, Item::Moved(first, id)));
                first
            }
            Goal::Check(offset) => {
                return self.reset(
                    slot,
                    PartitionProblem::OutOfRange { offset, earliest: first, latest: last },
                    now,
                );
            }
            Goal::Reset(start, reason) => {
                cluster
                    .surroundings
                    .events
                    .push(ClientEvent::PositionReset { partition: reader.partition.clone(), reason });
                self.shared.supply(|shelf| shelf.push(slot, reader.generation, Item::Moved(last, id)));
                reader.announced_end = None;
                reader.epochs.rewind(if let Start::Offset(offset) = start { offset } else { 0 });
                last
            }
        };
        self.set_state(slot, State::Fetching(offset), now);
    }

    /// Whoever waits for the partition hears the error. If it is final the stream gives it too, until
    /// the next seek, since a waiter may be dropped before it has looked.
    fn handle_lookup_error(&mut self, slot: Slot, goal: Goal, error: Error, now: Instant) {
        self.locator.fail_waiters(|waited| *waited == slot, &error);
        if error.is_retriable() {
            // A moment later, so that the failures which ended this attempt do not end the next.
            self.set_state(slot, State::Unlocated(goal), now + std::time::Duration::from_nanos(1));
        } else {
            self.stop(slot, PartitionProblem::Failed(error), now);
        }
    }
}
