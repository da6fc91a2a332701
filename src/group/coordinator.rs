//! Finds a group's coordinator, and finds it again whenever it fails to answer as one.
//!
//! ```text
//! unknown ──FindCoordinator──▶ known ──a lost connection, silence, or NOT_COORDINATOR──▶ unknown
//! ```

use std::sync::Arc;
use std::time::Duration;

use super::Turn;
use super::inquiry::Inquiry;
use crate::base::{Address, Branch, Error, ErrorCode, Instant, Pending};
use crate::cluster::{Call, Cluster, Coordinated, Metadata, RETRY, Target};
use crate::conn::{Answer, Purpose, Route, Terms};
use crate::wire::Request;
use crate::wire::find_coordinator::{FindCoordinatorRequest, FindCoordinatorResponse};

/// A member that cannot say goodbye is dropped when its session ends, so it does not try for long.
pub(super) const FAREWELL: Duration = Duration::from_secs(3);

/// How long after we have given up on a request it may still reach the coordinator.
pub(crate) const STRAY_LIFE: Duration = Duration::from_secs(300);

pub(super) struct Coordinator {
    group: Arc<str>,
    /// Tells this member's connections from those of others in the same client.
    number: u64,
    known: Option<Address>,
    /// Where the connections lead.
    last: Option<Address>,
    finding: Inquiry<Result<Address, Error>>,
    failures: u32,
    retry_at: Instant,
    /// What has last stood in the way.
    pub obstacle: Option<Error>,
}

/// A request that is under way.
pub(super) struct Asked<R: Request> {
    pub sent_at: Instant,
    pub may_have_left: bool,
    route: Route,
    deadline: Instant,
    answer: Pending<Answer<R::Response>>,
}

/// Hands a refusal over as its output, so that the router does not retry it unseen.
struct Search(Coordinated);

impl Call for Search {
    type Request = FindCoordinatorRequest;
    type Output = Result<Address, Error>;

    fn targets(&self) -> Vec<Target> {
        self.0.targets()
    }

    fn request(&self, parts: &[usize], metadata: &Metadata) -> FindCoordinatorRequest {
        self.0.request(parts, metadata)
    }

    fn answer(&self, parts: &[usize], response: FindCoordinatorResponse) -> Vec<Result<Self::Output, Error>> {
        self.0.answer(parts, response).into_iter().map(Ok).collect()
    }
}

impl Coordinator {
    pub fn new(group: Arc<str>, number: u64) -> Self {
        let (known, last, finding, failures, retry_at, obstacle) = Default::default();
        Self { group, number, known, last, finding, failures, retry_at, obstacle }
    }

    /// Its address, if a request may go to it now.
    pub fn find(&mut self, turn: &mut Turn<'_>) -> Result<Option<Address>, Error> {
        if !turn.alarm.passed(self.retry_at) {
            return Ok(None);
        }
        if self.known.is_none() {
            let Some(found) = self.finding.poll(|| Search(Coordinated::Group(self.group.clone())), turn)
            else {
                return Ok(None);
            };
            let found = match found.flatten().inspect_err(|_| self.back_off(turn)) {
                Err(error) if error.is_retriable() => {
                    self.obstacle = Some(error);
                    return self.find(turn);
                }
                found => found?,
            };
            if self.last.as_ref().is_some_and(|last| *last != found) {
                turn.cluster.surroundings.reached(Branch::CoordinatorMoved);
                self.hang_up(turn.cluster);
            }
            tracing::debug!(group = &*self.group, broker = %found, "the coordinator is found");
            (self.last, self.known) = (Some(found.clone()), Some(found));
        }
        Ok(self.known.clone())
    }

    /// Sends a request, and gives up on it after `patience`. One that asks to be held has a
    /// connection apart, so that heartbeats and commits can pass it.
    pub fn ask<R: Request>(
        &self,
        address: Address,
        request: R,
        terms: Terms,
        patience: Duration,
        turn: &mut Turn<'_>,
    ) -> Asked<R> {
        let purpose =
            if terms.wait.is_zero() { Purpose::Group(self.number) } else { Purpose::Join(self.number) };
        let (route, now) = (Route { address, purpose }, turn.alarm.now);
        let answer = turn.cluster.connections.send(route.clone(), request, terms);
        Asked { sent_at: now, may_have_left: false, route, deadline: now + patience, answer }
    }

