//! The properties about TLS, SASL and the proxy.

use std::path::Path;
use std::time::Duration;

use super::jaas::Jaas;
use super::{FLAGS, Unread, choose, read};
use crate::base::Error;
use crate::engine::Config;
use crate::link::{Socks5, Tls};
use crate::sasl::{Oidc, Sasl, Token};

/// The first bytes of a JKS store and of a JCEKS one.
const JAVA_STORES: [[u8; 4]; 2] = [[0xfe, 0xed, 0xfe, 0xed], [0xce; 4]];

pub(super) fn apply(unread: &mut Unread, config: &mut Config) -> Result<(), Error> {
    const PROTOCOLS: &[(&str, (bool, bool))] = &[
        ("PLAINTEXT", (false, false)),
        ("SSL", (true, false)),
        ("SASL_PLAINTEXT", (false, true)),
        ("SASL_SSL", (true, true)),
    ];
    let (has_tls, has_sasl) = take_choice(unread, "security.protocol", PROTOCOLS)?.unwrap_or_default();
    let connection = &mut config.connection;
    connection.tls = has_tls.then(|| tls(unread)).transpose()?;
    if has_sasl {
        let mut jaas =
            unread.take("sasl.jaas.config").map(|text| Jaas::parse(&text)).transpose()?.unwrap_or_default();
        connection.sasl = Some(sasl(unread, &mut jaas)?);
        config.warnings.extend(
            jaas.options.keys().map(|name| format!("the option {name} of sasl.jaas.config is ignored")),
        );
    }
    connection.proxy = unread.take("socks5.proxy").map(|address| {
        match (Socks5::new(&address), unread.take("socks5.username")) {
            (proxy, Some(user)) => proxy.login(&user, &unread.take("socks5.password").unwrap_or_default()),
            (proxy, None) => proxy,
        }
    });
    Ok(())
}

fn take_choice<T: Clone>(
    unread: &mut Unread,
    name: &'static str,
    choices: &[(&str, T)],
) -> Result<Option<T>, Error> {
    unread
        .take(name)
        .map(|value| choose(&value, choices).map_err(|problem| Error::setting(name, problem)))
        .transpose()
}

/// Certificates or a key: in the property itself, or in the file that it names.
struct Material {
    property: &'static str,
    value: String,
    password: String,
}

