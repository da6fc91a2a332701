//! Membership under the classic protocol.
//!
//! ```text
//! Out ──▶ Preparing ──▶ Joining ──▶ (Assigning, as leader) ──▶ Syncing ──▶ Stable
//!  ▲          ▲─────────────────── a rebalance ────────────────────┴──────────┘
//!  └── Leaving ◀── from any state, once every partition has been given up
//! ```
//!
//! Heartbeats go on beside a join, so that a member which keeps its partitions learns if it is dropped.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::assignor::Subscriber;
use super::coordinator::{Asked, FAREWELL};
use super::leader::Lead;
use super::seat::Wish;
use super::{Common, Turn, formats, leader};
use crate::base::{Branch, Error, ErrorCode, Instant, TopicPartition, millis};
use crate::conn::{Purpose, Terms};
use crate::wire::heartbeat::HeartbeatRequest;
use crate::wire::join_group::{JoinGroupRequest, JoinGroupRequestProtocol, JoinGroupResponse};
use crate::wire::leave_group::{LeaveGroupRequest, MemberIdentity};
use crate::wire::sync_group::{SyncGroupRequest, SyncGroupRequestAssignment, SyncGroupResponse};

const PROTOCOL_TYPE: &str = "consumer";

#[derive(Default)]
pub(super) struct Classic {
    state: State,
    /// With the generation that it was sent in.
    heartbeat: Option<(Asked<HeartbeatRequest>, i32)>,
    heartbeat_at: Instant,
    /// How often the present join or sync has been sent.
    attempts: u32,
    /// What we asked for in the last join.
    topics: BTreeSet<Arc<str>>,
    /// What we have said we own, in any join since the last assignment.
    claimed: BTreeSet<TopicPartition>,
    lead: Option<Lead>,
    catalog_version: u64,
    /// The last assignment and its generation, for assignors that keep to it.
    previous: (Vec<TopicPartition>, i32),
}

#[derive(Default)]
enum State {
    #[default]
    Out,
    Preparing,
    Joining(Option<Asked<JoinGroupRequest>>),
    /// Waits for fresh metadata. A static leader that has only come back assigns nothing (KIP-814).
    Assigning {
        assignor: String,
        members: Vec<Subscriber>,
        skips: bool,
    },
    Syncing(SyncGroupRequest, Option<Asked<SyncGroupRequest>>),
    Stable,
    Leaving(Instant, Option<Asked<LeaveGroupRequest>>),
}

impl Classic {
    pub fn is_out(&self) -> bool {
        matches!(self.state, State::Out)
    }

    pub fn step(&mut self, common: &mut Common, turn: &mut Turn<'_>) -> Result<(), Error> {
        let is_going = matches!(self.state, State::Out | State::Leaving(..));
        if common.seat.wish != Wish::In && common.seat.has_let_go() && !is_going {
            (self.state, self.heartbeat) = (State::Leaving(turn.alarm.now + FAREWELL, None), None);
        }
        self.take_heartbeat(common, turn)?;
        while let Some(next) = self.advance(common, turn)? {
            self.enter(next, common);
        }
        self.send_heartbeat(common, turn)
    }

    fn enter(&mut self, state: State, common: &mut Common) {
        match &state {
            State::Preparing if !common.settings.is_cooperative() => common.seat.assign([]),
            State::Preparing => {
                let topics = common.catalog.subscribed.as_ref();
                common.seat.keep(|partition| topics.is_some_and(|topics| topics.contains(&partition.topic)));
            }
            State::Out => (common.seat.member_id, common.seat.generation) = (String::new(), -1),
            _ => {}
        }
        (self.state, self.attempts) = (state, 0);
    }

    /// The next state, if this one is over.
    fn advance(&mut self, common: &mut Common, turn: &mut Turn<'_>) -> Result<Option<State>, Error> {
        let wants_in = common.seat.wish == Wish::In;
        match &mut self.state {
            State::Out => Ok(wants_in.then(|| rejoin("it has subscribed", common))),
            State::Preparing => {
                let is_ready = wants_in && common.seat.has_let_go() && common.catalog.subscribed.is_some();
                Ok(is_ready.then_some(State::Joining(None)))
            }
            State::Joining(_) => self.join(common, turn),
            State::Assigning { .. } if !common.catalog.is_fresh => Ok(None),
            State::Assigning { assignor, members, skips } => {
                let (lead, shares) =
                    Lead::begin(assignor, std::mem::take(members), *skips, common, turn.alarm.now)?;
                self.lead = Some(lead);
                Ok(Some(State::Syncing(sync_request(assignor, shares, common), None)))
            }
            State::Syncing(..) => self.sync(common, turn),
            State::Stable => Ok(self
                .is_outdated(common, turn)
                .then(|| rejoin("its topics or their partitions have changed", common))),
            State::Leaving(deadline, asked) => {
                Ok(leave(*deadline, asked, common, turn).then_some(State::Out))
            }
        }
    }

