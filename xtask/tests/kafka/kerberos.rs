//! An MIT key distribution centre on loopback, with a realm of its own.

use std::path::{Path, PathBuf};
use std::process::Command;

use xtask::members::Process;

use crate::others::pipe;

pub struct Realm {
    folder: PathBuf,
    _centre: Process,
}

impl Realm {
    /// Leaves `kafka.keytab`, for `kafka/localhost@TEST`, and `ada.keytab` in `folder`.
    pub fn start(folder: &Path, port: u16) -> Self {
        let (at, address) = (folder.display(), format!("127.0.0.1:{port}"));
        let profile = format!(
            "[libdefaults]\ndefault_realm = TEST\ndns_lookup_kdc = false\ndns_lookup_realm = false\nrdns = false\n\
             dns_canonicalize_hostname = false\nqualify_shortname = \"\"\n\
             [realms]\nTEST = {{\nkdc = {address}\nkdc_listen = {address}\nkdc_tcp_listen = {address}\n\
             database_name = {at}/principals\nkey_stash_file = {at}/stash\n}}\n"
        );
        std::fs::write(folder.join("krb5.conf"), profile).unwrap();
        let tool = |name: &str| within(folder, &Path::new("/usr/sbin").join(name));
        pipe(tool("kdb5_util").args(["create", "-s", "-P", "master"]), b"");
        for (principal, keytab) in [("kafka/localhost", "kafka.keytab"), ("ada", "ada.keytab")] {
            pipe(tool("kadmin.local").args(["addprinc", "-randkey", principal]), b"");
            pipe(tool("kadmin.local").args(["ktadd", "-k", keytab, principal]), b"");
        }
        Self { folder: folder.into(), _centre: Process(tool("krb5kdc").arg("-n").spawn().unwrap()) }
    }

    /// A command that knows only this realm.
    pub fn command(&self, program: &Path) -> Command {
        within(&self.folder, program)
    }
}

fn within(folder: &Path, program: &Path) -> Command {
    let mut command = Command::new(program);
    command.envs(["KRB5_CONFIG", "KRB5_KDC_PROFILE"].map(|name| (name, folder.join("krb5.conf"))));
    command.env("KRB5CCNAME", folder.join("tickets")).current_dir(folder);
    command
}
