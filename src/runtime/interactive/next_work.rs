//! What an agent in its own terminal is handed between its turns. Each thing is handed over once, so an agent that
//! ignores it comes to rest.

use jiff::Timestamp;

use crate::board::{Entry, EntryKind, RoleName, State, Task};
use crate::error::Result;
use crate::git::digest;
use crate::language::Language;
use crate::logging::LogFailure;
use crate::phrase::say;
use crate::printable;
use crate::project::{Project, Snapshot};
use crate::rules::ledger_state::Fact;
use crate::rules::running::{Message, RunFact};
use crate::rules::schedule::Schedule;
use crate::store::Record;
use crate::store::handed::{Handed, HandedKey};

/// All that waits for one role's agent.
#[derive(Debug)]
pub struct Handover {
    role: RoleName,
    items: Vec<Item>,
    /// The ledger gets this record, which marks the messages as delivered.
    delivery: Option<Record>,
}

#[derive(Debug)]
struct Item {
    key: HandedKey,
    text: String,
}

/// Returns what the role's agent has yet to be handed. A role that is stopped gets nothing.
pub fn due(project: &Project, snapshot: &Snapshot, role: &RoleName) -> Option<Handover> {
    if snapshot.is_stopped(role) {
        return None;
    }
    let (language, now) = (snapshot.board.language, Timestamp::now());
    let messages: Vec<&Message> = snapshot.ledger_state.running.waiting_for(role, now).collect();
    let mut items: Vec<Item> = messages.iter().map(|message| message_item(message, language)).collect();
    items.extend(answers(snapshot, role));
    items.extend(tasks(project, snapshot, role));

    let handed = handed_in_this_round(project, snapshot, role);
    items.retain(|item| !handed.contains(&item.key));
    let delivered: Vec<Fact> =
        messages.iter().map(|message| RunFact::Delivered(message.sent).into()).collect();
    let delivery =
        (!delivered.is_empty()).then(|| Record::observation(&snapshot.board.location.path, delivered));
    (!items.is_empty()).then(|| Handover { role: role.clone(), items, delivery })
}

/// Lets a new conversation be told of the tasks that an earlier one was handed.
pub fn start_anew(project: &Project, role: &RoleName) -> Result<()> {
    let is_told_once = |key: &HandedKey| matches!(key, HandedKey::Message(_) | HandedKey::Answer(..));
    project.store.change_handed(role, |handed| handed.retain(is_told_once))
}

impl Handover {
    /// The text has no control character but line ends. Its start keeps a program from taking it for a command.
    pub fn text(&self) -> String {
        let texts: Vec<&str> = self.items.iter().map(|item| item.text.as_str()).collect();
        format!("[helmroom] {}", printable::lines(&texts.join("\n\n")))
    }

    pub fn only_messages(mut self) -> Option<Self> {
        self.items.retain(|item| matches!(item.key, HandedKey::Message(_)));
        (!self.items.is_empty()).then_some(self)
    }

    /// Marks all of it as handed over.
    pub fn record(&self, project: &Project) -> Result<()> {
        let keys = self.items.iter().map(|item| item.key.clone());
        project.store.change_handed(&self.role, |handed| handed.extend(keys))?;
        self.delivery.as_ref().map_or(Ok(()), |record| project.store.append(record))
    }
}

/// Forgets what was handed over about a task that has since left the agent's hands, since a task that comes back by
/// a hand's edit may bear no other sign of it.
fn handed_in_this_round(project: &Project, snapshot: &Snapshot, role: &RoleName) -> Handed {
    let is_current = |key: &HandedKey| match key {
        // A task that is missing may be in a file that is half written.
        HandedKey::Work(id, _) => snapshot.board.task(id.as_str()).is_none_or(is_with_its_agent),
        HandedKey::Check(id, _) => {
            snapshot.board.task(id.as_str()).is_none_or(|task| task.state == State::Submitted)
        }
        HandedKey::Answer(id, _) => {
            snapshot.board.task(id.as_str()).is_none_or(|task| !task.state.is_closed())
        }
        HandedKey::Message(_) => true,
    };
    let handed = project.store.handed(role);
    if !handed.iter().all(is_current) {
        project.store.change_handed(role, |handed| handed.retain(is_current)).or_log("forget finished work");
    }
    handed
}

fn is_with_its_agent(task: &Task) -> bool {
    matches!(task.state, State::Ready | State::InProgress | State::Rejected)
}

fn message_item(message: &Message, language: Language) -> Item {
    let Message { from, text, sent, .. } = message;
    Item {
        key: HandedKey::Message(*sent),
        text: say!(language, "A message from {from}: {text}", "来自 {from} 的消息：{text}"),
    }
}

