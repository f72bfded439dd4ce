//! Plans the operations on one task.

use super::overlay::Overlay;
use super::{LocalWrite, Plan};
use crate::board::{
    Board, Change, Entry, EntryKind, NewTask, RoleName, State, Task, TaskChange, TaskId, state_kept,
};
use crate::error::{Error, Result};
use crate::git::ObjectId;
use crate::history::{self, MergeState, Work};
use crate::logging::LogFailure;
use crate::phrase::{Phrase, listed, phrase, say};
use crate::project::{Project, Snapshot, context};
use crate::rules::ledger_state::{Fact, LineComment, Mark, Round, vouch_for};
use crate::rules::task_files;
use crate::rules::{Action, Caller, moves, verification};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Proposal {
    Block,
    Split,
}

pub struct TaskPlanner<'a> {
    pub project: &'a Project,
    pub snapshot: &'a Snapshot,
    pub caller: &'a Caller,
    pub task: &'a Task,
}

impl TaskPlanner<'_> {
    pub fn claim(&self) -> Result<Plan> {
        // `next` names such a task, and agents claim whatever it names.
        if verification::is_sent_back(self.task) && self.task.is_owned_by(&self.caller.name()) {
            let why = phrase!(
                "{} is still yours: a verdict sent it back",
                "{} 仍由你负责：它被判为不合格并退回",
                self.task.id
            );
            return Ok(Plan { task: Some(self.task.clone()), ..Plan::idle(Action::Claim, why) });
        }
        moves::check_claim(self.snapshot, self.caller, self.task)?;
        if let Some(lost) = history::lost_dependency(self.project, self.snapshot, self.task)? {
            return Err(Error::refused(lost.describe()).hint(lost.remedy()));
        }
        self.move_to(Action::Claim, State::InProgress, None)
    }

    pub fn say(&self, action: Action, kind: EntryKind, text: &str) -> Result<Plan> {
        let entry = self.entry(kind, Some(required(text)?));
        self.plan(action, TaskChange { entry, ..TaskChange::default() })
    }

    pub fn note(&self, text: &str) -> Result<Plan> {
        verification::check_free_text(text)?;
        self.say(Action::Note, EntryKind::Note, text)
    }

    pub fn acknowledge(&self) -> Result<Plan> {
        if let Caller::Agent(name) = self.caller {
            moves::check_owner(name, self.task)?;
        }
        let files = listed(&self.task.context);
        let language = self.snapshot.board.language;
        let note = if files.is_empty() {
            say!(language, "Read the task as it is now.", "已阅读任务的最新内容。")
        } else {
            say!(language, "Read the current text of {files}.", "已阅读最新的 {files}。")
        };
        let plan = self.say(Action::Acknowledge, EntryKind::Note, &note)?;
        Ok(Plan { facts: vec![self.basis()], ..plan })
    }

    pub fn approve(&self, seen: Option<&[ObjectId]>) -> Result<Plan> {
        if seen.is_none()
            && !self.snapshot.can_be_approved(self.task)
            && self.snapshot.pending(self.task).is_some()
        {
            return self.accept();
        }
        let work = history::work_of(self.project, self.snapshot, self.task)?;
        let stands = self.snapshot.is_verified(self.task)
            && history::is_as_approved(self.project, self.snapshot, self.task, &work)?;
        if self.is_opposed() && self.task.state == State::Done {
            return self.set(State::Done, None, false);
        }
        if !self.is_opposed() && (self.task.state != State::Approved || stands) {
            moves::check_state(self.task, &[State::Submitted, State::InReview])?;
        }
        if seen.is_some_and(|seen| !work.is_as_seen(seen)) {
            let id = &self.task.id;
            return Err(Error::refused(phrase!(
                "{id} changed while it was being read",
                "{id} 在你审阅期间又有改动"
            ))
            .hint(phrase!("Read what is new, and then approve.", "请先看完新的改动再通过。")));
        }
        // An answer that rests on unmerged work is completed by the merge queue, after that work.
        if work.answer(self.task).is_none() || self.snapshot.stands_on(self.task).next().is_some() {
            return self.with_approval(self.move_to(Action::Approve, State::Approved, None)?, &work);
        }
        let plan = self.with_approval(self.move_to(Action::Approve, State::Done, None)?, &work)?;
        let id = &self.task.id;
        let summary = phrase!("Approved the answer; {id} is done", "已通过答案，{id} 已完成");
        Ok(Plan { summary: Some(summary), ..plan })
    }

    pub fn reject(&self, reason: &str, comments: &[LineComment], seen: Option<&[ObjectId]>) -> Result<Plan> {
        let reason = rejection_text(reason, comments)?;
        if self.is_opposed() && self.task.state == State::Done {
            let id = &self.task.id;
            let cause = phrase!(
                "{id} is merged, and a rejection takes nothing off the target",
                "{id} 已合并，打回不会从目标分支撤下任何改动"
            );
            return Err(Error::refused(cause).hint(phrase!(
                "Run `set {id} done`, and then `rollback {id} -m REASON`.",
                "请先运行 `set {id} done`，再运行 `rollback {id} -m 理由`。"
            )));
        }
        if !self.is_opposed() {
            moves::check_state(self.task, &[State::Submitted, State::InReview, State::Approved])?;
        }
        self.end_round(&reason, Round { comments: comments.to_vec(), ..Round::default() }, seen)
    }

    /// Rejects the task, and records the round with the commits that it was about.
    pub(super) fn end_round(&self, text: &str, round: Round, seen: Option<&[ObjectId]>) -> Result<Plan> {
        let mut plan = self.move_to(Action::Reject, State::Rejected, Some(text))?;
        let commits = match seen {
            Some(seen) => seen.to_vec(),
            None => history::work_of(self.project, self.snapshot, self.task)?.ids(),
        };
        plan.local.push(LocalWrite::Keep(history::REJECTED_REFS, commits.clone()));
        let commits = commits.iter().map(ObjectId::to_string).collect();
        plan.facts.push(Fact::Rejected(self.task.id.clone(), Round { commits, ..round }));
        Ok(plan)
    }

    pub fn block(&self, reason: &str) -> Result<Plan> {
        self.move_to(Action::Block, State::Blocked, Some(required(reason)?))
    }

    pub fn set(&self, state: State, message: Option<&str>, force: bool) -> Result<Plan> {
        message.map_or(Ok(()), verification::check_free_text)?;
        let id = &self.task.id;
        let says = |english: &str, chinese: &str| {
            Phrase::from_fn(|language| {
                say!(language, "{id} {english} {}", "{id} {chinese}“{}”", state.label(language))
            })
        };
        let is_disputed =
            self.is_opposed() || self.snapshot.alerts_on(self.task).any(|alert| alert.is_about_state());
        if *self.caller == Caller::Pm && self.task.state == state && message.is_none() && !is_disputed {
            let plan = Plan {
                task: Some(self.task.clone()),
                ..Plan::idle(Action::Set, says("is already", "已经是"))
            };
            let lets_go =
                force && !history::lost_work(self.project, self.snapshot, &[self.task], 1)?.is_empty();
            let facts = lets_go.then(|| Fact::Approved(id.clone(), Vec::new()));
            return Ok(plan.with_local(LocalWrite::Observation(facts.into_iter().collect())));
        }
        let mut plan = self.move_to(Action::Set, state, message)?;
        plan.object = Some(format!("{id} to {}: {}", state.key(), self.task.title));
        plan.summary = Some(says("is now", "已改为"));
        match state {
            State::Approved => {
                self.with_approval(plan, &history::work_of(self.project, self.snapshot, self.task)?)
            }
            State::Done => self.with_completion(plan, force),
            _ => Ok(plan),
        }
    }

    pub fn assign(&self, owner: Option<&RoleName>) -> Result<Plan> {
        let owner = owner.map(|owner| role_named(self.snapshot, owner)).transpose()?;
        moves::check_hand_out(self.snapshot, self.caller, owner.as_ref())?;
        if let Caller::Agent(lead) = self.caller {
            if self.task.owner.is_some() && !self.task.is_owned_by(lead) {
                moves::check_hand_out(self.snapshot, self.caller, self.task.owner.as_ref())?;
            }
            moves::check_state(self.task, &[State::Draft, State::Ready, State::InProgress, State::Rejected])?;
        }
        let (id, name) = (&self.task.id, owner.as_ref().map_or("nobody", RoleName::as_str).to_owned());
        let summary = match &owner {
            Some(owner) => phrase!("Assigned {id} to {owner}", "已把 {id} 指派给 {owner}"),
            None => phrase!("{id} has no owner now", "{id} 已无负责人"),
        };
        let plan = self.plan(Action::Assign, TaskChange { owner: Some(owner), ..TaskChange::default() })?;
        Ok(Plan {
            object: Some(format!("{id} to {name}: {}", self.task.title)),
            summary: Some(summary),
            facts: plan.facts.iter().cloned().chain(self.work_so_far()).collect(),
            ..plan
        })
    }

    /// Returns a fact that keeps the owner's commits attributed to it when the task passes to another role.
    pub fn work_so_far(&self) -> Option<Fact> {
        let owner = self.task.owner.as_ref()?;
        let work = history::work_of(self.project, self.snapshot, self.task)
            .or_log("read the former owner's work")?;
        Some(work.made_by(&self.task.id, owner))
    }

    pub fn grant(&self, files: &[String]) -> Result<Plan> {
        task_files::check(files)?;
        let plan =
            self.plan(Action::Grant, TaskChange { files: Some(files.to_vec()), ..TaskChange::default() })?;
        let granted = plan.task.iter().map(|task| Fact::Files(task.id.clone(), task.files.clone())).collect();
        Ok(Plan { facts: granted, body: Some(files.join("\n")), ..plan })
    }

    pub fn move_to(&self, action: Action, state: State, message: Option<&str>) -> Result<Plan> {
        moves::check_move(self.snapshot, self.caller, self.task, state)?;
        if state.is_handed_in() && !self.task.state.is_handed_in() {
            self.check_handing_in()?;
        }
        let kind = match state {
            State::Submitted => EntryKind::Submission,
            State::Blocked => EntryKind::Blocked,
            State::Rejected | State::Approved => EntryKind::Review,
            State::InProgress | State::InReview if self.task.state.is_handed_in() => EntryKind::Review,
            _ => EntryKind::Note,
        };
        let is_claim = state == State::InProgress && (action == Action::Claim || *self.caller != Caller::Pm);
        let is_choice = self.is_opposed()
            && *self.caller == Caller::Pm
            && matches!(action, Action::Approve | Action::Reject | Action::Block | Action::Set);
        // A choice that changes nothing is written down too, so that the next merge of boards sees it.
        let stays = (is_choice && state == self.task.state).then(|| state_kept(self.snapshot.board.language));
        let change = TaskChange {
            state: (state != self.task.state).then_some(state),
            owner: (is_claim && self.task.owner.is_none()).then(|| Some(self.caller.name())),
            entry: self.entry(kind, message).or_else(|| self.entry(EntryKind::Note, stays)),
            ..TaskChange::default()
        };
        let mut plan = self.plan(action, change)?;
        plan.facts.extend(is_choice.then(|| Fact::Chosen(self.task.id.clone())));
        let is_tracked = |task: &&Task| {
            !task.id_is_generated || state.is_pm_only() || self.snapshot.ledger_state.mark(&task.id).is_some()
        };
        plan.facts.extend(
            plan.task.iter().filter(is_tracked).map(|task| Fact::State(task.id.clone(), Mark::of(task))),
        );
        // Rework after a rejection goes on from the context of the first claim.
        if matches!(self.task.state, State::Draft | State::Ready) && state == State::InProgress {
            plan.facts.push(self.basis());
        } else if matches!(state, State::Draft | State::Ready) && !self.task.context.is_empty() {
            plan.facts.push(Fact::Basis(self.task.id.clone(), Default::default()));
        }
        Ok(plan)
    }

    fn is_opposed(&self) -> bool {
        self.snapshot.opposed_decisions(self.task).is_some()
    }

    pub fn plan(&self, action: Action, change: TaskChange) -> Result<Plan> {
        let body = change.entry.as_ref().map(|entry| entry.text.clone());
        let (patch, task) =
            self.snapshot.board.plan_with_task(&Change::Task(self.task.id.clone(), change))?;
        Ok(Plan { action, task, body, patch, ..Plan::default() })
    }

    pub fn entry(&self, kind: EntryKind, text: Option<&str>) -> Option<Entry> {
        let text = text.map(|text| text.replace("\r\n", "\n").replace('\r', "\n").trim().to_owned());
        // An agent's words are committed to the target before anybody has read them.
        let text =
            text.map(|text| if *self.caller == Caller::Pm { text } else { crate::evidence::mask(&text) });
        let at = Some(self.project.local_time());
        text.filter(|text| !text.is_empty()).map(|text| Entry {
            kind,
            by: Some(self.caller.name()),
            at,
            text,
        })
    }

    fn basis(&self) -> Fact {
        let tree = self.project.checkout();
        let texts = self
            .task
            .context
            .iter()
            .map(|name| (name.clone(), context::excerpt(&tree, self.task, name).text));
        Fact::Basis(self.task.id.clone(), texts.collect())
    }

    fn with_approval(&self, mut plan: Plan, work: &Work) -> Result<Plan> {
        if !history::absent_work(self.project, &[(self.task, work)])?.is_empty() {
            let id = &self.task.id;
            let cause = phrase!("the work of {id} is not in this clone", "{id} 的改动不在此克隆中");
            return Err(Error::refused(cause).at(&self.task.place).hint(phrase!(
                "Sync where it was made, and then here. If that sync keeps the branch back for a warning, approve the task there.",
                "请先在做出改动的克隆中同步，再在这里同步。若该分支因警告而未推送，请在那里通过该任务。"
            )));
        }
        plan.commits = work.ids().iter().map(ObjectId::to_string).collect();
        plan.unmerged_tip = work.outside_target(&self.project.repository)?.first().map(ObjectId::to_string);
        plan.approve_commits(&self.task.id, work.ids());
        Ok(plan)
    }

    /// Records which change the task is done with. A task that is done by force has none.
    fn with_completion(&self, mut plan: Plan, force: bool) -> Result<Plan> {
        let (project, snapshot, id) = (self.project, self.snapshot, &self.task.id);
        let work = history::work_of(project, snapshot, self.task)?;
        if history::merge_state(project, snapshot, self.task, &work)? == MergeState::OnTarget {
            if history::approved_commits(snapshot, self.task).is_none() && !self.task.id_is_generated {
                plan.approve_commits(id, work.ids());
            }
            return Ok(plan);
        }
        if force {
            plan.approve_commits(id, Vec::new());
            return Ok(plan);
        }
        let (target, count) = (&work.target.name, work.outside_target(&project.repository)?.len());
        let commits = if count == 1 { "commit that is" } else { "commits that are" };
        let cause = match count {
            0 => phrase!("the change of {id} is not on {target}", "{id} 的改动不在 {target} 上"),
            _ => phrase!(
                "{id} has {count} {commits} not on {target}",
                "{id} 还有 {count} 个提交不在 {target} 上"
            ),
        };
        Err(Error::refused(cause).at(&self.task.place).hint(phrase!(
            "Merge it first, or use `set {id} done --force`.",
            "请先合并，或使用 `set {id} done --force`。"
        )))
    }
}

