//! The one write path. `plan` works out a change without side effects, and `apply` writes and commits it.

mod apply;
pub mod plan;
pub mod sharing;

pub use apply::board_branch::{Occasion, advance_board, complete_move, restore_board};
pub use apply::commit::{
    CommitOutcome, commit_all_by, commit_by, commit_in_background, commit_outcome, is_git_busy,
    rehearse_commit,
};
pub use apply::hand_edits::commit_hand_edits;
pub use apply::join::{Incoming, Joined, join};
pub use apply::recovery::{await_writer, read_consistent};
pub use apply::replace::put_file;
pub use apply::stop::{remember_stops, set_stop_flags, unrecorded_stops};
pub use apply::target::{
    Candidate, Published, commit_aside, forget_target_commit, landing_message, obstacle_to, publish,
    unrecorded_target_commit,
};
pub use apply::waiting::{commit, commit_all, commit_obstacle};
pub use apply::{
    Receipt, observe, observe_all, perform, perform_on_alerts, perform_on_task, queue_commit,
    remember_new_tasks, remember_team_branch, withdraw_notice,
};
pub use plan::Plan;
pub use plan::tasks::TaskPlanner;
