//! Membership on a roster outside Kafka. The oldest member assigns, and publishes the plan.
//!
//! ```text
//! no session ──▶ Enrolling ──▶ Looking ◀──▶ Publishing (as leader, when the plan should change)
//! ```
//!
//! A plan only says who should have what. The locks keep a partition from having two owners, so members
//! need not agree on when a plan takes effect, and a deposed leader can do no harm.

use std::collections::BTreeSet;
use std::sync::{Arc, Weak};

use super::assignor::Subscriber;
use super::coordination::{Answer, Calling, Plan, Roll, Roster, Session};
use super::seat::Wish;
use super::{Common, Turn, leader};
use crate::base::{Error, Instant};

#[derive(Default)]
pub(super) struct Listed {
    session: Option<Weak<dyn Session>>,
    id: String,
    /// What we have last enrolled with.
    topics: Option<BTreeSet<Arc<str>>>,
    enrolling: Option<Calling<String>>,
    looking: Option<Calling<Roll>>,
    publishing: Option<Calling<()>>,
    look_at: Instant,
    roll: Roll,
    /// The catalog's version when the plan was last checked against it and the roll.
    checked: Option<u64>,
}

impl Listed {
    pub fn step(&mut self, common: &mut Common, turn: &mut Turn<'_>) -> Result<(), Error> {
        let session = common.warden.as_ref().and_then(|warden| warden.session()).cloned();
        let session = session.filter(|_| common.seat.wish == Wish::In);
        if self.session.as_ref().map(|it| it.as_ptr().addr())
            != session.as_ref().map(|it| Arc::as_ptr(it).addr())
        {
            *self = Self { session: session.as_ref().map(Arc::downgrade), ..Self::default() };
            common.seat.assign([]);
        }
        let Some(session) = session else { return Ok(()) };
        let rule = "GroupProtocol::Roster needs a service that keeps a roster, as ZooKeeper does";
        Error::require(session.roster().is_some(), "locks", rule)?;
        self.take_answers(common, turn)?;
        if self.enrolling.is_some() || self.looking.is_some() || self.publishing.is_some() {
            return Ok(());
        }
        let Some(subscribed) = &common.catalog.subscribed else { return Ok(()) };
        if self.topics.as_ref() != Some(subscribed) {
            let topics = subscribed.iter().map(|name| name.to_string()).collect();
            self.topics = Some(subscribed.clone());
            self.enrolling = Some(call(session, |roster, answer| roster.enrol(topics, answer), turn));
        } else if let Some(plan) = self.better_plan(common)? {
            let version = self.roll.version;
            self.publishing =
                Some(call(session, move |roster, answer| roster.publish(version, plan, answer), turn));
        } else if turn.alarm.passed(self.look_at) {
            self.look_at = common.seat.pulse.next(turn.alarm.now, common.settings.heartbeat_interval());
            self.looking = Some(call(session, |roster, answer| roster.look(answer), turn));
        }
        Ok(())
    }

    fn take_answers(&mut self, common: &mut Common, turn: &mut Turn<'_>) -> Result<(), Error> {
        let Some(warden) = &mut common.warden else { return Ok(()) };
        match Calling::take(&mut self.enrolling, turn.alarm) {
            Some(Ok(id)) => {
                (self.id, self.roll, self.look_at) = (id, Roll::default(), turn.alarm.now);
                common.seat.pulse.expect_news(common.settings.heartbeat_interval(), turn.alarm.now);
            }
            Some(Err(trouble)) => warden.suffer(trouble, turn)?,
            None => {}
        }
        if let Some(published) = Calling::take(&mut self.publishing, turn.alarm) {
            // Whatever became of it, the next look is judged afresh.
            self.roll = Roll::default();
            published
                .map(|()| self.look_at = turn.alarm.now)
                .or_else(|trouble| warden.note(trouble, turn))?;
        }
        match Calling::take(&mut self.looking, turn.alarm) {
            Some(Ok(roll)) => self.follow(roll, common, turn),
            Some(Err(trouble)) => warden.note(trouble, turn)?,
            None => {}
        }
        Ok(())
    }

    fn follow(&mut self, roll: Roll, common: &mut Common, turn: &mut Turn<'_>) {
        if (roll.version, &roll.members) == (self.roll.version, &self.roll.members) {
            return;
        }
        let Common { seat, catalog, settings, .. } = common;
        let share = roll.plan.get(&self.id).into_iter().flatten();
        let is_ours = |topic| self.topics.as_ref().is_some_and(|topics| topics.contains(topic));
        seat.assign(share.filter(|it| it.partition >= 0 && is_ours(&it.topic)).cloned());
        if roll.members != self.roll.members {
            seat.pulse.expect_news(settings.heartbeat_interval(), turn.alarm.now);
        }
        (self.roll, self.checked) = (roll, None);
        if self.leads() {
            let topics = self.roll.members.iter().flat_map(|(_, topics)| topics.iter());
            catalog.set_others(
                BTreeSet::from_iter(topics).into_iter().map(|name| name.as_str().into()).collect(),
            );
            catalog.refresh();
            turn.cluster.turn_again();
        }
    }

    fn leads(&self) -> bool {
        self.roll.members.first().is_some_and(|(id, _)| *id == self.id)
    }

    fn better_plan(&mut self, Common { catalog, settings, .. }: &Common) -> Result<Option<Plan>, Error> {
        if !self.leads()
            || !catalog.is_fresh
            || self.checked.replace(catalog.version) == Some(catalog.version)
        {
            return Ok(None);
        }
        let assignor = &*settings.assignors[0];
        let members = self.roll.members.iter().map(|(id, topics)| {
            let owned = self.roll.plan.get(id).cloned().unwrap_or_default();
            let user_data = leader::guarded(assignor, || assignor.user_data(&owned, 1))?;
            Ok(Subscriber {
                id: id.clone(),
                topics: topics.to_vec(),
                owned,
                generation: 1,
                user_data,
                ..Default::default()
            })
        });
        let group = leader::view(members.collect::<Result<_, Error>>()?, catalog);
        let (mut shares, _) = leader::assign(assignor, &group, false)?;
        shares.iter_mut().for_each(|share| share.sort_unstable());
        let plan = Plan::from_iter(group.members.into_iter().map(|member| member.id).zip(shares));
        Ok((plan != *self.roll.plan).then_some(plan))
    }
}

fn call<T: Send + 'static>(
    session: Arc<dyn Session>,
    call: impl FnOnce(&dyn Roster, Answer<T>) + Send + 'static,
    turn: &mut Turn<'_>,
) -> Calling<T> {
    let patience = session.timeout();
    Calling::start(move |answer| _ = session.roster().map(|roster| call(roster, answer)), patience, turn)
}
