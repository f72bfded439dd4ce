//! What git knows about tasks: their commits and diffs, earlier boards, and who did what when.

mod absent_work;
mod activity;
mod ahead_of_target;
mod approval;
mod arrivals;
mod base;
mod change;
mod confirmation;
mod defaults;
mod digest;
mod drift;
mod first_work;
mod fork_point;
mod imports;
mod inbox;
mod joined_board;
mod limits;
mod mentions;
mod past;
mod refusals;
mod review;
mod stops;
mod summary;
mod sync_status;
mod target;
mod task_branches;
mod timeline;
mod trespass;
mod verdict;
mod waiting;
mod work;

pub use absent_work::absent_work;
pub use activity::activity_of;
pub use approval::{
    APPROVED_REFS, LostWork, REJECTED_REFS, Repeat, SAVED_REFS, approved_commits,
    is_approved_change_on_target, is_as_approved, lost_dependency, lost_work, merge_state, repeated_work,
};
pub use arrivals::{SYNC_IN_REFLOG, alerts_from_sync};
pub use base::base_in;
pub use change::{Change, Changes, MergeState, Span};
pub use defaults::{DueDefault, defaults_of, due_defaults};
pub use digest::{Digest, Pause, digest};
pub use drift::Drift;
pub use first_work::first_work_of;
pub use imports::imported_issues;
pub use inbox::InboxItem;
pub use joined_board::{JoinedBoard, join_boards};
pub use limits::{LimitReading, Limits};
pub use past::PastBoards;
pub use refusals::{LoginWait, LoginWaits, Streak, streaks};
pub use review::{
    Review, ReviewFile, commit_diff, exact_patch, is_lock_file, review_of, uncommitted_in_checkout,
    uncommitted_work,
};
pub use stops::{StopReport, folders_under_stop, record_stop_moment};
pub use summary::{Audit, HistorySummary, audit_board, audit_task, drifts_of, pull_behind_alerts, summarize};
pub use sync_status::SyncStatus;
pub use target::{
    Target, check_on_last_team_branch, check_on_team_branch, is_same_code, kept_team_branch, new_team_branch,
    target_branch, target_of,
};
pub use task_branches::{branch_tips, branches_among, branches_of, may_be_branch_of, worktrees_of};
pub use timeline::{
    Depth, MOVE_ACTION, TimelineEntry, TimelineFilter, subject_of, timeline, timeline_by_ancestry,
};
pub use trespass::{Trespass, staged_trespasses, trespasses_in};
pub use verdict::{LatestVerdict, is_last_commit, latest_verdict};
pub use work::{Origin, Work, branch_work_of, branch_works_of, work_below, work_of, works_of};
