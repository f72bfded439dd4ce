//! Commits, diffs and history. History comes from the `git` program, which opens every kind of
//! repository; small questions are answered, objects read and commits made with git2 where it can.

mod blame;
mod branches;
mod changes;
mod commit;
mod compare;
mod diff;
mod direct;
mod fingerprint;
mod head_position;
mod listing;
mod locks;
mod log;
mod merge_tree;
mod objects;
mod patch;
mod prefix;
mod program;
mod remote;
mod renumbered;
mod replay;
mod repository;
mod settings;
mod single_file;
mod text_merge;
mod trailer;
mod version;
mod worktrees;

pub use branches::{Branch, FormerTip, LOCAL_BRANCHES, REMOTE_BRANCHES};
pub use changes::{FileChange, Version};
pub use commit::{
    Advance, Committer, Content, Deadline, HiddenFile, Identity, SecondParent, Transplant, load_key_hint,
};
pub use compare::Presence;
pub use diff::{Body, DiffLine, FileDiff, LineKind};
pub use direct::KeptOpen;
pub use fingerprint::{Fingerprint, digest};
pub use head_position::HeadPosition;
pub use listing::FileLister;
pub use locks::remove_if_abandoned;
pub use log::{Commit, LogQuery};
pub use objects::{ObjectId, Objects};
pub use patch::PatchLine;
pub use prefix::CommitPrefix;
pub use program::{Git, git_failed};
pub use remote::{CLONE_REFS, Push, PushHook, Pushed, Remote, RemoteError, TEAM_REFS};
pub use renumbered::renumbering_trailers;
pub use repository::Repository;
pub use settings::{Setting, Settings};
pub use text_merge::merge_texts;
pub use trailer::Trailer;
pub use version::supported_version;
pub use worktrees::Head;