impl Material {
    fn take(unread: &mut Unread, properties: &[&'static str], password: &str) -> Option<Self> {
        let (property, value) = properties.iter().find_map(|name| Some((*name, unread.take(name)?)))?;
        Some(Self { property, value, password: password.into() })
    }

    fn trusted(&self) -> Result<Tls, Error> {
        match self.bytes()? {
            store if self.property == "ssl.truststore.location" && !is_pem(&store) => {
                Tls::from_ca_pkcs12(&store, &self.password)
            }
            pem => Tls::from_ca_pem(pem),
        }
    }

    fn bytes(&self) -> Result<Vec<u8>, Error> {
        let path = Path::new(&self.value);
        if !self.property.ends_with(".location") {
            return Ok(self.value.clone().into());
        } else if let Ok(folder) = path.read_dir() {
            let files = folder.flatten().filter_map(|file| read(&file.path(), self.property).ok());
            return Ok(Vec::from_iter(files.filter(|file| is_pem(file))).join(&b'\n'));
        }
        let bytes = read(path, self.property)?;
        let command = format!(
            "it is a JKS store; convert it with: keytool -importkeystore -srckeystore {path:?} -destkeystore {:?} -deststoretype PKCS12",
            path.with_extension("p12")
        );
        Error::require(!JAVA_STORES.iter().any(|magic| bytes.starts_with(magic)), self.property, &command)?;
        Ok(bytes)
    }
}

/// A store's type is often left at its default, which Java forgives, so the contents decide.
fn is_pem(bytes: &[u8]) -> bool {
    String::from_utf8_lossy(bytes).contains("-----BEGIN ")
}

enum Trust {
    Fixed(Tls),
    Read(Material),
}

fn tls(unread: &mut Unread) -> Result<Tls, Error> {
    let [key_password, store_password, trust_password, ..] = [
        "ssl.key.password",
        "ssl.keystore.password",
        "ssl.truststore.password",
        "ssl.keystore.type",
        "ssl.truststore.type",
    ]
    .map(|name| unread.take(name).unwrap_or_default());
    let roots = ["ssl.ca.location", "ssl.ca.pem", "ssl.truststore.location", "ssl.truststore.certificates"];
    let roots = Material::take(unread, &roots, &trust_password).filter(|roots| roots.value != "probe");
    let chain = [
        "ssl.certificate.location",
        "ssl.certificate.pem",
        "ssl.keystore.certificate.chain",
        "ssl.keystore.location",
    ];
    let chain = Material::take(unread, &chain, &store_password);
    let key = Material::take(unread, &["ssl.key.location", "ssl.key.pem", "ssl.keystore.key"], &key_password);
    Error::require(
        chain.is_some() || key.is_none(),
        "ssl.certificate.location",
        "a key is set, but no certificate",
    )?;
    let verifies = take_choice(unread, "enable.ssl.certificate.verification", FLAGS)?.unwrap_or(true);
    // Here an empty value is Java's way to say none.
    let algorithm = "ssl.endpoint.identification.algorithm";
    let checks_name = unread
        .0
        .remove(algorithm)
        .map(|value| choose(&value, &[("https", true), ("none", false), ("", false)]));
    let checks_name =
        checks_name.transpose().map_err(|problem| Error::setting(algorithm, problem))?.unwrap_or(true);
    let trust = match (verifies, roots) {
        (false, _) => Trust::Fixed(Tls::dangerous_unverified()),
        (true, None) => Trust::Fixed(Tls::from_platform_roots()?),
        (true, Some(roots)) => Trust::Read(roots),
    };
    let load = move || -> Result<Tls, Error> {
        let mut tls = match &trust {
            Trust::Read(roots) => roots.trusted()?,
            Trust::Fixed(tls) => tls.clone(),
        };
        if let Some(chain) = &chain {
            tls = match chain.bytes()? {
                store if chain.property == "ssl.keystore.location" && !is_pem(&store) => {
                    tls.with_identity_pkcs12(&store, &chain.password)?
                }
                pem => tls.with_encrypted_identity_pem(
                    pem,
                    key.as_ref().unwrap_or(chain).bytes()?,
                    &key_password,
                )?,
            };
        }
        if checks_name { Ok(tls) } else { tls.dangerous_any_host_name() }
    };
    load()?;
    Ok(Tls::reloading(load))
}

fn sasl(unread: &mut Unread, jaas: &mut Jaas) -> Result<Sasl, Error> {
    let is_for_kerberos =
        jaas.module == "Krb5LoginModule" || unread.0.keys().any(|name| name.starts_with("sasl.kerberos."));
    let mechanism =
        unread.take("sasl.mechanism").or(is_for_kerberos.then(|| "GSSAPI".into())).unwrap_or_default();
    let with_password = match (&*mechanism.to_ascii_uppercase(), jaas.is_on("tokenauth")) {
        ("PLAIN", _) => Sasl::plain,
        ("SCRAM-SHA-256", false) => Sasl::scram_sha_256,
        ("SCRAM-SHA-512", false) => Sasl::scram_sha_512,
        ("SCRAM-SHA-256", true) => Sasl::delegation_token_sha_256,
        ("SCRAM-SHA-512", true) => Sasl::delegation_token_sha_512,
        ("OAUTHBEARER", _) => return oauth_bearer(unread, jaas),
        ("GSSAPI", _) => return Ok(kerberos(unread, jaas)),
        _ => {
            let problem =
                format!("{mechanism:?} is not PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or GSSAPI");
            return Ok(unless_replaced("sasl.mechanism", &problem));
        }
    };
    Ok(
        match unread
            .take("sasl.username")
            .or(jaas.take(&["username"]))
            .zip(unread.take("sasl.password").or(jaas.take(&["password"])))
        {
            Some((user, password)) => with_password(&user, &password),
            None => unless_replaced(
                "SASL credentials",
                "set sasl.username and sasl.password, or both in sasl.jaas.config",
            ),
        },
    )
}

/// An error on connecting, and so none for a program that goes on to call [`Config::sasl`].
fn unless_replaced(setting: &'static str, problem: &str) -> Sasl {
    Sasl(Err(Error::setting(setting, problem)))
}

fn oauth_bearer(unread: &mut Unread, jaas: &mut Jaas) -> Result<Sasl, Error> {
    const URL: &str = "sasl.oauthbearer.token.endpoint.url";
    let Some(url) = unread.take(URL).or(jaas.take(&["oauth.token.endpoint.uri"])) else {
        return Ok(unless_replaced(URL, "OAUTHBEARER needs it, or a provider of tokens in the program"));
    };
    unread.take("sasl.oauthbearer.method");
    let handler = "sasl.login.callback.handler.class";
    unread.0.retain(|name, class| name != handler || !class.ends_with(".OAuthBearerLoginCallbackHandler"));
    let options = jaas.options.extract_if(.., |name, _| name.starts_with("extension_"));
    let mut extensions =
        Vec::from_iter(options.map(|(name, value)| (name.replacen("extension_", "", 1), value)));
    for pair in unread.take("sasl.oauthbearer.extensions").iter().flat_map(|list| list.split(',')) {
        let (name, value) = pair.split_once('=').ok_or_else(|| {
            Error::setting("sasl.oauthbearer.extensions", "give NAME=VALUE, apart by commas")
        })?;
        extensions.push((name.trim().into(), value.trim().into()));
    }
    if let Some(path) = url.strip_prefix("file:").map(|path| path.trim_start_matches("//").to_owned()) {
        return Ok(Sasl::oauth_bearer(move |request| {
            let token = read(path.as_ref(), URL)
                .map(|text| Token::new(String::from_utf8_lossy(&text).trim(), Duration::from_secs(2)));
            request.answer(token.map(|token| {
                extensions.iter().fold(token, |token, (name, value)| token.extension(name, value))
            }));
        }));
    }
    let id = unread
        .take("sasl.oauthbearer.client.credentials.client.id")
        .or(jaas.take(&["clientId", "oauth.client.id"]));
    let secret = unread
        .take("sasl.oauthbearer.client.credentials.client.secret")
        .or(jaas.take(&["clientSecret", "oauth.client.secret"]));
    let Some((id, secret)) = id.zip(secret) else {
        return Ok(unless_replaced(
            "SASL credentials",
            "set sasl.oauthbearer.client.id and .secret, or clientId and clientSecret in sasl.jaas.config",
        ));
    };
    let oidc = extensions
        .into_iter()
        .fold(Oidc::new(url, &id, &secret), |oidc, (name, value)| oidc.extension(name, value));
    let oidc = unread
        .take("sasl.oauthbearer.scope")
        .or(jaas.take(&["scope", "oauth.scope"]))
        .into_iter()
        .fold(oidc, Oidc::scope);
    let password =
        jaas.take(&["ssl.truststore.password", "oauth.ssl.truststore.password"]).unwrap_or_default();
    jaas.take(&["ssl.truststore.type", "oauth.ssl.truststore.type"]);
    let in_jaas = jaas.take(&["ssl.truststore.location", "oauth.ssl.truststore.location"]);
    let in_jaas = in_jaas.map(|value| Material { property: "ssl.truststore.location", value, password });
    let roots = Material::take(unread, &["https.ca.location", "https.ca.pem"], "")
        .filter(|roots| roots.value != "probe");
    Ok(roots
        .or(in_jaas)
        .map(|roots| roots.trusted())
        .transpose()?
        .into_iter()
        .fold(oidc, Oidc::trusting)
        .into())
}

#[cfg(feature = "gssapi")]
fn kerberos(unread: &mut Unread, jaas: &mut Jaas) -> Sasl {
    use crate::sasl::Kerberos;

    // These say only what is done in any case.
    ["storeKey", "useTicketCache", "doNotPrompt"].into_iter().for_each(|name| _ = jaas.is_on(name));
    let service =
        unread.take("sasl.kerberos.service.name").or(jaas.take(&["serviceName"])).unwrap_or("kafka".into());
    let principal = unread.take("sasl.kerberos.principal").or(jaas.take(&["principal"]));
    let keytab =
        unread.take("sasl.kerberos.keytab").or(jaas.take(&["keyTab"]).filter(|_| jaas.is_on("useKeyTab")));
    keytab
        .into_iter()
        .fold(principal.into_iter().fold(Kerberos::new(service), Kerberos::principal), Kerberos::keytab)
        .into()
}

#[cfg(not(feature = "gssapi"))]
fn kerberos(_: &mut Unread, _: &mut Jaas) -> Sasl {
    unless_replaced("sasl.mechanism", "GSSAPI needs the `gssapi` feature of kafka-sansio")
}