    fn is_outdated(&mut self, Common { catalog, .. }: &Common, turn: &mut Turn<'_>) -> bool {
        let has_news = std::mem::replace(&mut self.catalog_version, catalog.version) != catalog.version;
        has_news && catalog.subscribed.as_ref().is_some_and(|topics| *topics != self.topics)
            || self
                .lead
                .as_ref()
                .is_some_and(|lead| has_news && lead.is_outgrown(catalog) || lead.is_overdue(turn.alarm))
    }

    /// A join or a sync may be held for minutes, or may have been lost. It is safe to repeat, so it is,
    /// at doubling intervals.
    /// Versions before `first_static` would drop the instance id.
    fn held(&mut self, first_static: i16, common: &Common) -> Terms {
        let wait = (common.settings.session_timeout / 2).saturating_mul(1 << self.attempts.min(5));
        self.attempts += 1;
        Terms {
            wait,
            oldest: if common.settings.instance_id.is_some() { first_static } else { 0 },
            ..Terms::default()
        }
    }

    fn join(&mut self, common: &mut Common, turn: &mut Turn<'_>) -> Result<Option<State>, Error> {
        loop {
            let State::Joining(Some(asked)) = &mut self.state else {
                let Some(address) = common.coordinator.find(turn)? else { return Ok(None) };
                // A leader is likely to lead again, and has the metadata for that by the time of the answer.
                if self.lead.is_some() {
                    common.catalog.keep_recent(turn);
                }
                common.coordinator.dial(address.clone(), Purpose::Group, turn.cluster);
                let (request, terms) = (self.join_request(common)?, self.held(5, common));
                self.state =
                    State::Joining(Some(common.coordinator.ask(address, request, terms, terms.wait, turn)));
                continue;
            };
            let sent_at = asked.sent_at;
            let Some(result) = common.coordinator.take(asked, |it| it.error_code, turn) else {
                return Ok(None);
            };
            self.state = State::Joining(None);
            match result {
                Ok(response) => return self.handle_join(response, sent_at, common, turn).map(Some),
                Err(error) => self.handle_failure(error, sent_at, common, turn)?,
            }
        }
    }

    /// Only a request that has waited its time out makes the next one wait longer.
    fn handle_failure(
        &mut self,
        error: Error,
        sent_at: Instant,
        common: &Common,
        turn: &Turn<'_>,
    ) -> Result<(), Error> {
        if !was_held(sent_at, common, turn) {
            self.attempts = self.attempts.saturating_sub(1);
        }
        if error.is_retriable() { Ok(()) } else { Err(error) }
    }

    fn join_request(&mut self, common: &mut Common) -> Result<JoinGroupRequest, Error> {
        let Common { settings, seat, catalog, .. } = common;
        // What we do not claim now may go to another member, so it must not be taken later.
        let owned = &seat.owned;
        seat.assigned.retain(|partition| owned.contains(partition));
        (self.topics, self.lead) = (catalog.subscribed.clone().unwrap_or_default(), None);
        self.claimed.extend(seat.owned.iter().cloned());
        let member = Subscriber {
            topics: self.topics.iter().map(|name| name.to_string()).collect(),
            owned: seat.owned.iter().cloned().collect(),
            generation: seat.generation,
            rack: settings.rack.clone(),
            ..Default::default()
        };
        let protocols = settings.assignors.iter().map(|assignor| {
            let user_data =
                leader::guarded(&**assignor, || assignor.user_data(&self.previous.0, self.previous.1))?;
            let metadata = formats::write_subscription(Subscriber { user_data, ..member.clone() });
            Ok(JoinGroupRequestProtocol { name: assignor.name().into(), metadata })
        });
        Ok(JoinGroupRequest {
            group_id: settings.id.to_string(),
            session_timeout_ms: millis(settings.session_timeout),
            rebalance_timeout_ms: millis(settings.rebalance_timeout()),
            member_id: seat.member_id.clone(),
            group_instance_id: settings.instance_id.clone(),
            protocol_type: PROTOCOL_TYPE.into(),
            protocols: protocols.collect::<Result<_, Error>>()?,
            reason: None,
        })
    }

