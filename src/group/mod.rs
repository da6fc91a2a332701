//! Consumer groups: finding the coordinator, membership under either protocol, and stored offsets.
//!
//! Nothing here knows of fetching. A [`Group`] says which partitions to take and to give up, as
//! [`Duty`]s, and is told when they have been given up.

pub mod assignor;
mod catalog;
mod classic;
mod coordinator;
mod formats;
mod inquiry;
mod leader;
mod offsets;
mod seat;
mod server_side;
mod settings;
mod store;

use std::sync::Arc;

use catalog::Catalog;
pub use catalog::Subscription;
use classic::Classic;
use coordinator::Coordinator;
pub(crate) use offsets::Attempt;
pub use offsets::{Commit, Committed};
pub(crate) use seat::Duty;
use seat::{Seat, Wish};
use server_side::ServerSide;
pub use settings::GroupProtocol;
pub(crate) use settings::GroupSettings;
pub use store::{LoadOffsets, OffsetStore, StoreOffsets};

use crate::base::{Alarm, Error, TopicPartition};
use crate::cluster::{Cluster, Router};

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
}

enum Protocol {
    Classic(Box<Classic>),
    ServerSide(Box<ServerSide>),
}

impl Group {
    pub fn new(settings: Arc<GroupSettings>, number: u64) -> Self {
        let protocol = match settings.protocol {
            GroupProtocol::Classic => Protocol::Classic(Box::default()),
            GroupProtocol::Consumer => Protocol::ServerSide(Box::default()),
        };
        let coordinator = Coordinator::new(settings.id.clone(), number);
        Self {
            common: Common { settings, coordinator, catalog: Catalog::default(), seat: Seat::new() },
            protocol,
        }
    }

    /// Joins the group, or changes what it asks the group for.
    pub fn subscribe(&mut self, subscription: Subscription) {
        self.common.catalog.subscribe(subscription);
        self.common.seat.wish = Wish::In;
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
            }
    }

    /// An error is final: the group will not have this member.
    pub fn step(&mut self, turn: &mut Turn<'_>) -> Result<(), Error> {
        if self.is_out() {
            return Ok(());
        }
        let common = &mut self.common;
        let stepped = common.catalog.step(turn).and_then(|()| match &mut self.protocol {
            Protocol::Classic(classic) => classic.step(common, turn),
            Protocol::ServerSide(server_side) => server_side.step(common, turn),
        });
        stepped.inspect_err(|_| {
            self.common.seat.expel();
            self.leave(true);
            turn.cluster.turn_again();
        })
    }

    pub fn next_duty(&mut self, alarm: &mut Alarm) -> Option<Duty> {
        self.common.seat.next_duty(alarm)
    }

    /// Says that partitions which were to be given up have been.
    pub fn released(&mut self, partition: &TopicPartition) {
        self.common.seat.release(partition);
    }

    /// Closes its connections.
    pub fn hang_up(&mut self, cluster: &mut Cluster) {
        self.common.coordinator.hang_up(cluster);
    }
}
