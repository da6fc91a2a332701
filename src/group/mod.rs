//! Consumer groups: finding the coordinator, membership under each protocol, locks, and stored offsets.
//!
//! Nothing here knows of fetching. A [`Group`] says which partitions to take and to give up, as
//! [`Duty`]s, and is told when they have been given up.

pub mod assignor;
mod catalog;
mod classic;
pub mod coordination;
mod coordinator;
mod formats;
mod inquiry;
mod leader;
mod offsets;
mod roster;
mod seat;
mod server_side;
mod settings;
mod share_member;
mod store;
mod warden;

use std::sync::Arc;
use std::time::Duration;

use catalog::Catalog;
pub use catalog::Subscription;
use classic::Classic;
use coordinator::Coordinator;
pub(crate) use coordinator::STRAY_LIFE;
pub(crate) use formats::read_assignment;
pub(crate) use offsets::{
    Attempt, LAST_WITH_NAMES, commit_request, fetch_request, read_commits, read_listed_offsets, read_offsets,
};
pub use offsets::{Commit, Committed};
use roster::Listed;
pub(crate) use seat::Duty;
use seat::{Seat, Wish};
use server_side::ServerSide;
pub use settings::GroupProtocol;
pub(crate) use settings::GroupSettings;
pub(crate) use share_member::ShareMember;
pub use store::{LoadOffsets, OffsetStore, StoreOffsets};
use warden::Warden;

use crate::base::{Alarm, Error, Membership, TopicPartition};
use crate::cluster::{Cluster, Router};
use crate::conn::Purpose;

/// What a machine has to work with in one turn of the engine.
pub(crate) struct Turn<'a> {
    pub cluster: &'a mut Cluster,
    pub router: &'a mut Router,
    pub alarm: &'a mut Alarm,
}

/// One consumer's dealings with its group. Until it subscribes, it only commits and loads offsets.
pub(crate) struct Group {
    common: Common,
    protocol: Protocol,
}

/// What both protocols work on.
struct Common {
    settings: Arc<GroupSettings>,
    coordinator: Coordinator,
    catalog: Catalog,
    seat: Seat,
    warden: Option<Warden>,
}

enum Protocol {
    Classic(Box<Classic>),
    ServerSide(Box<ServerSide>),
    Listed(Box<Listed>),
    /// It wants what it was told to, and has looked at this version of the catalog.
    ByHand(u64),
}

impl Group {
    pub fn new(settings: Arc<GroupSettings>, number: u64) -> Self {
        let (coordinator, warden) =
            (Coordinator::new(settings.id.clone(), number), settings.locks.clone().map(Warden::new));
        let common = Common { settings, coordinator, catalog: Catalog::default(), seat: Seat::new(), warden };
        Self { common, protocol: Protocol::ByHand(0) }
    }

    /// Joins the group, or changes what it asks the group for.
    pub fn subscribe(&mut self, subscription: Subscription) {
        if self.is_out() {
            self.protocol = match self.common.settings.protocol {
                _ if subscription.is_by_hand() => Protocol::ByHand(0),
                GroupProtocol::Classic => Protocol::Classic(Box::default()),
                GroupProtocol::Consumer => Protocol::ServerSide(Box::default()),
                GroupProtocol::Roster => Protocol::Listed(Box::default()),
            };
            self.common.seat.set_coordinated(self.is_coordinated());
        }
        self.common.catalog.subscribe(subscription);
        self.common.seat.wish = Wish::In;
    }

    fn is_coordinated(&self) -> bool {
        matches!(self.protocol, Protocol::Classic(_) | Protocol::ServerSide(_))
    }

    /// Gives up every partition, then leaves. With `may_return`, a static member keeps its place.
    pub fn leave(&mut self, may_return: bool) {
        if self.common.seat.wish == Wish::In {
            self.common.seat.assign([]);
            self.common.seat.wish =
                Wish::Out { keeps_place: may_return && self.common.settings.instance_id.is_some() };
        }
    }

    /// Whether it is not a member, and has nothing more to say to the coordinator.
    pub fn is_out(&self) -> bool {
        self.common.seat.wish != Wish::In
            && match &self.protocol {
                Protocol::Classic(classic) => classic.is_out(),
                Protocol::ServerSide(server_side) => server_side.is_out(),
                Protocol::Listed(_) | Protocol::ByHand(_) => true,
            }
            && self.common.warden.as_ref().is_none_or(Warden::is_idle)
    }

