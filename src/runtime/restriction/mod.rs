//! Names the restriction of the sandbox that a run has failed on, and works out what would lift it.
//!
//! A run's output only says where to look. A restriction is named only if the run's own mounts, the host's
//! files or the proxy confirm it.

mod confirm;
mod messages;
mod protected;
mod remedy;

pub use self::confirm::{Denial, Denials};
pub use self::remedy::Remedies;
use crate::board::{State, Task};
use crate::language::Language;
use crate::phrase::say;
use crate::project::Snapshot;
use crate::rules::restriction::{Grant, GrantList, Restriction, notice_key};
use crate::rules::{Duty, task_files};
use crate::store::journal::Run;

/// Returns the restrictions that the task's last try, or its merge, has failed on and that still stand.
/// `runs` come oldest first, and may be those of all tasks.
pub fn unresolved<'a>(
    snapshot: &Snapshot,
    task: &Task,
    mut runs: impl DoubleEndedIterator<Item = &'a Run>,
) -> Vec<Restriction> {
    let met = match task.state {
        State::Approved => {
            snapshot.ledger_state.running.notice(&notice_key(&task.id)).map(|one| &one.restrictions)
        }
        _ if task.state.is_closed() => None,
        _ => runs
            .rfind(|run| run.task.as_ref() == Some(&task.id) && run.duty != Duty::Coordinator)
            .map(|run| &run.restrictions),
    };
    let is_granted = |grant: &Grant| match grant.list {
        GrantList::Files => grant.entries.iter().all(|entry| task_files::has(&task.files, entry)),
        _ => snapshot.config.has_grant(grant),
    };
    met.into_iter().flatten().filter(|one| !one.grant().is_some_and(is_granted)).cloned().collect()
}

/// Tells an agent which restrictions the try before it met, and what to do about them.
pub fn advice(restrictions: &[Restriction], language: Language) -> String {
    if restrictions.is_empty() {
        return String::new();
    }
    let line = |restriction: &Restriction| {
        let outlook = match restriction.grant() {
            Some(_) => language.pick("The PM can grant this.", "PM 可以授权。"),
            None => language.pick("This is withheld on purpose.", "这是有意不开放的。"),
        };
        let what = restriction.describe();
        say!(language, "- {}. {outlook}\n", "- {}。{outlook}\n", what.get(language))
    };
    let lines: String = restrictions.iter().map(line).collect();
    say!(
        language,
        "{lines}\nTrying again will not help, and you must not work around the sandbox. Do the task without \
         this if you can. If you cannot, name the path or host in your last message and end: the PM is told.",
        "{lines}\n再试也没有用，也不得绕过沙箱。如果可以，请在不依赖它的情况下完成任务；\
         如果不行，请在最后一条消息中写明该路径或主机并结束，PM 会得到通知。"
    )
}
