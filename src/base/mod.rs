//! What every layer shares: time, ids, errors, buffers, and the few structures that threads share.

mod address;
mod branch;
mod code;
mod errand;
mod error;
mod events;
mod ids;
mod pending;
mod pool;
mod rope;
mod tether;
mod time;
mod topic_name;
mod wait;

pub use address::Address;
pub use branch::Branch;
pub use code::ErrorCode;
pub(crate) use errand::{Awaited, Errand};
pub use error::{Error, Limiter, Malformed, Outcome, PartitionProblem};
pub(crate) use events::EventLog;
pub use events::{ClientEvent, ClientEvents};
pub(crate) use ids::LeaderEpoch;
pub use ids::{Lease, NodeId, SocketId, TopicPartition, Uuid};
pub use pending::Pending;
pub(crate) use pending::{Reply, pending};
pub(crate) use pool::{Buffer, Pool};
pub(crate) use rope::{LARGEST_SEGMENT, Rope};
pub use tether::{Host, Job};
pub(crate) use tether::{Mailbox, Signal, Surroundings, Tether};
pub use time::Instant;
pub(crate) use time::{Alarm, Backoff, millis};
pub use topic_name::{check_topic_name, sanitize_topic_name};
pub(crate) use wait::{Place, WaitList, lock, poll_now};
