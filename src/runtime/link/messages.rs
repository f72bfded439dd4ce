//! All that the two sides say to each other, after the far side's greeting.

use serde::{Deserialize, Serialize};

use crate::board::RepoPath;
use crate::config::CachePath;
use crate::error::Error;
use crate::git::ObjectId;
use crate::phrase::Phrase;
use crate::runtime::launch::ClosedPath;
use crate::runtime::process::Exit;
use crate::runtime::site::{AgentNews, AgentOrder, CommandOrder};
use crate::runtime::worktree::Original;

/// The far side's first line is this and its [`version`]. No version of helmroom may change that.
pub const GREETING: &str = "helmroom-link ";
/// This is raised with each change to the messages.
const PROTOCOL: u32 = 1;

pub fn version() -> String {
    format!("{} (link {PROTOCOL})", env!("CARGO_PKG_VERSION"))
}

/// Numbers an agent's calls of `helmroom`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CallId(pub u64);

/// What the near side sends.
#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Answers the [`Report::Ping`] with this number.
    Pong(u64),
    /// Comes first, and is answered by [`Report::Opened`].
    Open(Opening),
    /// The payload is the next part of the pack for the next [`Order::Mirror`].
    Pack,
    /// The payload lists the conflicts in the index. It is answered by [`Report::Mirrored`].
    Mirror(Mirroring),
    /// The payload is a file that `.worktreeinclude` names.
    Include {
        path: RepoPath,
        mode: u32,
    },
    /// It is answered by [`Report::Started`], and so is [`Order::Agent`].
    Command(Box<CommandOrder>),
    Agent(Box<AgentOrder>, Vec<ClosedPath>),
    /// It is answered by [`Report::Told`].
    Tell(String),
    /// Ends the program that is running.
    Kill,
    /// Ends the program that is running, and any that is started later.
    Stop,
    /// All of the agent's work is safe on the near side.
    Taken,
    /// The payload is what the call printed.
    CallOutput {
        call: CallId,
        is_error: bool,
    },
    CallEnded {
        call: CallId,
        status: u8,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Opening {
    /// Names the clone's folder on the far side.
    pub clone: String,
    /// Set if the files are to outlast the place. Otherwise they go into the folder in which it starts.
    pub keeps_files: bool,
    pub worktree: String,
    /// The mirrors of other worktrees than these are no longer needed.
    pub worktrees: Vec<String>,
    pub is_sha256: bool,
    /// Holds git's `user.name` and `user.email`, as far as they are set.
    pub git_settings: Vec<(String, String)>,
    pub caches: Vec<CachePath>,
}

#[derive(Serialize, Deserialize)]
pub struct Mirroring {
    pub original: Original,
    pub state: ObjectId,
    /// Holds the target's name and its tip.
    pub target: Option<(String, ObjectId)>,
    /// This is the list of a shallow clone's oldest commits.
    pub shallow: Option<String>,
}

/// What the far side sends.
#[derive(Serialize, Deserialize)]
pub enum Report {
    /// Comes once a second, with the far side's own time.
    Ping(u64),
    /// The payload is the next part of the pack for the next [`Report::Opened`] or [`Report::Work`].
    Pack,
    Opened {
        /// The far side has these commits, and all that they lead to.
        commits: Vec<ObjectId>,
        unreturned: Option<Unreturned>,
    },
    Mirrored {
        needs_setup: bool,
    },
    Started(Vec<Phrase>),
    /// The order has failed, and no program is running.
    Failed(Error),
    Line(String),
    Exited(Exit),
    Agent(AgentNews),
    Told(bool),
    /// This is the state of the agent's worktree now.
    Work(ObjectId),
    Call {
        call: CallId,
        arguments: Vec<String>,
    },
    /// The payload is for the call's standard input, which an empty one closes.
    CallInput(CallId),
    /// Whoever made the call no longer waits for it.
    CallAbandoned(CallId),
}

/// The work of an agent whose link was lost.
#[derive(Serialize, Deserialize)]
pub struct Unreturned {
    pub state: ObjectId,
    /// The work went through these states, of which the near side may hold any.
    pub earlier: Vec<ObjectId>,
}
