//! The real-Kafka suite. `cargo xtask kafka test` runs it; see docs/testing.md.

#[path = "../../../tests/scenarios/mod.rs"]
mod scenarios;

mod interop;
mod others;
mod own_cluster;

use scenarios::Bed;
use tokio::runtime::Builder;

fn brokers() -> String {
    std::env::var("KSIO_TEST_BROKERS")
        .expect("KSIO_TEST_BROKERS names a cluster; `cargo xtask kafka test` starts one")
}

fn run(scenario: impl AsyncFn(&Bed)) {
    scenarios::on_tokio(Builder::new_multi_thread(), brokers(), scenario);
}

mod tokio_multi_thread {
    crate::scenario_tests!(crate::run);
}
