//! Every name that Java's client 4.4 or librdkafka 2.16 has, and what to say of those that are not used.

use super::settings::SETTINGS;
use crate::base::Error;

const OF_SECURITY: &str = "\
    enable.ssl.certificate.verification https.ca.location https.ca.pem sasl.jaas.config sasl.kerberos.keytab \
    sasl.kerberos.principal sasl.kerberos.service.name sasl.login.callback.handler.class sasl.mechanism \
    sasl.oauthbearer.client.credentials.client.id sasl.oauthbearer.client.credentials.client.secret \
    sasl.oauthbearer.extensions sasl.oauthbearer.method sasl.oauthbearer.scope \
    sasl.oauthbearer.token.endpoint.url sasl.password sasl.username security.protocol socks5.password \
    socks5.proxy socks5.username ssl.ca.location ssl.ca.pem ssl.certificate.location ssl.certificate.pem \
    ssl.endpoint.identification.algorithm ssl.key.location ssl.key.password ssl.key.pem \
    ssl.keystore.certificate.chain ssl.keystore.key ssl.keystore.location ssl.keystore.password \
    ssl.keystore.type ssl.truststore.certificates ssl.truststore.location ssl.truststore.password \
    ssl.truststore.type";

const ALIASES: [(&str, &str); 3] = [
    ("sasl.mechanisms", "sasl.mechanism"),
    ("sasl.oauthbearer.client.id", "sasl.oauthbearer.client.credentials.client.id"),
    ("sasl.oauthbearer.client.secret", "sasl.oauthbearer.client.credentials.client.secret"),
];

/// To go on without one of these would break a promise that the program relies on.
const REFUSED: [(&str, &str); 1] =
    [("config.providers", "${...} is not replaced; put the values in its place")];

/// How the names of serializers' and schema registries' properties begin.
const OF_SERIALIZERS: &str = "\
    key.serializer key.deserializer value.serializer value.deserializer key.subject. value.subject. serializer. \
    deserializer. schema. basic.auth. bearer.auth. auto.register.schemas use.latest. use.schema.id specific. \
    avro. json. normalize.schemas latest.compatibility.strict";

/// How other families of names begin.
const FAMILIES: &str = "confluent. config.providers. sasl.oauthbearer.assertion.";

const UNUSED: &str = "\
    api.version.fallback.ms api.version.request api.version.request.timeout.ms application.id \
    auto.include.jmx.reporter bootstrap.controllers bootstrap.resolve.timeout.ms broker.address.family \
    broker.address.ttl broker.version.fallback buffer.memory.allocation.strategy builtin.features check.crcs \
    client.dns.lookup client.software.name client.software.version compression.lz4.level \
    consume.callback.max.messages coordinator.query.interval.ms debug delivery.report.only.error \
    enable.auto.offset.store enable.gapless.guarantee enable.metrics.push enable.partition.eof \
    enable.random.seed enable.sasl.oauthbearer.unsecure.jwt exclude.internal.topics fetch.error.backoff.ms \
    fetch.message.max.bytes fetch.queue.backoff.ms group.protocol.type interceptor.classes \
    internal.termination.signal internal.throw.on.fetch.stable.offset.unsupported log.connection.close \
    log.queue log.thread.name log_level max.block.ms max.partition.fetch.bytes max.poll.records \
    message.copy.max.bytes message.send.max.retries metadata.cluster.check.enable metadata.max.idle.ms \
    metadata.recovery.rebootstrap.trigger.ms metadata.recovery.strategy metric.reporters metrics.num.samples \
    metrics.recording.level metrics.sample.window.ms offset.store.method offset.store.path \
    offset.store.sync.interval.ms partitioner.adaptive.partitioning.enable \
    partitioner.availability.timeout.ms partitioner.rack.aware plugin.library.paths produce.offset.report \
    queue.buffering.backpressure.threshold queue.buffering.max.messages queued.min.messages queuing.strategy \
    receive.buffer.bytes reconnect.backoff.jitter.ms reconnect.backoff.max.ms reconnect.backoff.ms retries \
    retry.backoff.max.ms retry.backoff.ms sasl.client.callback.handler.class sasl.kerberos.kinit.cmd \
    sasl.kerberos.min.time.before.relogin sasl.kerberos.ticket.renew.jitter \
    sasl.kerberos.ticket.renew.window.factor sasl.login.class sasl.login.connect.timeout.ms \
    sasl.login.read.timeout.ms sasl.login.refresh.buffer.seconds sasl.login.refresh.min.period.seconds \
    sasl.login.refresh.window.factor sasl.login.refresh.window.jitter sasl.login.retry.backoff.max.ms \
    sasl.login.retry.backoff.ms sasl.oauthbearer.allow.unverified.audience \
    sasl.oauthbearer.allow.unverified.issuer sasl.oauthbearer.clock.skew.seconds sasl.oauthbearer.config \
    sasl.oauthbearer.expected.audience sasl.oauthbearer.expected.issuer sasl.oauthbearer.grant.type \
    sasl.oauthbearer.header.urlencode sasl.oauthbearer.jwks.endpoint.refresh.ms \
    sasl.oauthbearer.jwks.endpoint.retry.backoff.max.ms sasl.oauthbearer.jwks.endpoint.retry.backoff.ms \
    sasl.oauthbearer.jwks.endpoint.url sasl.oauthbearer.jwt.retriever.class \
    sasl.oauthbearer.jwt.validator.class sasl.oauthbearer.metadata.authentication.type \
    sasl.oauthbearer.scope.claim.name sasl.oauthbearer.sub.claim.name security.providers send.buffer.bytes \
    share.acknowledgement.mode share.acquire.mode socket.blocking.max.ms \
    socket.connection.setup.timeout.max.ms socket.keepalive.enable socket.max.fails socket.nagle.disable \
    socket.receive.buffer.bytes socket.send.buffer.bytes ssl.ca.certificate.stores ssl.cipher.suites \
    ssl.crl.location ssl.curves.list ssl.enabled.protocols ssl.engine.factory.class ssl.engine.id \
    ssl.engine.location ssl.keymanager.algorithm ssl.protocol ssl.provider ssl.providers \
    ssl.secure.random.implementation ssl.sigalgs.list ssl.trustmanager.algorithm statistics.interval.ms \
    sticky.partitioning.linger.ms topic.blacklist topic.metadata.refresh.fast.cnt \
    topic.metadata.refresh.fast.interval.ms topic.metadata.refresh.sparse \
    transaction.two.phase.commit.enable zookeeper.connect";

