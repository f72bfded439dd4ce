//! Turns file events into snapshots, and patrols the board as it changes.

mod auto_patrol;
mod feed;
mod files;
mod follow;
mod stop_watch;

pub use auto_patrol::AutoPatrol;
pub use feed::{SnapshotFeed, Update};
pub use follow::{EventStream, WaitLimit, next_task};