    fn handle_join(
        &mut self,
        response: JoinGroupResponse,
        sent_at: Instant,
        common: &mut Common,
        turn: &mut Turn<'_>,
    ) -> Result<State, Error> {
        let JoinGroupResponse { error_code, member_id, generation_id, leader, protocol_name, .. } = response;
        if error_code == ErrorCode::MEMBER_ID_REQUIRED {
            common.seat.member_id = member_id;
            return Ok(State::Joining(None));
        } else if error_code != ErrorCode::NONE {
            common.coordinator.back_off(turn);
            return handle_refusal(error_code, common, turn);
        }
        let (assignor, leads) = (protocol_name.unwrap_or_default(), leader == member_id);
        (common.seat.member_id, common.seat.generation) = (member_id, generation_id);
        common.seat.confirm(sent_at, common.settings.session_timeout, false, &common.settings);
        let (group, member) = (&*common.settings.id, &common.seat.member_id);
        tracing::info!(group, member, generation = generation_id, assignor, leads, "a member has joined");
        let members = leader::read_members(response.members);
        common.catalog.set_others(leader::topics_of(&members));
        if !leads {
            return Ok(State::Syncing(sync_request(&assignor, Vec::new(), common), None));
        }
        common.catalog.keep_recent(turn);
        Ok(State::Assigning { assignor, members, skips: response.skip_assignment })
    }

    fn sync(&mut self, common: &mut Common, turn: &mut Turn<'_>) -> Result<Option<State>, Error> {
        loop {
            let State::Syncing(request, under_way) = &mut self.state else { return Ok(None) };
            let Some(asked) = under_way else {
                let Some(address) = common.coordinator.find(turn)? else { return Ok(None) };
                let (request, terms) = (std::mem::take(request), self.held(3, common));
                let asked = common.coordinator.ask(address, request.clone(), terms, terms.wait, turn);
                self.state = State::Syncing(request, Some(asked));
                continue;
            };
            let sent_at = asked.sent_at;
            let Some(result) = common.coordinator.take(asked, |it| it.error_code, turn) else {
                return Ok(None);
            };
            *under_way = None;
            match result {
                Ok(response) => return self.handle_sync(&response, sent_at, common, turn).map(Some),
                // A new coordinator may not know this generation, and would expel us for naming it.
                Err(error) if error.is_retriable() && !was_held(sent_at, common, turn) => {
                    return Ok(Some(rejoin(error, common)));
                }
                Err(error) => self.handle_failure(error, sent_at, common, turn)?,
            }
        }
    }

    fn handle_sync(
        &mut self,
        response: &SyncGroupResponse,
        sent_at: Instant,
        common: &mut Common,
        turn: &mut Turn<'_>,
    ) -> Result<State, Error> {
        if response.error_code != ErrorCode::NONE {
            return handle_refusal(response.error_code, common, turn);
        }
        let Common { seat, settings, coordinator, catalog, .. } = common;
        let (partitions, sizes) = formats::read_assignment(&response.assignment).map_err(|problem| {
            let words = format!("the leader's assignment cannot be read: {problem}");
            coordinator.error(ErrorCode::INCONSISTENT_GROUP_PROTOCOL, Some(&words))
        })?;
        seat.confirm(sent_at, settings.session_timeout, true, settings);
        if let Some(sizes) = sizes.filter(|_| !self.lead.as_ref().is_some_and(|lead| lead.has_assigned)) {
            self.lead = Some(Lead::inherit(sizes, catalog));
            turn.cluster.turn_again();
        }
        // A static member that comes back with other topics is given its old share until it joins again.
        let is_foreign = partitions.iter().any(|partition| !self.topics.contains(&partition.topic));
        let is_ours = |it: &&TopicPartition| it.partition >= 0 && self.topics.contains(&it.topic);
        seat.assign(partitions.iter().filter(is_ours).cloned());
        (self.previous, self.catalog_version) = ((partitions, seat.generation), 0);
        if settings.is_cooperative() {
            seat.pulse.expect_news(settings.heartbeat_interval(), turn.alarm.now);
        }
        self.heartbeat_at = seat.pulse.next(sent_at, settings.heartbeat_interval());
        // Others wait for what we claimed and did not get, and have it once we join again (KIP-429).
        let must_let_go = !std::mem::take(&mut self.claimed).is_subset(&seat.assigned);
        Ok(if must_let_go || is_foreign {
            rejoin("it has partitions to hand over", common)
        } else {
            State::Stable
        })
    }