pub(super) fn rejection_text(reason: &str, comments: &[LineComment]) -> Result<String> {
    verification::check_free_text(reason)?;
    let on_lines =
        comments.iter().map(|comment| format!("{}:{}: {}", comment.file, comment.line, comment.text));
    let lines: Vec<String> = [reason.trim().to_owned()].into_iter().chain(on_lines).collect();
    required(&lines.join("\n")).map(str::to_owned)
}

pub fn plan_add(project: &Project, snapshot: &Snapshot, caller: &Caller, new: &NewTask) -> Result<Plan> {
    let owner = new.owner.as_ref().map(|owner| role_named(snapshot, owner)).transpose()?;
    moves::check_add(snapshot, caller, owner.as_ref(), new)?;
    check_priority(new.priority)?;
    task_files::check(&new.files)?;
    let depends_on =
        new.depends_on.iter().map(|id| Ok(snapshot.task(id)?.id.clone())).collect::<Result<_>>()?;
    let title = one_line(&new.title)?;
    check_file(&snapshot.board, new)?;
    let new = NewTask {
        id: free_id(snapshot, &snapshot.board, new),
        title,
        owner,
        depends_on,
        created: Some(jiff::Timestamp::now()),
        ..new.clone()
    };
    let checkout = project.checkout();
    let mut overlay = Overlay::new(&checkout, &snapshot.board);
    overlay.change(&Change::Add(new))?;
    let task =
        overlay.board.tasks.iter().find(|task| snapshot.board.task(task.id.as_str()).is_none()).cloned();
    let facts = task.iter().filter(|task| !task.id_is_generated).flat_map(|task| match caller {
        Caller::Pm => vouch_for(task).collect(),
        Caller::Agent(_) => vec![Fact::Known(task.id.clone())],
    });
    let summary = task.as_ref().map(|task| {
        let file = &task.place.file;
        let place =
            snapshot.board.location.is_several_files().then(|| phrase!("it is in {file}", "位于 {file}"));
        with_remark(with_remark(Action::Add.done(task.id.as_str()), place), snapshot.why_nobody_takes(task))
    });
    Ok(Plan {
        action: Action::Add,
        summary,
        facts: facts.collect(),
        task,
        patch: overlay.into_patch(),
        ..Plan::default()
    }
    .allowing_criteria(|_| *caller == Caller::Pm))
}