/// Returns the answers on the role's open tasks that it has written nothing after.
fn answers(snapshot: &Snapshot, role: &RoleName) -> Vec<Item> {
    let is_own = |entry: &Entry| entry.by.as_ref().is_some_and(|by| by.is(role));
    let is_open = |task: &&Task| is_with_its_agent(task) || task.state.is_handed_in();
    let mut items = Vec::new();
    for task in snapshot.board.tasks.iter().filter(is_open) {
        let has_asked = task.history.iter().any(|entry| entry.kind == EntryKind::Question && is_own(entry));
        if !has_asked && !task.is_owned_by(role) {
            continue;
        }
        let since = task.history.iter().rposition(is_own).unwrap_or_default();
        for (at, entry) in task.history.iter().enumerate().skip(since) {
            if entry.kind == EntryKind::Answer {
                let (id, text) = (&task.id, &entry.text);
                let nth = task.history[..at].iter().filter(|earlier| earlier.kind == entry.kind).count();
                items.push(Item {
                    key: HandedKey::Answer(id.clone(), digest(&format!("{nth} {text}"))),
                    text: say!(snapshot.board.language, "An answer on {id}: {text}", "{id} 有了答复：{text}"),
                });
            }
        }
    }
    items
}

/// Returns the role's unfinished work and a submission for it to check. A new task comes only once it has neither.
fn tasks(project: &Project, snapshot: &Snapshot, role: &RoleName) -> Vec<Item> {
    let schedule = Schedule::of(snapshot);
    let is_unfinished = |task: &&Task| {
        let may_go_on = match task.state {
            State::InProgress => true,
            State::Rejected => snapshot.is_verified(task) && schedule.wait(task).is_none(),
            _ => false,
        };
        task.is_owned_by(role) && may_go_on && !snapshot.awaits_answer(task)
    };
    let mut tasks: Vec<&Task> = snapshot.board.tasks.iter().filter(is_unfinished).collect();
    let next = schedule.next_step(role).filter(|next| tasks.is_empty() || next.state == State::Submitted);
    tasks.extend(next);
    let runs = project.journal().live_runs();
    tasks.retain(|task| !runs.iter().any(|run| run.task.as_ref() == Some(&task.id)));
    tasks.into_iter().map(|task| task_item(snapshot, role, task)).collect()
}

fn task_item(snapshot: &Snapshot, role: &RoleName, task: &Task) -> Item {
    let (language, Task { id, title, .. }) = (snapshot.board.language, task);
    let claim = say!(
        language,
        "Claim it with `helmroom --as {role} claim {id}`.",
        "请用 `helmroom --as {role} claim {id}` 领取。"
    );
    let read = say!(language, "Read `helmroom brief {role} {id}`.", "请阅读 `helmroom brief {role} {id}`。");
    let last =
        task.history.iter().rfind(|entry| matches!(entry.kind, EntryKind::Review | EntryKind::Submission));
    let review = last.filter(|entry| entry.kind == EntryKind::Review).map(|entry| entry.text.as_str());
    let reason = review.or(snapshot.clash(task)).map(|text| format!("\n{text}")).unwrap_or_default();
    let text = match task.state {
        State::Submitted => {
            say!(language, "{id} ({title}) waits for your check. {read}", "{id}（{title}）等你检查。{read}")
        }
        State::Rejected => say!(
            language,
            "{id} ({title}) was rejected. {claim} {read}{reason}",
            "{id}（{title}）被打回。{claim}{read}{reason}"
        ),
        State::InProgress => say!(
            language,
            "Go on with {id} ({title}), and hand it in when it is done. {read}{reason}",
            "请继续 {id}（{title}），完成后提交。{read}{reason}"
        ),
        _ => say!(
            language,
            "Your next task is {id} ({title}). {claim} {read}",
            "你的下一个任务是 {id}（{title}）。{claim}{read}"
        ),
    };
    let key = if task.state == State::Submitted { HandedKey::Check } else { HandedKey::Work };
    Item { key: key(id.clone(), round(snapshot, role, task)), text }
}

/// Returns a number that grows when the task is sent back or the role is stopped, and with nothing that the role's
/// own agent does.
fn round(snapshot: &Snapshot, role: &RoleName, task: &Task) -> usize {
    let is_setback = |entry: &&Entry| {
        matches!(entry.kind, EntryKind::Review | EntryKind::Blocked)
            && entry.by.as_ref().is_none_or(|by| !by.is(role))
    };
    let covers = |stop: &Option<RoleName>| stop.as_ref().is_none_or(|stopped| stopped.is(role));
    let times = &snapshot.ledger.times;
    task.history.iter().filter(is_setback).count()
        + times.stops.iter().filter(|(_, stops)| stops.iter().any(covers)).count()
        + times.clashes.get(&task.id).unwrap_or(&0)
}
