//! Membership of a share group (KIP-932).
//!
//! ```text
//! epoch 0 ──an answer──▶ a member ──fenced, or an answer lost──▶ epoch 0
//! ```
//!
//! Partitions are shared and not owned, so nothing is handed over, and joining again costs nothing.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::Turn;
use super::coordinator::{Asked, Coordinator, FAREWELL};
use super::seat::Pulse;
use crate::base::{Error, ErrorCode, Instant, Uuid};
use crate::conn::Terms;
use crate::wire::share_group_heartbeat::{
    ShareGroupHeartbeatRequest as Heartbeat, ShareGroupHeartbeatResponse,
};

/// A heartbeat with no answer by then is sent again. A default broker's session is 45 s.
const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct ShareMember {
    pub id: String,
    pub assignment: BTreeSet<(Uuid, i32)>,
    group: Arc<str>,
    topics: Vec<String>,
    epoch: i32,
    coordinator: Coordinator,
    asked: Option<Asked<Heartbeat>>,
    pulse: Pulse,
    due: Instant,
    leave_by: Option<Instant>,
}

impl ShareMember {
    pub fn new(group: Arc<str>, topics: Vec<String>, number: u64, turn: &mut Turn<'_>) -> Self {
        // Kafka 4.1 reads it as a UUID in base64.
        let id = format!("{:021x}A", turn.cluster.rng.u128(..1 << 84));
        let (coordinator, (assignment, epoch, asked, pulse, due, leave_by)) =
            (Coordinator::new(group.clone(), number), Default::default());
        Self { id, assignment, group, topics, epoch, coordinator, asked, pulse, due, leave_by }
    }

    /// Returns whether the assignment has changed. An error is final.
    pub fn step(&mut self, turn: &mut Turn<'_>) -> Result<bool, Error> {
        let mut has_changed = false;
        loop {
            let Some(asked) = &mut self.asked else {
                let address =
                    turn.alarm.passed(self.due).then(|| self.coordinator.find(turn)).transpose()?.flatten();
                let Some(address) = address else { return Ok(has_changed) };
                let subscribed_topic_names = (self.epoch == 0).then(|| self.topics.clone());
                let request =
                    Heartbeat { subscribed_topic_names, ..request(&self.group, &self.id, self.epoch) };
                self.asked = Some(self.coordinator.ask(address, request, Terms::default(), PATIENCE, turn));
                continue;
            };
            let Some(result) = self.coordinator.take(asked, |it| it.error_code, turn) else {
                return Ok(has_changed);
            };
            self.asked = None;
            match result {
                Ok(response) => has_changed |= self.handle(response, turn)?,
                Err(error) if error.is_retriable() => self.epoch = 0,
                Err(error) => return Err(error),
            }
        }
    }

    fn handle(&mut self, response: ShareGroupHeartbeatResponse, turn: &mut Turn<'_>) -> Result<bool, Error> {
        match response.error_code {
            ErrorCode::NONE => {}
            ErrorCode::FENCED_MEMBER_EPOCH | ErrorCode::UNKNOWN_MEMBER_ID | ErrorCode::GROUP_ID_NOT_FOUND
                if self.epoch > 0 =>
            {
                self.epoch = 0;
                self.coordinator.back_off(turn);
                return Ok(false);
            }
            code => return Err(self.coordinator.error(code, response.error_message.as_deref())),
        }
        let (interval, now) =
            (Duration::from_millis(response.heartbeat_interval_ms.max(20) as u64), turn.alarm.now);
        if std::mem::replace(&mut self.epoch, response.member_epoch) != response.member_epoch {
            self.pulse.expect_news(interval, now);
        }
        self.due = self.pulse.next(now, interval);
        let Some(assignment) = response.assignment else { return Ok(false) };
        let topics = assignment.topic_partitions.into_iter();
        self.assignment = topics.flat_map(|it| std::iter::repeat(it.topic_id).zip(it.partitions)).collect();
        Ok(true)
    }

    /// What keeps it out of the group, if it has no partitions to go on with.
    pub fn obstacle(&self) -> Option<&Error> {
        self.coordinator.obstacle.as_ref().filter(|_| self.assignment.is_empty())
    }

    /// Returns whether that is over, one way or another.
    pub fn leave(&mut self, turn: &mut Turn<'_>) -> bool {
        if self.leave_by.is_none() {
            self.asked = None;
        }
        let (deadline, request) =
            (*self.leave_by.get_or_insert(turn.alarm.now + FAREWELL), || request(&self.group, &self.id, -1));
        let is_over = self.coordinator.tell(&mut self.asked, request, |it| it.error_code, deadline, turn);
        if is_over {
            self.leave_by = Some(Instant::ZERO);
            self.coordinator.hang_up(turn.cluster);
        }
        is_over
    }
}

fn request(group: &str, id: &str, member_epoch: i32) -> Heartbeat {
    Heartbeat { group_id: group.into(), member_id: id.into(), member_epoch, ..Default::default() }
}
