//! Running other programs, and where their files go.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};

/// The root of the repository.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a folder of the repository")
}

/// Where downloads, built peers and cluster state are kept between runs.
pub fn cache() -> PathBuf {
    std::env::var_os("KSIO_CACHE").map_or_else(|| std::env::temp_dir().join("kafka-sansio"), PathBuf::from)
}

/// The folder of a package from conda-forge, which is installed unless it is in the cache under `name`.
pub fn conda_package(name: &str, package: &str) -> Result<PathBuf> {
    static TURN: Mutex<()> = Mutex::new(());
    let (_turn, folder) = (TURN.lock(), cache().join(name));
    if !folder.exists() {
        output(
            Command::new("micromamba")
                .args(["create", "-y", "-q", "-c", "conda-forge", package, "-p"])
                .arg(&folder),
        )?;
    }
    Ok(folder)
}

/// Runs a program to its end, with its output shown.
pub fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot run {:?}", command.get_program()))?;
    ensure!(status.success(), "{command:?} ended with {status}");
    Ok(())
}

/// Runs a program to its end and returns what it printed.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot run {:?}", command.get_program()))?;
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    ensure!(output.status.success(), "{command:?} ended with {}: {text}", output.status);
    Ok(text)
}
