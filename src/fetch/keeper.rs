//! A consumer's side of its group: takes partitions on, hands them over, and commits for them.
//!
//! ```text
//! a handover:  Held (by a token or streams) ──▶ Finishing (acknowledgements) ──▶ Committing ──▶ released
//! ```

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::commits::{Committer, Parts};
use super::fetcher::Reader;
use super::loads::Loader;
use super::shared::{GroupRequest, Shared, Then};
use super::shelf::{Leases, Mode, Notice, Shelf, Slot};
use super::vigil::Vigil;
use crate::base::{
    Branch, ClientEvent, Error, Instant, Membership, NodeId, Pending, TopicPartition, pending,
};
use crate::cluster::Watch;
use crate::conn::Purpose;
use crate::group::{Duty, Group, GroupSettings, Subscription, Turn};

/// With more, a member is unlikely to read from each.
const FEW_LEADERS: usize = 6;

pub(super) struct Keeper {
    pub committer: Committer,
    pub loader: Loader,
    /// How the last commit before closing went.
    pub closed: Option<Result<(), Error>>,
    shared: Arc<Shared>,
    settings: Arc<GroupSettings>,
    group: Group,
    /// As the shelf has it.
    number: u64,
    member: Membership,
    vigil: Vigil,
    handover: Option<Handover>,
    /// A subscription whose topics are being looked for, and the one that is in force.
    proposed: Option<(Subscription, Vec<Watch>, Instant, Then)>,
    subscription: Option<Subscription>,
    unsubscribers: Vec<Then>,
    /// The consumer has left for want of life, and joins again when it shows some.
    is_stalled: bool,
    /// When it must have closed.
    close_by: Option<Instant>,
    is_over: bool,
}

struct Handover {
    slots: BTreeSet<Slot>,
    stage: Stage,
}

enum Stage {
    Held(Instant),
    Finishing(Instant),
    Committing(Pending<()>),
}

impl Keeper {
    pub fn new(shared: Arc<Shared>, settings: Arc<GroupSettings>, number: u64) -> Self {
        let (committer, loader, closed, vigil, handover) = Default::default();
        let (proposed, subscription, unsubscribers, is_stalled, close_by) = Default::default();
        let group = Group::new(settings.clone(), number);
        Self {
            committer,
            loader,
            closed,
            shared,
            settings,
            group,
            number,
            member: Membership::default(),
            vigil,
            handover,
            proposed,
            subscription,
            unsubscribers,
            is_stalled,
            close_by,
            is_over: false,
        }
    }

    pub fn handle(&mut self, request: GroupRequest, turn: &mut Turn<'_>) {
        let now = turn.alarm.now;
        match request {
            GroupRequest::Subscribe(subscription, then) => {
                let watches =
                    subscription.topics().map(|name| turn.cluster.metadata.watch(&name.into())).collect();
                let superseded = self.proposed.replace((subscription, watches, now, then));
                superseded.into_iter().for_each(|(.., then)| then.send(Ok(())));
            }
            GroupRequest::Unsubscribe(then) => {
                self.proposed.take().into_iter().for_each(|(.., then)| then.send(Ok(())));
                self.subscription = None;
                self.unsubscribers.push(then);
                self.group.leave(false);
                self.let_go_unasked();
            }
            GroupRequest::Commit(reply) => {
                self.committer.request(reply, turn.cluster.settings.operation_timeout, now)
            }
            GroupRequest::Committed(partitions, reply) => self.loader.ask(partitions, reply, now),
        }
    }

