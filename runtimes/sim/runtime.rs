//! The simulation as the driver's runtime, so that the real driver and handles run in it.

use std::future::poll_fn;
use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use super::Simulator;
use crate::base::{Address, Branch, Host, Instant};
use crate::runtimes::driver::{BoxFuture, Runtime, Stream};
use crate::sim::network::PipeId;

pub struct Sleep {
    pub sim: Simulator,
    pub timer: (Instant, u64),
}

impl Future for Sleep {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let mut world = self.sim.world();
        if self.timer.0 <= world.now {
            return Poll::Ready(());
        }
        world.executor.set_timer(self.timer, Some(cx.waker().clone()));
        Poll::Pending
    }
}

impl Drop for Sleep {
    fn drop(&mut self) {
        self.sim.world().executor.set_timer(self.timer, None);
    }
}

impl Runtime for Simulator {
    fn spawn(&self, task: BoxFuture<()>) {
        self.world().executor.spawn(self.process, task);
    }

    /// Each job takes its own time, so that they finish out of order.
    fn spawn_blocking(&self, work: Box<dyn FnOnce() + Send>) {
        let duration = Duration::from_micros(self.world().rng.u64(..2000));
        let working = Self::sleep(self, duration);
        Self::spawn(self, async move {
            working.await;
            work();
        });
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<()> {
        Box::pin(Self::sleep(self, duration))
    }

    fn connect(&self, address: SocketAddr, _: Address) -> BoxFuture<io::Result<Box<dyn Stream>>> {
        let stream = SimStream { sim: self.clone(), pipe: self.world().network.connect(address) };
        Box::pin(async move {
            poll_fn(|cx| stream.sim.world().network.poll_connected(stream.pipe, cx)).await?;
            Ok(Box::new(stream) as _)
        })
    }

    fn now(&self) -> std::time::Instant {
        self.shared.origin + Self::now(self)
    }

    fn resolve(&self, address: Address) -> BoxFuture<io::Result<Vec<SocketAddr>>> {
        Box::pin(std::future::ready(Ok(vec![self.world().network.resolve(address)])))
    }

    fn is_usable_here(&self) -> bool {
        true
    }

    fn host(&self) -> impl Host {
        self.clone()
    }
}

impl Host for Simulator {
    fn unix_millis(&self) -> i64 {
        self.world().network.unix_millis()
    }

    fn uptime(&self) -> Duration {
        Self::now(self)
    }

    fn seed(&self) -> u64 {
        self.world().rng.u64(..)
    }

    fn report_loss(&self, message: &str) {
        self.world().losses.push(message.into());
    }

    fn reached(&self, branch: Branch) {
        if !matches!(
            branch,
            Branch::BufferFull | Branch::PrefetchFull | Branch::FetchRetried | Branch::BatchRetried
        ) {
            self.note(format_args!("process {}: {branch:?}", self.process));
        }
        *self.world().branches.entry(branch).or_default() += 1;
    }

    /// The work that calls for a yield takes time, or a loop that is always ready would stop the clock.
    fn yield_now(&self) -> BoxFuture<()> {
        Box::pin(self.sleep(Duration::from_micros(200)))
    }
}

struct SimStream {
    sim: Simulator,
    pipe: PipeId,
}

impl Stream for SimStream {
    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        self.sim.world().network.poll_read(self.pipe, cx, buffer)
    }

    fn poll_write(&mut self, cx: &mut Context<'_>, slices: &[IoSlice<'_>]) -> Poll<io::Result<usize>> {
        self.sim.world().network.poll_write(self.pipe, cx, slices)
    }
}

impl Drop for SimStream {
    fn drop(&mut self) {
        self.sim.world().network.close(self.pipe);
    }
}
