//! `ksio cluster`.

use anyhow::Result;

use crate::table::{Output, row};
use crate::{Connection, Failures};

#[derive(clap::Args)]
pub struct Options {
    /// What to show
    #[arg(value_enum, ignore_case = true, default_value = "brokers")]
    view: View,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum View {
    Brokers,
    Quorum,
    Features,
    LogDirs,
}

pub async fn run(Options { view, connection, output }: Options, failures: &mut Failures) -> Result<()> {
    let client = connection.open().await?;
    match view {
        View::Brokers => {
            let cluster = client.describe_cluster().await?;
            let rows =
                cluster.brokers.iter().map(|it| row![it.node.0, it.address.to_string(), it.rack, cluster.id]);
            output.print(["broker", "address", "rack", "cluster"], rows)?;
        }
        View::Quorum => {
            let quorum = client.admin().describe_quorum().await?;
            let voters = quorum
                .voters
                .iter()
                .map(|it| (it, if it.node == quorum.leader { "leader" } else { "follower" }));
            let rows = voters.chain(quorum.observers.iter().map(|it| (it, "observer"))).map(|(it, role)| {
                row![
                    it.node.0,
                    role,
                    it.end_offset,
                    it.end_offset.map(|end| (quorum.high_watermark - end).max(0))
                ]
            });
            output.print(["node", "role", "end", "lag"], rows)?;
        }
        View::Features => {
            let features = client.admin().describe_features().await?;
            let rows =
                features.iter().map(|it| row![it.name, it.level, it.supported.start(), it.supported.end()]);
            output.print(["feature", "level", "lowest", "highest"], rows)?;
        }
        View::LogDirs => {
            let brokers = failures.sift(client.admin().describe_log_dirs().await?);
            let rows = brokers.iter().flat_map(|(node, dirs)| std::iter::repeat(node).zip(dirs)).map(
                |(node, it)| {
                    let (bytes, error) =
                        (it.replicas.iter().map(|log| log.bytes), it.error.as_ref().map(ToString::to_string));
                    row![
                        node.0,
                        it.path,
                        it.replicas.len(),
                        bytes.sum::<i64>(),
                        it.usable_bytes,
                        it.total_bytes,
                        error
                    ]
                },
            );
            output.print(["broker", "path", "replicas", "bytes", "usable", "total", "error"], rows)?;
        }
    }
    Ok(())
}
