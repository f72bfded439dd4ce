//! The name of every folder and file in the store.

#[derive(Clone, Copy)]
pub enum StoreFolder {
    Locks,
    /// Holds the changes that wait for their commits.
    Outbox,
    /// Holds what each role's agent in a terminal has been handed.
    Handed,
    /// Holds the latest committed changes, for `undo`.
    Sent,
    /// Holds the copies that the PM edits in an editor.
    Editing,
    /// Holds the answers of the commands that the control room runs in the background.
    Answers,
    /// Holds new texts until they are renamed into the checkout.
    NewTexts,
    /// Holds the temporary files of a commit to the board.
    Commit,
    /// Holds the temporary files of a commit to the target.
    Merge,
    Journal,
    /// Holds each run's brief and events.
    Runs,
    /// Holds a folder for each process tree that is running.
    Live,
    /// Holds a folder for each program that may be running on another machine.
    Leases,
    /// Holds the git directories that sandboxed runs commit to.
    PrivateGit,
    /// Holds this project's copies of the folders that `cache` names.
    Caches,
    /// Holds the repositories of the submodules that the main checkout lacks.
    Submodules,
    /// Holds a folder of pictures for each task.
    Pictures,
    /// Holds what was gathered on each task's work.
    Evidence,
    /// Holds the last result of `setup` and of each check on the target.
    TargetChecks,
    /// Holds the times at which each task's questions were asked.
    Questions,
    /// Holds what is known of each role's own terminal.
    Terminals,
    /// Holds what has been seen of each role since its stop.
    Stops,
    /// Holds what has been verified of each clone's log.
    Clones,
    /// Holds the edited texts that had to give way to those of the board's branch.
    SetAside,
    /// Holds a folder for each place on another machine that has not been removed.
    Places,
}

impl StoreFolder {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Locks => "locks",
            Self::Outbox => "outbox",
            Self::Handed => "handed",
            Self::Sent => "sent",
            Self::Editing => "editing",
            Self::Answers => "answers",
            Self::NewTexts => "new-texts",
            Self::Commit => "commit",
            Self::Merge => "merge",
            Self::Journal => "journal",
            Self::Runs => "runs",
            Self::Live => "live",
            Self::Leases => "leases",
            Self::PrivateGit => "shadows",
            Self::Caches => "caches",
            Self::Submodules => "submodules",
            Self::Pictures => "pictures",
            Self::Evidence => "evidence",
            Self::TargetChecks => "target-checks",
            Self::Questions => "questions",
            Self::Terminals => "terminals",
            Self::Stops => "stops",
            Self::Clones => "clones",
            Self::SetAside => "set-aside",
            Self::Places => "places",
        }
    }
}

#[derive(Clone, Copy)]
pub enum StoreFile {
    Ledger,
    /// Holds the ledger's next text until it replaces the ledger.
    NewLedger,
    /// Sums up the ledger up to some record.
    LedgerCheckpoint,
    /// Says where each task's runs are in the journal, up to some run.
    JournalCheckpoint,
    /// Holds what the PM has allowed in this clone.
    Permissions,
    /// Holds this clone's identity, and says where its secret key is.
    CloneKey,
    /// Lists the clones whose logs have been fetched.
    SeenClones,
    /// Lists the commits that helmroom has made.
    OwnCommits,
    Log,
    Drafts,
    Snoozes,
    /// Holds what the forge last said of each pull request.
    PullStatuses,
    FirstFiles,
    /// Holds the time of the PM's last key in the control room.
    Visit,
    /// Names the commit that was last about to be put on a branch.
    CommitAttempt,
    /// Names the merge or rollback that the board has yet to record.
    TargetCommit,
    /// Lists what the `notify` command has been run for.
    Notified,
    /// Names the branch whose board the team works from.
    TeamBranch,
    /// Names the branch that the board's commits go to, and the files that are the board's.
    BoardBranch,
    /// Names the commit of that branch whose content the checkout's files have.
    BoardFilesCommit,
    /// This file exists from the board's move to its branch until its files are taken off the target.
    BoardLeavesTarget,
    /// Holds what the last exchange with the remote found.
    Sync,
    OrdersSocket,
    /// Holds what a detached supervisor prints.
    SupervisorOutput,
    /// Holds the error with which a detached supervisor ended.
    SupervisorFailure,
    WorktreesLock,
    /// Holds the progress of the tour. Only the sample has this file.
    Tour,
    /// Names the folder that holds the worktrees because the usual one could not be written.
    WorktreeFolder,
    /// Lists the runs that failed in the same way as other tasks' did.
    SameFailures,
    /// Gives the new ID of each run whose task was renumbered.
    RenumberedRuns,
    /// Says what is still to be renamed after a task was renumbered.
    PendingRenumbering,
    /// Lists the merged states that the ledger has yet to record.
    PendingStates,
    WorktreesToMove,
    /// Lists the branches whose worktrees the supervisor has removed.
    MergedBranches,
    /// Holds the bytes that the last new worktree took once it was set up.
    WorktreeSize,
    /// This file exists from a warning of a full disk until there is room again.
    DiskWarning,
}

impl StoreFile {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Ledger => "ledger.jsonl",
            Self::NewLedger => "ledger.jsonl.new",
            Self::LedgerCheckpoint => "checkpoints/ledger",
            Self::JournalCheckpoint => "checkpoints/journal",
            Self::Permissions => "permissions.jsonl",
            Self::CloneKey => "clone-key.json",
            Self::SeenClones => "seen-clones.json",
            Self::OwnCommits => "commits.jsonl",
            Self::Log => "helmroom.log",
            Self::Drafts => "drafts/drafts.json",
            Self::FirstFiles => "first-files.json",
            Self::Snoozes => "snoozes.json",
            Self::PullStatuses => "pull-requests.json",
            Self::Visit => "visit.json",
            Self::CommitAttempt => "attempt",
            Self::TargetCommit => "merge/arrival.json",
            Self::Notified => "notify/heard.json",
            Self::TeamBranch => "team-branch.json",
            Self::BoardBranch => "board-branch.json",
            Self::BoardFilesCommit => "board-files-commit.json",
            Self::BoardLeavesTarget => "board-leaves-target",
            Self::Sync => "sync.json",
            Self::OrdersSocket => "orders/socket",
            Self::SupervisorOutput => "supervisor.log",
            Self::SupervisorFailure => "supervisor-failure.json",
            Self::WorktreesLock => "worktrees.lock",
            Self::Tour => "tour.json",
            Self::WorktreeFolder => "worktree-folder.json",
            Self::RenumberedRuns => "journal/renumbered.json",
            Self::PendingRenumbering => "joins/renumbering.json",
            Self::PendingStates => "joins/states.json",
            Self::WorktreesToMove => "joins/worktrees.json",
            Self::SameFailures => "journal/same-failures.json",
            Self::MergedBranches => "merged-branches.json",
            Self::WorktreeSize => "worktree-size.json",
            Self::DiskWarning => "disk-warning.json",
        }
    }
}