    /// Returns an error for whoever waits for partitions whose offsets are not loaded.
    pub fn step(&mut self, readers: &[Reader], turn: &mut Turn<'_>) -> Option<Error> {
        if self.close_by.is_none() {
            self.follow_subscription(turn);
            self.watch_application(turn);
        }
        if let Err(error) = self.group.step(turn) {
            self.shared.supply(|shelf| shelf.end(Err(error)));
        }
        self.watch_locks(turn);
        while let Some(duty) = self.group.next_duty(turn) {
            self.carry_out(duty, turn);
            turn.cluster.turn_again();
        }
        if !self.group.is_member(&self.member) {
            self.member = self.group.membership();
            self.shared.shelf().member = self.member.clone();
        }
        self.hand_over(turn);
        let (shared, settings) = (&*self.shared, &*self.settings);
        self.committer.step(&mut Parts { shared, readers, group: &mut self.group, settings }, turn);
        if let Some(error) = self.committer.ban.clone().filter(|_| self.close_by.is_none()) {
            shared.supply(|shelf| shelf.end(Err(error)));
            turn.cluster.turn_again();
        }
        if self.group.is_out() && !self.unsubscribers.is_empty() {
            self.unsubscribers.drain(..).for_each(|then| then.send(Ok(())));
            turn.cluster.turn_again();
        }
        self.loader.step(shared, &mut self.group, turn)
    }

    /// Commits and leaves. Returns whether that is over.
    pub fn step_closing(&mut self, readers: &[Reader], turn: &mut Turn<'_>) -> bool {
        if self.close_by.is_none() {
            self.close_by = Some(turn.alarm.now + turn.cluster.settings.close_timeout);
            self.loader = Loader::default();
            self.vigil.warn_if_unmarked(&self.shared, &self.settings);
            self.group.leave(true);
            let slots: Vec<_> = self.shared.shelf().assigned().collect();
            self.shared.supply(|shelf| slots.iter().for_each(|slot| shelf.halt(*slot, Mode::Revoking)));
            self.begin_handover(slots, turn.alarm.now);
            self.let_go_unasked();
        }
        if !self.is_over {
            self.step(readers, turn);
            self.is_over = self.handover.is_none() && self.group.is_out()
                || self.close_by.is_some_and(|at| turn.alarm.passed(at));
        }
        if self.is_over {
            self.group.hang_up(turn.cluster);
        }
        self.is_over
    }

    /// Ends every lease. Returns why marks have not been committed, if some have not.
    pub fn finish(&mut self, error: &Error) -> Result<(), Error> {
        self.proposed.take().into_iter().for_each(|(.., then)| then.send(Err(error.clone())));
        let is_dirty = self.shared.supply(|shelf| {
            (0..shelf.cursors.len()).for_each(|slot| shelf.end_lease(slot));
            !shelf.dirty.is_empty()
        });
        let cause = || if self.close_by.is_some() { self.group.obstacle() } else { error.clone() };
        self.closed.clone().unwrap_or_else(|| {
            if is_dirty || self.committer.carries(|_| true) { Err(cause()) } else { Ok(()) }
        })
    }

    /// A subscription takes effect once its topics are known to exist, and an unsubscription before it is over.
    fn follow_subscription(&mut self, turn: &mut Turn<'_>) {
        let (Some((proposed, watches, since, _)), []) = (&self.proposed, &*self.unsubscribers) else {
            return;
        };
        let found = watches.iter().map(|watch| {
            let view = turn.cluster.find_topic(watch, proposed.highest(watch.name()), *since, turn.alarm)?;
            Some(view.map(|view| BTreeSet::from_iter(view.leaders.iter().filter_map(|it| it.node))))
        });
        let Some(found) = found.collect::<Option<Result<Vec<_>, Error>>>() else {
            if !proposed.is_by_hand()
                && let Err(error) = self.group.prepare(turn)
            {
                self.shared.supply(|shelf| shelf.end(Err(error)));
            }
            return;
        };
        let found = found.map(|leaders| self.dial_ahead(leaders.into_iter().flatten().collect(), turn));
        let Some((subscription, _, _, then)) = self.proposed.take() else { return };
        if found.is_ok() {
            self.subscription = Some(subscription.clone());
            if !self.is_stalled {
                self.group.subscribe(subscription);
            }
        }
        self.shared.shelf().subscription.clone_from(&self.subscription);
        then.send(found);
    }

    /// Connects to a few leaders while the group is joined, since partitions that come to us wait until we have.
    fn dial_ahead(&self, leaders: BTreeSet<NodeId>, turn: &mut Turn<'_>) {
        for leader in leaders.iter().filter(|_| leaders.len() <= FEW_LEADERS) {
            for purpose in [Purpose::Fetch(self.number), Purpose::Control] {
                let route = turn.cluster.route_to(*leader, purpose);
                route.into_iter().for_each(|route| turn.cluster.connections.dial(route));
            }
        }
    }