    fn send_heartbeat(&mut self, common: &mut Common, turn: &mut Turn<'_>) -> Result<(), Error> {
        let Common { seat, settings, coordinator, .. } = common;
        let is_needed = match self.state {
            State::Out | State::Leaving(..) => false,
            State::Joining(_) => !seat.owned.is_empty(),
            _ => true,
        };
        if !is_needed
            || seat.generation < 0
            || self.heartbeat.is_some()
            || !seat.nudged && !turn.alarm.passed(self.heartbeat_at)
        {
            return Ok(());
        }
        let Some(address) = coordinator.find(turn)? else { return Ok(()) };
        let request = HeartbeatRequest {
            group_id: settings.id.to_string(),
            generation_id: seat.generation,
            member_id: seat.member_id.clone(),
            group_instance_id: settings.instance_id.clone(),
        };
        let asked = coordinator.ask(address, request, Terms::default(), settings.session_timeout / 3, turn);
        (self.heartbeat, seat.nudged) = (Some((asked, seat.generation)), false);
        self.take_heartbeat(common, turn)
    }

    fn take_heartbeat(&mut self, common: &mut Common, turn: &mut Turn<'_>) -> Result<(), Error> {
        self.heartbeat.take_if(|(_, generation)| *generation != common.seat.generation);
        let Some((asked, _)) = &mut self.heartbeat else { return Ok(()) };
        let Some(result) = common.coordinator.take(asked, |it| it.error_code, turn) else { return Ok(()) };
        let (sent_at, settings) = (asked.sent_at, &common.settings);
        self.heartbeat = None;
        let code = match result {
            Ok(response) => response.error_code,
            Err(error) => return if error.is_retriable() { Ok(()) } else { Err(error) },
        };
        self.heartbeat_at = common.seat.pulse.next(sent_at, settings.heartbeat_interval());
        if matches!(code, ErrorCode::NONE | ErrorCode::REBALANCE_IN_PROGRESS) {
            // A coordinator that waits for our sync says nothing of it, and drops us when its patience ends.
            let is_calm = code == ErrorCode::NONE && matches!(self.state, State::Stable);
            common.seat.confirm(sent_at, settings.session_timeout, is_calm, settings);
        }
        match (code, &self.state) {
            (ErrorCode::NONE, _) | (ErrorCode::ILLEGAL_GENERATION, State::Joining(_)) => {}
            (ErrorCode::REBALANCE_IN_PROGRESS, state) if !matches!(state, State::Stable) => {}
            _ => {
                let next = handle_refusal(code, common, turn)?;
                self.enter(next, common);
            }
        }
        Ok(())
    }
}

fn was_held(sent_at: Instant, common: &Common, turn: &Turn<'_>) -> bool {
    turn.alarm.now >= sent_at + common.settings.session_timeout / 2
}

/// What follows an answer that neither succeeds nor is worth repeating.
fn handle_refusal(code: ErrorCode, common: &mut Common, turn: &mut Turn<'_>) -> Result<State, Error> {
    match code {
        ErrorCode::REBALANCE_IN_PROGRESS => {}
        ErrorCode::ILLEGAL_GENERATION | ErrorCode::UNKNOWN_MEMBER_ID => {
            turn.cluster.surroundings.reached(Branch::MemberExpelled);
            common.seat.expel();
            if code == ErrorCode::UNKNOWN_MEMBER_ID {
                common.seat.member_id.clear();
            }
        }
        _ => return Err(common.coordinator.error(code, None)),
    }
    Ok(rejoin(code, common))
}

fn rejoin(reason: impl std::fmt::Display, common: &Common) -> State {
    tracing::info!(group = &*common.settings.id, %reason, "a member is joining");
    State::Preparing
}

fn sync_request(
    assignor: &str,
    assignments: Vec<SyncGroupRequestAssignment>,
    common: &Common,
) -> SyncGroupRequest {
    SyncGroupRequest {
        group_id: common.settings.id.to_string(),
        generation_id: common.seat.generation,
        member_id: common.seat.member_id.clone(),
        group_instance_id: common.settings.instance_id.clone(),
        protocol_type: Some(PROTOCOL_TYPE.into()),
        protocol_name: Some(assignor.into()),
        assignments,
    }
}

/// Returns whether it is over, one way or another.
fn leave(
    deadline: Instant,
    asked: &mut Option<Asked<LeaveGroupRequest>>,
    common: &mut Common,
    turn: &mut Turn<'_>,
) -> bool {
    let Common { seat, settings, coordinator, .. } = common;
    if seat.member_id.is_empty() || seat.wish == (Wish::Out { keeps_place: true }) {
        return true;
    }
    let request = || {
        let (member_id, group_instance_id) = (seat.member_id.clone(), settings.instance_id.clone());
        let members = vec![MemberIdentity { member_id: member_id.clone(), group_instance_id, reason: None }];
        LeaveGroupRequest { group_id: settings.id.to_string(), member_id, members }
    };
    coordinator.tell(asked, request, |response| response.error_code, deadline, turn)
}
