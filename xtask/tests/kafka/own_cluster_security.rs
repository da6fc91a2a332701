//! TLS, each SASL mechanism and a proxy, against a real broker's listeners.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant, UNIX_EPOCH};

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use futures_util::future::{join, join_all};
use kafka_sansio::admin::{NewToken, ScramCredential, ScramMechanism};
use kafka_sansio::sasl::Oidc;
use kafka_sansio::tokio::connect;
use kafka_sansio::{Client, ClientEvent, Config, Message, NewTopic, Properties, Sasl, Socks5, Tls};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::time::sleep;
use xtask::members::Process;
use xtask::release::{NEWEST, Release};

use crate::kerberos::Realm;
use crate::others::{kafka_tool, kafka_tool_at, pipe, program};
use crate::own_cluster::with_cluster;
use crate::scenarios::admin::{self, until};
use crate::scenarios::certificates::Authority;
use crate::scenarios::hosts::Host;
use crate::scenarios::identity_provider::IdentityProvider;
use crate::scenarios::{Bed, assert_says, numbers, take, unique_name, values};

const PLAINTEXT: &str = "127.0.0.1:29092";
const MUTUAL: &str = "localhost:29094";
const SASL_SSL: &str = "localhost:29095";
const SASL_PLAINTEXT: &str = "localhost:29096";
const SCRAM_USER: &str = "a,b=c";

fn listeners(folder: &Path) -> String {
    let (at, security) = (folder.display(), "org.apache.kafka.common.security");
    let logins = [
        ("plain", format!("{security}.plain.PlainLoginModule required user_ada=\"s3cret\"")),
        ("scram-sha-256", format!("{security}.scram.ScramLoginModule required")),
        ("scram-sha-512", format!("{security}.scram.ScramLoginModule required")),
        (
            "oauthbearer",
            format!(
                "{security}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub=\"broker\""
            ),
        ),
        (
            "gssapi",
            format!(
                "com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true isInitiator=false \
             keyTab=\"{at}/kafka.keytab\" principal=\"kafka/localhost@TEST\""
            ),
        ),
    ];
    let line = |listener: &str, (mechanism, login): &(&str, String)| {
        format!("listener.name.{listener}.{mechanism}.sasl.jaas.config={login};\n")
    };
    let logins = String::from_iter(logins.iter().map(|login| line("sasl_ssl", login)))
        + &line("sasl_plaintext", &logins[0]);
    let secure = format!("SSL://{MUTUAL},SASL_SSL://{SASL_SSL},SASL_PLAINTEXT://{SASL_PLAINTEXT}");
    format!(
        "listeners=PLAINTEXT://{PLAINTEXT},CONTROLLER://127.0.0.1:29142,{}\n\
         advertised.listeners=PLAINTEXT://{PLAINTEXT},{secure}\n\
         listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL,SASL_PLAINTEXT:SASL_PLAINTEXT\n\
         ssl.keystore.type=PEM\nssl.keystore.location={at}/broker.pem\nssl.truststore.type=PEM\nssl.truststore.location={at}/ca.pem\n\
         listener.name.ssl.ssl.client.auth=required\nconnections.max.reauth.ms=2500\ndelegation.token.secret.key=key\n\
         sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER,GSSAPI\n\
         listener.name.sasl_plaintext.sasl.enabled.mechanisms=PLAIN\n\
         sasl.kerberos.service.name=kafka\nsasl.kerberos.principal.to.local.rules=RULE:[1:$1]\n{logins}",
        secure.replace("localhost", "127.0.0.1")
    )
}

#[test]
fn every_way_to_connect_works_and_each_failure_is_named() {
    let (authority, folder) = (Authority::new(), xtask::shell::cache().join(unique_name()));
    fs::create_dir_all(&folder).unwrap();
    let files = [
        ("ca", authority.pem()),
        ("broker", authority.issue("localhost", 2200)),
        ("client", authority.issue("ada", 2200)),
    ];
    files.iter().for_each(|(name, pem)| fs::write(folder.join(format!("{name}.pem")), pem).unwrap());
    let (realm, tls) = (Realm::start(&folder, 29088), Tls::from_ca_pem(authority.pem()).unwrap());
    with_cluster(1, &listeners(&folder), async |_, bed| {
        sasl(bed, &authority, &tls).await;
        credentials_and_tokens(bed, &tls, &folder).await;
        own_rustls_configuration(&authority).await;
        client_certificates(&authority, &tls, &folder).await;
        files_of_other_clients(&folder).await;
        proxies(&tls).await;
        kerberos(&realm, &folder).await;
    });
    fs::remove_dir_all(folder).unwrap();
}