fn check_file(board: &Board, new: &NewTask) -> Result<()> {
    let Some(named) = new.file.as_ref().filter(|_| board.file_for(new).is_none()) else { return Ok(()) };
    let only = (!board.location.is_several_files()).then_some(&board.location.path);
    if only == Some(named) {
        return Ok(());
    }
    let files = listed(board.task_lists().chain(only));
    Err(Error::usage(phrase!("{named} is not one file of the board", "{named} 不是任务板中的某一个文件"))
        .hint(phrase!("The board is {files}.", "任务板为：{files}。")))
}

/// A task that has left the board keeps its ID: commits name it, and patrol may yet put it back.
pub fn free_id(snapshot: &Snapshot, board: &Board, new: &NewTask) -> Option<TaskId> {
    let following = |id: &TaskId| {
        let prefix = id.as_str().trim_end_matches(|c: char| c.is_ascii_digit());
        let digits = &id.as_str()[prefix.len()..];
        let (number, width) = (digits.parse::<u64>().ok()?.checked_add(1)?, digits.len());
        Some(format!("{prefix}{number:0width$}").into())
    };
    std::iter::successors(board.next_id_for(new), following).find(|id| !snapshot.ledger.has_known(id))
}

pub fn check_priority(rank: Option<u8>) -> Result<()> {
    if rank.is_some_and(|rank| rank > 3) {
        return Err(Error::usage(phrase!("a priority is 0 to 3", "优先级是 0 到 3")));
    }
    Ok(())
}

