//! What an agent that goes on in its own conversation is given: only what is new to it.

use super::{Brief, Page, bullets, quoted};
use crate::board::Task;
use crate::evidence::Unread;
use crate::phrase::{Phrase, phrase, say};
use crate::project::Snapshot;
use crate::store::journal::{Run, RunOutcome, SeenBrief};

/// The task's wording is kept among the sections under this name.
const WORDING: &str = "task";

impl Brief {
    /// Returns what a conversation knows once it has had this brief, or a follow-up that was made from it.
    pub fn as_seen(&self, snapshot: &Snapshot, task: &Task) -> SeenBrief {
        let mut seen = SeenBrief::default();
        for (heading, text) in &self.lasting {
            seen.add(heading, text);
        }
        seen.add(WORDING, &wording(snapshot, task));
        seen
    }
}

/// Returns all that the task says, but for its state, criteria and history.
fn wording(snapshot: &Snapshot, task: &Task) -> String {
    let Task { title, files, depends_on, .. } = task;
    format!("{title}\n{files:?}\n{depends_on:?}\n{}", snapshot.board.description(task))
}

/// `last` is the latest run in which the agent answered, and `whole` the brief that a new agent would get now.
pub fn follow_up(
    snapshot: &Snapshot,
    task: &Task,
    last: &Run,
    whole: &Brief,
    notes: &[(Phrase, String)],
) -> String {
    let (language, id, seen) =
        (snapshot.board.language, &task.id, last.seen_brief.clone().unwrap_or_default());
    let mut page = Page::new(language);
    page.text = say!(
        language,
        "Go on with {id}. Your brief still holds, and only what is new follows: a section here replaces the one of \
         the same name. The files may have changed since your last turn. Report through helmroom as before, and then end.\n\n",
        "请继续 {id}。之前的简报仍然有效，下面只有新的内容：同名的小节以这里的为准。你上一轮之后文件可能有变动。\
         请照常通过 helmroom 汇报，然后结束。\n\n"
    );
    let unread = Unread::all_since(&last.seen.clone().unwrap_or_default(), task, &last.role);
    page.add_notes(&[
        (phrase!("Why you are not done", "尚未完成的原因"), unfinished(last).get(language).to_owned()),
        (phrase!("New in your task", "任务中的新内容"), unread.text(language)),
    ]);
    if !seen.has(WORDING, &wording(snapshot, task)) {
        page.passing_section("Your task", "你的任务", quoted("", "markdown", snapshot.board.markdown(task)));
    }
    let changed = whole.lasting.iter().filter(|(heading, text)| !seen.has(heading, text));
    page.text.extend(changed.map(|(_, text)| text.as_str()));
    let is_gone =
        |heading: &&String| *heading != WORDING && whole.lasting.iter().all(|(kept, _)| kept != *heading);
    page.passing_section(
        "Sections that no longer apply",
        "不再适用的小节",
        bullets(seen.sections.keys().filter(is_gone).cloned()),
    );
    page.add_notes(notes);
    page.text
}

/// The text is empty where the agent ended as it meant to.
fn unfinished(last: &Run) -> Phrase {
    match &last.ending {
        None | Some(RunOutcome::Delivered | RunOutcome::Asked) => Phrase::default(),
        Some(RunOutcome::Failed(why)) => why.clone(),
        Some(other) => {
            let Phrase { english, chinese } = other.describe();
            phrase!("You were cut short: {english}", "你被中途打断：{chinese}")
        }
    }
}
