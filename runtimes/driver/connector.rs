//! A runtime whose connections are made by the user's own code.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use super::{BoxFuture, Runtime, Stream};
use crate::base::{Address, Host};

type Connect = dyn Fn(Address) -> BoxFuture<io::Result<Box<dyn Stream>>> + Send + Sync;

#[derive(Clone)]
pub struct WithConnector<R> {
    pub runtime: R,
    pub connect: Arc<Connect>,
}

impl<R: Runtime> Runtime for WithConnector<R> {
    fn spawn(&self, task: BoxFuture<()>) {
        self.runtime.spawn(task);
    }

    fn spawn_blocking(&self, work: Box<dyn FnOnce() + Send>) {
        self.runtime.spawn_blocking(work);
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<()> {
        self.runtime.sleep(duration)
    }

    fn connect(&self, _: SocketAddr, broker: Address) -> BoxFuture<io::Result<Box<dyn Stream>>> {
        (self.connect)(broker)
    }

    fn now(&self) -> std::time::Instant {
        self.runtime.now()
    }

    /// A broker's name may mean nothing on this side of a tunnel, so it is not looked up.
    fn resolve(&self, address: Address) -> BoxFuture<io::Result<Vec<SocketAddr>>> {
        Box::pin(std::future::ready(Ok(vec![(Ipv4Addr::UNSPECIFIED, address.port()).into()])))
    }

    fn host(&self) -> impl Host {
        self.runtime.host()
    }
}