    fn watch_application(&mut self, turn: &mut Turn<'_>) {
        if self.is_stalled {
            if self.group.is_out() && self.shared.shelf().notices.is_empty() {
                (self.is_stalled, self.vigil) = (false, Vigil::default());
                self.subscription.iter().for_each(|subscription| self.group.subscribe(subscription.clone()));
                turn.cluster.turn_again();
            }
            return;
        }
        let interval = self.settings.max_poll_interval;
        let is_held_up = matches!(self.handover, Some(Handover { stage: Stage::Held(since), .. }) if turn.alarm.passed(since + interval));
        if (self.vigil.step(&self.shared, &self.settings, turn.alarm) || is_held_up)
            && self.subscription.is_some()
        {
            turn.cluster.surroundings.reached(Branch::ApplicationStalled);
            self.is_stalled = true;
            self.group.leave(false);
            let error = Error::Stalled { group: self.settings.id.clone(), after: interval };
            turn.cluster.surroundings.events.push(ClientEvent::Stalled(error.clone()));
            self.shared.supply(|shelf| {
                shelf.fault(error);
                let leased = (0..shelf.cursors.len())
                    .filter(|slot| shelf.cursors[*slot].mode != Mode::Unassigned)
                    .collect();
                shelf.cursors.iter_mut().for_each(|cursor| cursor.in_doubt = cursor.mode != Mode::Unassigned);
                announce(shelf, leased, Notice::Lost);
            });
            self.let_go_unasked();
        }
    }

    /// The shelf judges the deadline, since the application may come to it first.
    fn watch_locks(&mut self, turn: &mut Turn<'_>) {
        if self.settings.locks.is_none() {
            return;
        }
        let mut shelf = self.shared.shelf();
        if std::mem::take(&mut shelf.has_lapsed) {
            turn.cluster.surroundings.reached(Branch::LeaseLapsed);
            self.group.lapse();
        } else if shelf.deadline.is_some() {
            shelf.deadline = self.group.deadline();
        }
    }

    /// Stops waiting for tokens and streams.
    fn let_go_unasked(&mut self) {
        self.shared.shelf().cursors.iter_mut().for_each(|cursor| cursor.held = false);
    }

    fn carry_out(&mut self, duty: Duty, turn: &mut Turn<'_>) {
        let slots_of = |partitions: &[TopicPartition]| {
            let shelf = self.shared.shelf();
            Vec::from_iter(partitions.iter().filter_map(|partition| shelf.slot(partition).ok()))
        };
        duty.trace(&self.settings.id);
        match duty {
            Duty::Grant(partitions) if partitions.is_empty() => {}
            Duty::Grant(partitions) => self.shared.supply(|shelf| {
                for partition in &partitions {
                    let (start, token) = (self.shared.settings.start, self.group.token(partition));
                    shelf.assign_locked(partition.clone(), start, true, token);
                }
                shelf.deadline = self.group.deadline();
                shelf.notices.push_back(Notice::Assigned(partitions));
            }),
            Duty::Revoke(partitions) => self.revoke(slots_of(&partitions), Notice::Revoking, turn.alarm.now),
            Duty::Doubt(partitions) if self.group.fences_commits() => {
                turn.cluster.surroundings.reached(Branch::SessionInDoubt);
                let slots = slots_of(&partitions);
                self.shared
                    .supply(|shelf| slots.iter().for_each(|slot| shelf.cursors[*slot].in_doubt = true));
                self.revoke(slots, Notice::Lost, turn.alarm.now);
            }
            Duty::Doubt(partitions) | Duty::Lose(partitions) => {
                let slots = slots_of(&partitions);
                self.shared.supply(|shelf| announce(shelf, slots.clone(), Notice::Lost));
                self.release(slots);
            }
        }
        self.shared.alert();
    }

