//! The JSON answers of the command line and the MCP server, one struct for each.
//!
//! People script against them: keys may be added, and none is renamed, removed or reordered.

mod board;
mod changes;
mod clones;
mod evidence;
mod history;
mod inbox;
mod limits;
mod pictures;
mod pull_request;
mod reading;
mod runs;
mod setup;
mod stop;
mod story;
mod sync;
mod terminals;
mod trying;

pub use self::board::*;
pub use self::changes::*;
pub use self::clones::*;
pub use self::evidence::*;
pub use self::history::*;
pub use self::inbox::*;
pub use self::runs::*;
pub use self::setup::*;
pub use self::stop::*;
pub use self::story::*;
pub use self::sync::*;
pub use self::terminals::*;
pub use self::trying::*;
