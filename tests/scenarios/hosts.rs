//! Every way to run a client against real sockets.

#[path = "../../examples/event_loop.rs"]
#[allow(dead_code, reason = "only its event loop is used")]
pub mod event_loop;

use std::thread;
use std::time::{Duration, Instant};

use futures_util::future::{Either, select};
use kafka_sansio::blocking::Wait;
use kafka_sansio::run_loop::RunLoop;
use kafka_sansio::{Client, Config, Error};
use tokio::runtime::Builder;

use super::{Bed, Waiting};

#[derive(Clone, Copy)]
pub enum Host {
    TokioCurrentThread,
    TokioMultiThread,
    TokioOwnThread,
    Smol,
    AsyncStd,
    Blocking,
    /// The example's `mio` loop on one thread, the handles on another, and each job on a third.
    Bare,
}

/// Declares every scenario under every host. `$run` takes a [`Host`] and an `async fn(&Bed)`.
#[macro_export]
macro_rules! host_tests {
    ($run:expr) => {
        $crate::host_tests! { @ $run;
            tokio_current_thread TokioCurrentThread tokio_multi_thread TokioMultiThread tokio_own_thread TokioOwnThread
            on_smol Smol on_async_std AsyncStd blocking Blocking bare Bare
        }
    };
    (@ $run:expr; $($module:ident $host:ident)*) => {
        $(mod $module {
            use super::*;

            $crate::scenario_tests!(|scenario| $run(Host::$host, scenario));
        })*
    };
}

impl Host {
    pub fn run(self, bootstrap: String, scenario: impl AsyncFn(&Bed)) {
        let (start, sleep) = (Instant::now(), |duration| -> Waiting<()> {
            Box::pin(async move { _ = smol::Timer::after(duration).await })
        });
        let connect = Box::new(move |config| -> Waiting<_> { Box::pin(self.connect(config)) });
        let run_loop = Box::new(move |config| -> Waiting<_> { Box::pin(self.run_loop(config)) });
        let bed = Bed {
            bootstrap,
            connect,
            run_loop,
            sleep: Box::new(sleep),
            now: Box::new(move || start.elapsed()),
        };
        let limited = async {
            let ended = select(Box::pin(scenario(&bed)), sleep(Duration::from_secs(180))).await;
            assert!(matches!(ended, Either::Left(_)), "the scenario hangs");
        };
        match self {
            Self::TokioCurrentThread | Self::TokioOwnThread => {
                Builder::new_current_thread().enable_all().build().unwrap().block_on(limited)
            }
            Self::TokioMultiThread => {
                Builder::new_multi_thread().enable_all().build().unwrap().block_on(limited)
            }
            Self::Smol => smol::block_on(limited),
            Self::AsyncStd => async_std::task::block_on(limited),
            Self::Blocking | Self::Bare => limited.wait(),
        }
    }

    async fn run_loop(self, config: Config) -> Result<RunLoop, Error> {
        match self {
            Self::TokioCurrentThread | Self::TokioMultiThread | Self::TokioOwnThread => {
                kafka_sansio::tokio::run_loop(config).await
            }
            Self::Smol => kafka_sansio::smol::run_loop(config).await,
            Self::AsyncStd => kafka_sansio::async_std::run_loop(config).await,
            Self::Blocking => kafka_sansio::blocking::run_loop(config),
            Self::Bare => Ok(RunLoop::new(self.connect(config).await?, kafka_sansio::blocking::runtime())),
        }
    }

    async fn connect(self, config: Config) -> Result<Client, Error> {
        match self {
            Self::TokioCurrentThread | Self::TokioMultiThread => kafka_sansio::tokio::connect(config).await,
            Self::TokioOwnThread => {
                kafka_sansio::runtime::connect(kafka_sansio::tokio::own_thread(), config).await
            }
            Self::Smol => kafka_sansio::smol::connect(config).await,
            Self::AsyncStd => kafka_sansio::async_std::connect(config).await,
            Self::Blocking => kafka_sansio::blocking::connect(config),
            Self::Bare => {
                let (mut host, client) =
                    event_loop::EventLoop::new(config, |job| _ = thread::spawn(|| job.run())).unwrap();
                thread::spawn(move || while host.turn(Duration::MAX).unwrap() {});
                client.ready().await.map(|()| client)
            }
        }
    }
}
