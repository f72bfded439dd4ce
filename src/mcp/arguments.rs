//! What each tool takes. The doc comments on fields are what the model reads.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::ops::Proposal;

macro_rules! arguments {
    ($(struct $name:ident { $($(#[$about:meta])* $field:ident: $kind:ty,)* })*) => {$(
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name { $($(#[$about])* pub $field: $kind,)* }
    )*};
}

arguments! {
    struct Nothing {}

    struct OneTask {
        /// The task's ID, such as T102.
        id: String,
    }

    struct Message {
        /// The task's ID, such as T102.
        id: String,
        /// Plain text, which is kept with the task on the board.
        message: String,
    }

    struct Tell {
        /// The role's name.
        role: String,
        message: String,
    }

    struct OptionalMessage {
        /// The task's ID, such as T102.
        id: String,
        /// What was done, and how it was checked.
        message: Option<String>,
    }

    struct Submit {
        /// The task's ID, such as T102.
        id: String,
        /// What was done, and how it was checked.
        message: Option<String>,
        /// Whatever is unfinished or doubtful.
        #[serde(default)]
        problems: Vec<String>,
    }

    struct List {
        /// Only tasks in this state, such as ready, in_progress or submitted.
        state: Option<String>,
        /// Only this role's tasks.
        owner: Option<String>,
    }

    struct Diff {
        /// The task's ID, such as T102.
        id: String,
        /// Only what is new since the task was last rejected.
        #[serde(default)]
        since_rejection: bool,
        /// Only the files and their counts of lines, without the patches.
        #[serde(default)]
        stat: bool,
    }

    struct Brief {
        /// The task. Without it, the one that you are working on or would take next.
        id: Option<String>,
    }

    struct Next {
        /// How long to wait for a task if there is none now. Keep it under your client's timeout.
        #[serde(default)]
        wait_seconds: u16,
    }

    struct Ask {
        /// The task's ID, such as T102.
        id: String,
        /// The question, or the reason for the request.
        message: String,
        /// Makes it a request to block or to split the task.
        request: Option<Proposal>,
        /// Answers that the PM can give with one key. Give them whenever you can name the choices.
        #[serde(default)]
        options: Vec<String>,
        /// The answer that you would choose.
        default: Option<String>,
    }

    struct Role {
        /// One role. Without it, the whole team.
        role: Option<String>,
    }

    struct Add {
        /// What is to be done, in one line.
        title: String,
        /// The role that is to do it. A lead must name one under it.
        owner: Option<String>,
        /// `ready`, the default, or `draft`.
        state: Option<String>,
        /// The IDs of tasks that must be done first.
        #[serde(default)]
        depends_on: Vec<String>,
        /// Acceptance criteria, each of which can be checked.
        #[serde(default)]
        criteria: Vec<String>,
        /// Files that the work is built against, each `path` or `path#heading`.
        #[serde(default)]
        context: Vec<String>,
        /// Paths or globs that the task may touch. Without any, all that its owner may.
        #[serde(default)]
        files: Vec<String>,
        /// From 0, the most urgent, to 3.
        #[schemars(range(max = 3))]
        priority: Option<u8>,
        /// It runs alone, as a change to a schema or to shared code should.
        #[serde(default)]
        exclusive: bool,
    }

    struct Assign {
        /// The task's ID, such as T102.
        id: String,
        /// The new owner.
        owner: String,
    }

    struct Approve {
        /// The task's ID, such as T102.
        id: String,
        /// The last of the commits that `diff` listed. If the task has another by now, nothing is approved.
        seen: Option<String>,
    }

    struct Release {
        /// The drafts' IDs. Without any, every draft.
        #[serde(default)]
        ids: Vec<String>,
    }

    struct Grant {
        /// The task's ID, such as T102.
        id: String,
        /// Every path or glob that it may touch. These replace the task's list.
        files: Vec<String>,
    }

    struct Set {
        /// The task's ID, such as T102.
        id: String,
        /// draft, ready, in_progress, submitted, in_review, approved, rejected, done, blocked or cancelled.
        state: String,
        /// Why.
        message: Option<String>,
        /// Mark it done although it has commits that are not on the target branch.
        #[serde(default)]
        force: bool,
    }

    struct Merge {
        /// The tasks' IDs. Leave it out for all that are approved.
        #[serde(default)]
        ids: Vec<String>,
    }

    struct Rollback {
        /// The task's ID, such as T102.
        id: String,
        /// What went wrong, for whoever takes the task up again.
        message: Option<String>,
    }

    struct Patrol {
        /// What to do about the alerts. Without it, they are only listed.
        settle: Option<Settlement>,
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Settlement {
    Revert,
    Accept,
}
