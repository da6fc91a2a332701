//! Managing a cluster: [`Admin`], and the types that its calls take and give.

mod acls;
mod brokers;
mod configs;
mod describe;
mod each;
mod group_offsets;
mod groups;
mod operation;
mod partitions;
mod quotas;
mod raw;
#[cfg(feature = "scram")]
mod scram;
mod tokens;
mod topics;
mod transactions;

use std::fmt;
use std::sync::Arc;

pub use acls::{Acl, AclFilter, AclOperation, AclPattern, AclPermission, AclResource};
pub use brokers::{Feature, LogDir, Quorum, QuorumMember, ReplicaLog};
pub use configs::{ConfigChange, ConfigEntry, ConfigResource, ConfigSource};
pub use describe::{BrokerDescription, ClusterDescription, PartitionDescription, TopicDescription};
pub(crate) use describe::{describe_cluster, describe_topic, list_topics};
pub use each::Each;
pub use group_offsets::GroupLag;
pub use groups::{GroupDescription, GroupKind, GroupListing, MemberDescription};
use operation::Operation;
pub(crate) use partitions::trim;
pub use partitions::{Election, Reassignment};
pub use quotas::{Quota, QuotaEntity};
pub use raw::RawRequest;
#[cfg(feature = "scram")]
pub use scram::{ScramCredential, ScramMechanism};
pub use tokens::{DelegationToken, NewToken};
pub use topics::NewTopic;
pub(crate) use topics::{create_topic, delete_topic};
pub use transactions::{ProducerState, TransactionDescription, TransactionListing};

use crate::base::{Error, Mailbox, Pending, Tether};
use crate::cluster::Letter;

/// Manages a cluster. [`Client::admin`](crate::Client::admin) gives it.
///
/// Each call starts at once, is retried for up to the [`operation_timeout`](crate::Config::operation_timeout),
/// and goes on if its [`Pending`] is dropped. A call about several things gives an [`Each`].
///
/// ```
/// use kafka_sansio::{NewTopic, Start};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let broker = kafka_sansio::sim::EmbeddedBroker::start()?;
/// let admin = kafka_sansio::tokio::connect(broker.bootstrap()).await?.admin();
/// admin.create_topics([NewTopic::new("orders"), NewTopic::new("refunds")]).await?.all()?;
/// admin.reset_group_offsets("billing", [(("orders", 0), Start::Beginning)]).await?.all()?;
/// for (partition, lag) in admin.group_lag("billing").await? {
///     println!("{partition} is {:?} behind", lag?.lag);
/// }
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Admin {
    letters: Mailbox<Letter>,
    /// It keeps the client alive.
    #[cfg_attr(not(feature = "scram"), expect(dead_code))]
    tether: Arc<Tether>,
}

impl Admin {
    pub(crate) fn new(letters: Mailbox<Letter>, tether: Arc<Tether>) -> Self {
        Self { letters, tether }
    }

    pub(crate) fn run<T: Send + 'static>(&self, operation: Operation<T>) -> Pending<T> {
        self.letters.start(|cluster, router, reply| operation.start(reply, cluster, router))
    }

    /// Runs an operation for each name.
    fn run_named<T: Send + 'static>(
        &self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
        operation: impl Fn(&str) -> Operation<T>,
    ) -> Pending<Each<String, T>> {
        self.run(each::each(names.into_iter().map(|name| (name.as_ref().into(), operation(name.as_ref())))))
    }
}

impl fmt::Debug for Admin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Admin").finish_non_exhaustive()
    }
}

/// Checks that texts fit the protocol's strings.
fn check_texts<'a>(what: &'static str, texts: impl IntoIterator<Item = &'a String>) -> Result<(), Error> {
    let fits = texts.into_iter().all(|text| text.len() <= i16::MAX as usize);
    Error::require(fits, what, "a name or value may have at most 32,767 bytes")
}

/// The protocol says -1 for a number that is not known.
fn known<T: Default + PartialOrd>(number: T) -> Option<T> {
    Some(number).filter(|number| *number >= T::default())
}

/// Declares an enum that is a byte on the wire.
macro_rules! coded {
    ($(#[$doc:meta])* $name:ident { $($code:literal $variant:ident $text:literal)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = $text] $variant,)*
            /// One that this client has no name for, by its code.
            Other(i8),
        }

        impl From<i8> for $name {
            fn from(code: i8) -> Self {
                match code {
                    $($code => Self::$variant,)*
                    _ => Self::Other(code),
                }
            }
        }

        impl From<$name> for i8 {
            fn from(value: $name) -> Self {
                match value {
                    $($name::$variant => $code,)*
                    $name::Other(code) => code,
                }
            }
        }
    };
}
use coded;
