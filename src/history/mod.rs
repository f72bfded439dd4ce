//! What git knows about tasks: their commits and diffs, earlier boards, and who did what when.

mod drift;
mod past;
mod review;
mod summary;
mod target;
mod timeline;
mod trespass;
mod work;

pub use drift::Drift;
pub use past::PastBoards;
pub use review::{
    Review, ReviewFile, commit_diff, exact_patch, review_of, uncommitted_in_checkout, uncommitted_work,
};
pub use summary::{Audit, HistorySummary, audit_board, audit_task, drifts_of, pull_behind_alerts, summarize};
pub use target::{is_same_code, target_branch, target_of};
pub use timeline::{Depth, TimelineEntry, TimelineFilter, timeline};
pub use trespass::{Trespass, staged_trespasses};
pub use work::{Origin, Work, work_of, works_of};