fn known() -> impl Iterator<Item = (&'static str, &'static str)> {
    let settings =
        SETTINGS.iter().flat_map(|setting| setting.names.iter().map(|name| (*name, setting.names[0])));
    let plain = OF_SECURITY
        .split(' ')
        .chain(UNUSED.split(' '))
        .chain(REFUSED.map(|(name, _)| name))
        .chain(["socket.timeout.ms"]);
    settings.chain(ALIASES).chain(plain.map(|name| (name, name)))
}

fn begins_as(name: &str, beginnings: &str) -> bool {
    beginnings.split(' ').any(|beginning| name.starts_with(beginning))
}

/// The first name of the setting that `key` names.
pub(super) fn resolve(key: &str) -> Result<String, String> {
    let name = key.trim().to_ascii_lowercase();
    if let Some((_, first)) = known().find(|(known, _)| *known == name) {
        return Ok(first.into());
    }
    let is_wordy =
        name.len() < 100 && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    let distances =
        known().filter(|_| is_wordy).map(|(known, _)| (strsim::osa_distance(known, &name), known));
    match distances.min().filter(|(distance, _)| *distance <= (name.len() / 4).max(1)) {
        _ if is_wordy && (begins_as(&name, OF_SERIALIZERS) || begins_as(&name, FAMILIES)) => Ok(name),
        Some((_, nearest)) => Err(format!("{name:?} is not known; did you mean {nearest:?}?")),
        None if is_wordy && name.contains('.') => Err(format!("{name:?} is not known")),
        // It may be a piece of a password or a key.
        None => {
            Err("the name is not known; a value that spans lines needs a \\ at the end of each but its last"
                .into())
        }
    }
}

pub(super) fn is_about_security(name: &str) -> bool {
    OF_SECURITY.split(' ').any(|known| known == name)
}

/// Whether a value is known to be no secret.
pub(super) fn is_public(name: &str, value: &str) -> bool {
    let is_secret = ["password", "secret", ".pem", ".key", ".config", ".extensions"]
        .iter()
        .any(|end| name.ends_with(end));
    let is_used = is_about_security(name) || SETTINGS.iter().any(|setting| setting.names[0] == name);
    // A URL can hold a password or a key.
    let may_hold_one = value.contains("-----") || !name.ends_with(".principal") && value.contains(['@', '?']);
    is_used && !is_secret && !may_hold_one
}

pub(super) fn why_ignored(name: &str) -> Result<&'static str, Error> {
    if let Some((name, problem)) = REFUSED.iter().find(|(refused, _)| *refused == name) {
        return Err(Error::setting(name, *problem));
    }
    Ok(match name {
        _ if is_about_security(name) => {
            "with this security.protocol and these other properties, nothing uses it"
        }
        _ if begins_as(name, OF_SERIALIZERS) => "keys and values are bytes here",
        "retries" | "message.send.max.retries" => "a record is retried until delivery.timeout.ms",
        "enable.auto.offset.store" => "only marked records are ever committed",
        "check.crcs" => "checksums are always verified",
        _ => "this client has no such setting",
    })
}
