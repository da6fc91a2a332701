//! The addresses that brokers have registered.

use serde_json::Value;

use super::{ZooKeeper, children, found};
use crate::base::{Address, Pending};
use crate::group::coordination::Trouble;

impl ZooKeeper {
    /// A bootstrap list of the brokers that are registered now, with their addresses on `listener`. With none
    /// named, the brokers must have only one, or one that is plaintext.
    pub fn brokers(&self, listener: Option<&str>) -> Pending<String> {
        let (folder, listener) = (format!("{}/brokers/ids", self.chroot), listener.map(String::from));
        self.ask(async move |zookeeper, client| {
            let (mut addresses, mut problem) = (Vec::new(), format!("no broker is registered in {folder}"));
            for id in children(&client, &folder).await.map_err(zookeeper.at(&folder))? {
                let path = format!("{folder}/{id}");
                let Some((data, _)) = found(client.get_data(&path).await).map_err(zookeeper.at(&path))?
                else {
                    continue;
                };
                match address(&serde_json::from_slice(&data).unwrap_or_default(), listener.as_deref()) {
                    Ok(address) => addresses.push(address),
                    Err(words) => problem = format!("{path} {words}"),
                }
            }
            if addresses.is_empty() {
                Err(Trouble::Final(zookeeper.says(problem)))
            } else {
                Ok(addresses.join(","))
            }
        })
    }
}

fn address(registration: &Value, listener: Option<&str>) -> Result<String, String> {
    let endpoints = registration["endpoints"].as_array().into_iter().flatten();
    let mut endpoints = Vec::from_iter(endpoints.filter_map(|it| it.as_str()?.split_once("://")));
    // These two are of the first plaintext listener, and all that 0.8 has.
    let port = registration["port"].as_u64().and_then(|port| port.try_into().ok());
    let plain =
        registration["host"].as_str().zip(port).map(|(host, port)| Address::new(host, port).to_string());
    endpoints.extend(plain.as_deref().filter(|_| endpoints.is_empty()).map(|address| ("PLAINTEXT", address)));
    let chosen = match (listener, &*endpoints) {
        (_, []) => return Err("is not a broker's registration".into()),
        (Some(wanted), _) => {
            endpoints.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted.trim())).map(|it| it.1)
        }
        (None, [(_, only)]) => Some(*only),
        (None, _) => plain.as_deref(),
    };
    let names = || Vec::from_iter(endpoints.iter().map(|(name, _)| *name)).join(", ");
    chosen.map(String::from).ok_or_else(|| format!("has the listeners {}; name one of them", names()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_form_of_registration_gives_its_address_or_says_what_to_choose_from() {
        let oldest = json!({ "host": "::1", "port": 9092 });
        assert_eq!(address(&oldest, None), Ok("[::1]:9092".into()));
        let secure = json!({ "host": null, "port": -1, "endpoints": ["SSL://[::1]:1", "OUTSIDE://b:2"] });
        assert_eq!(address(&secure, Some("outside")), Ok("b:2".into()));
        assert_eq!(address(&secure, None), Err("has the listeners SSL, OUTSIDE; name one of them".into()));
        let mixed = json!({ "host": "a", "port": 3, "endpoints": ["SSL://a:1", "INSIDE://a:3"], "new": 1 });
        assert_eq!(address(&mixed, None), Ok("a:3".into()));
        assert!(address(&Value::Null, None).is_err());
    }
}
