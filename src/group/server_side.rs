//! Membership under the consumer protocol, where the coordinator assigns (KIP-848).
//!
//! ```text
//! Out ──▶ In (epoch 0, then each that the coordinator gives) ──all given up──▶ Leaving ──▶ Out
//!          └──fenced──▶ Fenced ──all lost──▶ In (epoch 0)
//! ```
//!
//! Every heartbeat carries every field, so one that is lost needs no repair. But one that we have given
//! up on may still arrive, and the coordinator would take it to say that we have let go of all that it
//! does not list. So until it cannot, we take more partitions only after leaving and joining with a new id.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::coordinator::{Asked, FAREWELL, STRAY_LIFE};
use super::seat::Wish;
use super::{Common, Turn};
use crate::base::{Branch, Error, ErrorCode, Instant, TopicPartition, Uuid, millis};
use crate::conn::Terms;
use crate::wire::by_topic;
use crate::wire::consumer_group_heartbeat::{
    ConsumerGroupHeartbeatRequest as Heartbeat, ConsumerGroupHeartbeatResponse, TopicPartitions,
};

/// The epoch by which a static member gives up its instance id, and keeps its partitions for its successor.
const AWAY: i32 = -2;

#[derive(Default)]
pub(super) struct ServerSide {
    state: State,
    asked: Option<Asked<Heartbeat>>,
    /// What that heartbeat lists.
    listed: BTreeSet<(Uuid, i32)>,
    due: Instant,
    /// The whole assignment, whether we know its topics' names yet or not.
    target: BTreeSet<(Uuid, i32)>,
    /// What we say that we own. It is all that we do own or may take without asking again.
    claimed: BTreeSet<(Uuid, i32)>,
    catalog_version: u64,
    /// What we last asked for.
    topics: Vec<String>,
    /// Since when the coordinator has said that our instance id is taken.
    refused_since: Option<Instant>,
    /// What all the unanswered heartbeats under this id have listed, and when the last cannot arrive any more.
    strays: Option<(BTreeSet<(Uuid, i32)>, Instant)>,
    /// We are letting go of everything, to come back with a new id.
    is_renewing: bool,
}

#[derive(Default)]
enum State {
    #[default]
    Out,
    In,
    Fenced,
    Leaving(Instant),
}

impl ServerSide {
    pub fn is_out(&self) -> bool {
        matches!(self.state, State::Out)
    }

    pub fn step(&mut self, common: &mut Common, turn: &mut Turn<'_>) -> Result<(), Error> {
        let (wants_in, has_let_go) = (common.seat.wish == Wish::In, common.seat.has_let_go());
        match self.state {
            State::Out | State::Fenced if wants_in && has_let_go && common.catalog.subscribed.is_some() => {
                if common.seat.member_id.is_empty() {
                    common.seat.member_id = format!("{:032x}", turn.cluster.rng.u128(..));
                    self.strays = None;
                }
                let (refused_since, strays) = (self.refused_since, self.strays.take());
                *self = Self { state: State::In, refused_since, strays, ..Self::default() };
                common.seat.generation = 0;
            }
            State::In | State::Fenced if (!wants_in || self.is_renewing) && has_let_go => {
                (self.state, self.asked) = (State::Leaving(turn.alarm.now + FAREWELL), None);
            }
            _ => {}
        }
        match self.state {
            State::In => self.stay(common, turn)?,
            State::Leaving(deadline) => self.leave(deadline, common, turn),
            State::Out | State::Fenced => {}
        }
        Ok(())
    }

    fn stay(&mut self, common: &mut Common, turn: &mut Turn<'_>) -> Result<(), Error> {
        while matches!(self.state, State::In) {
            if std::mem::replace(&mut self.catalog_version, common.catalog.version) != common.catalog.version
            {
                self.resolve(common);
            }
            if self.claimed.len() > self.target.len() && common.seat.has_let_go() {
                (self.claimed, common.seat.nudged) = (self.target.clone(), true);
            }
            let Some(asked) = &mut self.asked else {
                let is_due = common.seat.nudged || turn.alarm.passed(self.due);
                let Some(address) = is_due.then(|| common.coordinator.find(turn)).transpose()?.flatten()
                else {
                    break;
                };
                let (request, patience) = (self.request(common), common.settings.session_timeout / 3);
                self.asked = Some(common.coordinator.ask(address, request, Terms::default(), patience, turn));
                (self.due, common.seat.nudged) = (turn.alarm.now, false);
                self.listed.clone_from(&self.claimed);
                continue;
            };
            let sent_at = asked.sent_at;
            let Some(result) = common.coordinator.take(asked, |it| it.error_code, turn) else { break };
            let may_have_left = self.asked.take().is_some_and(|asked| asked.may_have_left);
            match result {
                Ok(response) => self.handle(response, sent_at, common, turn)?,
                Err(error) if !error.is_retriable() => return Err(error),
                Err(error) if error.code().is_none() && may_have_left => self.note_stray(turn.alarm.now),
                Err(_) => {}
            }
        }
        Ok(())
    }

    fn note_stray(&mut self, now: Instant) {
        let listed = self.safe_to_own(now).map_or_else(|| self.listed.clone(), |safe| safe & &self.listed);
        self.strays = Some((listed, now + STRAY_LIFE));
    }

    /// `None` if anything is.
    fn safe_to_own(&self, now: Instant) -> Option<&BTreeSet<(Uuid, i32)>> {
        self.strays.as_ref().filter(|(_, until)| now < *until).map(|(listed, _)| listed)
    }