    fn revoke(&mut self, slots: Vec<Slot>, notice: fn(Leases) -> Notice, now: Instant) {
        if slots.is_empty() {
            return;
        }
        let is_asked = !self.is_stalled && self.close_by.is_none() && self.unsubscribers.is_empty();
        self.shared.supply(|shelf| {
            for slot in &slots {
                shelf.halt(*slot, Mode::Revoking);
                shelf.cursors[*slot].held =
                    is_asked && (shelf.unclaimed.is_none() || shelf.cursors[*slot].stream.is_some());
            }
            if is_asked && shelf.unclaimed.is_none() {
                announce(shelf, slots.clone(), notice);
            }
        });
        self.begin_handover(slots, now);
    }

    fn begin_handover(&mut self, slots: Vec<Slot>, now: Instant) {
        let handover =
            self.handover.get_or_insert(Handover { slots: BTreeSet::new(), stage: Stage::Held(now) });
        handover.slots.extend(slots);
        if !matches!(handover.stage, Stage::Held(_)) {
            handover.stage = Stage::Held(now);
        }
    }

    fn hand_over(&mut self, turn: &mut Turn<'_>) {
        let Some(Handover { slots, stage }) = &mut self.handover else { return };
        let (shelf, now) = (self.shared.shelf(), turn.alarm.now);
        // Of the time that is left to close in, some is kept for each later step.
        let share =
            |most: Duration, part: u32| self.close_by.map_or(most, |at| most.min((at - now) / 10 * part));
        if matches!(stage, Stage::Held(_)) && !slots.iter().any(|slot| shelf.cursors[*slot].held) {
            let wait =
                if self.is_stalled { Duration::ZERO } else { share(self.settings.revocation_timeout, 7) };
            *stage = Stage::Finishing(now + wait);
        }
        let is_finished = || {
            shelf.waits_for_no_acks || slots.iter().all(|slot| shelf.cursors[*slot].marks.outstanding == 0)
        };
        if matches!(stage, Stage::Finishing(deadline) if is_finished() || turn.alarm.passed(*deadline)) {
            let (reply, committed) = pending();
            self.committer.request(reply, share(turn.cluster.settings.operation_timeout, 9), now);
            *stage = Stage::Committing(committed);
        }
        let is_dirty = slots.iter().any(|slot| shelf.dirty.contains(slot))
            || self.committer.carries(|slot| slots.contains(&slot));
        drop(shelf);
        let Stage::Committing(committed) = stage else { return };
        let Some(result) = committed.try_take() else { return };
        // What was marked while that commit was under way has been promised to count.
        if result.is_ok() && is_dirty {
            *stage = Stage::Finishing(now);
        } else {
            let slots = std::mem::take(slots);
            self.note_closing(result);
            self.release(slots);
        }
        turn.cluster.turn_again();
    }

    /// Ends leases, whatever has been committed for them.
    fn release(&mut self, slots: impl IntoIterator<Item = Slot>) {
        let mut told = Vec::new();
        self.shared.supply(|shelf| {
            for slot in slots {
                told.extend(self.committer.forget(slot, shelf));
                shelf.end_lease(slot);
                self.loader.unloaded.remove(&slot);
                self.group.released(&shelf.cursors[slot].partition);
                self.handover.iter_mut().for_each(|handover| _ = handover.slots.remove(&slot));
            }
        });
        self.handover.take_if(|handover| handover.slots.is_empty());
        for (error, replies) in told {
            replies.into_iter().for_each(|reply| reply.send(Err(error.clone())));
            self.note_closing(Err(error));
        }
    }

    /// The first failure to commit while closing is what the close reports.
    fn note_closing(&mut self, result: Result<(), Error>) {
        if self.close_by.is_some() && !matches!(self.closed, Some(Err(_))) {
            self.closed = Some(result);
        }
    }
}

fn announce(shelf: &mut Shelf, slots: Vec<Slot>, notice: fn(Leases) -> Notice) {
    let leases = Vec::from_iter(
        slots.iter().map(|slot| (shelf.cursors[*slot].partition.clone(), shelf.cursors[*slot].lease)),
    );
    if !leases.is_empty() {
        shelf.notices.push_back(notice(leases));
    }
}