pub fn with_remark(summary: Phrase, remark: Option<Phrase>) -> Phrase {
    let Some(Phrase { english, chinese }) = remark else { return summary };
    Phrase {
        english: format!("{}; {english}", summary.english),
        chinese: format!("{}；{chinese}", summary.chinese),
    }
}

pub fn one_line(text: &str) -> Result<String> {
    Ok(required(text)?.split_whitespace().collect::<Vec<_>>().join(" "))
}

pub fn required(text: &str) -> Result<&str> {
    Some(text.trim())
        .filter(|text| !text.is_empty())
        .ok_or_else(|| Error::usage(phrase!("the text is empty", "内容为空")))
}

/// Where the project has no roles, any name will do.
pub fn role_named(snapshot: &Snapshot, name: &RoleName) -> Result<RoleName> {
    let roles = listed(snapshot.team.agents().map(|role| &role.name));
    match snapshot.known_name(name) {
        Some(known) => Ok(known.clone()),
        None if name.is_pm() => Ok(RoleName::pm()),
        None if roles.is_empty() => Ok(required(name.as_str())?.into()),
        None => Err(Error::failed(phrase!("there is no role {name}", "没有 {name} 这个角色"))
            .hint(phrase!("The roles are {roles}.", "现有角色：{roles}。"))),
    }
}
