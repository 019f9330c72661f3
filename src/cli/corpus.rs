use super::*;
#[derive(clap::Subcommand)]
pub(super) enum Command {
    X {
        #[command(flatten)]
        common: Common,
    },
}
impl Command {
    pub fn common(&self) -> &Common {
        let Command::X { common } = self;
        common
    }
}
pub(super) fn run(_: &Command) -> Result<Status, Usage> {
    Ok(Status::Cancelled)
}