/// Sends and reads for `seconds`, in which no connection may fail.
async fn keep_busy(client: &Client, seconds: u64) {
    let (name, start, mut count) = (unique_name(), Instant::now(), 0);
    client.create_topic(NewTopic::new(&name).partitions(1)).await.unwrap();
    let (topic, mut consumer) = (
        client.producer().batch_records(5).build().unwrap().topic(&name),
        client.consumer().assign_all(&name).await.unwrap(),
    );
    while count == 0 || start.elapsed().as_secs() < seconds {
        topic.enqueue_all(numbers(count..count + 50).into_iter().map(Message::new)).await.unwrap();
        assert_eq!(values(&take(&mut consumer, 50).await), numbers(count..count + 50));
        count += 50;
    }
    assert_eq!(client.events().try_next(), None);
}

async fn refused(config: Config, words: &[&str]) {
    let start = Instant::now();
    assert_says(connect(config).await.unwrap_err(), words);
    assert!(start.elapsed() < Duration::from_secs(5));
}

/// One that the broker's validator for development takes.
fn unsigned_token() -> String {
    let now = UNIX_EPOCH.elapsed().unwrap().as_secs();
    let claims = format!(r#"{{"sub": "ada", "iat": {}, "exp": {}}}"#, now - 1, now + 6);
    format!("{}.{}.", BASE64.encode(r#"{"alg": "none"}"#), BASE64.encode(claims))
}

async fn credentials_and_tokens(bed: &Bed, tls: &Tls, folder: &Path) {
    let log_in = |sasl| connect(Config::new(SASL_SSL).tls(tls.clone()).sasl(sasl));
    let admin = log_in(Sasl::plain("ada", "s3cret")).await.unwrap().admin();
    let mut credentials =
        [ScramMechanism::Sha256, ScramMechanism::Sha512].map(|it| ScramCredential::new("bob", it));
    credentials[1].iterations = 5000;
    admin::values(admin.set_scram_credentials(credentials.clone().map(|it| (it, "pä55"))).await);
    let of_bob = async || {
        Vec::from_iter(
            admin.describe_scram_credentials().await.unwrap().into_iter().filter(|it| it.user == "bob"),
        )
    };
    until(bed, credentials.to_vec(), &of_bob).await;
    let theirs = kafka_tool(bed, "ConfigCommand", "--describe --user bob");
    assert_says(theirs, &["SCRAM-SHA-256=iterations=4096", "SCRAM-SHA-512=iterations=5000"]);
    for sasl in [Sasl::scram_sha_256, Sasl::scram_sha_512] {
        until(bed, true, async || log_in(sasl("bob", "pä55")).await.is_ok()).await;
    }
    admin::values(admin.delete_scram_credentials(credentials).await);
    until(bed, Vec::new(), &of_bob).await;

    let (hour, renewers) = (Duration::from_secs(3600), vec!["User:ada".into()]);
    let token = admin
        .create_token(NewToken { owner: Some("User:bob".into()), renewers, lifetime: Some(hour) })
        .await
        .unwrap();
    assert_eq!((&*token.owner, token.ends_at - token.issued_at), ("User:bob", 3_600_000));
    assert!(!format!("{token:?}").contains("hmac"));
    let described = async || admin.describe_tokens().await.unwrap().into_iter().find(|it| it.id == token.id);
    until(bed, Some(token.clone()), &described).await;
    let (file, module) =
        (folder.join("ada.properties"), "org.apache.kafka.common.security.plain.PlainLoginModule");
    let login = format!(r#"sasl.jaas.config={module} required username="ada" password="s3cret";"#);
    fs::write(&file, format!("security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n{login}")).unwrap();
    let arguments = format!("--describe --owner-principal User:bob --command-config {}", file.display());
    let row = format!("{} {} User:bob User:ada [User:ada]", token.id, BASE64_STANDARD.encode(token.hmac()));
    assert_says(kafka_tool_at(SASL_PLAINTEXT, "DelegationTokenCommand", &arguments), &[&row]);
    until(bed, true, async || log_in(token.sasl()).await.is_ok()).await;
    assert!(
        (60_000..3_000_000)
            .contains(&(admin.renew_token(token.hmac(), Some(hour / 60)).await.unwrap() - token.issued_at))
    );
    admin.expire_token(token.hmac(), None).await.unwrap();
    until(bed, None, &described).await;
    assert_says(
        bed.client().await.admin().create_token(NewToken::default()).await.unwrap_err(),
        &["may not manage"],
    );
}

async fn sasl(bed: &Bed, authority: &Authority, tls: &Tls) {
    let token = pipe(
        Release::get(NEWEST).unwrap().tool("Credentials").args([SASL_PLAINTEXT, SCRAM_USER, "s3cret"]),
        b"",
    );
    let ((id, hmac), provider) = (
        str::from_utf8(&token).unwrap().split_once(' ').unwrap(),
        IdentityProvider::start(unsigned_token, Some(authority)),
    );
    let oidc = |secret| {
        Oidc::new(&provider.url, "ada", secret)
            .trusting(tls.clone())
            .scope("a b&c")
            .extension("logicalCluster", "a")
            .into()
    };
    let mechanisms = |secret, hmac| {
        let by_password = [
            Sasl::plain("ada", secret),
            Sasl::scram_sha_256(SCRAM_USER, secret),
            Sasl::scram_sha_512(SCRAM_USER, secret),
        ];
        let by_token = [
            Sasl::delegation_token_sha_256(id, hmac),
            Sasl::delegation_token_sha_512(id, hmac),
            oidc(secret),
        ];
        by_password.into_iter().chain(by_token).map(|sasl| Config::new(SASL_SSL).tls(tls.clone()).sasl(sasl))
    };
    // The broker takes a moment to derive a new token's credentials.
    for config in mechanisms("s3cret", hmac).take(5) {
        until(bed, true, async || connect(config.clone()).await.is_ok()).await;
    }
    let busy = join_all(
        mechanisms("s3cret", hmac).map(async |config| keep_busy(&connect(config).await.unwrap(), 8).await),
    );
    let bare = Config::new(SASL_SSL).tls(tls.clone()).sasl(Sasl::scram_sha_512(SCRAM_USER, "s3cret"));
    let on_bare_core = std::thread::spawn(move || {
        Host::Bare
            .run(String::new(), async |bed| keep_busy(&(bed.connect)(bare.clone()).await.unwrap(), 6).await)
    });
    join(
        busy,
        join_all(mechanisms("wrong", "wrong").map(|config| refused(config, &["authentication failed"]))),
    )
    .await;
    on_bare_core.join().unwrap();

    let untrusted = Oidc::new(&provider.url, "ada", "s3cret");
    refused(Config::new(SASL_SSL).tls(tls.clone()).sasl(untrusted), &["token endpoint", "certificate"]).await;
    let forged = Sasl::oauth_bearer(|request| {
        request.answer(Ok::<_, &str>(kafka_sansio::sasl::Token::new("a.b.", Duration::MAX)))
    });
    refused(Config::new(SASL_SSL).tls(tls.clone()).sasl(forged), &["authentication failed", "invalid_token"])
        .await;
    refused(Config::new(SASL_PLAINTEXT), &["need SASL"]).await;
    refused(Config::new(SASL_SSL).tls(tls.clone()), &["need SASL"]).await;
    refused(
        Config::new(SASL_PLAINTEXT).sasl(Sasl::scram_sha_256("ada", "s3cret")),
        &["does not take SCRAM-SHA-256, but only PLAIN"],
    )
    .await;
    refused(Config::new(PLAINTEXT).sasl(Sasl::plain("ada", "s3cret")), &["does not use SASL"]).await;
}

#[allow(deprecated, reason = "the client uses ring too")]
async fn own_rustls_configuration(authority: &Authority) {
    let config = |trusted: &Authority| {
        let (mut roots, identity) = (rustls::RootCertStore::empty(), authority.issue("ada", 2200));
        roots.add(CertificateDer::from_pem_slice(trusted.pem().as_bytes()).unwrap()).unwrap();
        let chain = vec![CertificateDer::from_pem_slice(identity.as_bytes()).unwrap()];
        let key = PrivateKeyDer::from_pem_slice(identity.as_bytes()).unwrap();
        let own =
            rustls::ClientConfig::builder().with_root_certificates(roots).with_client_auth_cert(chain, key);
        Config::new(MUTUAL).tls(Tls::from_rustls(own.unwrap()))
    };
    keep_busy(&connect(config(authority)).await.unwrap(), 0).await;
    refused(config(&Authority::new()), &["certificate not trusted"]).await;
}

async fn client_certificates(authority: &Authority, tls: &Tls, folder: &Path) {
    let presenting = |pem: &str| Config::new(MUTUAL).tls(tls.clone().with_identity_pem(pem, pem).unwrap());
    for config in [
        Config::new(MUTUAL).tls(tls.clone()),
        presenting(&Authority::new().issue("ada", 2200)),
        presenting(&authority.issue("ada", 2001)),
    ] {
        refused(config, &["client certificate"]).await;
    }

    // The file is replaced under a client that is running: by a bad one, then by half of one.
    let (file, good) = (folder.join("rotating.pem"), authority.issue("ada", 2200));
    fs::write(&file, authority.issue("ada", 2001)).unwrap();
    let text = format!(
        "bootstrap.servers={MUTUAL}\nsecurity.protocol=SSL\nssl.ca.location={}/ca.pem\nssl.keystore.location={}",
        folder.display(),
        file.display()
    );
    let config = Properties::from_text(&text).unwrap().config().unwrap();
    let (mut host, client) =
        crate::scenarios::hosts::event_loop::EventLoop::new(config, kafka_sansio::engine::Job::run).unwrap();
    std::thread::spawn(move || while host.turn(Duration::MAX).unwrap() {});
    assert_says(client.ready().await.unwrap_err(), &["client certificate"]);
    for pem in [&good, &good[..100]] {
        fs::write(&file, pem).unwrap();
        sleep(Duration::from_millis(1500)).await;
        let name = unique_name();
        client.create_topic(NewTopic::new(&name).partitions(1)).await.unwrap();
        client.partition((&name, 0)).unwrap().append([Message::new("x")]).await.unwrap();
        take(&mut client.consumer().assign_all(&name).await.unwrap(), 1).await;
    }
    let mut events = client.events();
    assert!(
        std::iter::from_fn(|| events.try_next()).any(|event| matches!(event, ClientEvent::RenewalFailed(_)))
    );
}

/// Stores and keys as `openssl` and `keytool` write them.
async fn files_of_other_clients(folder: &Path) {
    let commands = [
        "openssl pkcs12 -export -in client.pem -out openssl.p12 -passout pass:s3cret",
        "openssl pkcs8 -topk8 -in client.pem -out locked.pem -passout pass:s3cret",
        "keytool -importkeystore -srckeystore openssl.p12 -srcstorepass s3cret -destkeystore keytool.p12 -deststorepass s3cret",
        "keytool -importcert -noprompt -file ca.pem -keystore trust.p12 -storepass s3cret",
        "keytool -importcert -noprompt -file ca.pem -keystore trust.jks -storepass s3cret -storetype JKS",
    ];
    for (program, arguments) in commands.map(|command| command.split_once(' ').unwrap()) {
        pipe(Command::new(program).args(arguments.split(' ')).current_dir(folder), b"");
    }
    let config = |text: &str| {
        let text = format!("bootstrap.servers={MUTUAL}\nsecurity.protocol=SSL\n{text}");
        Properties::from_text(&text.replace("=./", &format!("={}/", folder.display())))?.config()
    };
    let folded = |name| fs::read_to_string(folder.join(name)).unwrap().trim().replace('\n', " \\\n  ");
    let trust = "ssl.truststore.location=./trust.p12\nssl.truststore.password=s3cret";
    let java = |store| format!("{trust}\nssl.keystore.location=./{store}\nssl.keystore.password=s3cret");
    let librdkafka = "ssl.ca.location=./ca.pem\nssl.certificate.location=./client.pem\nssl.key.location=./locked.pem\nssl.key.password=s3cret";
    let inline = format!(
        "ssl.truststore.certificates={}\nssl.keystore.certificate.chain={1}\nssl.keystore.key={1}",
        folded("ca.pem"),
        folded("client.pem")
    );
    let by_number = format!("{librdkafka}\nbootstrap.servers=127.0.0.1:29094");
    let unchecked = [
        format!("{by_number}\nssl.endpoint.identification.algorithm="),
        format!("{by_number}\nenable.ssl.certificate.verification=false"),
    ];
    for text in [java("openssl.p12"), java("keytool.p12"), librdkafka.into(), inline]
        .into_iter()
        .chain(unchecked.clone())
    {
        let mut config = config(&text).unwrap();
        assert_eq!(config.take_warnings(), [""; 0]);
        keep_busy(&connect(config).await.unwrap(), 0).await;
    }
    refused(config(&by_number).unwrap(), &["wrong host name"]).await;
    refused(config(&unchecked[0].replace("./ca.pem", "./client.pem")).unwrap(), &["certificate not trusted"])
        .await;
    for text in [&java("keytool.p12"), librdkafka] {
        assert_says(config(&text.replace("s3cret", "wrong")).unwrap_err(), &["password is wrong"]);
    }
    assert_says(config("ssl.truststore.location=./trust.jks").unwrap_err(), &["keytool -importkeystore"]);
}

async fn proxies(tls: &Tls) {
    let start =
        |arguments: &str| Process(Command::new("microsocks").args(arguments.split(' ')).spawn().unwrap());
    let _proxies = [start("-i 127.0.0.1 -p 29080"), start("-i 127.0.0.1 -p 29081 -u ada -P s3cret")];
    let (open, locked) = (Socks5::new("127.0.0.1:29080"), Socks5::new("127.0.0.1:29081"));
    let secure = Config::new(SASL_SSL).tls(tls.clone()).sasl(Sasl::plain("ada", "s3cret"));
    sleep(Duration::from_millis(300)).await;
    keep_busy(&connect(Config::new(PLAINTEXT).proxy(open.clone())).await.unwrap(), 0).await;
    keep_busy(&connect(secure.clone().proxy(locked.clone().login("ada", "s3cret"))).await.unwrap(), 0).await;
    refused(secure.clone().proxy(locked.clone().login("ada", "wrong")), &["proxy", "authentication failed"])
        .await;
    refused(secure.proxy(locked), &["proxy", "login"]).await;
    refused(Config::new("127.0.0.1:29082").proxy(open), &["the proxy cannot reach it", "refused"]).await;
    refused(Config::new(PLAINTEXT).proxy(Socks5::new("127.0.0.1:29082")), &["cannot reach the proxy"]).await;
}

/// The library reads its realm from the environment, so the client is `ksio`, in a process of its own.
async fn kerberos(realm: &Realm, folder: &Path) {
    let common = format!(
        "bootstrap.servers={SASL_SSL}\nsecurity.protocol=SASL_SSL\nssl.ca.location=ca.pem\nsasl.kerberos.service.name=kafka\n"
    );
    let java = "sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true keyTab=\"ada.keytab\" principal=\"ada@TEST\";";
    fs::write(folder.join("java.properties"), common.clone() + java).unwrap();
    fs::write(folder.join("cached.properties"), common).unwrap();
    let ksio = |arguments: &str| {
        let mut command = realm.command(&program("ksio"));
        command.args(arguments.split(' '));
        command
    };
    let failure = |arguments| String::from_utf8(ksio(arguments).output().unwrap().stderr).unwrap();
    assert_says(
        failure("topics list -F cached.properties"),
        &["cannot get credentials", "No Kerberos credentials"],
    );
    pipe(&mut ksio("topics create tickets -F java.properties"), b"");
    let reading = ksio("consume -t tickets -c 1 -F cached.properties")
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    sleep(Duration::from_secs(4)).await;
    pipe(&mut ksio("produce -t tickets -F java.properties"), b"late\n");
    assert_eq!(reading.wait_with_output().unwrap().stdout, b"late\n");
    assert_says(
        failure("topics list -F cached.properties -X sasl.kerberos.service.name=other"),
        &["not found in Kerberos database"],
    );
}
