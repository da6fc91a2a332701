//! The operating system's clocks, randomness and certificate store.

use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::time::{Duration, SystemTime};

use crate::base::{Host, Instant};

/// The ordinary [`Host`]: the system's wall clock and randomness, and standard error for last words.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemHost;

impl Host for SystemHost {
    #[inline]
    fn unix_millis(&self) -> i64 {
        #[cfg(all(target_os = "linux", feature = "burst-clock"))]
        return super::burst_clock::unix_millis(read_wall_clock);
        #[cfg(not(all(target_os = "linux", feature = "burst-clock")))]
        read_wall_clock()
    }

    fn uptime(&self) -> Duration {
        // Unlike the usual one, this clock goes on while the machine is suspended.
        #[cfg(all(target_os = "linux", feature = "burst-clock"))]
        return rustix::time::clock_gettime(rustix::time::ClockId::Boottime).try_into().unwrap_or_default();
        #[cfg(not(all(target_os = "linux", feature = "burst-clock")))]
        {
            static ORIGIN: std::sync::LazyLock<std::time::Instant> =
                std::sync::LazyLock::new(std::time::Instant::now);
            ORIGIN.elapsed()
        }
    }

    fn seed(&self) -> u64 {
        RandomState::new().hash_one(())
    }

    fn report_loss(&self, message: &str) {
        if tracing::enabled!(tracing::Level::WARN) {
            tracing::warn!("{message}");
        } else {
            _ = writeln!(std::io::stderr(), "kafka-sansio: {message}");
        }
    }
}

/// [`SystemHost`], with what an adapter knows of its runtime.
#[cfg(any(feature = "tokio", feature = "blocking"))]
pub(super) struct AdapterHost {
    pub detached: bool,
    pub yield_now: fn() -> super::driver::BoxFuture<()>,
}

#[cfg(any(feature = "tokio", feature = "blocking"))]
impl Host for AdapterHost {
    fn unix_millis(&self) -> i64 {
        SystemHost.unix_millis()
    }

    fn uptime(&self) -> Duration {
        SystemHost.uptime()
    }

    fn seed(&self) -> u64 {
        SystemHost.seed()
    }

    fn report_loss(&self, message: &str) {
        SystemHost.report_loss(message);
    }

    fn is_detached(&self) -> bool {
        self.detached
    }

    fn yield_now(&self) -> super::driver::BoxFuture<()> {
        (self.yield_now)()
    }
}

fn read_wall_clock() -> i64 {
    let elapsed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    elapsed.as_secs() as i64 * 1000 + i64::from(elapsed.subsec_millis())
}

/// Reads the system's monotonic clock as the engine's [`Instant`].
#[derive(Clone, Copy, Debug)]
pub struct Clock(std::time::Instant);

impl Clock {
    /// A clock whose origin is now.
    pub fn start() -> Self {
        Self(std::time::Instant::now())
    }

    /// The present.
    pub fn now(&self) -> Instant {
        Instant::ZERO + self.0.elapsed()
    }

    /// How long to sleep for a deadline. It is zero if that has passed.
    pub fn until(&self, deadline: Instant) -> Duration {
        deadline - self.now()
    }
}

#[cfg(feature = "tls")]
impl crate::link::Tls {
    /// Trusts the certificate authorities that the operating system does. It reads them from disk.
    pub fn from_platform_roots() -> Result<Self, crate::base::Error> {
        Self::trusting(rustls_native_certs::load_native_certs().certs)
    }
}
