//! TLS, against the embedded broker behind a terminator of the test's own.

use kafka_sansio::sim::EmbeddedBroker;
use kafka_sansio::tokio::connect;
use kafka_sansio::{Address, Config, Message, NodeId, Tls};
use tokio::net::{TcpListener, TcpStream};

use crate::rig::{P0, TOPIC, assert_says, take};
use crate::scenarios::certificates::{Authority, server_config};

/// A broker whose only advertised address takes TLS with `identity`.
async fn serve(identity: &str) -> EmbeddedBroker {
    let acceptor = tokio_rustls::TlsAcceptor::from(server_config(identity));
    let (broker, listener) =
        (EmbeddedBroker::start().unwrap(), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let plaintext = broker.bootstrap();
    broker.cluster(|cluster| {
        cluster.create_topic(TOPIC, 1);
        cluster.move_broker(NodeId(1), Address::new("localhost", listener.local_addr().unwrap().port()));
    });
    tokio::spawn(async move {
        while let Ok((outside, _)) = listener.accept().await {
            let (handshake, plaintext) = (acceptor.accept(outside), plaintext.clone());
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(
                    &mut handshake.await?,
                    &mut TcpStream::connect(plaintext).await?,
                )
                .await
            });
        }
    });
    broker
}

fn trusting(authority: &Authority, broker: &EmbeddedBroker) -> Config {
    Config::new(broker.bootstrap()).tls(Tls::from_ca_pem(authority.pem()).unwrap())
}

#[tokio::test]
async fn records_larger_than_any_tls_buffer_go_both_ways() {
    let authority = Authority::new();
    let broker = serve(&authority.issue("localhost", 2200)).await;
    let client = connect(trusting(&authority, &broker)).await.unwrap();
    let values = [1, 900_000, 16_384, 700_000]
        .map(|size| (0..size).map(|index| (index % 251) as u8).collect::<Vec<_>>());
    client
        .producer()
        .build()
        .unwrap()
        .topic(TOPIC)
        .enqueue_all(values.iter().map(Message::new))
        .await
        .unwrap();
    let records = take(&mut client.consumer().assign([P0]).await.unwrap(), 4).await;
    assert!(records.iter().map(|record| record.value().unwrap()).eq(&values));
    client.close().await.unwrap();
}

#[tokio::test]
async fn each_way_that_tls_fails_is_named() {
    let authority = Authority::new();
    let identities = [
        (Authority::new().issue("localhost", 2200), "certificate not trusted"),
        (authority.issue("localhost", 2001), "certificate expired"),
        (authority.issue("other.example", 2200), "wrong host name"),
    ];
    for (identity, words) in identities {
        let broker = serve(&identity).await;
        assert_says(connect(trusting(&authority, &broker)).await.unwrap_err(), &["localhost", words]);
    }
    assert_says(
        connect(serve(&authority.issue("localhost", 2200)).await.bootstrap()).await.unwrap_err(),
        &["TLS"],
    );
    assert_says(
        connect(trusting(&authority, &EmbeddedBroker::start().unwrap())).await.unwrap_err(),
        &["is this a TLS port?"],
    );
}

#[test]
fn a_bundle_is_read_as_editors_save_it_and_one_with_no_certificate_is_refused() {
    let pem = Authority::new().pem();
    assert_eq!(
        format!(
            "{:?}",
            Tls::from_ca_pem(format!("# ours\r\n\r\n{}\r\n", pem.replace('\n', "\r\n"))).unwrap()
        ),
        "Tls(1 roots)"
    );
    assert_says(Tls::from_ca_pem("nothing").unwrap_err(), &["no usable certificate"]);
}

#[tokio::test]
async fn a_self_signed_certificate_is_taken_only_if_it_is_a_root_and_in_date() {
    let [good, other, old] = [2200, 2200, 2001].map(Authority::self_signed);
    let open = async |identity: &str, root: &str| {
        let broker = serve(identity).await;
        connect(Config::new(broker.bootstrap()).tls(Tls::from_ca_pem(root).unwrap())).await
    };
    open(&good, &good).await.unwrap();
    assert_says(open(&good, &other).await.unwrap_err(), &["certificate not trusted"]);
    assert_says(open(&old, &old).await.unwrap_err(), &["certificate expired"]);
}
