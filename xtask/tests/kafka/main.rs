//! The real-Kafka suite. `cargo xtask kafka test` runs it; see docs/testing.md.

#[path = "../../../tests/scenarios/mod.rs"]
mod scenarios;

#[path = "../../../tests/seeded/mod.rs"]
#[allow(dead_code, reason = "part of it is for the simulator")]
mod seeded;

mod admin;
mod coordination;
mod embedded;
mod groups;
mod interop;
mod kerberos;
mod observing;
mod others;
mod own_cluster;
mod own_cluster_admin;
mod own_cluster_faults;
mod own_cluster_old_brokers;
mod own_cluster_security;
mod own_cluster_soak;
mod own_cluster_transactions;
mod shares;

use scenarios::Bed;
use scenarios::hosts::Host;

fn brokers() -> String {
    std::env::var("KSIO_TEST_BROKERS")
        .expect("KSIO_TEST_BROKERS names a cluster; `cargo xtask kafka test` starts one")
}

fn run(scenario: impl AsyncFn(&Bed)) {
    Host::TokioMultiThread.run(brokers(), scenario);
}

host_tests!(|host: Host, scenario| host.run(brokers(), scenario));