    /// Looks for it, and connects once when it is found.
    pub fn prepare(&mut self, purpose: fn(u64) -> Purpose, turn: &mut Turn<'_>) -> Result<(), Error> {
        if self.known.is_none()
            && let Some(address) = self.find(turn)?
        {
            self.dial(address, purpose, turn.cluster);
        }
        Ok(())
    }

    /// Makes one of its two connections ahead of need.
    pub fn dial(&self, address: Address, purpose: fn(u64) -> Purpose, cluster: &mut Cluster) {
        cluster.connections.dial(Route { address, purpose: purpose(self.number) });
    }

    /// The response, once there is one. If its `code` calls for a retry, that is the error.
    pub fn take<R: Request>(
        &mut self,
        asked: &mut Asked<R>,
        code: impl FnOnce(&R::Response) -> ErrorCode,
        turn: &mut Turn<'_>,
    ) -> Option<Result<R::Response, Error>> {
        asked.may_have_left |= turn.cluster.connections.is_ready(&asked.route);
        if turn.alarm.passed(asked.deadline) && asked.answer.is_waiting() {
            turn.cluster.surroundings.reached(Branch::CoordinatorSilent);
            let problem = format!("the coordinator has not answered a {:?} request", R::API);
            let error = Error::Connection { address: asked.route.address.clone(), problem: problem.into() };
            turn.cluster.connections.close(|route| *route == asked.route, |_| error.clone());
            turn.cluster.turn_again();
        }
        let result = asked.answer.try_take()?.and_then(|answer| {
            let code = code(&answer.body);
            if code.is_retriable() { Err(self.error(code, None)) } else { Ok(answer.body) }
        });
        match &result {
            Ok(_) => (self.failures, self.obstacle) = (0, None),
            Err(error) => {
                tracing::info!(group = &*self.group, request = ?R::API, %error, "a request to the coordinator has failed");
                let stays = error.code() == Some(ErrorCode::COORDINATOR_LOAD_IN_PROGRESS);
                self.known.take_if(|known| !stays && *known == asked.route.address);
                self.obstacle = Some(error.clone());
                self.back_off(turn);
            }
        }
        Some(result)
    }

    /// Repeats a request until it is answered, cannot be, or `deadline` has come. Returns whether it is over.
    pub fn tell<R: Request>(
        &mut self,
        under_way: &mut Option<Asked<R>>,
        request: impl Fn() -> R,
        code: fn(&R::Response) -> ErrorCode,
        deadline: Instant,
        turn: &mut Turn<'_>,
    ) -> bool {
        while !turn.alarm.passed(deadline) {
            let Some(asked) = under_way else {
                match self.find(turn) {
                    Ok(Some(address)) => {
                        *under_way = Some(self.ask(address, request(), Terms::default(), FAREWELL / 2, turn))
                    }
                    found => return found.is_err(),
                }
                continue;
            };
            match self.take(asked, code, turn) {
                Some(Err(error)) if error.is_retriable() => *under_way = None,
                answer => return answer.is_some(),
            }
        }
        true
    }

    pub fn back_off(&mut self, turn: &mut Turn<'_>) {
        self.failures = self.failures.saturating_add(1);
        self.retry_at = turn.alarm.now + RETRY.wait(self.failures, &mut turn.cluster.rng);
    }

    pub fn error(&self, code: ErrorCode, message: Option<&str>) -> Error {
        Error::broker(code, format_args!("group {:?}", self.group), message)
    }

    pub fn hang_up(&mut self, cluster: &mut Cluster) {
        if self.last.take().is_none() {
            return;
        }
        self.known = None;
        let own = [Purpose::Group(self.number), Purpose::Join(self.number)];
        let problem = || "it is no longer used as the coordinator".into();
        cluster.connections.close(
            |route| own.contains(&route.purpose),
            |route| Error::Connection { address: route.address.clone(), problem: problem() },
        );
        cluster.turn_again();
    }
}