    fn request(&self, Common { seat, settings, .. }: &Common) -> Heartbeat {
        let claimed = by_topic(self.claimed.iter().copied());
        Heartbeat {
            group_id: settings.id.to_string(),
            member_id: seat.member_id.clone(),
            member_epoch: seat.generation,
            instance_id: settings.instance_id.clone(),
            rack_id: settings.rack.clone(),
            rebalance_timeout_ms: millis(settings.rebalance_timeout()),
            subscribed_topic_names: Some(self.topics.clone()),
            subscribed_topic_regex: None,
            server_assignor: settings.server_assignor.clone(),
            topic_partitions: Some(
                claimed.map(|(topic_id, partitions)| TopicPartitions { topic_id, partitions }).collect(),
            ),
        }
    }

    fn handle(
        &mut self,
        response: ConsumerGroupHeartbeatResponse,
        sent_at: Instant,
        common: &mut Common,
        turn: &mut Turn<'_>,
    ) -> Result<(), Error> {
        if common.seat.generation == AWAY {
            let wait = Duration::from_secs((response.error_code != ErrorCode::NONE).into());
            (common.seat.generation, self.due) = (0, turn.alarm.now + wait);
            return Ok(());
        } else if response.error_code != ErrorCode::NONE {
            return self.handle_refusal(&response, common, turn);
        }
        let (interval, now) =
            (Duration::from_millis(response.heartbeat_interval_ms.max(20) as u64), turn.alarm.now);
        if let Some(id) = response.member_id.filter(|id| !id.is_empty()) {
            common.seat.member_id = id;
        }
        if std::mem::replace(&mut common.seat.generation, response.member_epoch) != response.member_epoch {
            common.seat.pulse.expect_news(interval, now);
        }
        let topics = response.assignment.map(|assignment| assignment.topic_partitions.into_iter());
        let target = topics
            .map(|topics| topics.flat_map(|it| std::iter::repeat(it.topic_id).zip(it.partitions)).collect());
        let was_calm = self.claimed.len() == self.target.len();
        if let Some(target) = target.filter(|target| *target != self.target) {
            if !self.is_renewing && self.safe_to_own(now).is_some_and(|safe| !safe.is_superset(&target)) {
                turn.cluster.surroundings.reached(Branch::MemberRenewed);
                turn.cluster.turn_again();
                self.is_renewing = true;
            }
            let (group, member) = (&*common.settings.id, &common.seat.member_id);
            tracing::info!(
                group,
                member,
                epoch = response.member_epoch,
                count = target.len(),
                "the coordinator has changed the assignment"
            );
            self.claimed.extend(&target);
            (self.target, common.seat.nudged) = (target, true);
            self.resolve(common);
        }
        // The coordinator does not tell its session timeout, which is many heartbeats long.
        let session = common.settings.session_timeout.max(interval * 3);
        common.seat.confirm(sent_at, session, was_calm, &common.settings);
        self.due = common.seat.pulse.next(sent_at, interval);
        self.refused_since = None;
        Ok(())
    }

    fn handle_refusal(
        &mut self,
        response: &ConsumerGroupHeartbeatResponse,
        common: &mut Common,
        turn: &mut Turn<'_>,
    ) -> Result<(), Error> {
        let now = turn.alarm.now;
        match response.error_code {
            ErrorCode::FENCED_MEMBER_EPOCH | ErrorCode::UNKNOWN_MEMBER_ID => {}
            ErrorCode::GROUP_ID_NOT_FOUND if common.seat.generation > 0 => {}
            // We may hold the id ourselves, if an answer was lost, and then we can give it up. A forerunner
            // that was killed keeps it until its session ends.
            ErrorCode::UNRELEASED_INSTANCE_ID
                if now < *self.refused_since.get_or_insert(now) + turn.cluster.settings.operation_timeout =>
            {
                common.seat.generation = AWAY;
                return Ok(());
            }
            code => return Err(common.coordinator.error(code, response.error_message.as_deref())),
        }
        tracing::info!(group = &*common.settings.id, reason = %response.error_code, "a member is joining");
        turn.cluster.surroundings.reached(Branch::MemberExpelled);
        common.seat.expel();
        common.coordinator.back_off(turn);
        turn.cluster.turn_again();
        self.state = State::Fenced;
        Ok(())
    }

    /// Names what it can of the assignment. The rest follows when the catalog has it.
    fn resolve(&mut self, Common { seat, catalog, .. }: &mut Common) {
        let names: BTreeMap<_, _> = catalog.topics.iter().map(|(name, entry)| (entry.id, name)).collect();
        seat.assign(
            self.target
                .iter()
                .filter(|_| !self.is_renewing)
                .filter_map(|(id, index)| Some(TopicPartition::new((*names.get(id)?).clone(), *index))),
        );
        catalog.lacks_one = self.target.iter().any(|(id, _)| !names.contains_key(id));
        let topics: Vec<_> = catalog.subscribed.iter().flatten().map(|name| name.to_string()).collect();
        seat.nudged |= topics != self.topics;
        self.topics = topics;
    }

    fn leave(&mut self, deadline: Instant, common: &mut Common, turn: &mut Turn<'_>) {
        let Common { seat, settings, coordinator, .. } = common;
        let keeps_place = match seat.wish {
            Wish::In => self.is_renewing && settings.instance_id.is_some(),
            Wish::Out { keeps_place } => keeps_place,
        };
        let request = || Heartbeat {
            group_id: settings.id.to_string(),
            member_id: seat.member_id.clone(),
            member_epoch: if keeps_place { AWAY } else { -1 },
            instance_id: settings.instance_id.clone(),
            ..Default::default()
        };
        if coordinator.tell(&mut self.asked, request, |response| response.error_code, deadline, turn) {
            (self.state, seat.member_id, seat.generation) = (State::Out, String::new(), -1);
            turn.cluster.turn_again();
        }
    }
}