    /// An error is final: the group will not have this member.
    pub fn step(&mut self, turn: &mut Turn<'_>) -> Result<(), Error> {
        if self.is_out() {
            return Ok(());
        }
        self.advance(turn).inspect_err(|_| {
            self.common.seat.expel();
            self.leave(true);
            turn.cluster.turn_again();
        })
    }

    /// Finds the coordinator and connects to it, for a subscription whose topics are still being looked for.
    pub fn prepare(&mut self, turn: &mut Turn<'_>) -> Result<(), Error> {
        let purpose = match self.common.settings.protocol {
            GroupProtocol::Classic if self.is_out() => Purpose::Join,
            GroupProtocol::Consumer if self.is_out() => Purpose::Group,
            _ => return Ok(()),
        };
        self.common.coordinator.prepare(purpose, turn)
    }

    fn advance(&mut self, turn: &mut Turn<'_>) -> Result<(), Error> {
        let common = &mut self.common;
        if let Some(warden) = &mut common.warden {
            warden.step(common.seat.wish == Wish::In, &common.settings, turn)?;
        }
        common.catalog.step(turn)?;
        match &mut self.protocol {
            Protocol::Classic(classic) => classic.step(common, turn),
            Protocol::ServerSide(server_side) => server_side.step(common, turn),
            Protocol::Listed(listed) => listed.step(common, turn),
            Protocol::ByHand(version) => {
                if std::mem::replace(version, common.catalog.version) != common.catalog.version {
                    common.seat.assign(common.catalog.chosen());
                }
                Ok(())
            }
        }
    }

    /// With locks, what the seat grants waits for its lock, and need not be given up until it has had it.
    pub fn next_duty(&mut self, turn: &mut Turn<'_>) -> Option<Duty> {
        let Common { seat, warden, .. } = &mut self.common;
        let Some(warden) = warden else { return seat.next_duty(turn.alarm) };
        if let Some(recall) = warden.next_recall() {
            return Some(recall);
        }
        let Some(mut duty) = seat.next_duty(turn.alarm) else {
            return warden.next_grant(turn.cluster.surroundings.host.uptime());
        };
        match &mut duty {
            Duty::Grant(partitions) => warden.want(std::mem::take(partitions)),
            Duty::Revoke(partitions) | Duty::Doubt(partitions) | Duty::Lose(partitions) => {
                for partition in Vec::from_iter(partitions.extract_if(.., |it| warden.token(it).is_none())) {
                    warden.release(&partition);
                    seat.release(&partition);
                }
            }
        }
        Some(duty)
    }

    /// Says that partitions which were to be given up have been.
    pub fn released(&mut self, partition: &TopicPartition) {
        self.common.seat.release(partition);
        self.common.warden.iter_mut().for_each(|warden| warden.release(partition));
    }

    pub fn membership(&self) -> Membership {
        let Common { seat, settings, .. } = &self.common;
        let instance_id = settings.instance_id.clone().filter(|_| !seat.member_id.is_empty());
        Membership { id: seat.member_id.clone(), generation: seat.generation, instance_id }
    }

    /// Whether `known` is still what [`membership`](Self::membership) would give.
    pub fn is_member(&self, known: &Membership) -> bool {
        (known.generation, &known.id) == (self.common.seat.generation, &self.common.seat.member_id)
    }

    /// The fencing token of a partition that has been granted, or zero.
    pub fn token(&self, partition: &TopicPartition) -> u64 {
        self.common.warden.as_ref().and_then(|warden| warden.token(partition)).unwrap_or(0)
    }

    /// When the locks may end, on the host's clock.
    pub fn deadline(&self) -> Option<Duration> {
        self.common.warden.as_ref()?.deadline()
    }

    /// Says that the deadline has been found passed.
    pub fn lapse(&mut self) {
        self.common.warden.iter_mut().for_each(Warden::lapse);
    }

    /// Whether a commit is refused once another member owns its partition.
    pub fn fences_commits(&self) -> bool {
        let Some(store) = &self.common.settings.store else { return self.is_coordinated() };
        self.common
            .warden
            .as_ref()
            .and_then(Warden::session)
            .is_some_and(|session| store.is_fenced_by(&**session))
    }

    /// Closes its connections.
    pub fn hang_up(&mut self, cluster: &mut Cluster) {
        self.common.coordinator.hang_up(cluster);
    }
}
