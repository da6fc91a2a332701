//! Membership under the consumer protocol, where the coordinator assigns (KIP-848).
//!
//! ```text
//! Out ──▶ In (epoch 0, then each that the coordinator gives) ──all given up──▶ Leaving ──▶ Out
//!          └──fenced──▶ Fenced ──all lost──▶ In (epoch 0)
//! ```
//!
//! Every heartbeat carries every field, so one that is lost needs no repair.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::coordinator::{Asked, FAREWELL};
use super::seat::Wish;
use super::{Common, Turn};
use crate::base::{Branch, Error, ErrorCode, Instant, TopicPartition, Uuid, millis};
use crate::conn::Terms;
use crate::wire::by_topic;
use crate::wire::consumer_group_heartbeat::{
    ConsumerGroupHeartbeatRequest as Heartbeat, ConsumerGroupHeartbeatResponse, TopicPartitions,
};

/// After a change, partitions may be on their way to us, and only a heartbeat can tell. For two of the
/// coordinator's intervals, heartbeats come this many times as often.
const EAGERNESS: u32 = 20;

/// The epoch by which a static member gives up its instance id, and keeps its partitions for its successor.
const AWAY: i32 = -2;

#[derive(Default)]
pub(super) struct ServerSide {
    state: State,
    asked: Option<Asked<Heartbeat>>,
    due: Instant,
    eager_until: Instant,
    /// The whole assignment, whether we know its topics' names yet or not.
    target: BTreeSet<(Uuid, i32)>,
    /// What we say that we own. It is all that we do own or may take without asking again.
    claimed: BTreeSet<(Uuid, i32)>,
    catalog_version: u64,
    /// What we last asked for.
    topics: Vec<String>,
    /// Since when the coordinator has said that our instance id is taken.
    refused_since: Option<Instant>,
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
                }
                *self = Self { state: State::In, refused_since: self.refused_since, ..Self::default() };
                common.seat.generation = 0;
            }
            State::In | State::Fenced if !wants_in && has_let_go => {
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
                continue;
            };
            let sent_at = asked.sent_at;
            let Some(result) = common.coordinator.take(asked, |it| it.error_code, turn) else { break };
            self.asked = None;
            match result {
                Ok(response) => self.handle(response, sent_at, common, turn)?,
                Err(error) if error.is_retriable() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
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
            self.eager_until = now + interval * 2;
        }
        let topics = response.assignment.map(|assignment| assignment.topic_partitions.into_iter());
        let target = topics
            .map(|topics| topics.flat_map(|it| std::iter::repeat(it.topic_id).zip(it.partitions)).collect());
        let was_calm = self.claimed.len() == self.target.len();
        if let Some(target) = target.filter(|target| *target != self.target) {
            self.claimed.extend(&target);
            (self.target, common.seat.nudged) = (target, true);
            self.resolve(common);
        }
        // The coordinator does not tell its session timeout, which is many heartbeats long.
        let session = common.settings.session_timeout.max(interval * 3);
        common.seat.confirm(sent_at, session, was_calm, &common.settings);
        self.due = sent_at + if now < self.eager_until { interval / EAGERNESS } else { interval };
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
                .filter_map(|(id, index)| Some(TopicPartition::new((*names.get(id)?).clone(), *index))),
        );
        catalog.lacks_one = self.target.iter().any(|(id, _)| !names.contains_key(id));
        let topics: Vec<_> = catalog.subscribed.iter().flatten().map(|name| name.to_string()).collect();
        seat.nudged |= topics != self.topics;
        self.topics = topics;
    }

    fn leave(&mut self, deadline: Instant, common: &mut Common, turn: &mut Turn<'_>) {
        let Common { seat, settings, coordinator, .. } = common;
        let request = || Heartbeat {
            group_id: settings.id.to_string(),
            member_id: seat.member_id.clone(),
            member_epoch: if seat.wish == (Wish::Out { keeps_place: true }) { AWAY } else { -1 },
            instance_id: settings.instance_id.clone(),
            ..Default::default()
        };
        if coordinator.tell(&mut self.asked, request, |response| response.error_code, deadline, turn) {
            (self.state, seat.member_id, seat.generation) = (State::Out, String::new(), -1);
            turn.cluster.turn_again();
        }
    }
}
